import subprocess
import sys

import numpy as np
import pytest
import trimesh
from geometry import chamfer
from PIL import Image

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import read_cloud, write_cloud


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npy", ".bin", ".xyz", ".csv"])
def test_a_file_is_completed(pointsea, tmp_path, carton, suffix):
    points, up, truth = carton
    write_cloud(source := tmp_path / f"in{suffix}", Cloud(points))
    status, said = pointsea("complete", source, "-o", tmp_path / f"out{suffix}", "--up", *up)
    assert (status, "completed" in said) == (0, True)
    completed = read_cloud(tmp_path / f"out{suffix}").points
    assert chamfer(completed, truth) < 0.5 * chamfer(points, truth)


def test_a_pcds_viewpoint_is_the_sensor(pointsea, tmp_path, completer, carton):
    shift = np.array([0, 0, -2], "f4")
    write_cloud(tmp_path / "in.pcd", Cloud(carton[0] + shift, viewpoint=shift))
    pointsea("complete", tmp_path / "in.pcd", "-o", tmp_path / "out.pcd")
    completed = read_cloud(tmp_path / "out.pcd").points - shift
    assert chamfer(completed, completer.complete(carton[0]).points) < 0.0015


def test_one_bad_file_does_not_cost_a_folders_others(pointsea, tmp_path, carton):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.pcd").write_text("broken")
    write_cloud(tmp_path / "in/b.ply", Cloud(carton[0]))
    status, said = pointsea("complete", tmp_path / "in", "-o", tmp_path / "out")
    assert (status, "cannot read" in said) == (1, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.ply"]


def test_nothing_is_overwritten_unasked(pointsea, tmp_path, carton):
    write_cloud(source := tmp_path / "in.npy", Cloud(carton[0]))
    (other := tmp_path / "other.npy").write_text("precious")
    assert "is the input" in pointsea("complete", source, "-o", source, "--overwrite")[1]
    assert "--overwrite" in pointsea("complete", source, "-o", other)[1]
    assert other.read_text() == "precious"
    assert pointsea("complete", source, "-o", other, "--overwrite")[0] == 0


def test_millimetres_are_pointed_out(pointsea, tmp_path, carton):
    write_cloud(tmp_path / "in.npy", Cloud(1000 * carton[0]))
    assert "millimetres" in pointsea("complete", tmp_path / "in.npy", "-o", tmp_path / "out.npy")[1]


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("pointsea_ros.cli", "torch numpy"),
        ("pointsea_ros.pipeline.survey, pointsea_ros.nodes.segment", "torch"),
        # A bare GPU server trains, scores and times.
        (
            "pointsea_ros.training.loop, pointsea_ros.training.evaluation.rooms, "
            "pointsea_ros.training.evaluation.real_scans, pointsea_ros.cli.timings.library",
            "rclpy rosbags trimesh open3d lzf timm",
        ),
    ],
)
def test_imports_stay_light(modules, unwanted):
    script = f"import sys, {modules}; print(*(set({unwanted.split()}) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_a_raw_cloud_is_segmented_into_meshes(pointsea, tmp_path, scene):
    write_cloud(tmp_path / "in.pcd", Cloud(scene.points.reshape(-1, 3)))
    assert (
        pointsea("complete", tmp_path / "in.pcd", "-o", tmp_path / "out.obj", "--segment")[0] == 0
    )
    assert (tmp_path / "out.obj").read_text().count("o object_") >= 5
    assert trimesh.load_mesh(tmp_path / "out.obj", process=False).is_watertight


def test_view_writes_a_picture_where_there_is_no_display(pointsea, tmp_path, carton, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    write_cloud(tmp_path / "carton.ply", Cloud(carton[0]))
    assert pointsea("view", "carton.ply")[0] == 0
    red, _, blue = np.array(Image.open("carton.png")).astype(int).transpose(2, 0, 1)
    orange = red > blue + 50
    assert (orange[:, :640].any(), orange[:, 640:].any(), (blue > red + 50).any()) == (
        False,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("suite", "rows"), [("objects", 12), ("rooms", 10), ("mapping", 2), ("training", 1)]
)
def test_bench_reports_each_job(pointsea, suite, rows):
    status, said = pointsea("bench", suite, "--repeats", 1, "--length", 2)
    figures = [
        float(line.split("|")[2])
        for line in said.splitlines()
        if line.startswith("|") and line.split("|")[2].strip()[0].isdigit()
    ]
    assert (status, len(figures), min(figures) > 0) == (0, rows, True)


def test_an_overloaded_node_accounts_for_every_message():
    said = subprocess.check_output(["pointsea", "bench", "soak", "--length", "250"], text=True)
    sent, completed, dropped, refused = said.strip().splitlines()[-1].split("|")[1:5]
    assert sent.split()[0] == "250"
    assert int(completed) + int(dropped) + int(refused) == 250
    assert min(int(completed), int(dropped)) > 0
