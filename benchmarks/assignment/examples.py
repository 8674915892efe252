"""Twelve fixed examples. Each stands alone and takes the function that it tests, by name."""

import numpy as np


def test_update_positive_sample(perceptron_update):
    weights, bias = perceptron_update(np.array([1.0, -2.0]), 0.5, np.array([1.0, 1.0]), 1, 0.1)
    assert np.allclose(weights, [1.1, -1.9])
    assert np.allclose(bias, 0.6)


def test_update_negative_sample(perceptron_update):
    weights, bias = perceptron_update(
        np.array([0.5, 0.5, 1.0]), 0.0, np.array([2.0, 1.0, 1.0]), -1, 0.5
    )
    assert np.allclose(weights, [-0.5, 0.0, 0.5])
    assert np.allclose(bias, -0.5)


def test_no_update_positive_sample(perceptron_update):
    weights, bias = perceptron_update(np.array([1.0, 1.0]), 0.0, np.array([2.0, 3.0]), 1, 0.1)
    assert np.allclose(weights, [1.0, 1.0])
    assert np.allclose(bias, 0.0)


def test_no_update_negative_sample(perceptron_update):
    weights, bias = perceptron_update(np.array([-1.0, 0.5]), -1.0, np.array([2.0, 1.0]), -1, 1.0)
    assert np.allclose(weights, [-1.0, 0.5])
    assert np.allclose(bias, -1.0)


def test_and(and_gate):
    weights, bias = and_gate()
    inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert (inputs @ weights + bias > 0).tolist() == [0, 0, 0, 1]


def test_or(or_gate):
    weights, bias = or_gate()
    inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert (inputs @ weights + bias > 0).tolist() == [0, 1, 1, 1]


def test_nand(nand_gate):
    weights, bias = nand_gate()
    inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert (inputs @ weights + bias > 0).tolist() == [1, 1, 1, 0]


def test_xor(xor_network):
    W1, b1, w2, b2 = xor_network()
    hidden = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) @ W1.T + b1 > 0
    assert (hidden @ w2 + b2 > 0).tolist() == [0, 1, 1, 0]


def test_gradients_one_sample(mlp_backprop):
    params = np.array([[0.5, -0.5], [0.3, 0.8]]), np.array([0.0, 0.0]), np.array([1.0, -1.0]), 0.0
    X, target = np.array([[1.0, 2.0]]), np.array([1.0])
    gradients = mlp_backprop(params, X, target)
    assert np.allclose(gradients[0], [[-0.068682, -0.137363], [0.033078, 0.066156]], atol=1e-5)
    assert np.allclose(gradients[1], [-0.068682, 0.033078], atol=1e-5)
    assert np.allclose(gradients[2], [-0.110339, -0.254233], atol=1e-5)
    assert np.allclose(gradients[3], -0.292258, atol=1e-5)


def test_gradients_xor_data(mlp_backprop):
    params = np.array([[1.0, -1.0], [-0.5, 2.0]]), np.array([0.1, -0.2]), np.array([0.7, 1.5]), 0.3
    X, target = (
        np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]),
        np.array([0.0, 1.0, 1.0, 0.0]),
    )
    gradients = mlp_backprop(params, X, target)
    assert np.allclose(gradients[0], [[0.006584, 0.007613], [0.007026, 0.011232]], atol=1e-5)
    assert np.allclose(gradients[1], [0.016685, 0.029591], atol=1e-5)
    assert np.allclose(gradients[2], [0.045222, 0.055929], atol=1e-5)
    assert np.allclose(gradients[3], 0.089693, atol=1e-5)


def test_gradients_three_hidden_units(mlp_backprop):
    params = (
        np.array([[0.2, 0.4], [-0.6, 0.1], [0.9, -0.3]]),
        np.array([0.5, 0.0, -0.5]),
        np.array([1.0, 0.5, -2.0]),
        -0.1,
    )
    X, target = np.array([[1.0, -1.0], [0.5, 2.0]]), np.array([0.0, 1.0])
    gradients = mlp_backprop(params, X, target)
    assert np.allclose(
        gradients[0],
        [[0.009528, -0.052169], [0.001487, -0.034993], [-0.00853, 0.129641]],
        atol=1e-5,
    )
    assert np.allclose(gradients[1], [0.000999, -0.005215, 0.015693], atol=1e-5)
    assert np.allclose(gradients[2], [-0.043797, -0.026551, 0.012486], atol=1e-5)
    assert np.allclose(gradients[3], -0.033627, atol=1e-5)


def test_gradients_one_hidden_unit(mlp_backprop):
    params = np.array([[1.5, -0.5]]), np.array([0.2]), np.array([2.0]), -1.0
    X, target = np.array([[1.0, 0.0], [0.0, 1.0], [2.0, 2.0]]), np.array([1.0, 0.0, 1.0])
    gradients = mlp_backprop(params, X, target)
    assert np.allclose(gradients[0], [[-0.028799, 0.021635]], atol=1e-5)
    assert np.allclose(gradients[1], [0.016645], atol=1e-5)
    assert np.allclose(gradients[2], [-0.048975], atol=1e-5)
    assert np.allclose(gradients[3], -0.016958, atol=1e-5)
