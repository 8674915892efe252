"""Your result is right, but what does the caller's array hold afterwards? Did you write into it?"""


def to_signed_labels(labels):
    labels[labels == 0] = -1
    return labels
