"""At your rate, w jumps from 1 to -1 and back forever. Is it getting any farther away?"""


def diverging_rate(curvature):
    return 1 / curvature
