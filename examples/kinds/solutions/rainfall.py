"""Plotting measurements."""

import matplotlib.pyplot as plt


def plot_rainfall(millimetres: dict[str, float]) -> None:
    """Draw a vertical bar for each month, in the order given. Label the y axis "mm"."""
    plt.bar(list(millimetres), list(millimetres.values()))
    plt.ylabel("mm")
