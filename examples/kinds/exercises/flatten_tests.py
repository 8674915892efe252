"""Write pytest tests for `flatten`. They must pass on a correct version and fail on wrong ones."""

from flatten import flatten

raise NotImplementedError  # Replace this line with your code.
