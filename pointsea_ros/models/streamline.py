"""Rewrites a trained network to compute the same in fewer calls.

For one object, most of a small network's time goes on calling its layers, not on their arithmetic.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from pointsea_ros.models.backbones import TimmBackbone
from pointsea_ros.models.layers import Attention

_USUAL_ROWS = 512
_ACTIVATIONS: dict[type, str] = {nn.GELU: "gelu", nn.ReLU: "relu", nn.LeakyReLU: "leaky_relu"}


def streamline(network: nn.Module, device: torch.device, bfloat16: bool) -> None:
    """In place, and onto the device. The network cannot be trained or stored afterwards."""
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        if isinstance(module, Attention):
            module.join_projections()
    for layers in _sequences(network):
        _fold_batch_norms(layers)
    for module in network.modules():
        if bfloat16 and isinstance(module, nn.Linear | nn.Conv2d):
            module.bfloat16()
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
    network.to(device)
    if bfloat16 and device.type == "cpu":
        _pack(network)


def _own_modules(module: nn.Module) -> list[nn.Module]:
    """Without timm's, which may read each other's weights."""
    if isinstance(module, TimmBackbone):
        return []
    return [module, *(inner for child in module.children() for inner in _own_modules(child))]


def _sequences(network: nn.Module) -> list[nn.Sequential]:
    return [module for module in _own_modules(network) if isinstance(module, nn.Sequential)]


def _fold_batch_norms(layers: nn.Sequential) -> None:
    for index in reversed(range(1, len(layers))):
        layer, norm = layers[index - 1], layers[index]
        if isinstance(layer, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
            layers[index - 1] = fuse_conv_bn_eval(layer, norm)
            del layers[index]
        elif isinstance(layer, nn.Linear) and type(norm) is nn.BatchNorm1d:
            layers[index - 1] = fuse_linear_bn_eval(layer, norm)
            del layers[index]


def _pack(network: nn.Module) -> None:
    for layers in _sequences(network):
        for index in reversed(range(1, len(layers))):
            layer = layers[index - 1]
            if isinstance(layer, nn.Linear | nn.Conv2d) and type(layers[index]) in _ACTIVATIONS:
                layers[index - 1] = _packed(layer, layers.pop(index))
    for module in _own_modules(network):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear | nn.Conv2d):
                module.register_module(name, _packed(child))


def _packed(layer: nn.Linear | nn.Conv2d, activation: nn.Module | None = None) -> nn.Module:
    """A bfloat16 layer and its activation as one oneDNN call, with weights laid out for it once."""
    slope = [activation.negative_slope] if isinstance(activation, nn.LeakyReLU) else []
    ending = _ACTIVATIONS.get(type(activation), "none"), slope, "none"
    if isinstance(layer, nn.Linear):
        return _PackedLinear(layer, ending)
    return _PackedConvolution(layer, ending)


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear, ending: tuple[object, ...]) -> None:
        super().__init__()
        weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, _USUAL_ROWS)
        self._arguments = weight, layer.bias if layer.bias is None else layer.bias.data, *ending

    def __call__(self, features: Tensor) -> Tensor:  # not `forward`: it has no hooks to pay for
        return torch.ops.mkldnn._linear_pointwise.default(features.bfloat16(), *self._arguments)


class _PackedConvolution(nn.Module):
    """oneDNN chooses the layout by the input's shape and the threads, and a wrong one is slow."""

    def __init__(self, layer: nn.Conv2d, ending: tuple[object, ...]) -> None:
        super().__init__()
        self._weight, self._layouts = layer.weight.data, dict[object, Tensor]()
        self._window = layer.padding, layer.stride, layer.dilation, layer.groups
        self._arguments = layer.bias, *self._window, *ending

    def __call__(self, maps: Tensor) -> Tensor:
        onednn, case = torch.ops.mkldnn, (maps.shape, torch.get_num_threads())
        if case not in self._layouts:
            pack = onednn._reorder_convolution_weight
            self._layouts[case] = pack(self._weight, *self._window, maps.shape)
        weight = self._layouts[case]
        return onednn._convolution_pointwise.default(maps.bfloat16(), weight, *self._arguments)
