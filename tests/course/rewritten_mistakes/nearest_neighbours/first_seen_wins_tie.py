import statistics


def majority_vote(labels):
    return statistics.mode(labels.tolist())
