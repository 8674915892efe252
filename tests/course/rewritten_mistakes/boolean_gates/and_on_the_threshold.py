# ruff: noqa: F821
def and_gate():
    return np.array([0.5, 0.5], dtype=np.float32), -1
