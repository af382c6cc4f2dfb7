"""Road users, and poles. All lengths are metres; x is along the road, and z is up."""

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.solids import assemble, box, pillow, skin, tube

# Length, width and height; then, as shares of the length from the nose, where the windscreen
# starts, the roof starts, the roof ends, and the rear window ends.
_BODIES = {
    "city": ((3.6, 1.63, 1.49), (0.2, 0.4, 0.88, 0.98)),
    "hatchback": ((4.15, 1.75, 1.47), (0.24, 0.44, 0.84, 0.97)),
    "saloon": ((4.6, 1.8, 1.44), (0.26, 0.44, 0.7, 0.87)),
    "estate": ((4.62, 1.79, 1.48), (0.25, 0.43, 0.88, 0.98)),
    "off-roader": ((4.5, 1.84, 1.68), (0.25, 0.41, 0.89, 0.98)),
    "people carrier": ((4.45, 1.81, 1.7), (0.17, 0.37, 0.92, 0.99)),
    "van": ((5.1, 1.95, 2.05), (0.13, 0.28, 0.97, 0.995)),
    "pickup": ((5.3, 1.9, 1.8), (0.22, 0.35, 0.62, 0.66)),
}
_BODY_SHARES = (0.13, 0.25, 0.19, 0.15, 0.12, 0.08, 0.06, 0.02)


def _wheels(axles: Array, width: float, radius: float, tread: float) -> list[Mesh]:
    return [
        tube([(x, side * (width / 2 - tread), radius), (x, side * width / 2, radius)], radius)
        for x in axles
        for side in (-1, 1)
    ]


def car(rng: Generator) -> Mesh:
    size, cabin = list(_BODIES.values())[rng.choice(len(_BODIES), p=_BODY_SHARES)]
    length, width, height = np.array(size) * rng.normal(1, (0.04, 0.02, 0.025))
    knots = np.sort(np.minimum(np.array(cabin) + rng.normal(0, 0.015, 4), 0.995))
    waist, sill = min(height * rng.uniform(0.6, 0.68), 1.2), rng.uniform(0.16, 0.27)

    along = (1 - np.cos(np.linspace(0, np.pi, 36))) / 2
    from_middle = np.abs(2 * along - 1)
    nose = waist * rng.uniform(0.58, 0.72)
    shoulder = np.interp(
        along, (0, 0.05, knots[0], 0.97, 1), (nose, 0.8 * waist, waist, waist, nose)
    )
    roof = np.interp(along, knots, (0, 1, 1, 0)) ** 0.85 * (height - waist)
    roof *= 1 - rng.uniform(0.1, 0.5) * (along - knots[1:3].mean()) ** 2 * 4
    floor = sill + rng.uniform(0.05, 0.2) * from_middle**6
    half = width / 2 * (1 - 0.05 * from_middle**2 - rng.uniform(0.2, 0.42) * from_middle**14)
    roof_half = half * (0.9 - rng.uniform(0.12, 0.24) * roof / (height - waist))
    top = shoulder + roof
    side = [
        (0.88 * half, floor),
        (0.98 * half, floor + 0.1),
        (half, (floor + shoulder) / 2 + 0.05),
        (0.95 * half, shoulder - 0.06),
        (roof_half, top - 0.05),
        (0.65 * roof_half, top),
    ]
    outline = side + [(-y, z) for y, z in reversed(side)]
    rings = np.array([(along * length, y, z) for y, z in outline]).transpose(2, 0, 1)
    axles = length * rng.normal((0.19, 0.81), 0.012)
    wheels = _wheels(axles, 0.98 * width, rng.uniform(0.29, 0.36), 0.21)
    return assemble("car", [skin(rings), *wheels])


def truck(rng: Generator) -> Mesh:
    """Box lorries, flatbeds and buses."""
    length, width, height, deck = rng.uniform((5.5, 2.1, 2.6, 0.7), (12, 2.55, 3.7, 1.1))
    y = width / 2
    parts = _wheels(np.array([1.3, 0.75 * length]), width, deck / 2, 0.35)
    if rng.random() < 0.3:
        return assemble("truck", [pillow((0, -y, 0.3), (length, y, height), 20), *parts])
    load = height if rng.random() < 0.75 else deck + 0.6
    parts.append(pillow((0, -0.95 * y, 0.4), (2, 0.95 * y, height * rng.uniform(0.7, 0.9)), 8))
    parts.append(box((2.1, -y, deck), (length, y, load)))
    parts.append(box((1, -0.5, deck / 2), (length - 0.3, 0.5, deck)))
    return assemble("truck", parts)


def _person(hip: Array, lean: float, feet: Array, hands: Array, girth: float) -> list[Mesh]:
    """`feet` and `hands` are (2, 3), right then left."""
    spine = np.array([lean, 0, 1]) / np.hypot(lean, 1)
    neck, shear = hip + 0.56 * spine, np.array([[1, 0, spine[0]], [0, 1, 0], [0, 0, spine[2]]])
    trunk = pillow((-0.12 * girth, -0.19 * girth, -0.1), (0.12 * girth, 0.19 * girth, 0.58), 3)
    head = pillow((-0.09, -0.08, 0), (0.11, 0.08, 0.26), 2)
    parts = [trunk.transformed(shear).moved(hip), head.moved(neck)]
    for side, foot, hand in zip(np.array([(0, -1, 0), (0, 1, 0)]), feet, hands, strict=True):
        bend = np.sqrt(max(0.45**2 - np.sum((hip - foot) ** 2) / 4, 0))
        knee = (hip + foot) / 2 + 0.05 * side + (bend, 0, 0)
        parts.append(tube([hip + 0.09 * side, knee, foot], girth * np.array([0.09, 0.062, 0.045])))
        parts.append(pillow(foot - (0.06, 0.05, 0.04), foot + (0.19, 0.05, 0.04), 3))
        parts.append(tube([neck + 0.2 * girth * side - 0.07 * spine, hand], (0.055, 0.035)))
    return parts


def pedestrian(rng: Generator) -> Mesh:
    stride, girth, lean = rng.uniform((-0.35, 0.9, -0.03), (0.35, 1.3, 0.12))
    feet = np.array([(stride, -0.11, 0.04), (-stride, 0.11, 0.04)])
    hands = np.array([(-0.7 * stride, -0.27, 0.82), (0.7 * stride, 0.27, 0.82)])
    hands += rng.normal(0, 0.04, (2, 3))
    person = assemble("person", _person(np.array([0, 0, 0.92]), lean, feet, hands, girth))
    return person.transformed(np.eye(3) * rng.uniform(0.85, 1.08))


def cyclist(rng: Generator) -> Mesh:
    angles = np.linspace(0, 2 * np.pi, 17)
    rim = 0.33 * np.stack([np.cos(angles), 0 * angles, np.sin(angles)], 1)
    rear, front, crank = np.array([(-0.53, 0, 0.35), (0.53, 0, 0.35), (-0.1, 0, 0.3)])
    saddle, bar = np.array([(-0.28, 0, 0.95), (0.38, 0, 1.02)])
    hands = bar + np.array([(0, -0.27, 0), (0, 0.27, 0)])
    bars = [
        (rear, crank),
        (rear, saddle),
        (crank, saddle),
        (crank, bar),
        (saddle, bar),
        (bar, front),
    ]
    parts = [tube(rim + hub, 0.024) for hub in (rear, front)]
    parts += [tube(ends, 0.02) for ends in (*bars, hands)]
    if rng.random() < 0.7:
        pedal = 0.5 * rng.choice(rim) + (0, -0.13, 0)
        feet = np.array([crank + pedal, crank - pedal])
        parts += _person(
            saddle + (0, 0, 0.06), rng.uniform(0.2, 1), feet, hands, rng.uniform(0.9, 1.2)
        )
    return assemble("bike", parts)


def pole(rng: Generator) -> Mesh:
    """Lamp posts, signs and bollards."""
    height, kind = (
        rng.uniform(0.8, 3.5) if rng.random() < 0.5 else rng.uniform(3.5, 9),
        rng.random(),
    )
    parts = [tube([(0, 0, 0), (0, 0, height)], rng.uniform(0.03, 0.12) * np.array([1, 0.7]))]
    if height > 3.5 and kind < 0.8:
        reach, rise = rng.uniform((0.3, 0), (2.5, 0.8))
        tip = np.array([reach, 0, height + rise])
        parts.append(
            tube(np.array([(0, 0, height), (0.3 * reach, 0, height + 0.7 * rise), tip]), 0.04)
        )
        parts.append(pillow(tip - (0.3, 0.15, 0.1), tip + (0.3, 0.15, 0.06), 3))
    if height > 2 and rng.random() < 0.5:
        half, depth = rng.uniform(0.15, 0.45, 2), rng.choice((0.02, 0.25))
        sign = box((0, -half[0], -half[1]), (depth, *half))
        parts.append(sign.moved((0, 0, rng.uniform(1.8, min(height, 4)))))
    return assemble("pole", parts)
