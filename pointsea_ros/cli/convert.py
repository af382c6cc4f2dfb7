"""`pointsea convert`, `info` and `play`: data sets and bags."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsea_ros.cli.options import Overwrite, Topic, check_bag_output

Source = Annotated[Path, Argument(help="A bag, KITTI, ScanNet, or a folder of depth frames.")]


def convert(
    source: Source,
    output: Annotated[Path, Option("--output", "-o", help="The bag's folder.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a data set, or a ROS 1 bag's clouds, images and tf, as a rosbag2."""
    from rich.progress import track

    from pointsea_ros.io.bags import typestore, write_bag
    from pointsea_ros.io.sources import require_source

    recording = require_source(source)
    check_bag_output(source, output, overwrite)
    if unknown := sorted(set(recording.topics.values()) - set(typestore().types)):
        raise ValueError(f"{source} is a rosbag2 already, with its own types: {', '.join(unknown)}")
    records = recording.read(recording.topics)
    with write_bag(output, recording.topics, recording.notes) as write:
        for record in track(records, "Converting", sum(recording.counts.values()), transient=True):
            write(record)
    print(f"wrote {output}: {', '.join(recording.topics)}")


def info(source: Source, topic: Topic = None) -> None:
    """Print, as JSON, a source's topics and how it would be completed."""
    from pointsea_ros.io.sources import require_source
    from pointsea_ros.pipeline.survey import survey

    recording = require_source(source)
    print(json.dumps(asdict(survey(recording, topic)) | {"topics": recording.counts}, indent=2))


def play(
    source: Source,
    rate: Annotated[float, Option(min=0.001, help="The speed; 1 is real time.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    wait_for: Annotated[
        list[str] | None, Option(help="Start once this topic has a subscriber. May be repeated.")
    ] = None,
) -> None:
    """Publish a bag or a data set, with /clock."""
    from pointsea_ros.signals import stop_requests

    with stop_requests() as stop:
        from pointsea_ros.io.sources import require_source

        try:
            from pointsea_ros.nodes import player
        except ImportError as error:
            raise OSError(f"playing needs ROS 2 ({error}): source it, or env.sh") from error
        player.play(require_source(source), rate, loop, wait_for or [], stop)
