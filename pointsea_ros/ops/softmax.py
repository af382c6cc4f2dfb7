"""Softmax of bfloat16 on a CPU. torch's spends its time on digits that bfloat16 then drops."""

import numpy as np
import torch
from numba import njit, prange
from numpy.typing import NDArray
from torch import Tensor

from pointsea_ros.ops.search import share_torch_threads

_LOG2_E, _LOWEST_POWER = np.float32(np.log2(np.e)), np.float32(-100)
# 2 ** x on [0, 1], to 0.01%.
_C0, _C1, _C2, _C3 = np.array([0.99992522, 0.69583356, 0.22606716, 0.07802452], np.float32)
_ROWS_PER_TASK = 32


def softmax(scores: Tensor) -> Tensor:
    """Along the last axis. It may overwrite `scores`."""
    if scores.dtype != torch.bfloat16 or scores.requires_grad or not scores.is_cpu:
        return scores.softmax(-1)
    share_torch_threads()
    scores = scores.contiguous()
    _softmax(scores.view(torch.int16).numpy().reshape(-1, scores.shape[-1]))
    return scores


@njit(inline="always")
def _widened(bits: np.int16) -> np.float32:
    return np.int32(np.int32(bits) << 16).view(np.float32)


@njit(inline="always")
def _ordered(bits: np.int16) -> np.int16:
    """Integers in the order of the floats whose bits they are. It is its own inverse."""
    return np.int16(bits ^ (bits >> 15 & 0x7FFF))


@njit(inline="always")
def _exp(value: np.float32) -> np.float32:
    power = max(value * _LOG2_E, _LOWEST_POWER)
    whole = np.floor(power)
    rest = power - whole
    mantissa = np.float32(_C0 + rest * (_C1 + rest * (_C2 + rest * _C3)))
    return np.int32(mantissa.view(np.int32) + (np.int32(whole) << 23)).view(np.float32)


@njit(cache=True, fastmath=True, parallel=True, nogil=True, error_model="numpy")
def _softmax(rows: NDArray[np.int16]) -> None:
    count, length = rows.shape
    for task in prange(-(-count // _ROWS_PER_TASK)):
        weights = np.empty(length, np.float32)
        for row in range(task * _ROWS_PER_TASK, min((task + 1) * _ROWS_PER_TASK, count)):
            greatest = np.int16(-0x8000)
            for index in range(length):
                greatest = max(greatest, _ordered(rows[row, index]))
            peak, total = _widened(_ordered(greatest)), np.float32(0)
            for index in range(length):
                weights[index] = weight = _exp(_widened(rows[row, index]) - peak)
                total += weight
            share = np.float32(1) / total
            for index in range(length):
                bits = np.float32(weights[index] * share).view(np.int32)
                rows[row, index] = np.int32(bits + 0x8000) >> 16  # to the nearest
