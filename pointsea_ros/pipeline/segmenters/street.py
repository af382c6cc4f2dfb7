"""Finds what stands on a road, in a LiDAR scan."""

import numpy as np
from scipy import ndimage

from pointsea_ros.arrays import Array, axes_around
from pointsea_ros.pipeline.segmenters.clusters import cluster

# All in metres.
_CELL, _CLEARANCE, _GAP, _REACH = 0.5, 0.22, 0.25, 100.0
_LONGEST, _TALLEST, _LOWEST = 14.0, 4.5, 0.4
_FEWEST_VOXELS = 10


def road_users(cloud: Array, up: Array, gap: float) -> Array:
    """Each point's cluster, or -1 for the ground, buildings, hedges and kerbs."""
    level = (axes_around(up) @ cloud.T).T
    rows, labels = np.flatnonzero(_above_ground(level)), np.full(len(cloud), -1)
    clusters, voxel_counts = cluster(level[rows], gap or _GAP)
    x, y, z = (_extents(values, clusters, len(voxel_counts)) for values in level[rows].T)
    wanted = (
        (voxel_counts >= _FEWEST_VOXELS)
        & (np.hypot(x, y) < _LONGEST)
        & (z < _TALLEST)
        & (z > _LOWEST)
    )
    labels[rows] = np.where(wanted[clusters], clusters, -1)
    return labels


def _extents(values: Array, clusters: Array, count: int) -> Array:
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, clusters, values)
    np.maximum.at(high, clusters, values)
    return high - low


def _above_ground(level: Array) -> Array:
    """Roads are not planes: the ground is the lowest points, with every bump cut off."""
    z, side = level[:, 2], int(2 * _REACH / _CELL)
    cells = ((level.T[:2] + _REACH) / _CELL).astype(int)
    in_reach = ((cells >= 0) & (cells < side)).all(0)
    cells = cells.clip(0, side - 1)
    lowest = np.full((side, side), np.inf)
    # A few returns bounce off the road, and land far beneath it.
    plausible = z > np.quantile(z[:: len(z) // 5000 + 1], 0.02) - 1
    np.minimum.at(lowest, tuple(cells[:, plausible]), z[plausible])
    ground = ndimage.minimum_filter(lowest, 9)
    ground = ndimage.maximum_filter(np.where(np.isfinite(ground), ground, -np.inf), 5)
    return in_reach & (z > ground[tuple(cells)] + _CLEARANCE)
