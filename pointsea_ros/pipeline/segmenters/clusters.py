"""Groups points that lie near one another."""

from itertools import product

import numpy as np
from scipy import sparse

from pointsea_ros.arrays import Array

_STEPS = np.array([1 << 42, 1 << 21, 1])
_NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=3)))[14:] @ _STEPS


def cluster(points: Array, gap: float) -> tuple[Array, Array]:
    """Each point's cluster, and each cluster's count of voxels. Touching voxels are one cluster."""
    if not len(points):
        return np.empty(0, int), np.empty(0, int)
    cells = np.clip(points / gap + (1 << 19), 1, 1 << 20).astype(np.int64)
    voxels, of_point = np.unique(cells @ _STEPS, return_inverse=True)
    wanted = voxels + _NEIGHBOURS[:, None]
    found = np.minimum(np.searchsorted(voxels, wanted), len(voxels) - 1)
    touches = voxels[found] == wanted
    edges = np.nonzero(touches)[1], found[touches]
    graph = sparse.coo_matrix((np.ones(len(edges[0]), bool), edges), shape=(len(voxels),) * 2)
    labels = sparse.csgraph.connected_components(graph, directed=False)[1]
    return labels[of_point], np.bincount(labels)
