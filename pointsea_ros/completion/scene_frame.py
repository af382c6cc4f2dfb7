"""The scene model's frame: metric, level, along the walls, and made only from the scan."""

import numpy as np

from pointsea_ros.arrays import Array, unit
from pointsea_ros.completion.axes import dominant_axes
from pointsea_ros.completion.frame import CONTEXT_SIZE, Frame, Observation, spread_sample
from pointsea_ros.ops.cpu import farthest_points_of

METRES_PER_UNIT = 2.5


def even_sample(points: Array, count: int) -> Array:
    """At most `count` points, of which every prefix is evenly spread too."""
    sample = spread_sample(points, 2 * count).astype(float)
    return sample[
        farthest_points_of((sample - sample.mean(0)).astype(np.float32), min(count, len(sample)))
    ]


def observe_scene(sample: Array, sensor: Array | None, up: Array, count: int) -> Observation:
    """`sample` is an `even_sample`. The lowest surface seen, mostly the floor, is at z = -0.5."""
    mean = sample.mean(0)
    axes = dominant_axes(sample[:768], up)
    along = np.sort(axes @ (sample - mean).T)
    low, high = along[:, len(sample) // 50], along[:, -1 - len(sample) // 50]
    middle = np.append((low + high)[:2] / 2, low[2] + METRES_PER_UNIT / 2)
    origin = mean + middle @ axes

    # Every view looks mostly along +x. Without a sensor, the walls are on the far side.
    view = -middle if sensor is None else axes @ (mean - sensor)
    signs = np.append(np.where(view[:2] < 0, -1.0, 1.0), 1)
    order = [0, 1, 2] if abs(view[0]) >= abs(view[1]) else [1, 0, 2]
    frame = Frame(origin, (axes * signs[:, None])[order], METRES_PER_UNIT)

    points, context = frame.to_model(sample), np.zeros(CONTEXT_SIZE, np.float32)
    if sensor is not None:
        eye = frame.to_model(sensor)
        rays = unit(points - eye)
        context[:] = 1, *eye, *unit(rays.mean(0)), 10 * (1 - np.linalg.norm(rays.mean(0)))
    return Observation(frame, np.resize(points, (count, 3)), context)
