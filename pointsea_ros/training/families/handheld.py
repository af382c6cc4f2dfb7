"""Things that stand on tables. All lengths are metres."""

import numpy as np
from numpy.random import Generator

from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.solids import assemble, box, lathe, pillow, tube


def carton(rng: Generator) -> Mesh:
    size = rng.uniform((0.04, 0.02, 0.03), (0.2, 0.11, 0.28))
    if rng.random() < 0.6:
        return assemble("tabletop", [box((0, 0, 0), size)])
    if rng.random() < 0.8:
        return assemble("tabletop", [pillow((0, 0, 0), size, rng.uniform(5, 20))])
    gable = lathe(size[2] * np.array([0, 0.8, 1]), size[1] / 2, (size[1] / 2,) * 2 + (0.002,), 30)
    return assemble("tabletop", [gable])


def can(rng: Generator) -> Mesh:
    radius, height = rng.uniform((0.018, 0.025), (0.06, 0.2))
    taper, rim = rng.choice((1, 1, 1, rng.uniform(0.7, 1.3))), rng.uniform(0, 0.005)
    radii = radius * np.array([0.94, 1, taper, 0.94 * taper, 0.9 * taper])
    depth, squareness = (1, 2) if rng.random() < 0.8 else rng.uniform((0.5, 3), (1, 7))
    heights = (0, 0.003, height - 0.003, height, height - rim)
    return assemble("tabletop", [lathe(heights, radii, radii * depth, squareness)])


def bottle(rng: Generator) -> Mesh:
    radius, height, shoulder = rng.uniform((0.022, 0.09, 0.5), (0.058, 0.32, 0.85))
    neck = radius * rng.uniform(0.25, 0.7)
    along = np.linspace(0, 1, 20)
    narrowing = np.clip((along - shoulder) / rng.uniform(0.08, 0.95 - shoulder), 0, 1)
    narrowing = narrowing**2 * (3 - 2 * narrowing)
    body = radius * (
        1 + rng.uniform(0, 0.08) * np.sin(rng.uniform(3, 12) * along + rng.uniform(0, 6))
    )
    body[0] *= 0.88
    depth, squareness = (1, 2) if rng.random() < 0.5 else rng.uniform((0.5, 2), (0.9, 4))
    radii, depths = (side + (neck - side) * narrowing for side in (body, body * depth))
    parts = [lathe(along * height, radii, depths, squareness)]
    if rng.random() < 0.2:  # a spray head or a pump
        parts.append(pillow((-0.025, -0.014, height - 0.01), (0.055, 0.014, height + 0.025), 3))
    return assemble("tabletop", parts)


def _vessel(rim: float, foot: float, height: float, bulge: float, rng: Generator) -> Mesh:
    along, wall = np.linspace(0, 1, 8), rng.uniform(0.002, 0.006)
    outer = foot + (rim - foot) * along**bulge
    heights = np.concatenate([along * height, wall + along[::-1] * (height - wall)])
    depth, squareness = (1, 2) if rng.random() < 0.85 else rng.uniform((0.6, 3), (1, 10))
    radii = np.concatenate([outer, outer[::-1] - wall])
    return lathe(heights, radii, radii * depth, squareness)


def bowl(rng: Generator) -> Mesh:
    rim = rng.uniform(0.05, 0.14)
    height = rng.uniform(0.012, 0.03) if rng.random() < 0.35 else rim * rng.uniform(0.4, 1)
    vessel = _vessel(rim, rim * rng.uniform(0.35, 0.85), height, rng.uniform(0.45, 1), rng)
    return assemble("tabletop", [vessel])


def mug(rng: Generator) -> Mesh:
    rim, height, taper = rng.uniform((0.03, 0.06, 0.7), (0.055, 0.14, 1.05))
    parts = [_vessel(rim, rim * taper, height, rng.uniform(0.5, 1), rng)]
    if rng.random() < 0.7:
        angles = np.linspace(-np.pi / 2, np.pi / 2, 9)
        z = height * (0.52 + rng.uniform(0.22, 0.36) * np.sin(angles))
        wall = rim * (taper + (1 - taper) * z / height)
        x = wall - 0.002 + rng.uniform(0.02, 0.035) * np.cos(angles) ** 0.6
        parts.append(tube(np.stack([x, 0 * x, z], 1), rng.uniform(0.004, 0.007)))
    return assemble("tabletop", parts)


def fruit(rng: Generator) -> Mesh:
    """Balls, too."""
    radius, latitude = rng.uniform(0.018, 0.06), np.linspace(-np.pi / 2, np.pi / 2, 17)
    length, taper, dimple = (
        (1, 0, 0) if rng.random() < 0.4 else rng.uniform((0.85, -0.1, 0), (1.6, 0.45, 0.25))
    )
    heights = radius * length * np.sin(latitude) * (1 - dimple * np.sin(latitude) ** 8)
    radii = radius * np.cos(latitude) * (1 - taper * np.sin(latitude))
    return assemble("tabletop", [lathe(heights, radii)])


def banana(rng: Generator) -> Mesh:
    length, bend, girth = rng.uniform((0.12, 0.2, 0.012), (0.24, 1.8, 0.024))
    along = np.linspace(-1, 1, 12)
    angles = along * bend / 2
    path = length / bend * np.stack([np.sin(angles), np.cos(angles), 0 * angles], 1)
    return assemble("tabletop", [tube(path, girth * (1 - 0.75 * along**4))])


def hand_tool(rng: Generator) -> Mesh:
    """A screwdriver, hammer, spatula or pair of pliers, lying down."""
    length, grip, shaft = rng.uniform((0.12, 0.007, 0.002), (0.33, 0.018, 0.006))
    held, kind = length * rng.uniform(0.35, 0.6), rng.integers(4)
    if kind == 0:
        spread, jaw = rng.uniform((0.12, 0.01), (0.35, 0.14))
        along = length * np.array([0, 0.3, 0.62, 0.8, 1])
        across = length * np.array([spread, 0.8 * spread, 0.02, jaw, 0.01])
        arms = [np.stack([along, side * across, 0 * along], 1) for side in (-1, 1)]
        return assemble("tabletop", [tube(arm, 0.8 * grip) for arm in arms])
    thick = grip * rng.uniform(0.5, 1)
    parts = [
        pillow((0, -grip, -thick), (held, grip, thick), rng.uniform(2.2, 4)),
        tube([(held / 2, 0, 0), (length, 0, 0)], shaft),
    ]
    if kind > 1:
        hammer = rng.uniform((0.01, 0.03, 0.008), (0.018, 0.065, 0.016))
        blade = rng.uniform((0.02, 0.01, 0.001), (0.06, 0.045, 0.006))
        half = hammer if kind == 2 else blade
        parts.append(pillow(-half, half, rng.uniform(2, 8)).moved((length - half[0], 0, 0)))
    return assemble("tabletop", parts)


def power_tool(rng: Generator) -> Mesh:
    height, back, front, girth = rng.uniform((0.1, 0.03, 0.06, 0.02), (0.19, 0.08, 0.13, 0.034))
    parts = [
        pillow((-back, -girth, height - girth), (front, girth, height + girth), rng.uniform(2, 4)),
        tube([(0, 0, height), (front + rng.uniform(0.01, 0.05), 0, height)], 0.55 * girth),
        tube([(-rng.uniform(0, 0.03), 0, 0), (0, 0, height)], 0.75 * girth),
    ]
    if rng.random() < 0.7:
        half = rng.uniform((0.03, 0.022, 0.012), (0.06, 0.04, 0.03))
        parts.append(pillow(-half, half, rng.uniform(4, 10)))
    return assemble("tabletop", parts)


def toy(rng: Generator) -> Mesh:
    """A body with lumps and limbs, mirrored left to right like most made and living things."""
    body = rng.uniform(0.015, (0.09, 0.045, 0.06))
    parts = [pillow(-body, body, rng.choice((2, 2, 3, 8)))]
    for _ in range(rng.integers(1, 5)):
        joint = body * rng.uniform(-1, 1, 3) * (1, rng.random() < 0.6, 1)
        if rng.random() < 0.6:
            half = rng.uniform(0.004, 0.9 * body.max(), 3) * rng.uniform(0.5, 1)
            part = pillow(joint - half, joint + half, rng.choice((2, 2, 3, 8)))
        else:
            reach = rng.normal(0, 0.6 * body.max(), 3)
            part = tube([0.7 * joint, joint + reach], rng.uniform(0.004, 0.014))
        parts += [part, part.transformed(np.diag([1.0, -1, 1]))]
    return assemble("tabletop", parts)
