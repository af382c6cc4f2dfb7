"""PointSea (Zhu et al., "Point Cloud Completion via Self-structure Augmentation"), figure 3."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import mlp
from pointsea_ros.models.point_encoders import LocalEncoder
from pointsea_ros.models.prediction import Prediction
from pointsea_ros.models.sdg import SDG
from pointsea_ros.models.svfnet import SVFNet
from pointsea_ros.ops import farthest_points, gather

_ORIGIN_RADIUS_SQUARED = 1e-3


class PointSea(nn.Module):
    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.config = config
        self.svfnet = SVFNet(config)
        uses_local_features = config.paths != "structure" or config.local_shortcut
        self.local_encoder = LocalEncoder(config) if uses_local_features else None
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

        order = self._sample(partial, max(config.abstractions[0][0], config.local_points))
        descriptor, coarse = self.svfnet(partial, order, context)
        local_features = self.local_encoder(partial, order) if self.local_encoder else None
        centres = gather(partial, order[:, : config.local_points])

        merged = coarse if config.missing_part else torch.cat([partial, coarse], 1)
        points, features = gather(merged, self._sample(merged, config.seed_points)), None
        stages, logits = [coarse], list[Tensor]()
        for level, sdg in enumerate(self.sdgs):
            assert isinstance(sdg, SDG)
            points, features = sdg(points, features, partial, descriptor, local_features, centres)
            stages.append(points)
            if self.class_heads:  # each head after the first predicts a residual (section 4.7)
                inherited = sdg.inherit(logits[-1]) if logits else 0
                logits.append(inherited + self.class_heads[level](features).float())

        if config.missing_part:
            stages[-1] = torch.cat([points, partial], 1)
        if not config.surface_head:
            return Prediction(stages, class_logits=tuple(logits))
        surface = self.surface_head(features).float()
        return Prediction(
            stages, functional.normalize(surface[..., :3], dim=-1), surface[..., 3], tuple(logits)
        )

    def _sample(self, points: Tensor, count: int) -> Tensor:
        if self.config.skips_origin:  # a copy of the first point is never the farthest
            at_origin = points.square().sum(-1, keepdim=True) <= _ORIGIN_RADIUS_SQUARED
            points = torch.where(at_origin, points[:, :1], points)
        return farthest_points(points, count)
