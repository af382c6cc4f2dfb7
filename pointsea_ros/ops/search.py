"""Sampling, neighbour search and matching, each by the quickest kernel for its device."""

import logging
from typing import Any

import numba
import torch
from torch import Tensor

from pointsea_ros.ops import cpu, plain

# On OpenMP, the kernels use torch's threads instead of competing with them.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]


def farthest_points(points: Tensor, count: int) -> Tensor:
    """(B, N, 3) -> (B, count) indices, from point 0. Every prefix is itself an even sample."""
    points = _bare(points)
    if not points.is_cpu:
        return _gpu.run("farthest_points", points, count)
    share_torch_threads()
    return torch.from_numpy(cpu.farthest_points(points.numpy(), count))


def neighbours(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """(B, Q, C), (B, N, C) -> (B, Q, count) indices into `points`, nearest first."""
    if count > points.shape[1]:
        raise ValueError(f"cannot find {count} neighbours among {points.shape[1]} points")
    queries, points = _bare(queries), _bare(points)
    if not points.is_cpu:
        return _gpu.run("neighbours", queries, points, count)
    found = cpu.neighbours(queries.numpy(), points.numpy(), count, share_torch_threads())
    return torch.from_numpy(found)


def auction(bidders: Tensor, goods: Tensor, prices: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    """See `plain.auction`."""
    tensors = [_bare(tensor) for tensor in (bidders, goods, prices, steps)]
    if not goods.is_cpu:
        return _gpu.run("auction", *tensors)
    share_torch_threads()
    owners, raised = cpu.auction(*(tensor.numpy() for tensor in tensors))
    return torch.from_numpy(owners), torch.from_numpy(raised)


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C), (B, ...) -> (B, ..., C)."""
    batch, length, channels = values.shape
    rows = indices.flatten(1)
    if batch > 1:
        rows = rows + torch.arange(0, batch * length, length, device=values.device)[:, None]
    picked = values.reshape(-1, channels).index_select(0, rows.flatten())
    return picked.view(*indices.shape, channels)


def resampled(points: Tensor, count: int) -> Tensor:
    """(B, N, 3) -> (B, count, 3), in farthest point order."""
    return gather(points, farthest_points(points, count))


def _bare(tensor: Tensor) -> Tensor:
    return tensor.detach().float().contiguous()


def share_torch_threads() -> int:
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(threads)
    # The two share one OpenMP runtime, whose thread count numba overwrites when it starts.
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return threads


class GpuKernels:
    """Triton's, until one is missing or fails to compile. From then on, their plain twins."""

    def __init__(self) -> None:
        self._has_triton = True

    def run(self, name: str, *arguments: Any) -> Any:
        if self._has_triton:
            try:
                from pointsea_ros.ops import cuda

                with torch.cuda.device_of(arguments[0]):  # Triton launches on the current one
                    return getattr(cuda, name)(*arguments)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # each stage of the compiler fails in its own way
                self._has_triton = False
                logging.getLogger("pointsea_ros").warning(
                    "Triton is not usable (%s), so slower torch operators run instead", error
                )
        return getattr(plain, name)(*arguments)


_gpu = GpuKernels()
