"""Finds the axes along which a cloud's flat faces lie.

A cloud projected on the normal of one of its faces piles up in a few bins of a histogram. The
search starts from the cloud's principal axes, so its answer turns with the cloud.
"""

import numpy as np
from numba import njit

from pointsea_ros.arrays import Array, axes_around, centroid, lengths, sphere_directions, unit

_HEADING_STEPS = 30
_HEADINGS = np.arange(_HEADING_STEPS) * (np.pi / 2 / _HEADING_STEPS)
_HEMISPHERE = sphere_directions(320)[:160]
_NUDGES = np.array([(x, y, 0) for x in (-1, 0, 1) for y in (-1, 0, 1)])


def dominant_axes(points: Array, up: Array | None) -> Array:
    """(N, 3) -> (3, 3) orthonormal rows. The last is `up`, or the main face's normal."""
    points = np.subtract(points, centroid(points), dtype=float, order="C")  # as numba compiled it
    points /= lengths(points).max() or 1
    normal = _main_normal(points) if up is None else up
    level = axes_around(normal)[:2]
    x, y = _principal_axes(points @ level.T) @ level

    def turned(angle: Array) -> tuple[Array, Array]:
        cosine, sine = np.cos(angle)[..., None], np.sin(angle)[..., None]
        return cosine * x + sine * y, cosine * y - sine * x

    along, across = turned(_HEADINGS)
    scores = _sharpness(points, along, 20) + _sharpness(points, across, 20)
    best = int(scores.argmax())
    before, peak, after = scores.take([best - 1, best, best + 1], mode="wrap")
    between_steps = (after - before) / (2 * (2 * peak - before - after) + 1e-9)
    return np.array([*turned((best + between_steps) * _HEADINGS[1]), normal])


def _main_normal(points: Array) -> Array:
    axes = _principal_axes(points)
    candidates = _HEMISPHERE @ axes
    best = candidates[_sharpness(points, candidates, 10).argmax()]
    for step in (0.1, 0.05, 0.025, 0.012):
        tangents = axes_around(axes @ best) @ axes
        candidates = unit(best + step * _NUDGES @ tangents)
        best = candidates[_sharpness(points, candidates, 20).argmax()]
    return best


def _principal_axes(centred: Array) -> Array:
    """Rows by rising variance, each pointing to the cloud's longer tail."""
    axes = np.linalg.eigh(centred.T @ centred)[1].T
    along = axes @ centred.T
    return axes * np.where((along * along * along).sum(1) < 0, -1, 1)[:, None]


@njit(cache=True, fastmath=True, nogil=True)
def _sharpness(points: Array, directions: Array, bins_per_unit: int) -> Array:
    """The sum of squared bin counts along each direction, for points within the unit sphere."""
    scores = np.empty(len(directions))
    counts = np.empty(2 * bins_per_unit + 5)
    for index in range(len(directions)):
        x, y, z = directions[index] * bins_per_unit
        counts[:] = 0
        for point in points:
            position = point[0] * x + point[1] * y + point[2] * z + bins_per_unit + 2.5
            middle = int(position)
            past = position - middle
            # Quadratic B-spline weights: the score barely depends on where the bins' edges fall.
            before, after = (1 - past) ** 2 / 2, past**2 / 2
            counts[middle - 1] += before
            counts[middle] += 1 - before - after
            counts[middle + 1] += after
        scores[index] = (counts * counts).sum()
    return scores
