"""`completion_node`: partial objects in, whole objects out."""

import time
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import torch
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pointsea_ros.completion import Box, Completer
from pointsea_ros.completion.tracking import TIMEOUT_SECONDS
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.inputs import MatchedSubscription
from pointsea_ros.nodes.messages import build, message_class
from pointsea_ros.nodes.parameters import ModelSettings, parameter
from pointsea_ros.nodes.worker import WorkerNode
from pointsea_ros.pipeline.boxes import KnownBoxes
from pointsea_ros.pipeline.inbox import Frame
from pointsea_ros.pipeline.objects import ObjectPipeline
from pointsea_ros.pipeline.results import TOPICS, Results
from pointsea_ros.pipeline.split import Segmented, Splitter
from pointsea_ros.srv import Complete

_OPTIONAL_TOPICS = {
    "detections": "vision_msgs/msg/Detection3DArray",
    "collision_objects": "moveit_msgs/msg/CollisionObject",
}


@dataclass(frozen=True)
class Settings(ModelSettings):
    instance_field: str = parameter("", "The field that tells objects apart; empty finds one.")
    background_ids: tuple[int, ...] = parameter((), "Ids that are no object, in place of 0.")
    class_field: str = parameter("", "The field that holds each point's class, if any.")
    class_names: tuple[str, ...] = parameter((), "The classes' names, by class id.")
    gather_time: float = parameter(
        0.02, "Seconds that a one-object cloud waits for more with its stamp.", (0.0, 1.0)
    )
    track_timeout: float = parameter(
        TIMEOUT_SECONDS, "Seconds that an unseen object is kept.", (0.0, 3600.0)
    )
    fuse_views: bool = parameter(False, "Fuse the views of a still object before completing it.")

    @property
    def splitter(self) -> Splitter:
        return Splitter(
            self.instance_field, self.background_ids, self.class_field, self.class_names
        )


class CompletionNode(WorkerNode[Settings]):
    def __init__(self) -> None:
        super().__init__("completion", Settings())
        self._pipeline: ObjectPipeline | None = None
        self._boxes = KnownBoxes()
        self._planned: dict[int, Header] = {}  # the tracks that MoveIt has been told of
        self._outputs = {
            name: self.create_publisher(
                message_class(kind), f"~/{name}", 100 if name == "collision_objects" else 10
            )
            for name, kind in (TOPICS | _OPTIONAL_TOPICS).items()
            if name in TOPICS or find_spec(kind.split("/")[0])
        }
        self._moveit = self._outputs.pop("collision_objects", None)
        self.serve(Complete, "~/complete", self._answer)

    def prepare(self) -> None:
        settings = self.settings.current
        settings.use_threads()
        completer = Completer(settings.model, settings.device)
        completer.warm_up()
        self._pipeline = ObjectPipeline(completer)
        self.get_logger().info(f"model '{settings.model}' on {completer.device}")

    def pause(self) -> None:
        if self._moveit and self._planned:  # nobody would ever remove them otherwise
            for change in Results(build, next(iter(self._planned.values())), []).collision_objects(
                self._planned
            ):
                self._moveit.publish(change)
        self._planned = {}

    def release(self) -> None:
        self._pipeline = None
        torch.cuda.empty_cache()

    def details(self) -> dict[str, Any]:
        device = self._pipeline.completer.device if self._pipeline else ""
        return {"model": self.settings.current.model, "device": device}

    def subscribe(self) -> list[MatchedSubscription]:
        def receive(cloud: PointCloud2) -> None:
            settings = self.settings.current
            segmented = settings.splitter.id_field([field.name for field in cloud.fields])
            self.queue(cloud, cloud.header, 0 if segmented else settings.gather_time)

        inputs = [MatchedSubscription(self, PointCloud2, "~/input", receive)]
        if self._needs_boxes:
            inputs.append(MatchedSubscription(self, MarkerArray, "~/boxes", self._boxes.add))
        return inputs

    def process(self, frame: Frame, items: list[PointCloud2]) -> None:
        """Publish all of the frame so far, so that the last message with a stamp is whole."""
        assert self._pipeline
        settings, pipeline = self.settings.current, self._pipeline
        if not frame.results:
            pipeline.tracker.next_frame(frame.stamp / 1e9, settings.track_timeout)
        for frame_id, header in {cloud.header.frame_id: cloud.header for cloud in items}.items():
            parts = []
            for cloud in (cloud for cloud in items if cloud.header.frame_id == frame_id):
                try:
                    parts.append(self._split(cloud))
                except ValueError as error:
                    self.health.refused(str(error))
            if parts:
                earlier, seen = frame.results.get(frame_id, ([], set()))
                deadline = frame.opened + settings.tf_timeout
                placement = self.locate(header, deadline)
                segmented = Segmented.join(parts, seen).with_boxes(self._boxes_of(header, deadline))
                detections = pipeline.process(segmented, placement, earlier, settings.fuse_views)
                frame.results[frame_id] = detections, seen
                self._publish(
                    header, Results(build, header, detections), {d.track_id for d in detections}
                )

    @property
    def _needs_boxes(self) -> bool:
        return bool(self._pipeline and self._pipeline.completer.config.convention)

    def _boxes_of(self, header: Header, deadline: float) -> dict[int, Box]:
        if self._needs_boxes and self.count_publishers(self.resolve_topic_name("~/boxes")):
            self.wait_until(lambda: self._boxes.of(header) is not None, deadline)
        return self._boxes.of(header) or {}

    def _split(self, message: PointCloud2) -> Segmented:
        cloud, splitter = decode(message), self.settings.current.splitter
        segmented = splitter.split(cloud)
        if not segmented.segments:
            self.health.warn(splitter.why_empty(cloud))
        return segmented

    def _publish(self, header: Header, results: Results, track_ids: set[int]) -> None:
        """Only what somebody listens to is built: meshes cost more than the completion itself."""
        assert self._pipeline
        for name, publisher in self._outputs.items():
            if publisher.get_subscription_count():
                publisher.publish(getattr(results, name)())
        if self._moveit and self._moveit.get_subscription_count():
            gone = self._planned.keys() - {track.id for track in self._pipeline.tracker.tracks}
            for change in results.collision_objects(gone):
                self._moveit.publish(change)
            self._planned = dict.fromkeys((self._planned.keys() | track_ids) - gone - {0}, header)

    def _answer(self, request: Any, response: Any) -> None:
        assert self._pipeline
        settings, header = self.settings.current, request.cloud.header
        placement = self.locate(header, time.monotonic() + settings.tf_timeout)
        # A pipeline of its own: a request is no frame of the input, and must not move its tracks.
        pipeline = ObjectPipeline(self._pipeline.completer)
        results = Results(build, header, pipeline.process(self._split(request.cloud), placement))
        response.cloud, response.objects = results.cloud(), results.objects()
        if request.with_meshes:
            response.meshes = results.meshes()
