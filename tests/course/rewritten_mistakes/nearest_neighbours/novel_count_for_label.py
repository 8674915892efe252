# ruff: noqa: F821
def majority_vote(labels):
    return np.unique(labels, return_counts=True)[1].max()
