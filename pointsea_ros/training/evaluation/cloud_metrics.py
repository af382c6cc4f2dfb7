"""The benchmarks' measures of a result against the truth, on (B, N, 3) tensors of any device."""

import torch
from torch import Tensor

from pointsea_ros.ops import earth_movers, nearest, resampled

_F_THRESHOLD = 0.01
_DCD_ALPHA = 1000
_REFERENCES_AT_ONCE = 64


class Comparison:
    """Each measure is (B,)."""

    def __init__(self, result: Tensor, truth: Tensor) -> None:
        self._result, self._truth = result, truth
        self._errors, self.nearest_true = nearest(result, truth)
        self._misses, self._nearest_found = nearest(truth, result)

    def cd_l1(self) -> Tensor:
        return (self._errors.mean(1) + self._misses.mean(1)) / 2

    def cd_l2(self) -> Tensor:
        return self._errors.square().mean(1) + self._misses.square().mean(1)

    def f_score(self) -> Tensor:
        precision, recall = (
            (d < _F_THRESHOLD).float().mean(1) for d in (self._errors, self._misses)
        )
        return (2 * precision * recall / (precision + recall)).nan_to_num()

    def dcd(self) -> Tensor:
        """Density-aware Chamfer distance (Wu et al.): points that share a neighbour count less."""

        def one_way(distances: Tensor, neighbours: Tensor, targets: int) -> Tensor:
            counts = distances.new_zeros(len(distances), targets)
            sharing = counts.scatter_add(1, neighbours, torch.ones_like(distances)).gather(
                1, neighbours
            )
            closeness = (-_DCD_ALPHA * distances.square()).exp()
            return (1 - distances.shape[1] / targets * closeness / (sharing + 1e-6)).mean(1)

        forth = one_way(self._errors, self.nearest_true, self._truth.shape[1])
        return (forth + one_way(self._misses, self._nearest_found, self._result.shape[1])) / 2

    def emd(self) -> Tensor:
        return matched_distance(self._result, self._truth)


# How each is computed, and the factor that the papers print it with.
MEASURES = {
    "CD-L1": (Comparison.cd_l1, 1000),
    "CD-L2": (Comparison.cd_l2, 1000),
    "DCD": (Comparison.dcd, 1),
    "F1": (Comparison.f_score, 1),
    "EMD": (Comparison.emd, 100),
}


def matched_distance(first: Tensor, second: Tensor, tolerance: float = 0.02) -> Tensor:
    """EMD, once the longer cloud is evenly thinned to the other's length."""
    count = min(first.shape[1], second.shape[1])
    first, second = (c if c.shape[1] == count else resampled(c, count) for c in (first, second))
    return earth_movers(first, second, tolerance)


def minimal_matching_distance(result: Tensor, references: Tensor) -> Tensor:
    """(N, 3), (R, M, 3) -> the CD-L2 to the most similar reference."""
    parts = (part.to(result.device) for part in references.split(_REFERENCES_AT_ONCE))
    return torch.cat([Comparison(result.expand(len(p), -1, -1), p).cd_l2() for p in parts]).min()
