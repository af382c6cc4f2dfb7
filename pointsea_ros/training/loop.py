"""A training run in a folder: data, progress, validation, logs and checkpoints."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter

from pointsea_ros.models import PointSeaConfig, store
from pointsea_ros.signals import stop_requests
from pointsea_ros.training import team
from pointsea_ros.training.benchmarks import Pairs, benchmark_named
from pointsea_ros.training.corpus import split_shapes
from pointsea_ros.training.learner import Learner
from pointsea_ros.training.rooms.views import SimulatedRooms
from pointsea_ros.training.scans import SimulatedScans

CHECKPOINT_NAME, MODEL_NAME = "checkpoint.pt", "model.safetensors"
_SECONDS_BETWEEN_CHECKPOINTS = 300
_STEPS_BETWEEN_LOGS = 20
_VALIDATION_SCANS = 256
_VALIDATION_SEED = 2**32  # beyond any run's


def train(learner: Learner, folder: Path, minutes: float, workers: int, cache: Path) -> None:
    """Go on until the recipe's scans are seen, the minutes are spent, or a signal says to stop."""
    deadline = time.monotonic() + 60 * minutes
    recipe = learner.recipe
    if recipe.batch_size < team.size():
        raise ValueError(f"a batch of {recipe.batch_size} is too few for {team.size()} processes")
    training, validation = _data_sets(learner, cache)
    held_out = _own_shares(0, min(_VALIDATION_SCANS, recipe.scans), recipe.batch_size)
    validation_batches = list(DataLoader(validation, batch_sampler=held_out))
    batches = DataLoader(
        training,
        batch_sampler=_own_shares(learner.scans_seen, recipe.scans, recipe.batch_size),
        num_workers=workers,
        pin_memory=learner.device.type == "cuda",
    )

    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("scans")
    logs, purge_step = folder / "tensorboard", learner.scans_seen + 1
    with (
        SummaryWriter(logs, purge_step=purge_step) if team.leads() else nullcontext() as log,
        Progress(*columns, disable=not team.leads()) as progress,
        stop_requests() as stop,
    ):

        def checkpoint() -> None:
            scores = _validate(learner, validation_batches)
            if log:
                _log(log, "validation", scores, learner.scans_seen)
                _save(learner, folder)
                progress.console.print(_summary(learner, scores))

        bar = progress.add_task("Training", total=recipe.scans, completed=learner.scans_seen)
        saved_at = asked_at = time.monotonic()
        waited = worked = 0.0
        for step, batch in enumerate(batches):
            arrived_at = time.monotonic()
            terms = learner.learn(batch)
            progress.update(bar, completed=learner.scans_seen)
            now = time.monotonic()
            waited, worked = waited + arrived_at - asked_at, worked + now - arrived_at
            if log and step % _STEPS_BETWEEN_LOGS == 0:
                terms["share of time in the network"] = torch.tensor(worked / (waited + worked))
                _log(log, "training", terms, learner.scans_seen)
            # What any process wants, all must do.
            wishes = stop.is_set() or now > deadline, now > saved_at + _SECONDS_BETWEEN_CHECKPOINTS
            must_stop, must_save = team.total(torch.tensor(wishes, dtype=torch.long))
            if must_stop:
                break
            if must_save:
                checkpoint()
                saved_at = time.monotonic()
            asked_at = time.monotonic()
        checkpoint()


def _own_shares(start: int, stop: int, batch_size: int) -> Iterator[list[int]]:
    """This process's part of each batch. The last has at least one scan for everyone."""
    for first in range(start, stop, batch_size):
        end = max(min(first + batch_size, stop), first + team.size())
        yield list(range(first + team.rank(), end, team.size()))


def _data_sets(learner: Learner, cache: Path) -> tuple[Dataset[Any], Dataset[Any]]:
    recipe, config = learner.recipe, learner.network.config
    # A warm start must not replay the scans that its model has already seen.
    seed = recipe.seed + (learner.inherited_scans << 33)
    if recipe.benchmark:
        kind, data = benchmark_named(recipe.benchmark), Path(recipe.data)
        return (
            Pairs(kind(data, "train"), config, seed),
            Pairs(kind(data, "val"), config, _VALIDATION_SEED),
        )
    assert isinstance(config, PointSeaConfig)
    shapes, held_out = split_shapes(recipe, config, cache)
    if config.class_names:
        return (
            SimulatedRooms(shapes, config, seed),
            SimulatedRooms(held_out, config, _VALIDATION_SEED),
        )
    points = config.input_points
    return SimulatedScans(shapes, points, seed), SimulatedScans(held_out, points, _VALIDATION_SEED)


def _validate(learner: Learner, batches: list[list[Tensor]]) -> dict[str, Tensor]:
    scores = [learner.score(batch) for batch in batches]
    sizes = team.total(torch.tensor([float(len(batch[0])) for batch in batches]))
    by_term = {name: torch.stack([score[name] for score in scores]).cpu() for name in scores[0]}
    return {name: values @ sizes / sizes.sum() for name, values in by_term.items()}


def _log(log: SummaryWriter, group: str, values: dict[str, Tensor], scans: int) -> None:
    for name, value in values.items():
        log.add_scalar(f"{group}/{name}", value, scans)


def _save(learner: Learner, folder: Path) -> None:
    learner.save(folder / CHECKPOINT_NAME)
    recipe = asdict(learner.recipe)
    for private in ("data", "warm_start"):  # a model is shared, and its maker's paths are not
        recipe[private] = recipe[private] and Path(recipe[private]).name
    scans = learner.inherited_scans + learner.scans_seen
    record = {"scans": scans, "recipe": recipe, "torch": torch.__version__}
    dtype = torch.float16 if learner.recipe.bfloat16 else torch.float32
    store(learner.averaged_network, folder / MODEL_NAME, record, dtype)


def _summary(learner: Learner, scores: dict[str, Tensor]) -> str:
    measure = "EMD" if "expansion" in scores else "Chamfer distance"
    summary = f"{learner.scans_seen:,} scans: validation {measure} {1000 * scores['fine']:.2f}"
    return summary + (f", cross-entropy {scores['classes']:.3f}" if "classes" in scores else "")
