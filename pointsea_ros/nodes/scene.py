"""`scene_node`: depth views of a room in; labelled scenes, a map and a grid out."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from pointsea_ros.arrays import Array, sphere_directions
from pointsea_ros.completion import SceneCompleter
from pointsea_ros.completion.grid import ROBOT_HEIGHT_METRES
from pointsea_ros.completion.voxel_map import MOST_VOXELS, RESOLUTION, VoxelMap
from pointsea_ros.io.transforms import nanoseconds
from pointsea_ros.msg import CompletedObjectArray
from pointsea_ros.nodes.inputs import FrameInputs, MatchedSubscription
from pointsea_ros.nodes.messages import build, message_class
from pointsea_ros.nodes.parameters import ModelSettings, parameter
from pointsea_ros.nodes.worker import WorkerNode
from pointsea_ros.pipeline.inbox import Frame
from pointsea_ros.pipeline.locate import fixed_frame_of
from pointsea_ros.pipeline.scenes import (
    TOPICS,
    add_objects_to_map,
    add_to_map,
    map_messages,
    scene_cloud,
)
from pointsea_ros.srv import MapFile

_ROOM_SECONDS = 10.0
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@dataclass(frozen=True)
class Settings(ModelSettings):
    model: str = parameter("scene", "A shipped model's name, or a path.", live=False)
    full_resolution: bool = parameter(False, "Publish every observed point, with its label.")
    map_frame: str = parameter("", "The map's tf frame, with z up; empty finds one.", live=False)
    map_resolution: float = parameter(
        RESOLUTION, "A voxel's side, in metres.", (0.02, 2.0), live=False
    )
    map_voxels: int = parameter(
        MOST_VOXELS, "Past this many, the farthest go.", (1000, 10**8), live=False
    )
    map_period: float = parameter(1.0, "Seconds between maps and grids.", (0.0, 3600.0))
    robot_height: float = parameter(
        ROBOT_HEIGHT_METRES, "Metres; what is higher is no obstacle.", (0.2, 10.0)
    )


class SceneNode(WorkerNode[Settings]):
    def __init__(self) -> None:
        super().__init__("scene", Settings())
        self._completer: SceneCompleter | None = None
        self._frames = FrameInputs(self, lambda frame: self.queue(frame, frame.header))
        self._map, self._map_frame = self._empty_map(), ""
        self._map_stamp, self._published_at, self._map_changed = 0, -np.inf, False
        self._last_room = -np.inf
        self._pending_objects: CompletedObjectArray | None = None

        self._cloud = self.create_publisher(PointCloud2, "~/cloud", 10)
        self._latched = {
            name: self.create_publisher(message_class(kind), f"~/{name}", _LATCHED)
            for name, kind in TOPICS.items()
            if name != "cloud"
        }
        self.serve(MapFile, "~/save_map", self._save)
        self.serve(MapFile, "~/load_map", self._load)
        self.serve(Trigger, "~/clear_map", self._clear)
        self.create_timer(0.1, self._publish_when_due, clock=self.wall_clock)

    def prepare(self) -> None:
        settings = self.settings.current
        settings.use_threads()
        self._completer = SceneCompleter(settings.model, settings.device)
        self._completer.complete(2 * sphere_directions(9000)[:3000])  # compiles the kernels
        self._clear(None, None)

    def release(self) -> None:
        self._completer, self._map = None, self._empty_map()
        torch.cuda.empty_cache()

    def details(self) -> dict[str, Any]:
        device = self._completer.device if self._completer else ""
        return {
            "model": self.settings.current.model,
            "device": device,
            "map_voxels": len(self._map.voxels),
        }

    def subscribe(self) -> list[MatchedSubscription]:
        objects = MatchedSubscription(
            self, CompletedObjectArray, "~/objects", self._receive_objects
        )
        return [*self._frames.subscribe(), objects]

    def process(self, frame: Frame, items: list[Any]) -> None:
        assert self._completer
        settings = self.settings.current
        deadline = frame.opened + settings.tf_timeout
        for message in items:
            cloud, _ = self._frames.decode(message)
            placement = self.locate(message.header, deadline)
            scene = self._completer.complete(cloud.points, placement.sensor, placement.up)
            self._last_room = time.monotonic()
            labelled = scene_cloud(scene, cloud.points if settings.full_resolution else None)
            self._cloud.publish(build.cloud(message.header, labelled))
            if (pose := self._pose_in_map(message.header, deadline)) is not None:
                add_to_map(self._map, scene, cloud.points, placement.sensor, pose)

    def _receive_objects(self, objects: CompletedObjectArray) -> None:
        """Only the newest wait: each holds every object that is in view."""
        waiting, self._pending_objects = self._pending_objects, objects
        if waiting is None:
            self.worker.submit(self._map_objects)

    def _map_objects(self) -> None:
        objects, self._pending_objects = self._pending_objects, None
        deadline = time.monotonic() + self.settings.current.tf_timeout
        if time.monotonic() < self._last_room + _ROOM_SECONDS:
            return  # a room's map has its objects already
        if objects is None or (pose := self._pose_in_map(objects.header, deadline)) is None:
            return
        try:
            add_objects_to_map(self._map, objects.objects, pose)
        except (KeyError, ValueError) as error:
            self.health.warn(f"objects were not mapped: {error}")

    def _pose_in_map(self, header: Header, deadline: float) -> Array | None:
        """None, with a warning, if tf cannot say. Otherwise the map is about to change."""
        name = self._map_frame or fixed_frame_of(self.tf, header.frame_id)
        if not name:
            self.health.warn(
                f"no map is made: tf joins '{header.frame_id}' to no map, world or odom frame"
            )
            return None
        if (pose := self.pose_in(name, header, deadline)) is not None:
            self._map_frame, self._map_stamp = name, nanoseconds(header.stamp)
            self._map_changed = True
        return pose

    def _publish_when_due(self) -> None:
        due = self._published_at + self.settings.current.map_period
        if self._map_changed and time.monotonic() > due:
            self._map_changed, self._published_at = False, time.monotonic()
            self.worker.submit(self._publish_map)

    def _publish_map(self) -> None:
        height = self.settings.current.robot_height
        messages = map_messages(build, self._map, self._map_frame, self._map_stamp, height)
        for name, message in messages.items():
            self._latched[name].publish(message)

    def _empty_map(self) -> VoxelMap:
        settings = self.settings.current
        names = self._completer.class_names if self._completer else ()
        return VoxelMap(names, settings.map_resolution, settings.map_voxels)

    def _save(self, request: Any, response: Any) -> None:
        path = Path(request.path).expanduser()
        if path.exists() and not request.overwrite:
            raise FileExistsError(f"{path} exists: set overwrite to replace it")
        self._map.save(path, self._map_frame)
        response.message = f"saved {len(self._map.voxels):,} voxels to {path.resolve()}"

    def _load(self, request: Any, response: Any) -> None:
        loaded, frame = VoxelMap.load(
            Path(request.path).expanduser(), self.settings.current.map_voxels
        )
        if len(self._map.voxels) and not request.overwrite:
            raise ValueError("the node has a map, which would be lost: set overwrite to replace it")
        # The legend's first classes stay the model's own, whatever model made the map.
        fresh = self._empty_map()
        ids = np.array([fresh.class_id(name) for name in loaded.class_names])
        loaded.voxels["label"], loaded.class_names = ids[loaded.voxels["label"]], fresh.class_names
        self._map, self._map_frame = loaded, frame or self._map_frame
        self._publish_map()

    def _clear(self, request: Any, response: Any) -> None:
        self._map = self._empty_map()
        self._publish_map()
        self._map_frame = self.settings.current.map_frame
