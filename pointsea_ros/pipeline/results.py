"""Detections as messages, for the node and for offline bags alike."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pointsea_ros.completion import Status
from pointsea_ros.io.messages import Messages
from pointsea_ros.pipeline.objects import Detection, joined_cloud

_GREEN = (0.3, 0.9, 0.5, 0.15)
_ADD, _REMOVE = b"\x00", b"\x01"  # moveit_msgs/CollisionObject; adding again is an update

# The topics that need no package but ours, by the name of the method that builds each.
TOPICS = {
    "cloud": "sensor_msgs/msg/PointCloud2",
    "objects": "pointsea_ros/msg/CompletedObjectArray",
    "markers": "visualization_msgs/msg/MarkerArray",
    "meshes": "pointsea_ros/msg/ObjectMeshArray",
}


class Results:
    def __init__(self, build: Messages, header: Any, detections: Sequence[Detection]) -> None:
        self._build, self._make, self._header = build, build.make, header
        self._all = detections
        self._completed = [d for d in detections if d.completed.was_completed]

    def cloud(self) -> Any:
        return self._build.cloud(self._header, joined_cloud(self._all))

    def objects(self) -> Any:
        objects = [
            self._make(
                "pointsea_ros/CompletedObject",
                id=detection.id,
                track_id=detection.track_id,
                class_id=detection.class_id,
                class_name=detection.class_name,
                cloud=self._build.cloud(self._header, joined_cloud([detection])),
                pose=self._pose(detection),
                size=self._size(detection),
                confidence=detection.completed.score,
                status=detection.completed.status.value,
            )
            for detection in self._all
        ]
        return self._make("pointsea_ros/CompletedObjectArray", header=self._header, objects=objects)

    def markers(self) -> Any:
        """A label for every segment and a box for each object, in place of the last ones."""
        build, header, markers = self._build, self._header, []
        for number, detection in enumerate(self._all):
            result, box = detection.completed, detection.completed.box
            verdict = f"{result.score:.0%}" if result.status is Status.COMPLETED else result.status
            text = f"{detection.class_name}#{detection.track_id or ''}:{verdict}"
            height = np.clip(0.1 * box.size.max(), 0.01, 0.4)
            markers.append(build.label(header, number, box.center, text, height))
            if result.was_completed:
                markers.append(
                    build.cube(header, number, box.center, box.rotation, box.size, _GREEN)
                )
        return build.markers(header, markers)

    def meshes(self) -> Any:
        meshes = [
            self._make(
                "pointsea_ros/ObjectMesh",
                id=detection.id,
                track_id=detection.track_id,
                mesh=self._mesh(detection),
                centroid=self._build.vector(detection.completed.mesh.centroid, "Point"),
                volume=detection.completed.mesh.volume,
            )
            for detection in self._completed
        ]
        return self._make("pointsea_ros/ObjectMeshArray", header=self._header, meshes=meshes)

    def detections(self) -> Any:
        make, detections = self._make, []
        for detection in self._completed:
            name = detection.class_name or (
                str(detection.class_id) if detection.class_id >= 0 else ""
            )
            result = make(
                "vision_msgs/ObjectHypothesisWithPose",
                hypothesis=make(
                    "vision_msgs/ObjectHypothesis", class_id=name, score=detection.completed.score
                ),
                pose=make("geometry_msgs/PoseWithCovariance", pose=self._pose(detection)),
            )
            box = make(
                "vision_msgs/BoundingBox3D",
                center=self._pose(detection),
                size=self._size(detection),
            )
            fields = {"id": str(detection.track_id), "results": [result], "bbox": box}
            detections.append(make("vision_msgs/Detection3D", header=self._header, **fields))
        return make("vision_msgs/Detection3DArray", header=self._header, detections=detections)

    def collision_objects(self, gone: Collection[int]) -> list[Any]:
        """One to remove each track that is `gone`, then one to add or update each object."""

        def change(track_id: int, operation: bytes, **fields: Any) -> Any:
            fields |= {"id": f"pointsea_{track_id}", "operation": operation}
            return self._make("moveit_msgs/CollisionObject", header=self._header, **fields)

        origin = self._build.pose(np.zeros(3), np.eye(3))
        return [change(track_id, _REMOVE) for track_id in gone] + [
            change(d.track_id, _ADD, pose=origin, meshes=[self._mesh(d)], mesh_poses=[origin])
            for d in self._completed
        ]

    def _pose(self, detection: Detection) -> Any:
        return self._build.pose(detection.completed.box.center, detection.completed.box.rotation)

    def _size(self, detection: Detection) -> Any:
        return self._build.vector(detection.completed.box.size)

    def _mesh(self, detection: Detection) -> Any:
        mesh = detection.completed.mesh
        triangles = mesh.triangles.astype(np.uint32)
        return self._make(
            "shape_msgs/Mesh",
            triangles=[
                self._make("shape_msgs/MeshTriangle", vertex_indices=row) for row in triangles
            ],
            vertices=[self._build.vector(vertex, "Point") for vertex in mesh.vertices],
        )
