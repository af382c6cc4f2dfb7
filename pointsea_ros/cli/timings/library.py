"""The Python interface, from raw points to the whole result, on small and large inputs."""

import resource
import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from pointsea_ros.cli.timings import samples
from pointsea_ros.cli.timings.stopwatch import Jobs, Options, timed
from pointsea_ros.completion import Completer, SceneCompleter
from pointsea_ros.completion.grid import ROBOT_HEIGHT_METRES, occupancy_grid
from pointsea_ros.completion.voxel_map import VoxelMap
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import encode
from pointsea_ros.models import choose_device
from pointsea_ros.ops import earth_movers
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.objects import ObjectPipeline, joined_cloud
from pointsea_ros.pipeline.scenes import add_to_map
from pointsea_ros.pipeline.segmenters.geometric import segment
from pointsea_ros.pipeline.split import Splitter
from pointsea_ros.training.evaluation.cloud_metrics import Comparison
from pointsea_ros.training.evaluation.metrics import Table
from pointsea_ros.training.rooms.room import UP

_MAPPED_FRAMES = 500


def objects(options: Options) -> Table:
    completer, scene = Completer(device=options.device), samples.table()
    up, one = scene.camera_pose[2, :3], samples.carton(scene, 2000)
    pipeline, result = ObjectPipeline(completer), completer.complete(one, up=up)

    def frame(cloud: Cloud) -> None:
        encode(joined_cloud(pipeline.process(Splitter().split(cloud), Placement(np.zeros(3), up))))

    jobs: Jobs = {}
    for count in (50, 2000, 200_000, 2_000_000):
        points = samples.carton(scene, count)
        jobs[f"one of {count:,} points"] = partial(completer.complete, points, up=up)
    jobs["one of 2,000 points, without up"] = partial(completer.complete, one)
    for count in (10, 100):
        jobs[f"{count} in a batch"] = partial(completer.complete_many, [one] * count, up=up)
    jobs["one mesh"] = lambda: replace(result).mesh
    for width in (640, 1600):
        view = samples.table(width)
        size = f"{width} x {len(view.points)}"
        jobs[f"{size} with 5: split, complete, encode"] = partial(frame, samples.segmented(view))
        jobs[f"{size}: segment"] = partial(segment, view.points.reshape(-1, 3), np.zeros(3), up)
    return timed(jobs, options.repeats)


def rooms(options: Options) -> Table:
    scenes, jobs = SceneCompleter(device=options.device), Jobs()
    voxel_map = VoxelMap(scenes.class_names)
    for points, sensor, _ in samples.room_views(160, 640, 1600):
        scene, size = scenes.complete(points, sensor, UP), f"{len(points):,} points"
        jobs[f"{size}: complete"] = partial(scenes.complete, points, sensor, UP)
        jobs[f"{size}: label them all"] = partial(scene.label, points)
        jobs[f"{size}: map"] = partial(add_to_map, voxel_map, scene, points, sensor, np.eye(4))
    jobs["the grid"] = partial(occupancy_grid, voxel_map, ROBOT_HEIGHT_METRES)
    return timed(jobs, options.repeats)


def measures(options: Options) -> Table:
    def compare(first: torch.Tensor, second: torch.Tensor) -> float:
        comparison = Comparison(first, second)
        return float(comparison.cd_l1() + comparison.dcd() + comparison.f_score())

    def match(first: torch.Tensor, second: torch.Tensor) -> float:
        return float(earth_movers(first, second))

    jobs, mesh, rng = Jobs(), samples.table(64).meshes[2], np.random.default_rng(0)
    for count in (2048, 16384):
        clouds = [torch.tensor(mesh.sample(count, rng)[0][None]).float() for _ in range(2)]
        clouds = [cloud.to(choose_device(options.device)) for cloud in clouds]
        jobs[f"{count:,} points: CD, DCD and F-score"] = partial(compare, *clouds)
        jobs[f"{count:,} points: EMD"] = partial(match, *clouds)
    return timed(jobs, options.repeats)


def mapping(options: Options) -> Table:
    """The robot keeps driving into new rooms, so that the map fills and has to forget."""
    scenes, views, rows = SceneCompleter(device=options.device), samples.room_views(*[640] * 10), {}
    voxel_map, pose, start = VoxelMap(scenes.class_names), np.eye(4), time.perf_counter()
    frames = options.length or _MAPPED_FRAMES
    stride = max(frames // 5, 1)
    for number in range(1, frames + 1):
        points, sensor, _ = views[number % len(views)]
        pose[0, 3] = 8.0 * (number // len(views))
        add_to_map(voxel_map, scenes.complete(points, sensor, UP), points, sensor, pose)
        if number % stride == 0:
            rows[f"{number} frames"] = {
                "ms a frame": 1000 * (time.perf_counter() - start) / stride,
                "voxels": len(voxel_map.voxels),
                "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            }
            start = time.perf_counter()
    return rows
