"""Sampling and neighbour search, as torch operators that pick a kernel by device."""

import numba
import torch
from torch import Tensor

from pointsea_ros.ops import cpu, plain

# On OpenMP, the kernels use torch's threads instead of competing with them.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]


def farthest_points(points: Tensor, count: int) -> Tensor:
    """(B, N, 3) -> (B, count) indices, from point 0. Every prefix is itself an even sample."""
    return torch.ops.pointsea.farthest_points(points.detach().float(), count)


def neighbours(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """(B, Q, C), (B, N, C) -> (B, Q, count) indices into `points`, nearest first."""
    if count > points.shape[1]:
        raise ValueError(f"cannot find {count} neighbours among {points.shape[1]} points")
    return torch.ops.pointsea.neighbours(queries.detach().float(), points.detach().float(), count)


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C), (B, ...) -> (B, ..., C)."""
    batch, length, channels = values.shape
    first_rows = torch.arange(batch, device=values.device)[:, None] * length
    rows = (indices.flatten(1) + first_rows).flatten()
    return values.reshape(-1, channels).index_select(0, rows).view(*indices.shape, channels)


def _share_torch_threads() -> int:
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(threads)
    # The two share one OpenMP runtime, whose thread count numba overwrites when it starts.
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return threads


def _farthest_points_cpu(points: Tensor, count: int) -> Tensor:
    _share_torch_threads()
    return torch.from_numpy(cpu.farthest_points(points.contiguous().numpy(), count))


def _neighbours_cpu(queries: Tensor, points: Tensor, count: int) -> Tensor:
    if points.shape[-1] != 3:
        return plain.neighbours(queries, points, count)
    arrays = queries.contiguous().numpy(), points.contiguous().numpy()
    return torch.from_numpy(cpu.neighbours(*arrays, count, _share_torch_threads()))


_library = torch.library.Library("pointsea", "DEF")
_library.define("farthest_points(Tensor points, int count) -> Tensor")
_library.impl("farthest_points", plain.farthest_points, "CompositeExplicitAutograd")
_library.impl("farthest_points", _farthest_points_cpu, "CPU")
_library.define("neighbours(Tensor queries, Tensor points, int count) -> Tensor")
_library.impl("neighbours", plain.neighbours, "CompositeExplicitAutograd")
_library.impl("neighbours", _neighbours_cpu, "CPU")
