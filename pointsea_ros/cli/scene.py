"""`pointsea scene`."""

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


def scene(
    source: Annotated[
        Path, Argument(exists=True, help="A cloud file, a folder of them, a bag or a data set.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="A cloud file, a folder or a bag.")],
    sensor: Sensor = None,
    no_sensor: NoSensor = False,
    up: Up = None,
    full_resolution: Annotated[
        bool, Option("--full-resolution", help="Keep every observed point, with its label.")
    ] = False,
    topic: Topic = None,
    model: Model = "scene",
    device: Device = "auto",
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Complete and label depth views of a room. A recording also gives the map and the grid."""
    from pointsea_ros.completion import SceneCompleter
    from pointsea_ros.pipeline.cloud_files import SceneFiles
    from pointsea_ros.pipeline.locate import Overrides

    use_threads(threads)
    place = Overrides(sensor, no_sensor, up)
    if (recording := recording_at(source)) is None:
        targets = file_targets(source, output, overwrite)
        return run_files(
            SceneFiles(SceneCompleter(model, device), place, full_resolution).write, targets
        )

    from pointsea_ros.pipeline.bag_jobs import SceneJob
    from pointsea_ros.pipeline.survey import survey

    check_bag_output(source, output, overwrite)
    job = SceneJob(SceneCompleter(model, device), place, full_resolution)
    run_recording(job, recording, survey(recording, topic), output)
