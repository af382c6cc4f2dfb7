"""The completion node's work and the scene node's, for `offline.run`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointsea_ros.completion import SceneCompleter
from pointsea_ros.completion.grid import ROBOT_HEIGHT_METRES
from pointsea_ros.completion.tracking import TIMEOUT_SECONDS
from pointsea_ros.completion.voxel_map import VoxelMap
from pointsea_ros.io import bags
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.messages import Messages
from pointsea_ros.io.transforms import nanoseconds
from pointsea_ros.pipeline import scenes
from pointsea_ros.pipeline.cloud_files import with_instances
from pointsea_ros.pipeline.locate import Locator, Overrides, fixed_frame_of
from pointsea_ros.pipeline.objects import ObjectPipeline
from pointsea_ros.pipeline.offline import Known
from pointsea_ros.pipeline.results import TOPICS, Results
from pointsea_ros.pipeline.split import Segmented, Splitter

_BUILD = Messages(bags.make)


@dataclass(frozen=True)
class ObjectJob:
    pipeline: ObjectPipeline
    place: Overrides
    splitter: Splitter
    needs_segmenting: bool
    meshes: bool
    fuse_views: bool

    @property
    def topics(self) -> dict[str, str]:
        return {
            f"/completion/{n}": kind for n, kind in TOPICS.items() if self.meshes or n != "meshes"
        }

    def process(self, header: Any, clouds: list[Cloud], known: Known) -> dict[str, Any]:
        stamp, tree = nanoseconds(header.stamp), known.tree
        placement = self.place(Locator().locate(tree, header.frame_id, stamp))
        if self.needs_segmenting:
            clouds = [with_instances(cloud, placement) for cloud in clouds]
        segmented = Segmented.join([self.splitter.split(cloud) for cloud in clouds], set())
        if not self.needs_segmenting:
            segmented = segmented.with_boxes(known.boxes.of(header) or {})
        self.pipeline.tracker.next_frame(stamp / 1e9, TIMEOUT_SECONDS)
        results = Results(
            _BUILD, header, self.pipeline.process(segmented, placement, (), self.fuse_views)
        )
        return {topic: getattr(results, topic.rpartition("/")[2])() for topic in self.topics}

    def finish(self) -> dict[str, Any]:
        return {}


class SceneJob:
    """A cloud for each frame, and the map, the grid and the legend once, at the end."""

    def __init__(self, completer: SceneCompleter, place: Overrides, full_resolution: bool) -> None:
        self.topics = {f"/scene/{name}": kind for name, kind in scenes.TOPICS.items()}
        self._completer, self._place, self._full_resolution = completer, place, full_resolution
        self._map, self._frame, self._stamp = VoxelMap(completer.class_names), "", 0

    def process(self, header: Any, clouds: list[Cloud], known: Known) -> dict[str, Any]:
        stamp, tree = nanoseconds(header.stamp), known.tree
        points = np.concatenate([cloud.points for cloud in clouds])
        placement = self._place(Locator().locate(tree, header.frame_id, stamp))
        scene = self._completer.complete(points, placement.sensor, placement.up)
        if frame := self._frame or fixed_frame_of(tree, header.frame_id):
            in_map = Locator(header.frame_id, frame).locate(tree, header.frame_id, stamp)
            if not in_map.problem:
                scenes.add_to_map(self._map, scene, points, placement.sensor, in_map.pose)
                self._frame, self._stamp = frame, stamp
        cloud = scenes.scene_cloud(scene, points if self._full_resolution else None)
        return {"/scene/cloud": _BUILD.cloud(header, cloud)}

    def finish(self) -> dict[str, Any]:
        messages = scenes.map_messages(
            _BUILD, self._map, self._frame, self._stamp, ROBOT_HEIGHT_METRES
        )
        return {f"/scene/{name}": message for name, message in messages.items()}
