"""Scenes and maps as labelled, coloured clouds, and as messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pointsea_ros.arrays import Array, is_measured, transformed
from pointsea_ros.completion import CompletedScene, Status
from pointsea_ros.completion.grid import occupancy_grid
from pointsea_ros.completion.voxel_map import VoxelMap
from pointsea_ros.io.cloud import Cloud, narrowed, pack_rgb
from pointsea_ros.io.messages import Messages
from pointsea_ros.io.pointcloud2 import decode

TOPICS = {
    "cloud": "sensor_msgs/msg/PointCloud2",
    "map": "sensor_msgs/msg/PointCloud2",
    "grid": "nav_msgs/msg/OccupancyGrid",
    "legend": "pointsea_ros/msg/Legend",
}
_NYUCAD_COLOURS = [
    *((215, 215, 215), (120, 200, 120), (170, 190, 230), (0, 220, 220)),
    *((235, 200, 0), (250, 130, 180), (150, 80, 200), (40, 80, 220)),
    *((30, 110, 90), (240, 130, 40), (220, 30, 30)),
]
COLOURS = np.vstack(
    [_NYUCAD_COLOURS, np.arange(11, 256)[:, None] * (67, 151, 101) % 200 + 40]
).astype("u1")
_PACKED = pack_rgb(COLOURS)
_MOST_MAPPED_POINTS = 40_000


def labelled_cloud(points: Array, labels: Array, confidence: Array, observed: Array) -> Cloud:
    fields = {
        "rgb": _PACKED[labels],
        "label": labels.astype("u4"),
        "confidence": confidence.astype("f4"),
    }
    return Cloud(narrowed(points), fields | {"observed": observed.astype("u1")})


def scene_cloud(scene: CompletedScene, scan: Array | None = None) -> Cloud:
    """With a `scan`, all of its valid points stand in for the scene's sample of them."""
    return labelled_cloud(*_columns(scene, scan))


def map_cloud(voxel_map: VoxelMap) -> Cloud:
    voxels = voxel_map.occupied()
    return labelled_cloud(
        voxel_map.centres(voxels), voxels["label"], voxels["belief"], voxels["evidence"] > 0
    )


def map_messages(
    build: Messages, voxel_map: VoxelMap, frame: str, stamp: int, robot_height: float
) -> dict[str, Any]:
    """The legend and, if the map has a frame yet, the map and the grid."""
    names, make = list(voxel_map.class_names), build.make
    colours = [
        make("std_msgs/ColorRGBA", r=r, g=g, b=b, a=1.0)
        for r, g, b in (COLOURS[: len(names)] / 255).tolist()
    ]
    messages = {"legend": make("pointsea_ros/Legend", class_names=names, colors=colours)}
    if frame:
        header = build.header(frame, stamp)
        (cells, corner) = occupancy_grid(voxel_map, robot_height)
        origin, (height, width) = build.pose(corner, np.eye(3)), cells.shape
        about = make(
            "nav_msgs/MapMetaData",
            resolution=voxel_map.resolution,
            width=width,
            height=height,
            origin=origin,
        )
        messages["map"] = build.cloud(header, map_cloud(voxel_map))
        messages["grid"] = make(
            "nav_msgs/OccupancyGrid", header=header, info=about, data=cells.ravel()
        )
    return messages


def add_to_map(
    voxel_map: VoxelMap, scene: CompletedScene, scan: Array, sensor: Array | None, pose: Array
) -> None:
    """`pose` is that of the scan's frame in the map's."""
    points, labels, confidence, observed = _columns(
        scene, scan[:: len(scan) // _MOST_MAPPED_POINTS | 1]
    )
    ids = np.array([voxel_map.class_id(name) for name in scene.class_names])
    eye = None if sensor is None else transformed(sensor, pose)
    voxel_map.add_view(eye, transformed(points, pose), ids[labels], confidence, observed)


def add_objects_to_map(voxel_map: VoxelMap, objects: Sequence[Any], pose: Array) -> None:
    """From CompletedObject messages. What was not completed, or is unfamiliar, is left out."""
    whole = [entry for entry in objects if entry.status == Status.COMPLETED]
    if not whole:
        return
    clouds = [decode(entry.cloud) for entry in whole]
    lengths = [len(cloud.points) for cloud in clouds]
    voxel_map.add_objects(
        transformed(np.concatenate([cloud.points for cloud in clouds]), pose),
        np.repeat([voxel_map.class_id(entry.class_name or "objects") for entry in whole], lengths),
        np.concatenate([cloud.fields["confidence"] for cloud in clouds]),
        np.concatenate([cloud.fields["observed"] > 0 for cloud in clouds]),
        np.repeat([entry.track_id for entry in whole], lengths),
    )


def _columns(scene: CompletedScene, scan: Array | None) -> tuple[Array, ...]:
    columns = scene.points, scene.labels, scene.confidence, scene.observed
    if scan is None:
        return columns
    measured = scan[is_measured(scan)]
    own = measured, *scene.label(measured), np.ones(len(measured), bool)
    return tuple(np.concatenate([a, b[~scene.observed]]) for a, b in zip(own, columns, strict=True))
