"""The sizes of the networks. The defaults are those of their papers (for PointSea, on PCN)."""

from dataclasses import dataclass
from math import prod
from typing import ClassVar, Literal

# The benchmark whose pose and scale a model expects. Without one, its frame is made from the scan.
Convention = Literal["", "pcn", "shapenet55", "projected", "shapenet-part", "ssc-pc", "nyucad-pc"]


@dataclass(frozen=True)
class PointSeaConfig:
    architecture: ClassVar[str] = "pointsea"

    convention: Convention = ""
    input_points: int = 2048
    context_size: int = 0  # how many values about the scan join F_P

    # PointNet++: (centres, neighbours, hidden width, width) for each level, then the global level.
    abstractions: tuple[tuple[int, int, int, int], ...] = ((512, 16, 64, 128), (128, 16, 128, 256))
    point_widths: tuple[int, int] = (512, 256)

    # Depth maps, and the network that reads them: a ResNet of these sizes, or one of timm's.
    projection: Literal["dense", "sparse", "tilted", "none"] = "dense"
    views: Literal[1, 2, 3, 4, 5, 6] = 3
    view_distance: float = 0.7
    view_resolution: int = 224
    view_dilation: int = 7
    backbone_widths: tuple[int, ...] = (64, 128, 256, 512)
    backbone_blocks: int = 2
    backbone_stem: int = 7
    backbone_stride: int = 2
    backbone_pool: bool = True
    timm_backbone: str = ""

    # Fusion within each view, then among the views. F_g is F_P beside the second stage's output.
    # Table 7 keeps one of the two, joins all views' patches in one stage, or only concatenates.
    fusion: Literal["both", "patches", "views", "joint", "none"] = "both"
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
    # Table 11.
    incompleteness_embedding: bool = True
    paths: Literal["both", "structure", "alignment"] = "both"
    path_selection: bool = True  # without it, the paths are concatenated

    # Predict only what is missing, and append the input to it (section 4.2.2).
    missing_part: bool = False
    # Also predict a normal and a confidence for each final point.
    surface_head: bool = False
    # The classes of the scene head (section 4.7). Object models have none.
    class_names: tuple[str, ...] = ()
    # Give each point the F_in nearest to it, which attention alone takes long to learn to find.
    local_shortcut: bool = False

    # Where the authors' released networks depart from their papers.
    normed_residuals: bool = False  # and positions are added before the projections
    extra_linears: bool = False  # before two of the attention blocks, and after upsampling
    scrambled: bool = False  # upsampling and h reinterpret tensors that they should transpose
    gate_sees_descriptor: bool = False
    skips_origin: bool = False  # in farthest point sampling
    svdformer_generator: bool = False  # F_in is one EdgeConv's, and decoders end as wide as F_l

    def __post_init__(self) -> None:
        levels = (self.upsampling, self.sdg_widths, self.sdg_heads, self.offset_widths)
        if len(set(map(len, levels))) > 1 or not self.upsampling:
            raise ValueError("upsampling, sdg_widths, sdg_heads and offset_widths list each SDG")
        if any(w % heads for w, heads in zip(self.sdg_widths, self.sdg_heads, strict=True)):
            raise ValueError("each of sdg_widths must be a multiple of its sdg_heads")

    @property
    def descriptor_width(self) -> int:
        return self.point_widths[-1] + (0 if self.projection == "none" else self.fusion_widths[-1])

    @property
    def local_width(self) -> int:
        widths = [width for _, width in self.edge_convolutions]
        return widths[-1] if self.svdformer_generator else sum(widths)

    @property
    def output_points(self) -> int:
        appended = self.input_points if self.missing_part else 0
        return self.seed_points * prod(self.upsampling) + appended


@dataclass(frozen=True)
class PCTNConfig:
    architecture: ClassVar[str] = "3dpctn"
    class_names: ClassVar[tuple[str, ...]] = ()
    context_size: ClassVar[int] = 0
    missing_part: ClassVar[bool] = True

    convention: Convention = "shapenet-part"
    input_points: int = 2048  # N, which is also the result's length. N / 2 are predicted.
    # SAE or MRE. Table 3's "only PCT" has neither.
    encoder: Literal["attention", "multi-resolution", "pointnet"] = "attention"
    attention_width: int = 128
    feature_width: int = 1024
    cmlp_widths: tuple[int, ...] = (64, 64, 128, 256, 512, 1024)
    elements: int = 16
    decoder_widths: tuple[int, ...] = (1024, 512, 256)
    refiner: bool = True
    refiner_widths: tuple[int, int] = (512, 256)
    dropout: float = 0.5
    mu: float = 0.15

    def __post_init__(self) -> None:
        if self.input_points % (2 * self.elements):
            raise ValueError("input_points must be a multiple of twice the elements")

    @property
    def output_points(self) -> int:
        return self.input_points


Config = PointSeaConfig | PCTNConfig
