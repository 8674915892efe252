# ruff: noqa: F821
def trapped_start(tilt):
    return -1.5 * np.sign(tilt)
