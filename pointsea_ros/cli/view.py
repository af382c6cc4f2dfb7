"""`pointsea view`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsea_ros.cli.options import Device, Model, Overwrite, Up, check_file_output


def view(
    source: Annotated[Path, Argument(exists=True, dir_okay=False, help="A cloud file.")],
    result: Annotated[
        Path | None, Argument(exists=True, help="Its completion. [default: complete it now]")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A PNG. [default: a window, or NAME.png without a display]"),
    ] = None,
    up: Up = None,
    model: Model = "default",
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Show a cloud, in blue, and what completing it adds, in orange."""
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        output = output or Path(f"{source.stem}.png")
    if output:
        check_file_output(source, output, overwrite)

    import numpy as np

    from pointsea_ros import picture
    from pointsea_ros.arrays import is_measured, unit
    from pointsea_ros.completion import Completer
    from pointsea_ros.completion.mesh import import_open3d
    from pointsea_ros.files import atomic_path
    from pointsea_ros.io.files import read_cloud
    from pointsea_ros.pipeline.cloud_files import ObjectFiles
    from pointsea_ros.pipeline.locate import Overrides
    from pointsea_ros.pipeline.objects import joined_cloud

    cloud = read_cloud(source)
    seen = cloud.points[is_measured(cloud.points)]
    if result:
        whole = read_cloud(result)
    else:
        whole = joined_cloud(
            ObjectFiles(Completer(model, device), Overrides(up=up)).complete(source)[1]
        )
    added = (
        whole.points[whole.fields["observed"] == 0] if "observed" in whole.fields else whole.points
    )
    if not len(seen):
        raise ValueError(f"{source} has no valid points")
    layers = [(seen, picture.OBSERVED_COLOUR), (added, picture.PREDICTED_COLOUR)]

    if not output:
        open3d, shapes = import_open3d(), []
        for points, colour in layers:
            shape = open3d.geometry.PointCloud(
                open3d.utility.Vector3dVector(points - seen.mean(0, float))
            )
            shapes.append(shape.paint_uniform_color(np.divide(colour, 255)))
        open3d.visualization.draw_geometries(shapes, window_name=source.name)
        return
    # A cloud that lies along +z is most likely in an optical frame, whose y is down.
    ahead = unit(seen.mean(0))
    vertical = unit(np.array(up or ((0, -1, 0) if ahead[2] > 0.7 else (0, 0, 1)), float))
    images = [
        picture.draw(shown, towards, vertical, (640, 480), whole.points, f"{title}, {side}")
        for side, towards in (
            ("from the side", np.cross(vertical, ahead) + 0.4 * (ahead - vertical)),
            ("from behind", -ahead - 0.9 * vertical),
        )
        for title, shown in (("input", layers[:1]), ("completed", layers))
    ]
    with atomic_path(output) as partial:
        picture.sheet(images, columns=2).save(partial)
    print(f"wrote {output}")
