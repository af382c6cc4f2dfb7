import numpy as np
import pytest
import torch
import trimesh
from geometry import gaps
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pointsea_ros.completion import Completer, SceneCompleter
from pointsea_ros.models import describe, load
from pointsea_ros.training.families import FAMILIES
from pointsea_ros.training.meshes import load_meshes
from pointsea_ros.training.scans import SimulatedScans
from pointsea_ros.training.sensors import camera_scan, lidar_scan
from pointsea_ros.training.shapes import outer_surface, prepare_shapes
from pointsea_ros.training.solids import assemble, box

CUBE = box((-0.5, -0.5, 0), (0.5, 0.5, 1))


@pytest.fixture
def meshes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := tmp_path / "meshes" / "tabletop").mkdir(parents=True)
    trimesh.creation.box((0.1, 0.06, 0.2)).export(folder / "box.STL", "stl")
    trimesh.creation.cylinder(0.04, 0.12).export(folder / "can.obj")
    return folder.parent


@pytest.fixture
def train(pointsea, meshes, tmp_path):
    def run(name, *options):
        common = "--generated", 0, "--batch-size", 4, "--device", "cpu"
        return pointsea("train", meshes, "-o", tmp_path / name, *common, *options)

    return run


def test_the_target_is_the_outer_surface_with_outward_normals():
    nested = assemble("other", [CUBE, box((-0.3, -0.3, 0.2), (0.3, 0.3, 0.8))])
    points, normals = np.hsplit(outer_surface(nested, 500, np.random.default_rng(0)), 2)
    offsets = points - (0, 0, 0.5)
    np.testing.assert_allclose(np.abs(offsets).max(1), 0.5)
    np.testing.assert_allclose(np.einsum("nd,nd->n", offsets, normals), 0.5)


def test_a_slab_rests_on_its_faces(tmp_path):
    [shape] = prepare_shapes([box((0, 0, 0), (0.2, 0.01, 0.2))], 512, tmp_path)
    assert (np.abs(shape.resting_ups[:, 1]) > 0.99).mean() >= 0.75


@pytest.mark.parametrize("seed", range(5))
def test_sensors_see_only_the_near_face(seed):
    rng, position = np.random.default_rng(seed), np.array([3.0, 0, 0.5])
    for points in (camera_scan(CUBE, position, rng), lidar_scan(CUBE, position, rng, glazed=False)):
        assert np.median(points[:, 0]) == pytest.approx(0.5, abs=0.03)
        assert np.quantile(np.abs(points[:, 1]), 0.95) < 0.52


def test_every_family_scans_into_examples_that_match_their_truth(tmp_path):
    rng = np.random.default_rng(0)
    shapes = prepare_shapes([family(rng) for family in FAMILIES], 2048, tmp_path)
    scans = SimulatedScans(shapes, 512, seed=0)
    examples = [scans[index] for index in range(150)]
    errors = [
        np.median(gaps(example.partial, example.truth)) / example.size
        for example in examples
        if example.is_object
    ]
    assert max(errors) < 0.04
    assert {tuple(example.context[2:4]) for example in examples} == {(0, 0), (0, 1), (1, 0), (1, 1)}
    np.testing.assert_array_equal(scans[7].partial, examples[7].partial)


def test_the_corpus_validation_meshes_are_never_loaded(data):
    assert len(load_meshes(data / "meshes")) == 2580 - 28


def test_meshes_in_millimetres_are_pointed_out(meshes):
    trimesh.creation.box((100, 60, 200)).export(meshes / "big.ply")
    with pytest.raises(ValueError, match=r"big\.ply is 200 m across.*--mesh-scale"):
        load_meshes(meshes)


def test_a_run_learns_logs_and_gives_a_working_model(train, tmp_path, carton):
    assert train("run", "--scans", 164, "--learning-rate", 0.02)[0] == 0
    log = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    first, *_, last = (event.value for event in log.Scalars("training/fine"))
    assert last < 0.6 * first
    assert log.Scalars("validation/fine")[-1].step == 164
    assert len(Completer(tmp_path / "run/model.safetensors").complete(carton[0]).points) >= 4096


def test_resuming_is_exact(train, tmp_path):
    train("whole", "--scans", 12)
    assert "last 8 scans" in train("parts", "--scans", 12, "--minutes", 0)[1]
    assert train("parts", "--resume")[0] == 0
    whole, parts = (torch.load(tmp_path / run / "checkpoint.pt") for run in ("whole", "parts"))
    for key in ("network", "average"):
        torch.testing.assert_close(whole[key], parts[key], atol=0, rtol=0)

    assert "holds a run" in train("parts", "--scans", 12)[1]
    assert "has seed 0" in train("parts", "--resume", "--seed", 5)[1]
    (tmp_path / "parts/checkpoint.pt").write_bytes(b"cut short")
    assert "not a whole training checkpoint" in train("parts", "--resume")[1]


def test_a_warm_start_goes_on_from_the_shipped_weights(train, tmp_path):
    assert train("warm", "--warm-start", "default", "--scans", 4)[0] == 0
    path = tmp_path / "warm/model.safetensors"
    assert describe(path)["training"]["scans"] == describe("default")["training"]["scans"] + 4
    warmed, shipped = (dict(load(model).named_parameters()) for model in (path, "default"))
    torch.testing.assert_close(warmed, shipped, atol=0.01, rtol=0)


def test_a_scene_model_learns_a_users_own_classes(train, meshes, tmp_path, room_view):
    (meshes / "crate").mkdir()
    trimesh.creation.box((0.8, 0.6, 0.9)).export(meshes / "crate/one.obj")
    assert train("own", "--preset", "scene", "--classes", "floor,crate,rest", "--scans", 4)[0] == 0
    scene = SceneCompleter(tmp_path / "own/model.safetensors").complete(*room_view[:2], (0, 0, 1))
    assert scene.class_names == ("floor", "crate", "rest")
    assert "preset 'scene'" in train("wrong", "--classes", "a,b")[1]
