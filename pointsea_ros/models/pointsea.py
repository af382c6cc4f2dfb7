"""PointSea (Zhu et al., "Point Cloud Completion via Self-structure Augmentation"), figure 3."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import mlp
from pointsea_ros.models.point_encoders import LocalEncoder
from pointsea_ros.models.sdg import SDG
from pointsea_ros.models.svfnet import SVFNet
from pointsea_ros.ops import farthest_points, gather


class Prediction(NamedTuple):
    stages: list[Tensor]  # P_c, P_1, P_2, each (B, M, 3)
    # For the last stage, from models with a surface head.
    normals: Tensor | None = None  # (B, M, 3)
    confidence_logits: Tensor | None = None  # (B, M)
    class_logits: tuple[Tensor, ...] = ()  # from scene models: (B, M, classes) for each SDG


class PointSea(nn.Module):
    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.config = config
        self.svfnet = SVFNet(config)
        self.local_encoder = LocalEncoder(config)
        self.sdgs = nn.ModuleList(SDG(config, level) for level in range(len(config.upsampling)))
        if config.surface_head:
            self.surface_head = mlp(config.offset_widths[-1], 32, 4, activation=nn.ReLU)
        classes = len(config.class_names)
        widths = config.offset_widths if classes else ()
        self.class_heads = nn.ModuleList(
            mlp(width, 32, classes, activation=nn.ReLU) for width in widths
        )

    def forward(self, partial: Tensor, context: Tensor | None = None) -> list[Tensor]:
        """(B, N, 3) -> clouds from coarse to fine, each (B, M, 3)."""
        return self.predict(partial, context).stages

    def predict(self, partial: Tensor, context: Tensor | None = None) -> Prediction:
        """Everything the network gives. A missing `context` is all zeros: nothing is known."""
        config = self.config
        if not config.context_size:
            context = None
        elif context is None:
            context = partial.new_zeros(len(partial), config.context_size)

        order = farthest_points(partial, max(config.abstractions[0][0], config.local_points))
        descriptor, coarse = self.svfnet(partial, order, context)
        local_features = self.local_encoder(partial, order)

        merged = coarse if config.missing_part else torch.cat([partial, coarse], 1)
        points, features = gather(merged, farthest_points(merged, config.seed_points)), None
        stages = [coarse]
        centres = gather(partial, order[:, : config.local_points])
        logits: list[Tensor] = []
        for level, sdg in enumerate(self.sdgs):
            points, features = sdg(points, features, partial, descriptor, local_features, centres)
            stages.append(points)
            if self.class_heads:  # each head after the first predicts a residual (section 4.7)
                inherited = (
                    logits[-1].repeat_interleave(config.upsampling[level], 1) if logits else 0
                )
                logits.append(inherited + self.class_heads[level](features).float())

        if config.missing_part:
            stages[-1] = torch.cat([points, partial], 1)
        if not config.surface_head:
            return Prediction(stages)
        surface = self.surface_head(features).float()
        return Prediction(
            stages, functional.normalize(surface[..., :3], dim=-1), surface[..., 3], tuple(logits)
        )
