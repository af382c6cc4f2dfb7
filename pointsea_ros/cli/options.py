"""What several subcommands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[str, Option(help="A shipped model's name, or a path.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads. [default: one for each core]")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]


def use_threads(threads: int | None) -> None:
    import torch

    torch.set_num_threads(threads or torch.get_num_threads())


def data_folder() -> Path:
    return Path(os.environ.get("POINTSEA_DATA", "../shared"))
