"""The array type and the vector helpers that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def centroid(points: Array) -> Array:
    """`points.mean(0)` is many times slower, and a product wakes BLAS threads to fight torch's."""
    return np.array([column.sum() for column in points.T]) / max(len(points), 1)


def lengths(vectors: Array) -> Array:
    """(..., C) -> (...), many times quicker than `np.linalg.norm` on so few columns."""
    return np.sqrt(np.einsum("...c,...c->...", vectors, vectors))


def unit(vectors: Array) -> Array:
    """Scale (..., C) to length one. A zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]


def cross(first: Array, second: Array) -> Array:
    """Of two single vectors, for which `np.cross` takes ten times as long."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def sphere_directions(count: int) -> Array:
    """(count, 3) evenly spread directions, from +z down to -z (a Fibonacci lattice)."""
    steps = np.arange(count)
    height = 1 - (2 * steps + 1) / count
    angle, radius = steps * np.pi * (3 - 5**0.5), np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], 1)


def axes_around(direction: Array) -> Array:
    """(3, 3) right-handed orthonormal rows, the last of which is `direction`."""
    z = unit(direction)
    least = np.abs(z).argmin()
    x = unit(np.eye(3)[least] - z[least] * z)
    return np.array([x, cross(z, x), z])


def is_measured(points: Array) -> Array:
    """(N, 3) -> (N,) bool. Drivers mark a miss as NaN, infinity or (0, 0, 0)."""
    x, y, z = points.T
    return np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0))


def transformed(points: Array, pose: Array) -> Array:
    """(..., 3) points under a (4, 4) pose."""
    return points @ pose[:3, :3].T + pose[:3, 3]
