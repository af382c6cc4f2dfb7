"""Draws clouds to an image, with no display and no GPU."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pointsea_ros.arrays import Array, axes_around, unit

OBSERVED_COLOUR = (40, 110, 220)
PREDICTED_COLOUR = (255, 150, 40)
BACKGROUND_COLOUR = (200, 200, 200)

Layer = tuple[Array, tuple[int, int, int]]  # (N, 3) points, and their colour


def draw(
    layers: Sequence[Layer],
    towards: Array,
    up: Array,
    size: tuple[int, int] = (320, 320),
    fit: Array | None = None,
    caption: str = "",
    dot: int = 2,
) -> Image.Image:
    """An orthographic view along `towards` that frames the points `fit` (default: all of them)."""
    points = np.concatenate([cloud for cloud, _ in layers])
    colours = np.concatenate([np.tile(colour, (len(cloud), 1)) for cloud, colour in layers])
    right = unit(np.cross(towards, up))
    if not right.any():
        right = axes_around(towards)[0]
    axes = np.array([right, np.cross(unit(towards), right), unit(towards)])
    low, high = np.quantile((points if fit is None else fit) @ axes.T, (0.002, 0.998), axis=0)
    extent = np.maximum(high - low, 1e-9)
    seen = points @ axes.T - (low + high) / 2
    pixels = (seen[:, :2] * 0.86 * (size / extent[:2]).min() + np.divide(size, 2)).astype(int)
    shade = np.clip(0.8 - 0.5 * seen[:, 2] / extent[2], 0.5, 1)

    far_first = np.argsort(-seen[:, 2])
    x, y = (pixels[far_first, None] + np.indices((dot, dot)).reshape(2, -1).T).reshape(-1, 2).T
    shaded = np.repeat((colours * shade[:, None])[far_first], dot * dot, axis=0)
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    canvas = np.full((size[1], size[0], 3), 255, np.uint8)
    canvas[y[inside], x[inside]] = shaded[inside]
    image = Image.fromarray(canvas)
    ImageDraw.Draw(image).text((8, 4), caption, fill="black", font_size=15)
    return image


def sheet(images: Sequence[Image.Image], columns: int) -> Image.Image:
    """Images of one size, in rows."""
    width, height = images[0].size
    page = Image.new("RGB", (width * columns, height * -(-len(images) // columns)), "white")
    for index, image in enumerate(images):
        page.paste(image, (index % columns * width, index // columns * height))
    return page
