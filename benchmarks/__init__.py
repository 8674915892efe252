"""Benchmarks. `python -m benchmarks.peers` and `python -m benchmarks.commands` run them."""
