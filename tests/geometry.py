"""Measures for tests, written without the package's own operators."""

from scipy.spatial import cKDTree


def gaps(points, others):
    return cKDTree(others).query(points)[0]


def chamfer(first, second):
    return (gaps(first, second).mean() + gaps(second, first).mean()) / 2
