"""Bound methods and a callable object, returning 0-d arrays and True for +1."""


class Perceptron:
    def predict(self, weights, bias, x):
        return bool(np.vdot(weights, x) > -bias) or np.array(-1)

    def update(self, weights, bias, x, label, learning_rate):
        step = learning_rate * label if label * np.vdot(weights, x) <= -label * bias else 0
        return weights + step * x, np.array(bias + step)

    def __call__(self, X, y, learning_rate, epochs):
        state = np.zeros(X.shape[1]), 0.0
        for tick in range(epochs * len(X)):
            state = self.update(*state, X[tick % len(X)], y[tick % len(X)], learning_rate)
        return state

    @staticmethod
    def accuracy(weights, bias, X, y):
        return np.mean(np.where(X.dot(weights) > -bias, 1, -1) == y)


train_perceptron = Perceptron()
predict, perceptron_update = train_perceptron.predict, train_perceptron.update
accuracy = Perceptron.accuracy
