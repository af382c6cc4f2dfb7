"""Options that several subcommands share."""

from typing import Annotated

from typer import Option

Model = Annotated[str, Option(help="A shipped model's name, or a path.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads. [default: one for each core]")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]
