"""`pointsea complete`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsea_ros.cli.batch import file_targets, recording_at, run_files, run_recording
from pointsea_ros.cli.options import (
    Device,
    Model,
    NoSensor,
    Overwrite,
    Sensor,
    Threads,
    Topic,
    Up,
    check_bag_output,
    use_threads,
)


def complete(
    source: Annotated[
        Path, Argument(exists=True, help="A cloud file, a folder of them, a bag or a data set.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A cloud file, an .obj for meshes, a folder or a bag.")
    ],
    sensor: Sensor = None,
    no_sensor: NoSensor = False,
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
    if segment and (instance_field or background_id):
        raise ValueError(
            "--segment makes its own ids: leave out --instance-field and --background-id"
        )

    from pointsea_ros.completion import Completer
    from pointsea_ros.pipeline.cloud_files import ObjectFiles
    from pointsea_ros.pipeline.locate import Overrides
    from pointsea_ros.pipeline.split import Splitter

    use_threads(threads)
    place = Overrides(sensor, no_sensor, up)
    splitter = Splitter(instance_field, background_id or ())
    if (recording := recording_at(source)) is None:
        targets = file_targets(source, output, overwrite, also=".obj")
        return run_files(
            ObjectFiles(Completer(model, device), place, splitter, segment).write, targets
        )

    from pointsea_ros.pipeline.bag_jobs import ObjectJob
    from pointsea_ros.pipeline.objects import ObjectPipeline
    from pointsea_ros.pipeline.survey import survey

    check_bag_output(source, output, overwrite)
    plan = survey(recording, topic)
    segment = segment or (plan.needs_segmenting and not instance_field)
    if not segment:
        splitter = replace(splitter, class_field=plan.class_field, class_names=plan.class_names)
    pipeline = ObjectPipeline(Completer(model, device))
    run_recording(
        ObjectJob(pipeline, place, splitter, segment, meshes, fuse_views), recording, plan, output
    )
