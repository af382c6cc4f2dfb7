"""The papers' protocols and recipes, on miniature data sets."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import miniatures
import numpy as np
import pytest
import torch
import yaml
from conftest import ROOT
from geometry import gaps
from miniatures import CAR, ellipsoid, write

from pointsea_ros.completion import Completer
from pointsea_ros.models import PRESETS, describe
from pointsea_ros.training.benchmarks import BENCHMARKS, Pairs

SMALL = replace(PRESETS["pcn"], input_points=256)
RECIPES = ROOT / "config/recipes"
# The recipes' own networks take a CPU seconds a step.
SMALL_POINTSEA = [
    *("input_points=512", "view_resolution=32", "seed_points=64", "local_points=64"),
    *("sdg_widths=[32,32]", "feedforward_width=32", "coarse_width=32", "coarse_token_width=4"),
    *("abstractions=[[32,4,16,16]]", "fusion_widths=[32,32]", "pretrained=false"),
]
SMALL_3DPCTN = ["input_points=256", "decoder_widths=[32,16]", "feature_width=64", "dropout=0"]


def opened(name, folder, split="test"):
    return BENCHMARKS[name](miniatures.make(name, folder), split)


def first_tests(benchmark, config=SMALL):
    return benchmark.tests(benchmark.items[0], config, np.random.default_rng(0))


def sets(changes):
    return [word for change in changes for word in ("--set", change)]


@pytest.mark.parametrize(("name", "views"), [("pcn", 8), ("projected", 16)])
def test_training_draws_every_view_and_testing_takes_the_first(name, views, tmp_path):
    config, lowest = replace(SMALL, input_points=400), miniatures.view(0)[:, 1].min()
    pairs = Pairs(opened(name, tmp_path, "train"), config, seed=0)
    drawn = [pairs[index] for index in range(150)]
    assert {round(1000 * (pair.partial[:, 1].min() - lowest)) for pair in drawn} == set(
        range(views)
    )
    assert {np.sign(pair.partial[:, 0].mean()) for pair in drawn} == {-1, 1}

    benchmark = opened(name, tmp_path)
    assert [item.category for item in benchmark.items] == ["airplane", "car"]
    [pair] = first_tests(benchmark, config)[""]
    np.testing.assert_array_equal(pair.partial, np.resize(miniatures.view(0), (400, 3)))
    np.testing.assert_array_equal(pair.truth, ellipsoid(1024, 0.05 * (name == "projected")))


def test_pcn_keeps_to_its_list(tmp_path):
    write(tmp_path / "PCN.json", json.dumps([{"taxonomy_id": CAR, "test": ["x9-f0c2"]}]))
    assert [item.category for item in opened("pcn", tmp_path).items] == ["car"]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("pcn", "PCN.json"),
        ("shapenet-part", "synsetoffset2category.txt"),
        ("ssc-pc", "test_database.yaml"),
    ],
)
@pytest.mark.parametrize("content", ["[1,", "[{}]"])
def test_a_damaged_list_is_named(name, path, content, tmp_path):
    write(miniatures.make(name, tmp_path) / path, content)
    with pytest.raises(ValueError, match=f"{path} is not the list"):
        BENCHMARKS[name](tmp_path, "test")


def test_shapenet55_removes_what_is_nearest_each_corner(tmp_path):
    levels = first_tests(opened("shapenet55", tmp_path), replace(SMALL, input_points=1024))
    assert {level: len(pairs) for level, pairs in levels.items()} == {"S": 8, "M": 8, "H": 8}
    for level, kept in (("S", 768), ("M", 512), ("H", 256)):
        partial, truth, *_ = levels[level][0]
        np.testing.assert_allclose(truth, ellipsoid(1024) / 0.4, atol=2e-3)
        stayed, from_corner = gaps(truth, partial) == 0, np.linalg.norm(truth - 1, axis=1)
        assert stayed.sum() == kept
        assert from_corner[stayed].min() > from_corner[~stayed].max()


def test_shapenet_part_cuts_out_a_sphere(tmp_path):
    benchmark = opened("shapenet-part", tmp_path)
    assert [item.category for item in benchmark.items] == ["airplane", "car"]
    [pair] = first_tests(benchmark, PRESETS["3dpctn-sae"])["r=0.35"]
    assert [len(cloud) for cloud in pair[:3]] == [2048, 2048, 1024]
    assert np.linalg.norm(pair.truth, axis=1).max() == pytest.approx(1, abs=0.01)
    assert not gaps(pair.truth, np.vstack([pair.partial, pair.missing])).any()
    reach = np.linalg.norm(pair.missing[:, None] - pair.missing, axis=2).max(1)
    assert ((reach <= 0.35) & (gaps(pair.missing, pair.partial) > 0.35)).any()


def test_mesh_crops_test_on_held_out_meshes_with_y_up(tmp_path):
    benchmark = opened("mesh-crops", tmp_path)
    assert [item.category for item in benchmark.items] == ["lamp"]
    assert [item.category for item in opened("mesh-crops", tmp_path, "train").items] == [
        "chair",
        "table",
    ]
    assert np.ptp(first_tests(benchmark)["r=0.35"][0].truth, axis=0).argmax() == 1


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("ssc-pc", ["bathtub", "floor", "wall", "wall"]),
        ("nyucad-pc", [None, "ceiling", "objects", None]),
    ],
)
def test_scenes_have_their_own_classes(name, classes, tmp_path):
    benchmark = opened(name, tmp_path)
    [pair] = first_tests(benchmark)[""]
    assert [benchmark.class_names[n] if n >= 0 else None for n in pair.labels[:4]] == classes


def test_an_epoch_shows_each_shape_once(tmp_path):
    pairs = Pairs(opened("mesh-crops", tmp_path, "train"), SMALL, seed=0)
    pairs.benchmark.draw = lambda item, *_: item.category
    epochs = [(pairs[index], pairs[index + 1]) for index in range(0, 20, 2)]
    assert set(epochs) == {("chair", "table"), ("table", "chair")}


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        *((path.name, sets(SMALL_POINTSEA)) for path in sorted(RECIPES.glob("pointsea-*"))),
        ("pointsea-shapenet55.yaml", ["--preset", "shapenet55-missing", *sets(SMALL_POINTSEA)]),
        ("3dpctn.yaml", sets(SMALL_3DPCTN)),
        ("3dpctn.yaml", ["--preset", "3dpctn-mre", *sets([*SMALL_3DPCTN, "refiner=false"])]),
        *((path.name, []) for path in sorted(RECIPES.glob("small-*"))),
    ],
)
def test_each_recipe_trains_scores_and_completes(pointsea, tmp_path, carton, recipe, options):
    name = yaml.safe_load((RECIPES / recipe).read_text())["benchmark"]
    data, model = miniatures.make(name, tmp_path / "data"), tmp_path / "run/model.safetensors"
    length = "--scans", 6, "--batch-size", 2
    status, said = pointsea(
        "train", data, "--recipe", RECIPES / recipe, "-o", model.parent, *length, *options
    )
    assert (status, describe(model)["training"]["scans"]) == (0, 6), said

    status, said = pointsea(
        "eval", data, "--benchmark", name, "--model", model, "-o", tmp_path / "s.json"
    )
    table, *classes = json.loads((tmp_path / "s.json").read_text()).values()
    assert set(BENCHMARKS[name].metrics) <= set(table["mean of shapes"])
    assert all(np.isfinite(list(row.values())).all() for row in table.values())
    assert "mean of categories" in said
    if BENCHMARKS[name].class_names:
        assert len(classes[0]) == {"ssc-pc": 3, "nyucad-pc": 2}[name] + 1
    else:
        assert Completer(model).complete(carton[0]).was_completed


def test_the_table_has_the_scores_that_the_shapes_give(pointsea, spot_model, tmp_path):
    data = miniatures.pcn(tmp_path / "pcn")
    pointsea("eval", data, "--benchmark", "pcn", "--model", spot_model, "-o", tmp_path / "s.json")
    table = json.loads((tmp_path / "s.json").read_text())["pcn: shape"]
    partial, truth = np.resize(miniatures.view(0), (512, 3)), ellipsoid(1024)
    result = np.vstack([partial, np.tile((0.5, 0.1, -0.25), (512, 1))])
    for row, cloud in (
        ("car", result),
        ("mean of shapes", result),
        ("the input, by shapes", partial),
    ):
        expected = 500 * (gaps(cloud, truth).mean() + gaps(truth, cloud).mean())
        assert table[row]["CD-L1"] == pytest.approx(expected, rel=1e-3)


def test_epochs_sweeps_and_perturbed_views(pointsea, tmp_path):
    data, model = miniatures.shapenet_part(tmp_path / "data"), tmp_path / "run/model.safetensors"
    pointsea(
        "train",
        data,
        "--benchmark",
        "shapenet-part",
        "-o",
        model.parent,
        *sets(["epochs=3", "upsampling=[2,2]"]),
    )
    assert describe(model)["training"]["scans"] == 6

    def scores(*options):
        output = "-o", tmp_path / "s.json", "--overwrite"
        pointsea("eval", data, "--benchmark", "shapenet-part", "--model", model, *output, *options)
        return json.loads(output[1].read_text())["data: shape"]

    holes = scores("--sweep")["the input, by shapes"]
    assert holes["CD-L2 r=0.25"] < holes["CD-L2 r=0.4"] < holes["CD-L2 r=0.55"]
    assert scores("--perturb-views", 0, 0) == scores() != scores("--perturb-views", 0.2, 20)


def test_real_cars_are_posed_by_their_boxes_and_scored_by_mmd(pointsea, spot_model, tmp_path):
    # 4 m long, heading along y, and a point at its nose.
    corners = [(x, y, z) for z in (0, 2) for x, y in ((9, 3), (11, 3), (11, 7), (9, 7))]
    write(tmp_path / "kitti/bboxes/frame_0_car_0.txt", np.array(corners))
    write(tmp_path / "kitti/cars/frame_0_car_0.pcd", np.array([[10, 7, 1]], "f4"))
    for name, shift in (("near", 0.1), ("far", 0.2)):
        write(
            tmp_path / f"cars/{name}.pcd", np.array([[0.5 + shift, 0, 0], [0.5, 0.1, -0.25]], "f4")
        )
    options = "--benchmark", "real-scans", "--references", tmp_path / "cars", "--model", spot_model
    assert "| 1 scans           | 10.0" in pointsea("eval", tmp_path / "kitti", *options)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--benchmark", "pcm"], "no benchmark 'pcm' among pcn"),
        (["train", "--benchmark", "pcn", "--preset", "3dpctn-sae"], "learns from crops"),
        (["train", "--preset", "3dpctn-sae"], "learns from a benchmark"),
        (["train", "--benchmark", "pcn", "--set", "veiws=6"], "no setting 'veiws'"),
        (["train", "--benchmark", "pcn", "--set", "fusion=late"], "fusion is Literal['both'"),
        (["train", "--benchmark", "pcn", "--set", "upsampling=[32]"], "list each SDG"),
        (["train", "--benchmark", "pcn", "--set", "timm_backbone=x"], "timm has no model 'x'"),
        (["train", "--benchmark", "pcn", "--set", "batch_size=0"], "at least 1"),
        (["train", "--benchmark", "pcn", "--warm-start", "default"], "makes its own frame"),
        (["train", "--benchmark", "shapenet55"], "train.txt"),
        (["eval", "--benchmark", "pcn"], "makes its own frame"),
        (["eval", "--benchmark", "pcn", "--sweep"], "--sweep is for"),
    ],
)
def test_mistakes_are_named(pointsea, tmp_path, arguments, message):
    status, said = pointsea(*arguments, miniatures.pcn(tmp_path / "data"), "-o", tmp_path / "out")
    assert (status, message in said, (tmp_path / "out").exists()) == (1, True, False), said


def in_a_team(*arguments, program=("-m", "pointsea_ros.cli")):
    launcher = "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"
    port = "--master-port", 20000 + os.getpid() % 9000
    command = sys.executable, *launcher, *port, *program, *arguments
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    run = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_a_team_leaves_no_thread_to_abort_the_exit(tmp_path):
    script = tmp_path / "member.py"
    script.write_text(
        "import pathlib, torch\n"
        "from pointsea_ros.training import team\n"
        "with team.joined(torch.device('cpu')):\n"
        "    torch.optim.AdamW(torch.nn.Linear(1, 1).parameters())\n"
        "    team.total(torch.ones(1))\n"
        "print([name.read_text() for name in pathlib.Path('/proc/self/task').glob('*/comm')])\n"
    )
    threads = in_a_team(program=[script])
    assert threads.count("python") >= 2 and "gloo" not in threads


@pytest.mark.parametrize("benchmark", ["nyucad-pc", None])
def test_two_processes_compute_what_one_does(pointsea, tmp_path, monkeypatch, benchmark):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    data = miniatures.make(benchmark or "mesh-crops", tmp_path / "data")
    # One step of three scans, which two cannot share evenly. Adam's first moment is the gradient.
    changes = sets(["optimiser=adam", "bfloat16=false", "gradient_limit=0", "generated=0"])
    # Rounding can tip a ReLU that a depth map's whole background sits on. This seed has none.
    run = "train", data, "--scans", 3, "--device", "cpu", "--seed", 1, *changes
    run += ("--benchmark", benchmark) if benchmark else ()
    pointsea(*run, "-o", tmp_path / "one")
    assert in_a_team(*run, "-o", tmp_path / "two").count("wrote") == 1

    one, two = (torch.load(tmp_path / name / "checkpoint.pt") for name in ("one", "two"))
    alone, together = (
        torch.cat(
            [moments["exp_avg"].flatten() for moments in run["optimisers"][0]["state"].values()]
        )
        for run in (one, two)
    )
    assert (alone - together).norm() < 1e-3 * alone.norm()
    for name in (name for name in one["network"] if "running" in name):
        torch.testing.assert_close(one["network"][name], two["network"][name], atol=1e-5, rtol=1e-4)

    if benchmark:
        score = (
            "eval",
            data,
            "--benchmark",
            benchmark,
            "--model",
            tmp_path / "one/model.safetensors",
        )
        score += "--device", "cpu"
        assert in_a_team(*score) == pointsea(*score)[1]
