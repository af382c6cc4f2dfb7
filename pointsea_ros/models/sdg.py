"""SDG, the self-structure dual generator (section 3.2): refines and upsamples a coarse cloud."""

import torch
from torch import Tensor, nn

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import Attention, JoinedLinear, mlp
from pointsea_ros.ops import gather, nearest, neighbours


def incompleteness_embedding(points: Tensor, partial: Tensor, scale: float, width: int) -> Tensor:
    """Equation 2: sinusoids of each point's distance to the input. (B, N, 3) -> (B, N, width)."""
    degree = nearest(points.detach(), partial)[0] / scale
    frequencies = 1e4 ** -(torch.arange(0, width, 2, device=points.device) / width)
    angles = degree[..., None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], -1)


def _attention(config: PointSeaConfig, level: int) -> Attention:
    return Attention(config.sdg_widths[level], config.sdg_heads[level], config.feedforward_width)


def _decoder(config: PointSeaConfig, level: int) -> nn.Sequential:
    return nn.Sequential(*(_attention(config, level) for _ in range(config.decoder_layers)))


class StructureAnalysis(nn.Module):
    """Incompleteness-aware self-attention (equation 1), which draws on learnt shape priors."""

    def __init__(self, config: PointSeaConfig, level: int) -> None:
        super().__init__()
        self.scale, self.width = config.incompleteness_scale, config.sdg_widths[level]
        embedding = config.embedding_width
        self.embed_points = mlp(3, 64, embedding)
        # At the default scale the activation is nearly linear over a whole object.
        nn.init.normal_(self.embed_points.get_parameter("0.weight"), std=2.0)
        self.embed_descriptor = mlp(config.descriptor_width, 2 * embedding, embedding)
        self.join = JoinedLinear(embedding, embedding, self.width)
        self.attention = _attention(config, level)
        self.decoder = _decoder(config, level)

    def forward(
        self, points: Tensor, partial: Tensor, descriptor: Tensor, shortcut: Tensor | float
    ) -> tuple[Tensor, Tensor]:
        """Returns F_Q and F'_Q."""
        features = (
            self.join(self.embed_points(points), self.embed_descriptor(descriptor)) + shortcut
        )
        incompleteness = incompleteness_embedding(points, partial, self.scale, self.width)
        queries = self.attention(features, position=incompleteness)
        return queries, self.decoder(queries)


class SimilarityAlignment(nn.Module):
    """Cross-attention to the input's local features, which finds similar structure there."""

    def __init__(self, config: PointSeaConfig, level: int) -> None:
        super().__init__()
        local_width = sum(width for _, width in config.edge_convolutions)
        self.embed_local = nn.Linear(local_width, config.sdg_widths[level])
        self.attention = _attention(config, level)
        self.decoder = _decoder(config, level)

    def forward(self, queries: Tensor, local_features: Tensor) -> Tensor:
        """F_Q, F_in -> F'_H."""
        return self.decoder(self.attention(queries, self.embed_local(local_features)))


class PathSelection(nn.Module):
    """Equation 3: a gate that weighs the two paths for each point and channel."""

    def __init__(self, width: int, previous_width: int) -> None:
        super().__init__()
        self.previous_width = previous_width
        self.gate = JoinedLinear(width + previous_width, width, width)

    def forward(
        self, structure: Tensor, alignment: Tensor, queries: Tensor, previous: Tensor | None
    ) -> Tensor:
        both = structure + alignment
        evidence = both if previous is None else torch.cat([both, previous], -1)
        alpha = self.gate(evidence, queries.max(1).values).sigmoid()
        return alpha * structure + (1 - alpha) * alignment


class SDG(nn.Module):
    def __init__(self, config: PointSeaConfig, level: int) -> None:
        super().__init__()
        self.ratio = config.upsampling[level]
        width, offset_width = config.sdg_widths[level], config.offset_widths[level]
        self.structure = StructureAnalysis(config, level)
        self.alignment = SimilarityAlignment(config, level)
        self.selection = PathSelection(width, config.offset_widths[level - 1] if level else 0)
        self.split = nn.Linear(width, self.ratio * offset_width)
        self.offsets = mlp(offset_width, min(64, offset_width), 3)
        inputs = (
            3 + sum(local for _, local in config.edge_convolutions) + self.selection.previous_width
        )
        self.shortcut = mlp(inputs, width, width) if config.local_shortcut else None

    def forward(
        self,
        points: Tensor,  # P_{l-1} (B, N, 3)
        previous: Tensor | None,  # F_{l-1} (B, N, C)
        partial: Tensor,  # P_in
        descriptor: Tensor,  # F_g
        local_features: Tensor,  # F_in
        local_centres: Tensor,  # where each of F_in is
    ) -> tuple[Tensor, Tensor]:  # P_l (B, r N, 3), F_l (B, r N, C)
        shortcut: Tensor | float = 0.0
        if self.shortcut:
            rows = neighbours(points, local_centres, 1)[..., 0]
            parts = [4 * (gather(local_centres, rows) - points), gather(local_features, rows)]
            shortcut = self.shortcut(
                torch.cat(parts if previous is None else [*parts, previous], -1)
            )
        queries, structure = self.structure(points, partial, descriptor, shortcut)
        alignment = self.alignment(queries, local_features)
        selected = self.selection(structure, alignment, queries, previous)
        features = self.split(selected).unflatten(2, (self.ratio, -1))
        children = points[:, :, None] + self.offsets(features)
        return children.flatten(1, 2), features.flatten(1, 2)
