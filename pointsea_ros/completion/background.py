"""What the rest of the scene says about an object: where space is free, and what it stands on."""

from dataclasses import dataclass, replace

import numpy as np

from pointsea_ros.arrays import Array, axes_around, unit
from pointsea_ros.completion.axes import dominant_axes

# Lengths are shares of the object's size.
_TOLERANCE = 0.015
_REACH = 1.5
_TOUCHING = 0.12
_CELLS_PER_SIZE = 100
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
    size = 2 * np.quantile(np.linalg.norm(sample - centre, axis=1), 0.97)
    offsets = background - centre
    near = offsets[np.einsum("nd,nd->n", offsets, offsets) < (_REACH * size) ** 2]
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
    towards = points.mean(0) - sensor
    axes, distance = axes_around(unit(towards)), np.linalg.norm(towards)

    def project(cloud: Array) -> tuple[Array, Array]:
        x, y, depth = axes @ (cloud - sensor).T
        zoom = distance * _CELLS_PER_SIZE / size / np.maximum(depth, 1e-3 * distance)
        return np.clip(np.array([x, y]) * zoom + _CELLS_PER_SIZE, 0, 2 * _CELLS_PER_SIZE), depth

    places, depths = project(returns)
    side = 2 * _CELLS_PER_SIZE + 1
    nearest = np.full((side, side), np.inf)
    np.minimum.at(nearest.ravel(), places[0].astype(int) * side + places[1].astype(int), depths)
    # The rim has gathered everything outside the picture.
    nearest[[0, -1]] = nearest[:, [0, -1]] = -np.inf

    places, depths = project(points)
    reached = np.full(len(points), np.inf)
    for reach in ((-0.5, 0.5), (-1.5, -0.5, 0.5, 1.5)):  # wider, where rays are sparse
        rows = np.flatnonzero(reached == np.inf)
        x, y = np.clip(places[:, None, rows] + np.array(reach)[:, None], 0, side - 1).astype(int)
        reached[rows] = nearest[x[:, None], y].min((0, 1))
    return np.isfinite(reached) & (depths < reached - _TOLERANCE * size)
