"""Finds what stands on a table or a floor, in a depth camera's view."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from pointsea_ros.arrays import Array, axes_around, unit
from pointsea_ros.pipeline.segmenters.clusters import cluster

_GAP_PER_SPREAD = 0.035
_MOST_WALLS, _PLANE_SHARE = 2, 0.12
_SMALLEST_TABLE_METRES, _SMALLEST_WALL_METRES = 0.4, 0.8
_TALLEST_STACK_METRES, _LOWEST_LAYER_METRES = 0.6, 0.025
_FEWEST_VOXELS = 20


def things_on_a_plane(
    cloud: Array, spread: float, eye: Array | None, up: Array | None, gap: float
) -> Array:
    """Each point's cluster, or -1 for the largest level plane, walls, and what is not on it."""
    sample = cloud[:: len(cloud) // 4000 + 1].astype(float)
    tolerance, gap = 0.004 + 0.012 * spread, gap or _GAP_PER_SPREAD * spread
    enough = max(_PLANE_SHARE * len(sample), _FEWEST_VOXELS)
    table = _Patch.find(sample, enough, tolerance, spread, eye, up)
    if table and table.size < _SMALLEST_TABLE_METRES:
        table = None

    free = np.ones(len(cloud), bool)
    if table:
        heights = table.heights(cloud)
        free = np.abs(heights) > 1.5 * tolerance
        sample = sample[np.abs(table.heights(sample)) > 1.5 * tolerance]
    for _ in range(_MOST_WALLS):
        wall = _Patch.find(sample, enough, tolerance, spread, eye, None)
        if not wall or wall.size < _SMALLEST_WALL_METRES:
            break
        free &= np.abs(wall.heights(cloud)) > 1.5 * tolerance
        sample = sample[np.abs(wall.heights(sample)) > 1.5 * tolerance]
    if table:
        free &= heights > 0

    rows, labels = np.flatnonzero(free), np.full(len(cloud), -1)
    clusters, voxel_counts = cluster(cloud[rows], gap)
    for number in np.flatnonzero(voxel_counts >= _FEWEST_VOXELS):
        own = rows[clusters == number]
        if not table:
            labels[own] = number
        elif table.carries(cloud[own], cloud, 3 * gap):
            on_top = _stacked(cloud[own], table, tolerance)
            labels[own] = number + len(voxel_counts) * on_top
    return labels


class _Patch:
    """The stretch of a plane that points cover."""

    def __init__(self, normal: Array, points: Array) -> None:
        self.normal, self.offset = normal, float(points.mean(0) @ normal)
        self._across = axes_around(normal)[:2].T
        self.size = float(np.ptp(points @ self._across, axis=0).max())
        self._edges = ConvexHull(points @ self._across, qhull_options="QJ").equations

    @classmethod
    def find(
        cls,
        sample: Array,
        enough: float,
        tolerance: float,
        spread: float,
        eye: Array | None,
        up: Array | None,
    ) -> "_Patch | None":
        if len(sample) < enough:
            return None
        normal, offset = largest_plane(sample, tolerance, eye, up)
        heights = sample @ normal - offset
        within = sample[np.abs(heights) < tolerance]
        if len(within) < enough:
            return None
        # Without what the plane merely cuts: things that go on beneath it, and far-off things.
        beneath = sample[(heights < -2 * tolerance) & (heights > -10 * tolerance)]
        feet = beneath - np.outer(beneath @ normal - offset, normal)
        within = within[KDTree(feet).query(within)[0] > 4 * tolerance]
        if len(within) < enough / 2:
            return None
        parts, sizes = cluster(within, 0.15 * spread)
        return cls(normal, within[sizes[parts] >= 0.15 * sizes.max()])

    def heights(self, points: Array) -> Array:
        return points @ self.normal.astype(points.dtype) - self.offset

    def overhang(self, points: Array) -> Array:
        """How far each point's foot is outside the outline; negative inside it."""
        return (points @ self._across @ self._edges[:, :2].T + self._edges[:, 2]).max(-1)

    def carries(self, thing: Array, scene: Array, margin: float) -> bool:
        """False for what merely rises past the plane, such as a chair beside a table."""
        thing = thing[:: len(thing) // 200 + 1]
        if np.median(self.overhang(thing)) < 0:
            return True
        # At the picture's edge the table's outline is only where the view ends.
        heights = self.heights(thing)
        foot = thing[heights.argmin()]
        if heights.min() > 2 * margin or self.overhang(foot) > 3 * margin:
            return False
        scene = scene[:: len(scene) // 20_000 + 1]
        beneath = scene[self.heights(scene) < -margin / 2]
        return not (np.linalg.norm(beneath - foot, axis=1) < 2 * margin).any()


def _stacked(thing: Array, table: _Patch, tolerance: float) -> Array:
    """Marks a second object that stands in the middle of a first one's level top."""
    heights, nothing = table.heights(thing), np.zeros(len(thing), bool)
    levels = np.sort(heights[:: len(heights) // 2000 + 1])
    crowds = np.searchsorted(levels, levels + tolerance) - np.arange(len(levels))
    top = levels[crowds.argmax()] + tolerance / 2
    above = heights > top + 1.5 * tolerance
    layers = min(top, levels[-1] - top)
    if layers < _LOWEST_LAYER_METRES or levels[-1] > _TALLEST_STACK_METRES:
        return nothing
    if min(crowds.max() / len(levels), above.mean()) < 0.15:
        return nothing
    face = _Patch(table.normal, thing[np.abs(heights - top) < tolerance / 2][::2])
    foot = thing[above & (heights < top + _LOWEST_LAYER_METRES + tolerance)]
    is_inside = len(foot) and np.median(face.overhang(foot)) < -0.1 * face.size
    return above if is_inside else nothing


def largest_plane(
    sample: Array, tolerance: float, eye: Array | None, up: Array | None
) -> tuple[Array, float]:
    """Its normal, towards the sensor or most points, and its offset. Level, if up is known."""
    a, b, c = sample[np.random.default_rng(0).integers(len(sample), size=(3, 200))]
    normals = unit(np.cross(b - a, c - a))
    heights = normals @ sample[:: len(sample) // 1000 + 1].T - np.sum(normals * a, 1)[:, None]
    votes = (np.abs(heights) < tolerance).sum(1) * normals.any(1)
    best = np.argmax(votes if up is None else votes * (np.abs(normals @ up) > 0.95))
    normal, centre = normals[best], a[best]
    for _ in range(2):
        near = sample[np.abs((sample - centre) @ normal) < tolerance]
        centre = near.mean(0)
        normal = np.linalg.eigh((near - centre).T @ (near - centre))[1][:, 0]
    side = up if up is not None else (sample.mean(0) if eye is None else eye) - centre
    normal = normal if normal @ side >= 0 else -normal
    return normal, float(normal @ centre)
