"""What training needs to know of a mesh: its outer surface, and the ways it can lie."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy.spatial import ConvexHull

from pointsea_ros.arrays import Array, axes_around, sphere_directions
from pointsea_ros.files import atomic_path
from pointsea_ros.ops.cpu import farthest_points_of
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.raycast import first_hits

_CACHE_VERSION = 1
_LOOKS = [axes_around(direction) for direction in sphere_directions(32)]
_RESTING_POSES = 8


@dataclass(frozen=True)
class Shape:
    mesh: Mesh
    surface: Array  # (M, 6) float16: points, in farthest point order, and their outward normals
    resting_ups: Array  # (_RESTING_POSES, 3): where up is, in the mesh's frame, when it lies still


def prepare_shapes(meshes: list[Mesh], count: int, cache: Path) -> list[Shape]:
    """Each mesh with `count` surface points. The result is kept in `cache`, keyed by content."""
    digest = hashlib.sha256(f"{_CACHE_VERSION} {count}".encode())
    for mesh in meshes:
        digest.update(mesh.vertices.tobytes() + mesh.faces.tobytes())
    path = cache / f"shapes-{digest.hexdigest()[:16]}.npz"
    if not path.exists():
        rng = np.random.default_rng(0)
        progress = track(meshes, "Finding outer surfaces", transient=True)
        surfaces = [outer_surface(mesh, count, rng).astype(np.float16) for mesh in progress]
        ups = [_resting_ups(surface[:256, :3].astype(float), rng) for surface in surfaces]
        with atomic_path(path) as partial:
            np.savez(partial, surfaces=surfaces, ups=ups)
    with np.load(path) as cached:
        return list(map(Shape, meshes, cached["surfaces"], cached["ups"]))


def outer_surface(mesh: Mesh, count: int, rng: np.random.Generator) -> Array:
    """(count, 6) even points from which some ray escapes, with normals on the open side."""
    found = np.empty((0, 6))
    while len(found) < 1.4 * count:
        points, normals = mesh.sample(2 * count, rng)
        escapes, openness = _look_from_all_sides(mesh, points, normals)
        normals[openness < 0] *= -1
        found = np.concatenate([found, np.hstack([points, normals])[escapes]])
    return found[farthest_points_of(found[:, :3].astype(np.float32), count)]


def _look_from_all_sides(mesh: Mesh, points: Array, normals: Array) -> tuple[Array, Array]:
    """Whether each point is ever seen, and how much more from its normal's side than the other."""
    tolerance = 1e-3 * mesh.size
    escapes, openness = np.zeros(len(points), bool), np.zeros(len(points))
    for look in _LOOKS:
        seen = points @ look.T
        nearest, _ = first_hits(mesh.vertices @ look.T, mesh.faces, seen[:, :2].copy())
        visible = seen[:, 2] >= nearest - tolerance
        escapes |= visible
        openness += visible * (normals @ look[2])
    return escapes, openness


def _resting_ups(points: Array, rng: np.random.Generator) -> Array:
    """A body rests on the hull faces that are under its centre, and mostly on the near ones."""
    centred = points - points.mean(0)
    hull = ConvexHull(centred, qhull_options="QJ")
    normals, heights = hull.equations[:, :3], np.maximum(-hull.equations[:, 3], 1e-6)
    # How far the centre's foot on each face's plane lies outside the hull.
    overhang = ((normals * heights[:, None]) @ normals.T - heights).max(1)
    a, b, c = centred[hull.simplices.T]
    weights = np.linalg.norm(np.cross(b - a, c - a), axis=1) / heights + 1e-12
    weights *= overhang <= overhang.min() + 1e-3 * heights.max()
    return -normals[rng.choice(len(weights), _RESTING_POSES, p=weights / weights.sum())]
