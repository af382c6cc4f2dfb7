"""Reads the authors' SVDFormer and PointSea checkpoints into our own modules."""

from dataclasses import replace
from pathlib import Path

from torch import Tensor, nn

from pointsea_ros.models.backbones import ResidualBlock
from pointsea_ros.models.config import PointSeaConfig
from pointsea_ros.models.layers import Attention, JoinedLinear
from pointsea_ros.models.pickles import read_tensors
from pointsea_ros.models.pointsea import PointSea

_PCN = PointSeaConfig(
    convention="pcn", normed_residuals=True, extra_linears=True, scrambled=True, skips_origin=True
)
_SHAPENET = replace(
    _PCN,
    convention="shapenet55",
    view_distance=1.5,
    seed_points=1024,
    local_points=1024,
    upsampling=(2, 4),
)


def _pointsea(config: PointSeaConfig) -> PointSeaConfig:
    convolutions = (*config.edge_convolutions, (4, 512))
    return replace(
        config, projection="tilted", edge_convolutions=convolutions, gate_sees_descriptor=True
    )


def _svdformer(config: PointSeaConfig) -> PointSeaConfig:
    return replace(
        config,
        projection="sparse",
        view_dilation=1,
        backbone_widths=(16, 32, 64, 128),
        backbone_stem=3,
        backbone_stride=1,
        backbone_pool=False,
        fusion="views",
        path_selection=False,
        svdformer_generator=True,
    )


# By whether there is a path selection, and by the first SDG's upsampling.
RELEASED = {
    (True, 4): ("PointSea for PCN", _pointsea(_PCN)),
    (True, 2): ("PointSea for ShapeNet-55/34", _pointsea(_SHAPENET)),
    (False, 4): ("SVDFormer for PCN", _svdformer(_PCN)),
    (False, 2): ("SVDFormer for ShapeNet-55/34", replace(_svdformer(_SHAPENET), decoder_layers=1)),
}


def import_checkpoint(path: Path) -> tuple[str, PointSea]:
    """What the checkpoint is, and the network. Nothing in the file is ever run."""
    saved = read_tensors(path, "checkpoint")
    try:
        state = {k.removeprefix("module."): v for k, v in saved.get("model", saved).items()}
        ratio = len(state["refine1.conv_ps.bias"]) // _PCN.offset_widths[0]
        name, config = RELEASED["refine1.fusionMlp.mlp.0.bias" in state, ratio]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is none of the authors' SVDFormer or PointSea models") from error

    network = PointSea(config).eval()
    try:
        _Copier(state).network(network)
    except (KeyError, ValueError) as error:
        raise ValueError(f"{path} looks like {name}, but differs at {error}") from error
    return name, network


class _Copier:
    """Each method fills one kind of module from the tensors under one of the authors' names."""

    def __init__(self, state: dict[str, Tensor]) -> None:
        self._left = state

    def network(self, network: PointSea) -> None:
        self._svfnet(network)
        for level, _ in enumerate(network.config.edge_convolutions):
            layers = network.get_submodule(f"local_encoder.layers.{level}.layers")
            self._same(layers, f"localencoder.gcn_{level + 1}.conv")
        for level, sdg in enumerate(network.sdgs):
            self._sdg(sdg, f"refine{level + 1}", network.config)
        # Their PointNet++ builds norms that it never calls, and div_term is a constant.
        for name in self._left:
            if not name.endswith("div_term") and not ("sa_module" in name and ".bn." in name):
                raise KeyError(name)

    def _svfnet(self, network: PointSea) -> None:
        svfnet, config = network.svfnet, network.config
        encoder, decoder = svfnet.point_encoder, svfnet.decoder
        for level, part in enumerate(("levels.0.layers", "levels.1.layers", "whole")):
            name = f"encoder.point_feature_extractor.sa_module_{level + 1}.mlp_conv"
            self._mlp(encoder.get_submodule(part), f"{name}.0.conv", f"{name}.1.conv")

        self._backbone(svfnet.view_encoder, config)
        stages = {"viewattn": svfnet.view_fusion}
        if config.fusion == "both":
            stages = {"viewattn1": svfnet.patch_fusion, "viewattn2": svfnet.view_fusion}
        for name, stage in stages.items():
            self._joined(stage.guide, f"encoder.{name}.input_proj")
            self._attention(stage.attention, f"encoder.{name}")
        self._same(svfnet.viewpoint_encoder, "encoder.posmlp.mlp")

        # A transposed convolution, (C_in, C_out, tokens), of a single token.
        left = self._left
        left["encoder.ps.weight"] = left["encoder.ps.weight"].transpose(0, 2).flatten(0, 1)
        left["encoder.ps.bias"] = left["encoder.ps.bias"].repeat(config.coarse_tokens)
        self._same(decoder.unfold, "encoder.ps")
        self._joined(decoder.embed, "encoder.ps_refuse")
        self._attention(decoder.attention, "encoder.sa")
        self._joined(decoder.hidden, "encoder.conv_out1")
        self._same(decoder.coordinates, "encoder.conv_out")

    def _backbone(self, resnet: nn.Module, config: PointSeaConfig) -> None:
        root = "encoder.img_feature_extractor"
        names = ["conv1", "bn1", "layer1", "layer2", "layer3", "layer4"]
        convolution, norm, *stages = list("013456") if config.svdformer_generator else names
        # PointSea shows the same map to each of three colour channels.
        stem = f"{root}.{convolution}.weight"
        self._left[stem] = self._left[stem].sum(1, keepdim=True)
        self._mlp(resnet.get_submodule("stem"), f"{root}.{convolution}", f"{root}.{norm}")
        for index, block in enumerate(resnet.get_submodule("blocks").children()):
            assert isinstance(block, ResidualBlock)
            name = f"{root}.{stages[index // 2]}.{index % 2}"
            self._mlp(block.first, f"{name}.conv1", f"{name}.bn1")
            self._mlp(block.second, f"{name}.conv2", f"{name}.bn2")
            self._same(block.skip, f"{name}.downsample")

    def _sdg(self, sdg: nn.Module, name: str, config: PointSeaConfig) -> None:
        part = sdg.get_submodule
        self._mlp(part("structure.embed_points"), f"{name}.conv_x", f"{name}.conv_x1")
        self._mlp(part("structure.embed_descriptor"), f"{name}.conv_11", f"{name}.conv_1")
        self._joined(part("structure.join"), f"{name}.sa1.input_proj")
        self._attention(part("structure.attention"), f"{name}.sa1")
        local = f"{name}.mlpp.mlp" + ("" if config.svdformer_generator else ".0")
        self._same(part("alignment.embed_local"), local)
        self._attention(part("alignment.attention"), f"{name}.cross1")
        for number, path in enumerate(("structure", "alignment"), start=1):
            for layer, block in enumerate(part(f"{path}.decoder").children(), start=1):
                inner = f".sa{layer}" if config.decoder_layers > 1 else ""
                self._attention(block, f"{name}.decoder{number}{inner}")
        if config.path_selection:
            self._joined(part("selection.gate"), f"{name}.fusionMlp.mlp.0")
        self._same(part("split"), f"{name}.conv_ps")
        self._same(part("mix"), f"{name}.conv_delta")
        self._mlp(part("offsets"), f"{name}.conv_out1", f"{name}.conv_out")

    def _attention(self, block: nn.Module, name: str) -> None:
        assert isinstance(block, Attention)
        for kind in ("weight", "bias"):
            packed = f"{name}.multihead_attn.in_proj_{kind}"
            projections = block.query, block.key, block.value
            for linear, tensor in zip(projections, self._left.pop(packed).chunk(3), strict=True):
                _fill(linear.get_parameter(kind), tensor, packed)
        self._same(block.project, f"{name}.input_proj")
        self._same(block.attention_norm, f"{name}.norm13")
        self._same(block.output, f"{name}.multihead_attn.out_proj")
        self._same(block.feedforward_norm, f"{name}.norm12")
        self._mlp(block.feedforward, f"{name}.linear11", f"{name}.linear12")

    def _joined(self, layer: nn.Module, name: str) -> None:
        assert isinstance(layer, JoinedLinear)
        weight, width = self._left[f"{name}.weight"], layer.point.in_features
        _fill(layer.point.weight, weight[:, :width], name)
        self._left[f"{name}.weight"] = weight[:, width:]
        self._same(layer.cloud, name)

    def _mlp(self, layers: nn.Module, *names: str) -> None:
        learnt = [layer for layer in layers.children() if layer.state_dict()]
        for layer, name in zip(learnt, names, strict=True):
            self._same(layer, name)

    def _same(self, module: nn.Module, name: str) -> None:
        for key, tensor in module.state_dict().items():
            _fill(tensor, self._left.pop(f"{name}.{key}"), f"{name}.{key}")


def _fill(ours: Tensor, theirs: Tensor, name: str) -> None:
    """Their 1 x 1 convolutions are our linear layers."""
    theirs = theirs.flatten(1) if ours.ndim == 2 else theirs
    if theirs.shape != ours.shape:
        raise ValueError(f"'{name}'")
    ours.data.copy_(theirs)
