"""Proposes a parallel-jaw grasp on the most trusted object, and publishes it on `grasp`.

Usage: python examples/grasp.py, beside a running completion node.
The pose's origin is between the fingers, which close along its y axis; z is the approach.
"""

import contextlib

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from pointsea_ros.msg import CompletedObject, CompletedObjectArray
from rclpy.executors import ExternalShutdownException
from sensor_msgs_py.point_cloud2 import read_points
from tf_transformations import quaternion_from_matrix

OPENING = 0.085  # metres
FRICTION_COSINE = 0.9


def antipodal_pair(cloud):
    """Two points whose normals lie along the line between them: trusted, and near the middle."""
    fields = read_points(cloud)[::7]
    points = np.stack([fields[name] for name in "xyz"], 1).astype(float)
    normals = np.stack([fields[f"normal_{name}"] for name in "xyz"], 1)

    lines = points[:, None] - points
    widths = np.linalg.norm(lines, axis=2) + 1e-9
    facing = np.einsum("abd,ad->ab", lines, normals) / widths
    holds = (np.minimum(facing, facing.T) > FRICTION_COSINE) & (widths < OPENING)
    lever = np.linalg.norm((points[:, None] + points) / 2 - points.mean(0), axis=2)
    scores = holds * np.outer(fields["confidence"], fields["confidence"]) / (0.02 + lever)
    return points[list(np.unravel_index(scores.argmax(), scores.shape))] if holds.any() else None


def grasp_pose(first, second):
    """Approaches from the frame's origin, which is the camera or the robot's base."""
    centre, closing = (first + second) / 2, (second - first) / np.linalg.norm(second - first)
    approach = centre - (centre @ closing) * closing
    approach /= np.linalg.norm(approach)
    matrix = np.eye(4)
    matrix[:3, :3] = np.stack([np.cross(closing, approach), closing, approach], 1)
    x, y, z, w = map(float, quaternion_from_matrix(matrix))
    position = Point(x=centre[0], y=centre[1], z=centre[2])
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def main():
    rclpy.init()
    node = rclpy.create_node("grasp")
    publisher = node.create_publisher(PoseStamped, "grasp", 1)

    def receive(frame):
        objects = [o for o in frame.objects if o.status == CompletedObject.STATUS_COMPLETED]
        for candidate in sorted(objects, key=lambda o: -o.confidence):
            if (contacts := antipodal_pair(candidate.cloud)) is not None:
                publisher.publish(PoseStamped(header=frame.header, pose=grasp_pose(*contacts)))
                return

    node.create_subscription(CompletedObjectArray, "completion/objects", receive, 1)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
