def and_gate():
    threshold = 3
    return (2, 2), threshold
