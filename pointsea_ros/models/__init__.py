"""The networks, their sizes and their files."""

from pointsea_ros.models.config import Config, PCTNConfig, PointSeaConfig
from pointsea_ros.models.devices import choose_device, has_bfloat16
from pointsea_ros.models.engine import Engine
from pointsea_ros.models.networks import Network, build, config_from
from pointsea_ros.models.pctn import PCTN
from pointsea_ros.models.pointsea import PointSea
from pointsea_ros.models.prediction import Prediction
from pointsea_ros.models.presets import PRESETS
from pointsea_ros.models.storage import describe, load, store

__all__ = [
    "PCTN",
    "PRESETS",
    "Config",
    "Engine",
    "Network",
    "PCTNConfig",
    "PointSea",
    "PointSeaConfig",
    "Prediction",
    "build",
    "choose_device",
    "config_from",
    "describe",
    "has_bfloat16",
    "load",
    "store",
]
