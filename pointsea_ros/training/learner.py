"""A network being trained: its optimisers, the running average of its weights, and their file."""

from dataclasses import asdict
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from pointsea_ros.files import atomic_path
from pointsea_ros.models import Network, build, config_from, describe, has_bfloat16, load
from pointsea_ros.models.backbones import TimmBackbone
from pointsea_ros.models.pickles import read_tensors
from pointsea_ros.training import team
from pointsea_ros.training.benchmarks import Pair
from pointsea_ros.training.configuration import check_fit, config_for
from pointsea_ros.training.losses import WEIGHTS, scan_losses
from pointsea_ros.training.paper_losses import paper_losses
from pointsea_ros.training.recipe import Recipe

CHECKPOINT_VERSION = 1
_LOSS_SHARE = 0.375


class Learner:
    def __init__(
        self, network: Network, recipe: Recipe, device: torch.device, inherited_scans: int
    ) -> None:
        self.network, self.recipe, self.device = network.to(device).train(), recipe, device
        self.scans_seen, self.inherited_scans = 0, inherited_scans
        blend = partial(_running_average, recipe.averaged_steps)
        self.average = AveragedModel(network, multi_avg_fn=blend, use_buffers=True).eval()
        self.optimisers = _optimisers(network, recipe)
        team.share_batch_norms(network)

    @classmethod
    def start(cls, recipe: Recipe, device: torch.device) -> "Learner":
        if recipe.warm_start:
            network = load(recipe.warm_start)
            check_fit(network.config, recipe)
            inherited = describe(recipe.warm_start)["training"].get("scans", 0)
            return cls(network, recipe, device, inherited)
        torch.manual_seed(recipe.seed)
        network = build(config_for(recipe))
        for module in network.modules():
            if isinstance(module, TimmBackbone) and recipe.pretrained:
                module.download_weights()
        return cls(network, recipe, device, 0)

    @classmethod
    def resume(cls, path: Path, device: torch.device) -> "Learner":
        state = read_tensors(path, "training checkpoint")
        if not isinstance(state, dict) or "format_version" not in state:
            raise ValueError(f"{path} is not a training checkpoint of pointsea_ros")
        if state["format_version"] > CHECKPOINT_VERSION:
            raise ValueError(f"{path} was written by a newer pointsea_ros: upgrade to resume it")
        network = build(config_from(state["architecture"], state["config"]))
        network.load_state_dict(state["network"])
        learner = cls(network, Recipe(**state["recipe"]), device, state["inherited_scans"])
        learner.scans_seen = state["scans_seen"]
        learner.average.load_state_dict(state["average"])
        for optimiser, saved in zip(learner.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        return learner

    def save(self, path: Path) -> None:
        state: dict[str, Any] = {
            "format_version": CHECKPOINT_VERSION,
            "architecture": self.network.config.architecture,
            "config": asdict(self.network.config),
            "recipe": asdict(self.recipe),
            "scans_seen": self.scans_seen,
            "inherited_scans": self.inherited_scans,
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
        }
        with atomic_path(path) as partial:
            torch.save(state, partial)

    def learn(self, batch: list[Tensor]) -> dict[str, Tensor]:
        """One step. Its randomness comes from its place in the run, so resuming is exact."""
        torch.manual_seed((self.recipe.seed << 32) + self.scans_seen)
        terms = self._losses(self.network, batch, _LOSS_SHARE)
        torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()
        team.add_gradients(self.network.parameters())
        limit = self.recipe.gradient_limit or inf
        nn.utils.clip_grad_norm_(self.network.parameters(), limit, error_if_nonfinite=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.recipe.rate_at(self.scans_seen)
            optimiser.step()
            optimiser.zero_grad()
        self.average.update_parameters(self.network)
        self.scans_seen += int(team.total(torch.tensor(len(batch[0]))))
        return _totals(terms)

    @torch.no_grad()
    def score(self, batch: list[Tensor]) -> dict[str, Tensor]:
        """The averaged network's losses."""
        return _totals(self._losses(self.averaged_network, batch, 1.0))

    @property
    def averaged_network(self) -> Network:
        assert isinstance(self.average.module, Network)
        return self.average.module

    def _losses(self, network: Network, batch: list[Tensor], share: float) -> dict[str, Tensor]:
        """This process's part of each term."""
        points, *rest = (tensor.to(self.device, non_blocking=True) for tensor in batch)
        context = None if self.recipe.benchmark else rest[0]
        halved = self.recipe.bfloat16 and has_bfloat16(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            prediction = network.predict(points, context)
        if self.recipe.benchmark:
            return paper_losses(network.config, prediction, Pair(points, *rest))
        truth, normals, labels, size, is_object = rest[1:]
        return scan_losses(prediction, truth, normals, labels, size, is_object, share)


def _totals(terms: dict[str, Tensor]) -> dict[str, Tensor]:
    return dict(zip(terms, team.total(torch.stack(list(terms.values())).detach()), strict=True))


def _optimisers(network: Network, recipe: Recipe) -> list[torch.optim.Optimizer]:
    if recipe.optimiser == "adam":
        return [
            torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
        ]
    # Muon suits the hidden matrices. Thin input and output layers, and the rest, take AdamW.
    groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for parameter in network.parameters():
        groups[parameter.ndim == 2 and min(parameter.shape) >= 16].append(parameter)
    return [
        torch.optim.Muon(
            groups[True], weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(groups[False], betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def _running_average(span: int, averages: Any, currents: Any, steps: Tensor | int) -> None:
    """Called once for each type of tensor."""
    if averages[0].is_floating_point():
        torch._foreach_lerp_(averages, currents, max(1 / span, 9 / (int(steps) + 10)))
    else:
        torch._foreach_copy_(averages, currents)
