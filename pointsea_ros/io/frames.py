"""One sensor frame, whether it comes as a cloud or as a depth image."""

from typing import Any

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.depth import decode_depth, intrinsics_of, unproject
from pointsea_ros.io.pointcloud2 import decode


def decode_frame(frame: Any, camera_info: Any | None) -> tuple[Cloud, tuple[int, int]]:
    """A PointCloud2 or a depth image -> its points, and its rows and columns."""
    if hasattr(frame, "fields"):
        cloud = decode(frame)
        return cloud, (frame.height, frame.width) if len(cloud.points) else (1, 0)
    if camera_info is None:
        raise ValueError("a depth image has come, but no camera info")
    depth = decode_depth(frame)
    height, width = depth.shape
    return Cloud(unproject(depth, intrinsics_of(camera_info, depth.shape))), (height, width)
