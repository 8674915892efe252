from collections import Counter


def majority_vote(labels):
    votes = Counter(int(label) for label in labels)
    return max(votes)
