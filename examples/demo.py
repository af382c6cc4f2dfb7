"""Sends a generated table scene through the real node, over DDS, and draws what comes back.

Usage: python examples/demo.py PICTURE.png
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import rclpy
from geometry_msgs.msg import Quaternion, TransformStamped
from pointsea_ros.msg import CompletedObjectArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from pointsea_ros import picture
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.messages import build
from pointsea_ros.training.tabletop import table_scene

CAMERA_FRAME = "camera_depth_optical_frame"
FRAMES = 20


def camera_transform(pose):
    transform = TransformStamped(header=Header(frame_id="base_link"), child_frame_id=CAMERA_FRAME)
    position = transform.transform.translation
    position.x, position.y, position.z = pose[:3, 3].tolist()
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    transform.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return TFMessage(transforms=[transform])


def send(scene, completion):
    """Publishes the scene, frame after frame. Returns the last result, and each one's latency."""
    node, results, latencies = rclpy.create_node("demo"), [], []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    tf = node.create_publisher(TFMessage, "/tf_static", latched)
    tf.publish(camera_transform(scene.camera_pose))
    camera = node.create_publisher(PointCloud2, "/completion/input", 1)
    node.create_subscription(CompletedObjectArray, "/completion/objects", results.append, 1)

    def spin_until(done, seconds):
        deadline = time.monotonic() + seconds
        while not done():
            if completion.poll() is not None or time.monotonic() > deadline:
                sys.exit("error: the node did not answer")
            rclpy.spin_once(node, timeout_sec=0.05)

    spin_until(lambda: camera.get_subscription_count() and tf.get_subscription_count(), 600)
    cloud = Cloud(scene.points.reshape(-1, 3), {"instance": scene.instances.ravel().astype("u4")})
    message = build.cloud(Header(frame_id=CAMERA_FRAME), cloud)
    for _ in range(FRAMES):
        results.clear()
        message.header.stamp, start = node.get_clock().now().to_msg(), time.perf_counter()
        camera.publish(message)
        spin_until(lambda: results, 30)
        latencies.append(time.perf_counter() - start)
    return results[-1], latencies


def draw(scene, result):
    """Before and after, from the side, where the camera's blind spots show."""
    seen = np.isfinite(scene.points[..., 0])
    table = scene.points[seen & (scene.instances == 0)], picture.BACKGROUND_COLOUR
    before = [table, (scene.points[scene.instances > 0], picture.OBSERVED_COLOUR)]
    after = [table]
    for cloud in (decode(entry.cloud) for entry in result.objects):
        observed = cloud.fields["observed"] == 1
        after.append((cloud.points[observed], picture.OBSERVED_COLOUR))
        after.append((cloud.points[~observed], picture.PREDICTED_COLOUR))

    towards, up = np.array([(-0.75, 0.66, -0.5), (0, 0, 1)]) @ scene.camera_pose[:3, :3]
    fit = np.concatenate([points for points, _ in after[1:]])
    panels = {"What the camera saw, from behind": before, "What the node published": after}
    images = [
        picture.draw(p, towards, up, (700, 480), fit, title, dot=3) for title, p in panels.items()
    ]
    return picture.sheet(images, columns=2)


def main(path):
    # Stay on this machine, and out of the way of any robot that is running.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="87")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    print("Starting completion_node. The first start compiles its kernels.", flush=True)
    with subprocess.Popen(["completion_node"]) as completion:
        try:
            rclpy.init()
            scene = table_scene(seed=3)
            result, latencies = send(scene, completion)
        finally:
            completion.terminate()

    for entry in result.objects:
        size = f"{entry.size.x:.3f} x {entry.size.y:.3f} x {entry.size.z:.3f} m"
        print(f"object {entry.id}: {entry.status}, {size}, confidence {entry.confidence:.2f}")
    print(f"latency: {1000 * median(latencies):.0f} ms from publish to result (median of {FRAMES})")
    draw(scene, result).save(path)
    print(f"picture: {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo.png"))
