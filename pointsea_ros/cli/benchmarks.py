"""The jobs that `pointsea bench` times. They span the pipeline and the simulator, so live here."""

import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pointsea_ros.completion import Completer, SceneCompleter
from pointsea_ros.completion.grid import ROBOT_HEIGHT_METRES, occupancy_grid
from pointsea_ros.completion.voxel_map import VoxelMap
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import encode
from pointsea_ros.models import PRESETS
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.objects import ObjectPipeline, joined_cloud
from pointsea_ros.pipeline.scenes import add_to_map
from pointsea_ros.pipeline.segmenters.geometric import segment
from pointsea_ros.pipeline.split import Splitter
from pointsea_ros.training.families import generate_meshes
from pointsea_ros.training.rooms.furnishings import Furnishings
from pointsea_ros.training.rooms.room import UP
from pointsea_ros.training.rooms.views import BuiltRoom, RoomView
from pointsea_ros.training.shapes import prepare_shapes
from pointsea_ros.training.tabletop import table_scene

Table = dict[str, dict[str, float]]


def timings(device: str, repeats: int) -> Table:
    completer, table = Completer(device=device), table_scene(seed=5)
    up, points = table.camera_pose[2, :3], table.points.reshape(-1, 3)
    cloud = Cloud(points, {"instance": table.instances.ravel()})
    one = table.points[table.instances == 1]
    huge = np.resize(one, (2_000_000, 3)) + np.random.default_rng(0).normal(0, 1e-3, (2_000_000, 3))
    pipeline, result = ObjectPipeline(completer), completer.complete(one, up=up)
    scenes, [view] = SceneCompleter(device=device), _views(1)
    voxel_map, scene = VoxelMap(scenes.class_names), scenes.complete(view.points, view.sensor, UP)

    def frame() -> None:
        encode(joined_cloud(pipeline.process(Splitter().split(cloud), Placement(np.zeros(3), up))))

    jobs: dict[str, Callable[[], object]] = {
        "one object of 50 points": lambda: completer.complete(one[:: len(one) // 50], up=up),
        f"one object of {len(one):,} points": lambda: completer.complete(one, up=up),
        "one object of 2,000,000 points": lambda: completer.complete(huge, up=up),
        "16 objects": lambda: completer.complete_many([one] * 16, up=up),
        "640 x 480 cloud, 5 objects: split, complete, encode": frame,
        "640 x 480 cloud: segment": lambda: segment(points, np.zeros(3), up),
        "one mesh": lambda: replace(result).mesh,
        "640 x 480 room: complete": lambda: scenes.complete(view.points, view.sensor, UP),
        "640 x 480 room: map": lambda: add_to_map(
            voxel_map, scene, view.points, view.sensor, np.eye(4)
        ),
        "its grid": lambda: occupancy_grid(voxel_map, ROBOT_HEIGHT_METRES),
    }
    return {name: _time(job, repeats) for name, job in jobs.items()}


def mapping_memory(device: str, frames: int) -> Table:
    """The robot keeps driving into new rooms, so that the map fills and has to forget."""
    scenes, views, rows = SceneCompleter(device=device), _views(10), {}
    voxel_map, pose, start = VoxelMap(scenes.class_names), np.eye(4), time.perf_counter()
    stride = max(frames // 5, 1)
    for number in range(1, frames + 1):
        points, sensor, _ = views[number % len(views)]
        pose[0, 3] = 8.0 * (number // len(views))
        add_to_map(voxel_map, scenes.complete(points, sensor, UP), points, sensor, pose)
        if number % stride == 0:
            rows[str(number)] = {
                "ms a frame": 1000 * (time.perf_counter() - start) / stride,
                "thousand voxels": len(voxel_map.voxels) / 1000,
                "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
            }
            start = time.perf_counter()
    return rows


def _views(count: int) -> list[RoomView]:
    with tempfile.TemporaryDirectory() as cache:
        shapes = prepare_shapes(generate_meshes(30, seed=1), 1024, Path(cache))
    rng = np.random.default_rng(0)
    room = BuiltRoom(Furnishings(shapes, PRESETS["scene"].class_names), rng)
    return [room.view(rng, columns=640) for _ in range(count)]


def _time(job: Callable[[], object], repeats: int) -> dict[str, float]:
    milliseconds = []
    for _ in range(repeats + 2):
        start = time.perf_counter()
        job()
        milliseconds.append(1000 * (time.perf_counter() - start))
    median, slow = np.quantile(milliseconds[2:], (0.5, 0.95))
    return {"median, ms": median, "95th percentile, ms": slow}
