"""What real drivers, clocks and transports do to the real nodes."""

import os
import sys
from array import array

import numpy as np
import pytest
from conftest import ROOT
from rclpy.serialization import serialize_message
from ros import Link, header, node_command, running, transform
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2, PointField
from tf2_msgs.msg import TFMessage

from pointsea_ros.io import bags
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import decode

DATATYPES = {"u1": 2, "u2": 4, "u4": 6, "f4": 7, "f8": 8, "i8": 9}
XYZ = "x:0:f4 y:4:f4 z:8:f4 "
# The fields, the point_step, and what else is odd.
LAYOUTS = {
    "clean": (XYZ, 12, {}),
    "ouster": (XYZ + "intensity:16:f4 t:20:u4 ring:26:u2 range:32:u4", 48, {"miss": 0}),
    "velodyne": (XYZ + "intensity:12:f4 ring:16:u2 time:18:f4", 22, {"row_step": 0}),
    "livox": (XYZ + "intensity:12:f4 tag:16:u1 line:17:u1 timestamp:18:f8", 26, {"miss": np.inf}),
    "pcl": (XYZ + "rgb:16:f4", 32, {"row_step": 77}),
    "realsense": (XYZ + "rgb:16:f4", 20, {"padding": 12}),
    "odd": ("z:1:f4 serial:5:i8 x:13:f4 y:17:f4", 23, {"order": ">"}),
}


def as_driver(name, points, head):
    """Two rows, with whatever is no coordinate set to ones, which as a float is NaN."""
    description, step, oddities = LAYOUTS[name]
    points = np.where(np.isfinite(points), points, oddities.get("miss", np.nan))
    width, order = len(points) // 2, oddities.get("order", "<")
    row_step = width * step + oddities.get("padding", 0)
    content, fields = bytearray(b"\xff" * 2 * row_step), []
    for field, offset, kind in (entry.split(":") for entry in description.split()):
        fields.append(PointField(name=field, offset=int(offset), datatype=DATATYPES[kind], count=1))
        if field in "xyz":
            column = np.ndarray((2, width), order + kind, content, int(offset), (row_step, step))
            column[:] = points[: 2 * width, "xyz".index(field)].reshape(2, width)
    message = PointCloud2(header=head, height=2, width=width, fields=fields, point_step=step)
    message.row_step, message.data = oddities.get("row_step", row_step), array("B", content)
    message.is_bigendian, message.is_dense = order == ">", True
    return message


@pytest.fixture(scope="module")
def views(scene, room_view):
    """What each node is given, with misses."""
    table = scene.points.reshape(-1, 3)
    room = (room_view.points - room_view.sensor).astype("f4")
    room[::50] = np.nan
    carton = np.where(scene.instances.reshape(-1, 1) == 1, table, np.nan)
    return {"completion": carton, "segment": table, "scene": room}


def measured(message, field):
    cloud = decode(message)
    valid = np.isfinite(cloud.points).all(1) & cloud.points.any(1)
    return np.c_[cloud.points, cloud.fields[field]][valid]


@pytest.mark.parametrize(
    ("name", "field"), [("completion", "confidence"), ("segment", "instance"), ("scene", "label")]
)
def test_every_layout_gives_what_a_clean_cloud_does(probe, views, name, field):
    with running(*node_command(f"{name}_node", "layouts")):
        heard = probe.listen(PointCloud2, f"/layouts/{name}/cloud")
        driver = probe.publisher(PointCloud2, f"/layouts/{name}/input")
        for count, layout in enumerate(LAYOUTS, start=1):
            driver.publish(as_driver(layout, views[name], header()))
            probe.wait(lambda count=count: len(heard) == count, 60)
    clean, *others = (measured(message, field) for message in heard)
    assert len(np.unique(clean[:, 3])) > 2
    for other in others:
        np.testing.assert_array_equal(other, clean)


def test_so_it_does_in_a_bag(pointsea, views, tmp_path):
    with bags.write_bag(tmp_path / "in", {"/points": bags.CLOUD}, {}) as write:
        for second, layout in enumerate(LAYOUTS, start=1):
            message = as_driver(layout, views["segment"], header(seconds=second))
            write(bags.Record("/points", second * 10**9, serialize_message(message)))
    assert pointsea("complete", tmp_path / "in", "-o", tmp_path / "out")[0] == 0
    out = bags.read_bag(tmp_path / "out")
    clean, *others = map(out.decode, out.read(["/completion/cloud"]))
    assert (clean.width > 4000, len(others)) == (True, len(LAYOUTS) - 1)
    for other in others:
        np.testing.assert_array_equal(measured(other, "confidence"), measured(clean, "confidence"))


def test_paused_and_looping_time_and_a_publisher_that_restarts(probe, scene, carton):
    node = "/clocked/completion"
    with running(*node_command("completion_node", "clocked", use_sim_time=True)):
        link, tf = Link(probe, node), probe.publisher(TFMessage, "/tf")
        probe.publisher(Clock, "/clock").publish(Clock(clock=header(seconds=50).stamp))

        def complete(seconds, tf_seconds):
            pose = transform("c/odom", "c/camera", scene.camera_pose, tf_seconds)
            tf.publish(TFMessage(transforms=[pose]))
            probe.idle(0.2)
            return link.complete(Cloud(carton[0]), header("c/camera", seconds))[0]

        first = complete(50, 50)
        assert complete(50.1, 50.1).track_id == first.track_id
        # The clock stands still, so only the wall's can end the wait for tf.
        assert complete(50.3, 50.1).status == "completed"
        assert "tf" in probe.diagnosis(node, "going on without")[0]
        looped = complete(10, 10)
        assert (looped.track_id != first.track_id, looped.pose) == (True, first.pose)

        probe.node.destroy_publisher(link.input)
        link.input = probe.publisher(PointCloud2, f"{node}/input")
        assert complete(10.1, 10.1).track_id == looped.track_id


CAMERA = """
import sys, time, numpy as np, rclpy
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.nodes.messages import build

rclpy.init()
qos = QoSProfile(depth=10) if sys.argv[1] == "reliable" else qos_profile_sensor_data
node = rclpy.create_node("camera")
publisher = node.create_publisher(PointCloud2, "/large/completion/input", qos)
cloud = Cloud(np.full((320_000, 3), np.nan, "f4"), {"instance": np.zeros(320_000, "u4")})
while not publisher.get_subscription_count():
    time.sleep(0.1)
time.sleep(1)
for number in range(1, 11):
    publisher.publish(build.cloud(build.header("camera", number * 10**9), cloud))
    time.sleep(0.3)
time.sleep(1)
"""


@pytest.mark.parametrize("reliability", ["reliable", "best_effort"])
def test_clouds_of_five_megabytes_arrive(probe, monkeypatch, reliability):
    if reliability == "best_effort":  # as the launch files do
        monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", os.fspath(ROOT / "config/fastdds.xml"))
    with running(*node_command("completion_node", "large")):
        probe.diagnosis("/large/completion", "no clouds")
        with running(sys.executable, "-c", CAMERA, reliability) as camera:
            assert camera.popen.wait(60) == 0
        assert probe.diagnosis("/large/completion")[1]["received"] == "10"
