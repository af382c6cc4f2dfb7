"""KITTI's calibration files and labelled boxes, in the LiDAR's frame."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array

# Labelled boxes reach the road, so their lowest part holds road points.
_ROAD_METRES = 0.1


@dataclass(frozen=True)
class LabelledBox:
    kind: str
    bottom_centre: Array  # (3,)
    size: Array  # length, width, height
    yaw: float

    def to_own_frame(self, points: Array) -> Array:
        """Centred on the box, with x along its length."""
        cosine, sine = np.cos(self.yaw), np.sin(self.yaw)
        axes = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
        return (points - self.bottom_centre) @ axes - np.array([0, 0, self.size[2] / 2])

    def contains(self, points: Array) -> Array:
        own = self.to_own_frame(points)
        return (np.abs(own) <= self.size / 2).all(1) & (own[:, 2] > _ROAD_METRES - self.size[2] / 2)


def read_calibration(path: Path) -> dict[str, Array]:
    entries = (
        line.replace(":", " ", 1).split() for line in path.read_text("utf-8-sig").splitlines()
    )
    return {row[0]: np.array(row[1:], float) for row in entries if row and row[0] != "calib_time"}


def pose_from(values: Array) -> Array:
    """Nine or twelve numbers, by rows -> (4, 4)."""
    pose = np.eye(4)
    pose[:3, : values.size // 3] = values.reshape(3, -1)
    return pose


def read_object_labels(labels: Path, calibration: Path) -> list[LabelledBox]:
    entries = read_calibration(calibration)
    to_lidar = np.linalg.inv(pose_from(entries["R0_rect"]) @ pose_from(entries["Tr_velo_to_cam"]))
    boxes = []
    for kind, *values in filter(None, map(str.split, labels.read_text("utf-8-sig").splitlines())):
        if kind != "DontCare":
            height, width, length, x, y, z, rotation = map(float, values[7:14])
            bottom, size = to_lidar[:3] @ (x, y, z, 1), np.array([length, width, height])
            boxes.append(LabelledBox(kind, bottom, size, -rotation - np.pi / 2))
    return boxes
