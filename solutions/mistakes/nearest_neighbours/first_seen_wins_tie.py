"""Should the order of the votes matter? Try the labels 2, 0 and then 0, 2."""


def majority_vote(labels):
    return max(labels, key=list(labels).count)
