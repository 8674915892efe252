# ruff: noqa: F821
def perceptron_update(w, b, x, y, lr):
    step = lr * y
    print("step", step)
    return [np.add(w, step * x), b + step]
