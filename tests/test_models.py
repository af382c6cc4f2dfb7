import json
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from pointsea_ros.models import (
    PRESETS,
    Engine,
    PointSea,
    build,
    choose_device,
    describe,
    has_bfloat16,
    load,
    store,
)
from pointsea_ros.models.layers import _attention_in_blocks
from pointsea_ros.models.sdg import PathSelection, incompleteness_embedding
from pointsea_ros.models.storage import find
from pointsea_ros.models.streamline import streamline
from pointsea_ros.ops import chamfer

SDG_SIZES = "sdg_widths", "sdg_heads", "offset_widths"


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


def unused_parameters(network, points):
    sum(stage.square().mean() for stage in network(torch.rand(2, points, 3) - 0.5)).backward()
    return [name for name, p in network.named_parameters() if p.grad is None]


@pytest.mark.parametrize(
    "change",
    [
        {"views": 1},
        {"views": 6},
        *({"projection": name} for name in ("sparse", "tilted", "none")),
        *({"fusion": name} for name in ("patches", "views", "joint", "none")),
        {"incompleteness_embedding": False},
        {"paths": "structure"},
        {"paths": "alignment"},
        {"path_selection": False},
        {"upsampling": (32,), "sdg_widths": (96,), "sdg_heads": (2,), "offset_widths": (32,)},
        {"upsampling": (2, 2, 8), **dict.fromkeys(SDG_SIZES, (16,) * 3)},
        {"timm_backbone": "resnet50"},
        {"timm_backbone": "vit_tiny_patch16_224"},
    ],
    ids=str,
)
def test_each_ablation_changes_the_network_and_leaves_nothing_idle(change):
    base, partial = replace(PRESETS["default"], surface_head=False), torch.rand(1, 512, 3) - 0.5
    whole, ablated = PointSea(base).eval(), PointSea(replace(base, **change)).eval()
    theirs = ablated.state_dict()
    shared = {
        k: v for k, v in whole.state_dict().items() if k in theirs and theirs[k].shape == v.shape
    }
    ablated.load_state_dict(shared, strict=False)
    assert ablated(partial)[-1].shape == (1, 4096, 3)
    assert not torch.allclose(ablated(partial)[-1], whole(partial)[-1])
    engine = Engine(deepcopy(ablated), torch.device("cpu"))
    assert chamfer(engine.run(partial, torch.zeros(1, 8))[..., :3], ablated(partial)[-1]) < 0.02
    assert unused_parameters(ablated, 512) == []


@pytest.mark.parametrize("encoder", ["attention", "multi-resolution", "pointnet"])
@pytest.mark.parametrize("refiner", [True, False])
def test_3dpctn_predicts_half_merges_and_moves_by_at_most_mu(encoder, refiner):
    config = replace(PRESETS["3dpctn-sae"], input_points=128, decoder_widths=(32, 16))
    network = build(replace(config, encoder=encoder, refiner=refiner))
    assert unused_parameters(network, 128) == []
    partial = torch.rand(1, 128, 3)
    if refiner:
        network.refiner.layers[-1].bias.data += 100
    missing, merged, *refined = network.eval()(partial)
    assert (missing.shape, merged.shape) == ((1, 64, 3), (1, 128, 3))
    assert {*map(tuple, merged[0].tolist())} < {
        *map(tuple, partial[0].tolist() + missing[0].tolist())
    }
    torch.testing.assert_close(refined, [merged + 0.15] * refiner)
    assert torch.equal(network(partial)[0], missing)


def test_3dpctn_has_the_papers_sizes():
    network = build(PRESETS["3dpctn-mre"]).eval()
    with torch.inference_mode():
        assert network.encoder(torch.rand(1, 2048, 3)).shape == (1, 1920)
    assert len(network.elements) == 16


@pytest.mark.parametrize("preset", ["default", "scene", "pcn", "3dpctn-sae", "3dpctn-mre"])
def test_no_network_waits_for_its_device(preset, monkeypatch):
    """A meta tensor has no values, so reading one fails here as it would in a CUDA graph."""
    monkeypatch.setattr("pointsea_ros.ops.plain.farthest_points", lambda p, n: p[:, :n, 0].long())
    monkeypatch.setattr("torch.autocast", lambda *_, **__: nullcontext())  # meta has none
    config = PRESETS[preset]
    with torch.device("meta"):
        streamline(network := build(config), torch.device("meta"), bfloat16=False)
        stages = network(torch.empty(2, config.input_points, 3))
    assert stages[-1].shape == (2, config.output_points, 3)


def test_the_engine_computes_what_the_network_does():
    points, context = torch.rand(2, 512, 3) * 2 - 1, torch.zeros(2, 8)
    with torch.inference_mode():
        stages, normals, logits, _ = load("default").predict(points, context)
    table = Engine(load("default"), torch.device("cpu"), bfloat16=False).run(points, context)
    expected = torch.cat([stages[-1], normals, logits.sigmoid()[..., None]], -1)
    torch.testing.assert_close(table, expected, atol=2e-3, rtol=0)


@pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="the CPU has no bfloat16")
@pytest.mark.parametrize("batch", [1, 4])
def test_packed_layers_compute_what_plain_ones_do(batch):
    plain, packed = load("default"), load("default")
    streamline(packed, torch.device("cpu"), bfloat16=True)
    points, order = torch.rand(batch, 512, 3), torch.arange(128).expand(batch, -1)
    tokens, position = torch.randn(2, batch, 128, 192)
    for part, inputs in {
        "svfnet.view_encoder": [torch.rand(3 * batch, 32, 32)],
        "svfnet.point_encoder": [points, order],
        "local_encoder.layers.0": [points[:, :128], points],
        "sdgs.0.structure.attention": [tokens, None, position],
        "sdgs.0.alignment.attention": [tokens, position],
    }.items():
        with torch.inference_mode():
            expected = plain.get_submodule(part)(*inputs)
            with torch.autocast("cpu"):
                found = packed.get_submodule(part)(*inputs)
        assert (found - expected).norm() < 0.02 * expected.norm(), part


@pytest.mark.parametrize("shape", [(1, 2, 40, 8), (2, 3, 1500, 8)])
def test_attention_in_blocks_is_attention(shape):
    projections = torch.randn(3, *shape)
    expected = torch.nn.functional.scaled_dot_product_attention(*projections)
    torch.testing.assert_close(_attention_in_blocks(*projections), expected, atol=1e-5, rtol=0)


def test_a_batch_that_runs_out_of_memory_is_split():
    network, points, context = load("default"), torch.rand(5, 512, 3), torch.zeros(5, 8)
    most = 5

    def allocate(module, inputs):
        if len(inputs[0]) > most:
            raise torch.OutOfMemoryError

    network.svfnet.register_forward_pre_hook(allocate)
    engine = Engine(network, torch.device("cpu"), bfloat16=False)
    whole, most = engine.run(points, context), 2
    torch.testing.assert_close(engine.run(points, context), whole, atol=2e-3, rtol=0)
    most = 0
    with pytest.raises(torch.OutOfMemoryError):
        engine.run(points, context)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_graphs_compute_what_the_cpu_does():
    engines = [
        Engine(load("default"), torch.device(name), bfloat16=False) for name in ("cpu", "cuda")
    ]
    for count in (1, 3, 70):
        inputs = torch.rand(count, 512, 3) * 2 - 1, torch.zeros(count, 8)
        on_cpu, on_gpu = (engine.run(*inputs)[..., :3] for engine in engines)
        assert chamfer(on_cpu, on_gpu).median() < 2e-3


def test_incompleteness_is_each_points_own_distance():
    points, partial = torch.tensor([[[0.0, 0, 0], [0.3, 0.4, 0]]]), torch.zeros(1, 1, 3)
    angles = torch.tensor([[0, 0], [2.5, 0.025]])
    expected = torch.cat([angles.sin(), angles.cos()], 1)
    torch.testing.assert_close(incompleteness_embedding(points, partial, 0.2, 4)[0], expected)


def test_path_selection_lies_between_its_paths():
    structure, alignment, queries = torch.randn(3, 2, 10, 16)
    selected = PathSelection(16, 0, 16)(structure, alignment, queries[:, 0], None)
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
        (lambda weights, about: about["config"].update(views="three"), "views is Literal"),
        (lambda weights, about: about.update(architecture="other"), "newer"),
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
