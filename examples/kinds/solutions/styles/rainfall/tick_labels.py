def plot_rainfall(millimetres):
    figure, axes = plt.subplots()
    axes.bar(range(len(millimetres)), millimetres.values(), color="teal", width=0.5)
    axes.set_xticks(range(len(millimetres)), millimetres)
    axes.set(title="Rainfall", ylabel="mm")
    plt.close(figure)
