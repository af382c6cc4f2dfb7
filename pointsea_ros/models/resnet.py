"""The 2D backbone. At the paper's sizes it is ResNet-18 on one channel, without the classifier."""

import torch
from torch import Tensor, nn

from pointsea_ros.models.config import PointSeaConfig


def _convolution(input_width: int, width: int, kernel: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(input_width, width, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width))


class ResidualBlock(nn.Module):
    def __init__(self, input_width: int, width: int, stride: int) -> None:
        super().__init__()
        self.first = _convolution(input_width, width, 3, stride)
        self.second = _convolution(width, width, 3, 1)
        keeps_shape = stride == 1 and input_width == width
        self.skip = nn.Identity() if keeps_shape else _convolution(input_width, width, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.skip(maps) + self.second(self.first(maps).relu())).relu()


class ResNet(nn.Module):
    def __init__(self, config: PointSeaConfig) -> None:
        super().__init__()
        width = config.backbone_widths[0]
        self.stem = _convolution(1, width, config.backbone_stem, 2)
        self.pool = nn.MaxPool2d(3, 2, 1) if config.backbone_pool else nn.Identity()
        self.blocks = nn.Sequential()
        for stage, next_width in enumerate(config.backbone_widths):
            for block in range(config.backbone_blocks):
                stride = 2 if stage > 0 and block == 0 else 1
                self.blocks.append(ResidualBlock(width, next_width, stride))
                width = next_width

    def forward(self, depth: Tensor) -> Tensor:
        """(B, H, W) -> patch features, (B, H' W', C)."""
        maps = self.stem(depth[:, None]).relu().contiguous(memory_format=torch.channels_last)
        return self.blocks(self.pool(maps)).flatten(2).mT
