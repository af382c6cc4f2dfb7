"""Completes a whole recording into a bag, as the nodes would, with no ROS and no dropped frame."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pointsea_ros.io import bags
from pointsea_ros.io.bags import Record, Recording
from pointsea_ros.io.frames import decode_frame
from pointsea_ros.io.messages import Messages
from pointsea_ros.io.transforms import TransformTree, nanoseconds
from pointsea_ros.pipeline.cloud_files import Overrides, with_instances
from pointsea_ros.pipeline.locate import Locator
from pointsea_ros.pipeline.objects import ObjectPipeline
from pointsea_ros.pipeline.results import TOPICS, Results
from pointsea_ros.pipeline.split import Segmented, Splitter
from pointsea_ros.pipeline.survey import Survey

_NODE = "/completion/"
_TF_TOPICS = ("/tf", "/tf_static")
# A frame is held back this long, for its tf and for the other clouds with its stamp.
_LOOK_AHEAD_NANOSECONDS = 10**9
_TRACK_TIMEOUT_SECONDS = 1.0


class _Frame(NamedTuple):
    time: int
    messages: list[Any]
    camera_info: Any


@dataclass(frozen=True)
class BagCompletion:
    pipeline: ObjectPipeline
    plan: Survey
    splitter: Splitter
    place: Overrides
    meshes: bool = False
    fuse_views: bool = False

    def run(self, recording: Recording, output: Path) -> Iterator[str | None]:
        """Yields for each input message: None, or why it was refused."""
        outputs = [name for name in TOPICS if self.meshes or name != "meshes"]
        inputs = [
            t
            for t in (self.plan.topic, self.plan.camera_info, *_TF_TOPICS)
            if t in recording.topics
        ]
        if self.plan.topic.startswith(_NODE):
            raise ValueError(f"{self.plan.topic} is already the node's output")
        topics = {topic: recording.topics[topic] for topic in inputs}
        topics |= {_NODE + name: TOPICS[name] for name in outputs}
        tree = TransformTree()
        with bags.write_bag(output, topics, recording.notes) as write:
            for frame in self._frames(recording, inputs, tree, write):
                results, refusals = self._complete(frame, tree)
                for name in outputs if results else ():
                    write(bags.record(_NODE + name, frame.time, getattr(results, name)()))
                yield from refusals

    def _frames(
        self,
        recording: Recording,
        topics: list[str],
        tree: TransformTree,
        copy: Callable[[Record], None],
    ) -> Iterator[_Frame]:
        held: deque[_Frame] = deque()
        by_stamp: dict[tuple[str, int], _Frame] = {}
        info = self.plan.camera_info and recording.decode(
            next(recording.read([self.plan.camera_info]))
        )
        for record in recording.read(topics):
            while held and record.time > held[0].time + _LOOK_AHEAD_NANOSECONDS:
                by_stamp = {key: frame for key, frame in by_stamp.items() if frame is not held[0]}
                yield held.popleft()
            copy(record)
            message = recording.decode(record)
            if record.topic in _TF_TOPICS:
                for transform in message.transforms:
                    tree.add(transform, static=record.topic == "/tf_static")
            elif record.topic == self.plan.camera_info:
                info = message
            else:
                key = message.header.frame_id, nanoseconds(message.header.stamp)
                if key not in by_stamp or not key[1]:
                    held.append(_Frame(record.time, [], info or None))
                    by_stamp[key] = held[-1]
                by_stamp[key].messages.append(message)
        yield from held

    def _complete(
        self, frame: _Frame, tree: TransformTree
    ) -> tuple[Results | None, list[str | None]]:
        header = frame.messages[0].header
        stamp = nanoseconds(header.stamp)
        placement = self.place(Locator().locate(tree, header.frame_id, stamp))
        parts, refusals = [], list[str | None]()
        for message in frame.messages:
            try:
                cloud, _ = decode_frame(message, frame.camera_info)
                if self.plan.needs_segmenting:
                    cloud = with_instances(cloud, placement)
                parts.append(self.splitter.split(cloud))
                refusals.append(None)
            except ValueError as error:
                refusals.append(f"the frame at {stamp / 1e9:.3f} s: {error}")
        if not parts:
            return None, refusals
        self.pipeline.tracker.next_frame(stamp / 1e9, _TRACK_TIMEOUT_SECONDS)
        detections = self.pipeline.process(
            Segmented.join(parts, set()), placement, (), self.fuse_views
        )
        return Results(Messages(bags.make), header, detections), refusals
