"""`pointsea complete`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

from pointsea_ros.cli.options import (
    Device,
    Model,
    Overwrite,
    Threads,
    Topic,
    Up,
    check_bag_output,
    check_file_output,
    use_threads,
)

if TYPE_CHECKING:
    from pointsea_ros.io.bags import Recording
    from pointsea_ros.pipeline.cloud_files import FileCompletion
    from pointsea_ros.pipeline.offline import BagCompletion


def complete(
    source: Annotated[
        Path, Argument(exists=True, help="A cloud file, a folder of them, a bag or a data set.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A cloud file, an .obj for meshes, a folder or a bag.")
    ],
    sensor: Annotated[
        tuple[float, float, float] | None,
        Option(metavar="X Y Z", help="Where the sensor was. [default: tf, a viewpoint, or 0 0 0]"),
    ] = None,
    no_sensor: Annotated[
        bool, Option("--no-sensor", help="The sensor's position is unknown, as in a map.")
    ] = False,
    up: Up = None,
    segment: Annotated[
        bool,
        Option("--segment", help="Find the objects: take away the table or ground, and cluster."),
    ] = False,
    instance_field: Annotated[str, Option(help="The field that tells objects apart.")] = "",
    background_id: Annotated[
        list[int] | None, Option(help="An id that is no object, in place of 0. May be repeated.")
    ] = None,
    topic: Topic = None,
    meshes: Annotated[bool, Option("--meshes", help="Add the meshes' topic to a bag.")] = False,
    fuse_views: Annotated[
        bool, Option("--fuse-views", help="In a bag, fuse the views of a still object.")
    ] = False,
    model: Model = "default",
    device: Device = "auto",
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Complete the objects in cloud files (PCD, PLY, npy, KITTI bin, xyz, CSV) or a recording."""
    if sensor and no_sensor:
        raise ValueError("--sensor and --no-sensor contradict each other")
    if segment and (instance_field or background_id):
        raise ValueError(
            "--segment makes its own ids: leave out --instance-field and --background-id"
        )

    from pointsea_ros.completion import Completer
    from pointsea_ros.io.files import FORMATS
    from pointsea_ros.pipeline.cloud_files import FileCompletion, Overrides
    from pointsea_ros.pipeline.split import Splitter

    use_threads(threads)
    place, splitter = (
        Overrides(sensor, no_sensor, up),
        Splitter(instance_field, background_id or ()),
    )
    recording = None
    if source.is_dir() or source.suffix.lower() not in FORMATS:
        from pointsea_ros.io.sources import open_source

        recording = open_source(source)
    if recording is None:
        jobs = _jobs(source, output, overwrite)
        raise Exit(
            _complete_files(
                FileCompletion(Completer(model, device), place, splitter, segment), jobs
            )
        )

    from pointsea_ros.pipeline.objects import ObjectPipeline
    from pointsea_ros.pipeline.offline import BagCompletion
    from pointsea_ros.pipeline.survey import survey

    check_bag_output(source, output, overwrite)
    plan = survey(recording, topic)
    if segment or instance_field:
        plan = replace(plan, needs_segmenting=segment)
    if not plan.needs_segmenting:
        splitter = replace(splitter, class_field=plan.class_field, class_names=plan.class_names)
    job = BagCompletion(
        ObjectPipeline(Completer(model, device)), plan, splitter, place, meshes, fuse_views
    )
    raise Exit(_complete_recording(job, recording, output))


def _complete_files(job: "FileCompletion", targets: dict[Path, Path]) -> bool:
    """Returns whether any failed. One bad file does not cost a folder's others."""
    failed = False
    for path, target in targets.items():
        try:
            detections = job.write(path, target)
        except (OSError, ValueError) as error:
            echo(f"error: {error}", err=True)
            failed = True
        else:
            echo(
                "\n".join(
                    [f"{path} -> {target}", *(f"  {d.id}: {d.completed}" for d in detections)]
                )
            )
    return failed


def _complete_recording(job: "BagCompletion", recording: "Recording", output: Path) -> bool:
    from rich.progress import track

    total, refused = recording.counts[job.plan.topic], 0
    for refusal in track(job.run(recording, output), "Completing", total, transient=True):
        if refusal:
            echo(f"error: {refusal}", err=True)
            refused += 1
    how = ", segmented here" if job.plan.needs_segmenting else ""
    echo(f"wrote {output}: {total - refused:,} of {total:,} messages of {job.plan.topic}{how}")
    return refused > 0


def _jobs(source: Path, output: Path, overwrite: bool) -> dict[Path, Path]:
    """Each input's output, checked before any work is done."""
    from pointsea_ros.io.files import FORMATS, format_of

    if source.is_dir():
        paths = sorted(p for p in source.iterdir() if p.suffix.lower() in FORMATS and p.is_file())
        jobs = {path: output / path.name for path in paths if not path.name.startswith(".")}
        if not jobs:
            raise ValueError(
                f"{source} is no bag or data set, and has no {', '.join(FORMATS)} files"
            )
    else:
        jobs = {source: output / source.name if output.is_dir() else output}
    for path, target in jobs.items():
        format_of(path)
        if target.suffix.lower() != ".obj":
            format_of(target)
        check_file_output(path, target, overwrite)
    return jobs
