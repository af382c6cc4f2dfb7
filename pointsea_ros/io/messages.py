"""Builds messages through a factory, so that a node and a bag writer share the same code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pointsea_ros.arrays import Array
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import encode

# make("geometry_msgs/Point", x=1.0): fields that are left out take their defaults.
Make = Callable[..., Any]
CUBE, _TEXT, _DELETE_ALL = 1, 9, 3  # visualization_msgs/Marker


class Messages:
    def __init__(self, make: Make) -> None:
        self.make = make

    def header(self, frame: str, stamp: int) -> Any:
        seconds, rest = divmod(stamp, 10**9)
        time = self.make("builtin_interfaces/Time", sec=seconds, nanosec=rest)
        return self.make("std_msgs/Header", stamp=time, frame_id=frame)

    def vector(self, values: Array, kind: str = "Vector3") -> Any:
        x, y, z = map(float, values)
        return self.make(f"geometry_msgs/{kind}", x=x, y=y, z=z)

    def pose(self, position: Array, rotation: Array) -> Any:
        point, quaternion = self.vector(position, "Point"), self._quaternion(rotation)
        return self.make("geometry_msgs/Pose", position=point, orientation=quaternion)

    def transform(self, parent: str, child: str, stamp: int, pose: Array) -> Any:
        """A TransformStamped with the (4, 4) pose of `child` in `parent`."""
        translation, rotation = self.vector(pose[:3, 3]), self._quaternion(pose[:3, :3])
        return self.make(
            "geometry_msgs/TransformStamped",
            header=self.header(parent, stamp),
            child_frame_id=child,
            transform=self.make(
                "geometry_msgs/Transform", translation=translation, rotation=rotation
            ),
        )

    def cloud(self, header: Any, cloud: Cloud, height: int = 1) -> Any:
        """An organised cloud has its rows' count as `height`."""
        packed = encode(cloud)
        return self.make(
            "sensor_msgs/PointCloud2",
            header=header,
            height=height,
            width=packed.width // height,
            fields=[
                self.make("sensor_msgs/PointField", count=1, **f._asdict()) for f in packed.fields
            ],
            point_step=packed.point_step,
            row_step=len(packed.data) // height,
            data=packed.data,
            is_dense=bool(np.isfinite(cloud.points).all()),
        )

    def depth_image(self, header: Any, millimetres: Array) -> Any:
        height, width = millimetres.shape
        return self.make(
            "sensor_msgs/Image",
            header=header,
            height=height,
            width=width,
            encoding="16UC1",
            step=2 * width,
            data=millimetres.astype("<u2").tobytes(),
        )

    def camera_info(self, header: Any, intrinsics: Array, shape: tuple[int, ...]) -> Any:
        return self.make(
            "sensor_msgs/CameraInfo",
            header=header,
            height=shape[0],
            width=shape[1],
            distortion_model="plumb_bob",
            d=np.zeros(5),
            k=intrinsics.astype(float).ravel(),
            r=np.eye(3).ravel(),
            p=np.c_[intrinsics, np.zeros(3)].ravel(),
        )

    def markers(self, header: Any, markers: list[Any]) -> Any:
        """In place of the last ones."""
        clear = self.make("visualization_msgs/Marker", header=header, action=_DELETE_ALL)
        return self.make("visualization_msgs/MarkerArray", markers=[clear, *markers])

    def cube(
        self,
        header: Any,
        number: int,
        centre: Array,
        rotation: Array,
        size: Array,
        colour: tuple[float, ...],
    ) -> Any:
        shape = {"type": CUBE, "pose": self.pose(centre, rotation), "scale": self.vector(size)}
        return self._marker(header, "boxes", number, colour, **shape)

    def label(self, header: Any, number: int, position: Array, text: str, height: float) -> Any:
        pose, scale = self.pose(position, np.eye(3)), self.vector(np.full(3, height))
        shape = {"type": _TEXT, "pose": pose, "scale": scale, "text": text}
        return self._marker(header, "labels", number, (1.0,) * 4, **shape)

    def _marker(
        self, header: Any, namespace: str, number: int, colour: tuple[float, ...], **fields: Any
    ) -> Any:
        rgba = self.make("std_msgs/ColorRGBA", **dict(zip("rgba", colour, strict=True)))
        fields |= {"header": header, "ns": namespace, "id": number, "color": rgba}
        return self.make("visualization_msgs/Marker", **fields)

    def _quaternion(self, rotation: Array) -> Any:
        x, y, z, w = Rotation.from_matrix(rotation.astype(float)).as_quat().tolist()
        return self.make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)
