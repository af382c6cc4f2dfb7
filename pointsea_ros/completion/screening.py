"""Checks what a caller gives: which points are measurements, and which segments are objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pointsea_ros.arrays import Array, centroid, is_measured, unit
from pointsea_ros.completion.frame import spread_sample
from pointsea_ros.completion.result import Status

FEWEST_POINTS = 16
SMALLEST_METRES, LARGEST_METRES = 0.005, 25.0
# A plane smaller than this is more likely one face of a box than a table or a wall.
_LARGEST_FACE_METRES = 0.5
_FLATNESS = 0.05
_LONGEST_RANGE_METRES = 500.0


def valid_points(points: ArrayLike) -> Array:
    """(N, 3) in the caller's float type, without misses."""
    cloud = np.asarray(points)
    if cloud.shape == (0,):
        cloud = cloud.reshape(0, 3)
    if cloud.ndim != 2 or cloud.shape[1] != 3 or cloud.dtype.kind not in "fiu":
        raise ValueError(f"points must be (N, 3) numbers, not {cloud.shape} {cloud.dtype}")
    if cloud.dtype.kind != "f":
        cloud = cloud.astype(float)
    measured = is_measured(cloud)
    return cloud if measured.all() else cloud.compress(measured, axis=0)


def one_each(name: str, given: ArrayLike | None, count: int) -> list[Array | None]:
    """One vector or None for all objects, or a sequence of them -> one for each object."""
    vectors: list[ArrayLike | None] = [given] * count
    if isinstance(given, Sequence | np.ndarray) and not any(map(np.isscalar, given)):
        vectors = list(given)
    if len(vectors) != count:
        raise ValueError(f"{name} has {len(vectors)} entries for {count} objects")
    arrays = [None if vector is None else np.asarray(vector, float) for vector in vectors]
    for array in arrays:
        if array is not None and (array.shape != (3,) or not np.isfinite(array).all()):
            raise ValueError(f"{name} must be three finite numbers or None, not {array}")
    return arrays


def direction(up: Array) -> Array:
    if not up.any():
        raise ValueError("up is (0, 0, 0): pass None if it is unknown")
    return unit(up)


def distinct(points: Array) -> Array:
    """Without the repeats that loaders pad with. Points that share a projection are repeats."""
    keys = np.einsum("nd,d->n", points - points[:1], [1.0, np.pi, np.e**0.5])  # without BLAS
    if np.diff(np.sort(keys)).all():
        return points
    return points[np.unique(keys, return_index=True)[1]]


def usable_sensor(points: Array, sensor: Array | None) -> Array | None:
    """None for a position amid the object or out of any range, as a frame's origin often is."""
    if sensor is None:
        return None
    offsets = points[:: len(points) // 1024 + 1] - sensor
    towards = centroid(offsets)
    # Nothing that a sensor sees at once reaches round behind it.
    surrounded = (offsets @ towards <= 0).mean() > 0.05
    return None if surrounded or np.linalg.norm(towards) > _LONGEST_RANGE_METRES else sensor


def screen(points: Array) -> Status:
    """COMPLETED for a segment that the network should be given. `points` are distinct."""
    if len(points) < FEWEST_POINTS:
        return Status.TOO_FEW_POINTS
    thickness, width, length = Slab.fit(points).half_sizes
    if 2 * length < SMALLEST_METRES:
        return Status.TOO_SMALL
    if 2 * length > LARGEST_METRES:
        return Status.TOO_LARGE
    is_plane = 2 * length > _LARGEST_FACE_METRES and thickness < _FLATNESS * width
    return Status.FLAT if is_plane or width < 1e-3 * length else Status.COMPLETED


class Slab(NamedTuple):
    """The principal axes of a cloud, thinnest first, and how far most of it reaches along them."""

    centre: Array  # (3,)
    axes: Array  # (3, 3) rows
    half_sizes: Array  # (3,)

    @classmethod
    def fit(cls, points: Array) -> "Slab":
        sample = spread_sample(points, 512).astype(float)
        inner = sample[len(sample) // 25 :]  # the sample starts with its outermost points
        centre = centroid(inner)
        axes = np.linalg.eigh((inner - centre).T @ (inner - centre))[1].T
        reach = np.sort(np.abs(axes @ (sample - centre).T))[:, len(sample) * 96 // 100]
        return cls(centre, axes, reach)
