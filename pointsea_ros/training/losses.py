"""The loss on simulated scans: the three-level Chamfer distance, and the surface head's terms.

Each term is this process's part of a mean over the whole team's batch.
"""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from pointsea_ros.completion.result import TOLERANCE
from pointsea_ros.models import Prediction
from pointsea_ros.ops import chamfer, gather, nearest, neighbours
from pointsea_ros.training import team

_PATCHES = 128
WEIGHTS = {
    "coarse": 1.0,
    "fine": 1.0,
    "evenness": 0.3,
    "normals": 0.02,
    "confidence": 0.02,
    "classes": 0.06,
    "expansion": 1.0,
}


def scan_losses(
    prediction: Prediction,
    truth: Tensor,  # (B, M, 3) in farthest point order, so that a prefix is a downsampling
    normals: Tensor,  # (B, M, 3)
    labels: Tensor,  # (B, M)
    size: Tensor,  # (B,)
    is_object: Tensor,  # (B,) 0 where only the confidence is taught, and is taught to be 0
    share: float = 1.0,
) -> dict[str, Tensor]:
    """Equation 4 by term, in units of each object's size, so that every object counts alike.

    The last stage is measured from a random `share` of its points, to all of the other cloud's.
    """
    assert prediction.normals is not None and prediction.confidence_logits is not None
    *earlier, final = prediction.stages
    coarse = torch.stack([chamfer(stage, truth[:, : stage.shape[1]]) for stage in earlier]).sum(0)

    some = torch.randperm(final.shape[1], device=final.device)[: round(share * final.shape[1])]
    error, matches = nearest(final[:, some], truth)
    gap, _ = nearest(truth[:, some], final)
    agreement = (prediction.normals[:, some] * gather(normals, matches)).sum(-1)
    right = (error < TOLERANCE * size[:, None]) * is_object[:, None]
    objects, scans = team.total(torch.stack([is_object, torch.ones_like(is_object)]).sum(1))
    weight = is_object / size / objects.clamp(min=1)
    terms = {
        "coarse": coarse @ weight,
        "fine": (error.mean(1) + gap.mean(1)) / 2 @ weight,
        "evenness": unevenness(final, truth) @ weight,
        "normals": (1 - agreement.mean(1)) @ (weight * size),
        "confidence": functional.binary_cross_entropy_with_logits(
            prediction.confidence_logits[:, some], right, reduction="sum"
        )
        / (scans * len(some)),
    }
    if prediction.class_logits:
        before = neighbours(earlier[-1], truth, 1)[..., 0]
        *_, first, second = prediction.class_logits
        terms["classes"] = (
            _cross_entropy(first, labels.gather(1, before), is_object)
            + _cross_entropy(second[:, some], labels.gather(1, matches), is_object)
        ) / 2
    return terms


def _cross_entropy(logits: Tensor, labels: Tensor, is_object: Tensor) -> Tensor:
    """Against the class of each point's nearest true one (section 4.7). Rare classes weigh more."""
    counts = team.total(torch.bincount(labels.flatten(), minlength=logits.shape[-1]))
    weights = (counts / counts.sum() + 0.01).rsqrt()[labels] * is_object[:, None]
    each = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    return each @ weights.flatten() / team.total(weights.sum()).clamp(min=1)


def unevenness(final: Tensor, truth: Tensor) -> Tensor:
    """(B, M, 3), (B, N, 3) -> (B,) how far points stray from their share of the true surface.

    Chamfer distance alone crowds points where the shape is certain, and leaves the far side a thin
    fog. So patches of `final` are matched one to one with an even sample of the truth, and a
    point is free only within one spacing of its patch's match.
    """
    patches, anchors = final.unflatten(1, (_PATCHES, -1)), truth[:, :_PATCHES]
    with torch.no_grad():
        costs = torch.cdist(patches.mean(2), anchors).square().cpu().numpy()
        matches = torch.tensor(np.array([linear_sum_assignment(cost)[1] for cost in costs]))
        spacing = (anchors - gather(anchors, neighbours(anchors, anchors, 2)[..., 1])).norm(dim=-1)
    distances = (patches - gather(anchors, matches.to(final.device))[:, :, None]).norm(dim=-1)
    return (distances - spacing.mean(1)[:, None, None]).relu().mean((1, 2))
