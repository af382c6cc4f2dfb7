"""Finds objects without a segmenter: takes away the table or the ground, and clusters the rest."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import ConvexHull

from pointsea_ros.arrays import Array, axes_around, is_measured, transformed, unit

# The scene's spread, the median distance of its points from their middle, sets every length.
_GAP_PER_SPREAD = 0.035
_STREET_SPREAD_METRES = 4.0
_GROUND_CELL_METRES, _GROUND_CLEARANCE_METRES, _STREET_GAP_METRES = 0.5, 0.22, 0.25
_STREET_REACH_METRES, _LARGEST_ROAD_USER = 100.0, np.array([14.0, 4.5])  # across, and tall
_MOST_PLANES, _PLANE_SHARE, _SMALLEST_PLANE_METRES = 3, 0.12, 0.4
_FEWEST_VOXELS = 20
_STEPS = np.array([1 << 42, 1 << 21, 1])
_NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=3)))[14:] @ _STEPS


@dataclass(frozen=True)
class Workspace:
    low: Array  # (3,)
    high: Array  # (3,)
    pose: Array = field(default_factory=lambda: np.eye(4))  # of the cloud's frame in the box's

    def contains(self, points: Array, growth: float = 0) -> Array:
        margin, own = growth * (self.high - self.low).max(), transformed(points, self.pose)
        return ((own >= self.low - margin) & (own <= self.high + margin)).all(1)


def segment(
    points: Array,
    sensor: Array | None,
    up: Array | None,
    workspace: Workspace | None = None,
    gap: float = 0.0,
) -> Array:
    """(N, 3) -> (N,) int32 ids from 1, the largest object first, and 0 for everything else.

    Things that are `gap` metres apart, or a little more, are told apart; 0 fits it to the scene.
    """
    instances = np.zeros(len(points), np.int32)
    rows = np.flatnonzero(is_measured(points))
    if workspace:  # the table may lie just outside it
        rows = rows[workspace.contains(points[rows], growth=0.25)]
    if len(rows) < _FEWEST_VOXELS:
        return instances
    cloud = points.T.take(rows, axis=1)
    middle = np.median(cloud[:, :: len(rows) // 2000 + 1], axis=1)
    cloud = (cloud - middle[:, None]).astype(np.float32).T
    sample = cloud[:: len(rows) // 4000 + 1].astype(float)
    spread = float(np.median(np.linalg.norm(sample, axis=1))) + 1e-3
    eye = None if sensor is None else sensor - middle

    is_street = spread > _STREET_SPREAD_METRES
    if is_street:
        up = _largest_plane(sample, 0.1, eye, None)[0] if up is None else up
        standing, gap = _above_ground(cloud, up), gap or _STREET_GAP_METRES
    else:
        standing = _off_planes(cloud, sample, spread, eye, up)
        gap = gap or _GAP_PER_SPREAD * spread
    if workspace:
        standing[standing] = workspace.contains(cloud[standing] + middle)
    if not standing.any():
        return instances

    clusters, voxel_counts = _clusters(cloud[standing], gap)
    wanted = voxel_counts >= (_FEWEST_VOXELS // 2 if is_street else _FEWEST_VOXELS)
    if is_street and up is not None:
        wanted &= _could_use_a_road(cloud[standing] @ axes_around(up).T, clusters)
    order = np.argsort(-voxel_counts, kind="stable")
    ids = np.zeros(len(wanted), np.int32)
    ids[order[wanted[order]]] = np.arange(1, wanted.sum() + 1)
    instances[rows[standing]] = ids[clusters]
    return instances


def _largest_plane(
    sample: Array, tolerance: float, eye: Array | None, up: Array | None
) -> tuple[Array, float]:
    """Its normal, towards the sensor or most other points, and its offset. Level, if up is known."""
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


def _off_planes(
    cloud: Array, sample: Array, spread: float, eye: Array | None, up: Array | None
) -> Array:
    """Marks what is over the largest level plane, and no part of it or of a wall."""
    standing, left, tolerance = np.ones(len(cloud), bool), sample, 0.004 + 0.012 * spread
    is_support = True
    for _ in range(_MOST_PLANES):
        normal, offset = _largest_plane(left, tolerance, eye, up if is_support else None)
        within = np.abs(left @ normal - offset) < tolerance
        across = axes_around(normal)[:2].T
        flat = left[within] @ across
        if within.sum() < max(_PLANE_SHARE * len(sample), _FEWEST_VOXELS):
            break
        # The plane's own stretch: without the far-off things that it happens to cut.
        parts, sizes = _clusters(np.c_[flat, np.zeros(len(flat))], 0.15 * spread)
        flat = flat[sizes[parts] >= 0.15 * sizes.max()]
        if np.ptp(flat, axis=0).max() < _SMALLEST_PLANE_METRES * (1 if is_support else 2):
            break
        heights = cloud @ normal.astype(np.float32) - offset
        if is_support:
            standing &= heights > 1.5 * tolerance
            edges = ConvexHull(flat, qhull_options="QJ").equations
            outside = (cloud[standing] @ across @ edges[:, :2].T + edges[:, 2]).max(1, initial=-1)
            standing[standing] = outside < 0.3 * spread
        else:
            standing &= np.abs(heights) > 1.5 * tolerance
        left, is_support = left[~within], False
        if len(left) < _FEWEST_VOXELS:
            break
    return standing


def _above_ground(cloud: Array, up: Array) -> Array:
    """Roads are not planes. The ground is what remains of the lowest points once bumps are cut off."""
    x, y, z = axes_around(up) @ cloud.T
    side = int(2 * _STREET_REACH_METRES / _GROUND_CELL_METRES)
    cells = ((np.array([x, y]) + _STREET_REACH_METRES) / _GROUND_CELL_METRES).astype(int)
    in_reach = ((cells >= 0) & (cells < side)).all(0)
    cells = cells.clip(0, side - 1)
    lowest = np.full((side, side), np.inf)
    # A few returns bounce off the road, and land far beneath it.
    plausible = z > np.quantile(z[:: len(z) // 5000 + 1], 0.02) - 1
    np.minimum.at(lowest, tuple(cells[:, plausible]), z[plausible])
    ground = ndimage.minimum_filter(lowest, 9)
    ground = ndimage.maximum_filter(np.where(np.isfinite(ground), ground, -np.inf), 5)
    return in_reach & (z > ground[tuple(cells)] + _GROUND_CLEARANCE_METRES)


def _could_use_a_road(level: Array, clusters: Array) -> Array:
    """By cluster: no building or hedge, and no kerb."""
    low, high = np.full((2, clusters.max() + 1, 3), np.inf)
    for axis in range(3):
        np.minimum.at(low[:, axis], clusters, level[:, axis])
        np.minimum.at(high[:, axis], clusters, -level[:, axis])
    x, y, z = (-high - low).T
    return (np.c_[np.hypot(x, y), z] < _LARGEST_ROAD_USER).all(1) & (z > 0.4)


def _clusters(points: Array, gap: float) -> tuple[Array, Array]:
    """Each point's cluster, and each cluster's count of voxels. Touching voxels are one cluster."""
    cells = np.clip(points / gap + (1 << 19), 1, 1 << 20).astype(np.int64)
    voxels, of_point = np.unique(cells @ _STEPS, return_inverse=True)
    wanted = voxels + _NEIGHBOURS[:, None]
    found = np.minimum(np.searchsorted(voxels, wanted), len(voxels) - 1)
    touches = voxels[found] == wanted
    edges = np.nonzero(touches)[1], found[touches]
    graph = sparse.coo_matrix((np.ones(len(edges[0]), bool), edges), shape=(len(voxels),) * 2)
    labels = sparse.csgraph.connected_components(graph, directed=False)[1]
    return labels[of_point], np.bincount(labels)
