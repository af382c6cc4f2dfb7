"""A room being built: its floor, ceiling and walls, and the pieces put in it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.rooms.furnishings import Furnishings, Piece

POINTS_PER_SQUARE_METRE = 350
# Triangles that reach behind the camera are left out, so large surfaces are made of small ones.
_TILE_METRES = 0.45
UP = np.array([0.0, 0, 1])


@dataclass(frozen=True)
class Wall:
    start: Array  # (3,) on the floor
    along: Array  # (3,), with the room on its left
    length: float

    @property
    def inward(self) -> Array:
        return np.array([-self.along[1], self.along[0], 0])


class Room:
    def __init__(self, furnishings: Furnishings, rng: Generator) -> None:
        self.furnishings, self.rng = furnishings, rng
        self.width, self.depth = rng.uniform(2.6, 7, 2)
        self.height = rng.triangular(2.3, 2.6, 3.5)
        self.footprints: list[Array] = []  # each the least x and y, then the greatest
        self._meshes: list[Mesh] = []
        self._glazed: list[bool] = []
        self._surfaces: list[Array] = []

        x, y = self.width, self.depth
        corners = [(0, 0), (x, 0), (x, y), (0, y)]
        slabs = [(0.0, 0.0, x, y)]
        if rng.random() < 0.4:  # an L, or a pillar in the corner
            cut_x, cut_y = rng.uniform(0.55, 0.93, 2) * (x, y)
            corners[2:3] = [(x, cut_y), (cut_x, cut_y), (cut_x, y)]
            slabs = [(0.0, 0.0, x, cut_y), (0.0, cut_y, cut_x, y)]
            self.footprints.append(np.array([cut_x, cut_y, x, y]))
        for left, near, right, far in slabs:
            across, away = np.array([(right - left, 0, 0), (0, far - near, 0)])
            self.add_panel(np.array([left, near, 0]), across, away, "floor")
            self.add_panel(np.array([left, near, self.height]), away, across, "ceiling")
        ends = np.pad(np.array([*corners, corners[0]], float), ((0, 0), (0, 1)))
        lengths = np.linalg.norm(np.diff(ends, axis=0), axis=1)
        self.walls = [
            Wall(a, (b - a) / n, n) for (a, b), n in zip(pairwise(ends), lengths, strict=True)
        ]
        for wall in self.walls:
            self._build(wall)

    def add_panel(
        self, corner: Array, first: Array, second: Array, name: str, glazed: bool = False
    ) -> None:
        """A rectangle that faces along `first` x `second`. A `glazed` one returns no depth."""
        lengths = np.linalg.norm([first, second], axis=1)
        if lengths.min() < 1e-3:
            return
        rows, columns = np.ceil(lengths / _TILE_METRES).astype(int)
        grid = np.indices((rows + 1, columns + 1)).reshape(2, -1).T / (rows, columns)
        index = np.arange(len(grid)).reshape(rows + 1, columns + 1)
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
        self._meshes.append(Mesh(corner + grid @ [first, second], faces))
        self._glazed.append(glazed)

        counts = np.ceil(lengths * POINTS_PER_SQUARE_METRE**0.5).astype(int)
        cells = np.indices(counts).reshape(2, -1).T
        cells = cells[
            self.rng.random(len(cells)) < lengths.prod() * POINTS_PER_SQUARE_METRE / len(cells)
        ]
        points = corner + (cells + self.rng.random(cells.shape)) / counts @ [first, second]
        self._add_surface(
            points, np.cross(first, second) / lengths.prod(), self.furnishings.label(name)
        )

    def add(self, piece: Piece, matrix: Array, position: Array) -> None:
        self._meshes.append(piece.mesh.transformed(matrix).moved(position))
        self._glazed.append(False)
        count = (
            int(piece.area * abs(np.linalg.det(matrix)) ** (2 / 3) * POINTS_PER_SQUARE_METRE) + 1
        )
        surface = piece.surface[:count].astype(float)
        normals = surface[:, 3:] @ (matrix / np.linalg.norm(matrix, axis=0)).T
        self._add_surface(surface[:, :3] @ matrix.T + position, normals, piece.label)

    def is_clear(self, low: Array, high: Array) -> bool:
        """Whether that rectangle of the floor is in the room, and free."""
        inside = min(low) > -0.01 and high[0] < self.width + 0.01 and high[1] < self.depth + 0.01
        return inside and not any(
            (low < f[2:]).all() and (high > f[:2]).all() for f in self.footprints
        )

    def finish(self) -> tuple[Mesh, Array, Array]:
        """The mesh, which of its faces are glass, and (M, 7) points, normals and classes."""
        firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in self._meshes[:-1]])
        faces = np.concatenate(
            [m.faces + first for m, first in zip(self._meshes, firsts, strict=True)]
        )
        mesh = Mesh(np.concatenate([m.vertices for m in self._meshes]), faces.astype(np.int32))
        glass = np.repeat(self._glazed, [len(m.faces) for m in self._meshes])
        return mesh, glass, np.concatenate(self._surfaces)

    def _add_surface(self, points: Array, normals: Array, label: int) -> None:
        surface = np.empty((len(points), 7), np.float32)
        surface[:, :3], surface[:, 3:6], surface[:, 6] = points, normals, label
        self._surfaces.append(surface)

    def _build(self, wall: Wall) -> None:
        """With a window or a door set back into it, at times."""
        rng = self.rng

        def panel(
            left: float,
            right: float,
            low: float,
            high: float,
            name: str,
            back: float = 0,
            glazed: bool = False,
        ) -> None:
            corner = wall.start + left * wall.along + low * UP - back * wall.inward
            self.add_panel(corner, (high - low) * UP, (right - left) * wall.along, name, glazed)

        kind = rng.random()
        if wall.length < 1.8 or kind > 0.65:
            panel(0, wall.length, 0, self.height, "wall")
            return
        is_window = kind < 0.42
        width = rng.uniform(0.7, min(2.6, wall.length - 0.5)) if is_window else rng.uniform(0.75, 1)
        low, high = (
            (rng.uniform(0.6, 1.1), rng.uniform(1.9, self.height - 0.15))
            if is_window
            else (0, 2.03)
        )
        left = rng.uniform(0.15, wall.length - width - 0.15)
        right, back = (
            left + width,
            rng.uniform(0.07, 0.28) if is_window else rng.uniform(0.01, 0.14),
        )
        panel(0, left, 0, self.height, "wall")
        panel(right, wall.length, 0, self.height, "wall")
        panel(left, right, 0, low, "wall")
        panel(left, right, high, self.height, "wall")
        name = "window" if is_window else "wall"
        panel(left, right, low, high, name, back, glazed=is_window and rng.random() < 0.55)
        corner, inward = (
            wall.start + left * wall.along + low * UP - back * wall.inward,
            back * wall.inward,
        )
        self.add_panel(corner, width * wall.along, inward, name if is_window else "floor")
        self.add_panel(corner, inward, (high - low) * UP, name)
        self.add_panel(corner + width * wall.along, (high - low) * UP, inward, name)
        self.add_panel(corner + (high - low) * UP, inward, width * wall.along, name)
        if is_window:
            for bar in np.linspace(left, right - 0.07, rng.integers(2, 5)):
                panel(bar, bar + 0.07, low, high, name, back - 0.03)


def heading(back: Array) -> Array:
    """The rotation that turns a piece's back, +y, to that level direction."""
    return np.array([[back[1], back[0], 0], [-back[0], back[1], 0], [0, 0, 1]])
