import geometry
import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from pointsea_ros import ops
from pointsea_ros.ops import plain
from pointsea_ros.ops.softmax import softmax


def clouds(*shape, seed=0):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize(("batch", "length", "count"), [(1, 1, 1), (3, 37, 37), (2, 1000, 128)])
def test_sampling_kernel_matches_its_twin(batch, length, count):
    points = clouds(batch, length, 3)
    assert torch.equal(ops.farthest_points(points, count), plain.farthest_points(points, count))


def test_sampling_takes_the_farthest_point_each_time():
    line = torch.tensor([0.0, 1, 2, 6, 10])[None, :, None] * torch.tensor([1.0, 0, 0])
    assert ops.farthest_points(line, 4).tolist() == [[0, 4, 3, 2]]


@pytest.mark.parametrize("search", [ops.neighbours, plain.neighbours])
@pytest.mark.parametrize(
    ("batch", "queries", "length", "channels", "count"),
    [
        (1, 1, 1, 3, 1),
        (1, 333, 101, 3, 16),
        (3, 50, 700, 3, 1),
        (2, 20, 40, 24, 4),
        (2, 1100, 4177, 3, 1),
    ],
)
def test_neighbours_match_a_kd_tree(search, batch, queries, length, channels, count):
    asked, points = clouds(batch, queries, channels), clouds(batch, length, channels, seed=1)
    ranks = range(1, count + 1)
    expected = [cKDTree(p).query(q, ranks)[1] for q, p in zip(asked, points, strict=True)]
    np.testing.assert_array_equal(search(asked, points, count), expected)


@pytest.mark.parametrize("scale", [(1, 1, 0), (0, 0, 0), (1e-3, 1, 1e3)])
def test_the_nearest_is_found_in_large_clouds_of_any_shape(scale):
    asked, points = 3 * clouds(1, 1200, 3) - 1, clouds(1, 4500, 3, seed=1) * torch.tensor(scale)
    expected = cKDTree(points[0]).query(asked[0])[0]
    np.testing.assert_allclose(ops.nearest(asked, points)[0][0], expected, rtol=1e-5)


@pytest.mark.parametrize("value", [torch.nan, torch.inf, 1e30])
def test_neighbours_stay_within_the_cloud_whatever_it_holds(value):
    found = ops.neighbours(clouds(1, 4, 3), torch.full((1, 5, 3), value), 3)
    assert 0 <= found.min() <= found.max() < 5


@pytest.mark.parametrize("shape", [(1, 1), (3, 5, 3), (70, 301)])
@pytest.mark.parametrize(("spread", "offset"), [(0, 0), (8, -4), (8, -300), (1e4, 0)])
def test_softmax_kernel_matches_its_twin(shape, spread, offset):
    scores = (spread * clouds(*shape) + offset).bfloat16()
    expected = scores.float().softmax(-1)
    torch.testing.assert_close(softmax(scores).float(), expected, rtol=0.005, atol=1e-20)


def test_too_many_neighbours_is_an_error():
    with pytest.raises(ValueError, match="5 neighbours among 4"):
        ops.neighbours(clouds(1, 4, 3), clouds(1, 4, 3), 5)


def test_chamfer_value_and_gradient():
    first, second = clouds(1, 30, 3).double().requires_grad_(), clouds(1, 50, 3, seed=1).double()
    expected = geometry.chamfer(first[0].detach(), second[0])
    assert ops.chamfer(first, second).item() == pytest.approx(expected)
    assert torch.autograd.gradcheck(lambda points: ops.chamfer(points, second), first)


def test_chamfer_gradient_is_finite_where_clouds_coincide():
    points = clouds(1, 10, 3).requires_grad_()
    ops.chamfer(points, points.detach()).backward()
    assert not points.grad.any()


def test_projection_shows_the_nearest_point_dilated():
    near_and_far = torch.tensor([[[-0.5, 0.4, 0.4], [0.5, 0.4, 0.4]]])
    front = ops.PROJECTIONS["dense"](near_and_far, ops.view_axes("dense", 3), torch.ones(3), 32, 5)[
        0, 0
    ]
    assert front[9, 9] == pytest.approx(1 - 0.8 * 0.25)  # up and to the left, at the near depth
    assert front.count_nonzero() == 7 * 7  # dilated to 5, then blurred by 1 each way


def exact_emd(first, second):
    distances = torch.cdist(first.double(), second.double()).numpy()
    return distances[linear_sum_assignment(distances)].mean()


@pytest.mark.parametrize("auction", [ops.search.auction, plain.auction])
@pytest.mark.parametrize(
    "other",
    [
        lambda points: clouds(*points.shape, seed=1),
        lambda points: points.flip(1) + 0.01 * clouds(*points.shape, seed=1),
        lambda points: points[:, :30].repeat(1, 5, 1),  # as a loader pads
        lambda points: points * torch.tensor([3, 0.1, 0]) + 5,
    ],
    ids=["unrelated", "nearly the same", "repeated", "flat and far"],
)
def test_emd_is_within_two_percent_of_an_exact_assignment(auction, other, monkeypatch):
    monkeypatch.setattr("pointsea_ros.ops.distances.auction", auction)
    first = clouds(2, 150, 3)
    found = ops.earth_movers(first, second := other(first)).numpy()
    ratios = found / [exact_emd(*pair) for pair in zip(first, second, strict=True)]
    assert ((ratios > 0.9999) & (ratios < 1.02)).all()


def test_emd_of_degenerate_clouds_and_its_gradient():
    points = clouds(1, 20, 3)
    assert ops.earth_movers(points, points.flip(1)) < 1e-5
    assert ops.earth_movers(torch.zeros(1, 9, 3), torch.zeros(1, 9, 3)) == 0
    one = torch.tensor([[[3.0, 4, 0]]], requires_grad=True)
    (distance := ops.earth_movers(one, torch.zeros(1, 1, 3))).backward()
    assert (distance.item(), one.grad.tolist()) == (5, [[pytest.approx([0.6, 0.8, 0])]])
    for wrong, message in ((points[:, :5], "equal"), (points * torch.nan, "finite")):
        with pytest.raises(ValueError, match=message):
            ops.earth_movers(points, wrong)
