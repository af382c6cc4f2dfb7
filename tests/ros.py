"""Real nodes in other processes, and a real node in this one to talk to them."""

import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, TransformStamped
from pointsea_ros.msg import CompletedObjectArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pointsea_ros.nodes.messages import build

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_serial = count(1)
_processes = []


def header(frame="camera_optical_frame", seconds=None):
    """By default, with a stamp that no other header has."""
    whole, part = divmod(1000 + next(_serial) if seconds is None else seconds, 1)
    return Header(frame_id=frame, stamp=Time(sec=int(whole), nanosec=round(part * 1e9)))


def transform(parent, child, pose, seconds=0):
    message = TransformStamped(header=header(parent, seconds), child_frame_id=child)
    position = message.transform.translation
    position.x, position.y, position.z = map(float, pose[:3, 3])
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return message


class Process:
    def __init__(self, command, log):
        self._log = log
        self.popen = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)

    @property
    def output(self):
        with open(self._log.name) as log:  # noqa: PTH123
            return log.read()

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        return self.popen.wait(30)


@contextmanager
def running(*command):
    with tempfile.NamedTemporaryFile() as log:
        process = Process([str(word) for word in command], log)
        _processes.append(process)
        try:
            yield process
        finally:
            _processes.remove(process)
            print(process.output)
            try:
                process.stop()
            finally:
                process.popen.kill()


def node_command(executable, namespace, **parameters):
    pairs = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    return [executable, "--ros-args", "-r", f"__ns:=/{namespace}", *pairs]


class Probe:
    def __init__(self):
        if not rclpy.ok():
            rclpy.init()
        self.node = rclpy.create_node(f"probe_{next(_serial)}")

    def wait(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            assert not any(process.popen.poll() for process in _processes), "a process failed"
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return result

    def idle(self, seconds):
        deadline = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > deadline)

    def listen(self, kind, topic, qos=200):
        """A list that fills with the topic's messages."""
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        self.wait(lambda: self.node.count_publishers(topic))
        return heard

    def publisher(self, kind, topic, qos=200):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        self.idle(0.4)  # a match on this side comes before the match on the other
        return publisher

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        assert client.wait_for_service(120)
        future = client.call_async(kind.Request(**request))
        self.wait(future.done)
        self.node.destroy_client(client)
        return future.result()

    def diagnosis(self, name, saying=""):
        """The node's next report that says so: its message, and its values."""
        reports = []
        subscription = self.node.create_subscription(
            DiagnosticArray, "/diagnostics", reports.append, 10
        )
        statuses = lambda: [s for r in reports for s in r.status if s.name == name]  # noqa: E731
        status = self.wait(lambda: [s for s in statuses() if saying in s.message], 60)[-1]
        self.node.destroy_subscription(subscription)
        return status.message, {pair.key: pair.value for pair in status.values}


class Link:
    """A completion node's input and its objects."""

    def __init__(self, probe, node, qos=200):
        self.probe, self.node = probe, node
        self.heard = probe.listen(CompletedObjectArray, f"{node}/objects")
        self.input = probe.publisher(PointCloud2, f"{node}/input", qos)

    def result(self, head, objects=0):
        ours = lambda: [m for m in self.heard if m.header == head and len(m.objects) >= objects]  # noqa: E731
        return self.probe.wait(ours, 60)[-1]

    def complete(self, cloud, head=None):
        head = head or header()
        self.input.publish(build.cloud(head, cloud))
        return self.result(head).objects

    def set(self, **values):
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return self.probe.call(
            SetParameters, f"{self.node}/set_parameters", parameters=parameters
        ).results
