"""The real node, in another process, over DDS."""

import math
import signal
import sys
import weakref
from collections import Counter

import numpy as np
import pytest
from conftest import ROOT
from geometry import chamfer
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from pointsea_ros.msg import CompletedObject, ObjectMeshArray
from pointsea_ros.srv import Complete
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from ros import LATCHED, Link, header, node_command, running, transform
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import read_cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.completion import CompletionNode, Settings
from pointsea_ros.nodes.messages import build

NODE = "/shared/completion"


def vector(text):
    return np.array(text.strip("[]").split(), float)


@pytest.fixture(scope="module")
def process():
    with running(*node_command("completion_node", "shared")) as process:
        yield process
        assert process.stop() == 0
        assert "Traceback" not in process.output


@pytest.fixture
def link(process, probe):
    return Link(probe, NODE)


@pytest.fixture
def segmented(scene):
    return Cloud(scene.points.reshape(-1, 3), {"instance": scene.instances.ravel().astype("i4")})


def test_a_segmented_cloud_comes_back_on_every_topic(link, probe, segmented):
    clouds = probe.listen(PointCloud2, f"{NODE}/cloud")
    markers = probe.listen(MarkerArray, f"{NODE}/markers")
    probe.idle(0.5)
    objects = link.complete(segmented, head := header())
    probe.wait(lambda: clouds and markers)

    assert [(o.id, o.status) for o in objects] == [
        (i, CompletedObject.STATUS_COMPLETED) for i in range(1, 6)
    ]
    assert all(0 < o.confidence <= 1 and o.size.z > 0 and o.cloud.header == head for o in objects)
    assert clouds[0].header == head
    assert [field.name for field in clouds[0].fields][:3] == ["x", "y", "z"]
    joined = decode(clouds[0])
    assert Counter(joined.fields["instance"].tolist()) == {o.id: o.cloud.width for o in objects}
    colours = set(zip(joined.fields["observed"], joined.fields["rgb"].view("u4"), strict=True))
    assert colours == {(1, 0x286EDC), (0, 0xFF9628)}
    assert sum(marker.type == Marker.CUBE for marker in markers[0].markers) == 5


def test_the_real_tabletop_cloud(link, data):
    cloud = read_cloud(data / "real/tabletop/test55.pcd")
    objects = link.complete(cloud)
    assert [o.status for o in objects if o.id < 10] == ["flat"] * 7
    assert [o.status for o in objects if o.id >= 20] == ["completed"] * 15
    for table in (o for o in objects if o.id < 10):
        assert table.cloud.width == np.count_nonzero(cloud.fields["label"] == table.id)


def test_up_and_the_sensor_come_from_tf(link, probe, completer, scene, carton):
    points, up, _ = carton
    rotation, position = scene.camera_pose[:3, :3], scene.camera_pose[:3, 3]
    static = probe.publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(TFMessage(transforms=[transform("a/base_link", "a/camera", scene.camera_pose)]))
    probe.idle(0.3)

    expected = completer.complete(points, up=up).points
    [seen] = link.complete(Cloud(points), header("a/camera"))
    assert chamfer(decode(seen.cloud).points, expected) < 0.0015
    [moved] = link.complete(Cloud(points @ rotation.T + position), header("a/base_link"))
    assert chamfer((decode(moved.cloud).points - position) @ rotation, expected) < 0.0015
    assert (moved.pose.orientation.x, moved.pose.orientation.y) == pytest.approx((0, 0), abs=1e-6)
    assert vector(probe.diagnosis(NODE)[1]["sensor"]) == pytest.approx(position)


def test_a_map_cloud_is_not_seen_from_the_origin_and_keeps_its_precision(link, completer, carton):
    points = carton[0] + np.array([3.0, 0, 0])
    [near] = link.complete(Cloud(points), header("map"))
    expected = completer.complete(points, sensor=None, up=(0, 0, 1)).points
    assert chamfer(decode(near.cloud).points, expected) < 0.0015
    assert link.probe.diagnosis(NODE)[1]["sensor"] == "unknown"
    [far] = link.complete(Cloud(points + 5e6), header("map"))
    assert chamfer(decode(far.cloud).points - 5e6, expected) < 0.0015


def test_tf_that_comes_after_its_cloud_is_waited_for(link, probe, scene, carton):
    tf = probe.publisher(TFMessage, "/tf")
    tf.publish(TFMessage(transforms=[transform("b/odom", "b/camera", scene.camera_pose, 50)]))
    link.set(tf_timeout=10)
    link.input.publish(build.cloud(head := header("b/camera", 50.5), Cloud(carton[0])))
    probe.idle(0.5)
    assert not link.heard
    tf.publish(TFMessage(transforms=[transform("b/odom", "b/camera", scene.camera_pose, 51)]))
    link.result(head)
    link.set(tf_timeout=Settings.tf_timeout)
    assert vector(probe.diagnosis(NODE)[1]["up"]) == pytest.approx(carton[1], abs=1e-3)


def test_under_load_frames_are_whole_or_dropped(link, probe, scene):
    before = probe.diagnosis(NODE)[1]
    heads = [header() for _ in range(12)]
    for head in heads:
        for instance in range(1, 6):
            link.input.publish(build.cloud(head, Cloud(scene.points[scene.instances == instance])))
    link.result(heads[-1], objects=5)
    last = {message.header.stamp.sec: message for message in link.heard}
    assert 1 <= len(last) < len(heads)
    assert all([o.id for o in message.objects] == [1, 2, 3, 4, 5] for message in last.values())

    probe.idle(0.2)
    after = probe.diagnosis(NODE)[1]
    change = {
        key: int(after[key]) - int(before[key]) for key in ("received", "completed", "dropped")
    }
    assert change == {"received": 60, "completed": 5 * len(last), "dropped": 60 - 5 * len(last)}


def test_a_repeated_cloud_is_not_a_second_object(link, probe, carton):
    message = build.cloud(header(), Cloud(carton[0]))
    for count in (1, 2):
        link.input.publish(message)
        probe.wait(lambda count=count: len(link.heard) == count)
    assert [len(array.objects) for array in link.heard] == [1, 1]


def test_a_best_effort_publisher_is_heard(process, probe, carton):
    link = Link(probe, NODE, qos=qos_profile_sensor_data)
    assert link.complete(Cloud(carton[0]))[0].status == "completed"


def test_bad_and_empty_clouds_are_explained_and_survived(link, probe, carton, segmented):
    broken = build.cloud(header(), Cloud(carton[0]))
    broken.data.pop()
    link.input.publish(broken)
    assert "does not fit" in probe.diagnosis(NODE, "refused")[0]
    assert link.complete(Cloud(segmented.points, {"label": 0 * segmented.fields["instance"]})) == []
    assert "background_ids" in probe.diagnosis(NODE, "is background")[0]
    assert link.complete(Cloud(carton[0]))[0].status == "completed"


def test_the_service_answers_or_says_why_not(link, probe, segmented):
    cloud = build.cloud(header(), segmented)
    answer = probe.call(Complete, f"{NODE}/complete", cloud=cloud)
    assert answer.success
    assert answer.cloud.width == sum(o.cloud.width for o in answer.objects.objects) >= 5 * 4096
    cloud.fields.pop(0)
    answer = probe.call(Complete, f"{NODE}/complete", cloud=cloud)
    assert (answer.success, "has no x" in answer.message) == (False, True)


def test_parameters_change_or_are_refused(link, segmented):
    refused = link.set(tf_timeout=-1.0, class_names=[1], device="cuda:7")
    for result, name in zip(refused, ("tf_timeout", "class_names", "device"), strict=True):
        assert (result.successful, name in result.reason) == (False, True)
    names = ["tf_timeout", "threads"]
    timeout, threads = link.probe.call(
        DescribeParameters, f"{NODE}/describe_parameters", names=names
    ).descriptors
    assert (timeout.floating_point_range[0].to_value, threads.integer_range[0].to_value) == (
        10,
        256,
    )
    link.set(class_field="instance", class_names=["table", "carton"], background_ids=[0, 3, 4, 5])
    objects = link.complete(segmented)
    link.set(class_field="", class_names=[], background_ids=[0])
    assert [(o.id, o.class_id, o.class_name) for o in objects] == [(1, 1, "carton"), (2, 2, "")]


def test_the_lifecycle_can_be_managed(probe, carton):
    node = "/managed/completion"

    def go(*transitions):
        for name in transitions:
            transition = Transition(label=name)
            assert probe.call(ChangeState, f"{node}/change_state", transition=transition).success
        return probe.call(GetState, f"{node}/get_state").current_state.label

    with running(*node_command("completion_node", "managed", autostart=False)) as process:
        assert go() == "unconfigured"
        assert not probe.call(Complete, f"{node}/complete").success
        assert go("configure", "activate", "deactivate", "cleanup") == "unconfigured"
        assert go("configure", "activate") == "active"
        assert (
            "nothing publishes /managed/completion/input" in probe.diagnosis(node, "no clouds")[0]
        )
        assert Link(probe, node).complete(Cloud(carton[0]))[0].status == "completed"
        assert process.stop(signal.SIGTERM) == 0


def test_cleanup_frees_the_model(probe):
    node = CompletionNode()
    node.trigger_configure()
    model = weakref.ref(node._pipeline.completer._engine._network)
    assert model()
    node.trigger_cleanup()
    node.destroy_node()
    assert model() is None


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [({"model": "missing"}, "neither a file nor"), ({"threads": -2}, "threads")],
)
def test_a_bad_start_fails_with_its_reason(parameters, reason):
    with running(*node_command("completion_node", "bad", **parameters)) as process:
        assert process.popen.wait(120) == 1
        assert reason in process.output
        assert "Traceback" not in process.output


def test_a_signal_during_start_up_exits_cleanly(probe):
    with running(*node_command("completion_node", "early")) as process:
        probe.idle(1)
        assert process.stop() == 0
        assert "Traceback" not in process.output


def test_meshes_come_by_topic_and_by_service(link, probe, carton):
    heard = probe.listen(ObjectMeshArray, f"{NODE}/meshes")
    probe.idle(0.5)
    [completed] = link.complete(Cloud(carton[0]))
    [entry] = probe.wait(lambda: heard)[0].meshes
    assert (entry.id, entry.track_id) == (completed.id, completed.track_id)
    assert entry.volume == pytest.approx(
        completed.size.x * completed.size.y * completed.size.z, rel=0.4
    )
    cloud = build.cloud(header(), Cloud(carton[0]))
    answer = probe.call(Complete, f"{NODE}/complete", cloud=cloud, with_meshes=True)
    assert answer.meshes.meshes[0].mesh == entry.mesh


def test_moveit_objects_are_added_updated_and_removed(link, probe, scene):
    kind = pytest.importorskip("moveit_msgs.msg").CollisionObject
    heard = probe.listen(kind, f"{NODE}/collision_objects")
    probe.idle(0.5)
    both, one = (
        Cloud(
            scene.points.reshape(-1, 3),
            {
                "label": (scene.instances.ravel() * np.isin(scene.instances.ravel(), ids)).astype(
                    "u1"
                )
            },
        )
        for ids in ((1, 3), (3,))
    )
    gone, stays = (f"pointsea_{o.track_id}" for o in link.complete(both, header("moveit_camera")))
    for _ in range(3):
        link.complete(one, header("moveit_camera"))
    probe.wait(lambda: len(heard) == 6)
    assert [m.operation for m in heard if m.id == gone] == [kind.ADD, kind.REMOVE]
    assert [len(m.meshes) for m in heard if m.id == stays] == [1] * 4


def test_detections_carry_the_box_and_the_track(link, probe, carton):
    heard = probe.listen(
        pytest.importorskip("vision_msgs.msg").Detection3DArray, f"{NODE}/detections"
    )
    probe.idle(0.5)
    [completed] = link.complete(Cloud(carton[0]))
    [detection] = probe.wait(lambda: heard)[0].detections
    assert (detection.id, detection.bbox.center) == (str(completed.track_id), completed.pose)


def test_the_example_proposes_a_grasp_across_a_can(link, probe, scene):
    pytest.importorskip("sensor_msgs_py")
    pytest.importorskip("tf_transformations")
    can = scene.points[scene.instances == 5]
    with running(sys.executable, ROOT / "examples/grasp.py", "--ros-args", "-r", "__ns:=/shared"):
        heard = probe.listen(PoseStamped, "/shared/grasp")
        probe.idle(0.5)
        [completed] = link.complete(Cloud(can))
        grasp, centre = probe.wait(lambda: heard, 30)[0].pose.position, completed.pose.position
    assert math.dist((grasp.x, grasp.y, grasp.z), (centre.x, centre.y, centre.z)) < 0.03
