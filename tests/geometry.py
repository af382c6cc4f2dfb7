"""Measures for tests, written without the package's own operators."""

from scipy.spatial import cKDTree


def gaps(points, others):
    return cKDTree(others).query(points)[0]


def chamfer(first, second):
    return (gaps(first, second).mean() + gaps(second, first).mean()) / 2


def overlaps(found, truth):
    """For each true id but 0, its best IoU with a found id but 0."""

    def best(own):
        others = [found == number for number in set(found[own].tolist()) - {0}]
        return max(((own & other).sum() / (own | other).sum() for other in others), default=0)

    return [best(truth == number) for number in sorted(set(truth.tolist()) - {0})]
