"""Exact answers about points in the plane that have small whole-number coordinates."""

import numpy as np


def separable(first, second):
    """Whether a line has all of `first` strictly on one side and all of `second` on the other.

    If one does, so does a line square to the shortest link between the two convex hulls. That
    link joins two points, or meets an edge at a right angle, so few directions need trying.
    """
    points = np.concatenate([first, second])
    links = (points[:, None] - points).reshape(-1, 2)
    directions = np.concatenate([links, links[:, ::-1] * [1, -1]]).T
    return bool(np.any((first @ directions).max(axis=0) < (second @ directions).min(axis=0)))


def in_hull(point, points):
    """Whether `point` is on or inside the convex hull of `points`."""
    return not separable(point[None], points)


def squared_gap(point, points):
    """The squared distance from `point` to the nearest of `points`."""
    return np.square(points - point).sum(axis=1).min()
