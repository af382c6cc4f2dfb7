"""Instance masks: pairing them with depth by stamp, and putting their ids on its points."""

from collections import deque
from typing import Any

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.depth import resized
from pointsea_ros.io.transforms import nanoseconds

_HISTORY = 90  # three seconds of a camera, which is how late a mask may be


class Pairing:
    """A mask goes with the frame nearest to it in time. Either may come first."""

    def __init__(self) -> None:
        self._frames: deque[Any] = deque(maxlen=_HISTORY)
        self._masks: deque[Any] = deque(maxlen=_HISTORY)

    def add_frame(self, frame: Any, tolerance: float) -> list[tuple[Any, Any]]:
        if self._frames and _stamp(frame) < _stamp(self._frames[-1]):  # a bag has looped
            self._frames.clear()
        self._frames.append(frame)
        return self._pairs(tolerance)

    def add_mask(self, mask: Any, tolerance: float) -> list[tuple[Any, Any]]:
        self._masks.append(mask)
        return self._pairs(tolerance)

    def _pairs(self, tolerance: float) -> list[tuple[Any, Any]]:
        pairs, waiting = [], []
        for mask in self._masks if self._frames else ():
            apart = [abs(_stamp(frame) - _stamp(mask)) for frame in self._frames]
            if min(apart) <= tolerance * 1e9:
                pairs.append((self._frames[int(np.argmin(apart))], mask))
            else:
                waiting.append(mask)
        if pairs:
            self._masks = deque((m for m in waiting if _stamp(m) > _stamp(pairs[-1][1])), _HISTORY)
        return pairs


def masked_instances(points: Array, shape: tuple[int, int], mask: Array) -> Array:
    """(H W,) ids for an organised cloud, without what a mask's edge catches of the background."""
    instances = np.where(np.isfinite(points[:, 2]), resized(mask, shape).ravel(), 0).astype(
        np.int32
    )
    rows = np.flatnonzero(instances > 0)
    ranges = np.linalg.norm(points[rows], axis=1)
    order = np.lexsort((ranges, instances[rows]))
    rows, ranges = rows[order], ranges[order]
    # Runs of one id with no jump in range. A short run beyond a jump is something else.
    other_id = np.diff(instances[rows], prepend=0) != 0
    runs = np.cumsum(other_id | (np.diff(ranges, prepend=0) > 0.06 * ranges))
    objects = np.cumsum(other_id)
    instances[rows[np.bincount(runs)[runs] < 0.15 * np.bincount(objects)[objects]]] = 0
    return instances


def _stamp(message: Any) -> int:
    return nanoseconds(message.header.stamp)
