"""SDG, the self-structure dual generator (section 3.2): refines and upsamples a coarse cloud."""

from itertools import pairwise
from math import log

import torch
from torch import Tensor, nn

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import Attention, JoinedLinear, max_pooled, mlp, regrouped
from pointsea_ros.ops import gather, nearest, neighbours


def incompleteness_embedding(
    points: Tensor, partial: Tensor, scale: float, width: int, scrambled: bool = False
) -> Tensor:
    """Equation 2: sinusoids of each point's distance to the input. (B, N, 3) -> (B, N, width)."""
    distances = nearest(points.detach(), partial)[0]
    degree = (distances.square() if scrambled else distances) / scale
    frequencies = (torch.arange(0, width, 2, device=points.device) * (-log(1e4) / width)).exp()
    angles = degree[..., None] * frequencies
    if scrambled:
        return torch.stack([angles.sin(), angles.cos()], -1).view(len(points), width, -1).mT
    return torch.cat([angles.sin(), angles.cos()], -1)


def _decoded_width(config: PointSeaConfig, level: int) -> int:
    if config.svdformer_generator:
        return config.upsampling[level] * config.offset_widths[level]
    return config.sdg_widths[level]


def _decoder(config: PointSeaConfig, level: int) -> nn.Sequential:
    widths = [config.sdg_widths[level]] * config.decoder_layers + [_decoded_width(config, level)]
    heads, projects = config.sdg_heads[level], config.svdformer_generator
    return nn.Sequential(
        *(
            Attention(config, width, heads, was if projects else None)
            for was, width in pairwise(widths)
        )
    )


class StructureAnalysis(nn.Module):
    """Incompleteness-aware self-attention (equation 1), which draws on learnt shape priors."""

    def __init__(self, config: PointSeaConfig, level: int) -> None:
        super().__init__()
        self.config, self.width = config, config.sdg_widths[level]
        embedding = config.embedding_width
        self.embed_points = mlp(3, 64, embedding)
        # At the default scale the activation is nearly linear over a whole object.
        nn.init.normal_(self.embed_points.get_parameter("0.weight"), std=2.0)
        self.embed_descriptor = mlp(config.descriptor_width, 2 * embedding, embedding)
        self.join = JoinedLinear(embedding, embedding, self.width)
        if config.paths != "alignment":
            self.attention = Attention(config, self.width, config.sdg_heads[level])
            self.decoder = _decoder(config, level)

    def forward(
        self, points: Tensor, partial: Tensor, descriptor: Tensor, shortcut: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Returns F_Q and the reduced F_g."""
        config, reduced = self.config, self.embed_descriptor(descriptor)
        features = self.join(self.embed_points(points), reduced)
        if shortcut is not None:
            features = features + shortcut
        if config.paths == "alignment":
            return features, reduced
        incompleteness = None
        if config.incompleteness_embedding:
            incompleteness = incompleteness_embedding(
                points, partial, config.incompleteness_scale, self.width, config.scrambled
            )
        return self.attention(features, position=incompleteness), reduced


class SimilarityAlignment(nn.Module):
    """Cross-attention to the input's local features, which finds similar structure there."""

    def __init__(self, config: PointSeaConfig, level: int) -> None:
        super().__init__()
        local, width = config.local_width, config.sdg_widths[level]
        self.embed_local = (
            mlp(local, local, width, activation=nn.ReLU)
            if config.svdformer_generator
            else nn.Linear(local, width)
        )
        self.attention = Attention(
            config, width, config.sdg_heads[level], width if config.extra_linears else None
        )
        self.decoder = _decoder(config, level)

    def forward(self, queries: Tensor, local_features: Tensor) -> Tensor:
        """F_Q, F_in -> F'_H."""
        return self.decoder(self.attention(queries, self.embed_local(local_features)))


class PathSelection(nn.Module):
    """Equation 3: a gate that weighs the two paths for each point and channel."""

    def __init__(self, width: int, previous_width: int, summary_width: int) -> None:
        super().__init__()
        self.gate = JoinedLinear(width + previous_width, summary_width, width)

    def forward(
        self, structure: Tensor, alignment: Tensor, summary: Tensor, previous: Tensor | None
    ) -> Tensor:
        both = structure + alignment
        evidence = both if previous is None else torch.cat([both, previous], -1)
        alpha = self.gate(evidence, summary).sigmoid()
        return alpha * structure + (1 - alpha) * alignment


class SDG(nn.Module):
    def __init__(self, config: PointSeaConfig, level: int) -> None:
        super().__init__()
        self.config, self.ratio = config, config.upsampling[level]
        width, offset_width = config.sdg_widths[level], config.offset_widths[level]
        previous_width = config.offset_widths[level - 1] if level else 0
        decoded = _decoded_width(config, level)

        self.structure = StructureAnalysis(config, level)
        if config.paths != "structure":
            self.alignment = SimilarityAlignment(config, level)
        if config.paths == "both" and config.path_selection:
            summary = width + config.gate_sees_descriptor * config.embedding_width
            self.selection = PathSelection(decoded, previous_width, summary)
        elif config.paths == "both":
            decoded *= 2
        self.split = nn.Linear(decoded, self.ratio * offset_width)
        self.mix = nn.Linear(offset_width, offset_width) if config.extra_linears else nn.Identity()
        self.offsets = mlp(offset_width, min(64, offset_width), 3)
        inputs = 3 + config.local_width + previous_width
        self.shortcut = mlp(inputs, width, width) if config.local_shortcut else None

    def forward(
        self,
        points: Tensor,  # P_{l-1} (B, N, 3)
        previous: Tensor | None,  # F_{l-1} (B, N, C)
        partial: Tensor,  # P_in
        descriptor: Tensor,  # F_g
        local_features: Tensor | None,  # F_in
        local_centres: Tensor,  # where each of F_in is
    ) -> tuple[Tensor, Tensor]:  # P_l (B, r N, 3), F_l (B, r N, C)
        config, shortcut = self.config, None
        if self.shortcut and local_features is not None:
            rows = neighbours(points, local_centres, 1)[..., 0]
            parts = [4 * (gather(local_centres, rows) - points), gather(local_features, rows)]
            shortcut = self.shortcut(
                torch.cat(parts if previous is None else [*parts, previous], -1)
            )

        queries, reduced = self.structure(points, partial, descriptor, shortcut)
        paths = [] if config.paths == "alignment" else [self.structure.decoder(queries)]
        if config.paths != "structure":
            paths.append(self.alignment(queries, local_features))
        if len(paths) == 2 and config.path_selection:
            summary = max_pooled(queries, 1)
            if config.gate_sees_descriptor:
                summary = torch.cat([summary, reduced], -1)
            selected = self.selection(*paths, summary, previous)
        else:
            selected = torch.cat(paths, -1)

        parents = self.inherit(points)
        features = self.mix(regrouped(self.split(selected), parents.shape[1], config.scrambled))
        return parents + self.offsets(features), features

    def inherit(self, values: Tensor) -> Tensor:
        """(B, N, C) -> (B, r N, C): each child gets its parent's."""
        if self.config.scrambled:
            return values.repeat(1, self.ratio, 1)
        return values[:, :, None].expand(-1, -1, self.ratio, -1).flatten(1, 2)
