"""What several subcommands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

BENCHMARK_NAMES = "pcn, shapenet55, projected, shapenet-part, mesh-crops, ssc-pc, nyucad-pc"

Model = Annotated[str, Option(help="A shipped model's name, or a path.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads. [default: one for each core]")]
Sensor = Annotated[
    tuple[float, float, float] | None,
    Option(metavar="X Y Z", help="Where the sensor was. [default: tf, a viewpoint, or 0 0 0]"),
]
NoSensor = Annotated[bool, Option("--no-sensor", help="The sensor's position is unknown.")]
Topic = Annotated[str | None, Option(help="A recording's input topic. [default: the likeliest]")]
Up = Annotated[
    tuple[float, float, float] | None,
    Option(metavar="X Y Z", help="Up. [default: tf, z in a KITTI .bin, or what objects stand on]"),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]


def use_threads(threads: int | None) -> None:
    import torch

    torch.set_num_threads(threads or torch.get_num_threads())


def data_folder() -> Path:
    return Path(os.environ.get("POINTSEA_DATA", "../shared"))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pointsea_ros")


def check_file_output(source: Path, output: Path, overwrite: bool) -> None:
    if output.exists() and source.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"{output} is the input: choose another output")
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} exists: pass --overwrite to replace it")


def check_bag_output(source: Path, output: Path, overwrite: bool) -> None:
    if output.suffix == ".bag":
        raise ValueError("the output is a rosbag2, which is a folder: name it without .bag")
    only_a_bag = output.is_dir() and all(
        path.name == "metadata.yaml" or path.suffix in (".db3", ".mcap")
        for path in output.iterdir()
    )
    if output.exists() and not only_a_bag:
        raise FileExistsError(f"{output} exists, and is not just a bag: choose another output")
    check_file_output(source, output, overwrite)
