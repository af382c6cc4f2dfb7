"""Partial objects in, whole objects out."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pointsea_ros.arrays import Array, sphere_directions
from pointsea_ros.completion.background import Plane, below, find_support, seen_through
from pointsea_ros.completion.box import Box, fit_box
from pointsea_ros.completion.convention import observe_in_box, with_surface_of
from pointsea_ros.completion.frame import CONTEXT_SIZE, Frame, observe, spread_sample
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
from pointsea_ros.models import Engine, choose_device, load

_MOST_BACKGROUND_POINTS = 50_000
_KEPT_POINTS = 4096  # of a scan, or as many as the model predicts
_UNFAMILIAR_SCORE, _HOPELESS = 0.25, 0.02


class _Scan(NamedTuple):
    """An object on its way to the network, in the caller's frame."""

    points: Array
    sensor: Array | None
    up: Array | None
    support: Plane | None
    dtype: np.dtype


class Completer:
    """Completes objects with a shipped model (by name), or a trained or imported one (by path)."""

    def __init__(
        self, model: str | Path = "default", device: str = "auto", bfloat16: bool = True
    ) -> None:
        """`bfloat16` is used only where the hardware has it."""
        self.device, network = choose_device(device), load(model)
        self.config = network.config
        if self.config.class_names:
            raise ValueError(f"{model} is a scene model: it cannot complete an object")
        if not self.config.convention and self.config.context_size != CONTEXT_SIZE:
            raise ValueError(f"{model} knows neither a scan's frame nor a benchmark's")
        self._engine = Engine(network, self.device, bfloat16)
        self._drafter = Completer("default", device) if self.config.convention else None

    def complete(
        self,
        points: ArrayLike,
        sensor: ArrayLike | None = (0, 0, 0),
        up: ArrayLike | None = None,
        background: ArrayLike | None = None,
        box: Box | None = None,
    ) -> CompletedObject:
        """Complete one object, given as (N, 3) points in metres, in any frame.

        `sensor` is a position and `up` a direction in that frame; None means unknown. `background`
        is the rest of the scan: it shows where space is free, and what the object stands on.
        A model from a benchmark is posed by the whole object's `box`, or else by an estimate of it.
        The result is in the same frame and float type.
        """
        return self.complete_many([points], sensor, up, background, [box])[0]

    def complete_many(
        self,
        clouds: Iterable[ArrayLike],
        sensor: ArrayLike | None = (0, 0, 0),
        up: ArrayLike | None = None,
        background: ArrayLike | None = None,
        boxes: Sequence[Box | None] | None = None,
    ) -> list[CompletedObject]:
        """Complete objects in one batch. `sensor` and `up` serve all, or list one for each."""
        objects = [valid_points(cloud) for cloud in clouds]
        sensors = one_each("sensor", sensor, len(objects))
        ups = [None if v is None else direction(v) for v in one_each("up", up, len(objects))]
        scene = valid_points([] if background is None else background)
        scene = scene[:: len(scene) // _MOST_BACKGROUND_POINTS + 1].astype(float)

        boxes = [None] * len(objects) if boxes is None else boxes
        if len(boxes) != len(objects):
            raise ValueError(f"boxes has {len(boxes)} entries for {len(objects)} objects")
        for box in filter(None, boxes):
            box.check()

        results: dict[int, CompletedObject] = {}
        scans: dict[int, _Scan] = {}
        kept = max(self.config.output_points, _KEPT_POINTS)
        for index, points in enumerate(objects):
            measured = spread_sample(distinct(points.astype(float, order="F")), kept)
            if (status := screen(measured)) is Status.COMPLETED:
                scans[index] = _scan(measured, sensors[index], ups[index], scene, points.dtype)
            else:
                results[index] = unchanged(points, ups[index], status)

        wholes = self._complete(list(scans.values()), [boxes[index] for index in scans], scene)
        results |= zip(scans, wholes, strict=True)
        return [results[index] for index in range(len(objects))]

    def warm_up(self) -> None:
        """Compile what every size of batch needs, so that no later call waits for it."""
        dome = 0.05 * sphere_directions(2000)[1000:] + np.array([0, 0, 1])
        self.complete_many([dome] * (2 * self._engine.batch_size - 1))
        if self._drafter:
            self._drafter.warm_up()

    def _complete(
        self, scans: list[_Scan], boxes: list[Box | None], scene: Array
    ) -> list[CompletedObject]:
        if not self._drafter:
            views = [observe(s.points, s.sensor, s.up, self.config.input_points) for s in scans]
            outputs = zip(scans, views, predict(self._engine, views), strict=True)
            return [_whole(scan, seen.frame, out, scene, _HOPELESS) for scan, seen, out in outputs]

        drafts = self._drafter._complete(scans, boxes, scene)
        views = [
            observe_in_box(scan.points, box or draft.box, self.config)
            for scan, box, draft in zip(scans, boxes, drafts, strict=True)
        ]
        predictions = predict(self._engine, views)
        return [
            _whole(scan, seen.frame, with_surface_of(draft, output, seen.frame), scene, hopeless=0)
            for scan, seen, output, draft in zip(scans, views, predictions, drafts, strict=True)
        ]


def _scan(
    points: Array, sensor: Array | None, up: Array | None, scene: Array, dtype: np.dtype
) -> _Scan:
    support = find_support(points, scene, up)
    if up is None and support and support.touches:
        up = support.normal
    return _Scan(points, usable_sensor(points, sensor), up, support, dtype)


def _whole(
    scan: _Scan, frame: Frame, predicted: Output, scene: Array, hopeless: float
) -> CompletedObject:
    guessed, dtype = frame.from_model(predicted.points), scan.dtype
    size = frame.scale * float(np.ptp(predicted.points[::7], axis=0).max())
    familiar = predicted.confidence.mean() >= _UNFAMILIAR_SCORE
    # The network hedges with a few far-flung points, which a planner would take for obstacles.
    impossible = familiar & (predicted.confidence < hopeless)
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
