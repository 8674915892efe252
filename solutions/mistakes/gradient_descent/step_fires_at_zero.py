"""Your step is right except at the edge. What should it give for a z of exactly 0?"""

_activate = activate


def activate(name, z):
    return z >= 0 if name == "step" else _activate(name, z)
