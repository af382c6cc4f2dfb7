import re
import shutil
from pathlib import Path

import pytest
from conftest import ROOT
from pointsea_ros.msg import CompletedObjectArray
from rcl_interfaces.srv import GetParameters
from ros import LATCHED, header, running
from sensor_msgs.msg import PointCloud2

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.nodes.messages import build

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="the ros2 command is not installed"
)
LAUNCH = ("ros2", "launch", "pointsea_ros", "complete.launch.py")


def test_the_launch_file_runs_the_node_with_its_arguments(probe, carton, tmp_path):
    (params := tmp_path / "own.yaml").write_text(
        "/**/completion:\n  ros__parameters:\n    device: cuda:9\n    threads: 1\n"
    )
    arguments = "input:=/segments", "namespace:=robot", "device:=cpu", "use_sim_time:=true"
    with running(*LAUNCH, *arguments, f"params_file:={params}") as process:
        heard = probe.listen(CompletedObjectArray, "/robot/completion/objects")
        probe.publisher(PointCloud2, "/segments").publish(build.cloud(header(), Cloud(carton[0])))
        assert probe.wait(lambda: heard)[0].objects[0].status == "completed"
        names = ["use_sim_time", "threads"]
        sim, threads = probe.call(
            GetParameters, "/robot/completion/get_parameters", names=names
        ).values
        assert (sim.bool_value, threads.integer_value) == (True, 1)
        assert process.stop() == 0
        assert "finished cleanly" in process.output


def test_the_launch_file_needs_no_arguments(probe):
    with running(*LAUNCH):
        assert "nothing publishes /points" in probe.diagnosis("/completion", "no clouds")[0]


@pytest.mark.parametrize("own", [False, True])
def test_the_transport_profile_is_ours_unless_the_user_has_one(probe, monkeypatch, tmp_path, own):
    profile = shutil.copy(ROOT / "config/fastdds.xml", tmp_path / "own.xml")
    if own:
        monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))
    with running(*LAUNCH) as process:
        [pid] = probe.wait(lambda: re.findall(r"started with pid \[(\d+)", process.output))
        environment = Path(f"/proc/{pid}/environ").read_text()
    assert re.findall(r"FASTRTPS_DEFAULT_PROFILES_FILE=[^\0]*/(\w+)", environment) == [
        "own" if own else "fastdds"
    ]


def test_a_missing_parameter_file_is_an_error():
    with running(*LAUNCH, "params_file:=missing.yaml") as process:
        assert process.popen.wait(60) != 0
        assert "missing.yaml does not exist" in process.output


@pytest.mark.parametrize(("source", "name"), [("kitti", "car"), ("rgbd", "")])
def test_replay_brings_up_what_a_source_needs(probe, data, source, name):
    command = (
        "ros2",
        "launch",
        "pointsea_ros",
        "replay.launch.py",
        f"source:={data / 'real' / source}",
    )
    with running(*command, "rviz:=false") as process:
        heard = probe.listen(CompletedObjectArray, "/completion/objects")
        probe.wait(
            lambda: any(o.track_id and o.class_name == name for m in heard for o in m.objects)
        )
        stamps = lambda: [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in heard]  # noqa: E731
        probe.wait(lambda: stamps() != sorted(stamps()))  # it loops
        if source == "rgbd":
            maps = probe.listen(PointCloud2, "/scene/map", LATCHED)
            probe.wait(lambda: maps and maps[-1].width > 1000)
        assert process.stop() == 0
        assert "Traceback" not in process.output
