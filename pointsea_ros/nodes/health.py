"""What a node tells `/diagnostics`: counts, rates, latency, and the likely cause of any trouble."""

import time
from collections import Counter, deque
from statistics import median
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from pointsea_ros.nodes.inputs import MatchedSubscription

_WINDOW_SECONDS = 5.0


class Health:
    def __init__(self, node: Node) -> None:
        self.counts = Counter(received=0, completed=0, refused=0)  # clouds
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._arrivals: deque[float] = deque(maxlen=4096)
        self._results: deque[tuple[float, float]] = deque(maxlen=4096)  # when, and how long it took
        self._trouble = (-_WINDOW_SECONDS, "")

    def received(self) -> None:
        self.counts["received"] += 1
        self._arrivals.append(time.monotonic())

    def completed(self, clouds: int, since: float) -> None:
        self.counts["completed"] += clouds
        if clouds:
            self._results.append((time.monotonic(), time.monotonic() - since))

    def refused(self, reason: str, clouds: int = 1) -> None:
        self.counts["refused"] += clouds
        self.warn(f"refused a cloud: {reason}")

    def warn(self, text: str) -> None:
        self._trouble = (time.monotonic(), text)
        self._node.get_logger().warning(text, throttle_duration_sec=_WINDOW_SECONDS)

    def publish(self, inputs: list[MatchedSubscription], **details: Any) -> None:
        """A node that is not active has no `inputs`."""
        start = time.monotonic() - _WINDOW_SECONDS
        arrivals = sum(when > start for when in tuple(self._arrivals))
        latencies = [seconds for when, seconds in tuple(self._results) if when > start]
        level, text = DiagnosticStatus.WARN, "the node is not active"
        if self._trouble[0] > start:
            text = self._trouble[1]
        elif inputs and arrivals:
            level, text = DiagnosticStatus.OK, "running"
        elif inputs:
            unheard = f"nothing publishes {' or '.join(entry.topic for entry in inputs[:2])}"
            text = f"no clouds: {next(filter(None, (e.why_silent() for e in inputs)), unheard)}"
        values = {
            **self.counts,
            **details,
            "input_hz": arrivals / _WINDOW_SECONDS,
            "output_hz": len(latencies) / _WINDOW_SECONDS,
            "latency_ms": f"{1000 * median(latencies):.1f}" if latencies else "",
        }
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=text,
            hardware_id=str(details.get("device", "")),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
