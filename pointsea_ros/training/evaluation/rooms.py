"""Scores a scene model: on generated rooms of held-out furniture, and on real depth frames."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from pointsea_ros.completion import SceneCompleter
from pointsea_ros.io.datasets.depth_frames import read_depth_frames
from pointsea_ros.io.datasets.sequence import LINK_IN_OPTICAL
from pointsea_ros.io.depth import in_metres, unproject
from pointsea_ros.training.corpus import split_shapes
from pointsea_ros.training.evaluation.metrics import Table, class_table, gaps
from pointsea_ros.training.recipe import Recipe
from pointsea_ros.training.rooms.furnishings import Furnishings
from pointsea_ros.training.rooms.room import UP
from pointsea_ros.training.rooms.views import BuiltRoom

_ROOMS, _SEED = 200, 2**32 + 1  # neither a run's seed nor its validation's
_HIDDEN_METRES = 0.1


def score_rooms(completer: SceneCompleter, meshes: Path, cache: Path) -> dict[str, Table]:
    names = completer.class_names
    furnishings = Furnishings(split_shapes(Recipe(str(meshes)), completer.config, cache)[1], names)
    confusion, distances, upright = np.zeros((len(names),) * 2, int), [], []
    for number in range(_ROOMS):
        rng = np.random.default_rng([_SEED, number])
        points, sensor, truth = BuiltRoom(furnishings, rng).view(rng, columns=160)
        scene = completer.complete(points, sensor, UP)
        true_labels = truth[KDTree(truth[:, :3]).query(scene.points)[1], 6].astype(int)
        np.add.at(confusion, (true_labels, scene.labels), 1)
        before = gaps(truth[:, :3], points)
        hidden = before > _HIDDEN_METRES
        distances.append(np.array([before[hidden], gaps(truth[hidden, :3], scene.points)]))
        # In a frame that gives no hint of up.
        turn = np.linalg.qr(rng.standard_normal((3, 3)))[0]
        upright.append(completer.complete(points @ turn, sensor @ turn).up @ (UP @ turn) > 0.98)

    geometry = _closer(np.hstack(distances)) | {"up found": float(np.mean(upright))}
    return {"classes": class_table(names, confusion), "geometry": {"hidden surface": geometry}}


def score_blanked(completer: SceneCompleter, folder: Path) -> dict[str, Table]:
    """A quarter of each frame is blanked: its middle, or each of its quadrants in turn."""
    if not (sequence := read_depth_frames(folder)):
        raise ValueError(f"{folder} has no depth frames")
    distances: dict[str, list[np.ndarray]] = {"middle": [], "quadrant": []}
    for number, sweep in enumerate(sequence.sweeps()):
        assert sweep.depth is not None and sweep.intrinsics is not None
        points = unproject(in_metres(sweep.depth), sweep.intrinsics)
        up = None if sweep.pose is None else (sweep.pose @ LINK_IN_OPTICAL.T)[2, :3]
        where = np.indices(sweep.depth.shape).reshape(2, -1).T / sweep.depth.shape
        middles = {"middle": (0.5, 0.5), "quadrant": 0.25 + 0.5 * np.array(divmod(number % 4, 2))}
        for name, middle in middles.items():
            blank, valid = (np.abs(where - middle) < 0.25).all(1), np.isfinite(points[:, 2])
            shown, blanked = points[valid & ~blank], points[valid & blank][::20]
            scene = completer.complete(shown, up=up)
            distances[name].append(np.array([gaps(blanked, shown), gaps(blanked, scene.points)]))
    return {"blanked": {name: _closer(np.hstack(parts)) for name, parts in distances.items()}}


def _closer(distances: np.ndarray) -> dict[str, float]:
    before, after = distances.mean(1).tolist()
    return {
        "to the input, cm": 100 * before,
        "to the result, cm": 100 * after,
        "ratio": after / before,
    }
