"""Segments that are no single object, from which the model learns when to trust nothing."""

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array, axes_around, unit
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.sensors import camera_scan, log_uniform
from pointsea_ros.training.solids import assemble, box


def oddity(meshes: list[Mesh], rng: Generator) -> tuple[Array, Array]:
    """Points, and the sensor's position. A scene is made of some of the `meshes`."""
    size, count, kind = log_uniform(rng, 0.05, 5), int(log_uniform(rng, 150, 3000)), rng.random()
    towards = unit(np.array([*rng.standard_normal(2), rng.uniform(0.2, 1.5)]))
    if kind < 0.5:
        scene = _scene(meshes, towards, rng)
        sensor = towards * scene.size * rng.uniform(1.3, 2.5)
        if len(points := camera_scan(scene, sensor, rng)) >= 100:
            return points, sensor
    if kind < 0.75:  # foliage, dust or rain
        points = (
            rng.normal(0, 0.25, (count, 3)) if kind < 0.63 else rng.uniform(-0.5, 0.5, (count, 3))
        )
    else:  # a tangle of cable, or a crumpled sheet
        along = rng.random((count, 1 if kind < 0.88 else 2))
        waves = np.sin(along @ rng.normal(0, 18, (along.shape[1], 6)) + rng.uniform(0, 7, 6))
        ripple = waves @ rng.normal(0, 0.2 / along.shape[1] ** 2, (6, 3))
        points = along @ np.eye(3)[: along.shape[1]] + ripple + rng.normal(0, 0.004, (count, 3))
    points = (
        (points - points.mean(0)) * rng.uniform(0.5, 1, 3) @ axes_around(rng.standard_normal(3))
    )
    return points * size, towards * size * rng.uniform(2, 10)


def _scene(meshes: list[Mesh], towards: Array, rng: Generator) -> Mesh:
    """What a segmenter leaves when it fails: several things, mostly with their table or room."""
    side = log_uniform(rng, 0.4, 5)
    parts = []
    for index in rng.integers(len(meshes), size=rng.integers(2, 8)):
        scale = side * rng.uniform(0.12, 0.35) / meshes[index].size
        parts.append(
            meshes[index]
            .transformed(np.eye(3) * scale)
            .moved((*rng.uniform(-0.4, 0.4, 2) * side, 0))
        )
    half = side / 2
    if rng.random() < 0.8:
        parts.append(box((-half, -half, -0.001), (half, half, 0)))
        x, y = -np.sign(towards[:2]) * half
        walls = (
            box((x, -half, 0), (1.001 * x, half, half)),
            box((-half, y, 0), (half, 1.001 * y, half)),
        )
        parts += [wall for wall in walls if rng.random() < 0.4]
    return assemble("other", parts)
