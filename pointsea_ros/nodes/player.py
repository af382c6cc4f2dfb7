"""Publishes a bag or a data set, for machines without rosbag2."""

import time
from collections.abc import Sequence
from threading import Event

import rclpy
from rclpy.duration import Duration
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock

from pointsea_ros.io.bags import Recording
from pointsea_ros.nodes.messages import build, message_class

_CLOCK_PERIOD_SECONDS = 0.02
_SETTLE_SECONDS = 0.5
_LARGE_BYTES, _READING_SECONDS = 200_000, 0.004


def play(
    recording: Recording, rate: float, loop: bool, wait_for: Sequence[str], stop: Event
) -> None:
    """Messages go out as they were stored, with `/clock`, once every `wait_for` topic is heard."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("player")
    clock = node.create_publisher(Clock, "/clock", 10)
    publishers: dict[str, Publisher] = {}
    for topic, kind in recording.topics.items():
        qos = QoSProfile(depth=100)
        if topic.endswith("tf_static"):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        try:
            if topic != "/clock":
                publishers[topic] = node.create_publisher(message_class(kind), topic, qos)
        except (ImportError, AttributeError):
            node.get_logger().warning(f"leaving out {topic}: {kind} is not installed")

    def is_heard(topic: str) -> bool:
        return any(
            "rviz" not in info.node_name for info in node.get_subscriptions_info_by_topic(topic)
        )

    while not all(map(is_heard, wait_for)) and not stop.wait(0.1):
        node.get_logger().info(
            f"waiting for {', '.join(wait_for)} to be heard", throttle_duration_sec=10
        )
    stop.wait(_SETTLE_SECONDS)  # for discovery, without which the first messages reach nobody

    while not stop.is_set():
        start: tuple[float, int] | None = None
        for record in recording.read(publishers):
            began, first = start = start or (time.monotonic(), record.time)
            while (early := began + (record.time - first) / 1e9 / rate - time.monotonic()) > 0:
                clock.publish(
                    Clock(clock=build.header("", record.time - round(early * rate * 1e9)).stamp)
                )
                if stop.wait(min(early, _CLOCK_PERIOD_SECONDS)):
                    break
            if stop.is_set():
                break
            clock.publish(Clock(clock=build.header("", record.time).stamp))
            if len(record.data) > _LARGE_BYTES:
                # It would push unread tf out of Fast DDS's shared memory, to be resent late.
                time.sleep(_READING_SECONDS)
            publishers[record.topic].publish(record.data)
        if not loop:
            break
        stop.wait(_SETTLE_SECONDS)
    for publisher in publishers.values():
        publisher.wait_for_all_acked(Duration(seconds=5))
    node.destroy_node()
    rclpy.shutdown()
