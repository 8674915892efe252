"""Is alphabetical order the order in which the months were given?"""


def plot_rainfall(millimetres):
    plt.bar(*zip(*sorted(millimetres.items()), strict=True))
    plt.ylabel("mm")
