"""Your vote is right until there is a tie. Which of the tied labels should win?"""


def majority_vote(labels):
    return max((list(labels).count(label), label) for label in labels)[1]
