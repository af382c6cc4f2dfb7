"""Each reader, on a miniature data set in the real layout."""

import json
import struct
import zipfile
import zlib

import numpy as np
import pytest
from geometry import overlaps
from PIL import Image
from scipy.spatial.transform import Rotation

from pointsea_ros.arrays import transformed
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import write_cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.io.sources import require_source
from pointsea_ros.io.transforms import TransformTree, nanoseconds

# Ahead, to the left, and on the road.
SCAN = np.array([[10, 0, -1], [0, 10, -1], [10, 0, -1.7]], "f4")
LIDAR_TO_CAMERA = "0 -1 0 0 0 0 -1 0 1 0 0 0"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


class Replay:
    def __init__(self, path):
        recording = require_source(path)
        self.names, self.tree, self.messages = (
            recording.notes["class_names"].split(","),
            TransformTree(),
            {},
        )
        for record in recording.read(recording.topics):
            message = recording.decode(record)
            self.messages.setdefault(record.topic, []).append(message)
            for link in getattr(message, "transforms", ()):
                self.tree.add(link, static=record.topic == "/tf_static")

    def stamps(self, topic):
        return [nanoseconds(message.header.stamp) for message in self.messages[topic]]

    def labels(self, index):
        fields = decode(self.messages["/segments"][index]).fields
        return fields["instance"].tolist(), [self.names[number] for number in fields["class_id"]]


def test_kitti_object(tmp_path):
    write_cloud(tmp_path / "training/velodyne/000003.bin", Cloud(SCAN))
    calibration = f"R0_rect: 1 0 0 0 1 0 0 0 1\r\nTr_velo_to_cam: {LIDAR_TO_CAMERA}\r\n\r\n"
    write(tmp_path / "training/calib/000003.txt", calibration)
    # Along the road, with its middle 1.5 m beyond the point: only the right heading holds it.
    labels = "DontCare -1 -1 -10 0 0 0 0 -1 -1 -1 -1000 -1000 -1000 -10\n"
    labels += "Van 0 0 0 0 0 0 0 2 1.8 4 0 1.73 11.5 -1.57\n"
    write(tmp_path / "training/label_2/000003.txt", labels)
    assert Replay(tmp_path).labels(0) == ([1, 0, 0], ["van", "background", "background"])


def test_semantic_kitti(tmp_path):
    folder = tmp_path / "sequences/08"
    for number in (0, 2):
        write_cloud(folder / f"velodyne/{number:06}.bin", Cloud(SCAN))
        write(
            folder / f"labels/{number:06}.label",
            np.array([252 | 5 << 16, 30 | 5 << 16, 40], "<u4").tobytes(),
        )
    write(folder / "calib.txt", f"Tr: {LIDAR_TO_CAMERA}\n")
    write(folder / "times.txt", "0.000000e+00\n1.0e-01\n2.07e-01\n")
    write(tmp_path / "poses/08.txt", "".join(f"1 0 0 0 0 1 0 0 0 0 1 {z}\n" for z in (0, 1, 2.5)))
    replay = Replay(folder)
    assert replay.stamps("/points") == [1_000_000_000, 1_207_000_000]
    np.testing.assert_allclose(
        replay.tree.lookup("map", "velodyne", 1_207_000_000)[:3, 3], (2.5, 0, 1.73)
    )
    assert replay.labels(1) == ([501, 506, 0], ["car", "pedestrian", "background"])

    write(folder / "labels/000002.label", bytes(8))
    with pytest.raises(ValueError, match="2 labels for 3 points"):
        Replay(folder)
    (tmp_path / "sequences/09").mkdir()
    with pytest.raises(ValueError, match="2 sequences: choose one"):
        Replay(tmp_path)


def test_kitti_raw(tmp_path):
    drive = tmp_path / "2011_09_26/2011_09_26_drive_0001_sync"
    write(
        drive.parent / "calib_imu_to_velo.txt",
        "calib_time: 25-May-2012 16:47:16\nR: 1 0 0 0 1 0 0 0 1\nT: -0.8 0.3 -0.8\n",
    )
    for number, latitude in enumerate((49.0, 49.0001)):  # heading north
        write_cloud(drive / f"velodyne_points/data/{number:010}.bin", Cloud(SCAN))
        write(drive / f"oxts/data/{number:010}.txt", f"{latitude} 8.4 112 0 0 {np.pi / 2} 0 0\n")
    write(
        drive / "velodyne_points/timestamps.txt",
        "2011-09-26 13:02:25.951199337\n2011-09-26 13:02:26.054281661\n",
    )
    pose = "<item><tx>0</tx><ty>11.5</ty><tz>-1.73</tz><rx>0</rx><ry>0</ry><rz>1.57</rz></item>"
    car = "<objectType>Car</objectType><h>1.5</h><w>1.7</w><l>4</l><first_frame>1</first_frame>"
    car += f"<poses><count>1</count>{pose}</poses>"
    write(
        drive / "tracklet_labels.xml",
        f"<boost_serialization><tracklets><count>1</count><item>{car}</item></tracklets></boost_serialization>",
    )

    replay = Replay(drive)
    stamps = replay.stamps("/points")
    assert stamps == [1317042145951199337, 1317042146054281661]
    lidar = replay.tree.lookup("map", "velodyne", stamps[1])
    start = replay.tree.lookup("map", "velodyne", stamps[0])
    np.testing.assert_allclose(lidar[:3, 3] - start[:3, 3], (0, 11.132, 0), atol=1e-3)
    np.testing.assert_allclose(lidar[:3, 0], (0, 1, 0), atol=1e-9)
    assert (replay.labels(0)[0], replay.labels(1)[0]) == ([0, 0, 0], [0, 1, 0])


def test_the_papers_cropped_cars(tmp_path):
    for name in ("frame_2_car_0", "frame_2_car_1", "frame_10_car_0"):
        write_cloud(tmp_path / f"cars/{name}.pcd", Cloud(SCAN[:1]))
    write(tmp_path / "tracklets/tracklet_0.txt", "frame_2_car_1\nframe_10_car_0\n")
    replay = Replay(tmp_path)
    assert (replay.labels(0)[0], replay.labels(1)) == ([2, 1], ([1], ["car"]))


@pytest.fixture(scope="module")
def table():
    from pointsea_ros.training.tabletop import table_scene

    scene = table_scene(3)
    return scene, np.nan_to_num(1000 * scene.points[..., 2]).round().astype("<u2")


def write_aggregation(folder):
    names = ("floor", "box", "cup", "bottle", "bowl", "box")
    groups = [{"objectId": i, "segments": [10 * i], "label": name} for i, name in enumerate(names)]
    write(folder / "scene0000_00.aggregation.json", json.dumps({"segGroups": groups}))


def check_table(replay, scene, step=1):
    message = replay.messages["/segments"][0]
    cloud, truth = decode(message), scene.instances[::step, ::step].ravel()
    assert message.height == 480 // step
    assert min(overlaps(cloud.fields["instance"], truth)) > 0.9
    assert replay.names[int(np.median(cloud.fields["class_id"][truth == 2]))] == "cup"
    pose = replay.tree.lookup("map", message.header.frame_id, nanoseconds(message.header.stamp))
    assert np.nanmedian(np.abs(transformed(cloud.points[truth == 0], pose)[:, 2])) < 0.002


def test_scannet_sens_with_mesh_labels(tmp_path, table):
    scene, depth = table
    matrices = np.tile(np.eye(4, dtype="<f4"), (4, 1, 1))
    matrices[2, :3, :3] = scene.intrinsics
    content = struct.pack("<IQ", 4, 3) + b"cam" + matrices.tobytes()
    content += struct.pack("<2i4IfQ", 2, 1, 1296, 968, 640, 480, 1000, 2)
    for microseconds, pose in (
        (5_000_000, scene.camera_pose),
        (5_033_000, np.full((4, 4), -np.inf)),
    ):
        packed = zlib.compress(depth.tobytes())
        content += (
            pose.astype("<f4").tobytes()
            + struct.pack("<4Q", 1, microseconds, 4, len(packed))
            + b"jpeg"
            + packed
        )
    write(tmp_path / "scene0000_00.sens", content)
    seen = np.isfinite(scene.points[..., 0])
    vertices = transformed(scene.points[seen], scene.camera_pose)[::5]
    write_cloud(tmp_path / "scene0000_00_vh_clean_2.ply", Cloud(vertices))
    segments = {"segIndices": (10 * scene.instances[seen][::5]).tolist()}
    write(tmp_path / "scene0000_00_vh_clean_2.0.010000.segs.json", json.dumps(segments))
    write_aggregation(tmp_path)

    check_table(replay := Replay(tmp_path), scene)
    assert replay.stamps("/camera/depth/image_rect") == [5_000_000_000, 5_033_000_000]
    assert len(replay.messages["/tf"]) == 1  # the second pose was lost
    write(tmp_path / "scene0000_00.sens", content[:-10])
    with pytest.raises(ValueError, match="truncated"):
        Replay(tmp_path / "scene0000_00.sens")


def test_scannet_exported_at_half_size_with_zipped_labels(tmp_path, table):
    scene, depth = table
    for name in ("depth", "pose", "intrinsic"):
        (tmp_path / name).mkdir()
    np.savetxt(tmp_path / "intrinsic/intrinsic_depth.txt", np.pad(scene.intrinsics, (0, 1)))
    with zipfile.ZipFile(tmp_path / "scene0000_00_2d-instance-filt.zip", "w") as archive:
        for number in (10, 9):
            Image.fromarray(depth[::2, ::2]).save(tmp_path / f"depth/{number}.png")
            np.savetxt(tmp_path / f"pose/{number}.txt", scene.camera_pose)
            with archive.open(f"instance-filt/{number}.png", "w") as file:
                Image.fromarray(scene.instances.astype("u1") + 1).resize((1296, 968), 0).save(
                    file, "png"
                )
    write_aggregation(tmp_path)
    check_table(replay := Replay(tmp_path), scene, step=2)
    assert np.diff(replay.stamps("/segments")) == pytest.approx(1e9 / 30)


def test_plain_depth_frames_are_levelled(tmp_path, table):
    scene, depth = table
    tilted = np.eye(4)
    tilted[:3, :3] = Rotation.from_rotvec((1, 0.5, 0)).as_matrix()
    Image.fromarray(depth).save(tmp_path / "frame-0.depth.png")
    np.savetxt(tmp_path / "frame-0.pose.txt", tilted @ scene.camera_pose)
    with pytest.raises(FileNotFoundError, match="intrinsics"):
        Replay(tmp_path)
    np.savetxt(tmp_path / "camera-intrinsics.txt", scene.intrinsics)
    up = Replay(tmp_path).tree.lookup("map", "camera_depth_optical_frame", 10**9)[2, :3]
    assert up @ scene.camera_pose[2, :3] > np.cos(np.radians(1))
