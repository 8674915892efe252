"""Fixed data that several exercises share."""

from pathlib import Path

import numpy as np

GATE_INPUTS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
XOR = [0, 1, 1, 0]
XNOR = [1, 0, 0, 1]

_IRIS = np.loadtxt(Path(__file__).parents[1] / "data" / "iris.csv", delimiter=",", skiprows=1)
IRIS_X, IRIS_SPECIES = _IRIS[:, :4].copy(), _IRIS[:, 4].copy()

# The file lists 50 flowers of each species in turn.
SETOSA_VERSICOLOR = IRIS_X[:100], np.repeat([-1.0, 1.0], 50)
VERSICOLOR_VIRGINICA = IRIS_X[50:], np.repeat([-1.0, 1.0], 50)
