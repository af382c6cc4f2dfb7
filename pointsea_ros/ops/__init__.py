"""Point cloud operators on (batch, points, channels) tensors, for any device."""

from pointsea_ros.ops.distances import chamfer, earth_movers, nearest
from pointsea_ros.ops.projection import PROJECTIONS, view_axes
from pointsea_ros.ops.search import farthest_points, gather, neighbours, resampled

__all__ = [
    "PROJECTIONS",
    "chamfer",
    "earth_movers",
    "farthest_points",
    "gather",
    "nearest",
    "neighbours",
    "resampled",
    "view_axes",
]
