"""The search operators in plain torch: they run on any device, and define what the kernels do."""

import torch
from torch import Tensor

# Bounds the distance matrix, which would be 1 GB a cloud at the paper's 16,384 points.
_PAIRS_AT_ONCE = 1 << 26


def farthest_points(points: Tensor, count: int) -> Tensor:
    """(B, N, 3) -> (B, count) indices, starting from point 0."""
    chosen = points.new_zeros((len(points), count), dtype=torch.long)
    gap = torch.full_like(points[..., 0], torch.inf)
    for step in range(1, count):
        last = points.take_along_dim(chosen[:, step - 1, None, None], dim=1)
        gap = torch.minimum(gap, (points - last).square().sum(-1))
        chosen[:, step] = gap.argmax(1)
    return chosen


def neighbours(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """(B, Q, C), (B, N, C) -> (B, Q, count) indices into `points`, nearest first."""
    rows = max(1, _PAIRS_AT_ONCE // (points.shape[0] * points.shape[1]))
    # In three dimensions the matrix-product form saves little and blurs small distances.
    mode = "donot_use_mm_for_euclid_dist" if points.shape[-1] == 3 else "use_mm_for_euclid_dist"
    with torch.autocast(points.device.type, enabled=False):
        distances = (
            torch.cdist(part, points, compute_mode=mode) for part in queries.split(rows, 1)
        )
        return torch.cat([part.topk(count, largest=False).indices for part in distances], 1)


def auction(bidders: Tensor, goods: Tensor, prices: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    """(B, N, 3) twice, (B, N), (B,) -> each good's owner, and its raised price.

    A good costs its distance plus its price. Everyone ends within a step of their cheapest.
    """
    batch, length = prices.shape
    prices, owners = prices.clone(), torch.full_like(prices, -1, dtype=torch.long)
    waiting = torch.ones_like(prices, dtype=torch.bool)
    while len(turn := waiting.nonzero()[: max(1, _PAIRS_AT_ONCE // 4 // length)]):
        cloud, bidder = turn.unbind(1)
        costs = (goods[cloud] - bidders[cloud, bidder, None]).norm(dim=-1) + prices[cloud]
        cheapest, choices = costs.topk(min(2, length), largest=False)
        place = cloud * length + choices[:, 0]
        bids = prices.view(-1)[place] + cheapest[:, -1] - cheapest[:, 0] + steps[cloud]

        prices.view(-1).scatter_reduce_(0, place, bids, "amax")
        highest = torch.where(bids == prices.view(-1)[place], bidder, -1)
        owners.view(-1).scatter_reduce_(0, place, highest, "amax", include_self=False)
        # Unowned goods, at -1, mark a spare column.
        waiting = waiting.new_ones(batch, length + 1).scatter(1, owners + 1, False)[:, 1:]
    return owners, prices
