"""The benchmarks' measures and losses, against values worked out separately."""

from math import exp

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import minimum_spanning_tree

from pointsea_ros.training.evaluation.cloud_metrics import Comparison, minimal_matching_distance
from pointsea_ros.training.evaluation.metrics import class_table
from pointsea_ros.training.paper_losses import expansion_penalty
from pointsea_ros.training.recipe import Recipe


def on_a_line(*places):
    return torch.tensor(places)[None, :, None] * torch.tensor([0.6, 0.8, 0])


# The result's distances are 0, 0.005 and 0.03, and the truth's are 0 and 0.03.
RESULT, TRUTH = on_a_line(0, 0.005, 0.1), on_a_line(0, 0.13)


def test_chamfer_distances_and_f_score():
    comparison = Comparison(RESULT, TRUTH)
    assert comparison.cd_l1().item() == pytest.approx((0.035 / 3 + 0.03 / 2) / 2)
    assert comparison.cd_l2().item() == pytest.approx(0.000925 / 3 + 0.0009 / 2, rel=1e-5)
    assert comparison.f_score().item() == pytest.approx(2 * (2 / 3 * 1 / 2) / (2 / 3 + 1 / 2))
    assert Comparison(RESULT, TRUTH + 1).f_score() == 0


def test_density_aware_chamfer_distance():
    forth = 1 - 3 / 2 * (1 / 2 + exp(-0.025) / 2 + exp(-0.9)) / 3
    back = 1 - 2 / 3 * (1 + exp(-0.9)) / 2
    assert Comparison(RESULT, TRUTH).dcd().item() == pytest.approx((forth + back) / 2, abs=1e-5)


def test_emd_matches_one_to_one_where_chamfer_would_not():
    assert Comparison(on_a_line(0.0, 1, 2), on_a_line(0.0, 0, 5)).emd().item() == pytest.approx(
        4 / 3
    )
    assert Comparison(RESULT, TRUTH).emd().item() == pytest.approx(0.03 / 2)  # thinned to its ends


def test_mmd_is_the_nearest_references_distance():
    references = torch.cat([on_a_line(float(shift), shift + 1) for shift in range(100, 1, -1)])
    assert minimal_matching_distance(on_a_line(0.0, 1)[0], references).item() == pytest.approx(5)


def test_class_scores():
    table = class_table("abc", np.array([[3, 1, 0], [2, 2, 0], [0, 0, 0]]))
    assert table == {
        "a": {"IoU": 50, "accuracy": 75},
        "b": {"IoU": 40, "accuracy": 50},
        "mean": {"IoU": 45, "accuracy": 62.5},
    }


def test_the_expansion_penalty_pulls_in_the_far_end_of_a_long_edge():
    element = on_a_line(0.0, 1, 2, 3, 9)[None].requires_grad_()
    (penalty := expansion_penalty(element)).backward()
    assert penalty.item() == pytest.approx(6 / 5)
    torch.testing.assert_close(element.grad[0], on_a_line(0, 0, 0, 0, 1 / 5))


def test_the_expansion_penalty_uses_the_minimum_spanning_tree():
    elements = torch.rand(1, 3, 20, 3, generator=torch.Generator().manual_seed(0)) ** 3
    trees = [minimum_spanning_tree(torch.cdist(e, e).numpy()).data for e in elements[0]]
    long_edges = sum(edges[edges >= 1.5 * edges.mean()].sum() for edges in trees)
    assert expansion_penalty(elements).item() == pytest.approx(long_edges / 60, rel=1e-5)


def test_the_papers_schedule():
    recipe = Recipe(benchmark="pcn", scans=40_000, epochs=400, decay_epochs=40, decay_factor=0.7)
    rates = [recipe.rate_at(seen) / recipe.learning_rate for seen in (3999, 4000, 39_999)]
    assert rates == pytest.approx([1, 0.7, 0.7**9])
