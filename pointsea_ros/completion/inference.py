"""Runs a network on observations, numpy in and numpy out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from pointsea_ros.arrays import Array
from pointsea_ros.completion.frame import Observation
from pointsea_ros.models import PointSea, has_bfloat16

_BATCH_SIZE = 64


class Output(NamedTuple):
    """One cloud, in the model's frame."""

    points: Array  # (M, 3) float32
    normals: Array  # (M, 3)
    confidence: Array  # (M,)
    classes: Array  # (M, classes) probabilities, of which object models have none

    def take(self, rows: Array) -> "Output":
        return Output(*(field[rows] for field in self))


@torch.inference_mode()
def predict(network: PointSea, observations: Sequence[Observation]) -> list[Output]:
    device, outputs = next(network.parameters()).device, list[Output]()
    for start in range(0, len(observations), _BATCH_SIZE):
        batch = observations[start : start + _BATCH_SIZE]
        points = torch.from_numpy(np.stack([seen.points for seen in batch])).to(device)
        context = torch.from_numpy(np.stack([seen.context for seen in batch])).to(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            stages, normals, logits, class_logits = network.predict(points, context)
        assert normals is not None and logits is not None
        classes = class_logits[-1].softmax(-1) if class_logits else normals[..., :0]
        fields = stages[-1], normals, logits.sigmoid(), classes
        outputs += map(Output, *(field.cpu().numpy() for field in fields))
    return outputs
