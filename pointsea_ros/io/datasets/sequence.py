"""What every data set's reader gives."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.datasets.kitti_labels import LabelledBox

# To tf, time zero means "the latest", so a sequence that counts from zero starts here instead.
START = 10**9


@dataclass(frozen=True)
class Sweep:
    """One LiDAR scan or one depth image, with labels by point or by pixel."""

    stamp: int  # nanoseconds
    pose: Array | None = None  # (4, 4) of the sequence's `moving_frame` in the map
    cloud: Cloud | None = None
    depth: Array | None = None  # (H, W) uint16 millimetres
    intrinsics: Array | None = None  # (3, 3)
    labels: Callable[[Array], tuple[Array, Array]] | None = None  # points -> instances, classes
    boxes: dict[int, LabelledBox] = field(default_factory=dict)  # by instance


@dataclass(frozen=True)
class DataSequence:
    sweeps: Callable[[], Iterator[Sweep]]
    length: int
    sensor_frame: str
    has_depth: bool = False
    has_poses: bool = False
    mount: Array | None = None  # (4, 4) of the sensor in base_link, where there is a vehicle
    class_names: Sequence[str] = ()  # empty without labels
    has_boxes: bool = False

    @property
    def moving_frame(self) -> str:
        return "camera_link" if self.mount is None else "base_link"


def numbered(paths: Iterator[Path]) -> list[Path]:
    """In the order of the numbers in their names, which are not always zero-padded."""
    visible = (path for path in paths if not path.name.startswith("."))
    return sorted(visible, key=lambda path: [*map(int, re.findall(r"\d+", path.name))])


# Where camera_link (x forward, z up) is in a camera's optical frame (z forward, y down).
LINK_IN_OPTICAL = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
