"""Runs a whole recording into a bag, as the nodes would, with no ROS and no dropped frame."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pointsea_ros.io import bags
from pointsea_ros.io.bags import Record, Recording
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.frames import decode_frame
from pointsea_ros.io.transforms import TransformTree, nanoseconds
from pointsea_ros.pipeline.boxes import KnownBoxes
from pointsea_ros.pipeline.survey import Survey

_TF_TOPICS = ("/tf", "/tf_static")
# A frame is held back this long, for its tf and for the other clouds with its stamp.
_LOOK_AHEAD_NANOSECONDS = 10**9


class Known(NamedTuple):
    """What the recording has said so far, besides its frames."""

    tree: TransformTree
    boxes: KnownBoxes


class Job(Protocol):
    """What a node does, on messages for a bag."""

    @property
    def topics(self) -> dict[str, str]:
        """The type of each output."""

    def process(self, header: Any, clouds: list[Cloud], known: Known) -> dict[str, Any]:
        """One frame's messages, by topic. A ValueError refuses the frame."""

    def finish(self) -> dict[str, Any]:
        """The messages that end the bag."""


class _Frame(NamedTuple):
    time: int
    messages: list[Any]
    camera_info: Any


def run(job: Job, recording: Recording, plan: Survey, output: Path) -> Iterator[str | None]:
    """Yields for each input message: None, or why it was refused. The input and tf are copied."""
    if plan.topic in job.topics:
        raise ValueError(f"{plan.topic} is already the node's output")
    wanted = plan.topic, plan.camera_info, plan.boxes, *_TF_TOPICS
    inputs = [topic for topic in wanted if topic in recording.topics]
    topics = {topic: recording.topics[topic] for topic in inputs} | job.topics
    known, time = Known(TransformTree(), KnownBoxes()), 0
    with bags.write_bag(output, topics, recording.notes) as write:
        for time, messages, info in _frames(recording, plan, inputs, known, write):
            header, clouds = messages[0].header, []
            when = f"the frame at {nanoseconds(header.stamp) / 1e9:.3f} s"
            for message in messages:
                try:
                    clouds.append(decode_frame(message, info)[0])
                except ValueError as error:
                    yield f"{when}: {error}"
            try:
                results = job.process(header, clouds, known) if clouds else {}
            except ValueError as error:
                yield from [f"{when}: {error}"] * len(clouds)
                continue
            for topic, result in results.items():
                write(bags.record(topic, time, result))
            yield from [None] * len(clouds)
        for topic, result in job.finish().items():
            write(bags.record(topic, time, result))


def _frames(
    recording: Recording,
    plan: Survey,
    topics: list[str],
    known: Known,
    copy: Callable[[Record], None],
) -> Iterator[_Frame]:
    held: deque[_Frame] = deque()
    info = recording.first(plan.camera_info) if plan.camera_info else None
    for record in recording.read(topics):
        while held and record.time > held[0].time + _LOOK_AHEAD_NANOSECONDS:
            yield held.popleft()
        copy(record)
        message = recording.decode(record)
        if record.topic in _TF_TOPICS:
            for transform in message.transforms:
                known.tree.add(transform, static=record.topic == "/tf_static")
        elif record.topic == plan.boxes:
            known.boxes.add(message)
        elif record.topic == plan.camera_info:
            info = message
        elif nanoseconds(message.header.stamp) and (
            frame := next((f for f in held if f.messages[0].header == message.header), None)
        ):
            frame.messages.append(message)
        else:
            held.append(_Frame(record.time, [message], info))
    yield from held
