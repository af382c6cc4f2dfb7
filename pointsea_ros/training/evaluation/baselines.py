"""What a robot could do with a partial cloud, and no model."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.training.meshes import Mesh


def extruded_hull(points: Array, up: Array) -> Array:
    """The convex hull of the scan, without strays, and of its shadow on its lowest level."""
    gaps = KDTree(points).query(points, [6])[0][:, 0]
    kept = points[gaps < 4 * np.median(gaps)].astype(float)
    heights = kept @ up
    corners = np.vstack([kept, kept - (heights - heights.min())[:, None] * up])
    hull = Mesh(corners, ConvexHull(corners, qhull_options="QJ").simplices)
    return hull.sample(4096, np.random.default_rng(0))[0]
