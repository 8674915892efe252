"""Plotting measurements."""

import matplotlib.pyplot as plt


def plot_rainfall(millimetres: dict[str, float]) -> None:
    """Draw a vertical bar for each month, in the order given. Label the y axis "mm"."""
    raise NotImplementedError  # Replace this line with your code.
