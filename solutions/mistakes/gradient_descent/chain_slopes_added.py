"""If one stage triples a small change and the next doubles it, what do the two do together?"""


def chain_slope(stages, x):
    slope = 0.0
    for weight, name in stages:
        slope = slope + weight * activation_slope(name, weight * x)
        x = activate(name, weight * x)
    return slope
