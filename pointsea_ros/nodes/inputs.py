"""Subscriptions: one that follows its publishers' QoS, and tf."""

from collections.abc import Callable
from threading import Event
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from tf2_msgs.msg import TFMessage

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.frames import decode_frame
from pointsea_ros.io.transforms import TransformTree

# Deep enough for a burst of one cloud per object: the node, not DDS, chooses what to drop.
_DEPTH = 100
_CAMERA_INFO_WAIT_SECONDS = 4.0  # Fast DDS resends a message that images crowded out within three


class MatchedSubscription:
    """Reliable, unless a publisher is not.

    A reliable subscriber hears nothing from a best-effort driver, and a best-effort one loses
    most clouds of over a megabyte. Call `match` regularly.
    """

    def __init__(self, node: Node, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._node, self._kind = node, kind.__name__
        self._subscribe = lambda qos: node.create_subscription(kind, topic, callback, qos)
        self._qos = QoSProfile(depth=_DEPTH)
        self._subscription = self._subscribe(self._qos)

    def match(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        qos = QoSProfile(depth=_DEPTH)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if offers and qos != self._qos:
            self.close()
            self._qos, self._subscription = qos, self._subscribe(qos)

    def why_silent(self) -> str | None:
        """None if the topic has no publisher."""
        kinds = {info.topic_type for info in self._node.get_publishers_info_by_topic(self.topic)}
        if not kinds:
            return None
        if not any(kind.endswith(f"/{self._kind}") for kind in kinds):
            return f"{self.topic} carries {', '.join(sorted(kinds))}, not {self._kind}"
        return f"the publisher of {self.topic} is silent, or its best-effort messages are lost"

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


class FrameInputs:
    """`~/input` for a cloud, or `~/depth` and `~/camera_info` for a depth image."""

    def __init__(self, node: Node, receive: Callable[[Any], None]) -> None:
        self._node, self._receive = node, receive
        self._camera_info: CameraInfo | None = None
        self._has_camera_info = Event()

    def subscribe(self) -> list[MatchedSubscription]:
        node = self._node
        compressed = node.resolve_topic_name("~/depth").endswith("/compressedDepth")
        return [
            MatchedSubscription(node, PointCloud2, "~/input", self._receive),
            MatchedSubscription(
                node, CompressedImage if compressed else Image, "~/depth", self._receive
            ),
            MatchedSubscription(node, CameraInfo, "~/camera_info", self._keep_camera_info),
        ]

    def decode(self, frame: Any) -> tuple[Cloud, tuple[int, int]]:
        if not isinstance(frame, PointCloud2):  # the very first image may outrun its camera info
            self._has_camera_info.wait(_CAMERA_INFO_WAIT_SECONDS)
        return decode_frame(frame, self._camera_info)

    def _keep_camera_info(self, info: CameraInfo) -> None:
        self._camera_info = info
        self._has_camera_info.set()


def listen_to_tf(node: Node, tree: TransformTree) -> MatchedSubscription:
    """Best effort alone would lose small transforms among a camera's large messages."""

    def receiver(static: bool) -> Callable[[TFMessage], None]:
        def receive(message: TFMessage) -> None:
            for transform in message.transforms:
                tree.add(transform, static)

        return receive

    latched = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(TFMessage, "/tf_static", receiver(static=True), latched)
    return MatchedSubscription(node, TFMessage, "/tf", receiver(static=False))
