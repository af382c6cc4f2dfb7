"""Which ways could be up, in a scan of a room."""

import numpy as np
from scipy.spatial import KDTree

from pointsea_ros.arrays import Array, unit

_ALIGNED = np.cos(np.radians(12))
_CONVENTION_BONUS = 0.12
_OPTICAL_UP = unit(np.array([0, -1, -0.4]))  # cameras look down more often than up


def possible_ups(sample: Array, eye: Array | None) -> tuple[list[Array], list[float]]:
    """The directions of the room's axes, and a bonus for one that ROS's conventions favour."""
    axes = _room_axes(sample)
    candidates = np.vstack([axes, -axes])
    favoured = candidates[:, 2] > _ALIGNED
    if eye is not None:
        ahead = unit(sample.mean(0) - eye)
        if ahead[2] > 0.8:
            favoured = np.arange(6) == np.argmax(candidates @ _OPTICAL_UP)
        possible = candidates @ ahead < 0.5  # nobody films the ceiling
        candidates, favoured = candidates[possible], favoured[possible]
    return list(candidates), list(_CONVENTION_BONUS * favoured)


def _room_axes(sample: Array) -> Array:
    """(3, 3) rows: the right-angled frame that most surface normals line up with."""
    near = sample[KDTree(sample).query(sample[:600], 12)[1]]
    near -= near.mean(1, keepdims=True)
    normals = np.linalg.eigh(near.swapaxes(1, 2) @ near)[1][..., 0]

    first, other = normals[np.random.default_rng(0).integers(len(normals), size=(2, 300))]
    second = unit(np.cross(first, other + 1e-6))
    frames = np.stack([first, second, np.cross(first, second)], 1)
    axes = frames[(np.abs(frames @ normals.T).max(1) > _ALIGNED).sum(1).argmax()]
    for _ in range(3):
        along = axes @ normals.T
        left, _, right = np.linalg.svd(np.sign(along) * (np.abs(along) > _ALIGNED) @ normals + axes)
        axes = left @ right
    return axes
