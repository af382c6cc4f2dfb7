"""`pointsea complete`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from pointsea_ros.cli.options import Device, Model, Overwrite

Vector = tuple[float, float, float]


def complete(
    source: Annotated[Path, Argument(exists=True, help="A cloud file, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", help="A file, or a folder for a folder.")],
    sensor: Annotated[
        Vector | None,
        Option(
            metavar="X Y Z", help="Where the sensor was. [default: a PCD's viewpoint, or 0 0 0]"
        ),
    ] = None,
    no_sensor: Annotated[
        bool, Option("--no-sensor", help="The sensor's position is unknown, as in a map.")
    ] = False,
    up: Annotated[
        Vector | None, Option(metavar="X Y Z", help="Up. [default: z for KITTI .bin, else unknown]")
    ] = None,
    instance_field: Annotated[str, Option(help="The field that tells objects apart.")] = "",
    background_id: Annotated[
        list[int] | None, Option(help="An id that is no object, in place of 0. May be repeated.")
    ] = None,
    model: Model = "default",
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Complete the objects in PCD, PLY, npy, KITTI bin, xyz or CSV files, in metres."""
    if sensor and no_sensor:
        raise ValueError("--sensor and --no-sensor contradict each other")
    jobs = _jobs(source, output, overwrite)

    import numpy as np

    from pointsea_ros.completion import Completer
    from pointsea_ros.io.cloud import Cloud
    from pointsea_ros.io.files import read_cloud, write_cloud
    from pointsea_ros.pipeline.locate import Placement
    from pointsea_ros.pipeline.objects import complete_segments, joined_cloud
    from pointsea_ros.pipeline.split import Splitter

    completer, splitter = Completer(model, device), Splitter(instance_field, background_id or ())

    def complete_file(path: Path, target: Path) -> None:
        cloud = read_cloud(path)
        segmented = splitter.split(cloud)
        if not segmented.segments:
            raise ValueError(f"{path}: {splitter.why_empty(cloud)}")
        position = np.array(sensor) if sensor else cloud.viewpoint
        vertical = up or ((0, 0, 1) if path.suffix.lower() == ".bin" else None)
        placement = Placement(
            sensor=None if no_sensor else np.zeros(3) if position is None else position,
            up=None if vertical is None else np.array(vertical),
        )
        detections = complete_segments(completer, segmented, placement)
        joined = joined_cloud(detections)
        write_cloud(target, Cloud(joined.points, joined.fields, position))
        echo(f"{path} -> {target}")
        for segment, detection in zip(segmented.segments, detections, strict=True):
            echo(f"  {detection.id}: {len(segment.points):,} points in; {detection.completed}")

    failed = False
    for path, target in jobs.items():
        try:
            complete_file(path, target)
        except (OSError, ValueError) as error:  # one bad file does not cost a folder's others
            echo(f"error: {error}", err=True)
            failed = True
    raise Exit(failed)


def _jobs(source: Path, output: Path, overwrite: bool) -> dict[Path, Path]:
    """Each input's output, checked before any work is done."""
    from pointsea_ros.io.files import FORMATS, format_of

    if source.is_dir():
        paths = sorted(p for p in source.iterdir() if p.suffix.lower() in FORMATS and p.is_file())
        jobs = {path: output / path.name for path in paths if not path.name.startswith(".")}
        if not jobs:
            raise ValueError(f"{source} has no cloud files ({', '.join(FORMATS)})")
    else:
        jobs = {source: output / source.name if output.is_dir() else output}
    for path, target in jobs.items():
        format_of(path), format_of(target)
        if target.exists() and target.samefile(path):
            raise ValueError(f"{target} is the input: choose another output")
        if target.exists() and not overwrite:
            raise FileExistsError(f"{target} exists: pass --overwrite to replace it")
    return jobs
