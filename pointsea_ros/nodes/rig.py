"""Starts a real completion node in another process, and talks to it as a user's nodes would."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from ament_index_python import get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from pointsea_ros.arrays import Array
from pointsea_ros.io.transforms import nanoseconds
from pointsea_ros.msg import CompletedObjectArray
from pointsea_ros.nodes.messages import build
from pointsea_ros.srv import Complete

CAMERA_FRAME = "camera_depth_optical_frame"
_START = """
from pointsea_ros.nodes.run import run
raise SystemExit(run("pointsea_ros.nodes.completion", "CompletionNode"))
"""
_PATIENCE_SECONDS = 600  # the very first start compiles the kernels


@contextmanager
def completion_rig(camera_pose: Array, device: str = "auto") -> Iterator["Rig"]:
    # On this machine, and out of the way of any robot that is running.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="87")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    profile = get_package_share_path("pointsea_ros") / "config/fastdds.xml"
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))  # as the launch files do
    arguments = "--ros-args", "-p", f"device:={device}", "--log-level", "error"
    with subprocess.Popen([sys.executable, "-c", _START, *arguments]) as process:
        try:
            rclpy.init(args=[])
            yield Rig(process, camera_pose)
        finally:
            process.terminate()
            rclpy.try_shutdown()


class Rig:
    def __init__(self, process: "subprocess.Popen[bytes]", camera_pose: Array) -> None:
        self.latencies: list[float] = []  # seconds from each answered cloud's stamp to its result
        self.diagnostics: dict[str, str] = {}
        self._process, self._node, self._result = process, rclpy.create_node("rig"), b""
        node, latched = self._node, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        tf = node.create_publisher(TFMessage, "/tf_static", latched)
        tf.publish(
            TFMessage(transforms=[build.transform("base_link", CAMERA_FRAME, 0, camera_pose)])
        )
        self._input = node.create_publisher(PointCloud2, "/completion/input", 100)
        self._service = node.create_client(Complete, "/completion/complete")
        # Raw, so that decoding the results takes no time from the node.
        node.create_subscription(
            CompletedObjectArray, "/completion/objects", self._hear, 10, raw=True
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnose, 10)
        self.spin_until(
            lambda: self._input.get_subscription_count() and tf.get_subscription_count()
        )

    @property
    def result(self) -> Any:
        """The newest CompletedObjectArray."""
        return deserialize_message(self._result, CompletedObjectArray)

    @property
    def megabytes(self) -> int:
        """The node's resident memory."""
        pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") >> 20

    def send(self, cloud: PointCloud2) -> None:
        cloud.header = build.header(CAMERA_FRAME, time.time_ns())
        self._input.publish(cloud)

    def complete(self, cloud: PointCloud2) -> None:
        answered = len(self.latencies)
        self.send(cloud)
        self.spin_until(lambda: len(self.latencies) > answered)

    def call(self, cloud: PointCloud2) -> None:
        cloud.header = build.header(CAMERA_FRAME, time.time_ns())
        self.spin_until(self._service.call_async(Complete.Request(cloud=cloud)).done)

    def idle_until(self, moment: float) -> None:
        """On `time.monotonic`."""
        while (left := moment - time.monotonic()) > 0:
            self._spin(left)

    def spin_until(self, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not done():
            if time.monotonic() > deadline:
                raise TimeoutError("the node did not answer")
            self._spin(0.01)

    def _spin(self, seconds: float) -> None:
        if self._process.poll() is not None:
            raise ChildProcessError("the node has stopped")
        rclpy.spin_once(self._node, timeout_sec=seconds)

    def _hear(self, result: bytes) -> None:
        stamp = deserialize_message(result[:256], Header).stamp  # the message starts with it
        self._result = result
        self.latencies.append((time.time_ns() - nanoseconds(stamp)) / 1e9)

    def _diagnose(self, report: DiagnosticArray) -> None:
        self.diagnostics = {pair.key: pair.value for pair in report.status[0].values}
