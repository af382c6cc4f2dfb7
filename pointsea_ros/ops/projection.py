"""Projections of a cloud to depth maps (PointSea, section 4.1).

Each takes points (B, N, 3), views (V, 3, 3) whose rows are right, down and forward, and the
cameras' distances (V,). It gives (B, V, resolution, resolution).
"""

import math
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

# Along x, along y, and from above.
_VIEWS = (
    ((0.0, -1.0, 0.0), (0.0, 0.0, -1.0), (1.0, 0.0, 0.0)),
    ((1.0, 0.0, 0.0), (0.0, 0.0, -1.0), (0.0, 1.0, 0.0)),
    ((0.0, -1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 0.0, -1.0)),
)
# The authors': along z, along x, and down y.
_RELEASED_VIEWS = (
    ((0.0, -1.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)),
    ((0.0, -1.0, 0.0), (0.0, 0.0, -1.0), (1.0, 0.0, 0.0)),
    ((0.0, 0.0, -1.0), (1.0, 0.0, 0.0), (0.0, -1.0, 0.0)),
)
_TILTS = tuple(map(math.radians, (20, 20, 12)))
_FARTHEST_BRIGHTNESS = 0.2
_SLICES = 8


def view_axes(projection: str, count: int) -> Tensor:
    """(count, 3, 3): three orthogonal views, and then their opposites."""
    views = torch.tensor(_VIEWS if projection == "dense" else _RELEASED_VIEWS)
    return torch.cat([views, views * torch.tensor([[-1.0], [1], [-1]])])[:count]


def dense(
    points: Tensor, views: Tensor, distances: Tensor, resolution: int, dilation: int
) -> Tensor:
    """Quantise, densify and smooth. Each view spans +-its distance; near is 1 and empty is 0."""
    seen = (_seen(points, views) / (2 * distances[:, None, None]) + 0.5).clamp(0, 1)
    column, row = (seen[..., :2] * resolution).long().clamp(max=resolution - 1).unbind(-1)
    brightness = 1 - (1 - _FARTHEST_BRIGHTNESS) * seen[..., 2]
    maps = brightness.new_zeros(*row.shape[:2], resolution**2)
    maps = maps.scatter_reduce(2, row * resolution + column, brightness, "amax")
    maps = _dilated(maps.unflatten(2, (resolution, resolution)), dilation)
    return functional.avg_pool2d(maps, 3, stride=1, padding=1)


def sparse(
    points: Tensor, views: Tensor, distances: Tensor, resolution: int, dilation: int
) -> Tensor:
    """SVDFormer's: in perspective, each pixel has its points' harmonic mean depth, or else 0."""
    seen = _seen(points, views)
    depth = seen[..., 2] + distances[:, None]
    pixels = ((seen[..., :2] / depth[..., None] + 1) * resolution / 2 - 0.5).ceil()
    shown = ((pixels >= 0) & (pixels < resolution)).all(-1) & (depth > 0)
    places = torch.where(shown, pixels[..., 0] * resolution + pixels[..., 1], 0).long()
    empty = depth.new_zeros(*depth.shape[:2], resolution**2)
    counts = empty.scatter_add(2, places, shown.float())
    nearness = empty.scatter_add(2, places, torch.where(shown, 1 / depth, 0))
    return _dilated((counts / nearness.clamp(min=1e-12)).unflatten(2, (resolution, -1)), dilation)


def tilted(
    points: Tensor, views: Tensor, distances: Tensor, resolution: int, dilation: int
) -> Tensor:
    """The authors' dense projection: tilted views, each fitted to the cloud, in slices of depth."""
    sides = []
    for view, (x, y, z) in enumerate(_seen(points, views).permute(1, 3, 0, 2)):
        cosine, sine = math.cos(_TILTS[view % 3]), math.sin(_TILTS[view % 3])
        sides.append(torch.stack([cosine * x + sine * z, y, cosine * z - sine * x], -1))
    seen = torch.stack(sides, 1)
    low, high = seen.aminmax(dim=2, keepdim=True)
    fitted = (seen - (high + low) / 2) / (high - low).amax(-1, keepdim=True).clamp(min=1e-12) * 2

    pixels = ((0.8 * fitted[..., :2] + 1) / 2 * resolution).ceil().clamp(1, resolution - 2)
    depth = ((fitted[..., 2] + 1) / 2 + 0.2) / 1.2 * (_SLICES - 2)
    places = (depth.ceil() * resolution + pixels[..., 0]) * resolution + pixels[..., 1]
    grid = depth.new_zeros(*depth.shape[:2], _SLICES * resolution**2)
    grid = grid.scatter_reduce(2, places.long(), depth.clamp(1, _SLICES - 2), "amax")
    maps = _blurred(_dilated(grid.unflatten(2, (_SLICES, resolution, -1)), dilation)).amax(2)
    return 1 - maps / maps.amax((2, 3), keepdim=True)


PROJECTIONS = {"dense": dense, "sparse": sparse, "tilted": tilted}


def _seen(points: Tensor, views: Tensor) -> Tensor:
    """(B, V, N, 3), in float32 whatever the network's precision."""
    with torch.autocast(points.device.type, enabled=False):
        return torch.einsum("vij,bnj->bvni", views, points.detach())


def _shifts(maps: Tensor, size: int, dim: int) -> list[Tensor]:
    """The maps at each offset of a window along their rows (-1) or their columns (-2)."""
    padded = functional.pad(maps, (0, 0) * (-1 - dim) + (size // 2,) * 2)
    return [padded.narrow(dim, offset, maps.shape[dim]) for offset in range(size)]


def _dilated(maps: Tensor, size: int) -> Tensor:
    """One direction at a time, which on a CPU is many times quicker than max pooling."""
    for dim in (-1, -2) if size > 1 else ():
        maps = reduce(torch.maximum, _shifts(maps, size, dim))
    return maps


def _blurred(maps: Tensor) -> Tensor:
    """By a 3 x 3 Gaussian with a sigma of 3, not normalised."""
    for dim in (-1, -2):
        before, middle, after = _shifts(maps, 3, dim)
        maps = middle.add(before + after, alpha=math.exp(-1 / 18))
    return maps
