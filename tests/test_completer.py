import subprocess
import sys

import numpy as np
import pytest
from geometry import chamfer, gaps
from scipy.spatial.transform import Rotation

from pointsea_ros.completion import Status
from pointsea_ros.completion.box import fit_box
from pointsea_ros.completion.frame import observe

TURN = Rotation.from_rotvec([0.4, -1.9, 0.8]).as_matrix()
UTM = np.array([691_000.0, 5_335_000.0, 520.0])
# The carton's points lie about 3 mm apart, so two samplings of it differ by about half of that.
SAMPLING_NOISE = 0.0015


def test_a_box_comes_back_whole(completer, carton):
    points, up, truth = carton
    result = completer.complete(points, up=up)
    assert result.status == Status.COMPLETED == "completed"
    assert chamfer(result.points, truth) < 0.5 * chamfer(points, truth)
    assert len(result.points) >= 4096
    assert gaps(result.points[result.observed], points).max() == 0
    assert np.quantile(gaps(points, result.points[result.observed]), 0.99) < 0.005
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()

    np.testing.assert_allclose(np.linalg.norm(result.normals, axis=1), 1, atol=1e-3)
    outward = np.einsum("nd,nd->n", result.normals, result.points - truth.mean(0)) > 0
    assert outward.mean() > 0.9
    true_box = fit_box(truth, up)
    np.testing.assert_allclose(result.box.center, true_box.center, atol=0.01)
    np.testing.assert_allclose(result.box.size, true_box.size, atol=0.02)
    np.testing.assert_allclose(result.box.rotation[:, 2], up, atol=1e-6)


@pytest.mark.parametrize("sensor_known", [True, False])
@pytest.mark.parametrize("up_known", [True, False])
def test_the_frame_turns_with_the_cloud(carton, sensor_known, up_known):
    points, up, _ = carton
    shuffled = np.random.default_rng(0).permutation(points.astype(float))
    first, second = (
        observe(
            cloud @ turn.T + shift,
            shift if sensor_known else None,
            turn @ up if up_known else None,
            512,
        )
        for cloud, turn, shift in ((points, np.eye(3), np.zeros(3)), (shuffled, TURN, UTM))
    )
    np.testing.assert_allclose(first.points, second.points, atol=1e-4)
    np.testing.assert_allclose(first.context, second.context, atol=1e-4)


def test_the_result_is_the_same_in_any_frame_order_and_batch(completer, carton, scene):
    points, up, _ = carton
    plain = completer.complete(points, up=up)
    np.testing.assert_array_equal(completer.complete(points, up=up).points, plain.points)

    moved = completer.complete(points[::-1] @ TURN.T + UTM, UTM, TURN @ up)
    assert (plain.points.dtype, moved.points.dtype) == (np.float32, np.float64)
    assert chamfer((moved.points - UTM) @ TURN, plain.points) < SAMPLING_NOISE

    batch = [scene.points[scene.instances == 2], points[:3], points]
    shared = completer.complete_many(batch, up=[None, None, up])[2]
    assert chamfer(shared.points, plain.points) < SAMPLING_NOISE


def test_misses_repeats_and_strays_do_not_matter(completer, carton):
    points, up, truth = carton
    misses = np.array([[np.nan, 1, 1], [0, 0, 0], [1, np.inf, 1]] * 300, "f4")
    clean = completer.complete(points, up=up).points
    padded = completer.complete(np.vstack([misses, points, points[:700]]), up=up).points
    assert chamfer(padded, clean) < SAMPLING_NOISE

    strays = points[::100] + np.random.default_rng(0).normal(0, 0.4, points[::100].shape)
    assert gaps(completer.complete(np.vstack([points, strays]), up=up).points, truth).max() < 0.04


def test_a_sensor_that_cannot_be_right_counts_as_unknown(completer, carton):
    for points in (carton[0] - carton[0].mean(0), carton[0] + UTM):
        unknown = completer.complete(points, sensor=None)
        np.testing.assert_array_equal(completer.complete(points).points, unknown.points)


def sheet(width, depth, noise=0.0):
    rng = np.random.default_rng(0)
    flat = np.c_[rng.uniform(0, (width, depth), (3000, 2)), rng.normal(1, noise, 3000)]
    return flat @ TURN.T


@pytest.mark.parametrize(
    ("points", "status"),
    [
        (np.empty((0, 3)), "too_few_points"),
        (np.ones((1, 3)), "too_few_points"),
        (np.ones((500, 3)), "too_few_points"),
        (sheet(1, 1)[:10], "too_few_points"),
        (sheet(1.2, 0.7, 0.003), "flat"),
        (sheet(4, 2.5, 0.02), "flat"),
        (sheet(0.2, 0), "flat"),
        (sheet(0.001, 0.001, 0.0003), "too_small"),
        (sheet(120, 80, 20), "too_large"),
    ],
)
def test_what_is_no_object_comes_back_unchanged(completer, points, status):
    result = completer.complete(np.vstack([points, [[np.nan] * 3]]))
    assert result.status == status
    np.testing.assert_array_equal(result.points, points)
    assert result.observed.all()
    assert result.score == 0
    assert np.linalg.det(result.box.rotation) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(40))
def test_degenerate_clouds_give_finite_results(completer, seed):
    rng = np.random.default_rng(seed)
    spread = rng.choice([0, 1e-7, 1e-3, 0.05, 0.05, 2], 3)
    points = rng.normal(0, spread, (rng.choice([16, 17, 40, 600]), 3))
    points = (points.round(rng.choice([2, 9])) + rng.choice([0, 1, 1e4])).astype(
        rng.choice(["f4", "f8"])
    )
    up = (None, (0, 0, 1), points[0] + 1)[seed % 3]
    result = completer.complete(points, sensor=None if seed % 2 else (0, 0, -3), up=up)
    for field in (result.points, result.normals, result.confidence, result.box.size):
        assert np.isfinite(field).all()
        assert field.dtype == points.dtype


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": np.ones((3, 100))}, r"\(N, 3\)"),
        ({"points": [["a", "b", "c"]]}, "numbers"),
        ({"sensor": (0, 0)}, "sensor must be three"),
        ({"sensor": (0, np.nan, 0)}, "sensor must be three"),
        ({"up": (0, 0, 0)}, "pass None"),
        ({"up": [(0, 0, 1)] * 2}, "2 entries for 1"),
    ],
)
def test_bad_arguments_are_named(completer, arguments, message):
    with pytest.raises(ValueError, match=message):
        completer.complete(**{"points": np.ones((5, 3))} | arguments)


AFTER_WARM_UP = """
import gc, itertools, numba, numpy as np
from pointsea_ros.completion import Completer
from pointsea_ros.training.tabletop import table_scene

completer, scene = Completer(device="cpu"), table_scene(seed=3, width=320, height=240)
completer.warm_up()
kernels = [k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher]
compiled = [kernel.signatures for kernel in kernels]

carton, table = scene.points[scene.instances == 1], scene.points[scene.instances == 0]
clouds = [carton[:: len(carton) // count][:count] for count in (1, 2, 16, 17, 600)]
ups = None, scene.camera_pose[2, :3], scene.camera_pose.astype("f4")[2, :3], (0, -1, 0)
for kind, layout, up in itertools.product(("f2", "f4", ">f8"), "CF", ups):
    given = [cloud.astype(kind, layout) for cloud in (table, *clouds, carton[:0], carton)]
    for cloud in given:
        cloud.flags.writeable = layout == "C"
    completer.complete_many(given[1:], up=up, background=given[0])
print([kernel for kernel, before in zip(kernels, compiled) if kernel.signatures != before])
"""


def test_no_input_waits_for_the_compiler_after_warming_up():
    """In a new process, since the other tests have compiled whatever they needed."""
    run = subprocess.run([sys.executable, "-c", AFTER_WARM_UP], capture_output=True, text=True)
    assert run.stdout == "[]\n", run.stderr
