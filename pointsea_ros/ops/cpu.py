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
_NOT_FOR_SALE = np.float32(1e30)
_QUERIES_PER_TASK = 64
_LANES, _NOWHERE = 64, np.float32(1e17)
_BLOCK, _CELL_BITS = 256, 4
_FEWEST_FOR_BLOCKS = 4096  # points, below which comparing every pair is quicker


@njit(inline="always")
def xyz(points: Floats, row: int) -> tuple[float, float, float]:
    """Unpacking `points[row]` would make an array, and count references to it."""
    return points[row, 0], points[row, 1], points[row, 2]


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
def _in_blocks(points: Floats) -> tuple[Indices, Floats, Floats]:
    """Groups points along a Z-order curve, so that a search can skip whole blocks by their bounds.

    Gives each place's row (K, _BLOCK), its coordinates (K, 3, _BLOCK), and the blocks' least and
    greatest coordinates (6, K). The last block is padded with repeats.
    """
    cells = np.zeros(len(points), np.int64)
    for axis in range(3):
        low, high = points[:, axis].min(), points[:, axis].max()
        scale = (1 << _CELL_BITS) / (high - low + 1e-30)
        for row in range(len(points)):
            cell = min(max(int((points[row, axis] - low) * scale), 0), (1 << _CELL_BITS) - 1)
            for bit in range(_CELL_BITS):
                cells[row] |= (cell >> bit & 1) << 3 * bit + axis
    starts = np.cumsum(np.bincount(cells + 1))
    rows = np.empty(-(-len(points) // _BLOCK) * _BLOCK, np.int64)
    for row in range(len(points)):
        rows[starts[cells[row]]] = row
        starts[cells[row]] += 1
    rows[len(points) :] = rows[len(points) - 1]

    count = len(rows) // _BLOCK
    columns, bounds = np.empty((count, 3, _BLOCK), np.float32), np.empty((6, count), np.float32)
    for block in range(count):
        for axis in range(3):
            low = high = points[rows[block * _BLOCK], axis]
            for place in range(_BLOCK):
                columns[block, axis, place] = value = points[rows[block * _BLOCK + place], axis]
                low, high = min(low, value), max(high, value)
            bounds[axis, block], bounds[3 + axis, block] = low, high
    return rows.reshape(count, _BLOCK), columns, bounds


@njit(inline="always")
def _gap_to_block(bounds: Floats, block: int, x: float, y: float, z: float) -> np.float32:
    zero = np.float32(0)
    dx = max(bounds[0, block] - x, x - bounds[3, block], zero)
    dy = max(bounds[1, block] - y, y - bounds[4, block], zero)
    dz = max(bounds[2, block] - z, z - bounds[5, block], zero)
    return np.float32(dx * dx + dy * dy + dz * dz)


@njit(inline="always")
def _least(values: Bits) -> np.int32:
    least = _FAR
    for index in range(len(values)):
        least = min(least, values[index])
    return least


@njit(inline="always")
def _next_block(floors: Bits, to_beat: np.int32) -> int:
    """Takes the most promising block, or gives -1 once none can do better."""
    floor = _least(floors)
    if floor >= to_beat:
        return -1
    block = _first(floors, floor)
    floors[block] = _FAR
    return int(block)


@njit(cache=True, fastmath=True, nogil=True)
def _nearest_by_blocks(queries: Floats, points: Floats) -> Indices:
    rows, columns, bounds = _in_blocks(points)
    floors, gaps = np.empty(len(rows), np.int32), np.empty(_BLOCK, np.int32)
    found = np.zeros((len(queries), 1), np.int64)
    for query in range(len(queries)):
        x, y, z = xyz(queries, query)
        for index in range(len(floors)):
            floors[index] = np.float32(_gap_to_block(bounds, index, x, y, z)).view(np.int32)
        best = _FAR
        for _ in range(len(floors)):
            block = _next_block(floors, best)
            if block < 0:
                break
            for place in range(_BLOCK):
                gaps[place] = _gap(columns[block], place, x, y, z)
            least = _least(gaps)
            if least < best:
                best, found[query, 0] = least, rows[block, _first(gaps, least)]
    return found


@njit(cache=True, fastmath=True, nogil=True)
def farthest_points_of(points: Floats, count: int) -> Indices:
    """One cloud: (N, 3) -> (count,) indices, starting from point 0."""
    columns = np.ascontiguousarray(points.T)
    gaps = np.full(len(points), _FAR)
    chosen = np.zeros(count, np.int64)
    for step in range(1, count):
        x, y, z = xyz(points, chosen[step - 1])
        widest = np.int32(0)
        for index in range(len(gaps)):
            gap = min(gaps[index], _gap(columns, index, x, y, z))
            gaps[index] = gap
            widest = max(widest, gap)
        chosen[step] = _first(gaps, widest)
    return chosen


@njit(cache=True, fastmath=True, nogil=True)
def neighbours_of(queries: Floats, points: Floats, count: int) -> Indices:
    """One cloud: (Q, C), (N, C) -> (Q, count) indices into `points`, nearest first."""
    length, channels = points.shape
    if count == 1 and channels == 3 and min(length, 8 * len(queries)) >= _FEWEST_FOR_BLOCKS:
        return _nearest_by_blocks(queries, points)
    # Padded to whole vectors: a remainder would go one point at a time, and take as long.
    columns = np.full((channels, -(-length // _LANES) * _LANES), _NOWHERE)
    for channel in range(channels):
        for row in range(length):
            columns[channel, row] = points[row, channel]
    gaps = np.empty(columns.shape[1], np.int32)
    sums = gaps.view(np.float32)
    found = np.empty((len(queries), count), np.int64)
    for query in range(len(queries)):
        least = _FAR
        if channels == 3:
            x, y, z = xyz(queries, query)
            for index in range(len(gaps)):
                gaps[index] = gap = _gap(columns, index, x, y, z)
                least = min(least, gap)
        else:
            sums[:] = 0
            for channel in range(channels):
                value = queries[query, channel]
                for index in range(len(sums)):
                    sums[index] += (columns[channel, index] - value) ** 2
            least = _least(gaps)
        found[query, 0] = _first(gaps, least)
        for rank in range(1, count):
            gaps[found[query, rank - 1]] = _FAR
            found[query, rank] = _first(gaps, _least(gaps))
    return np.minimum(found, length - 1)  # the padding beats points that are not finite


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
    rows, columns, bounds = _in_blocks(goods)
    asked = prices[rows.ravel()]
    asked[len(goods) :] = _NOT_FOR_SALE
    asked = asked.reshape(rows.shape)
    lowest = np.array([block.min() for block in asked])
    floors, costs = np.empty(len(rows), np.int32), np.empty(_BLOCK, np.int32)
    owners = np.full(len(goods), -1)
    for newcomer in range(len(bidders)):
        bidder = newcomer
        while bidder >= 0:
            x, y, z = xyz(bidders, bidder)
            for index in range(len(floors)):
                distance = np.sqrt(_gap_to_block(bounds, index, x, y, z))
                floors[index] = np.float32(distance + lowest[index]).view(np.int32)
            best, second, best_block, best_place = _FAR, _FAR, 0, np.int32(0)
            for _ in range(len(floors)):
                block = _next_block(floors, second)
                if block < 0:
                    break
                for place in range(_BLOCK):
                    distance = np.sqrt(
                        np.int32(_gap(columns[block], place, x, y, z)).view(np.float32)
                    )
                    costs[place] = np.float32(distance + asked[block, place]).view(np.int32)
                least = _least(costs)
                if least < best:
                    best_block, best_place = block, _first(costs, least)
                    costs[best_place] = best
                    best, least = least, _least(costs)
                second = min(second, least)

            good = rows[best_block, best_place]
            if len(goods) > 1:
                margin = np.int32(second).view(np.float32) - np.int32(best).view(np.float32)
                prices[good] = asked[best_block, best_place] = prices[good] + margin + step
                lowest[best_block] = np.int32(_least(asked[best_block].view(np.int32))).view(
                    np.float32
                )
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
