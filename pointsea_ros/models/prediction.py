"""What a network gives."""

from typing import NamedTuple

from torch import Tensor


class Prediction(NamedTuple):
    stages: list[Tensor]  # from coarse to fine, each (B, M, 3)
    # For the last stage, from models with a surface head.
    normals: Tensor | None = None  # (B, M, 3)
    confidence_logits: Tensor | None = None  # (B, M)
    class_logits: tuple[Tensor, ...] = ()  # from scene models: (B, M, classes) for each SDG
