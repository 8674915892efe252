"""You take every stage's slope as if it read x. What does the second stage really read?"""


def chain_slope(stages, x):
    slopes = [weight * activation_slope(name, weight * x) for weight, name in stages]
    return np.prod(slopes, axis=0)
