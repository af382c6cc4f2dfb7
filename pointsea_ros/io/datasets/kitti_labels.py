"""KITTI's calibration files and labels, in the LiDAR's frame."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.files import read_cloud

CLASS_NAMES = (
    *("background", "car", "van", "truck", "bus", "tram", "pedestrian", "cyclist"),
    *("bicycle", "motorcycle", "motorcyclist", "misc"),
)
_SEMANTIC_IDS = {
    "car": (10, 252),
    "bicycle": (11,),
    "bus": (13, 257),
    "motorcycle": (15,),
    "tram": (16, 256),
    "truck": (18, 258),
    "misc": (20, 259),
    "pedestrian": (30, 254),
    "cyclist": (31, 253),
    "motorcyclist": (32, 255),
}
# Labelled boxes reach the road, so their lowest part holds road points.
_ROAD_METRES = 0.1


@dataclass(frozen=True)
class LabelledBox:
    kind: str
    bottom_centre: Array  # (3,)
    size: Array  # length, width, height
    yaw: float

    @property
    def centre(self) -> Array:
        return self.bottom_centre + np.array([0, 0, self.size[2] / 2])

    @property
    def rotation(self) -> Array:
        cosine, sine = np.cos(self.yaw), np.sin(self.yaw)
        return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])

    def to_own_frame(self, points: Array) -> Array:
        """Centred on the box, with x along its length."""
        return (points - self.centre) @ self.rotation

    def contains(self, points: Array) -> Array:
        own = self.to_own_frame(points)
        return (np.abs(own) <= self.size / 2).all(1) & (own[:, 2] > _ROAD_METRES - self.size[2] / 2)


def read_calibration(path: Path, *keys: str) -> dict[str, Array]:
    lines = path.read_text("utf-8-sig").splitlines()
    rows = {row[0]: row[1:] for row in (line.replace(":", " ", 1).split() for line in lines) if row}
    if missing := [key for key in keys if key not in rows]:
        raise ValueError(f"{path} has no {' or '.join(missing)}")
    return {key: np.array(rows[key], float) for key in keys}


def pose_from(values: Array) -> Array:
    """Nine or twelve numbers, by rows -> (4, 4)."""
    pose = np.eye(4)
    pose[:3, : values.size // 3] = values.reshape(3, -1)
    return pose


def read_object_labels(labels: Path, calibration: Path) -> list[LabelledBox]:
    entries = read_calibration(calibration, "R0_rect", "Tr_velo_to_cam")
    to_lidar = np.linalg.inv(pose_from(entries["R0_rect"]) @ pose_from(entries["Tr_velo_to_cam"]))
    boxes = []
    for kind, *values in filter(None, map(str.split, labels.read_text("utf-8-sig").splitlines())):
        if kind != "DontCare":
            height, width, length, x, y, z, rotation = map(float, values[7:14])
            bottom, size = to_lidar[:3] @ (x, y, z, 1), np.array([length, width, height])
            boxes.append(LabelledBox(kind, bottom, size, -rotation - np.pi / 2))
    return boxes


def read_corners(path: Path) -> LabelledBox:
    """One of the papers' cropped cars. Its length runs from the first corner to the fourth."""
    corners = read_cloud(path).points
    if len(corners) != 8:
        raise ValueError(f"{path} has {len(corners)} corners, not 8")
    x, y, _ = corners[3] - corners[0]
    bottom = np.append(corners[:, :2].mean(0), corners[:, 2].min())
    turned = LabelledBox("Car", bottom, np.zeros(3), np.arctan2(y, x))
    return replace(turned, size=np.ptp(turned.to_own_frame(corners), axis=0))


def read_tracklets(path: Path) -> dict[int, dict[int, LabelledBox]]:
    """A raw drive's boxes, by frame and then by a tracklet's number."""

    def numbers(element: ElementTree.Element, *tags: str) -> Array:
        return np.array([element.findtext(tag, "") for tag in tags], float)

    frames: dict[int, dict[int, LabelledBox]] = defaultdict(dict)
    try:
        for number, item in enumerate(ElementTree.parse(path).iterfind("tracklets/item"), start=1):
            kind, size = item.findtext("objectType", ""), numbers(item, "l", "w", "h")
            first = int(item.findtext("first_frame", ""))
            for frame, pose in enumerate(item.iterfind("poses/item"), start=first):
                values = numbers(pose, "tx", "ty", "tz", "rz")
                frames[frame][number] = LabelledBox(kind, values[:3], size, values[3])
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    return frames


def label_by_boxes(boxes: dict[int, LabelledBox], points: Array) -> tuple[Array, Array]:
    """Each point's instance and class, which are 0 outside every box."""
    instances, classes = np.zeros((2, len(points)), int)
    for number, box in boxes.items():
        near = np.flatnonzero(np.abs(points[:, 0] - box.bottom_centre[0]) < box.size[:2].max())
        inside = near[box.contains(points[near])]
        name = "pedestrian" if box.kind.startswith("Person") else box.kind.lower()
        instances[inside] = number
        classes[inside] = CLASS_NAMES.index(name if name in CLASS_NAMES else "misc")
    return instances, classes


def label_by_file(path: Path, points: Array) -> tuple[Array, Array]:
    """SemanticKITTI numbers each class's instances apart, so an instance id carries its class."""
    packed = np.fromfile(path, "<u4")
    if len(packed) != len(points):
        raise ValueError(f"{path} has {len(packed):,} labels for {len(points):,} points")
    table = np.zeros(1 << 16, int)
    for name, ids in _SEMANTIC_IDS.items():
        table[list(ids)] = CLASS_NAMES.index(name)
    classes, numbers = table[packed & 0xFFFF], packed >> 16
    return np.where((classes > 0) & (numbers > 0), 100 * numbers + classes, 0), classes
