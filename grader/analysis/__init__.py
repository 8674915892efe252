"""Static analysis of Python source. Nothing in this package executes the source."""
