"""The `pointsea` command, from start to exit."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from pointsea_ros.cli.timings import samples
from pointsea_ros.cli.timings.stopwatch import Options, timed
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import write_cloud
from pointsea_ros.training.evaluation.metrics import Table
from pointsea_ros.training.tabletop import TableScene

_RUNS = 3


def commands(options: Options) -> Table:
    scene, device = samples.table(), f"--device {options.device}"
    with tempfile.TemporaryDirectory() as name:
        folder, lines = Path(name), {"--help": "--help"}
        for count, suffix in ((2000, "pcd"), *((2_000_000, s) for s in ("pcd", "ply", "csv"))):
            write_cloud(folder / f"{count}.{suffix}", Cloud(samples.carton(scene, count)))
            lines[f"complete: {count:,} points of {suffix}"] = (
                f"complete {count}.{suffix} -o out.pcd {device}"
            )
        write_cloud(folder / "room.pcd", Cloud(samples.room_views(640)[0].points))
        lines["scene: one view"] = f"scene room.pcd --no-sensor -o out.pcd {device}"
        for count in (10, 100):
            _write_depth_frames(folder / f"frames{count}", scene, count)
            lines[f"convert: {count} depth frames"] = f"convert frames{count} -o bag{count}"
            lines[f"complete: their bag of {count}"] = f"complete bag{count} -o out {device}"

        def run(line: str) -> None:
            command = [sys.executable, "-m", "pointsea_ros.cli", *line.split()]
            command += ["--overwrite"] if "-o" in command else []
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        jobs = {title: partial(run, line) for title, line in lines.items()}
        return timed({**jobs}, min(options.repeats, _RUNS))


def _write_depth_frames(folder: Path, scene: TableScene, count: int) -> None:
    folder.mkdir()
    np.savetxt(folder / "intrinsics.txt", scene.intrinsics)
    image = Image.fromarray(np.nan_to_num(1000 * scene.points[..., 2]).astype(np.uint16))
    for number in range(count):
        image.save(folder / f"{number}.depth.png", compress_level=1)
        np.savetxt(folder / f"{number}.pose.txt", scene.camera_pose)
