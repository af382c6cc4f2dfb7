"""A network being trained: its optimisers, the running average of its weights, and their file."""

import pickle
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from pointsea_ros.files import atomic_path
from pointsea_ros.models import PRESETS, PointSea, PointSeaConfig, describe, has_bfloat16, load
from pointsea_ros.training.losses import WEIGHTS, losses
from pointsea_ros.training.recipe import Recipe

CHECKPOINT_VERSION = 1
_AVERAGED_STEPS = 200
_LOSS_SHARE = 0.375


class Learner:
    def __init__(
        self, network: PointSea, recipe: Recipe, device: torch.device, inherited_scans: int
    ) -> None:
        self.network, self.recipe, self.device = network.to(device).train(), recipe, device
        self.scans_seen, self.inherited_scans = 0, inherited_scans
        self.average = AveragedModel(network, avg_fn=_running_average, use_buffers=True).eval()
        # Muon suits the hidden matrices. Thin input and output layers, and the rest, take AdamW.
        groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
        for parameter in network.parameters():
            groups[parameter.ndim == 2 and min(parameter.shape) >= 16].append(parameter)
        self.optimisers = [
            torch.optim.Muon(
                groups[True], weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(groups[False], betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    @classmethod
    def start(cls, recipe: Recipe, device: torch.device) -> "Learner":
        if recipe.warm_start:
            inherited = describe(recipe.warm_start)["training"]["scans"]
            return cls(load(recipe.warm_start), recipe, device, inherited)
        torch.manual_seed(recipe.seed)
        return cls(PointSea(_for_scans(recipe.preset, recipe.classes)), recipe, device, 0)

    @classmethod
    def resume(cls, path: Path, device: torch.device) -> "Learner":
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
            version = state["format_version"]
        except (RuntimeError, KeyError, EOFError, pickle.UnpicklingError) as error:
            raise ValueError(f"{path} is not a whole training checkpoint") from error
        if version > CHECKPOINT_VERSION:
            raise ValueError(f"{path} was written by a newer pointsea_ros: upgrade to resume it")
        network = PointSea(PointSeaConfig.from_json(state["config"]))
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
        nn.utils.clip_grad_norm_(self.network.parameters(), 0.5, error_if_nonfinite=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.recipe.rate_at(self.scans_seen)
            optimiser.step()
            optimiser.zero_grad()
        self.average.update_parameters(self.network)
        self.scans_seen += len(batch[0])
        return {name: term.detach() for name, term in terms.items()}

    @torch.no_grad()
    def score(self, batch: list[Tensor]) -> dict[str, Tensor]:
        """The averaged network's losses."""
        return self._losses(self.averaged_network, batch, 1.0)

    @property
    def averaged_network(self) -> PointSea:
        assert isinstance(self.average.module, PointSea)
        return self.average.module

    def _losses(self, network: PointSea, batch: list[Tensor], share: float) -> dict[str, Tensor]:
        partial, context, truth, normals, labels, size, is_object = (
            x.to(self.device, non_blocking=True) for x in batch
        )
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            prediction = network.predict(partial, context)
        return losses(prediction, truth, normals, labels, size, is_object, share)


def _running_average(average: Tensor, current: Tensor, steps: Tensor | int) -> Tensor:
    if not current.is_floating_point():
        return current
    return average.lerp(current, max(1 / _AVERAGED_STEPS, 9 / (int(steps) + 10)))


def _for_scans(preset: str, classes: str | None) -> PointSeaConfig:
    """The preset's sizes, with the default model's frame, context and surface head."""
    whole = {name: config for name, config in PRESETS.items() if not config.missing_part}
    if preset not in whole:
        raise ValueError(f"scans can train the presets {', '.join(whole)}, but not '{preset}'")
    if classes:
        names = tuple(name.strip() for name in classes.split(","))
        if (
            not whole[preset].class_names
            or len(set(names)) != len(names)
            or not 1 < len(names) < 200
        ):
            raise ValueError("classes are 2 to 199 different names, for the preset 'scene'")
        return replace(whole[preset], class_names=names)
    if whole[preset].context_size:
        return whole[preset]
    default = PRESETS["default"]
    return replace(
        whole[preset],
        context_size=default.context_size,
        view_distance=default.view_distance,
        surface_head=True,
    )
