"""SVFNet, the self-view fusion network (section 3.1): a shape descriptor and a coarse shape."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pointsea_ros.models.backbones import ResNet, TimmBackbone
from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import Attention, JoinedLinear, max_pooled, mlp, regrouped
from pointsea_ros.models.point_encoders import PointNetPlusPlus
from pointsea_ros.ops import PROJECTIONS, view_axes


class FusionStage(nn.Module):
    """Attention among view tokens under the guidance of F_P, then max pooling (section 3.1.2)."""

    def __init__(self, config: PointSeaConfig, token_width: int, width: int) -> None:
        super().__init__()
        self.guide = JoinedLinear(token_width, config.point_widths[-1], width)
        self.attention = Attention(config, width, config.svfnet_heads)

    def forward(
        self, tokens: Tensor, point_feature: Tensor, position: Tensor | None = None
    ) -> Tensor:
        return max_pooled(self.attention(self.guide(tokens, point_feature), position=position), 1)


class CoarseDecoder(nn.Module):
    """F_g -> P_c. The paper's transposed convolution of a single token is a linear layer."""

    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.token_count, self.point_count = config.coarse_tokens, config.coarse_points
        self.scrambled = config.scrambled
        descriptor, width = config.descriptor_width, config.coarse_width
        self.unfold = nn.Linear(descriptor, self.token_count * config.coarse_token_width)
        # Tokens must start out different, or the coarse points start as one clump.
        nn.init.normal_(self.unfold.bias)
        self.embed = JoinedLinear(config.coarse_token_width, descriptor, width)
        self.attention = Attention(
            config, width, config.svfnet_heads, width if config.extra_linears else None
        )
        self.hidden = JoinedLinear(width * self.token_count // self.point_count, descriptor, 64)
        self.coordinates = nn.Linear(64, 3)

    def forward(self, descriptor: Tensor) -> Tensor:
        tokens = functional.gelu(self.unfold(descriptor)).unflatten(1, (self.token_count, -1))
        tokens = self.attention(functional.gelu(self.embed(tokens, descriptor)))
        features = regrouped(tokens, self.point_count, self.scrambled)
        return self.coordinates(functional.gelu(self.hidden(features, descriptor))).float()


class SVFNet(nn.Module):
    views: Tensor  # (V, 3, 3)
    distances: Tensor  # (V,)
    viewpoints: Tensor  # (V, 3)

    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.config = config
        self.point_encoder = PointNetPlusPlus(config)
        if config.context_size:
            self.context_encoder = mlp(config.context_size, 128, config.point_widths[-1])
        if config.projection != "none":
            self._add_views(config)
        self.decoder = CoarseDecoder(config)

    def _add_views(self, config: PointSeaConfig) -> None:
        views = view_axes(config.projection, config.views)
        self.register_buffer("views", views, persistent=False)
        distances = torch.full((config.views,), config.view_distance)
        self.register_buffer("distances", distances, persistent=False)
        self.register_buffer("viewpoints", -config.view_distance * views[:, 2], persistent=False)

        self.view_encoder = (TimmBackbone if config.timm_backbone else ResNet)(config)
        width, (patch_width, view_width) = self.view_encoder.width, config.fusion_widths
        if config.fusion in ("both", "patches", "joint"):
            self.patch_fusion, width = FusionStage(config, width, patch_width), patch_width
        if config.fusion in ("both", "views"):
            self.view_fusion = FusionStage(config, width, view_width)
            self.viewpoint_encoder = mlp(3, 64, view_width, activation=nn.ReLU)
        else:
            self.narrow = nn.Linear(width, view_width)

    def forward(
        self,
        partial: Tensor,  # (B, N, 3)
        order: Tensor,  # (B, S), a farthest point sampling of `partial`
        context: Tensor | None,  # (B, context_size)
    ) -> tuple[Tensor, Tensor]:  # F_g (B, C), P_c (B, coarse_points, 3)
        descriptor = self.point_encoder(partial, order)
        if context is not None:
            descriptor = descriptor + self.context_encoder(context)
        if self.config.projection != "none":
            patches = self.view_encoder(self.project(partial).flatten(0, 1))
            descriptor = torch.cat([descriptor, self._fuse(patches, descriptor)], -1)
        return descriptor, self.decoder(descriptor)

    def project(self, partial: Tensor) -> Tensor:
        """(B, N, 3) -> (B, V, H, W) depth maps."""
        config = self.config
        return PROJECTIONS[config.projection](
            partial, self.views, self.distances, config.view_resolution, config.view_dilation
        )

    def _fuse(self, patches: Tensor, point_feature: Tensor) -> Tensor:
        """F_V (B V, H' W', C), F_P (B, C) -> (B, C)."""
        fusion, batch = self.config.fusion, len(point_feature)
        if fusion == "joint":
            together = patches.reshape(batch, -1, patches.shape[-1])
            return self.narrow(self.patch_fusion(together, point_feature))
        if fusion in ("both", "patches"):
            guides = point_feature[:, None].expand(-1, self.config.views, -1).flatten(0, 1)
            by_view = self.patch_fusion(patches, guides).unflatten(0, (batch, -1))
        else:
            by_view = patches.mean(1).unflatten(0, (batch, -1))
        if fusion in ("both", "views"):
            return self.view_fusion(by_view, point_feature, self.viewpoint_encoder(self.viewpoints))
        return self.narrow(by_view.amax(1))
