import numpy as np
import pytest
from geometry import gaps
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from pointsea_ros.completion import Completer, SceneCompleter
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import read_cloud, write_cloud

UP = np.array([0.0, 0, 1])


@pytest.fixture(scope="module")
def scenes():
    return SceneCompleter(device="cpu")


def true_labels(points, truth):
    return truth[cKDTree(truth[:, :3]).query(points)[1], 6]


def test_a_view_sees_part_of_its_truth(room):
    for seed in range(5):
        points, _, truth = room.view(np.random.default_rng(seed))
        assert np.quantile(gaps(points, truth[:, :3]), 0.9) < 0.1
        assert (gaps(truth[:, :3], points) > 0.2).any()
        assert np.abs(truth[truth[:, 6] == 1, 2]).max(initial=0) == 0  # the floor


def test_hidden_surface_is_filled_in_and_labelled(scenes, room):
    before, after, right = [], [], []
    for seed in range(8):
        points, sensor, truth = room.view(np.random.default_rng(seed), columns=160)
        scene = scenes.complete(points, sensor, UP)
        hidden = truth[gaps(truth[:, :3], points) > 0.1, :3]
        before += list(gaps(hidden, points))
        after += list(gaps(hidden, scene.points))
        right.append(np.mean(scene.labels == true_labels(scene.points, truth)))
    assert np.mean(after) < 0.5 * np.mean(before)
    assert np.mean(right) > 0.7
    assert " ".join(scene.class_names) == (
        "ceiling floor wall window chair bed sofa table tvs furniture objects"
    )


def test_up_is_found_in_any_frame_and_every_point_gets_a_label(scenes, room_view):
    points, sensor, truth = room_view
    turn, shift = Rotation.from_rotvec((2, 0.3, -1)).as_matrix(), np.array([691e3, 5335e3, 500])
    scene = scenes.complete(points @ turn + shift, sensor @ turn + shift)
    assert scene.up @ (UP @ turn) > 0.99
    labels, confidence = scene.label(points @ turn + shift)
    assert np.mean(labels == true_labels(points, truth)) > 0.7
    assert confidence.shape == (len(points),)


def test_what_is_no_room_is_refused(scenes, carton, data):
    street = read_cloud(data / "real/kitti/velodyne/000010.bin").points
    for points, cause in ((street, "a street"), (carton[0], "one object"), (street[:9], "too few")):
        with pytest.raises(ValueError, match=cause):
            scenes.complete(points)


def test_each_completer_refuses_the_others_model():
    with pytest.raises(ValueError, match="is a scene model"):
        Completer("scene")
    with pytest.raises(ValueError, match="is an object model"):
        SceneCompleter("default")


def test_the_command_labels_a_file_at_full_resolution(pointsea, tmp_path, room_view):
    write_cloud(tmp_path / "in.pcd", Cloud(room_view.points, viewpoint=room_view.sensor))
    status, said = pointsea(
        "scene", tmp_path / "in.pcd", "-o", tmp_path / "out.ply", "--full-resolution"
    )
    assert (status, "2: wall" in said) == (0, True)
    out = read_cloud(tmp_path / "out.ply")
    observed = out.fields["observed"] == 1
    assert observed.sum() == len(room_view.points)
    right = out.fields["label"][observed] == true_labels(out.points[observed], room_view.truth)
    assert right.mean() > 0.7
