"""`pointsea eval`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsea_ros.cli.options import Device, Model, Threads, cache_folder, data_folder, use_threads


def evaluate(
    sets: Annotated[
        list[Path] | None,
        Argument(help="Scans (.npz), KITTI, meshes or depth frames. [default: $POINTSEA_DATA's]"),
    ] = None,
    model: Model = "default",
    device: Device = "auto",
    threads: Threads = None,
    grasps: Annotated[
        bool, Option("--grasps", help="Score grasps and centres instead, on tabletop scans.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of Markdown.")] = False,
) -> None:
    """Score a model beside the baselines, as in its model card."""
    from pointsea_ros.completion import Completer, SceneCompleter
    from pointsea_ros.models import describe
    from pointsea_ros.training.evaluation.grasps import score_grasps
    from pointsea_ros.training.evaluation.rooms import score_blanked, score_rooms
    from pointsea_ros.training.evaluation.scan_sets import Table, score_kitti, score_scans

    use_threads(threads)
    if describe(model)["config"].get("class_names"):
        scenes, standard = SceneCompleter(model, device), ["meshes", "real/rgbd"]

        def score(path: Path) -> dict[str, Table]:
            is_corpus = (path / "meshes.npz").exists()
            return (
                score_rooms(scenes, path, cache_folder())
                if is_corpus
                else score_blanked(scenes, path)
            )
    else:
        objects = Completer(model, device)
        standard = ["scans/val.npz", *([] if grasps else ["scans/real_depth.npz", "real/kitti"])]

        def score(path: Path) -> dict[str, Table]:
            return (score_grasps if grasps else score_kitti if path.is_dir() else score_scans)(
                objects, path
            )

    paths = sets or [data_folder() / name for name in standard]
    tables = {f"{p.name}: {title}": table for p in paths for title, table in score(p).items()}
    print(json.dumps(tables, indent=2) if as_json else "\n\n".join(map(markdown, tables.items())))


def markdown(titled: tuple[str, dict[str, dict[str, float]]]) -> str:
    title, table = titled
    columns = list(next(iter(table.values())))
    rows = [[title, *columns], ["---"] * (1 + len(columns))]
    for name, row in table.items():
        rows.append([name, *(f"{row[c]:.1f}" if row[c] > 1 else f"{row[c]:.3f}" for c in columns)])
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
