"""The processes that torchrun starts. A process that is alone is a team of one.

Each takes a share of every batch, and their sums are what one process would have computed.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.modules.batchnorm import _BatchNorm

Item = TypeVar("Item")


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Gives this process's own device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # An optimiser imports this, and its default arguments hold on to any group that exists by
    # then. That group's threads would outlive the interpreter, and at times abort its exit.
    import_module("torch.distributed.nn")
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def size() -> int:
    return distributed.get_world_size() if _has_others() else 1


def rank() -> int:
    return distributed.get_rank() if _has_others() else 0


def leads() -> bool:
    """One process writes files and prints."""
    return rank() == 0


def total(value: Tensor) -> Tensor:
    """Summed over the team, differentiably."""
    return _Total.apply(value) if _has_others() else value


def pooled(items: list[Item]) -> list[Item]:
    """Everyone's items."""
    if not _has_others():
        return items
    lists: list[Any] = [None] * size()
    distributed.all_gather_object(lists, items)
    return [item for some in lists for item in some]


def add_gradients(parameters: Iterable[nn.Parameter]) -> None:
    if _has_others():
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        summed = total(torch.cat([gradient.flatten() for gradient in gradients]))
        for gradient, part in zip(
            gradients, summed.split([g.numel() for g in gradients]), strict=True
        ):
            gradient.copy_(part.view(gradient.shape))


def share_batch_norms(network: nn.Module) -> None:
    """Normalise by the whole batch. torch's own SyncBatchNorm does not run on a CPU."""

    def forward_of(norm: _BatchNorm) -> Any:
        def forward(features: Tensor) -> Tensor:
            return (
                _normalised(norm, features) if norm.training else type(norm).forward(norm, features)
            )

        return forward

    for module in network.modules() if _has_others() else ():
        if isinstance(module, _BatchNorm):
            module.forward = forward_of(module)  # type: ignore[method-assign]


def _normalised(norm: Any, features: Tensor) -> Tensor:
    rows = features.float().movedim(1, -1)
    others = tuple(range(rows.ndim - 1))
    sums = total(torch.cat([rows.sum(others), rows.new_full((1,), rows[..., 0].numel())]))
    mean, count = sums[:-1] / sums[-1], sums[-1]
    centred = rows - mean
    variance = total(centred.square().sum(others)) / count
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * count / (count - 1), norm.momentum)
        norm.num_batches_tracked += 1
    scaled = centred * (norm.weight * (variance + norm.eps).rsqrt()) + norm.bias
    return scaled.movedim(-1, 1).to(features.dtype)


def _has_others() -> bool:
    return distributed.is_available() and distributed.is_initialized()


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: Tensor) -> Tensor:
        summed = value.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(summed)
        return summed

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return total(gradients[0])
