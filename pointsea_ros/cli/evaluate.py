"""`pointsea eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pointsea_ros.cli.options import (
    BENCHMARK_NAMES,
    Device,
    Model,
    Overwrite,
    Threads,
    cache_folder,
    check_file_output,
    data_folder,
    use_threads,
)
from pointsea_ros.cli.tables import markdown
from pointsea_ros.files import atomic_path

if TYPE_CHECKING:
    from pointsea_ros.training.evaluation.metrics import Table


def evaluate(
    sets: Annotated[
        list[Path] | None,
        Argument(
            help="Scans (.npz), KITTI, meshes, depth frames, or a benchmark's folder. "
            "[default: $POINTSEA_DATA's]"
        ),
    ] = None,
    model: Model = "default",
    benchmark: Annotated[
        str | None, Option(help=f"A paper's protocol: {BENCHMARK_NAMES}, or real-scans.")
    ] = None,
    references: Annotated[
        list[Path] | None, Option(help="For real-scans: a folder of whole shapes. May be repeated.")
    ] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="For spherical crops: every radius from 0.25 to 0.55.")
    ] = False,
    perturb_views: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="DISTANCE DEGREES", help="On a benchmark, the spread of noise on the views."
        ),
    ] = None,
    grasps: Annotated[
        bool, Option("--grasps", help="Score grasps and centres instead, on tabletop scans.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Also write JSON to this file.")
    ] = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Score a model as in its model card, or as in a paper's table."""
    if (benchmark == "real-scans") != bool(references):
        raise ValueError("--benchmark real-scans and --references go together")
    if sweep and benchmark not in ("shapenet-part", "mesh-crops"):
        raise ValueError("--sweep is for the benchmarks shapenet-part and mesh-crops")
    if perturb_views and benchmark in (None, "real-scans"):
        raise ValueError("--perturb-views is for a benchmark with a truth")
    if benchmark and (grasps or not sets):
        raise ValueError("--benchmark takes the benchmark's folder, and no --grasps")
    if output:
        for source in (Path(model), *(sets or ())):
            check_file_output(source, output, overwrite)

    from pointsea_ros.models import choose_device, load
    from pointsea_ros.training import team
    from pointsea_ros.training.benchmarks import benchmark_named
    from pointsea_ros.training.benchmarks.crops import SWEPT_RADII, SphericalCrops
    from pointsea_ros.training.evaluation.protocols import ViewNoise, score_benchmark
    from pointsea_ros.training.evaluation.real_scans import score_real_scans

    use_threads(threads)
    with team.joined(choose_device(device)) as own_device:

        def by_protocol(name: str, folder: Path) -> "dict[str, Table]":
            network = load(model).to(own_device)
            if references:
                return score_real_scans(network, folder, references)
            tests = benchmark_named(name)(folder, "test")
            if sweep and isinstance(tests, SphericalCrops):
                tests.radii = SWEPT_RADII
            return score_benchmark(network, tests, perturb_views and ViewNoise(*perturb_views))

        if benchmark:
            by_set = [(folder, by_protocol(benchmark, folder)) for folder in sets or ()]
        else:
            by_set = _model_card(sets, model, str(own_device), grasps) if team.leads() else []
        if not team.leads():
            return
    tables = {
        f"{path.resolve().name}: {title}": table
        for path, some in by_set
        for title, table in some.items()
    }
    print(markdown(tables))
    if output:
        with atomic_path(output) as partial:
            partial.write_text(json.dumps(tables, indent=2))


def _model_card(
    sets: list[Path] | None, model: str, device: str, grasps: bool
) -> "list[tuple[Path, dict[str, Table]]]":
    from pointsea_ros.completion import Completer, SceneCompleter
    from pointsea_ros.models import describe
    from pointsea_ros.training.evaluation.grasps import score_grasps
    from pointsea_ros.training.evaluation.rooms import score_blanked, score_rooms
    from pointsea_ros.training.evaluation.scan_sets import score_kitti, score_scans

    if describe(model)["config"].get("class_names"):
        scenes, standard = SceneCompleter(model, device), ["meshes", "real/rgbd"]

        def score(path: Path) -> "dict[str, Table]":
            if (path / "meshes.npz").exists():
                return score_rooms(scenes, path, cache_folder())
            return score_blanked(scenes, path)
    else:
        objects = Completer(model, device)
        standard = ["scans/val.npz", *([] if grasps else ["scans/real_depth.npz", "real/kitti"])]

        def score(path: Path) -> "dict[str, Table]":
            scorer = score_grasps if grasps else score_kitti if path.is_dir() else score_scans
            return scorer(objects, path)

    return [(path, score(path)) for path in sets or [data_folder() / name for name in standard]]
