"""What the nodes share: the lifecycle, tf, diagnostics, and a worker that is fed whole frames."""

import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any, Generic

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.task import Future
from std_msgs.msg import Header

from pointsea_ros.arrays import Array
from pointsea_ros.io.transforms import TransformTree, nanoseconds
from pointsea_ros.nodes.health import Health
from pointsea_ros.nodes.inputs import MatchedSubscription, listen_to_tf
from pointsea_ros.nodes.parameters import Parameters, Settings
from pointsea_ros.pipeline.inbox import Frame, Inbox
from pointsea_ros.pipeline.locate import Locator, Placement

_POLL_SECONDS = 0.005


class WorkerNode(LifecycleNode, Generic[Settings]):
    """Callbacks only queue work. One thread does it, so a slow frame never blocks tf."""

    def __init__(self, name: str, defaults: Settings) -> None:
        super().__init__(name)
        self.settings = Parameters(self, defaults)
        self.health, self.tf = Health(self), TransformTree()
        self._tf_input = listen_to_tf(self, self.tf)
        self.worker, self.active = ThreadPoolExecutor(max_workers=1), Event()
        self._inbox, self._frame_scheduled = Inbox(), Event()
        self._inputs: list[MatchedSubscription] = []
        self._placement = Placement(None, None)  # the last frame's
        self.wall_clock = Clock(clock_type=ClockType.STEADY_TIME)  # sim time may be paused
        self.create_timer(0.1, self._match_inputs, clock=self.wall_clock)
        self.create_timer(1.0, self._report, clock=self.wall_clock)

    def subscribe(self) -> list[MatchedSubscription]:
        """The inputs, whose callbacks call `queue`."""
        raise NotImplementedError

    def process(self, frame: Frame, items: list[Any]) -> None:
        """On the worker. A ValueError refuses the items."""
        raise NotImplementedError

    def prepare(self) -> None:
        """On the worker, when the node is configured."""

    def pause(self) -> None:
        """On the worker, when it is deactivated."""

    def release(self) -> None:
        """When it is cleaned up."""

    def details(self) -> dict[str, Any]:
        """For the diagnostics."""
        return {}

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self.worker.submit(self.prepare).result()
        except (OSError, ValueError, RuntimeError) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        self.settings.configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active.set()
        self._inputs = self.subscribe()
        self.get_logger().info(f"listening to {', '.join(entry.topic for entry in self._inputs)}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active.clear()
        while self._inputs:
            self._inputs.pop().close()
        self.worker.submit(self.pause).result()  # which also waits for the frame in hand
        self._inbox.clear()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        self.settings.configured = False
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def serve(self, kind: Any, name: str, answer: Callable[[Any, Any], None]) -> None:
        """A service that is answered on the worker. An exception is its `message`."""

        def attempt(request: Any, response: Any, answered: Future) -> None:
            try:
                answer(request, response)
                response.success = True
            except Exception as error:  # the caller must always hear back
                response.message = str(error)
            answered.set_result(response)
            if self.executor:
                self.executor.wake()

        async def receive(request: Any, response: Any) -> Any:
            if not self.active.is_set():
                response.message = "the node is not active"
                return response
            self.worker.submit(attempt, request, response, answered := Future())
            return await answered

        self.create_service(kind, name, receive, callback_group=ReentrantCallbackGroup())

    def queue(self, item: Any, header: Header, gather_seconds: float = 0) -> None:
        self.health.received()
        self._inbox.put(item, nanoseconds(header.stamp), gather_seconds)
        self._schedule_frame()

    def locate(self, header: Header, deadline: float) -> Placement:
        self._placement = self._await_tf(self.settings.current.locator, header, deadline)
        return self._placement

    def pose_in(self, frame: str, header: Header, deadline: float) -> Array | None:
        """The (4, 4) pose of the header's frame in `frame`, or None if tf cannot say."""
        placement = self._await_tf(Locator(header.frame_id, frame), header, deadline)
        return None if placement.problem else placement.pose

    def wait_until(self, has_come: Callable[[], bool], deadline: float) -> None:
        """For an input that is late, until the deadline on the wall clock."""
        while not has_come() and time.monotonic() < deadline and self.active.is_set():
            time.sleep(_POLL_SECONDS)

    def _await_tf(self, locator: Locator, header: Header, deadline: float) -> Placement:
        locate = partial(locator.locate, self.tf, header.frame_id, nanoseconds(header.stamp))
        if (placement := locate()).may_improve:
            self.wait_until(lambda: not locate().may_improve, deadline)
            placement = locate()
        if placement.problem:
            self.health.warn(f"going on without part of tf: {placement.problem}")
        return placement

    def _schedule_frame(self) -> None:
        """One frame at a time, so that the worker's other jobs get their turn."""
        if not self._frame_scheduled.is_set():
            self._frame_scheduled.set()
            self.worker.submit(self._next_frame)

    def _next_frame(self) -> None:
        self._frame_scheduled.clear()
        wait = self._inbox.seconds_until_ready()
        if wait is None or not self.active.is_set():
            return
        time.sleep(min(wait, _POLL_SECONDS))
        if work := self._inbox.take():
            frame, items = work
            before = self.health.counts["refused"]
            try:
                self.process(frame, items)
                self.health.completed(
                    len(items) - (self.health.counts["refused"] - before), frame.opened
                )
            except Exception as error:  # one frame must never stop the node
                if not isinstance(error, ValueError):
                    self.get_logger().error(traceback.format_exc())
                self.health.refused(
                    str(error), len(items) - (self.health.counts["refused"] - before)
                )
        self._schedule_frame()

    def _match_inputs(self) -> None:
        for entry in (self._tf_input, *self._inputs):
            entry.match()

    def _report(self) -> None:
        sensor, up = self._placement.sensor, self._placement.up
        self.health.publish(
            self._inputs,
            dropped=self._inbox.dropped_clouds,
            sensor="unknown" if sensor is None else sensor.round(3),
            up="unknown" if up is None else up.round(3),
            **self.details(),
        )
