"""Runs a network on observations, numpy in and numpy out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from pointsea_ros.arrays import Array
from pointsea_ros.completion.frame import Observation
from pointsea_ros.models import Engine


class Output(NamedTuple):
    """One cloud, in the model's frame."""

    points: Array  # (M, 3) float32
    normals: Array  # (M, 3)
    confidence: Array  # (M,)
    classes: Array  # (M, classes) probabilities, of which object models have none

    def where(self, kept: Array) -> "Output":
        return Output(*(field.compress(kept, axis=0) for field in self))


def predict(engine: Engine, observations: Sequence[Observation]) -> list[Output]:
    if not observations:
        return []
    points = torch.from_numpy(np.stack([seen.points for seen in observations]))
    context = torch.from_numpy(np.stack([seen.context for seen in observations]))
    return [
        Output(np.ascontiguousarray(table[:, :3]), table[:, 3:6], table[:, 6], table[:, 7:])
        for table in engine.run(points, context).numpy()
    ]
