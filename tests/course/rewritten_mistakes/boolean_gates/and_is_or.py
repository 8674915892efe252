def and_gate():
    return [20, 20], -10
