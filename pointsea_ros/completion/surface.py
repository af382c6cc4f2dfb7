"""Joins what was measured with what was predicted, into one evenly dense surface."""

import numpy as np
from numba import njit
from torch import from_numpy

from pointsea_ros.arrays import Array, lengths
from pointsea_ros.completion.inference import Output
from pointsea_ros.ops import neighbours
from pointsea_ros.ops.cpu import xyz


def merge(measured: Array, predicted: Output, impossible: Array) -> tuple[Array, Array, Output]:
    """Measured points take the place of as many predicted ones: the `impossible`, then the nearest.

    Returns the rows of `measured` that stay, their normals, and the prediction that stays.
    """
    spacing = float(np.median(_gaps(predicted.points[::31], predicted.points, 7)[0])) * 0.72
    rows = _thinned(measured, 0.8 * spacing)
    off_surface, partners = _gaps(measured[rows], predicted.points, 1)

    # Off the predicted surface, a point is a stray or a detail that the network missed.
    doubtful = np.flatnonzero(off_surface > 1.5 * spacing)
    company = _gaps(measured[rows[doubtful]], measured, min(5, len(measured)))[0]
    usual = np.median(
        _gaps(measured[:: len(measured) // 64 + 1], measured, min(5, len(measured)))[0]
    )
    strays = doubtful[company > 2 * usual]
    rows, partners = np.delete(rows, strays), np.delete(partners, strays)
    if not len(rows):
        return rows, predicted.normals[partners], predicted.where(~impossible)

    off_measured, _ = _gaps(predicted.points, measured[rows], 1)
    off_measured[impossible] = 0
    replaced = np.argsort(off_measured)[: len(rows)]
    stays = ~impossible
    stays[replaced[off_measured[replaced] < 2 * spacing]] = False
    return rows, predicted.normals[partners], predicted.where(stays)


def _gaps(queries: Array, points: Array, rank: int) -> tuple[Array, Array]:
    """The distance from each query to its `rank`-th nearest point, and that point's row."""
    rows = neighbours(from_numpy(queries[None]), from_numpy(points[None]), rank).numpy()[0, :, -1]
    return lengths(queries - points.take(rows, axis=0)), rows


@njit(cache=True, fastmath=True, nogil=True)
def _thinned(points: Array, gap: float) -> Array:
    """Rows of points at least `gap` apart, taken first come, first served."""
    kept, rows, count = np.empty((3, len(points)), np.float32), np.empty(len(points), np.int64), 0
    limit = np.float32(gap * gap)
    for row in range(len(points)):
        x, y, z = xyz(points, row)
        crowded = False
        for other in range(count):
            dx, dy, dz = kept[0, other] - x, kept[1, other] - y, kept[2, other] - z
            crowded |= dx * dx + dy * dy + dz * dz < limit
        if not crowded:
            kept[0, count], kept[1, count], kept[2, count], rows[count] = x, y, z, row
            count += 1
    return rows[:count]
