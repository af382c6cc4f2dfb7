"""SVFNet, the self-view fusion network (section 3.1): a shape descriptor and a coarse shape."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import Attention, JoinedLinear, mlp
from pointsea_ros.models.point_encoders import PointNetPlusPlus
from pointsea_ros.models.resnet import ResNet
from pointsea_ros.ops import VIEWS, dense_projection


class FusionStage(nn.Module):
    """Attention among view tokens under the guidance of F_P, then max pooling (section 3.1.2)."""

    def __init__(self, config: PointSeaConfig, token_width: int, width: int) -> None:
        super().__init__()
        self.guide = JoinedLinear(token_width, config.point_widths[-1], width)
        self.attention = Attention(width, config.svfnet_heads, config.feedforward_width)

    def forward(
        self, tokens: Tensor, point_feature: Tensor, position: Tensor | None = None
    ) -> Tensor:
        return self.attention(self.guide(tokens, point_feature), position=position).max(1).values


class CoarseDecoder(nn.Module):
    """F_g -> P_c. The paper's transposed convolution of a single token is a linear layer."""

    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.token_count, self.point_count = config.coarse_tokens, config.coarse_points
        descriptor, width = config.descriptor_width, config.coarse_width
        self.unfold = nn.Linear(descriptor, self.token_count * config.coarse_token_width)
        # Tokens must start out different, or the coarse points start as one clump.
        nn.init.normal_(self.unfold.bias)
        self.embed = JoinedLinear(config.coarse_token_width, descriptor, width)
        self.attention = Attention(width, config.svfnet_heads, config.feedforward_width)
        self.hidden = JoinedLinear(width * self.token_count // self.point_count, descriptor, 64)
        self.coordinates = nn.Linear(64, 3)

    def forward(self, descriptor: Tensor) -> Tensor:
        tokens = functional.gelu(self.unfold(descriptor)).unflatten(1, (self.token_count, -1))
        tokens = self.attention(functional.gelu(self.embed(tokens, descriptor)))
        features = tokens.reshape(len(tokens), self.point_count, -1)
        return self.coordinates(functional.gelu(self.hidden(features, descriptor))).float()


class SVFNet(nn.Module):
    views: Tensor

    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self.config = config
        patch_width, view_width = config.fusion_widths
        self.register_buffer("views", torch.tensor(VIEWS), persistent=False)
        self.point_encoder = PointNetPlusPlus(config)
        if config.context_size:
            self.context_encoder = mlp(config.context_size, 128, config.point_widths[-1])
        self.view_encoder = ResNet(config)
        self.patch_fusion = FusionStage(config, config.backbone_widths[-1], patch_width)
        self.view_fusion = FusionStage(config, patch_width, view_width)
        self.viewpoint_encoder = mlp(3, 64, view_width, activation=nn.ReLU)
        self.decoder = CoarseDecoder(config)

    def forward(
        self,
        partial: Tensor,  # (B, N, 3)
        order: Tensor,  # (B, S), a farthest point sampling of `partial`
        context: Tensor | None,  # (B, context_size)
    ) -> tuple[Tensor, Tensor]:  # F_g (B, C), P_c (B, coarse_points, 3)
        config = self.config
        point_feature = self.point_encoder(partial, order)
        if context is not None:
            point_feature = point_feature + self.context_encoder(context)

        depth = dense_projection(
            partial, self.views, config.view_distance, config.view_resolution, config.view_dilation
        )
        patches = self.view_encoder(depth.flatten(0, 1))
        by_view = self.patch_fusion(patches, point_feature.repeat_interleave(len(self.views), 0))
        viewpoints = self.viewpoint_encoder(-config.view_distance * self.views[:, 2])
        fused = self.view_fusion(by_view.unflatten(0, depth.shape[:2]), point_feature, viewpoints)

        descriptor = torch.cat([point_feature, fused], -1)
        return descriptor, self.decoder(descriptor)
