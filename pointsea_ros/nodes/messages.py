"""Results as ROS messages."""

from array import array
from collections.abc import Sequence

from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pointsea_ros.completion import Box, Status
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import encode
from pointsea_ros.msg import CompletedObject, CompletedObjectArray
from pointsea_ros.pipeline.objects import Detection, joined_cloud


def cloud_message(header: Header, cloud: Cloud) -> PointCloud2:
    packed = encode(cloud)
    message = PointCloud2(
        header=header,
        height=1,
        width=packed.width,
        fields=[PointField(count=1, **field._asdict()) for field in packed.fields],
        point_step=packed.point_step,
        row_step=len(packed.data),
        is_dense=True,
    )
    message.data = array("B", packed.data)  # any other type is checked byte by byte
    return message


def objects_message(header: Header, detections: Sequence[Detection]) -> CompletedObjectArray:
    objects = [
        CompletedObject(
            id=detection.id,
            class_id=detection.class_id,
            class_name=detection.class_name,
            cloud=cloud_message(header, joined_cloud([detection])),
            pose=_pose(detection.completed.box),
            size=_size(detection.completed.box),
            confidence=detection.completed.score,
            status=detection.completed.status.value,
        )
        for detection in detections
    ]
    return CompletedObjectArray(header=header, objects=objects)


def markers_message(header: Header, detections: Sequence[Detection]) -> MarkerArray:
    """A box for each completed object and a label for every segment, in place of the last ones."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for index, detection in enumerate(detections):
        box, status = detection.completed.box, detection.completed.status
        shared = {"header": header, "id": index, "pose": _pose(box)}
        verdict = f"{detection.completed.score:.0%}" if status is Status.COMPLETED else status
        markers.append(
            Marker(
                ns="labels",
                type=Marker.TEXT_VIEW_FACING,
                text=f"{detection.class_name}#{detection.id}:{verdict}",
                scale=Vector3(z=min(max(0.1 * float(box.size.max()), 0.01), 0.4)),
                color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
                **shared,
            )
        )
        if detection.completed.score:
            colour = ColorRGBA(r=0.3, g=0.9, b=0.5, a=0.15)
            markers.append(
                Marker(ns="boxes", type=Marker.CUBE, scale=_size(box), color=colour, **shared)
            )
    return MarkerArray(markers=markers)


def _pose(box: Box) -> Pose:
    x, y, z = box.center.tolist()
    qx, qy, qz, qw = Rotation.from_matrix(box.rotation.astype(float)).as_quat().tolist()
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def _size(box: Box) -> Vector3:
    x, y, z = box.size.tolist()
    return Vector3(x=x, y=y, z=z)
