"""With the input (0, 0), only the bias is left in the score. What must NAND give there?"""


def nand_gate():
    weights, bias = and_gate()
    return -weights, bias
