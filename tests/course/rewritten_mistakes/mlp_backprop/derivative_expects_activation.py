def sigmoid_derivative(x):
    return x - x**2
