"""Model files: safetensors that carry their own configuration."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from pointsea_ros.files import atomic_path
from pointsea_ros.models.networks import Network, build, config_from

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"
_METADATA_KEY = "pointsea_ros"


def find(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    path = shipped.get(str(model)) or Path(model).expanduser()
    if not path.is_file():
        names = ", ".join(sorted(shipped)) or "none"
        raise FileNotFoundError(f"'{model}' is neither a file nor a shipped model ({names})")
    return path


def describe(model: str | Path) -> dict[str, Any]:
    """The file's `format_version`, `architecture`, `config` and `training` record."""
    path = find(model)
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})[_METADATA_KEY])
    except (SafetensorError, KeyError) as error:
        raise ValueError(f"{path} is not a whole pointsea_ros model file") from error
    if description["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer pointsea_ros: upgrade to load it")
    return description


def load(model: str | Path) -> Network:
    """A shipped name or a path -> the network in float32, on the CPU, in eval mode."""
    path = find(model)
    description, weights = describe(path), load_file(path)
    config = config_from(description["architecture"], description["config"])
    try:
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's seed alone
            network = build(config)
        network.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"{path} has weights that do not match its configuration") from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError(f"{path} has weights that are not finite")
    return network.eval()


def store(
    network: Network, path: Path, training: dict[str, Any], dtype: torch.dtype = torch.float16
) -> None:
    """Write the network atomically, with a record of how it was trained."""
    weights = {
        name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError(f"the weights are not finite in {dtype}")
    description = {
        "format_version": FORMAT_VERSION,
        "architecture": network.config.architecture,
        "config": asdict(network.config),
        "training": training,
    }
    with atomic_path(path) as partial:
        partial.write_bytes(save(weights, {_METADATA_KEY: json.dumps(description)}))
