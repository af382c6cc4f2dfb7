"""The real scene node, in another process, over DDS."""

import numpy as np
from nav_msgs.msg import OccupancyGrid
from pointsea_ros.msg import Legend
from pointsea_ros.srv import MapFile
from ros import LATCHED, header, node_command, running
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from test_bags import read

from pointsea_ros.io.files import read_cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.messages import build


def test_real_depth_frames_become_a_map_that_saves_and_loads(probe, data, tmp_path):
    depth = "/camera/depth/image_rect"
    remaps = "-r", f"~/depth:={depth}", "-r", "~/camera_info:=/camera/depth/camera_info"
    with running(*node_command("scene_node", "room", map_period=0.0), *remaps) as node:
        clouds = probe.listen(PointCloud2, "/room/scene/cloud")
        maps = probe.listen(PointCloud2, "/room/scene/map", LATCHED)
        with running(
            "pointsea", "play", data / "real/rgbd", "--rate", 0.2, "--wait-for", depth
        ) as player:
            probe.wait(lambda: player.popen.poll() is not None)
        probe.idle(2)
        legends = probe.listen(Legend, "/room/scene/legend", LATCHED)
        grids = probe.listen(OccupancyGrid, "/room/scene/grid", LATCHED)
        probe.wait(lambda: legends and grids)

        assert {"label", "rgb", "confidence"} <= set(decode(clouds[0]).fields)
        assert (clouds[0].header.frame_id, maps[-1].header.frame_id) == (
            "camera_depth_optical_frame",
            "map",
        )
        fused, names = decode(maps[-1]), legends[0].class_names
        floor, wall = (
            fused.points[fused.fields["label"] == names.index(n), 2] for n in ("floor", "wall")
        )
        assert np.ptp(np.quantile(floor, (0.1, 0.9))) < 0.25
        assert np.quantile(wall, 0.9) > np.median(floor) + 0.5
        assert set(grids[-1].data) == {-1, 0, 100}

        path, saved = str(tmp_path / "room.map"), maps[-1].data
        assert probe.call(MapFile, "/room/scene/save_map", path=path).success
        for service in ("save_map", "load_map"):
            assert "overwrite" in probe.call(MapFile, f"/room/scene/{service}", path=path).message
        assert probe.call(Trigger, "/room/scene/clear_map").success
        probe.wait(lambda: maps[-1].width == 0)
        assert probe.call(MapFile, "/room/scene/load_map", path=path).success
        probe.wait(lambda: maps[-1].data == saved, 10)
        assert (node.stop(), "Traceback" in node.output) == (0, False)


def test_a_street_is_refused_and_its_cars_are_mapped_instead(probe, data):
    street = read_cloud(data / "real/semantickitti/velodyne/000100.bin")
    labels = np.fromfile(data / "real/semantickitti/labels/000100.label", "u4")
    is_car = (labels & 0xFFFF == 10).astype("u4")
    street.fields.update(instance=is_car * (labels >> 16), kind=is_car)
    scene = (
        *node_command("scene_node", "street"),
        "-r",
        "~/objects:=completion/objects",
        "-r",
        "~/input:=points",
    )
    completion = (
        *node_command("completion_node", "street", class_field="kind", class_names="[none,car]"),
        "-r",
        "~/input:=points",
    )
    with running(*scene), running(*completion):
        maps = probe.listen(PointCloud2, "/street/scene/map", LATCHED)
        legends = probe.listen(Legend, "/street/scene/legend", LATCHED)
        lidar = probe.publisher(PointCloud2, "/street/points")
        probe.wait(lambda: lidar.get_subscription_count() == 2)
        probe.idle(1)
        lidar.publish(build.cloud(header("map"), street))
        assert "no room" in probe.diagnosis("/street/scene", "refused")[0]
        probe.wait(lambda: maps and "car" in legends[-1].class_names)
        assert set(decode(maps[-1]).fields["label"]) == {legends[-1].class_names.index("car")}


def test_a_recording_gives_its_scenes_and_map_without_ros(pointsea, data, tmp_path):
    assert pointsea("scene", data / "real/rgbd", "-o", tmp_path / "out")[0] == 0
    out = read(tmp_path / "out")
    assert [len(out[f"/scene/{name}"]) for name in ("cloud", "map", "grid", "legend")] == [
        25,
        1,
        1,
        1,
    ]
    assert set(out["/scene/grid"][0].data) == {-1, 0, 100}
