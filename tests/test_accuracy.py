"""The shipped model, and the measures that score it."""

import json
import runpy

import numpy as np
import pytest

from pointsea_ros.io.files import read_cloud
from pointsea_ros.training.evaluation import metrics


def test_measures_match_values_worked_out_separately():
    assert metrics.f_score(np.array([0, 0, 0, 1]), np.array([0, 1]), 0.5) == pytest.approx(0.6)
    right = np.array([False, True, False, True])
    assert metrics.auroc(np.array([0.1, 0.4, 0.5, 0.9]), right) == 0.75
    assert metrics.calibration_error(np.array([0.25, 0.25, 0.95, 0.95]), right) == pytest.approx(
        0.35
    )
    half = np.repeat([[0, -1, -1], [1, 1, 1]], 50, axis=0)
    assert metrics.bounds_overlap(half, np.full(3, 2.0)) == 0.5


def test_the_shipped_model_by_the_independent_scorer(data, completer):
    scorer = runpy.run_path(str(data / "scans/score.py"))
    scores = scorer["evaluate"](
        data / "scans/val.npz", lambda points, up: completer.complete(points, up=up).points
    )
    for group, limit in {"tabletop": 17.5, "furniture": 23, "vehicle": 15}.items():
        assert scores[group][0] <= limit


@pytest.mark.parametrize("known", [{}, {"up": (0, 0, 1)}, {"sensor": None}], ids=str)
def test_a_real_lamp_post_stays_thin(data, completer, known):
    scan = read_cloud(data / "real/clouds/lamppost.pcd").points
    whole = completer.complete(scan, **known).points
    assert np.quantile(metrics.gaps(whole, scan), 0.9) < 0.3


def test_eval_on_real_scans(pointsea, data, tmp_path):
    sets = data / "scans/real_depth.npz", data / "real/kitti"
    assert pointsea("eval", *sets, "-o", tmp_path / "scores.json")[0] == 0
    depth, _, cars = json.loads((tmp_path / "scores.json").read_text()).values()
    assert depth["input"]["CD"] == pytest.approx(55.3, abs=0.05)
    assert depth["model, no up or sensor"]["CD"] < 0.75 * depth["input"]["CD"]
    assert cars["model"]["IoU"] > cars["input"]["IoU"] + 0.1


def test_completion_buys_grasps_and_halves_the_centres_error(pointsea, data, tmp_path):
    pointsea("eval", data / "scans/val.npz", "--grasps", "-o", tmp_path / "scores.json")
    [table] = json.loads((tmp_path / "scores.json").read_text()).values()
    assert table["model"]["centre error, mm"] < table["partial cloud"]["centre error, mm"] / 2
    assert table["model"]["valid grasps"] > table["convex hull"]["valid grasps"]
    assert table["true shape"]["valid grasps"] > 0.95
