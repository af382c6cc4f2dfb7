"""Named configurations: the shipped models', and the papers'."""

from dataclasses import replace

from pointsea_ros.models.config import Config, PCTNConfig, PointSeaConfig

NYUCAD_CLASSES = (
    *("ceiling", "floor", "wall", "window", "chair", "bed"),
    *("sofa", "table", "tvs", "furniture", "objects"),
)

DEFAULT = PointSeaConfig(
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
)
_SCENE = replace(
    DEFAULT,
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
    class_names=NYUCAD_CLASSES,
)

_PCN = PointSeaConfig(convention="pcn")
_SHAPENET = replace(
    _PCN,
    convention="shapenet55",
    view_distance=1.5,
    seed_points=1024,
    upsampling=(2, 4),
    decoder_layers=1,
)

PRESETS: dict[str, Config] = {
    "default": DEFAULT,
    "scene": _SCENE,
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
    "3dpctn-sae": PCTNConfig(),
    "3dpctn-mre": PCTNConfig(encoder="multi-resolution"),
}
