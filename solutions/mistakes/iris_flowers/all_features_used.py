"""Would your result change if `features` named other columns?"""


def holdout_accuracy(X, y, features, order, epochs):
    X_train, y_train, X_test, y_test = shuffle_and_split(X, y, order)
    return accuracy(*train_perceptron(X_train, y_train, 1.0, epochs), X_test, y_test)
