import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from pointsea_ros.models import PRESETS, PointSea, choose_device, describe, load, store
from pointsea_ros.models.sdg import PathSelection, incompleteness_embedding
from pointsea_ros.models.storage import find


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("preset", "lengths"),
    [
        ("pcn", [256, 2048, 16384]),
        ("pointsea-l", [256, 2048, 16384]),
        ("shapenet55", [256, 2048, 8192]),
        ("shapenet55-missing", [1024, 2048, 8192]),
        ("scene", [256, 512, 8192]),
        ("default", [128, 256, 4096]),
    ],
)
def test_presets_give_the_papers_point_counts(preset, lengths):
    config = PRESETS[preset]
    partial = torch.rand(1, config.input_points, 3) - 0.5
    with torch.inference_mode():
        stages = PointSea(config).eval()(partial)
    assert [stage.shape for stage in stages] == [(1, length, 3) for length in lengths]
    assert config.output_points == lengths[-1]
    assert torch.equal(stages[-1][:, -config.input_points :], partial) == config.missing_part


def test_the_papers_backbone_is_resnet18():
    backbone = PointSea(PRESETS["pcn"]).svfnet.view_encoder
    # ResNet-18's 11,689,512, less its classifier and the stem's other two colour channels.
    assert sum(p.numel() for p in backbone.parameters()) == 11_689_512 - 513_000 - 2 * 64 * 49
    assert backbone(torch.rand(1, 224, 224)).shape == (1, 7 * 7, 512)


@pytest.mark.parametrize("preset", ["default", "scene"])
def test_every_parameter_takes_part(preset):
    network = PointSea(PRESETS[preset])
    stages, normals, logits, classes = network.predict(torch.rand(2, 512, 3), torch.rand(2, 8))
    sum(
        output.square().mean() for output in (*stages, normals[..., 0], logits, *classes)
    ).backward()
    assert [name for name, p in network.named_parameters() if not p.grad.any()] == []


def test_incompleteness_is_each_points_own_distance():
    points, partial = torch.tensor([[[0.0, 0, 0], [0.3, 0.4, 0]]]), torch.zeros(1, 1, 3)
    angles = torch.tensor([[0, 0], [2.5, 0.025]])
    expected = torch.cat([angles.sin(), angles.cos()], 1)
    torch.testing.assert_close(incompleteness_embedding(points, partial, 0.2, 4)[0], expected)


def test_path_selection_lies_between_its_paths():
    structure, alignment, queries = torch.randn(3, 2, 10, 16)
    selected = PathSelection(16, 0)(structure, alignment, queries, None)
    assert ((selected - structure) * (selected - alignment) < 0).all()


@pytest.mark.parametrize("name", ["default", "scene"])
def test_a_shipped_model_is_small_and_ready(name):
    network = load(name)
    assert network.config == PRESETS[name]
    assert not network.training
    assert {p.dtype for p in network.parameters()} == {torch.float32}
    assert sum(p.numel() for p in network.parameters()) <= 6e6
    assert find(name).stat().st_size <= 12e6


def test_a_cloud_does_not_depend_on_its_batch():
    network, batch = load("default"), torch.rand(3, 512, 3) * 2 - 1
    with torch.inference_mode():
        torch.testing.assert_close(
            network(batch)[0][1:2], network(batch[1:2])[0], atol=1e-4, rtol=0
        )


def test_a_stored_model_loads_with_its_sizes(tmp_path):
    network = PointSea(replace(PRESETS["default"], upsampling=(2, 4)))
    store(network, tmp_path / "own.safetensors", {"scans": 7})
    loaded = load(tmp_path / "own.safetensors")
    assert loaded.config == network.config
    assert describe(tmp_path / "own.safetensors")["training"] == {"scans": 7}
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda weights, about: weights.popitem(), "do not match"),
        (lambda weights, about: about["config"].update(seed_points=64, sdg_widths=[8, 8]), "match"),
        (lambda weights, about: weights["surface_head.0.bias"].fill_(torch.nan), "not finite"),
        (lambda weights, about: about.update(format_version=99), "newer"),
    ],
)
def test_damaged_weights_are_refused(tmp_path, damage, message):
    weights, about = (
        {k: v.clone() for k, v in load_file(find("default")).items()},
        describe("default"),
    )
    damage(weights, about)
    save_file(weights, tmp_path / "bad", {"pointsea_ros": json.dumps(about)})
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "bad")


def test_missing_and_truncated_weights_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"shipped model \(default"):
        load("defualt")
    (tmp_path / "cut").write_bytes(find("default").read_bytes()[:100_000])
    with pytest.raises(ValueError, match="not a whole"):
        load(tmp_path / "cut")


def test_devices():
    assert choose_device("auto").type == ("cuda" if torch.cuda.is_available() else "cpu")
    for name in ("gpu", "cuda:99", "cuda:"):
        with pytest.raises(ValueError, match=name):
            choose_device(name)
