"""Oriented boxes."""

from dataclasses import astuple, dataclass

import numpy as np

from pointsea_ros.arrays import Array, cross
from pointsea_ros.completion.axes import dominant_axes

_POINTS_FOR_AXES = 512
_POINTS_PER_OUTLIER = 500


@dataclass(frozen=True)
class Box:
    """An oriented box. Its z axis is up, where up is known, and x is the longer other side."""

    center: Array  # (3,)
    rotation: Array  # (3, 3), whose columns are the box's axes
    size: Array  # (3,), the whole length along each axis

    def check(self) -> None:
        """For a box that comes from outside."""
        center, rotation, size = (np.asarray(part, float) for part in astuple(self))
        if (center.shape, rotation.shape, size.shape) != ((3,), (3, 3), (3,)):
            raise ValueError("a box is a (3,) center, a (3, 3) rotation and a (3,) size")
        if not (np.isfinite([*center, *size]).all() and size.min() >= 0 and size.max() > 0):
            raise ValueError(f"a box cannot be at {center} with the size {size}")
        if not np.allclose(rotation.T @ rotation, np.eye(3), atol=1e-3):
            raise ValueError("a box's rotation must be orthonormal")


def fit_box(points: Array, up: Array | None) -> Box:
    """Along the cloud's flat faces, leaving out the outermost 0.2% of points on each side."""
    if not len(points):
        return Box(
            np.zeros(3, points.dtype), np.eye(3, dtype=points.dtype), np.zeros(3, points.dtype)
        )
    origin = points[0].astype(float)
    offsets = points - origin
    # An odd stride, since a network's points come in regular groups of a power of two.
    axes = dominant_axes(offsets[:: len(points) // _POINTS_FOR_AXES | 1], up)
    along, trimmed = np.sort(axes @ offsets.T), len(points) // _POINTS_PER_OUTLIER
    low, high = along[:, trimmed], along[:, -1 - trimmed]
    size = high - low
    order = np.argsort(-size) if up is None else [*np.argsort(-size[:2]), 2]
    x, _, z = axes[order]
    parts = origin + (low + high) / 2 @ axes, np.column_stack([x, cross(z, x), z]), size[order]
    return Box(*(part.astype(points.dtype) for part in parts))
