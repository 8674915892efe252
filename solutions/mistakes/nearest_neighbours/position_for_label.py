"""You find the winner's index among the distinct labels. Is that the same as the label itself?"""


def majority_vote(labels):
    return np.argmax(np.unique(labels, return_counts=True)[1])
