"""The authors' checkpoints, and models that expect a benchmark's pose."""

import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
import torch
from geometry import gaps
from scipy.spatial.transform import Rotation

from pointsea_ros.completion import Box, Completer, SceneCompleter
from pointsea_ros.completion.convention import canonical_frame
from pointsea_ros.models import PRESETS, build, load, store


def checkpoint(data, name):
    folder = data / "released-models"
    tensor = runpy.run_path(folder / "weights.py")["tensor"]
    shapes = json.loads((folder / f"{name}.json").read_text())
    return {f"module.{key}": torch.from_numpy(tensor(key, shape)) for key, shape in shapes.items()}


@pytest.mark.parametrize(
    ("name", "title", "convention"),
    [
        ("pointsea_pcn", "PointSea for PCN", "pcn"),
        ("svdformer_pcn", "SVDFormer for PCN", "pcn"),
        ("svdformer_55", "SVDFormer for ShapeNet-55/34", "shapenet55"),
    ],
)
def test_an_imported_model_computes_what_its_authors_does(
    pointsea, data, tmp_path, name, title, convention
):
    torch.save({"model": checkpoint(data, name), "optimizer": {}}, tmp_path / "best.pth")
    assert title in pointsea("import", tmp_path / "best.pth", tmp_path / "ours.safetensors")[1]
    network, expected = (
        load(tmp_path / "ours.safetensors"),
        np.load(data / f"released-models/{name}.npz"),
    )
    assert network.config.convention == convention
    partial = torch.from_numpy(expected["partial"]).view(1, -1, 3)
    # In a batch, where the authors' PointSea mixes up the objects' views.
    batch = torch.cat([partial, 0.5 * partial.flip(2)]) if name == "pointsea_pcn" else partial
    with torch.inference_mode():
        stages = network(batch)
    for stage, key in zip(stages, ("coarse", "refined_1", "refined_2"), strict=True):
        np.testing.assert_allclose(stage[0], expected[key].reshape(-1, 3), atol=1e-4, rtol=0)


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_what_is_no_checkpoint_of_theirs_is_refused(pointsea, data, tmp_path):
    state, path = checkpoint(data, "svdformer_55"), tmp_path / "bad.pth"
    lacking = {key: value for key, value in state.items() if "refine2.conv_x1" not in key}
    for content, message in [
        ({"model": Runs(tmp_path / "ran")}, "plain tensors"),
        ({"model": {"layer.weight": torch.zeros(3)}}, "none of the authors'"),
        ([1, 2], "none of the authors'"),
        (lacking, "differs at 'refine2.conv_x1.weight'"),
        (state | {"module.refine3.bias": torch.zeros(1)}, "differs at 'refine3.bias'"),
        (state | {"module.encoder.conv_out.bias": torch.zeros(4)}, "'encoder.conv_out.bias'"),
    ]:
        torch.save(content, path)
        assert message in pointsea("import", path, tmp_path / "out")[1]
    for content in (path.read_bytes()[:5000], b"", b"<html>Quota exceeded</html>"):
        path.write_bytes(content)
        assert "not a whole checkpoint" in pointsea("import", path, tmp_path / "out")[1]
    assert "is the input" in pointsea("import", path, path, "--overwrite")[1]
    assert [entry.name for entry in tmp_path.iterdir()] == ["bad.pth"]


CAR = Box(
    np.array([10.0, 5, -1]), Rotation.from_euler("z", 90, True).as_matrix(), np.array([4.0, 2, 4])
)


@pytest.mark.parametrize(
    ("convention", "nose", "roof"),
    [
        ("pcn", (0.5, 0, 0), (0, 0.5, 0)),
        ("shapenet55", (0, 0, 2 / 3), (0, 2 / 3, 0)),
        ("projected", (0, 0, 1 / 3), (0, 1 / 3, 0)),
        ("shapenet-part", (2 / 3, 0, 0), (0, 2 / 3, 0)),
    ],
)
def test_a_convention_has_y_up_and_its_own_heading_and_scale(convention, nose, roof):
    posed = canonical_frame(CAR, convention).to_model(np.array([[10, 7, -1], [10, 5, 1]]))
    np.testing.assert_allclose(posed, [nose, roof], atol=1e-6)


def test_a_benchmark_model_is_posed_by_the_box_or_by_an_estimate(spot_model, completer, carton):
    points, up, truth = carton
    posed, draft = Completer(spot_model, "cpu"), completer.complete(points, up=up)

    result = posed.complete(points, sensor=None, up=up, box=CAR)
    assert gaps(np.array([CAR.center + CAR.rotation @ (2, -1, 0.4)]), result.points) < 0.01

    result = posed.complete(points, up=up)
    spot = draft.box.center + draft.box.rotation @ (0.5, -0.25, 0.1) * draft.box.size.max()
    assert gaps(spot[None], posed.complete(points, up=up, box=draft.box).points) < 0.001
    assert gaps(spot[None], result.points) < 0.001
    np.testing.assert_allclose(np.linalg.norm(result.normals, axis=1), 1, atol=1e-3)
    assert gaps(result.points[result.observed], truth).max() < 0.02


@pytest.mark.parametrize(
    "change", [{"size": np.zeros(3)}, {"center": np.full(3, np.nan)}, {"rotation": np.ones((3, 3))}]
)
def test_a_box_that_cannot_be_is_refused(completer, carton, change):
    with pytest.raises(ValueError, match="a box"):
        completer.complete(carton[0], box=replace(CAR, **change))


def test_a_benchmarks_scene_model_is_not_run_on_scans(tmp_path):
    store(build(replace(PRESETS["scene"], convention="nyucad-pc")), tmp_path / "model", {})
    with pytest.raises(ValueError, match="only nyucad-pc's scenes"):
        SceneCompleter(tmp_path / "model")
