"""Layers that SVFNet and the SDGs share. Features are (batch, points, channels)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.ops.softmax import softmax

_SCORES_AT_ONCE = 1 << 21  # few enough to stay in a processor's cache


def mlp(*widths: int, activation: type[nn.Module] = nn.GELU) -> nn.Sequential:
    """Linear layers with an activation between them, and none after the last."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def max_pooled(features: Tensor, dim: int) -> Tensor:
    """`max` keeps the indices that make its gradient cheap, and `amax` is quicker without them."""
    return features.max(dim).values if features.requires_grad else features.amax(dim)


def regrouped(features: Tensor, count: int, scrambled: bool) -> Tensor:
    """(B, N, C) -> (B, count, N C / count): each point's channels are shared among its children."""
    if scrambled:
        return features.mT.reshape(len(features), -1, count).mT
    return features.reshape(len(features), count, -1)


class JoinedLinear(nn.Module):
    """A linear layer over each point's features joined with one feature of the whole cloud.

    The cloud's part is the same for every point, so it is computed once and added as a bias.
    """

    def __init__(self, point_width: int, cloud_width: int, width: int) -> None:
        super().__init__()
        self.point = nn.Linear(point_width, width, bias=False)
        self.cloud = nn.Linear(cloud_width, width)

    def forward(self, points: Tensor, cloud: Tensor) -> Tensor:
        return self.point(points) + self.cloud(cloud)[:, None]


class Attention(nn.Module):
    """A transformer block: self-attention, or cross-attention to a `memory` of the same width."""

    def __init__(
        self, config: PointSeaConfig, width: int, heads: int, projected_from: int | None = None
    ) -> None:
        super().__init__()
        self.heads, self.normed_residuals = heads, config.normed_residuals
        self.project = nn.Linear(projected_from, width) if projected_from else nn.Identity()
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        self.feedforward_norm = nn.LayerNorm(width)
        self.feedforward = mlp(width, config.feedforward_width, width)
        self.joined: nn.Module | None = None

    def join_projections(self) -> None:
        """For inference: self-attention gets its queries, keys and values from one product."""
        parts = self.query, self.key, self.value
        self.joined = nn.Linear(self.query.in_features, 3 * self.query.out_features, device="meta")
        for name in ("weight", "bias"):
            values = torch.cat([part.get_parameter(name) for part in parts])
            self.joined.register_parameter(name, nn.Parameter(values, requires_grad=False))

    def forward(
        self, features: Tensor, memory: Tensor | None = None, position: Tensor | None = None
    ) -> Tensor:
        """In self-attention, `position` is added to the queries and keys, as h is in equation 1."""
        features = self.project(features)
        normed = self.attention_norm(features)
        source = normed if memory is None else self.attention_norm(self.project(memory))
        query, key, value = self._heads(normed, source, position)
        if query.is_cpu and (self.training or query.dtype == torch.bfloat16):
            mixed = _attention_in_blocks(query, key, value)
        else:
            mixed = functional.scaled_dot_product_attention(query, key, value)
        attended = self.output(mixed.transpose(1, 2).flatten(2))
        features = (normed if self.normed_residuals else features) + attended
        normed = self.feedforward_norm(features)
        return (normed if self.normed_residuals else features) + self.feedforward(normed)

    def _heads(self, normed: Tensor, source: Tensor, position: Tensor | None) -> Sequence[Tensor]:
        """Queries, keys and values, each (B, heads, N, C / heads)."""
        if position is not None and self.normed_residuals:
            placed = normed + position.to(normed.dtype).contiguous()
            query, key = self.query(placed), self.key(placed)
        elif self.joined and source is normed:
            joined = self.joined(normed).view(*normed.shape[:2], 3, self.heads, -1)
            if position is not None:
                joined[:, :, :2].add_(position.to(joined.dtype).unflatten(-1, (1, self.heads, -1)))
            return joined.permute(2, 0, 3, 1, 4).contiguous().unbind()
        else:
            query, key = self.query(normed), self.key(source)
            if position is not None:
                query, key = query + position.to(query.dtype), key + position.to(key.dtype)
        parts = query, key, self.value(source)
        return [part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts]


def _attention_in_blocks(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """On a CPU the fused kernel is the slower one: backwards, and in bfloat16 without AMX."""
    shape, length = query.shape, key.shape[2]
    query, key, value = (x.contiguous().flatten(0, 1) for x in (query, key, value))
    rows = max(_SCORES_AT_ONCE // 2 // length, 1)
    heads = max(_SCORES_AT_ONCE // (min(rows, shape[2]) * length), 1)
    if len(query) <= heads and shape[2] <= rows:
        return _attention(query, key, value).view(shape)
    blocks = [
        torch.cat([_attention(some, keys, values) for some in queries.split(rows, 1)], 1)
        for queries, keys, values in zip(
            *(x.split(heads) for x in (query, key, value)), strict=True
        )
    ]
    return torch.cat(blocks).view(shape)


def _attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    scores = torch.baddbmm(query.new_empty(()), query, key.mT, beta=0, alpha=key.shape[2] ** -0.5)
    return softmax(scores).bmm(value)
