"""The frame that the models work in, made only from what a sensor knows.

`observe` prepares a scan for the network, in training and in inference alike. It depends on
distances and directions alone, so neither the caller's frame nor the points' order matters.
"""

from dataclasses import dataclass

import numpy as np

from pointsea_ros.arrays import Array, centroid, lengths, unit
from pointsea_ros.completion.axes import dominant_axes
from pointsea_ros.ops.cpu import farthest_points_of, neighbours_of

CONTEXT_SIZE = 8


@dataclass(frozen=True)
class Frame:
    """Puts the scan's 1% to 99% bounds within [-1, 1], along the axes of its flat faces."""

    origin: Array  # (3,)
    axes: Array  # (3, 3) orthonormal rows, which may be a mirror image
    scale: float  # metres to one unit

    def to_model(self, points: Array) -> Array:
        return ((points - self.origin) @ (self.axes.T / self.scale)).astype(np.float32)

    def from_model(self, points: Array) -> Array:
        return points @ (self.axes * self.scale) + self.origin


@dataclass(frozen=True)
class Observation:
    frame: Frame
    points: Array  # (count, 3) float32 in the frame: an even sample, repeated if the scan is short
    context: Array  # (CONTEXT_SIZE,) float32: what the frame hides from the network


def observe(points: Array, sensor: Array | None, up: Array | None, count: int) -> Observation:
    """`points` is (N, 3) float64, finite and not all the same; `up` has length one."""
    sample, sample_size = clean_sample(points, count)
    frame = _frame(sample, sensor, up)
    context = np.zeros(CONTEXT_SIZE, np.float32)
    context[0] = np.log(frame.scale / 0.3) / 2
    context[1] = np.log(sample_size / (2 * count)) / 2
    context[2] = up is not None
    if sensor is not None:
        view = -frame.to_model(sensor)
        context[3] = 1
        context[4] = np.log1p(np.linalg.norm(view)) - 2
        context[5:] = unit(view)
    return Observation(frame, np.resize(frame.to_model(sample), (count, 3)), context)


def clean_sample(points: Array, count: int) -> tuple[Array, int]:
    """At most `count` even points without strays, and how many they were chosen from."""
    sample = spread_sample(points, 2 * count)
    sample = sample.compress(~_strays(sample), axis=0)
    centred = (sample - centroid(sample)).astype(np.float32)
    return sample[farthest_points_of(centred, min(count, len(sample)))], len(sample)


def spread_sample(points: Array, count: int) -> Array:
    """At most `count` points, outermost first: a random sample that needs no seed."""
    order = np.argsort(-lengths(points - centroid(points)))
    if len(order) > count:
        order = order[np.linspace(0, len(order) - 1, count).astype(int)]
    return points[order]


def _strays(points: Array) -> Array:
    """Marks lone points and far-off specks. The network learns to ignore the nearer noise."""
    centred = (points - centroid(points)).astype(np.float32)
    # Far specks drag the mean, so take it again without them.
    inner = np.argsort(lengths(centred))[: len(points) * 4 // 5 + 1]
    distance = lengths(centred - centroid(centred.take(inner, axis=0)))
    radius = np.sort(distance)[len(points) * 9 // 10]
    second_nearest = neighbours_of(centred, centred, min(3, len(points)))[:, -1]
    gap = lengths(centred - centred.take(second_nearest, axis=0))
    return (distance > 4 * radius) | (gap > max(5 * np.median(gap), 0.15 * radius))


def _frame(sample: Array, sensor: Array | None, up: Array | None) -> Frame:
    mean = centroid(sample)
    axes = dominant_axes(sample, up)
    along = np.sort(axes @ (sample - mean).T, axis=1)
    trimmed = len(sample) // 100
    low, high = along[:, trimmed], along[:, -1 - trimmed]
    middle = (low + high) / 2
    origin = mean + middle @ axes

    # Order and flip the axes so that every view comes from the same corner: mostly along +x, and
    # from above. Without a sensor, the points' mass lies on the side that was seen.
    view = middle if sensor is None else axes @ (origin - sensor)
    signs = np.where(view < 0, -1.0, 1.0)
    if up is None:
        x, z, y = np.argsort(-np.abs(view))
        signs[z] *= -1
    else:
        x, y, z = (0, 1, 2) if abs(view[0]) >= abs(view[1]) else (1, 0, 2)
        signs[z] = 1
    return Frame(origin, (axes * signs[:, None])[[x, y, z]], float((high - low).max() / 2))
