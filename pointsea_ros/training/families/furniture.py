"""Furniture. All lengths are metres; x is width, y runs from front to back, and z is up."""

from itertools import product

import numpy as np
from numpy.random import Generator

from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.solids import assemble, box, lathe, pillow, tube


def _legs(x: float, y: float, height: float, rng: Generator) -> list[Mesh]:
    """Four legs under the corners (+-x, +-y), at times with stretchers."""
    half = rng.uniform(0.01, 0.02 + 0.03 * min(x, 1))
    splay = rng.choice((0, 0, rng.uniform(0, 0.12))) * height
    x, y, parts = x - half, y - half, []
    for sx, sy in product((-1, 1), repeat=2):
        if splay:
            foot = (sx * (x + splay), sy * (y + splay), 0)
            parts.append(tube([foot, (sx * x, sy * y, height)], (0.7 * half, half)))
        else:
            parts.append(box((-half, -half, 0), (half, half, height)).moved((sx * x, sy * y, 0)))
    if rng.random() < 0.3:
        z = height * rng.uniform(0.15, 0.45)
        parts += [tube([(side * x, -y, z), (side * x, y, z)], 0.7 * half) for side in (-1, 1)]
        rails = (0,) if rng.random() < 0.5 else (-y, y)
        parts += [tube([(-x, rail, z), (x, rail, z)], 0.7 * half) for rail in rails]
    return parts


def _pedestal(radius: float, height: float, rng: Generator) -> list[Mesh]:
    column = tube([(0, 0, 0.04), (0, 0, height)], rng.uniform(0.02, 0.05))
    if rng.random() < 0.5:
        return [column, lathe((0, 0.02, 0.05), (radius, radius, 0.04))]
    angles = np.linspace(0, 2 * np.pi, rng.integers(4, 6), endpoint=False) + rng.random()
    feet = [(radius * np.cos(angle), radius * np.sin(angle), 0.03) for angle in angles]
    return [column, *(tube([(0, 0, 0.1), foot], 0.022) for foot in feet)]


def table(rng: Generator) -> Mesh:
    x, y, top = rng.uniform((0.25, 0.22, 0.015), (1.1, 0.52, 0.06))
    height = rng.uniform(0.7, 0.92) if rng.random() < 0.7 else rng.uniform(0.35, 0.6)
    under, kind = height - top, rng.random()
    if kind < 0.2:
        base = (
            _pedestal(0.6 * y, under, rng) if kind < 0.12 else _legs(0.6 * y, 0.6 * y, under, rng)
        )
        return assemble("table", [lathe((under, height), y), *base])
    parts = [box((-x, -y, under), (x, y, height))]
    x, y = np.array([x, y]) - rng.uniform(0, 0.08)
    if kind < 0.42:  # a desk, with panels or drawers at its ends
        for side in (-1, 1):
            width = 0.025 if rng.random() < 0.6 else min(0.42, 0.6 * x)
            parts.append(box((side * x, -y, 0), (side * (x - width), y, under)))
        if rng.random() < 0.5:
            parts.append(box((-x, y - 0.02, under * rng.uniform(0, 0.6)), (x, y, under)))
        return assemble("table", parts)
    if rng.random() < 0.5:
        parts.append(box((-x, -y, under - rng.uniform(0.04, 0.14)), (x, y, under)))
    if rng.random() < 0.2:
        parts.append(box((-x, -y, 0), (x, y, 0.02)).moved((0, 0, under * rng.uniform(0.15, 0.5))))
    return assemble("table", parts + _legs(x, y, under, rng))


def chair(rng: Generator) -> Mesh:
    x, y, seat, padding = rng.uniform((0.18, 0.18, 0.4, 0.015), (0.28, 0.27, 0.5, 0.09))
    stool = rng.random() < 0.15
    seat += stool * rng.uniform(0, 0.33)
    squareness, under = rng.choice((2.5, 5, 20, 20)), seat - padding / 2
    parts = [pillow((-x, -y, seat - padding), (x, y, seat), squareness)]
    corner = 0.5 ** (1 / squareness)  # a round seat's corners are further in, and so are its legs
    swivels = rng.random() < 0.22
    parts += _pedestal(0.3, under, rng) if swivels else _legs(corner * x, corner * y, under, rng)
    if stool:
        return assemble("chair", parts)

    height = rng.uniform(0.3, 0.62)
    back = [tube([(side, 0, 0), (side, 0, height)], 0.016) for side in (0.02 - x, x - 0.02)]
    if rng.random() < 0.6:
        start = height * rng.choice((0, rng.uniform(0.2, 0.65)))
        back.append(pillow((-x, -padding / 2, start), (x, padding / 2, height), rng.uniform(3, 12)))
    elif rng.random() < 0.5:
        rails = np.linspace(0.35 * height, height, rng.integers(2, 5))
        back += [box((-x, -0.01, z - 0.05), (x, 0.01, z)) for z in rails]
    else:
        slats = np.linspace(-x, x, rng.integers(4, 8))[1:-1]
        back += [box((at - 0.014, -0.008, 0), (at + 0.014, 0.008, height)) for at in slats]
        back.append(box((-x, -0.012, height - 0.06), (x, 0.012, height)))
    lean = np.array([[1, 0, 0], [0, 1, rng.uniform(0, 0.28)], [0, 0, 1]])
    parts += [part.transformed(lean).moved((0, y - 0.02, seat)) for part in back]
    if rng.random() < 0.35:
        rest = seat + rng.uniform(0.17, 0.25)
        for side in (-x, x):
            parts.append(tube([(side, -0.7 * y, seat), (side, -0.7 * y, rest)], 0.015))
            parts.append(box((side - 0.025, -0.8 * y, rest), (side + 0.025, y, rest + 0.025)))
    return assemble("chair", parts)


def sofa(rng: Generator) -> Mesh:
    x = rng.uniform(0.33, 0.5) if rng.random() < 0.35 else rng.uniform(0.7, 1.2)
    y, seat, top, clear = rng.uniform((0.36, 0.38, 0.68, 0), (0.5, 0.48, 1.02, 0.16))
    arm, rest, back, soft = rng.uniform((0.06, 0.52, 0.14, 5), (0.25, 0.68, 0.3, 14))
    parts = [
        pillow((-x, -y, clear), (x, y, seat), 1.5 * soft),
        pillow((-x, y - back, clear), (x, y, top), soft),
        *_legs(x - 0.03, y - 0.03, clear + 0.03, rng),
    ]
    if rng.random() < 0.85:
        side = pillow((x - arm, -y, clear), (x, y, rest), soft)
        parts += [side, side.moved((arm - 2 * x, 0, 0))]
    if x > 0.95 and rng.random() < 0.3:
        parts.append(pillow((-x, -y - 0.65, clear), (0.8 - x, 0, seat), 1.5 * soft))
    return assemble("sofa", parts)


def cabinet(rng: Generator) -> Mesh:
    """Closed cupboards, open shelves, and mixtures."""
    x, y, height = rng.uniform((0.2, 0.13, 0.45), (0.85, 0.32, 2.25))
    clear = rng.choice((0, 0, rng.uniform(0.04, 0.2)))
    closed = clear + (height - clear) * rng.choice((0.02, 0.02, 0.4, 1, 1))
    parts = [box((-x, -y, clear), (x, y, closed))]
    if closed < height - 0.01:
        levels = np.linspace(
            closed, height, max(2, round((height - closed) / rng.uniform(0.25, 0.4)))
        )
        parts += [box((-x, -y, z - 0.022), (x, y, z)) for z in levels[1:]]
        if rng.random() < 0.25:
            return assemble("cabinet", parts + _legs(x, y, height, rng))
        walls = np.linspace(-x, x - 0.02, rng.integers(2, 3 + int(x / 0.35)))
        parts += [box((at, -y, closed), (at + 0.02, y, height)) for at in walls]
        if rng.random() < 0.75:
            parts.append(box((-x, y - 0.01, closed), (x, y, height)))
    return assemble("cabinet", parts + (_legs(x, y, clear, rng) if clear else []))


def bed(rng: Generator) -> Mesh:
    x, y, clear, top = rng.uniform((0.42, 0.95, 0.02, 0.38), (0.95, 1.08, 0.25, 0.62))
    parts = [pillow((-x, -y, clear), (x, y, top), 16), *_legs(x, y, clear + 0.05, rng)]
    parts.append(box((-x, y, clear), (x, y + 0.05, top + rng.uniform(0, 0.6))))
    parts.append(pillow((-0.8 * x, y - 0.5, top - 0.04), (0.8 * x, y - 0.05, top + 0.12), 3))
    if rng.random() < 0.3:
        parts.append(box((-x, -y - 0.04, clear), (x, -y, top + rng.uniform(0, 0.25))))
    return assemble("bed", parts)


def screen(rng: Generator) -> Mesh:
    """Televisions and monitors."""
    x, lift = rng.uniform((0.22, 0.04), (0.7, 0.18))
    depth = rng.uniform(0.03, 0.09) if rng.random() < 0.85 else rng.uniform(0.5, 0.9) * x
    parts = [
        box((-x, 0, lift), (x, depth, lift + x * rng.uniform(1.1, 1.4))),
        box((-0.04, depth / 2, 0), (0.04, depth, lift)),
        box((-0.4 * x, -0.08, 0), (0.4 * x, depth + 0.08, 0.02)),
    ]
    return assemble("tvs", parts)
