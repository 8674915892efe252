"""Which of the two labels keeps its value?"""


def to_signed_labels(labels):
    return 1 - 2 * labels
