"""A depth camera and a spinning LiDAR, with the faults of real ones, scanning a standing mesh."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from pointsea_ros.arrays import Array, unit
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.raycast import first_hits

# Finer images only cost time: the frame keeps about a thousand points of any scan.
_MOST_RAYS = 5000


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@dataclass(frozen=True)
class _View:
    """A grid of rays from one position, and what they hit."""

    position: Array  # (3,)
    directions: Array  # (H, W, 3), of length one
    ranges: Array  # (H, W), NaN for a miss
    facing: Array  # (H, W), the cosine between a ray and the surface's normal

    def points(self, ranges: Array, keep: Array) -> Array:
        keep = keep & np.isfinite(ranges)
        return self.position + self.directions[keep] * ranges[keep][:, None]


def camera_scan(mesh: Mesh, position: Array, rng: Generator) -> Array:
    """(N, 3) points of a structured-light or stereo camera, cut out by an imperfect mask."""
    pixel = 1 / log_uniform(rng, 200, 900)
    view = _cast(mesh, position, pixel, pixel, rng, spinning=False)
    hit, ranges = np.isfinite(view.ranges), view.ranges
    size, distance = mesh.size, float(np.linalg.norm(position))

    keep = hit & (view.facing > rng.uniform(0, 0.3) * (rng.random() < 0.7))
    edge = hit & ~ndimage.binary_erosion(hit)
    fault = rng.random()
    if fault < 0.2:  # an eroded mask
        keep &= ~edge
    elif fault < 0.35:  # flying pixels, between the object and what is behind it
        flying = edge & (rng.random(hit.shape) < rng.uniform(0.05, 0.4))
        ranges = ranges + flying * rng.exponential(rng.uniform(0.02, 0.15) * size, hit.shape)
    elif fault < 0.47:  # a mask that bleeds onto the table
        table = position[2] / np.maximum(-view.directions[..., 2], 1e-6)
        bleed = ndimage.binary_dilation(hit, iterations=rng.integers(1, 3)) & ~hit
        bleed &= (table < distance + 0.4 * size) & (blotches(hit.shape, 4, rng) > -0.3)
        ranges, keep = np.where(bleed, table, ranges), keep | bleed
    if rng.random() < 0.2:  # dark or shiny patches
        keep &= blotches(hit.shape, rng.integers(4, 12), rng) < rng.uniform(0.4, 1.2)

    sigma = min(log_uniform(rng, 0.0004, 0.004) * (0.3 + distance**2), 0.02 * size)
    depth_per_range = view.directions @ unit(view.directions.mean((0, 1)))
    ranges = with_depth_noise(ranges * depth_per_range, sigma, rng) / depth_per_range
    return view.points(ranges, _occluded(keep, rng))


def with_depth_noise(depth: Array, sigma: float | Array, rng: Generator) -> Array:
    depth = depth + sigma * rng.uniform(0.3, 1) * rng.standard_normal(depth.shape)
    if rng.random() < 0.6:  # real errors are shared by neighbouring pixels
        depth += sigma * rng.uniform(0, 1.5) * blotches(depth.shape, rng.integers(4, 20), rng)
    if rng.random() < 0.4:  # disparity comes in steps
        step = np.nanmedian(sigma) * rng.uniform(1, 3)
        depth = np.round(depth / step) * step
    return depth


def lidar_scan(mesh: Mesh, position: Array, rng: Generator, glazed: bool) -> Array:
    """(N, 3) points of a LiDAR of 16 to 128 beams. A `glazed` mesh has windows up high."""
    between_beams = np.radians(rng.choice((0.2, 0.35, 0.42, 0.42, 0.7, 1.3, 2.0)))
    between_firings = np.radians(log_uniform(rng, 0.08, 0.4))
    view = _cast(mesh, position, between_firings, between_beams, rng, spinning=True)
    shape, ranges = view.ranges.shape, view.ranges
    keep = np.isfinite(ranges) & (view.facing > rng.uniform(0, 0.12))

    if glazed and rng.random() < 0.6:
        height = (position[2] + view.directions[..., 2] * ranges) / mesh.vertices[:, 2].max()
        glass = (height > rng.uniform(0.58, 0.7)) & (height < 0.93)
        glass &= blotches(shape, 9, rng) < rng.uniform(0.3, 1.5)
        inside = glass & (rng.random(shape) < rng.uniform(0, 0.35))
        ranges, keep = ranges + inside * rng.uniform(0.1, 1.2, shape), keep & (inside | ~glass)
    if rng.random() < 0.3:  # dark paint
        keep &= blotches(shape, rng.integers(4, 12), rng) < rng.uniform(0, 1)
    keep &= rng.random(shape) > rng.uniform(0, 0.5) ** 2

    sigma = min(log_uniform(rng, 0.005, 0.03), 0.02 * mesh.size)
    beam_bias = rng.normal(0, sigma * rng.random(), (shape[0], 1))
    return view.points(ranges + beam_bias + rng.normal(0, sigma, shape), _occluded(keep, rng))


def _cast(
    mesh: Mesh, position: Array, across: float, down: float, rng: Generator, spinning: bool
) -> _View:
    """Rays `across` and `down` radians apart, over the whole mesh, which must be in front."""
    target = np.array([0, 0, position[2] if spinning else mesh.vertices[:, 2].max() / 2])
    forward = unit(target - position)
    right = unit(np.array([forward[1], -forward[0], 0]))
    axes = np.array([right, np.cross(forward, right), forward])
    x, y, depth = axes @ (mesh.vertices - position).T
    projected = np.stack([x / depth, y / depth, 1 / depth], 1)

    u, v = projected[:, 0], projected[:, 1]
    if spinning:
        u, v = np.arctan(u), np.arctan(v)
    coarsen = max(1.0, np.sqrt(np.ptp(u) / across * np.ptp(v) / down / _MOST_RAYS))
    columns, rows = (
        np.arange(values.min() - step * (1 + rng.random()), values.max() + 2 * step, step)
        for values, step in ((u, across * coarsen), (v, down * coarsen))
    )
    u, v = np.meshgrid(columns, rows)
    if spinning:  # each beam sweeps a cone
        u, v = np.tan(u), np.tan(v) / np.cos(u)

    nearness, faces = first_hits(projected, mesh.faces, np.stack([u.ravel(), v.ravel()], 1))
    lengths = np.sqrt(u * u + v * v + 1).ravel()
    directions = (axes.T @ np.stack([u.ravel(), v.ravel(), np.ones(u.size)]) / lengths).T
    hit = faces >= 0
    facing = np.zeros(u.size)
    facing[hit] = np.abs(
        np.einsum("nd,nd->n", unit(mesh.face_normals(faces[hit])), directions[hit])
    )
    ranges = np.where(hit, lengths / nearness, np.nan).reshape(u.shape)
    return _View(position, directions.reshape(*u.shape, 3), ranges, facing.reshape(u.shape))


def blotches(shape: tuple[int, ...], knots: int | np.integer, rng: Generator) -> Array:
    """A smooth random image whose spread is about 0.7."""
    down, across = (
        np.maximum(0, 1 - np.abs(np.linspace(0, knots - 1, side)[:, None] - np.arange(knots)))
        for side in shape
    )
    return down @ rng.standard_normal((knots, knots)) @ across.T


def _occluded(keep: Array, rng: Generator) -> Array:
    """At times, hide part of the image behind an edge, a pole or a round thing."""
    if rng.random() > 0.33 or not keep.any():
        return keep
    y, x = (np.linspace(-1, 1, side) for side in keep.shape)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(3) * np.pi / 2
    along = np.cos(angle) * x + np.sin(angle) * y[:, None]
    kind = rng.random()
    if kind < 0.2:
        along = -np.abs(along - rng.uniform(-0.5, 0.5))
    elif kind < 0.45:
        along = -np.hypot(x - rng.uniform(-1, 1), y[:, None] - rng.uniform(-0.3, 1))
    return keep & (along <= np.quantile(along[keep], rng.triangular(0.25, 0.75, 0.95)))
