def nand_gate():
    return [-0.5, -0.5], -0.7
