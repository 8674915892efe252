# ruff: noqa: F821
def times(a, b):
    out = Scalar(a.value * b.value, any(s.requires_grad for s in (a, b)))
    for s in (a, b):
        out.sources.append((s, s.value))
    return out


Scalar.__mul__ = times
