def and_gate():
    return [2, 1], -1.5
