"""`pointsea train`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from pointsea_ros.cli.options import Device, Threads, cache_folder, data_folder, use_threads
from pointsea_ros.training.recipe import Recipe

# What may differ between the sittings of one run.
_CHANGEABLE = {"meshes", "scans"}


def train(
    context: Context,
    meshes: Annotated[
        Path | None,
        Argument(help="A folder of meshes, or a packed corpus. [default: $POINTSEA_DATA/meshes]"),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The run's folder.")] = Path(
        "runs/default"
    ),
    resume: Annotated[bool, Option("--resume", help="Go on with the run in the folder.")] = False,
    warm_start: Annotated[str | None, Option(help="Start from a shipped model, or a path.")] = None,
    preset: Annotated[
        str, Option(help="default, pointsea-l, pcn or shapenet55; or scene, for rooms.")
    ] = Recipe.preset,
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
    """Train a model on simulated scans of meshes."""
    from pointsea_ros.models import choose_device
    from pointsea_ros.training import loop
    from pointsea_ros.training.learner import Learner

    use_threads(threads)
    target, checkpoint = choose_device(device), output / loop.CHECKPOINT_NAME
    meshes = meshes or data_folder() / "meshes"
    values: dict[str, Any] = context.params | {"meshes": str(meshes.resolve())}
    given = {
        name: value
        for name, value in values.items()
        if name in Recipe.__annotations__
        and getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
    }

    if resume:
        learner = Learner.resume(checkpoint, target)
        for name in given.keys() - _CHANGEABLE:
            if given[name] != (was := getattr(learner.recipe, name)):
                raise ValueError(f"the run has {name} {was}: to change it, use --warm-start")
        learner.recipe = replace(learner.recipe, **given)
    elif checkpoint.exists() or (output / loop.MODEL_NAME).exists():
        raise FileExistsError(f"{output} holds a run: pass --resume, or choose another folder")
    elif warm_start and given.keys() & {"preset", "classes"}:
        raise ValueError("a warm start keeps its model's sizes: leave out --preset and --classes")
    else:
        learner = Learner.start(Recipe(**given | {"meshes": values["meshes"]}), target)

    if workers is None:
        workers = max((os.cpu_count() or 1) - 2, 0) if target.type == "cuda" else 0
    loop.train(
        learner, output, float("inf") if minutes is None else minutes, workers, cache_folder()
    )
    left = learner.recipe.scans - learner.scans_seen
    advice = f"; --resume goes on with the last {left:,} scans" if left > 0 else ""
    print(f"wrote {output / loop.MODEL_NAME}{advice}")
