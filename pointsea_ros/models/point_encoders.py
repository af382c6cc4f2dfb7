"""The two encoders of the partial cloud: PointNet++ for F_P, and EdgeConv for F_in.

Both take `order`, a farthest point sampling of the cloud. Its prefixes are the samplings that
each level would make for itself, so the network samples once.
"""

import torch
from torch import Tensor, nn

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import max_pooled, mlp
from pointsea_ros.ops import gather, neighbours


class SetAbstraction(nn.Module):
    """Pool the nearest points' features at each centre."""

    def __init__(self, input_width: int, neighbour_count: int, hidden: int, width: int) -> None:
        super().__init__()
        self.neighbour_count = neighbour_count
        self.layers = mlp(3 + input_width, hidden, width, activation=nn.ReLU)

    def forward(self, centres: Tensor, points: Tensor, features: Tensor) -> Tensor:
        near = neighbours(centres, points, self.neighbour_count)
        offsets = gather(points, near) - centres[:, :, None]
        return max_pooled(self.layers(torch.cat([offsets, gather(features, near)], -1)), 2)


class PointNetPlusPlus(nn.Module):
    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.centre_counts = [level[0] for level in config.abstractions]
        self.levels = nn.ModuleList()
        width = 3
        for _, neighbour_count, hidden, next_width in config.abstractions:
            self.levels.append(SetAbstraction(width, neighbour_count, hidden, next_width))
            width = next_width
        self.whole = mlp(3 + width, *config.point_widths, activation=nn.ReLU)

    def forward(self, partial: Tensor, order: Tensor) -> Tensor:
        """(B, N, 3), (B, S) -> F_P, (B, C)."""
        points = features = partial
        for count, level in zip(self.centre_counts, self.levels, strict=True):
            centres = gather(partial, order[:, :count])
            points, features = centres, level(centres, points, features)
        return max_pooled(self.whole(torch.cat([points, features], -1)), 1)


class EdgeConv(nn.Module):
    """Pool each centre's edges to its nearest neighbours in feature space."""

    def __init__(self, input_width: int, neighbour_count: int, width: int) -> None:
        super().__init__()
        self.neighbour_count = neighbour_count
        hidden = width // 2
        self.layers = nn.Sequential(
            nn.Linear(2 * input_width, hidden),
            nn.BatchNorm1d(hidden),
            nn.LeakyReLU(0.2),
            nn.Linear(hidden, hidden),
            nn.BatchNorm1d(hidden),
            nn.LeakyReLU(0.2),
            nn.Linear(hidden, width),
        )

    def forward(self, centres: Tensor, features: Tensor) -> Tensor:
        near = gather(features, neighbours(centres, features, self.neighbour_count))
        own = centres[:, :, None].expand_as(near)
        edges = torch.cat([own - near, own], -1)
        return max_pooled(self.layers(edges.flatten(0, 2)).unflatten(0, edges.shape[:3]), 2)


class LocalEncoder(nn.Module):
    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.centre_count, self.last_only = config.local_points, config.svdformer_generator
        self.layers = nn.ModuleList()
        width = 3
        for neighbour_count, next_width in config.edge_convolutions:
            self.layers.append(EdgeConv(width, neighbour_count, next_width))
            width = next_width

    def forward(self, partial: Tensor, order: Tensor) -> Tensor:
        """(B, N, 3), (B, S) -> F_in, (B, local_points, C): every layer's output, joined."""
        centres, features = gather(partial, order[:, : self.centre_count]), partial
        outputs = []
        for layer in self.layers:
            centres = features = layer(centres, features)
            outputs.append(features)
        return features if self.last_only else torch.cat(outputs, -1)
