"""What a robot could do with a partial cloud, and no model."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.training.meshes import Mesh


def without_strays(points: Array) -> Array:
    gaps = KDTree(points).query(points, [6])[0][:, 0]
    return points[gaps < 4 * np.median(gaps)].astype(float)


def convex_hull(corners: Array) -> tuple[Array, Array]:
    """Points on the hull, and their outward normals."""
    hull = Mesh(corners, ConvexHull(corners, qhull_options="QJ").simplices)
    points, normals = hull.sample(4096, np.random.default_rng(0))
    return points, facing_away(normals, points - corners.mean(0))


def extruded_hull(points: Array, up: Array) -> tuple[Array, Array]:
    """The convex hull of the scan and of its shadow on its lowest level."""
    kept = without_strays(points)
    heights = kept @ up
    return convex_hull(np.vstack([kept, kept - (heights - heights.min())[:, None] * up]))


def scan_with_normals(points: Array) -> tuple[Array, Array]:
    """Normals from each point's neighbours, towards the sensor at the origin."""
    kept = without_strays(points)
    near = kept[KDTree(kept).query(kept, min(30, len(kept)))[1]]
    near -= near.mean(1, keepdims=True)
    return kept, facing_away(np.linalg.eigh(near.swapaxes(1, 2) @ near)[1][..., 0], -kept)


def facing_away(normals: Array, outward: Array) -> Array:
    return normals * np.where(np.einsum("nd,nd->n", normals, outward) < 0, -1, 1)[:, None]
