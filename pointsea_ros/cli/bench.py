"""`pointsea bench`."""

from typing import Annotated

from typer import Option

from pointsea_ros.cli.options import Device, Threads, use_threads
from pointsea_ros.cli.tables import markdown


def bench(
    repeats: Annotated[int, Option(min=1, help="Timed runs of each job.")] = 30,
    frames: Annotated[int, Option(min=0, help="Also map this many frames, and watch memory.")] = 0,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Time the shipped models on generated scenes."""
    from pointsea_ros.cli.benchmarks import mapping_memory, timings

    use_threads(threads)
    print(markdown({"job": timings(device, repeats)}))
    if frames:
        print(f"\n{markdown({'frames mapped': mapping_memory(device, frames)})}")
