"""`completion_node`: partial objects in, whole objects out."""

import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
import torch
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.task import Future
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pointsea_ros.arrays import sphere_directions
from pointsea_ros.completion import Completer
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.io.transforms import nanoseconds
from pointsea_ros.msg import CompletedObjectArray
from pointsea_ros.nodes.health import Health
from pointsea_ros.nodes.inputs import MatchedSubscription, listen_to_tf
from pointsea_ros.nodes.messages import cloud_message, markers_message, objects_message
from pointsea_ros.nodes.parameters import Parameters, parameter
from pointsea_ros.pipeline.inbox import Frame, Inbox
from pointsea_ros.pipeline.locate import Locator, Placement
from pointsea_ros.pipeline.objects import Detection, complete_segments, joined_cloud
from pointsea_ros.pipeline.split import Segmented, Splitter
from pointsea_ros.srv import Complete

_TF_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Settings:
    model: str = parameter("default", "A shipped model's name, or a path.", live=False)
    device: str = parameter("auto", "auto, cpu, cuda or cuda:N.", live=False)
    threads: int = parameter(
        0, "CPU threads; 0 is one for each core, up to 4.", (0, 256), live=False
    )
    autostart: bool = parameter(True, "Configure and activate at start-up.", live=False)
    instance_field: str = parameter("", "The field that tells objects apart; empty finds one.")
    background_ids: tuple[int, ...] = parameter((), "Ids that are no object, in place of 0.")
    class_field: str = parameter("", "The field that holds each point's class, if any.")
    class_names: tuple[str, ...] = parameter((), "The classes' names, by class id.")
    sensor_frame: str = parameter("", "The sensor's tf frame; empty finds one.")
    gravity_frame: str = parameter("", "A tf frame whose z axis is up; empty finds one.")
    tf_timeout: float = parameter(0.2, "Seconds to wait for tf that is late.", (0.0, 10.0))
    gather_time: float = parameter(
        0.02, "Seconds that a one-object cloud waits for more with its stamp.", (0.0, 1.0)
    )

    @property
    def splitter(self) -> Splitter:
        return Splitter(
            self.instance_field, self.background_ids, self.class_field, self.class_names
        )


class CompletionNode(LifecycleNode):
    """Callbacks only queue work. One worker thread runs the model, for topics and service alike."""

    def __init__(self) -> None:
        super().__init__("completion")
        self.settings = Parameters(self, Settings())
        self._health, self._tf, self._inbox = Health(self), listen_to_tf(self), Inbox()
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._active, self._frame_scheduled = Event(), Event()
        self._completer: Completer | None = None
        self._input: MatchedSubscription | None = None
        self._placement = Placement(None, None)  # the last cloud's

        self._cloud = self.create_publisher(PointCloud2, "~/cloud", 10)
        self._objects = self.create_publisher(CompletedObjectArray, "~/objects", 10)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 10)
        wall = Clock(clock_type=ClockType.STEADY_TIME)  # sim time may be paused
        self.create_timer(0.1, lambda: self._input and self._input.match(), clock=wall)
        self.create_timer(1.0, self._report, clock=wall)
        self.create_service(
            Complete, "~/complete", self._serve, callback_group=ReentrantCallbackGroup()
        )

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._completer = self._worker.submit(_warm_completer, self.settings.current).result()
        except (OSError, ValueError, RuntimeError) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        self.settings.configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._completer
        self._active.set()
        self._input = MatchedSubscription(self, PointCloud2, "~/input", self._receive)
        self.get_logger().info(f"completing {self._input.topic} on {self._completer.device}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active.clear()
        if self._input:
            self._input.close()
        self._input = None
        self._worker.submit(self._inbox.clear).result()  # also waits for the frame in hand
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._completer, self.settings.configured = None, False
        torch.cuda.empty_cache()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _receive(self, cloud: PointCloud2) -> None:
        settings = self.settings.current
        segmented = settings.splitter.id_field([field.name for field in cloud.fields])
        self._health.received()
        self._inbox.put(
            cloud, nanoseconds(cloud.header.stamp), 0 if segmented else settings.gather_time
        )
        self._schedule_frame()

    def _schedule_frame(self) -> None:
        """One frame at a time, so that service calls get their turn."""
        if not self._frame_scheduled.is_set():
            self._frame_scheduled.set()
            self._worker.submit(self._next_frame)

    def _next_frame(self) -> None:
        self._frame_scheduled.clear()
        wait = self._inbox.seconds_until_ready()
        if wait is None or not self._active.is_set():
            return
        time.sleep(min(wait, _TF_POLL_SECONDS))
        if work := self._inbox.take():
            frame, clouds = work
            for frame_id in dict.fromkeys(cloud.header.frame_id for cloud in clouds):
                self._complete_frame(frame, [c for c in clouds if c.header.frame_id == frame_id])
        self._schedule_frame()

    def _complete_frame(self, frame: Frame, clouds: list[PointCloud2]) -> None:
        """Publish all of the frame so far, so that the last message with a stamp is whole."""
        header, parts = clouds[0].header, []
        for cloud in clouds:
            try:
                parts.append(self._split(cloud))
            except ValueError as error:
                self._health.refused(str(error))
        if not parts:
            return
        segments = [s for part in parts for s in part.segments if frame.is_new(header.frame_id, s)]
        segmented = Segmented(segments, np.concatenate([part.background for part in parts]))
        try:
            earlier = frame.detections.get(header.frame_id, [])
            detections = self._complete(header, segmented, earlier, frame.opened)
            frame.detections[header.frame_id] = detections
            self._publish(header, detections)
        except Exception as error:  # one frame must never stop the node
            self.get_logger().error(traceback.format_exc())
            self._health.refused(repr(error), len(parts))
        else:
            self._health.completed(len(parts), since=frame.opened)

    def _split(self, message: PointCloud2) -> Segmented:
        cloud, splitter = decode(message), self.settings.current.splitter
        segmented = splitter.split(cloud)
        if not segmented.segments:
            self._health.warn(splitter.why_empty(cloud))
        return segmented

    def _complete(
        self, header: Header, segmented: Segmented, earlier: list[Detection], arrived: float
    ) -> list[Detection]:
        assert self._completer
        return complete_segments(self._completer, segmented, self._locate(header, arrived), earlier)

    def _locate(self, header: Header, arrived: float) -> Placement:
        settings = self.settings.current
        locator = Locator(settings.sensor_frame, settings.gravity_frame)
        while True:
            placement = locator.locate(self._tf, header.frame_id, nanoseconds(header.stamp))
            in_time = time.monotonic() < arrived + settings.tf_timeout
            if not (placement.may_improve and in_time and self._active.is_set()):
                break
            time.sleep(_TF_POLL_SECONDS)
        if placement.problem:
            self._health.warn(f"completing without part of tf: {placement.problem}")
        self._placement = placement
        return placement

    def _publish(self, header: Header, detections: list[Detection]) -> None:
        self._cloud.publish(cloud_message(header, joined_cloud(detections)))
        self._objects.publish(objects_message(header, detections))
        if self._markers.get_subscription_count():
            self._markers.publish(markers_message(header, detections))

    async def _serve(self, request: Any, response: Any) -> Any:
        if not self._active.is_set():
            response.message = "the node is not active"
            return response
        answered, header, arrived = Future(), request.cloud.header, time.monotonic()

        def answer() -> None:
            try:
                detections = self._complete(header, self._split(request.cloud), [], arrived)
                response.cloud = cloud_message(header, joined_cloud(detections))
                response.objects, response.success = objects_message(header, detections), True
            except Exception as error:  # the caller must always hear back
                response.message = str(error)
            answered.set_result(response)
            self.executor.wake()

        self._worker.submit(answer)
        return await answered

    def _report(self) -> None:
        self._health.publish(
            self._input and self._input.topic,
            dropped=self._inbox.dropped_clouds,
            model=self.settings.current.model,
            device=self._completer.device if self._completer else "",
            sensor="unknown" if self._placement.sensor is None else self._placement.sensor.round(3),
            up="unknown" if self._placement.up is None else self._placement.up.round(3),
        )


def _warm_completer(settings: Settings) -> Completer:
    """Loads the model and compiles the kernels, so that the first cloud does not wait for them."""
    torch.set_num_threads(settings.threads or min(torch.get_num_threads(), 4))
    completer = Completer(settings.model, settings.device)
    completer.complete(0.05 * sphere_directions(2000)[1000:] + np.array([0, 0, 1]))
    return completer
