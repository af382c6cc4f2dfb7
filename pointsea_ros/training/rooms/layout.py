"""Furnishes a room as people do: beds against walls, chairs at tables, and things on top."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array, unit
from pointsea_ros.training.rooms.furnishings import Furnishings, Piece
from pointsea_ros.training.rooms.room import UP, Room, heading

_PLANS = {
    "bedroom": ("bed", "bed?", "cabinet", "desk?", "cabinet", "sofa?", "cabinet?"),
    "living room": ("sofa", "sofa?", "cabinet", "low table", "cabinet", "sofa?", "dining?"),
    "office": ("desk", "desk", "desk?", "cabinet", "dining?", "cabinet?", "chair?"),
    "kitchen": ("dining", "cabinet", "cabinet", "cabinet", "cabinet?", "cabinet?", "dining?"),
}
_ATTEMPTS = 8


class _Placed(NamedTuple):
    position: Array  # (3,) of the middle of its base
    turn: Array  # (3, 3)
    size: Array  # (3,)


def furnished_room(furnishings: Furnishings, rng: Generator) -> Room:
    room = Room(furnishings, rng)
    plan = list(_PLANS.values())[rng.integers(len(_PLANS))]
    for entry in (*plan, "large?", "large?", "chair?"):
        name = entry.rstrip("?")
        if entry != name and rng.random() < 0.5:
            continue
        role = "table" if name in ("desk", "dining", "low table") else name
        in_the_open = name in ("dining", "low table", "chair") or (
            name in ("sofa", "large") and rng.random() < 0.3
        )
        if placed := _place(room, role, in_the_open, low=name == "low table"):
            if name in ("desk", "dining"):
                _seat(room, placed, all_round=name == "dining")
            if role in ("table", "cabinet", "bed"):
                _put_things_on(
                    room, placed, screen=rng.random() < {"desk": 0.7, "cabinet": 0.45}.get(name, 0)
                )
    for _ in range(rng.integers(5)):
        _place(room, "small", in_the_open=rng.random() < 0.5)
    for role in ("screen", "cabinet", "cabinet", "small"):
        if rng.random() < 0.4:
            _hang(room, role)
    return room


def _stretch(piece: Piece, rng: Generator, height: float | None = None) -> Array:
    stretch = np.exp(rng.normal(0, 0.08, 3))
    if height:
        stretch[2] = height / max(piece.size[2], 0.1)
    return stretch


def _against_a_wall(room: Room, size: Array, gap: float) -> tuple[Array, Array]:
    wall = room.walls[room.rng.integers(len(room.walls))]
    # Things go into corners more often than chance would have it.
    along = size[0] / 2 + (wall.length - size[0]) * np.clip(room.rng.uniform(-0.2, 1.2), 0.01, 0.99)
    return wall.start + along * wall.along + (size[1] / 2 + gap) * wall.inward, heading(
        -wall.inward
    )


def _place(room: Room, role: str, in_the_open: bool, low: bool = False) -> _Placed | None:
    rng = room.rng
    for _ in range(_ATTEMPTS):
        if not (piece := room.furnishings.pick(role, rng)):
            return None
        height = (
            (rng.uniform(0.35, 0.5) if low else rng.uniform(0.7, 0.8)) if role == "table" else None
        )
        stretch = _stretch(piece, rng, height)
        size = piece.size * stretch
        if in_the_open:
            position = np.array([rng.uniform(0, room.width), rng.uniform(0, room.depth), 0])
            angle = rng.integers(4) * np.pi / 2 + rng.normal(0, rng.choice((0.02, 0.02, 0.6)))
            turn = heading(np.array([np.cos(angle), np.sin(angle)]))
        else:
            position, turn = _against_a_wall(room, size, rng.uniform(0.01, 0.1))
        half = (np.abs(turn) @ size / 2)[:2]
        if size[2] < room.height and room.is_clear(position[:2] - half, position[:2] + half):
            room.footprints.append(np.r_[position[:2] - half, position[:2] + half])
            room.add(piece, turn * stretch, position)
            return _Placed(position, turn, size)
    return None


def _seat(room: Room, table: _Placed, all_round: bool) -> None:
    rng = room.rng
    if not (chair := room.furnishings.pick("chair", rng)):
        return
    stretch = _stretch(chair, rng)
    x, y = table.size[:2] / 2
    offsets = np.linspace(-x, x, max(int(2 * x / 0.65), 1) + 2)[1:-1] * 1.3 if all_round else [0.0]
    seats = [
        ((at, side * y), (0, side)) for at in offsets for side in ((-1, 1) if all_round else (-1,))
    ]
    for edge, outward in seats + (
        [((side * x, 0), (side, 0)) for side in (-1, 1)] if all_round else []
    ):
        back = table.turn @ (*outward, 0)
        position = table.position + table.turn @ (*edge, 0) + back * rng.uniform(0, 0.45)
        spot = position[:2] + 0.25 * back[:2]
        if rng.random() < 0.75 and room.is_clear(spot - 0.15, spot + 0.15):
            room.footprints.append(np.r_[spot - 0.15, spot + 0.15])
            room.add(chair, heading(unit(back[:2] + rng.normal(0, 0.25, 2))) * stretch, position)


def _put_things_on(room: Room, base: _Placed, screen: bool) -> None:
    rng, top = room.rng, base.position + base.size[2] * UP
    if base.size[2] > 1.3 and rng.random() < 0.7:
        return
    if screen and base.size[2] < 1.3 and (piece := room.furnishings.pick("screen", rng)):
        scale = min(1, 1.1 * base.size[0] / piece.size[0])
        room.add(piece, base.turn * scale, top + base.turn @ (0, 0.2 * base.size[1], 0))
    for _ in range(rng.integers(6)):
        if piece := room.furnishings.pick("small", rng):
            turn = heading(unit(rng.standard_normal(2))) * rng.uniform(1, 1.5)
            room.add(piece, turn, top + base.turn @ (*rng.uniform(-0.4, 0.4, 2) * base.size[:2], 0))


def _hang(room: Room, role: str) -> None:
    piece = room.furnishings.pick(role, room.rng)
    if piece and piece.size[2] < 1:
        position, turn = _against_a_wall(room, piece.size, 0)
        room.add(piece, turn, position + room.rng.uniform(1.1, room.height - piece.size[2]) * UP)
