"""The 2D backbones: depth maps, (B, H, W), in and patch features, (B, H' W', `width`), out."""

from typing import Any

import torch
from torch import Tensor, nn

from pointsea_ros.models.config import PointSeaConfig


def _convolution(input_width: int, width: int, kernel: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(input_width, width, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width))


class ResidualBlock(nn.Module):
    def __init__(self, input_width: int, width: int, stride: int) -> None:
        super().__init__()
        self.first = _convolution(input_width, width, 3, stride).append(nn.ReLU())
        self.second = _convolution(width, width, 3, 1)
        keeps_shape = stride == 1 and input_width == width
        self.skip = nn.Identity() if keeps_shape else _convolution(input_width, width, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.skip(maps) + self.second(self.first(maps))).relu()


class ResNet(nn.Module):
    """At the paper's sizes this is ResNet-18 on one channel, without the classifier."""

    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        width = config.backbone_widths[0]
        self.stem = _convolution(1, width, config.backbone_stem, config.backbone_stride)
        self.stem.append(nn.ReLU())
        self.pool = nn.MaxPool2d(3, 2, 1) if config.backbone_pool else nn.Identity()
        self.blocks = nn.Sequential()
        for stage, next_width in enumerate(config.backbone_widths):
            for block in range(config.backbone_blocks):
                stride = 2 if stage > 0 and block == 0 else 1
                self.blocks.append(ResidualBlock(width, next_width, stride))
                width = next_width
        self.width = width

    def forward(self, depth: Tensor) -> Tensor:
        maps = self.stem(depth[:, None]).contiguous(memory_format=torch.channels_last)
        return self.blocks(self.pool(maps)).flatten(2).mT


class TimmBackbone(nn.Module):
    """Any of timm's ResNets and vision transformers (table 10)."""

    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        self._name, self._resolution = config.timm_backbone, config.view_resolution
        self.model = self._create(pretrained=False)
        self.width: int = self.model.num_features

    def download_weights(self) -> None:
        """Only the start of a training run does: a stored model holds its backbone's weights."""
        self.model.load_state_dict(self._create(pretrained=True).state_dict())

    def forward(self, depth: Tensor) -> Tensor:
        features = self.model.forward_features(depth[:, None])
        if features.ndim == 4:
            return features.flatten(2).mT
        return features[:, self.model.num_prefix_tokens :]

    def _create(self, pretrained: bool) -> Any:
        try:
            import timm
        except ImportError as error:
            raise ValueError(f"the backbone '{self._name}' needs timm: pip install timm") from error
        size: dict[str, Any] = {"img_size": self._resolution} if "vit" in self._name else {}
        try:
            return timm.create_model(self._name, pretrained, in_chans=1, num_classes=0, **size)
        except RuntimeError as error:
            raise ValueError(f"timm has no model '{self._name}': {error}") from error
