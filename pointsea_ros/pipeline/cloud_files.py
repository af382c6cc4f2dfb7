"""Completes a cloud file, which has no tf to say where it was seen from."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pointsea_ros.completion import Completer, SceneCompleter
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import read_cloud, write_cloud
from pointsea_ros.io.obj import write_obj
from pointsea_ros.pipeline.locate import Overrides, Placement
from pointsea_ros.pipeline.objects import Detection, ObjectPipeline, joined_cloud
from pointsea_ros.pipeline.scenes import scene_cloud
from pointsea_ros.pipeline.segmenters.geometric import segment
from pointsea_ros.pipeline.split import Splitter


@dataclass(frozen=True)
class ObjectFiles:
    completer: Completer
    place: Overrides
    splitter: Splitter = field(default_factory=Splitter)
    needs_segmenting: bool = False

    def complete(self, path: Path) -> tuple[Placement, list[Detection]]:
        cloud, placement = _read(path, self.place)
        if self.needs_segmenting:
            cloud = with_instances(cloud, placement)
        segmented = self.splitter.split(cloud)
        if not segmented.segments:
            reason = (
                "no object was found" if self.needs_segmenting else self.splitter.why_empty(cloud)
            )
            raise ValueError(f"{path}: {reason}")
        return placement, ObjectPipeline(self.completer).process(segmented, placement)

    def write(self, path: Path, target: Path) -> list[str]:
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
        return [f"{detection.id}: {detection.completed}" for detection in detections]


@dataclass(frozen=True)
class SceneFiles:
    completer: SceneCompleter
    place: Overrides
    full_resolution: bool

    def write(self, path: Path, target: Path) -> list[str]:
        cloud, placement = _read(path, self.place)
        try:
            scene = self.completer.complete(cloud.points, placement.sensor, placement.up)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        labelled = scene_cloud(scene, cloud.points if self.full_resolution else None)
        write_cloud(target, replace(labelled, viewpoint=placement.sensor))
        counts = enumerate(np.bincount(labelled.fields["label"]))
        return [f"{label}: {scene.class_names[label]}, {n:,} points" for label, n in counts if n]


def _read(path: Path, place: Overrides) -> tuple[Cloud, Placement]:
    cloud = read_cloud(path)
    sensor = np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint
    is_kitti = path.suffix.lower() == ".bin"
    return cloud, place(Placement(sensor, np.array([0.0, 0, 1]) if is_kitti else None))


def with_instances(cloud: Cloud, placement: Placement) -> Cloud:
    return Cloud(cloud.points, {"instance": segment(cloud.points, placement.sensor, placement.up)})
