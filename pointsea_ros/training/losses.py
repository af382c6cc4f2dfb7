"""The training loss: PointSea's three-level Chamfer distance, and the surface head's terms."""

import torch
from torch import Tensor
from torch.nn import functional

from pointsea_ros.models import Prediction
from pointsea_ros.ops import chamfer, gather, nearest

# A point is right if it lies within this share of the object's longest side of the true surface.
TOLERANCE = 0.02
_TRANSPORT_BLUR, _TRANSPORT_ROUNDS = 0.025, 30
WEIGHTS = {"coarse": 1.0, "fine": 1.0, "evenness": 0.5, "normals": 0.02, "confidence": 0.02}


def losses(
    prediction: Prediction,
    truth: Tensor,  # (B, M, 3) in farthest point order, so that a prefix is a downsampling
    normals: Tensor,  # (B, M, 3)
    size: Tensor,  # (B,)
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
    right = (error < TOLERANCE * size[:, None]).float()
    return {
        "coarse": (coarse / size).mean(),
        "fine": ((error.mean(1) + gap.mean(1)) / 2 / size).mean(),
        "evenness": (transport(earlier[-1], truth[:, : earlier[-1].shape[1]], size) / size).mean(),
        "normals": 1 - agreement.mean(),
        "confidence": functional.binary_cross_entropy_with_logits(
            prediction.confidence_logits[:, some], right
        ),
    }


def transport(points: Tensor, truth: Tensor, size: Tensor) -> Tensor:
    """(B, N, 3), (B, N, 3) -> (B,) mean distance under a nearly one-to-one matching (Sinkhorn).

    Chamfer distance alone crowds points where the shape is certain, and leaves the far side thin.
    """
    with torch.no_grad():
        cost = torch.cdist(points, truth) / (_TRANSPORT_BLUR * size[:, None, None])
        kernel = (cost.amin(2, keepdim=True) - cost).clamp_(min=-40).exp_()
        price = torch.ones_like(kernel[:, :1])
        for _ in range(_TRANSPORT_ROUNDS):
            price = 1 / ((1 / (price @ kernel.mT)) @ kernel)
        matches = (kernel * price).argmax(2)
    return (points - gather(truth, matches)).norm(dim=-1).mean(1)
