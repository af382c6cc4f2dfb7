"""Dense projection of a cloud to depth maps (PointSea, section 4.1)."""

import torch
from torch import Tensor
from torch.nn import functional

# Three orthogonal views: along x, along y, and from above. Rows are right, down and forward.
VIEWS = (
    ((0.0, -1.0, 0.0), (0.0, 0.0, -1.0), (1.0, 0.0, 0.0)),
    ((1.0, 0.0, 0.0), (0.0, 0.0, -1.0), (0.0, 1.0, 0.0)),
    ((0.0, -1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 0.0, -1.0)),
)
_FARTHEST_BRIGHTNESS = 0.2


def dense_projection(
    points: Tensor,  # (B, N, 3)
    views: Tensor,  # (V, 3, 3)
    distance: float,
    resolution: int,
    dilation: int,
) -> Tensor:  # (B, V, resolution, resolution)
    """Quantise, densify and smooth. Each view spans +-`distance`; near is 1 and empty is 0."""
    with torch.autocast(points.device.type, enabled=False):
        seen = torch.einsum("vij,bnj->bvni", views, points.detach())
        seen = (seen / (2 * distance) + 0.5).clamp(0, 1)
        column, row = (seen[..., :2] * resolution).long().clamp(max=resolution - 1).unbind(-1)
        brightness = 1 - (1 - _FARTHEST_BRIGHTNESS) * seen[..., 2]
        maps = brightness.new_zeros(*row.shape[:2], resolution**2)
        maps = maps.scatter_reduce(2, row * resolution + column, brightness, "amax")
        maps = maps.unflatten(2, (resolution, resolution))
        maps = functional.max_pool2d(maps, dilation, stride=1, padding=dilation // 2)
        return functional.avg_pool2d(maps, 3, stride=1, padding=1)
