"""Partial objects in, whole objects out."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pointsea_ros.arrays import Array
from pointsea_ros.completion.background import Plane, below, find_support, seen_through
from pointsea_ros.completion.box import fit_box
from pointsea_ros.completion.frame import CONTEXT_SIZE, Observation, observe, spread_sample
from pointsea_ros.completion.inference import Output, predict
from pointsea_ros.completion.result import CompletedObject, Status
from pointsea_ros.completion.screening import (
    direction,
    distinct,
    one_each,
    screen,
    usable_sensor,
    valid_points,
)
from pointsea_ros.completion.surface import merge
from pointsea_ros.models import choose_device, load

_MOST_BACKGROUND_POINTS = 50_000
_UNFAMILIAR_SCORE, _HOPELESS = 0.25, 0.02


class _Scan(NamedTuple):
    """An object on its way to the network, in the caller's frame."""

    points: Array
    sensor: Array | None
    up: Array | None
    support: Plane | None
    seen: Observation


class Completer:
    """Completes objects with a shipped model (by name) or one from `pointsea train` (by path)."""

    def __init__(self, model: str | Path = "default", device: str = "auto") -> None:
        self.device = choose_device(device)
        self.network = load(model).to(self.device)
        config = self.network.config
        if config.class_names:
            raise ValueError(f"{model} is a scene model: it cannot complete an object")
        if config.context_size != CONTEXT_SIZE or not config.surface_head:
            raise ValueError(f"{model} was not trained on scans, so it cannot complete one")

    def complete(
        self,
        points: ArrayLike,
        sensor: ArrayLike | None = (0, 0, 0),
        up: ArrayLike | None = None,
        background: ArrayLike | None = None,
    ) -> CompletedObject:
        """Complete one object, given as (N, 3) points in metres, in any frame.

        `sensor` is a position and `up` a direction in that frame; None means unknown. `background`
        is the rest of the scan: it shows where space is free, and what the object stands on.
        The result is in the same frame and float type.
        """
        return self.complete_many([points], sensor, up, background)[0]

    def complete_many(
        self,
        clouds: Iterable[ArrayLike],
        sensor: ArrayLike | None = (0, 0, 0),
        up: ArrayLike | None = None,
        background: ArrayLike | None = None,
    ) -> list[CompletedObject]:
        """Complete objects in one batch. `sensor` and `up` serve all, or list one for each."""
        objects = [valid_points(cloud) for cloud in clouds]
        sensors = one_each("sensor", sensor, len(objects))
        ups = [None if v is None else direction(v) for v in one_each("up", up, len(objects))]
        scene = valid_points([] if background is None else background)
        scene = scene[:: len(scene) // _MOST_BACKGROUND_POINTS + 1].astype(float)

        results: dict[int, CompletedObject] = {}
        scans: dict[int, _Scan] = {}
        for index, points in enumerate(objects):
            measured = distinct(points.astype(float))
            measured = measured[spread_sample(measured, self.network.config.output_points)]
            if (status := screen(measured)) is Status.COMPLETED:
                scans[index] = self._scan(measured, sensors[index], ups[index], scene)
            else:
                results[index] = unchanged(points, ups[index], status)

        surfaces = predict(self.network, [scan.seen for scan in scans.values()])
        for (index, scan), surface in zip(scans.items(), surfaces, strict=True):
            results[index] = _whole(scan, surface, scene, objects[index].dtype)
        return [results[index] for index in range(len(objects))]

    def _scan(self, points: Array, sensor: Array | None, up: Array | None, scene: Array) -> _Scan:
        sensor, support = usable_sensor(points, sensor), find_support(points, scene, up)
        if up is None and support and support.touches:
            up = support.normal
        seen = observe(points, sensor, up, self.network.config.input_points)
        return _Scan(points, sensor, up, support, seen)


def _whole(scan: _Scan, predicted: Output, scene: Array, dtype: np.dtype) -> CompletedObject:
    frame = scan.seen.frame
    guessed = frame.from_model(predicted.points)
    size = frame.scale * float(np.ptp(predicted.points[::7], axis=0).max())
    familiar = predicted.confidence.mean() >= _UNFAMILIAR_SCORE
    # The network hedges with a few far-flung points, which a planner would take for obstacles.
    impossible = familiar & (predicted.confidence < _HOPELESS)
    if scan.sensor is not None:
        impossible |= seen_through(guessed, np.concatenate([scan.points, scene]), scan.sensor, size)
    if scan.support:
        impossible |= below(guessed, scan.support, size)

    rows, normals, added = merge(frame.to_model(scan.points), predicted, impossible)
    points = np.concatenate([scan.points[rows], frame.from_model(added.points)]).astype(dtype)
    return CompletedObject(
        points=points,
        normals=(np.concatenate([normals, added.normals]) @ frame.axes).astype(dtype),
        confidence=np.concatenate([np.ones(len(rows)), added.confidence]).astype(dtype),
        observed=np.arange(len(points)) < len(rows),
        box=fit_box(points, scan.up),
        status=Status.COMPLETED if familiar else Status.UNFAMILIAR,
    )


def unchanged(points: Array, up: Array | None, status: Status) -> CompletedObject:
    return CompletedObject(
        points=points.copy(),
        normals=np.zeros_like(points),
        confidence=np.ones(len(points), points.dtype),
        observed=np.ones(len(points), bool),
        box=fit_box(points, up),
        status=status,
    )
