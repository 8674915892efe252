"""The built-in course's references, and what its lessons claim, against independent sources."""

import doctest
import importlib
import inspect
import itertools
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime, linprog
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, Perceptron, SGDRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier
from support import REPOSITORY

from grader.grading.judge import Judge
from grader.model.course import Course
from grader.testing.submissions import read_submission

COURSE = Course(REPOSITORY)

each_exercise = pytest.mark.parametrize("exercise", COURSE.exercises)


@pytest.fixture(scope="module")
def course():
    """The references and the checks' helpers, imported without leaving a trace for other tests."""
    names = [*COURSE.exercises, "geometry", "tables"]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(COURSE.checks_dir)
        patch.syspath_prepend(COURSE.solutions_dir)
        modules = {name: importlib.import_module(name) for name in names}
    for name in names:
        del sys.modules[name]
    return SimpleNamespace(**modules)


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def flatten_parts(parts):
    return np.concatenate([np.ravel(part) for part in parts])


def estimate_gradient(loss, parts):
    offsets = np.cumsum([np.size(part) for part in parts])[:-1]

    def flat_loss(vector):
        pieces = zip(np.split(vector, offsets), parts, strict=True)
        return loss([piece.reshape(np.shape(part)) for piece, part in pieces])

    return approx_fprime(flatten_parts(parts), flat_loss)


def make_random_layers(rng, sizes):
    return [(rng.normal(size=(m, n)), rng.normal(size=m)) for n, m in itertools.pairwise(sizes)]


def make_random_mlp(rng):
    (W1, b1), ([w2], [b2]) = make_random_layers(rng, [3, 4, 1])
    return (W1, b1, w2, b2), rng.normal(size=(6, 3)), np.resize([0.0, 1.0], 6)


def make_sklearn_network(kind, layers, X, target, **settings):
    """A scikit-learn network with these weights, whose `partial_fit` is one plain batch step."""
    sizes = [len(b) for _, b in layers[:-1]]
    network = kind(hidden_layer_sizes=sizes, solver="sgd", momentum=0, alpha=0, **settings)
    network.partial_fit(X, target, **({"classes": [0, 1]} if kind is MLPClassifier else {}))
    for (W, b), coef, intercept in zip(layers, network.coefs_, network.intercepts_, strict=True):
        coef[:], intercept[:] = W.T, b
    return network


def is_linearly_separable(X, y):
    rows = -y[:, None] * np.column_stack([X, np.ones(len(X))])
    return linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(X)), bounds=(None, None)).success


def get_public_names(module):
    return [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    ]


@pytest.mark.parametrize(
    "path",
    sorted(COURSE.solutions_dir.glob("styles/*/*.py")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_docstring_examples_pass_for_every_correct_style(course, path, monkeypatch):
    for exercise in COURSE.exercises:
        monkeypatch.setitem(sys.modules, exercise, getattr(course, exercise))
    module = getattr(course, path.parent.name)
    namespace = {"__name__": module.__name__}
    for source in (COURSE.get_solution_path(path.parent.name), path):
        exec(source.read_text("utf-8"), namespace)
    namespace["print"] = lambda *_, **__: None  # Some styles print, which the checks allow.
    tests = doctest.DocTestFinder().find(module, globs=namespace)
    with warnings.catch_warnings(action="ignore"):
        results = [doctest.DocTestRunner(verbose=False).run(test) for test in tests]
    assert sum(result.attempted for result in results)
    assert not any(result.failed for result in results)


def test_no_constant_start_passes_local_minimum(tmp_path):
    with Judge(COURSE, ["gradient_descent"]) as judge:
        for start in (-2, -1, -0.01, 0, 0.01, 1, 2):
            source = f"def trapped_start(tilt):\n    return {start}\n"
            (tmp_path / "gradient_descent.py").write_text(source)
            result = judge.grade(read_submission(tmp_path, judge.graded_names), ["trapped_start"])
            assert (result.score, result.max_score) == (0, 1)


@each_exercise
def test_every_function_has_passing_doctest(course, exercise):
    module = getattr(course, exercise)
    for name in get_public_names(module):
        value = getattr(module, name)
        found = doctest.DocTestFinder().find(value, module=False, globs=vars(module))
        results = [doctest.DocTestRunner(verbose=False).run(test) for test in found]
        assert sum(result.attempted for result in results), name
        assert not any(result.failed for result in results), name
        assert inspect.isclass(value) or "return" in value.__annotations__, name


@each_exercise
def test_every_function_has_hints_and_every_exercise_a_lesson(course, exercise):
    hints = COURSE.read_hints(exercise)
    assert list(hints) == get_public_names(getattr(course, exercise))
    assert {len(steps) for steps in hints.values()} <= {2, 3}
    assert COURSE.get_lesson_path(exercise).read_text(encoding="utf-8").startswith("# ")


def test_stored_iris_is_scikit_learns_in_millimetres(course):
    X, species = load_iris(return_X_y=True)
    assert_allclose(course.tables.IRIS_X, 10 * X)
    assert_array_equal(course.tables.IRIS_SPECIES, species)


def test_perceptron_matches_scikit_learn(course, rng):
    X, y = rng.integers(-6, 7, (30, 3)) / 2, rng.choice([-1.0, 1.0], 30)
    oracle = Perceptron(eta0=0.25, max_iter=7, tol=None, shuffle=False).fit(X, y)
    weights, bias = course.perceptron_update.train_perceptron(X, y, 0.25, 7)
    assert_array_equal([*weights, bias], [*oracle.coef_[0], *oracle.intercept_])
    assert course.perceptron_update.accuracy(weights, bias, X, y) == oracle.score(X, y)


@pytest.mark.parametrize("k", [1, 2, 4, 5])
def test_nearest_neighbours_match_scikit_learn(course, rng, k):
    X, X_test = rng.normal(size=(2, 25, 3))
    y, y_test = rng.choice([-1.0, 0.0, 2.0], (2, 25))
    oracle, knn = KNeighborsClassifier(k).fit(X, y), course.nearest_neighbours
    assert_array_equal([knn.k_nearest(X, x, k) for x in X_test], oracle.kneighbors(X_test)[1])
    assert_array_equal([knn.knn_predict(X, y, x, k) for x in X_test], oracle.predict(X_test))
    assert knn.knn_accuracy(X, y, X_test, y_test, k) == oracle.score(X_test, y_test)


def test_forward_pass_matches_scikit_learn(course, rng):
    params, X, target = make_random_mlp(rng)
    oracle = make_sklearn_network(
        MLPClassifier, [params[:2], (params[2][None], params[3])], X, target, activation="logistic"
    )
    assert_allclose(course.mlp_backprop.forward(params, X)[1], oracle.predict_proba(X)[:, 1])


def test_deep_training_matches_scikit_learn(course, rng):
    layers, X, target = (
        make_random_layers(rng, [3, 5, 4, 2]),
        *np.hsplit(rng.normal(size=(7, 5)), [3]),
    )
    oracle = make_sklearn_network(
        MLPRegressor, layers, X, target, activation="tanh", learning_rate_init=0.05
    )
    for _ in range(3):
        oracle.partial_fit(X, target)
    # scikit-learn halves the error and adds up the outputs. With two outputs, that is their mean.
    trained = course.deep_networks.train_deep(layers, X, target, 0.05, 3)
    assert_allclose(flatten_parts(W.T for W, _ in trained), flatten_parts(oracle.coefs_))
    assert_allclose(course.deep_networks.deep_forward(trained, X)[-1], oracle.predict(X))


def test_regression_matches_scikit_learn(course, rng):
    X, target, start = rng.normal(size=(20, 3)), rng.normal(size=20), np.zeros(3)
    best = LinearRegression(fit_intercept=False).fit(X, target)
    assert_allclose(course.gradient_descent.fit_batch(start, X, target, 0.2, 400), best.coef_)
    # scikit-learn halves the squared error, so it needs twice the rate.
    stepwise = SGDRegressor(penalty=None, fit_intercept=False, shuffle=False, tol=None, max_iter=3)
    stepwise.set_params(learning_rate="constant", eta0=0.1).fit(X, target)
    fitted = course.gradient_descent.fit_per_sample(start, X, target, 0.05, 3)
    assert_allclose(fitted, stepwise.coef_)


def test_both_kinds_of_gradient_match_finite_differences(course, rng):
    (params, X, target), mlp = make_random_mlp(rng), course.mlp_backprop
    slopes = estimate_gradient(lambda p: np.mean((mlp.forward(p, X)[1] - target) ** 2), params)
    assert_allclose(flatten_parts(mlp.mlp_backprop(params, X, target)), slopes, atol=1e-6)
    assert_allclose(
        flatten_parts(course.autodiff.autodiff_gradients(params, X, target)), slopes, atol=1e-6
    )


@pytest.mark.parametrize("name", ["step", "sigmoid", "tanh", "relu"])
def test_chain_slope_matches_finite_differences(course, rng, name):
    x, activate = rng.normal(size=6), course.gradient_descent.activate
    slopes = estimate_gradient(lambda p: activate(name, -2 * np.tanh(p[0] / 2)).sum(), [x])
    stages = [(0.5, "tanh"), (-2.0, name)]
    assert_allclose(course.gradient_descent.chain_slope(stages, x), slopes, atol=1e-6)


def test_gradient_step_on_perceptron_loss_equals_update_rule(course, rng):
    descent = course.gradient_descent
    for weights, x in rng.integers(-2, 3, (20, 2, 2)).astype(float):
        folded, [row] = descent.fold_bias(weights, 1.0, x[None])
        stepped = folded - 0.5 * descent.perceptron_loss_gradient(folded, row, -1)
        updated = course.perceptron_update.perceptron_update(weights, 1.0, x, -1, 0.5)
        assert_array_equal(stepped, flatten_parts(updated))


def test_separability_matches_a_linear_program(course, rng):
    verdicts = []
    for _ in range(40):
        # So small a grid gives many repeated points, and many that lie in a row.
        X, y = rng.integers(-2, 3, (6, 2)), np.resize([-1, 1], 6)
        verdicts.append(course.geometry.separable(X[y < 0], X[y > 0]))
        assert verdicts[-1] == is_linearly_separable(X, y), X
    assert set(verdicts) == {False, True}


def test_learnable_gates_are_the_separable_ones(course):
    gates = course.boolean_gates
    for table in np.array(list(itertools.product([0.0, 1.0], repeat=4))):
        separable = is_linearly_separable(gates.GATE_INPUTS, 2 * table - 1)
        assert (gates.learn_gate(table, 100) is not None) == separable


def test_designed_data_favours_stated_classifier(course):
    stump, compare = course.stump_the_perceptron, course.nearest_neighbours.compare_classifiers
    perceptron_accuracy, knn_accuracy = compare(*stump.knn_wins(), 1, 200)
    assert perceptron_accuracy < knn_accuracy == 1
    perceptron_accuracy, knn_accuracy = compare(*stump.knn_loses(), 1, 2000)
    assert perceptron_accuracy == 1
    assert knn_accuracy <= 0.5


def test_disc_is_separable_only_with_extra_feature(course):
    stump, X = course.stump_the_perceptron, np.mgrid[-4.0:5, -4.0:5].reshape(2, -1).T
    y = stump.disc_labels(X, 2.5)
    assert not is_linearly_separable(X, y)
    without, with_feature = stump.feature_gain(X, y, stump.disc_feature(X), 20)
    assert without < np.mean(y == 1) < with_feature == 1


def test_iris_lesson_table_matches_data(course):
    X, y = course.tables.SETOSA_VERSICOLOR
    lesson = COURSE.get_lesson_path("iris_flowers").read_text(encoding="utf-8")
    for column, name in enumerate(load_iris().feature_names):
        best = course.iris_flowers.best_threshold_accuracy(X[:, column], y)
        assert f"| {column} | {name.removesuffix(' (cm)')} | {best:.0%} right |" in lesson
        # A tree picks its threshold by purity, so it may do worse but never better.
        single_feature = X[:, [column]]
        assert (
            DecisionTreeClassifier(max_depth=1).fit(single_feature, y).score(single_feature, y)
            <= best
        )
    assert course.iris_flowers.separating_features(X, y).tolist() == [2, 3]


def test_perceptron_is_no_more_accurate_than_knn_on_iris(course):
    rng, split = np.random.default_rng(0), course.iris_flowers.shuffle_and_split
    splits = [split(*course.tables.SETOSA_VERSICOLOR, rng.permutation(100)) for _ in range(100)]
    results = [course.nearest_neighbours.compare_classifiers(*parts, 5, 5) for parts in splits]
    perceptron_accuracy, knn_accuracies = np.transpose(results)
    assert np.all(knn_accuracies == 1)
    assert 0.9 < np.mean(perceptron_accuracy == 1) < 1


def test_centring_helps_and_only_overlapping_features_depend_on_the_shuffle(course):
    (X, y), rng = course.tables.SETOSA_VERSICOLOR, np.random.default_rng(0)
    centred, orders = X - X.mean(axis=0).round(), [rng.permutation(100) for _ in range(40)]
    accuracy_range = course.iris_flowers.accuracy_range
    assert (
        accuracy_range(X, y, [2], orders, 5)[0]
        < 0.9
        < accuracy_range(centred, y, [2], orders, 5)[0]
    )
    assert np.ptp(accuracy_range(centred, y, [1], orders, 5)) > 0.1


def test_identical_neurons_stay_identical(course, rng):
    layers = [(np.full((3, 2), 0.5), np.zeros(3)), (np.full((1, 3), 0.5), np.zeros(1))]
    X, target = np.hsplit(rng.normal(size=(8, 3)), [2])
    (W, _), _ = course.deep_networks.train_deep(layers, X, target, 0.1, 30)
    assert_allclose(W, W[[0, 0, 0]])
    assert not np.allclose(W, 0.5)
