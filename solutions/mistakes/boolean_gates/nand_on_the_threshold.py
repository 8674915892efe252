"""Compute your score for the input (1, 0). NAND should give 1 there: is the score above 0?"""


def nand_gate():
    return np.array([-1.0, -1.0]), 1.0
