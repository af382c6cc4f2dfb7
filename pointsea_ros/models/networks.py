"""Either architecture, from its configuration."""

from typing import Any

from pointsea_ros.models.config import Config, PCTNConfig, PointSeaConfig
from pointsea_ros.models.pctn import PCTN
from pointsea_ros.models.pointsea import PointSea
from pointsea_ros.settings import updated

Network = PointSea | PCTN


def build(config: Config) -> Network:
    """With random weights."""
    return PCTN(config) if isinstance(config, PCTNConfig) else PointSea(config)


def config_from(architecture: str, values: dict[str, Any]) -> Config:
    for kind in (PointSeaConfig, PCTNConfig):
        if kind.architecture == architecture:
            return updated(kind(), values)
    raise ValueError(f"the architecture '{architecture}' needs a newer pointsea_ros")
