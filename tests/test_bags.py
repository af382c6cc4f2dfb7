"""Bags are read back here with sqlite3 and rclpy, which share no code with their writer."""

import sqlite3
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest
import yaml
from geometry import gaps
from pointsea_ros.msg import CompletedObjectArray
from rclpy.serialization import deserialize_message
from ros import node_command, running
from rosbags.convert import convert

from pointsea_ros.io import bags
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.datasets.kitti_labels import read_object_labels
from pointsea_ros.io.messages import Messages
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.io.transforms import nanoseconds
from pointsea_ros.nodes.messages import message_class

SECOND = 10**9


def read(folder):
    query = "select name, type, data from messages join topics on topic_id = topics.id "
    query += "order by timestamp"
    messages = defaultdict(list)
    with closing(sqlite3.connect(next(folder.glob("*.db3")))) as database:
        for topic, kind, content in database.execute(query):
            messages[topic].append(deserialize_message(content, message_class(kind)))
    return messages


@pytest.fixture
def bag(tmp_path, scene):
    """Three frames of one cloud for each of two objects, with tf that is recorded late."""
    build, path = Messages(bags.make), tmp_path / "in"
    with bags.write_bag(path, {"/objects": bags.CLOUD, "/tf": bags.TF}, {}) as write:
        for stamp in (5 * SECOND, 6 * SECOND, 9 * SECOND):
            for instance in (1, 3) if stamp < 9 * SECOND else (3, 1):
                cloud = build.cloud(
                    build.header("eye", stamp), Cloud(scene.points[scene.instances == instance])
                )
                write(bags.record("/objects", stamp + instance, cloud))
            link = build.transform("odom", "eye", stamp, scene.camera_pose)
            write(bags.record("/tf", stamp + SECOND // 2, bags.make(bags.TF, transforms=[link])))
    return path


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "ros1"])
def test_every_frame_of_a_bag_is_completed(pointsea, bag, tmp_path, form, scene):
    source = tmp_path / ("copy.bag" if form == "ros1" else "copy")
    convert(
        [bag],
        source,
        "mcap" if form == "mcap" else "sqlite3",
        8,
        None,
        "file",
        None,
        None,
        (),
        (),
        (),
        (),
    )
    assert pointsea("complete", source, "-o", tmp_path / "out", "--meshes")[0] == 0
    out = read(tmp_path / "out")
    assert {topic: len(messages) for topic, messages in out.items()} == {
        "/objects": 6,
        "/tf": 3,
        **{f"/completion/{name}": 3 for name in ("cloud", "objects", "markers", "meshes")},
    }
    for frame, cloud in zip(out["/completion/objects"], out["/completion/cloud"], strict=True):
        assert [(o.track_id, o.status) for o in frame.objects] == [
            (1, "completed"),
            (2, "completed"),
        ]
        assert len(decode(cloud).points) == sum(o.cloud.width for o in frame.objects)
        q = frame.objects[0].pose.orientation
        assert 1 - 2 * (q.x**2 + q.y**2) == pytest.approx(scene.camera_pose[2, 2], abs=1e-5)


def test_a_bag_is_never_half_written_or_overwritten_unasked(pointsea, bag, tmp_path):
    assert pointsea("convert", bag, "-o", tmp_path / "out")[0] == 0
    assert "--overwrite" in pointsea("convert", bag, "-o", tmp_path / "out")[1]
    assert "is the input" in pointsea("convert", bag, "-o", bag, "--overwrite")[1]
    assert "not just a bag" in pointsea("convert", bag, "-o", tmp_path, "--overwrite")[1]

    (scans := tmp_path / "kitti/velodyne").mkdir(parents=True)
    (scans / "0.bin").write_bytes(np.ones(8, "f4").tobytes())
    (scans / "1.bin").write_bytes(b"cut")
    assert (
        "truncated" in pointsea("convert", scans.parent, "-o", tmp_path / "out", "--overwrite")[1]
    )
    assert len(read(tmp_path / "out")["/objects"]) == 6
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "kitti", "out"]


def test_converted_kitti_is_a_bag_for_every_distribution(pointsea, data, tmp_path):
    assert pointsea("convert", data / "real/kitti", "-o", tmp_path / "bag")[0] == 0
    about = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    assert (about["version"], about["storage_identifier"]) == (8, "sqlite3")
    topics = {
        entry["topic_metadata"]["name"]: entry["topic_metadata"]
        for entry in about["topics_with_message_count"]
    }
    assert yaml.safe_load(topics["/tf_static"]["offered_qos_profiles"])[0]["durability"] == 1
    scan = np.fromfile(data / "real/kitti/velodyne/000010.bin", "f4")
    assert read(tmp_path / "bag")["/points"][2].data.tobytes() == scan.tobytes()

    assert pointsea("complete", tmp_path / "bag", "-o", tmp_path / "out")[0] == 0
    cars = [
        o for o in read(tmp_path / "out")["/completion/objects"][2].objects if o.class_name == "car"
    ]
    assert 3.5 < np.median([car.size.x for car in cars]) < 4.8


def play_through_nodes(probe, source, topic, frames, segment=()):
    """Everything that the completion node says of a recording, played in real time or slower."""
    completion = *node_command("completion_node", "replay"), "-r", f"~/input:={topic}"
    with running(*completion), running(*(segment or ("true",))):
        heard = probe.listen(CompletedObjectArray, "/replay/completion/objects")
        # A short recording can end before discovery does, so first hear from every node.
        probe.diagnosis("/replay/completion")
        if segment:
            probe.diagnosis("/replay/segment")
        waits = [word for name in {topic, frames} for word in ("--wait-for", name)]
        with running("pointsea", "play", source, *waits) as player:
            probe.wait(lambda: player.popen.poll() is not None and heard)
            assert player.popen.returncode == 0
            probe.idle(1)
    return [completed for frame in heard for completed in frame.objects]


def test_real_cars_go_through_the_node(probe, data):
    objects = play_through_nodes(probe, data / "real/semantickitti", "/segments", "/segments")
    cars = [o for o in objects if o.id % 100 == 1 and o.status == "completed"]
    assert len(cars) >= 25
    size = np.median([(car.size.x, car.size.y, car.size.z) for car in cars], axis=0)
    np.testing.assert_allclose(size, (4.2, 1.8, 1.5), rtol=0.12)
    assert any(
        o.status == "completed"
        for o in play_through_nodes(probe, data / "real/kitti", "/segments", "/segments")
    )


def test_real_depth_frames_go_through_both_nodes(probe, data):
    depth = "/camera/depth/image_rect"
    remaps = "-r", f"~/depth:={depth}", "-r", "~/camera_info:=/camera/depth/camera_info"
    segment = *node_command("segment_node", "replay"), *remaps
    objects = play_through_nodes(probe, data / "real/rgbd", "/replay/segment/cloud", depth, segment)
    assert any(o.status == "completed" and 0.07 < o.size.z < 0.14 for o in objects)  # the mug


def test_a_real_ros1_bag_goes_through_the_node(probe, data):
    topic = "/euclidean_cluster_indices_decomposer/output00"
    [can] = play_through_nodes(probe, data / "real/ros/watercan.bag", topic, topic)
    assert can.status == "completed"
    assert 0.3 < can.size.x < 0.6


@pytest.mark.parametrize("live", [False, True])
def test_kittis_boxes_pose_a_benchmarks_model(pointsea, probe, data, spot_model, tmp_path, live):
    kitti = data / "real/kitti"
    if live:
        remaps = "-r", "~/input:=/segments", "-r", "~/boxes:=/boxes"
        with running(*node_command("completion_node", "boxed", model=spot_model), *remaps):
            frames = probe.listen(CompletedObjectArray, "/boxed/completion/objects")
            with running("pointsea", "play", kitti, "--rate", 0.2, "--wait-for", "/segments"):
                probe.wait(lambda: any(len(frame.objects) > 1 for frame in frames))
    else:
        pointsea("convert", kitti, "-o", tmp_path / "bag")
        pointsea("complete", tmp_path / "bag", "-o", tmp_path / "out", "--model", spot_model)
        frames = read(tmp_path / "out")["/completion/objects"]

    frame = max(frames, key=lambda frame: len(frame.objects))
    name = f"{(nanoseconds(frame.header.stamp) - SECOND) // (SECOND // 10):06}.txt"
    boxes = read_object_labels(kitti / "label_2" / name, kitti / "calib" / name)
    spots = [box.centre + box.rotation @ (0.5, -0.25, 0.1) * box.size.max() for box in boxes]
    # Where the sensor saw through the spot, it is rightly gone.
    misses = [gaps(spots[o.id - 1][None], decode(o.cloud).points) for o in frame.objects]
    assert min(misses) < 0.01
