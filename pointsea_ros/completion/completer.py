"""Partial objects in, whole objects out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from pointsea_ros.arrays import Array, unit
from pointsea_ros.completion.box import fit_box
from pointsea_ros.completion.frame import CONTEXT_SIZE, Frame, Observation, observe, spread_sample
from pointsea_ros.completion.result import CompletedObject, Status
from pointsea_ros.completion.screening import (
    FEWEST_POINTS,
    distinct,
    screen,
    usable_sensor,
    valid_points,
)
from pointsea_ros.completion.surface import Surface, merge
from pointsea_ros.models import choose_device, has_bfloat16, load

_BATCH_SIZE = 64
_UNFAMILIAR_SCORE = 0.25


class Completer:
    """Completes objects with a shipped model (by name) or one from `pointsea train` (by path)."""

    def __init__(self, model: str | Path = "default", device: str = "auto") -> None:
        self.device = choose_device(device)
        self.network = load(model).to(self.device)
        config = self.network.config
        if config.context_size != CONTEXT_SIZE or not config.surface_head:
            raise ValueError(f"{model} was not trained on scans, so it cannot complete one")

    def complete(
        self, points: ArrayLike, sensor: ArrayLike | None = (0, 0, 0), up: ArrayLike | None = None
    ) -> CompletedObject:
        """Complete one object, given as (N, 3) points in metres, in any frame.

        `sensor` is a position and `up` a direction in that frame; None means unknown. The result
        is in the same frame and float type.
        """
        return self.complete_many([points], sensor, up)[0]

    def complete_many(
        self,
        clouds: Iterable[ArrayLike],
        sensor: ArrayLike | None = (0, 0, 0),
        up: ArrayLike | None = None,
    ) -> list[CompletedObject]:
        """Complete objects in one batch. `sensor` and `up` serve all, or are lists with one each."""
        objects = [valid_points(cloud) for cloud in clouds]
        sensors = _one_each("sensor", sensor, len(objects))
        ups = [_direction(vector) for vector in _one_each("up", up, len(objects))]

        results: dict[int, CompletedObject] = {}
        waiting: dict[int, tuple[Array, Observation]] = {}
        for index, points in enumerate(objects):
            measured, status = distinct(points.astype(float)), Status.TOO_FEW_POINTS
            if len(measured) >= FEWEST_POINTS:
                position = usable_sensor(measured, sensors[index])
                seen = observe(measured, position, ups[index], self.network.config.input_points)
                status = screen(seen)
            if status is Status.COMPLETED:
                waiting[index] = measured, seen
            else:
                results[index] = unchanged(points, ups[index], status)

        surfaces = self._predict([seen for _, seen in waiting.values()])
        for (index, (measured, seen)), surface in zip(waiting.items(), surfaces, strict=True):
            results[index] = _whole(measured, surface, seen.frame, ups[index], objects[index].dtype)
        return [results[index] for index in range(len(objects))]

    @torch.inference_mode()
    def _predict(self, observations: Sequence[Observation]) -> list[Surface]:
        surfaces: list[Surface] = []
        for start in range(0, len(observations), _BATCH_SIZE):
            batch = observations[start : start + _BATCH_SIZE]
            points = torch.from_numpy(np.stack([seen.points for seen in batch])).to(self.device)
            context = torch.from_numpy(np.stack([seen.context for seen in batch])).to(self.device)
            with torch.autocast(
                self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)
            ):
                stages, normals, logits = self.network.predict(points, context)
            assert normals is not None and logits is not None
            fields = stages[-1], normals, logits.sigmoid()
            surfaces += map(Surface, *(field.cpu().numpy() for field in fields))
        return surfaces


def _whole(
    measured: Array, predicted: Surface, frame: Frame, up: Array | None, dtype: np.dtype
) -> CompletedObject:
    measured = measured[spread_sample(measured, len(predicted.points))]
    rows, normals, added = merge(frame.to_model(measured), predicted)
    points = np.concatenate([measured[rows], frame.from_model(added.points)]).astype(dtype)
    familiar = predicted.confidence.mean() >= _UNFAMILIAR_SCORE
    return CompletedObject(
        points=points,
        normals=(np.concatenate([normals, added.normals]) @ frame.axes).astype(dtype),
        confidence=np.concatenate([np.ones(len(rows)), added.confidence]).astype(dtype),
        observed=np.arange(len(points)) < len(rows),
        box=fit_box(points, up),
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


def _one_each(name: str, given: ArrayLike | None, count: int) -> list[Array | None]:
    """One vector or None for all objects, or a sequence of them -> one for each object."""
    vectors: list[ArrayLike | None] = [given] * count
    if isinstance(given, Sequence | np.ndarray) and not any(map(np.isscalar, given)):
        vectors = list(given)
    if len(vectors) != count:
        raise ValueError(f"{name} has {len(vectors)} entries for {count} objects")
    arrays = [None if vector is None else np.asarray(vector, float) for vector in vectors]
    for array in arrays:
        if array is not None and (array.shape != (3,) or not np.isfinite(array).all()):
            raise ValueError(f"{name} must be three finite numbers or None, not {array}")
    return arrays


def _direction(up: Array | None) -> Array | None:
    if up is not None and not up.any():
        raise ValueError("up is (0, 0, 0): pass None if it is unknown")
    return None if up is None else unit(up)
