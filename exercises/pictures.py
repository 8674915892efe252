"""The pictures that `grader report` draws from your functions. There is nothing to do here."""

import numpy as np
from measures import (
    GRADIENTS,
    as_network,
    as_neuron,
    measured_gradients,
    network_predictions,
    unpack,
)
from tables import GATE_INPUTS, SETOSA_VERSICOLOR, VERSICOLOR_VIRGINICA, XOR

from grader import as_array

FEATURES = ["sepal length", "sepal width", "petal length", "petal width"]
BLUE, ORANGE, GREEN, RED, GREY = "C0", "C1", "C2", "C3", "C5"
UNIT_SQUARE = np.array([[-0.5, -0.5], [1.5, 1.5]])

XOR_TARGET = np.array(XOR, dtype=float)
START = (
    np.array([[1.5, 2.0], [-2.0, -2.5], [0.5, -1.0]]),
    np.array([-0.5, 2.5, 0.25]),
    np.array([0.5, 0.25, -0.5]),
    0.25,
)
RATE, EPOCHS, STRIDE = 3.0, 300, 5


def number(value):
    return float(as_array(value, ()))


def shade(axes, is_upper, corners, halvings=4):
    """Colour the plane by what `is_upper` says, asking closely only near the boundary."""
    lower, upper = corners
    classes = np.zeros((17, 17))
    unsure = np.ones(classes.shape, dtype=bool)
    for remaining in range(halvings, -1, -1):
        for cell in np.argwhere(unsure):
            classes[*cell] = is_upper(lower + (upper - lower) * cell / (len(classes) - 1))
        if remaining:
            finer = np.arange(2 * len(classes) - 1)
            sides = (finer // 2, (finer + 1) // 2)
            around = np.array([classes[np.ix_(a, b)] for a in sides for b in sides])
            classes, unsure = around[0], np.ptp(around, axis=0) > 0
    a, b = np.linspace(lower, upper, len(classes)).T
    axes.contourf(a, b, classes.T, [-1, 0.5, 2], colors=[BLUE, ORANGE], alpha=0.17)


def scatter(axes, X, is_upper, is_wrong, names, size):
    """Two classes that differ in shape as well as colour, with rings around the errors."""
    for chosen, colour, marker, name in zip(
        (~is_upper, is_upper), (BLUE, ORANGE), "os", names, strict=True
    ):
        axes.scatter(*X[chosen].T, size, colour, marker=marker, linewidths=0, label=name, zorder=3)
    if is_wrong.any():
        ring = {"facecolors": "none", "edgecolors": RED, "linewidths": 1.6, "zorder": 4}
        axes.scatter(*X[is_wrong].T, 3 * size + 40, label="wrong", **ring)
    legend(axes, markerscale=(30 / size) ** 0.5)


def legend(axes, markerscale=1):
    placing = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    spacing = {"handletextpad": 0.5, "columnspacing": 0.8, "handlelength": 1.2}
    axes.legend(ncols=3, markerscale=markerscale, fontsize=9.5, **placing, **spacing)


def flowers(axes, X, y, classify, names, halvings=4):
    """Petals, over the regions of `classify`."""
    margin = np.array([3, 2])
    shade(axes, lambda x: classify(x) > 0, (X.min(0) - margin, X.max(0) + margin), halvings)
    wrong = np.array([classify(x) for x in X]) != y
    scatter(axes, X, y > 0, wrong, names, 20)
    axes.set(xlabel="petal length (mm)", ylabel="petal width (mm)")
    axes.locator_params(nbins=5, integer=True)
    return f"{np.sum(~wrong)} of {len(X)} flowers get the right label."


def perceptron_on_petals(student, axes, data, names):
    X, y = data[0][:, 2:], data[1]
    # The species take turns, and centred features keep the bias small, so few epochs do.
    order, centre = np.arange(len(X)).reshape(2, -1).T.ravel(), X.mean(0).round()
    trained = student.train_perceptron(X[order] - centre, y[order], 1.0, 20)
    weights, bias = as_neuron(trained, 2)

    def classify(x):
        return number(student.predict(weights, float(bias), x - centre))

    return flowers(axes, X, y, classify, names)


def separable_iris(student, axes):
    """Two species that a line separates.

    Your `train_perceptron` learns from petals, and your `predict` colours the plane.
    """
    return perceptron_on_petals(student, axes, SETOSA_VERSICOLOR, ("setosa", "versicolor"))


def overlapping_iris(student, axes):
    """Two species that overlap.

    No line gets all of these right, so the updates never stop. This is the line after 20 epochs.
    """
    return perceptron_on_petals(student, axes, VERSICOLOR_VIRGINICA, ("versicolor", "virginica"))


def single_features(student, axes):
    """One feature at a time.

    Your `best_threshold_accuracy` for setosa against versicolor. Guessing gets 50%.
    """
    X, y = SETOSA_VERSICOLOR
    best = np.array([100 * number(student.best_threshold_accuracy(column, y)) for column in X.T])
    bars = axes.barh(FEATURES, best, 0.6, color=np.where(best == 100, GREEN, GREY))
    axes.bar_label(bars, fmt="{:.3g}%", padding=3)
    axes.set(xlabel="best accuracy (%)", xlim=(0, 118))
    axes.invert_yaxis()
    perfect = [name for name, accuracy in zip(FEATURES, best, strict=True) if accuracy == 100]
    return f"Enough alone: {' and '.join(perfect) or 'none'}."


def neighbours_on_iris(student, axes):
    """Neighbours need no line.

    Your `knn_predict` with k = 3 bends its boundary around the flowers that it remembers.
    """
    X, y = VERSICOLOR_VIRGINICA[0][:, 2:], VERSICOLOR_VIRGINICA[1]

    def classify(x):
        return number(student.knn_predict(X, y, x, 3))

    return flowers(axes, X, y, classify, ("versicolor", "virginica"), halvings=3)


def disc(student):
    X = np.stack(np.meshgrid(*2 * [np.linspace(-4, 4, 17)]), axis=-1).reshape(-1, 2)
    return X, as_array(student.disc_labels(X, 2.5), (len(X),)) > 0


def the_disc(student, axes):
    """The disc.

    Your `disc_labels` for a radius of 2.5. Try to find a line between the blue and the orange.
    """
    X, outside = disc(student)
    scatter(axes, X, outside, np.zeros(len(X), dtype=bool), ("-1", "+1"), 28)
    axes.set(xlabel="first coordinate", ylabel="second coordinate", aspect="equal")
    return f"{np.sum(~outside)} of {len(X)} points are in the disc."


def the_lifted_disc(student, axes):
    """The disc, seen by your feature.

    The same points, each raised by your `disc_feature`. A level line should now separate them.
    """
    X, outside = disc(student)
    height = as_array(student.disc_feature(X), (len(X),))
    lifted = np.column_stack([X[:, 0], height])
    scatter(axes, lifted, outside, np.zeros(len(X), dtype=bool), ("-1", "+1"), 20)
    axes.set(xlabel="first coordinate", ylabel="your feature")
    for low, high in ((height[~outside], height[outside]), (height[outside], height[~outside])):
        if low.size and high.size and low.max() < high.min():
            axes.axhline((low.max() + high.min()) / 2, color=GREY, linestyle="dashed", linewidth=1)
            return "One threshold separates the two labels."
    return "No threshold separates the two labels."


def mark_inputs(axes, outputs, table):
    """The four inputs, each in the colour that it should get."""
    wrong = np.array(outputs) != table
    scatter(axes, GATE_INPUTS, np.array(table) > 0, wrong, ("should be 0", "should be 1"), 110)
    axes.set(xlabel="first input", ylabel="second input", xticks=[0, 1], yticks=[0, 1])
    return f"{np.sum(~wrong)} of 4 inputs get the right output."


def truth_table(axes, output, table):
    shade(axes, lambda x: number(output(x)) > 0, UNIT_SQUARE)
    return mark_inputs(axes, [number(output(x)) for x in GATE_INPUTS], table)


def one_neuron(student, axes, gate, table):
    weights, bias = as_neuron(gate, 2)
    return truth_table(axes, lambda x: student.neuron(weights, float(bias), x), table)


def and_boundary(student, axes):
    """AND.

    Your `neuron` with the weights of your `and_gate`. It gives 1 in the orange region.
    """
    return one_neuron(student, axes, student.and_gate(), [0, 0, 0, 1])


def or_boundary(student, axes):
    """OR.

    Your `or_gate`. The line has to pass between (0, 0) and the other three inputs.
    """
    return one_neuron(student, axes, student.or_gate(), [0, 1, 1, 1])


def nand_boundary(student, axes):
    """NAND.

    Your `nand_gate`. It splits the inputs as AND does, with the sides swapped.
    """
    return one_neuron(student, axes, student.nand_gate(), [1, 1, 1, 0])


def learn(student, table):
    gate = student.learn_gate(np.array(table, dtype=float), 100)
    assert gate is not None, f"Your learn_gate gave up on {table}, which one neuron can learn."
    return gate


def learnt_boundary(student, axes):
    """A gate that was learnt.

    Your `learn_gate` on "only the first input is 1". A point on the line gives 0.
    """
    return one_neuron(student, axes, learn(student, [0, 0, 1, 0]), [0, 0, 1, 0])


def xor_with_a_line(student, axes):
    """One line fails on XOR.

    Your `learn_gate` can fit any three of the four inputs. The fourth is then on the wrong side.
    """
    gate = student.learn_gate(XOR_TARGET, 100)
    return one_neuron(student, axes, learn(student, [1, 1, 1, 0]) if gate is None else gate, XOR)


def xor_with_a_hidden_layer(student, axes):
    """A hidden layer solves XOR.

    Each hidden neuron of your `xor_network` draws a dashed line. The output neuron combines them.
    """
    W1, b1, w2, b2 = as_network(student.xor_network(), 2)
    finding = truth_table(axes, lambda x: student.network_output((W1, b1, w2, float(b2)), x), XOR)
    a, b = np.meshgrid(*UNIT_SQUARE.T)
    for (first, second), bias in zip(W1[:20], b1, strict=False):
        axes.contour(a, b, first * a + second * b + bias, [0], colors=GREY, linestyles="dashed")
    return finding


def two_valleys(student, axes):
    """A local minimum.

    Your `descend`, from your `trapped_start` and from the other side. It only ever sees the slope.
    """

    def loss(w):
        return (w**2 - 1) ** 2 + 0.5 * w

    def slope(w):
        return 4 * number(w) ** 3 - 4 * number(w) + 0.5

    w = np.linspace(-2, 2, 200)
    axes.plot(w, loss(w), color=GREY, linewidth=1.2)
    ends, trapped = [], number(student.trapped_start(0.5))
    for start, colour, name in ((trapped, ORANGE, "your start"), (-1.7, BLUE, "from the left")):
        path = as_array(student.descend(slope, start, 0.02, 100), (None,))
        axes.plot(path, loss(path), "o-", color=colour, markersize=4, label=name)
        ends.append(loss(path[-1]))
    axes.set(xlabel="weight", ylabel="loss", xlim=(-2.05, 2.05), ylim=(-1, 4))
    legend(axes)
    return f"From your start the loss ends at {ends[0]:.2f}; from the left, at {ends[1]:.2f}."


def overshooting(student, axes):
    """A rate that is too large.

    Four steps of your `descend` on the loss w², at your `diverging_rate` and at half of it.
    """
    rate, ends = number(student.diverging_rate(1.0)), []
    for share, colour in ((1, ORANGE), (0.5, BLUE)):
        path = as_array(student.descend(lambda w: 2 * number(w), 1.0, share * rate, 4), (None,))
        axes.plot(np.abs(path), "o-", color=colour, markersize=4, label=f"rate {share * rate:.3g}")
        ends.append(abs(path[-1]))
    axes.set(xlabel="step", ylabel="distance from the minimum", xticks=range(5))
    legend(axes)
    return f"From a distance of 1, they end at {ends[0]:.3g} and {ends[1]:.3g}."


def xor_loss(params):
    return np.mean((network_predictions(params, GATE_INPUTS) - XOR_TARGET) ** 2)


def reference_losses():
    """The reference's curve without its code: the same steps, on slopes that are measured."""
    params, losses = START, [xor_loss(START)]
    for _ in range(EPOCHS):
        slopes = measured_gradients(params, GATE_INPUTS, XOR_TARGET)
        params = [part - RATE * slope for part, slope in zip(params, slopes, strict=True)]
        losses.append(xor_loss(params))
    return losses[::STRIDE]


def train(student, params, epochs):
    *arrays, b2 = as_network(student.train_mlp(params, GATE_INPUTS, XOR_TARGET, RATE, epochs), 2)
    return (*arrays, float(b2))


def loss_curve(student, axes):
    """Learning XOR.

    The loss under your `train_mlp` and under the reference, from the same starting weights.
    """
    params, losses = START, [xor_loss(START)]
    for _ in range(EPOCHS // STRIDE):
        params = train(student, params, STRIDE)
        losses.append(xor_loss(params))
    epochs, reference = range(0, EPOCHS + 1, STRIDE), reference_losses()
    axes.plot(epochs, reference, color=GREY, linewidth=6, alpha=0.5, label="reference")
    axes.plot(epochs, losses, color=BLUE, linewidth=2, label="yours")
    axes.set(xlabel="epoch", ylabel="mean squared error", ylim=(0, None))
    legend(axes)
    return f"Your loss ends at {losses[-1]:.3f}, the reference's at {reference[-1]:.3f}."


def learnt_surface(student, axes):
    """What the network has learnt.

    Your `forward` after that training. The deeper the orange, the nearer the output is to 1.
    """
    params = train(student, START, EPOCHS)

    def outputs(X):
        return as_array(unpack(student.forward(params, X), ("hidden", "prediction"))[1], (len(X),))

    a, b = np.meshgrid(*np.linspace(*UNIT_SQUARE, 40).T)
    surface = outputs(np.column_stack([a.ravel(), b.ravel()])).reshape(a.shape)
    for colour, certainty in ((ORANGE, surface), (BLUE, 1 - surface)):
        for level in (0.5, 0.7, 0.9):
            axes.contourf(a, b, certainty, [level, 1e300], colors=colour, alpha=0.11)
    found = outputs(GATE_INPUTS)
    mark_inputs(axes, np.round(found), XOR)
    return f"Outputs for 00, 01, 10 and 11: {', '.join(f'{value:.2f}' for value in found)}."


def gradient_errors(student, axes):
    """Gradient errors.

    How far each part of your `mlp_backprop` is from the slope measured by changing that parameter.
    """
    X = np.array([[0.5, -1.0], [1.5, 0.25], [-0.75, 0.5], [0.25, 1.0], [-0.5, -0.25]])
    target = np.array([1.0, 0.0, 1.0, 1.0, 0.0])
    yours = unpack(student.mlp_backprop(START, X, target), GRADIENTS)
    errors, labels = [], []
    for part, slope in zip(yours, measured_gradients(START, X, target), strict=True):
        try:
            error = np.linalg.norm(as_array(part, slope.shape) - slope) / np.linalg.norm(slope)
        except AssertionError:
            error, label = 1, "wrong shape"
        else:
            label = "right" if error < 1e-4 else f"{100 * error:.3g}% off"
        errors.append(np.clip(np.nan_to_num(error, nan=1), 1e-11, 10))
        labels.append(label)
    colours = [GREEN if label == "right" else RED for label in labels]
    axes.set(xscale="log", xlim=(1e-12, 1e6), xlabel="relative error")
    axes.set_xticks([1e-12, 1e-8, 1e-4, 1], ["1e-12", "1e-8", "0.0001", "1"])
    axes.bar_label(axes.barh(GRADIENTS, errors, 0.6, color=colours), labels, padding=4)
    axes.axvline(1e-4, color=GREY, linestyle="dashed", linewidth=1)
    axes.invert_yaxis()
    return f"{labels.count('right')} of 4 gradients match."


PICTURES = {
    "perceptron_update": [separable_iris, overlapping_iris],
    "iris_flowers": [single_features],
    "nearest_neighbours": [neighbours_on_iris],
    "stump_the_perceptron": [the_disc, the_lifted_disc],
    "boolean_gates": [
        and_boundary,
        or_boundary,
        nand_boundary,
        learnt_boundary,
        xor_with_a_line,
        xor_with_a_hidden_layer,
    ],
    "gradient_descent": [two_valleys, overshooting],
    "mlp_backprop": [gradient_errors, loss_curve, learnt_surface],
}
