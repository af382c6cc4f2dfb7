"""The array type and the vector helpers that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    """Scale (..., C) to length one. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def sphere_directions(count: int) -> Array:
    """(count, 3) evenly spread directions, from +z down to -z (a Fibonacci lattice)."""
    steps = np.arange(count)
    height = 1 - (2 * steps + 1) / count
    angle, radius = steps * np.pi * (3 - 5**0.5), np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], 1)


def axes_around(direction: Array) -> Array:
    """(3, 3) right-handed orthonormal rows, the last of which is `direction`."""
    z = unit(direction)
    x = np.eye(3)[np.argmin(np.abs(z))]
    x = unit(x - (x @ z) * z)
    return np.array([x, z[[1, 2, 0]] * x[[2, 0, 1]] - z[[2, 0, 1]] * x[[1, 2, 0]], z])


def is_measured(points: Array) -> Array:
    """(N, 3) -> (N,) bool. Drivers mark a miss as NaN, infinity or (0, 0, 0)."""
    x, y, z = points.T
    return np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0))


def transformed(points: Array, pose: Array) -> Array:
    """(..., 3) points under a (4, 4) pose."""
    return points @ pose[:3, :3].T + pose[:3, 3]
