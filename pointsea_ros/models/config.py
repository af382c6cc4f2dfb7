"""The sizes of a PointSea network. The defaults are the paper's for PCN (section 4.1)."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any


@dataclass(frozen=True)
class PointSeaConfig:
    input_points: int = 2048
    # How many values about the scan join F_P. Models that take them work in the sensor-made frame.
    context_size: int = 0

    # PointNet++: (centres, neighbours, hidden width, width) for each level, then the global level.
    abstractions: tuple[tuple[int, int, int, int], ...] = ((512, 16, 64, 128), (128, 16, 128, 256))
    point_widths: tuple[int, int] = (512, 256)

    # Depth maps, and the ResNet that reads them.
    view_distance: float = 0.7
    view_resolution: int = 224
    view_dilation: int = 7
    backbone_widths: tuple[int, ...] = (64, 128, 256, 512)
    backbone_blocks: int = 2
    backbone_stem: int = 7
    backbone_pool: bool = True

    # Fusion within each view, then among the views. F_g is F_P beside the second stage's output.
    fusion_widths: tuple[int, int] = (512, 256)

    # The coarse decoder unfolds F_g into tokens, each of which gives an equal share of P_c.
    coarse_tokens: int = 128
    coarse_token_width: int = 64
    coarse_width: int = 512
    coarse_points: int = 256
    svfnet_heads: int = 4
    seed_points: int = 512

    # F_in: (neighbours, width) for each EdgeConv.
    local_points: int = 512
    edge_convolutions: tuple[tuple[int, int], ...] = ((16, 64), (8, 256))

    # One entry for each SDG.
    upsampling: tuple[int, ...] = (4, 8)
    sdg_widths: tuple[int, ...] = (768, 512)
    sdg_heads: tuple[int, ...] = (8, 8)
    offset_widths: tuple[int, ...] = (128, 128)
    embedding_width: int = 128
    decoder_layers: int = 2
    feedforward_width: int = 1024
    incompleteness_scale: float = 0.2  # gamma of equation 2

    # Predict only what is missing, and append the input to it (section 4.2.2).
    missing_part: bool = False
    # Also predict a normal and a confidence for each final point.
    surface_head: bool = False
    # The classes of the scene head (section 4.7). Object models have none.
    class_names: tuple[str, ...] = ()
    # Give each point the F_in nearest to it, which attention alone takes long to learn to find.
    local_shortcut: bool = False

    @property
    def descriptor_width(self) -> int:
        return self.point_widths[-1] + self.fusion_widths[-1]

    @property
    def output_points(self) -> int:
        appended = self.input_points if self.missing_part else 0
        return self.seed_points * prod(self.upsampling) + appended

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "PointSeaConfig":
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return cls(**{name: frozen(value) for name, value in fields.items()})


_PCN = PointSeaConfig()
_SHAPENET = replace(_PCN, view_distance=1.5, seed_points=1024, upsampling=(2, 4), decoder_layers=1)

PRESETS = {
    "pcn": _PCN,
    "shapenet55": _SHAPENET,
    "shapenet55-missing": replace(
        _SHAPENET, coarse_points=1024, upsampling=(2, 3), missing_part=True
    ),
    # Section 4.8: attention at half the width, and a ResNet-18 at a quarter.
    "pointsea-l": replace(
        _PCN,
        backbone_widths=(16, 32, 64, 128),
        fusion_widths=(256, 256),
        coarse_width=256,
        sdg_widths=(384, 256),
    ),
    "default": PointSeaConfig(
        input_points=512,
        context_size=8,
        abstractions=((128, 8, 32, 64), (32, 8, 96, 128)),
        point_widths=(256, 192),
        view_distance=1.15,
        view_resolution=32,
        view_dilation=1,
        backbone_widths=(16, 48, 96),
        backbone_blocks=1,
        backbone_stem=3,
        backbone_pool=False,
        fusion_widths=(128, 192),
        coarse_tokens=64,
        coarse_token_width=16,
        coarse_width=128,
        coarse_points=128,
        seed_points=128,
        local_points=128,
        edge_convolutions=((8, 64), (4, 96)),
        upsampling=(2, 16),
        sdg_widths=(192, 96),
        sdg_heads=(4, 2),
        offset_widths=(64, 32),
        embedding_width=96,
        decoder_layers=1,
        feedforward_width=256,
        incompleteness_scale=0.05,
        surface_head=True,
    ),
}
PRESETS["scene"] = replace(
    PRESETS["default"],
    input_points=2048,
    abstractions=((128, 16, 32, 64), (32, 8, 96, 128)),
    view_distance=1.4,
    coarse_points=256,
    seed_points=256,
    local_points=384,
    edge_convolutions=((12, 64), (6, 64)),
    upsampling=(2, 16),
    sdg_widths=(128, 64),
    sdg_heads=(2, 1),
    offset_widths=(64, 24),
    feedforward_width=192,
    incompleteness_scale=0.02,
    local_shortcut=True,
    # NYUCAD's eleven.
    class_names=(
        *("ceiling", "floor", "wall", "window", "chair", "bed"),
        *("sofa", "table", "tvs", "furniture", "objects"),
    ),
)
