"""Point cloud operators on (batch, points, channels) tensors, for any device."""

from pointsea_ros.ops.chamfer import chamfer, nearest
from pointsea_ros.ops.projection import VIEWS, dense_projection
from pointsea_ros.ops.search import farthest_points, gather, neighbours

__all__ = [
    "VIEWS",
    "chamfer",
    "dense_projection",
    "farthest_points",
    "gather",
    "nearest",
    "neighbours",
]
