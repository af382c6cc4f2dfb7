import numpy as np
import pytest
from rclpy.time import Time
from ros import transform
from scipy.spatial.transform import Rotation

from pointsea_ros.io.transforms import NotYet, TooOld, TransformTree, Unconnected
from pointsea_ros.pipeline.locate import Locator

SECOND = 10**9


def pose(position, **angles):
    matrix = np.eye(4)
    matrix[:3, 3] = position
    for axis, degrees in angles.items():
        matrix[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    return matrix


@pytest.fixture
def robot():
    tree = TransformTree()
    tree.add(transform("odom", "base_link", pose((0, 0, 0)), 10), static=False)
    tree.add(transform("odom", "base_link", pose((2, 0, 0), z=90), 12), static=False)
    tree.add(transform("/base_link", "camera_optical_frame", pose((1, 0, 1), x=-90)), static=True)
    return tree


def test_lookup_interpolates_along_a_chain(robot):
    expected = pose((1, 0, 0), z=45) @ pose((1, 0, 1), x=-90)
    there = robot.lookup("odom", "camera_optical_frame", 11 * SECOND)
    back = robot.lookup("/camera_optical_frame", "odom", 11 * SECOND)
    np.testing.assert_allclose([there, back], [expected, np.linalg.inv(expected)], atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_lookups_agree_with_tf2_ros(seed):
    buffer, tree = pytest.importorskip("tf2_ros").Buffer(), TransformTree()
    rng = np.random.default_rng(seed)
    for child in range(1, 8):
        parent, static = f"frame{rng.integers(child)}", rng.random() < 0.3
        for seconds in (10,) if static else (10, *np.sort(rng.uniform(10, 12, 4)), 12):
            placed = pose(rng.normal(size=3))
            placed[:3, :3] = Rotation.from_rotvec(rng.normal(size=3)).as_matrix()
            link = transform(parent, f"frame{child}", placed, seconds)
            (buffer.set_transform_static if static else buffer.set_transform)(link, "test")
            tree.add(link, static)
    for stamp in rng.integers(10 * SECOND, 12 * SECOND, 20).tolist():
        target, source = (f"frame{number}" for number in rng.integers(8, size=2))
        theirs = buffer.lookup_transform(target, source, Time(nanoseconds=stamp)).transform
        t, q = theirs.translation, theirs.rotation
        expected = pose((t.x, t.y, t.z))
        expected[:3, :3] = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
        np.testing.assert_allclose(tree.lookup(target, source, stamp), expected, atol=1e-6)


def test_lookup_never_extrapolates(robot):
    for frame, seconds, error in (
        ("odom", 13, NotYet),
        ("odom", 9, TooOld),
        ("x", 11, Unconnected),
    ):
        with pytest.raises(error):
            robot.lookup(frame, "base_link", seconds * SECOND)


def test_a_looping_bag_resets_moving_frames_only(robot):
    robot.add(transform("odom", "base_link", pose((5, 0, 0)), 3), static=False)
    assert robot.lookup("odom", "camera_optical_frame", 3 * SECOND)[:3, 3].tolist() == [6, 0, 1]
    with pytest.raises(NotYet):
        robot.lookup("odom", "base_link", 11 * SECOND)


@pytest.mark.parametrize(
    ("frame", "sensor", "up"),
    [
        ("camera_optical_frame", (0, 0, 0), (0, -1, 0)),
        ("base_link", (1, 0, 1), (0, 0, 1)),
        ("odom", (2, 1, 1), (0, 0, 1)),
    ],
)
def test_sensor_and_up_come_from_tf(robot, frame, sensor, up):
    placement = Locator().locate(robot, frame, 12 * SECOND)
    np.testing.assert_allclose([placement.sensor, placement.up], [sensor, up], atol=1e-12)


@pytest.mark.parametrize(
    "frame", ["map", "odom", "base_link", "robot1/odom", "/world", "r2_base_link"]
)
def test_a_fixed_frames_origin_is_no_sensor(frame):
    assert Locator().locate(TransformTree(), frame, SECOND).sensor is None


def test_without_tf_a_sensors_frame_still_gives_the_sensor():
    placement = Locator().locate(TransformTree(), "velodyne", SECOND)
    assert (placement.sensor.tolist(), placement.up, placement.problem) == ([0, 0, 0], None, "")


def test_two_sensors_are_not_guessed_between(robot):
    robot.add(transform("base_link", "velodyne", pose((0, 0, 2))), static=True)
    assert Locator().locate(robot, "base_link", 12 * SECOND).sensor is None
    named = Locator(sensor_frame="velodyne").locate(robot, "base_link", 12 * SECOND)
    assert named.sensor.tolist() == [0, 0, 2]


def test_late_tf_is_worth_waiting_for_and_old_tf_is_not(robot):
    late, old = (Locator().locate(robot, "odom", seconds * SECOND) for seconds in (13, 9))
    assert (late.sensor, late.may_improve, old.sensor, old.may_improve) == (None, True, None, False)
    assert "ends 1.00 s early" in late.problem


def test_up_comes_from_the_base_when_odometry_has_stalled(robot):
    placement = Locator().locate(robot, "camera_optical_frame", 20 * SECOND)
    np.testing.assert_allclose(placement.up, (0, -1, 0), atol=1e-12)
    assert (placement.fixed_frame, placement.may_improve) == ("base_link", True)
