"""Compiled CPU kernels for the search operators, on float32 numpy arrays.

Squared distances are compared as the integers that share their bits. The order is the same, and
LLVM vectorises an integer minimum where it leaves a floating-point arg-min as a scalar loop.
"""

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Bits = NDArray[np.int32]
Indices = NDArray[np.int64]

_FAR = np.int32(np.iinfo(np.int32).max)
_QUERIES_PER_TASK = 64


@njit(inline="always")
def _gap(columns: Floats, index: int, x: float, y: float, z: float) -> np.int32:
    dx, dy, dz = columns[0, index] - x, columns[1, index] - y, columns[2, index] - z
    return np.float32(dx * dx + dy * dy + dz * dz).view(np.int32)


@njit(inline="always")
def _first(gaps: Bits, value: np.int32) -> np.int32:
    found = np.int32(len(gaps) - 1)
    for index in range(len(gaps)):
        found = min(found, np.int32(index) if gaps[index] == value else _FAR)
    return found


@njit(cache=True, fastmath=True, nogil=True)
def farthest_points_of(points: Floats, count: int) -> Indices:
    """One cloud: (N, 3) -> (count,) indices, starting from point 0."""
    columns = np.ascontiguousarray(points.T)
    gaps = np.full(len(points), _FAR)
    chosen = np.zeros(count, np.int64)
    for step in range(1, count):
        x, y, z = points[chosen[step - 1]]
        widest = np.int32(0)
        for index in range(len(gaps)):
            gap = min(gaps[index], _gap(columns, index, x, y, z))
            gaps[index] = gap
            widest = max(widest, gap)
        chosen[step] = _first(gaps, widest)
    return chosen


@njit(cache=True, fastmath=True, nogil=True)
def neighbours_of(queries: Floats, points: Floats, count: int) -> Indices:
    """One cloud: (Q, 3), (N, 3) -> (Q, count) indices into `points`, nearest first."""
    columns = np.ascontiguousarray(points.T)
    gaps = np.empty(len(points), np.int32)
    found = np.empty((len(queries), count), np.int64)
    for query in range(len(queries)):
        x, y, z = queries[query]
        least = _FAR
        for index in range(len(gaps)):
            gap = _gap(columns, index, x, y, z)
            gaps[index] = gap
            least = min(least, gap)
        found[query, 0] = _first(gaps, least)
        for rank in range(1, count):
            gaps[found[query, rank - 1]] = least = _FAR
            for index in range(len(gaps)):
                least = min(least, gaps[index])
            found[query, rank] = _first(gaps, least)
    return found


@njit(cache=True, parallel=True, nogil=True)
def farthest_points(points: Floats, count: int) -> Indices:
    """A batch, threaded over its clouds."""
    chosen = np.empty((len(points), count), np.int64)
    for cloud in prange(len(points)):
        chosen[cloud] = farthest_points_of(points[cloud], count)
    return chosen


@njit(cache=True, parallel=True, nogil=True)
def neighbours(queries: Floats, points: Floats, count: int, threads: int) -> Indices:
    """A batch, threaded over its clouds and, where they are fewer than the threads, within them."""
    clouds, length, _ = queries.shape
    parts = max(1, min(threads // clouds, length // _QUERIES_PER_TASK))
    found = np.empty((clouds, length, count), np.int64)
    for task in prange(clouds * parts):
        cloud, part = divmod(np.int64(task), parts)
        start, stop = part * length // parts, (part + 1) * length // parts
        found[cloud, start:stop] = neighbours_of(queries[cloud, start:stop], points[cloud], count)
    return found


@njit(cache=True, fastmath=True, nogil=True)
def _auction_of(bidders: Floats, goods: Floats, prices: Floats, step: np.float32) -> Indices:
    """Each bidder takes its cheapest good, and whoever is outbid goes next. Raises `prices`."""
    columns = np.ascontiguousarray(goods.T)
    costs, owners = np.empty(len(goods), np.int32), np.full(len(goods), -1)
    for newcomer in range(len(bidders)):
        bidder = newcomer
        while bidder >= 0:
            x, y, z = bidders[bidder]
            least = second = _FAR
            for index in range(len(costs)):
                distance = np.sqrt(np.int32(_gap(columns, index, x, y, z)).view(np.float32))
                cost = np.float32(distance + prices[index]).view(np.int32)
                costs[index] = cost
                least = min(least, cost)
            good = _first(costs, least)
            if len(costs) > 1:
                costs[good] = _FAR
                for index in range(len(costs)):
                    second = min(second, costs[index])
                margin = np.int32(second).view(np.float32) - np.int32(least).view(np.float32)
                prices[good] += margin + step
            bidder, owners[good] = owners[good], bidder
    return owners


@njit(cache=True, parallel=True, nogil=True)
def auction(
    bidders: Floats, goods: Floats, prices: Floats, steps: Floats
) -> tuple[Indices, Floats]:
    """A batch, threaded over its clouds."""
    owners, raised = np.empty(prices.shape, np.int64), prices.copy()
    for cloud in prange(len(prices)):
        owners[cloud] = _auction_of(bidders[cloud], goods[cloud], raised[cloud], steps[cloud])
    return owners, raised
