"""Distances between clouds."""

import torch
from torch import Tensor

from pointsea_ros.ops.search import auction, gather, neighbours

_SMALLEST_STEP = 1e-5  # of the clouds' extent: a bid must still raise a float32 price


def nearest(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """(B, Q, 3), (B, N, 3) -> (B, Q) differentiable distances to `points`, and (B, Q) indices."""
    indices = neighbours(queries, points, 1)[..., 0]
    return (queries - gather(points, indices)).norm(dim=-1), indices


def chamfer(first: Tensor, second: Tensor) -> Tensor:
    """(B, N, 3), (B, M, 3) -> (B,) CD-L1: half of equation 5, as the paper's tables have it."""
    return (nearest(first, second)[0].mean(1) + nearest(second, first)[0].mean(1)) / 2


def earth_movers(first: Tensor, second: Tensor, tolerance: float = 0.02) -> Tensor:
    """(B, N, 3) twice -> (B,) differentiable EMD, at most `tolerance` over the exact one.

    Bertsekas's auction, in O(N) memory. With bids that rise by at least a step, the mean distance
    ends within that step of the best, so the step shrinks until it is small enough.
    """
    if first.shape != second.shape:
        raise ValueError(
            f"EMD needs equal clouds, not {first.shape[1]} and {second.shape[1]} points"
        )
    bidders, goods = first.detach().float(), second.detach().float()
    low, high = torch.cat([bidders, goods], 1).aminmax(dim=1)
    extent = (high - low).norm(dim=-1).clamp(min=1e-12)
    if not extent.isfinite().all():
        raise ValueError("EMD needs finite points")

    steps, prices = extent / 30, torch.zeros_like(bidders[..., 0])
    owners = torch.empty_like(prices, dtype=torch.long)
    rest = torch.arange(len(first), device=first.device)
    while len(rest):
        owners[rest], prices[rest] = auction(bidders[rest], goods[rest], prices[rest], steps[rest])
        found = (gather(bidders, owners) - goods).norm(dim=-1).mean(1)
        enough = torch.maximum(tolerance * (found - steps), _SMALLEST_STEP * extent)
        rest = rest[steps[rest] > enough[rest]]
        steps = torch.maximum(steps / 5, 0.9 * enough)
    return (gather(first, owners) - second).norm(dim=-1).mean(1)
