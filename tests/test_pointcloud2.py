from array import array

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.messages import build

DATATYPES = {"u1": 2, "i2": 3, "u2": 4, "u4": 6, "f4": 7, "f8": 8}


def random_message(seed):
    """Fields in any order, at any offset, in either byte order, with padded points and rows."""
    rng = np.random.default_rng(seed)
    height, width, order = int(rng.integers(1, 5)), int(rng.integers(1, 9)), rng.choice(["<", ">"])
    kinds = dict.fromkeys("xyz", rng.choice(["f4", "f8"])) | {"label": rng.choice(list(DATATYPES))}
    values = {
        name: rng.uniform(1, 99, (height, width)).astype(kind) for name, kind in kinds.items()
    }
    offsets, step = {}, 0
    for name in rng.permutation(list(kinds)):
        offsets[name] = step + int(rng.integers(4))
        step = offsets[name] + values[name].itemsize + int(rng.integers(4))
    row_step = width * step + int(rng.choice([0, 0, 5]))
    content = bytearray(rng.bytes(height * row_step))
    for name, kind in kinds.items():
        np.ndarray((height, width), order + kind, content, offsets[name], (row_step, step))[:] = (
            values[name]
        )
    fields = [
        PointField(name=n, offset=offsets[n], datatype=DATATYPES[k]) for n, k in kinds.items()
    ]
    message = PointCloud2(height=height, width=width, point_step=step, row_step=row_step)
    message.fields = [*fields, PointField(name="unknown", datatype=11)]
    message.is_bigendian, message.data = bool(order == ">"), array("B", content)
    if row_step == width * step:
        message.row_step = int(rng.choice([row_step, 0, 9999]))
    return message, values


@pytest.mark.parametrize("seed", range(60))
def test_any_layout_decodes(seed):
    message, values = random_message(seed)
    cloud = decode(message)
    np.testing.assert_array_equal(cloud.points.T, [values[name].ravel() for name in "xyz"])
    np.testing.assert_array_equal(cloud.fields["label"], values["label"].ravel())
    np.testing.assert_array_equal(decode(build.cloud(Header(), cloud)).points, cloud.points)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda message: message.data.pop(), "does not fit"),
        (lambda message: message.fields.pop(), "has no z"),
        (lambda message: setattr(message.fields[0], "offset", 10), "beyond the point_step"),
        (lambda message: setattr(message, "is_bigendian", True), "byte order"),
    ],
)
def test_a_broken_message_is_refused(damage, reason):
    points = np.random.default_rng(0).normal(size=(100, 3)).astype("f4")
    damage(message := build.cloud(Header(), Cloud(points)))
    with pytest.raises(ValueError, match=reason):
        decode(message)


def test_a_real_drivers_message(data):
    content = (data / "real/ros/lidar_pointcloud2.cdr").read_bytes()
    points = decode(deserialize_message(content, PointCloud2)).points
    assert points.shape == (64_000, 3)
    assert 1 < np.nanmedian(np.linalg.norm(points, axis=1)) < 50


def test_sensor_msgs_py_reads_our_clouds():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    cloud = Cloud(np.eye(3, dtype="f4"), {"instance": np.arange(3, dtype="u4")})
    records = point_cloud2.read_points(build.cloud(Header(), cloud))
    assert records.tolist() == [(1, 0, 0, 0), (0, 1, 0, 1), (0, 0, 1, 2)]
