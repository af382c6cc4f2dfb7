"""`pointsea train`."""

import os
from math import inf
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from pointsea_ros.cli.options import (
    BENCHMARK_NAMES,
    Device,
    Threads,
    cache_folder,
    data_folder,
    use_threads,
)
from pointsea_ros.settings import updated
from pointsea_ros.training.recipe import Recipe

# What may differ between the sittings of one run.
_CHANGEABLE = {"data", "scans"}
_SIZES = {"preset", "classes", "model"}


def train(
    context: Context,
    data: Annotated[
        Path | None,
        Argument(help="A folder of meshes, or a benchmark's. [default: $POINTSEA_DATA/meshes]"),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The run's folder.")] = Path(
        "runs/default"
    ),
    resume: Annotated[bool, Option("--resume", help="Go on with the run in the folder.")] = False,
    warm_start: Annotated[str | None, Option(help="Start from a shipped model, or a path.")] = None,
    recipe: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A YAML file, which options override."),
    ] = None,
    benchmark: Annotated[
        str | None, Option(help=f"Learn from a paper's data, not from scans: {BENCHMARK_NAMES}.")
    ] = None,
    preset: Annotated[
        str, Option(help="default, scene, pcn, shapenet55, pointsea-l, 3dpctn-sae and others.")
    ] = Recipe.preset,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a recipe's or a network's setting."),
    ] = None,
    classes: Annotated[str | None, Option(help="A scene model's classes, with commas.")] = None,
    scans: Annotated[int, Option(min=1, help="The run's length.")] = Recipe.scans,
    minutes: Annotated[float | None, Option(min=0, help="Save and stop after this long.")] = None,
    batch_size: Annotated[int, Option(min=1)] = Recipe.batch_size,
    learning_rate: Annotated[float, Option(min=0, help="The peak rate.")] = Recipe.learning_rate,
    generated: Annotated[int, Option(min=0, help="Generated meshes to add.")] = Recipe.generated,
    mesh_scale: Annotated[
        float, Option(help="Metres to one unit of the files.")
    ] = Recipe.mesh_scale,
    y_up: Annotated[bool, Option("--y-up", help="The files have y up, not z.")] = Recipe.y_up,
    seed: Annotated[int, Option(min=0, max=2**31 - 1)] = Recipe.seed,
    device: Device = "auto",
    threads: Threads = None,
    workers: Annotated[
        int | None, Option(min=0, help="Simulating processes. [default: the spare cores, on a GPU]")
    ] = None,
) -> None:
    """Train a model on simulated scans of meshes, or on a paper's benchmark."""
    from pointsea_ros.models import choose_device
    from pointsea_ros.training import loop, team
    from pointsea_ros.training.learner import Learner

    options = {
        name: str(Path(value).resolve()) if name == "data" else value
        for name, value in context.params.items()
        if name in Recipe.__annotations__
        and getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
    }
    given = _settings(recipe, changes or []) | options
    if warm_start and (_settings(None, changes or []) | options).keys() & _SIZES:
        raise ValueError("a warm start keeps its model's sizes: leave out those that you gave")
    checkpoint = output / loop.CHECKPOINT_NAME
    if not resume and (checkpoint.exists() or (output / loop.MODEL_NAME).exists()):
        raise FileExistsError(f"{output} holds a run: pass --resume, or choose another folder")

    use_threads(threads)
    with team.joined(choose_device(device)) as target:
        if resume:
            learner = Learner.resume(checkpoint, target)
            learner.recipe = _resumed(learner.recipe, given)
        else:
            learner = Learner.start(_begun(given), target)
        if workers is None:
            cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            workers = max(cores - 2, 0) if target.type == "cuda" else 0
        loop.train(learner, output, inf if minutes is None else minutes, workers, cache_folder())
        left = learner.recipe.scans - learner.scans_seen
        advice = f"; --resume goes on with the last {left:,} scans" if left > 0 else ""
        if team.leads():
            print(f"wrote {output / loop.MODEL_NAME}{advice}")


def _settings(path: Path | None, changes: list[str]) -> dict[str, Any]:
    """A change that is none of the recipe's is the network's."""
    import yaml

    try:
        settings = yaml.safe_load(path.read_bytes()) if path else {}
        if not isinstance(settings, dict) or not isinstance(settings.get("model", {}), dict):
            raise ValueError(f"{path} is not a mapping of settings")
        for name, _, value in (change.partition("=") for change in changes):
            owner = settings if name in Recipe.__annotations__ else settings.setdefault("model", {})
            owner[name] = yaml.safe_load(value) if value else ""
    except yaml.YAMLError as error:
        raise ValueError(f"a setting is not YAML: {error}") from error
    return settings


def _begun(given: dict[str, Any]) -> Recipe:
    from pointsea_ros.training.benchmarks import benchmark_named

    recipe = updated(Recipe(str((data_folder() / "meshes").resolve())), given)
    if recipe.benchmark and recipe.epochs and "scans" not in given:
        shapes = benchmark_named(recipe.benchmark)(Path(recipe.data), "train").items
        return updated(recipe, {"scans": recipe.epochs * len(shapes)})
    return recipe


def _resumed(recipe: Recipe, given: dict[str, Any]) -> Recipe:
    wanted = updated(recipe, given)
    for name in given.keys() - _CHANGEABLE:
        if getattr(wanted, name) != (was := getattr(recipe, name)):
            raise ValueError(f"the run has {name} {was}: to change it, use --warm-start")
    return wanted
