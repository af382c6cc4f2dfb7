"""Simple solids, from which the generated families are assembled."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pointsea_ros.arrays import Array, axes_around, unit
from pointsea_ros.training.meshes import Mesh

_SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


def skin(rings: Array) -> Mesh:
    """A closed surface through (R, S, 3) rings of points, capped at both ends."""
    ends = np.broadcast_to(rings[[0, -1]].mean(1, keepdims=True), (2, *rings.shape[1:]))
    rings = np.concatenate([ends[:1], rings, ends[1:]])
    here = np.arange(rings.shape[0] * rings.shape[1], dtype=np.int32).reshape(rings.shape[:2])
    beside = np.roll(here, -1, axis=1)
    corners = [(here[:-1], beside[:-1], beside[1:]), (here[:-1], beside[1:], here[1:])]
    return Mesh(rings.reshape(-1, 3), np.moveaxis(np.array(corners), 1, -1).reshape(-1, 3))


def lathe(
    heights: ArrayLike, radii: ArrayLike, depths: ArrayLike | None = None, squareness: float = 2
) -> Mesh:
    """Stacked superellipses about z: round at `squareness` 2, and boxy from about 6."""
    angles = np.arange(24) * np.pi / 12
    outline = np.stack([np.cos(angles), np.sin(angles)], 1)
    outline = np.sign(outline) * np.abs(outline).round(9) ** (2 / squareness)
    z, x, y = np.broadcast_arrays(heights, radii, radii if depths is None else depths)
    parts = x[:, None] * outline[:, 0], y[:, None] * outline[:, 1], z[:, None] + 0 * angles
    return skin(np.stack(parts, -1))


def box(low: ArrayLike, high: ArrayLike) -> Mesh:
    start, stop = np.asarray(low, float), np.asarray(high, float)
    outline = np.where(_SQUARE > 0, stop[:2], start[:2])
    return skin(np.array([np.c_[outline, np.full(4, z)] for z in (start[2], stop[2])]))


def pillow(low: ArrayLike, high: ArrayLike, squareness: float) -> Mesh:
    """A superellipsoid within the bounds: an ellipsoid at 2, a soft box from about 5."""
    start, stop = np.asarray(low, float), np.asarray(high, float)
    half, latitude = (stop - start) / 2, np.linspace(-np.pi / 2, np.pi / 2, 13)
    girth = np.abs(np.cos(latitude)) ** (2 / squareness)
    heights = np.sign(latitude) * np.abs(np.sin(latitude)) ** (2 / squareness)
    solid = lathe(half[2] * heights, half[0] * girth, half[1] * girth, squareness)
    return solid.moved(start + half)


def tube(path: ArrayLike, radii: ArrayLike) -> Mesh:
    """A round bar along (R, 3) points."""
    centres = np.asarray(path, float)
    tangents = unit(np.gradient(centres, axis=0))
    side = axes_around(tangents[0])[0]
    angles = np.arange(12)[:, None] * np.pi / 6
    circles = []
    for tangent in tangents:
        side = unit(side - (side @ tangent) * tangent)
        circles.append(np.cos(angles) * side + np.sin(angles) * np.cross(tangent, side))
    return skin(centres[:, None] + np.reshape(radii, (-1, 1, 1)) * np.array(circles))


def assemble(category: str, parts: Sequence[Mesh]) -> Mesh:
    firsts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    faces = np.concatenate([part.faces + first for part, first in zip(parts, firsts, strict=True)])
    vertices = np.concatenate([part.vertices for part in parts])
    return Mesh(vertices, faces.astype(np.int32), category).standing()
