"""Completes a cloud file, which has no tf to say where it was seen from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pointsea_ros.completion import Completer
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import read_cloud, write_cloud
from pointsea_ros.io.obj import write_obj
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.objects import Detection, ObjectPipeline, joined_cloud
from pointsea_ros.pipeline.segmenters.geometric import segment
from pointsea_ros.pipeline.split import Splitter


@dataclass(frozen=True)
class Overrides:
    """What the user says of the sensor and up, over what a file or a bag's tf says."""

    sensor: Sequence[float] | None = None
    no_sensor: bool = False
    up: Sequence[float] | None = None

    def __call__(self, found: Placement) -> Placement:
        sensor = found.sensor if self.sensor is None else np.array(self.sensor, float)
        up = found.up if self.up is None else np.array(self.up, float)
        return replace(found, sensor=None if self.no_sensor else sensor, up=up)


@dataclass(frozen=True)
class FileCompletion:
    completer: Completer
    place: Overrides
    splitter: Splitter = field(default_factory=Splitter)
    needs_segmenting: bool = False

    def complete(self, path: Path) -> tuple[Placement, list[Detection]]:
        cloud = read_cloud(path)
        sensor = np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint
        is_kitti = path.suffix.lower() == ".bin"
        placement = self.place(Placement(sensor, np.array([0.0, 0, 1]) if is_kitti else None))
        if self.needs_segmenting:
            cloud = with_instances(cloud, placement)
        segmented = self.splitter.split(cloud)
        if not segmented.segments:
            reason = (
                "no object was found" if self.needs_segmenting else self.splitter.why_empty(cloud)
            )
            raise ValueError(f"{path}: {reason}")
        return placement, ObjectPipeline(self.completer).process(segmented, placement)

    def write(self, path: Path, target: Path) -> list[Detection]:
        """An `.obj` target takes the objects' meshes, and any other their points."""
        placement, detections = self.complete(path)
        if target.suffix.lower() == ".obj":
            meshes = {
                f"object_{d.id}": d.completed.mesh for d in detections if d.completed.was_completed
            }
            write_obj(
                target, {name: (mesh.vertices, mesh.triangles) for name, mesh in meshes.items()}
            )
        else:
            write_cloud(target, replace(joined_cloud(detections), viewpoint=placement.sensor))
        return detections


def with_instances(cloud: Cloud, placement: Placement) -> Cloud:
    return Cloud(cloud.points, {"instance": segment(cloud.points, placement.sensor, placement.up)})
