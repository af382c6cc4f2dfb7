"""A training run in a folder: data, progress, validation, logs and checkpoints."""

import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter

from pointsea_ros.models import store
from pointsea_ros.signals import stop_requests
from pointsea_ros.training.corpus import split_shapes
from pointsea_ros.training.learner import Learner
from pointsea_ros.training.rooms.views import SimulatedRooms
from pointsea_ros.training.scans import Example, SimulatedScans

CHECKPOINT_NAME, MODEL_NAME = "checkpoint.pt", "model.safetensors"
_SECONDS_BETWEEN_CHECKPOINTS = 300
_STEPS_BETWEEN_LOGS = 20
_VALIDATION_SCANS = 256
_VALIDATION_SEED = 2**32  # beyond any run's


def train(learner: Learner, folder: Path, minutes: float, workers: int, cache: Path) -> None:
    """Go on until the recipe's scans are seen, the minutes are spent, or a signal says to stop."""
    deadline = time.monotonic() + 60 * minutes
    recipe = learner.recipe
    training, validation = _data_sets(learner, cache)
    held_out = range(min(_VALIDATION_SCANS, recipe.scans))
    validation_batches = list(DataLoader(validation, recipe.batch_size, sampler=held_out))
    batches = DataLoader(
        training,
        recipe.batch_size,
        sampler=range(learner.scans_seen, recipe.scans),
        num_workers=workers,
        pin_memory=learner.device.type == "cuda",
    )

    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("scans")
    with (
        SummaryWriter(folder / "tensorboard", purge_step=learner.scans_seen + 1) as log,
        Progress(*columns) as progress,
        stop_requests() as stop,
    ):
        bar = progress.add_task("Training", total=recipe.scans, completed=learner.scans_seen)
        saved_at = time.monotonic()
        for step, batch in enumerate(batches):
            terms = learner.learn(batch)
            progress.update(bar, completed=learner.scans_seen)
            if step % _STEPS_BETWEEN_LOGS == 0:
                for name, term in terms.items():
                    log.add_scalar(f"training/{name}", term, learner.scans_seen)
            if stop.is_set() or time.monotonic() > deadline:
                break
            if time.monotonic() > saved_at + _SECONDS_BETWEEN_CHECKPOINTS:
                progress.console.print(_checkpoint(learner, validation_batches, folder, log))
                saved_at = time.monotonic()
        progress.console.print(_checkpoint(learner, validation_batches, folder, log))


def _data_sets(learner: Learner, cache: Path) -> tuple[Dataset[Example], Dataset[Example]]:
    recipe, config = learner.recipe, learner.network.config
    shapes, held_out = split_shapes(recipe, config, cache)
    # A warm start must not replay the scans that its model has already seen.
    seed = recipe.seed + (learner.inherited_scans << 33)
    if config.class_names:
        return SimulatedRooms(shapes, config, seed), SimulatedRooms(
            held_out, config, _VALIDATION_SEED
        )
    points = config.input_points
    return SimulatedScans(shapes, points, seed), SimulatedScans(held_out, points, _VALIDATION_SEED)


def _checkpoint(
    learner: Learner, validation: list[list[Tensor]], folder: Path, log: SummaryWriter
) -> str:
    """Save, validate, and say how it went."""
    learner.save(folder / CHECKPOINT_NAME)
    scores, sizes = map(learner.score, validation), [len(batch[0]) for batch in validation]
    by_batch = [{name: float(term) for name, term in score.items()} for score in scores]
    means = {name: np.average([b[name] for b in by_batch], weights=sizes) for name in by_batch[0]}
    for name, mean in means.items():
        log.add_scalar(f"validation/{name}", mean, learner.scans_seen)

    recipe = asdict(learner.recipe)
    for private in ("meshes", "warm_start"):  # a model is shared, and its maker's paths are not
        recipe[private] = recipe[private] and Path(recipe[private]).name
    scans = learner.inherited_scans + learner.scans_seen
    record = {"scans": scans, "recipe": recipe, "torch": torch.__version__}
    store(learner.averaged_network, folder / MODEL_NAME, record)
    summary = f"validation Chamfer distance {1000 * means['fine']:.2f}"
    if "classes" in means:
        summary += f", cross-entropy {means['classes']:.3f}"
    return f"{learner.scans_seen:,} scans: {summary}"
