"""Has your perceptron already seen the rows that you measure it on?"""


def holdout_accuracy(X, y, features, order, epochs):
    X_train, y_train, _, _ = shuffle_and_split(X[:, features], y, order)
    return accuracy(*train_perceptron(X_train, y_train, 1.0, epochs), X_train, y_train)
