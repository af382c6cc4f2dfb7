import numpy as np
import pytest
from geometry import chamfer

from pointsea_ros.completion.background import find_support, seen_through


def wall(depth, half_width):
    x, y = np.meshgrid(*[np.linspace(-half_width, half_width, 300)] * 2)
    return np.c_[x.ravel(), y.ravel(), np.full(x.size, depth)]


def test_only_space_that_rays_crossed_is_free():
    far, occluder = wall(2, 0.4), wall(0.5, 0.02)
    returns = np.vstack([far[np.abs(far[:, :2]).max(1) > 0.08], occluder])
    beside_behind_beyond_unlit = np.array([[0.1, 0, 1], [0, 0, 1], [0.2, 0, 2.1], [-0.3, 0, 1]])
    free = seen_through(beside_behind_beyond_unlit, returns, np.zeros(3), size=0.5)
    assert free.tolist() == [True, False, False, False]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_absurd_returns_and_any_float_type_change_nothing():
    points = np.array([[0.1, 0, 1], [-0.1, 0, 2.5]], np.float32)
    absurd = [[1e308, -1e308, 1e308], [0, 1e300, -1e300], [np.nan] * 3]
    returns = np.asfortranarray(np.vstack([wall(2, 0.4), absurd]))
    assert seen_through(points, returns, np.zeros(3, int), size=0.5).tolist() == [True, False]


def test_the_table_gives_up_and_a_floor_for_the_prediction(completer, scene, carton):
    points, up, truth = carton
    table = scene.points[scene.instances == 0]
    result = completer.complete(points, background=table)
    assert result.box.rotation[:, 2] @ up > 0.999
    assert (result.points @ up).min() > (truth @ up).min() - 0.005
    assert chamfer(result.points, truth) < 0.5 * chamfer(points, truth)


def test_a_support_lies_under_the_object_and_may_touch_it(scene, carton):
    points, up, _ = carton
    table = scene.points[scene.instances == 0]
    table = table[np.isfinite(table[:, 0])]
    assert find_support(points, table, None).touches
    assert not find_support(points + 0.05 * up, table, None).touches
    # Beyond the table's edge, what the table hides of it may go on downwards.
    assert not find_support(points + 0.25 * scene.camera_pose[0, :3], table, None)
