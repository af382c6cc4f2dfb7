"""The completion node, over DDS."""

import time
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from pointsea_ros.cli.timings import samples
from pointsea_ros.cli.timings.stopwatch import Jobs, Options, spread, timed
from pointsea_ros.completion import Completer
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.messages import build
from pointsea_ros.nodes.rig import Rig, completion_rig
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.objects import ObjectPipeline
from pointsea_ros.pipeline.results import Results
from pointsea_ros.pipeline.split import Splitter
from pointsea_ros.training.evaluation.metrics import Table

_CAMERA_HZ, _CAMERA_FRAMES = 10, 200
_SOAK_MESSAGES, _OVERLOAD = 10_000, 3


def node(options: Options) -> Table:
    scene = samples.table()
    camera = _message(samples.segmented(scene), height=len(scene.points))
    detections = ObjectPipeline(Completer(device="cpu")).process(
        Splitter().split(decode(camera)), Placement(None, None)
    )

    def plumbing() -> None:
        Splitter().split(decode(camera))
        Results(build, camera.header, detections).objects()

    table = timed({"640 x 480 with 5: only decode, split and encode": plumbing}, options.repeats)
    start = time.monotonic()
    with completion_rig(scene.camera_pose, options.device) as rig:
        rig.complete(camera)
        table["from its start to its first result"] = spread([time.monotonic() - start])

        jobs: Jobs = {"640 x 480 with 5, by service": partial(rig.call, camera)}
        for count in (1, 10, 100):
            cloud = _message(samples.cartons(scene, count))
            jobs[f"{count} of 2,000 points"] = partial(rig.complete, cloud)
        huge = Cloud(samples.carton(scene, 2_000_000), {"instance": np.ones(2_000_000, "u1")})
        jobs["1 of 2,000,000 points"] = partial(rig.complete, _message(huge))
        frames = options.length or _CAMERA_FRAMES
        latencies = _stream(rig, [camera], frames, 1 / _CAMERA_HZ)
        name = f"640 x 480 with 5, at {_CAMERA_HZ} Hz: {len(latencies)} of {frames} answered"
        return table | {name: spread(latencies)} | timed(jobs, options.repeats)


def soak(options: Options) -> Table:
    """Three times the messages that the node can serve, of which one in ten is broken."""
    scene = samples.table()
    good = _message(samples.cartons(scene, 1))
    cycle = [
        message
        for broken in _broken(samples.cartons(scene, 1))
        for message in (broken, *[good] * 9)
    ]
    with completion_rig(scene.camera_pose, options.device) as rig:
        for _ in range(10):
            rig.complete(good)
        period, before = median(rig.latencies) / _OVERLOAD, _counts(rig)
        stride, rows = max((options.length or _SOAK_MESSAGES) // 5, 1), {}
        for sent in range(stride, 5 * stride + 1, stride):
            latencies = _stream(rig, cycle, stride, period)
            counts = {name: count - before[name] for name, count in _counts(rig).items()}
            row = counts | spread(latencies) | {"worst, ms": 1000 * max(latencies)}
            rows[f"{sent:,} sent at {1 / period:.0f} Hz"] = row | {"memory, MB": rig.megabytes}
        return rows


def _message(cloud: Cloud, height: int = 1) -> Any:
    return build.cloud(build.header("", 0), cloud, height)


def _broken(cloud: Cloud) -> list[Any]:
    cut, flat, swapped, overlapping, vast = messages = [_message(cloud) for _ in range(5)]
    del cut.data[-7:], flat.fields[2]
    swapped.is_bigendian, overlapping.fields[0].offset, vast.width = True, 1000, 2**31
    return messages


def _stream(rig: Rig, messages: list[Any], count: int, period: float) -> list[float]:
    """Sends on time, whatever the node does. Gives the latencies of those that it answered."""
    rig.latencies.clear()
    start = time.monotonic()
    for number in range(count):
        rig.send(messages[number % len(messages)])
        rig.idle_until(start + (number + 1) * period)
    rig.idle_until(time.monotonic() + 0.5)
    return list(rig.latencies)


def _counts(rig: Rig) -> dict[str, int]:
    """From a report that was made after the node had finished."""
    rig.idle_until(time.monotonic() + 0.1)
    rig.diagnostics = {}
    rig.spin_until(lambda: rig.diagnostics)
    return {name: int(rig.diagnostics[name]) for name in ("completed", "dropped", "refused")}
