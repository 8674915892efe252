"""The code of the untrusted process. It imports neither pytest nor Hypothesis.

A confined worker cannot read this package, so all of it is imported before the fork, and it must
not use `lazy import`.
"""
