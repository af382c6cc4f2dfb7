"""`pointsea import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsea_ros.cli.options import Overwrite, check_file_output


def import_model(
    checkpoint: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="An SVDFormer or PointSea .pth file.")
    ],
    output: Annotated[Path, Argument(dir_okay=False, help="The .safetensors file to write.")],
    projected: Annotated[
        bool, Option("--projected", help="It was trained on Projected-ShapeNet, at that scale.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Convert one of the authors' checkpoints to a model of ours."""
    from dataclasses import replace

    import torch

    from pointsea_ros.models import store
    from pointsea_ros.models.released import import_checkpoint

    check_file_output(checkpoint, output, overwrite)
    name, network = import_checkpoint(checkpoint)
    if projected:
        network.config = replace(network.config, convention="projected")
    store(network, output, {"imported": name}, torch.float32)
    print(f"wrote {output}: {name}")
