"""Distances between clouds."""

from torch import Tensor

from pointsea_ros.ops.search import gather, neighbours


def nearest(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """(B, Q, 3), (B, N, 3) -> (B, Q) differentiable distances to `points`, and (B, Q) indices."""
    indices = neighbours(queries, points, 1)[..., 0]
    return (queries - gather(points, indices)).norm(dim=-1), indices


def chamfer(first: Tensor, second: Tensor) -> Tensor:
    """(B, N, 3), (B, M, 3) -> (B,) CD-L1: half of equation 5, as the paper's tables have it."""
    return (nearest(first, second)[0].mean(1) + nearest(second, first)[0].mean(1)) / 2
