"""`pointsea bench`."""

from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option

from pointsea_ros.cli.options import Device, Threads, use_threads
from pointsea_ros.cli.tables import markdown

# Each is the function of its name, in that module of `timings`.
_SUITES = {
    **dict.fromkeys(("objects", "rooms", "measures", "mapping"), "library"),
    **dict.fromkeys(("networks", "training"), "networks"),
    "commands": "commands",
    **dict.fromkeys(("node", "soak"), "node"),
}


def bench(
    suites: Annotated[
        list[str] | None, Argument(help=f"Any of {', '.join(_SUITES)}. [default: objects rooms]")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Timed runs of each job.")] = 30,
    length: Annotated[
        int | None, Option(min=1, help="Frames or messages, for mapping, node and soak.")
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Time the models, the command and the node on generated scenes."""
    for name in suites or ():
        if name not in _SUITES:
            raise ValueError(f"there is no suite '{name}' among {', '.join(_SUITES)}")
        if _SUITES[name] == "node" and not find_spec("rclpy"):
            raise ValueError(f"the suite '{name}' needs ROS: source your workspace, or env.sh")

    from pointsea_ros.cli.timings.stopwatch import Options

    use_threads(threads)
    for name in suites or ("objects", "rooms"):
        suite = getattr(import_module(f"pointsea_ros.cli.timings.{_SUITES[name]}"), name)
        print(markdown({name: suite(Options(device, repeats, length))}), end="\n\n", flush=True)
