"""Who wins your vote among the labels 0, 0 and 1? What should be largest: the label, or
something about it?
"""


def majority_vote(labels):
    return max(labels)
