"""Triton kernels for the search operators, on contiguous float32 clouds of three coordinates.

A program keeps a whole cloud in its registers, except in `_nearest`, which streams it. Nothing
depends on the batch's size, so a new number of objects compiles nothing.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsea_ros.ops import plain

_LONGEST_CLOUD = 16384  # beyond this, a cloud does not fit in one program's registers
_QUERY_BLOCK, _POINT_BLOCK = 32, 128


@triton.jit
def _coordinates(points: tl.tensor, rows: tl.tensor, length: tl.tensor) -> tuple:
    inside = rows < length
    x = tl.load(points + 3 * rows, inside, 0.0)
    y = tl.load(points + 3 * rows + 1, inside, 0.0)
    return x, y, tl.load(points + 3 * rows + 2, inside, 0.0)


@triton.jit
def _gaps(x: tl.tensor, y: tl.tensor, z: tl.tensor, point: tl.tensor) -> tl.tensor:
    """Squared distances to the point at an address."""
    dx, dy, dz = x - tl.load(point), y - tl.load(point + 1), z - tl.load(point + 2)
    return dx * dx + dy * dy + dz * dz


@triton.jit
def _farthest_points(
    points: tl.tensor, chosen: tl.tensor, length: tl.tensor, count: tl.tensor, block: tl.constexpr
) -> None:
    cloud, rows = tl.program_id(0).to(tl.int64), tl.arange(0, block)
    points += cloud * length * 3
    x, y, z = _coordinates(points, rows, length)
    gaps, last = tl.where(rows < length, float("inf"), -1.0), 0
    for step in range(count):
        tl.store(chosen + cloud * count + step, last)
        gaps = tl.minimum(gaps, _gaps(x, y, z, points + 3 * last))
        last = tl.argmax(gaps, 0)


@triton.jit
def _neighbours(
    queries: tl.tensor,
    points: tl.tensor,
    found: tl.tensor,
    length: tl.tensor,
    count: tl.tensor,
    block: tl.constexpr,
) -> None:
    cloud, rows = tl.program_id(1).to(tl.int64), tl.arange(0, block)
    query = cloud * tl.num_programs(0) + tl.program_id(0)
    x, y, z = _coordinates(points + cloud * length * 3, rows, length)
    gaps = tl.where(rows < length, _gaps(x, y, z, queries + 3 * query), float("inf"))
    for rank in range(count):
        row = tl.argmin(gaps, 0)
        tl.store(found + query * count + rank, row)
        gaps = tl.where(rows == row, float("inf"), gaps)


@triton.jit
def _nearest(
    queries: tl.tensor,
    points: tl.tensor,
    found: tl.tensor,
    query_count: tl.tensor,
    length: tl.tensor,
    query_block: tl.constexpr,
    block: tl.constexpr,
) -> None:
    cloud = tl.program_id(1).to(tl.int64)
    asked = tl.program_id(0) * query_block + tl.arange(0, query_block)
    qx, qy, qz = _coordinates(queries + cloud * query_count * 3, asked, query_count)
    # Each lane keeps its own best, so that the threads compare notes only once.
    least = tl.full((query_block, block), float("inf"), tl.float32)
    best = tl.zeros((query_block, block), tl.int32)
    for start in range(0, length, block):
        rows = start + tl.arange(0, block)
        x, y, z = _coordinates(points + cloud * length * 3, rows, length)
        dx, dy, dz = qx[:, None] - x[None, :], qy[:, None] - y[None, :], qz[:, None] - z[None, :]
        gaps = dx * dx + dy * dy + dz * dz
        nearer = (gaps < least) & (rows < length)[None, :]
        least, best = tl.where(nearer, gaps, least), tl.where(nearer, rows[None, :], best)
    first = tl.min(tl.where(least == tl.min(least, 1)[:, None], best, length - 1), 1)
    tl.store(found + cloud * query_count + asked, first, asked < query_count)


@triton.jit
def _auction(
    bidders: tl.tensor,
    goods: tl.tensor,
    prices: tl.tensor,
    steps: tl.tensor,
    owners: tl.tensor,
    length: tl.tensor,
    block: tl.constexpr,
) -> None:
    cloud, rows = tl.program_id(0).to(tl.int64), tl.arange(0, block)
    first, step = cloud * length, tl.load(steps + cloud)
    x, y, z = _coordinates(goods + 3 * first, rows, length)
    price = tl.load(prices + first + rows, rows < length, float("inf"))
    owner = tl.full((block,), -1, tl.int32)
    for newcomer in range(length):
        bidder = tl.zeros((), tl.int32) + newcomer
        while bidder >= 0:
            costs = tl.sqrt(_gaps(x, y, z, bidders + 3 * (first + bidder))) + price
            least, good = tl.min(costs, 0, return_indices=True)
            taken = rows == good
            second = tl.min(tl.where(taken, float("inf"), costs), 0)
            price = tl.where(taken, price + (second - least + step), price)
            outbid = tl.max(tl.where(taken, owner, -1), 0)
            owner, bidder = tl.where(taken, bidder, owner), outbid
    tl.store(owners + first + rows, owner, rows < length)
    tl.store(prices + first + rows, price, rows < length)


def _whole_cloud(length: int, points_per_thread: int) -> dict[str, int]:
    block = triton.next_power_of_2(length)
    return {"block": block, "num_warps": min(max(block // 32 // points_per_thread, 1), 32)}


def farthest_points(points: Tensor, count: int) -> Tensor:
    batch, length, _ = points.shape
    if length > _LONGEST_CLOUD:
        return plain.farthest_points(points, count)
    chosen = points.new_empty((batch, count), dtype=torch.long)
    _farthest_points[(batch,)](points, chosen, length, count, **_whole_cloud(length, 8))
    return chosen


def neighbours(queries: Tensor, points: Tensor, count: int) -> Tensor:
    (batch, asked, channels), length = queries.shape, points.shape[1]
    if channels != 3 or (count > 1 and length > _LONGEST_CLOUD):
        return plain.neighbours(queries, points, count)
    found = points.new_empty((batch, asked, count), dtype=torch.long)
    if count == 1:
        grid = triton.cdiv(asked, _QUERY_BLOCK), batch
        _nearest[grid](queries, points, found, asked, length, _QUERY_BLOCK, _POINT_BLOCK)
    else:
        _neighbours[asked, batch](queries, points, found, length, count, **_whole_cloud(length, 16))
    return found


def auction(bidders: Tensor, goods: Tensor, prices: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    batch, length = prices.shape
    if not 1 < length <= _LONGEST_CLOUD:
        return plain.auction(bidders, goods, prices, steps)
    owners, raised = torch.empty_like(prices, dtype=torch.long), prices.clone()
    _auction[(batch,)](bidders, goods, raised, steps, owners, length, **_whole_cloud(length, 8))
    return owners, raised
