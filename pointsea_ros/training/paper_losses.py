"""The papers' own losses, for the benchmarks. Each term is this process's part of a team's mean."""

import torch
from torch import Tensor
from torch.nn import functional

from pointsea_ros.models import Config, PCTNConfig, PointSeaConfig, Prediction
from pointsea_ros.ops import chamfer, gather, neighbours, resampled
from pointsea_ros.training import team
from pointsea_ros.training.benchmarks import Pair
from pointsea_ros.training.benchmarks.scenes import IGNORED
from pointsea_ros.training.evaluation.cloud_metrics import matched_distance

_LONG_EDGE = 1.5  # lambda: times an element's mean edge
# A bound. The error is in practice a small part of it, and a tighter one takes longer.
_EMD_TOLERANCE = 0.2


def paper_losses(config: Config, prediction: Prediction, pair: Pair) -> dict[str, Tensor]:
    if isinstance(config, PCTNConfig):
        by_cloud = _pctn(config, prediction, pair)
    else:
        by_cloud = _pointsea(config, prediction, pair)
    clouds = team.total(pair.truth.new_tensor(len(pair.truth)))
    terms = {name: values.sum() / clouds for name, values in by_cloud.items()}
    if prediction.class_logits:
        levels = zip(prediction.stages[1:], prediction.class_logits, strict=True)
        terms["classes"] = torch.stack([_classes(*level, pair) for level in levels]).sum()
    return terms


def _pointsea(config: PointSeaConfig, prediction: Prediction, pair: Pair) -> dict[str, Tensor]:
    """Equation 4: each stage against the truth, downsampled to its length."""
    *earlier, final = prediction.stages
    target = pair.missing if config.missing_part else pair.truth
    even = resampled(target, min(max(stage.shape[1] for stage in earlier), target.shape[1]))
    coarse = torch.stack([chamfer(stage, even[:, : stage.shape[1]]) for stage in earlier]).sum(0)
    return {"coarse": coarse, "fine": chamfer(final, pair.truth)}


def _pctn(config: PCTNConfig, prediction: Prediction, pair: Pair) -> dict[str, Tensor]:
    """Equation 11."""
    missing, final = prediction.stages[0], prediction.stages[-1]
    return {
        "coarse": matched_distance(missing, pair.missing, _EMD_TOLERANCE),
        "expansion": expansion_penalty(missing.unflatten(1, (config.elements, -1))),
        "fine": matched_distance(final, pair.truth, _EMD_TOLERANCE),
    }


def _classes(points: Tensor, logits: Tensor, pair: Pair) -> Tensor:
    """Section 4.7: against the class of each point's nearest true one."""
    labels = pair.labels.gather(1, neighbours(points, pair.truth, 1)[..., 0])
    summed = functional.cross_entropy(logits.mT, labels, ignore_index=IGNORED, reduction="sum")
    return summed / team.total((labels != IGNORED).sum()).clamp(min=1)


def expansion_penalty(elements: Tensor) -> Tensor:
    """(B, K, M, 3) -> (B,): the long edges of each element's minimum spanning tree (Liu et al.).

    The tree grows from the element's middle, and an edge pulls only its outer end.
    """
    points = elements.flatten(0, 1)
    with torch.no_grad():
        distances, each = (
            torch.cdist(points, points),
            torch.arange(len(points), device=points.device),
        )
        newest = distances.sum(2).argmin(1)
        parents, joined = newest[:, None].repeat(1, points.shape[1]), distances[:, 0] < 0
        gaps = torch.full_like(distances[:, 0], torch.inf)
        for _ in range(points.shape[1] - 1):  # Prim's algorithm
            joined[each, newest] = True
            offered = distances[each, newest]
            parents = torch.where((offered < gaps) & ~joined, newest[:, None], parents)
            gaps = torch.minimum(gaps, offered).masked_fill(joined, torch.inf)
            newest = gaps.argmin(1)
    edges = (points - gather(points.detach(), parents)).norm(dim=-1)
    usual = edges.detach().sum(1, keepdim=True) / max(points.shape[1] - 1, 1)
    return (edges * (edges >= _LONG_EDGE * usual)).view(len(elements), -1).mean(1)
