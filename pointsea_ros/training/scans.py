"""Simulated scans as a data set. A scan depends on the seed and its index, and nothing else."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from pointsea_ros.arrays import Array, axes_around, unit
from pointsea_ros.completion.frame import observe
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.oddities import oddity
from pointsea_ros.training.sensors import camera_scan, lidar_scan, log_uniform
from pointsea_ros.training.shapes import Shape

_VEHICLES = {"car", "truck"}
_STREET = _VEHICLES | {"person", "bike", "pole"}
_FURNITURE = {"chair", "table", "cabinet", "sofa", "bed", "bench"}
_LARGEST_HANDHELD = 0.45

# How often each kind of thing is drawn, however many meshes it has.
_SHARES = {
    "handheld": 0.42,
    "furniture": 0.30,
    "car": 0.14,
    "truck": 0.02,
    "person": 0.025,
    "bike": 0.01,
    "pole": 0.01,
    "large": 0.075,
}
_ODDITY_SHARE = 0.03
_FEWEST_POINTS = 20
_ATTEMPTS = 200


class Scan(NamedTuple):
    """In the world: z is up, and the object stands on z = 0."""

    points: Array  # (N, 3)
    sensor: Array  # (3,)
    truth: Array  # (M, 3)
    normals: Array  # (M, 3)


class Example(NamedTuple):
    """In the model's frame."""

    partial: Array  # (input_points, 3)
    context: Array  # (CONTEXT_SIZE,)
    truth: Array  # (M, 3), in farthest point order
    normals: Array  # (M, 3)
    labels: Array  # (M,) classes, which only rooms have
    size: np.float32  # the object's longest side
    is_object: np.float32  # 0 for an oddity, whose truth means nothing


class SimulatedScans(Dataset[Example]):
    def __init__(self, shapes: list[Shape], input_points: int, seed: int) -> None:
        self.shapes, self.input_points, self.seed = shapes, input_points, seed
        kinds = [_kind(shape.mesh) for shape in shapes]
        self._meshes = [shape.mesh for shape in shapes]
        counts = Counter(kinds)
        weights = np.cumsum([_SHARES[kind] / counts[kind] for kind in kinds])
        self._cumulative_weights = weights / weights[-1]

    def __getitem__(self, index: int) -> Example:
        rng = np.random.default_rng([self.seed, index])
        shape = self.shapes[np.searchsorted(self._cumulative_weights, rng.random())]
        if is_object := rng.random() >= _ODDITY_SHARE:
            scan, size = simulate_scan(shape, rng)
        else:
            points, position = oddity(self._meshes, rng)
            stand_in = np.resize(points, (len(shape.surface), 3))
            scan = Scan(points, position, stand_in, 0 * stand_in)
            size = np.ptp(points, axis=0).max()
        sensor = scan.sensor if rng.random() < 0.85 else None
        up = np.array([0.0, 0, 1]) if rng.random() < 0.72 else None
        seen = observe(scan.points, sensor, up, self.input_points)
        return Example(
            seen.points,
            seen.context,
            seen.frame.to_model(scan.truth),
            (scan.normals @ seen.frame.axes.T).astype(np.float32),
            np.empty(0, np.int64),
            np.float32(size / seen.frame.scale),
            np.float32(is_object),
        )


def simulate_scan(shape: Shape, rng: Generator) -> tuple[Scan, float]:
    """One scan of the shape in a random pose and proportions, and the shape's longest side."""
    for _ in range(_ATTEMPTS):
        stretch = _proportions(shape.mesh, rng)
        rotation = _resting_pose(shape, stretch, rng)
        posed = shape.mesh.transformed(rotation * stretch)
        mesh = posed.standing()
        points, sensor = _sense(mesh, _kind(shape.mesh), rng)
        if len(points) >= _FEWEST_POINTS:
            break
    else:
        raise ValueError(f"a {shape.mesh.size:.3g} m '{mesh.category}' mesh is too thin to scan")
    surface = shape.surface.astype(float)
    truth = surface[:, :3] @ (rotation * stretch).T + (mesh.vertices[0] - posed.vertices[0])
    normals = unit(surface[:, 3:] @ (rotation / stretch).T)
    size = float((np.ptp(surface[:256, :3], axis=0) * stretch).max())
    return Scan(points, sensor, truth, normals), size


def _kind(mesh: Mesh) -> str:
    if mesh.category in _STREET:
        return mesh.category
    if mesh.category in _FURNITURE:
        return "furniture"
    return "handheld" if mesh.size <= _LARGEST_HANDHELD else "large"


def _proportions(mesh: Mesh, rng: Generator) -> Array:
    """(3,) factors along the mesh's own axes."""
    if mesh.category in _STREET:
        return np.exp(rng.normal(0, 0.04) + rng.normal(0, 0.04, 3))
    if mesh.category in _FURNITURE:
        return np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.12, 3))
    stretch = rng.normal(0, 0.15, 3)
    if rng.random() < 0.7:  # round things mostly stay round
        stretch[1] = stretch[0]
    return np.exp(rng.normal(0, 0.22) + stretch)


def _resting_pose(shape: Shape, stretch: Array, rng: Generator) -> Array:
    """A rotation. The heading needs none: the sensor comes from every side."""
    kind, chance = _kind(shape.mesh), rng.random()
    if kind == "handheld" and chance < 0.06:  # in a pile, or in a gripper
        return axes_around(rng.standard_normal(3))
    if chance < {"handheld": 0.55, "large": 0.1}.get(kind, 0):
        return axes_around(rng.choice(shape.resting_ups) / stretch)
    # Floors slope, and gravity estimates are a little off.
    return axes_around(np.array([*rng.normal(0, 0.012, 2), 1]))


def _sense(mesh: Mesh, kind: str, rng: Generator) -> tuple[Array, Array]:
    """The points that some sensor returns, and where it was."""
    size = mesh.size
    use_lidar = rng.random() < (0.9 if kind in _STREET else 0.0 if kind == "handheld" else 0.08)
    views = []
    for _ in range(1 if rng.random() < 0.92 else rng.integers(2, 5)):  # fused views, at times
        sensor = _viewpoint(mesh, kind, use_lidar, rng)
        if use_lidar:
            views.append(lidar_scan(mesh, sensor, rng, glazed=kind in _VEHICLES))
        else:
            views.append(camera_scan(mesh, sensor, rng))
    points = np.concatenate(views)

    if rng.random() < 0.3:  # removing the table or the ground takes a strip with it
        strip = rng.uniform(0.003, 0.012) if kind == "handheld" else rng.uniform(0.01, 0.06) * size
        points = points[points[:, 2] > min(strip, 0.3 * mesh.vertices[:, 2].max())]
    if rng.random() < 0.08:  # a cloud that was thinned upstream
        points = rng.permutation(points)[: int(log_uniform(rng, 30, 1000))]
    if rng.random() < 0.6:
        strays = rng.random(len(points)) < rng.uniform(0, 0.02)
        points[strays] += rng.normal(0, size * log_uniform(rng, 0.02, 0.25), (strays.sum(), 3))
    return points, sensor


def _viewpoint(mesh: Mesh, kind: str, use_lidar: bool, rng: Generator) -> Array:
    middle = np.array([0, 0, mesh.vertices[:, 2].max() / 2])
    offsets = mesh.vertices - middle
    clearance = 1.25 * np.sqrt(np.einsum("nd,nd->n", offsets, offsets).max())
    if use_lidar:
        reach = rng.uniform(4, 40) if kind in _VEHICLES else log_uniform(rng, 2, 12) * mesh.size
        height = rng.uniform(1.5, 2.1) if rng.random() < 0.75 else rng.uniform(0.3, 3)
    elif kind == "handheld" or rng.random() < 0.1:
        distance = max(log_uniform(rng, 0.3, 1.4), clearance)
        elevation = np.radians(rng.triangular(0, 35, 89))
        reach, height = distance * np.cos(elevation), middle[2] + distance * np.sin(elevation)
        clearance = 0
    else:
        reach, height = rng.uniform(1, 3.5) + 0.2 * mesh.size, rng.triangular(0.2, 1.3, 2.1)
    azimuth, reach = rng.uniform(0, 2 * np.pi), max(reach, clearance)
    return np.array([reach * np.cos(azimuth), reach * np.sin(azimuth), height])
