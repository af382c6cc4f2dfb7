"""Shapes made ready for a room: given a role and a class, and turned so that their back is +y."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array
from pointsea_ros.completion.axes import dominant_axes
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.shapes import Shape

_ROLES = {
    "chair": "chair",
    "table": "table",
    "sofa": "sofa",
    "bed": "bed",
    "cabinet": "cabinet",
    "tvs": "screen",
}
_OUTDOORS = {"car", "truck", "bike", "pole", "opening"}
_CLASSES = {"cabinet": "furniture", "screen": "tvs", "small": "objects", "large": "objects"}


@dataclass(frozen=True)
class Piece:
    """A mesh, and an even sample of its outer surface of which every prefix is even too."""

    mesh: Mesh
    surface: Array  # (M, 6) points and normals
    area: float
    label: int

    @cached_property
    def size(self) -> Array:
        return np.ptp(self.surface[:512, :3], axis=0).astype(float)


class Furnishings:
    """The shapes by role: chair, table, sofa, bed, cabinet, screen, small and large."""

    def __init__(self, shapes: Sequence[Shape], class_names: Sequence[str]) -> None:
        self._class_names = list(class_names)
        self._shapes: dict[str, list[Shape]] = defaultdict(list)
        self._pieces: dict[int, Piece] = {}
        for shape in shapes:
            category, size = shape.mesh.category, shape.mesh.size
            if category in _ROLES:
                self._shapes[_ROLES[category]].append(shape)
            elif category in ("appliance", "sanitary") and size > 0.8:
                self._shapes["cabinet"].append(shape)
            elif category not in _OUTDOORS and 0.12 < size < 2:
                self._shapes["small" if size < 0.55 else "large"].append(shape)

    def label(self, *names: str) -> int:
        """The first of the names that is a class, or else the last class."""
        known = (self._class_names.index(name) for name in names if name in self._class_names)
        return next(known, len(self._class_names) - 1)

    def pick(self, role: str, rng: Generator) -> Piece | None:
        if not (shapes := self._shapes[role]):
            return None
        shape = shapes[rng.integers(len(shapes))]
        if id(shape) not in self._pieces:
            label = self.label(shape.mesh.category, _CLASSES.get(role, role))
            self._pieces[id(shape)] = _facing_forward(shape, role, label)
        return self._pieces[id(shape)]


def _facing_forward(shape: Shape, role: str, label: int) -> Piece:
    points = shape.surface[:512, :3].astype(float)
    axes = dominant_axes(points, np.array([0.0, 0, 1]))
    own = points @ axes.T
    middle, size = (own.min(0) + own.max(0)) / 2, np.ptp(own, axis=0)
    if role in ("chair", "sofa", "bed"):  # the back is the part that stands tallest
        back = (own[own[:, 2] >= np.quantile(own[:, 2], 0.88)].mean(0) - middle)[:2] / size[:2]
    else:  # the long side goes along the wall, and the closed side against it
        back = np.eye(2)[size[:2].argmin()] * np.where(own.mean(0) < middle, -1, 1)[:2]
    deep = np.abs(back).argmax()
    turn = np.array([axes[1 - deep], axes[deep] * np.sign(back[deep] or 1), axes[2]])
    shift = -np.append((middle @ axes @ turn.T)[:2], 0)

    surface = shape.surface.astype(np.float32)
    surface = np.hstack([surface[:, :3] @ turn.T + shift, surface[:, 3:] @ turn.T]).astype(
        np.float16
    )
    gaps = np.linalg.norm(points[:256, None] - points[:256], axis=2) + 1e3 * np.eye(256)
    area = 256 * 1.25 * float(np.median(gaps.min(1))) ** 2
    return Piece(
        replace(shape.mesh, vertices=shape.mesh.vertices @ turn.T + shift), surface, area, label
    )
