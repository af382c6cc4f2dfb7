"""The `pointsea` command. Subcommands import torch only once they run, so that help is quick."""

import sys

import typer

from pointsea_ros.cli.bench import bench
from pointsea_ros.cli.complete import complete
from pointsea_ros.cli.convert import convert, info, play
from pointsea_ros.cli.evaluate import evaluate
from pointsea_ros.cli.importing import import_model
from pointsea_ros.cli.scene import scene
from pointsea_ros.cli.train import train
from pointsea_ros.cli.view import view
from pointsea_ros.cores import share_cores

app = typer.Typer(
    help="Complete partial point clouds with PointSea.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(complete)
app.command()(scene)
app.command()(view)
app.command()(convert)
app.command()(info)
app.command()(play)
app.command()(train)
app.command("eval")(evaluate)
app.command("import")(import_model)
app.command()(bench)


@app.callback()
def _before_any_command(context: typer.Context) -> None:
    if context.invoked_subcommand != "bench":  # which times the library as a caller gets it
        share_cores()


def main() -> None:
    try:
        app()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
