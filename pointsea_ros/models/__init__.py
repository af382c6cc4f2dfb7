"""The networks, their sizes and their files."""

from pointsea_ros.models.config import PRESETS, PointSeaConfig
from pointsea_ros.models.devices import choose_device, has_bfloat16
from pointsea_ros.models.pointsea import PointSea, Prediction
from pointsea_ros.models.storage import describe, load, store

__all__ = [
    "PRESETS",
    "PointSea",
    "PointSeaConfig",
    "Prediction",
    "choose_device",
    "describe",
    "has_bfloat16",
    "load",
    "store",
]
