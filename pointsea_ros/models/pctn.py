"""3DPCTN (Huang et al., figure 2): predict the missing part, merge it with the input, refine."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pointsea_ros.models.config import PCTNConfig
from pointsea_ros.models.layers import JoinedLinear, max_pooled
from pointsea_ros.models.prediction import Prediction
from pointsea_ros.ops import resampled

_ATTENTION_LAYERS, _RESOLUTIONS, _POOLED_LAYERS = 4, 3, 4
_PLASTIC_NUMBER = 1.324717957244746  # its powers step evenly over a square


class NormReLU(nn.Module):
    """The B and R of the paper's LBR, on (..., C)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(width)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(features.flatten(0, -2)).relu().view(features.shape)


def _lbr(*widths: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            nn.Sequential(nn.Linear(*pair, bias=False), NormReLU(pair[1]))
            for pair in pairwise(widths)
        )
    )


class OffsetAttention(nn.Module):
    """PCT's attention: a softmax over the queries, then an L1 norm over the keys."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width // 4, bias=False)
        self.key = nn.Linear(width, width // 4, bias=False)
        self.value = nn.Linear(width, width)
        self.offset = _lbr(width, width)

    def forward(self, features: Tensor) -> Tensor:
        weights = (self.key(features) @ self.query(features).mT).softmax(-1).mT
        # A column of ones sums each query's weights within the same product.
        sums = weights @ functional.pad(self.value(features), (0, 1), value=1)
        return features + self.offset(features - sums[..., :-1] / (sums[..., -1:] + 1e-9))


class PointTransformer(nn.Module):
    """Equations 2 to 4: (B, N, 3) -> F_o, (B, N, C)."""

    def __init__(self, config: PCTNConfig) -> None:
        super().__init__()
        width = config.attention_width
        self.embed = _lbr(3, width, width)
        self.layers = nn.ModuleList(OffsetAttention(width) for _ in range(_ATTENTION_LAYERS))
        self.join = _lbr(_ATTENTION_LAYERS * width, config.feature_width)

    def forward(self, points: Tensor) -> Tensor:
        features = [self.embed(points)]
        for layer in self.layers:
            features.append(layer(features[-1]))
        return self.join(torch.cat(features[1:], -1))


class PooledEncoder(nn.Module):
    """Equation 5: (B, N, 3) -> F_g, (B, `width`). With attention, this is the SAE."""

    def __init__(self, config: PCTNConfig) -> None:
        super().__init__()
        self.width = config.feature_width
        attends = config.encoder == "attention"
        self.features = PointTransformer(config) if attends else _lbr(3, 64, 128, self.width)

    def forward(self, partial: Tensor) -> Tensor:
        return max_pooled(self.features(partial), 1)


class MultiResolutionEncoder(nn.Module):
    """Equations 6 to 8: (B, N, 3) -> F_g, (B, `width`)."""

    def __init__(self, config: PCTNConfig) -> None:
        super().__init__()
        self.width = sum(config.cmlp_widths[-_POOLED_LAYERS:])
        self.cmlps = nn.ModuleList(_lbr(3, *config.cmlp_widths) for _ in range(_RESOLUTIONS))
        self.combine = nn.Linear(_RESOLUTIONS, 1)
        # A weighted mean at first: negative weights would leave the ReLU after it shut.
        nn.init.constant_(self.combine.weight, 1 / _RESOLUTIONS)

    def forward(self, partial: Tensor) -> Tensor:
        count = partial.shape[1]
        even, by_resolution = resampled(partial, count // 2), []
        for level, cmlp in enumerate(self.cmlps):
            features, pooled = even[:, : count >> level] if level else partial, []
            for layer in cmlp.children():
                features = layer(features)
                pooled.append(max_pooled(features, 1))
            by_resolution.append(torch.cat(pooled[-_POOLED_LAYERS:], -1))
        return self.combine(torch.stack(by_resolution, -1))[..., 0].relu()


class SurfaceElement(nn.Module):
    """Morphs points of the unit square, (B, M, 2), into a patch of the missing part, (B, M, 3)."""

    def __init__(self, descriptor_width: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.join = JoinedLinear(2, descriptor_width, widths[0])
        self.layers = nn.Sequential(NormReLU(widths[0]), _lbr(*widths), nn.Linear(widths[-1], 3))

    def forward(self, square: Tensor, descriptor: Tensor) -> Tensor:
        return self.layers(self.join(square, descriptor)).float().tanh()


class PointRefiner(nn.Module):
    """Section 3.3: T -> its displacement, both (B, N, 3)."""

    def __init__(self, config: PCTNConfig) -> None:
        super().__init__()
        first, second = config.refiner_widths
        self.features = PointTransformer(config)
        self.join = JoinedLinear(config.feature_width, 2 * config.feature_width, first)
        last = nn.Linear(second, 3)
        nn.init.zeros_(last.bias)
        last.weight.data *= 0.01  # most of T was measured, and should start where it is
        self.layers = nn.Sequential(
            NormReLU(first), nn.Dropout(config.dropout), _lbr(first, second), last
        )

    def forward(self, points: Tensor) -> Tensor:
        features = self.features(points)
        pooled = torch.cat([max_pooled(features, 1), features.mean(1)], -1)
        return self.layers(self.join(features, pooled)).float().tanh()


class PCTN(nn.Module):
    even_square: Tensor

    def __init__(self, config: PCTNConfig) -> None:
        super().__init__()
        self.config = config
        multiple = config.encoder == "multi-resolution"
        self.encoder = MultiResolutionEncoder(config) if multiple else PooledEncoder(config)
        self.elements = nn.ModuleList(
            SurfaceElement(self.encoder.width, config.decoder_widths)
            for _ in range(config.elements)
        )
        self.refiner = PointRefiner(config) if config.refiner else None
        steps = torch.arange(config.input_points // 2 // config.elements)[:, None]
        lattice = (0.5 + steps / _PLASTIC_NUMBER ** torch.arange(1, 3)) % 1
        self.register_buffer("even_square", lattice[None], persistent=False)

    def forward(self, partial: Tensor) -> list[Tensor]:
        """(B, N, 3) -> the missing part, element by element; T; and T refined."""
        descriptor = self.encoder(partial)
        # Random as in the paper while it learns, but the same input must give the same output.
        square = torch.rand_like(self.even_square) if self.training else self.even_square
        missing = torch.cat([element(square, descriptor) for element in self.elements], 1)
        merged = resampled(torch.cat([partial, missing], 1), self.config.output_points)
        if not self.refiner:
            return [missing, merged]
        return [missing, merged, merged + self.config.mu * self.refiner(merged)]

    def predict(self, partial: Tensor, context: Tensor | None = None) -> Prediction:
        return Prediction(self(partial))
