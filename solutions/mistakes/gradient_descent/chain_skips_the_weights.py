"""Each stage does two things to its input. Have you used the slope of both?"""


def chain_slope(stages, x):
    slope = 1.0
    for weight, name in stages:
        slope = slope * activation_slope(name, weight * x)
        x = activate(name, weight * x)
    return slope
