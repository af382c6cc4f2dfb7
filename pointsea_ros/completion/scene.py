"""One depth view of a room in, the whole labelled scene out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.completion.background import seen_through
from pointsea_ros.completion.frame import Observation
from pointsea_ros.completion.inference import Output, predict
from pointsea_ros.completion.scene_frame import even_sample, observe_scene
from pointsea_ros.completion.screening import Slab, direction, distinct, one_each, valid_points
from pointsea_ros.completion.upright import possible_ups
from pointsea_ros.models import Engine, PointSea, choose_device, load

_FEWEST_POINTS = 200
_ROOM_METRES = (0.5, 16.0)
_LABEL_NEIGHBOURS = 4
_LABEL_CELL_METRES = 0.04


@dataclass(frozen=True)
class CompletedScene:
    points: Array  # (M, 3)
    labels: Array  # (M,) indices into `class_names`
    class_names: tuple[str, ...]
    confidence: Array  # (M,) the chance of being within 10 cm of a surface of that class
    observed: Array  # (M,) bool: one of the input's own points
    up: Array  # (3,) as given, or as found

    def label(self, points: ArrayLike) -> tuple[Array, Array]:
        """The class and confidence of each of (N, 3) finite points, such as the whole input."""
        cloud = np.asarray(points)
        cells = ((cloud - self.points[0]) / _LABEL_CELL_METRES + (1 << 19)).astype(np.int64)
        _, firsts, of_point = np.unique(
            cells @ (1 << 42, 1 << 21, 1), return_index=True, return_inverse=True
        )
        nearest = KDTree(self.points).query(cloud[firsts])[1][of_point]
        return self.labels[nearest], self.confidence[nearest]


class SceneCompleter:
    """Completes rooms with a shipped model (by name) or one from `pointsea train` (by path)."""

    def __init__(self, model: str | Path = "scene", device: str = "auto") -> None:
        network = load(model)
        if not isinstance(network, PointSea) or not network.config.class_names:
            raise ValueError(f"{model} is an object model: it cannot label a scene")
        if network.config.convention:
            raise ValueError(f"{model} knows only {network.config.convention}'s scenes, not scans")
        self.config, self.class_names = network.config, network.config.class_names
        self.device = choose_device(device)
        self._engine = Engine(network, self.device)

    def complete(
        self, points: ArrayLike, sensor: ArrayLike | None = (0, 0, 0), up: ArrayLike | None = None
    ) -> CompletedScene:
        """Complete everything in the view's frustum, from (N, 3) points in metres, in any frame.

        `sensor` is a position and `up` a direction in that frame; None means unknown. A scan that
        is no room is a ValueError.
        """
        cloud = valid_points(points)
        [eye], [vertical] = one_each("sensor", sensor, 1), one_each("up", up, 1)
        count = self.config.input_points
        measured = distinct(cloud[:: len(cloud) // (16 * count) + 1].astype(float))
        _require_a_room(measured)
        sample = even_sample(measured, count)
        if eye is not None and np.linalg.norm(sample.mean(0) - eye) > _ROOM_METRES[1]:
            eye = None  # a map's origin, not a camera

        ups, priors = (
            possible_ups(sample, eye) if vertical is None else ([direction(vertical)], [0])
        )
        views = [observe_scene(sample, eye, candidate, count) for candidate in ups]
        outputs = predict(self._engine, views)
        # The network is taught to distrust a room that lies on its side.
        best = int(np.argmax(np.add([output.confidence.mean() for output in outputs], priors)))
        return self._scene(
            sample, measured, eye, ups[best], views[best], outputs[best], cloud.dtype
        )

    def _scene(
        self,
        sample: Array,
        measured: Array,
        eye: Array | None,
        up: Array,
        seen: Observation,
        output: Output,
        dtype: np.dtype,
    ) -> CompletedScene:
        """The sample, labelled by the predictions around it, and the predictions that can be."""
        guessed = seen.frame.from_model(output.points)
        near = KDTree(guessed).query(sample, _LABEL_NEIGHBOURS)[1]
        possible = np.ones(len(guessed), bool)
        if eye is not None:
            possible = ~seen_through(guessed, measured, eye, 2 * seen.frame.scale)
        classes = np.concatenate([output.classes[near].mean(1), output.classes[possible]])
        is_there = np.concatenate([np.ones(len(sample)), output.confidence[possible]])
        return CompletedScene(
            points=np.concatenate([sample, guessed[possible]]).astype(dtype),
            labels=classes.argmax(1),
            class_names=self.class_names,
            confidence=(is_there * classes.max(1)).astype(dtype),
            observed=np.arange(len(classes)) < len(sample),
            up=up.astype(dtype),
        )


def _require_a_room(points: Array) -> None:
    if len(points) < _FEWEST_POINTS:
        raise ValueError(
            f"{len(points)} valid points are too few for a room: it takes {_FEWEST_POINTS}"
        )
    across = 2 * Slab.fit(points).half_sizes[2]
    if not _ROOM_METRES[0] <= across <= _ROOM_METRES[1]:
        cause = "a street, or in millimetres" if across > _ROOM_METRES[1] else "one object"
        raise ValueError(
            f"the scan is {across:.3g} m across, which is no room ({cause}?): "
            "objects and streets are for completion_node and `pointsea complete`"
        )
