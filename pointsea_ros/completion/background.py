"""What the rest of the scene says about an object: where space is free, and what it stands on."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from pointsea_ros.arrays import Array, axes_around, centroid, lengths
from pointsea_ros.completion.axes import dominant_axes

# Lengths are shares of the object's size.
_TOLERANCE = 0.015
_REACH = 1.5
_TOUCHING = 0.12
_CELLS_PER_SIZE = 100
_LAST_CELL = 2 * _CELLS_PER_SIZE
_FEWEST_SUPPORT_POINTS = 50


@dataclass(frozen=True)
class Plane:
    normal: Array  # (3,), towards the object
    point: Array  # (3,)
    touches: bool = False  # the object stands on it, and not on something between them

    def heights(self, points: Array) -> Array:
        return (points - self.point) @ self.normal


def find_support(points: Array, background: Array, up: Array | None) -> Plane | None:
    """The table or ground under the object, if the background shows one all around it."""
    if len(background) < _FEWEST_SUPPORT_POINTS:
        return None
    sample = points[:: len(points) // 512 + 1]
    centre = np.median(sample, axis=0)
    size = 2 * np.quantile(lengths(sample - centre), 0.97)
    offsets = background - centre
    near = offsets.compress(lengths(offsets) < _REACH * size, axis=0)
    if len(near) < _FEWEST_SUPPORT_POINTS:
        return None
    near = near[:: len(near) // 1024 + 1]

    # The most crowded level, and then the plane that fits it.
    normal = dominant_axes(near, None)[2] if up is None else up
    heights, band = np.sort(near @ normal), _TOLERANCE * size
    level = heights[np.argmax(np.searchsorted(heights, heights + 2 * band) - np.arange(len(near)))]
    point = normal * (level + band)
    for _ in range(2):
        flat = near[np.abs((near - point) @ normal) < 1.5 * band]
        if len(flat) < max(_FEWEST_SUPPORT_POINTS, 0.4 * len(near)):
            return None
        spreads, axes = np.linalg.eigh(np.cov(flat.T))
        point, normal = flat.mean(0), axes[:, 0]

    plane = Plane(normal * -np.sign(point @ normal), point + centre)
    lowest = np.quantile(plane.heights(sample), 0.02) / size
    broad = spreads[1] > (0.08 * size) ** 2  # one scan line is no plane
    level_enough = up is None or plane.normal @ up > 0.95
    # A chair behind a table also rises from its plane, but the table does not go round it.
    bearings = np.sort(np.arctan2(*(flat @ axes[:, 1:]).T))
    surrounds = np.diff(bearings, append=bearings[0] + 2 * np.pi).max() < np.pi
    if not (broad and level_enough and surrounds and lowest > -_TOLERANCE):
        return None
    return replace(plane, touches=bool(lowest < _TOUCHING))


def below(points: Array, support: Plane, size: float) -> Array:
    """(N,) bool."""
    return support.heights(points) < -_TOLERANCE * size


def seen_through(
    points: Array, returns: Array, sensor: Array, size: float, ray_gap: float = 0
) -> Array:
    """(N,) bool: every ray that passed close to the point went on beyond it.

    A ray that an occluder stopped is a short one, so whatever lies behind the occluder is safe.
    Given the `ray_gap` at the object, so is a point between the last ray to hit it and the next.
    """
    size = max(size, ray_gap * _CELLS_PER_SIZE)
    towards = centroid(points) - sensor
    axes, distance = axes_around(towards), float(np.linalg.norm(towards))

    def seen(cloud: Array) -> Array:
        cloud = np.require(cloud, float, ["C", "W"])  # numba would stall to compile another type
        return _seen(cloud, sensor.astype(float), axes, distance, float(size))

    return _short_of(seen(points), seen(returns), _TOLERANCE * float(size))


@njit(cache=True, nogil=True, error_model="numpy")
def _seen(points: Array, sensor: Array, axes: Array, distance: float, size: float) -> Array:
    """(N, 3): each point's place in a picture of the object, and its depth."""
    seen, focal = np.zeros(points.shape), distance * _CELLS_PER_SIZE / size
    for row in range(len(points)):
        for axis in range(3):
            for part in range(3):
                seen[row, axis] += axes[axis, part] * (points[row, part] - sensor[part])
        zoom = focal / max(seen[row, 2], 1e-3 * distance)
        for axis in range(2):
            place = seen[row, axis] * zoom + _CELLS_PER_SIZE
            seen[row, axis] = min(place, _LAST_CELL) if place > 0 else 0  # also for NaN
    return seen


@njit(cache=True, nogil=True)
def _short_of(points: Array, returns: Array, margin: float) -> Array:
    """Which points are nearer, by `margin`, than every return around them in the picture."""
    nearest = np.full((_LAST_CELL + 1, _LAST_CELL + 1), np.inf)
    for row in range(len(returns)):
        x, y = int(returns[row, 0]), int(returns[row, 1])
        nearest[x, y] = min(nearest[x, y], returns[row, 2])
    # The rim has gathered everything outside the picture.
    nearest[::_LAST_CELL] = nearest[:, ::_LAST_CELL] = -np.inf

    short = np.zeros(len(points), np.bool_)
    for row in range(len(points)):
        x, y, reached = int(points[row, 0] + 0.5), int(points[row, 1] + 0.5), np.inf
        for reach in range(1, 3):  # wider, where rays are sparse
            for near_x in range(max(x - reach, 0), min(x + reach, _LAST_CELL + 1)):
                for near_y in range(max(y - reach, 0), min(y + reach, _LAST_CELL + 1)):
                    reached = min(reached, nearest[near_x, near_y])
            if reached < np.inf:
                short[row] = points[row, 2] < reached - margin
                break
    return short
