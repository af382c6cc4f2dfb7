"""Looks at a recording's first messages, to choose its input topic and what must run on it."""

from dataclasses import dataclass
from itertools import islice
from posixpath import commonpath

import numpy as np

from pointsea_ros.arrays import is_measured
from pointsea_ros.io import bags
from pointsea_ros.io.bags import Recording
from pointsea_ros.io.datasets.topics import BOXES, SEGMENTS
from pointsea_ros.io.frames import decode_frame
from pointsea_ros.pipeline.split import Splitter

# A cloud with no ids and more points than this, or an organised one, is a whole view.
_MOST_OBJECT_POINTS = 30_000
_ROOM_METRES, _STREET_METRES = 2, 25


@dataclass(frozen=True)
class Survey:
    topic: str
    camera_info: str  # empty for a cloud
    boxes: str  # empty unless labels came with boxes
    needs_segmenting: bool
    is_street: bool
    is_room: bool
    fixed_frame: str
    class_field: str
    class_names: list[str]


def survey(recording: Recording, topic: str | None = None) -> Survey:
    """Without a `topic`, a segmented cloud comes before a raw one, and a raw one before depth."""
    topic, info = _input_topic(recording, topic), ""
    if recording.topics[topic] != bags.CLOUD:
        infos = _topics_of(recording, bags.CAMERA_INFO)
        info = max(infos, key=lambda name: len(commonpath([name, topic])), default="")
    frame = recording.first(topic)
    cloud, (height, _) = decode_frame(frame, recording.first(info) if info else None)
    points = cloud.points[is_measured(cloud.points)]
    extent = float(np.ptp(points, axis=0).max()) if len(points) else 0

    early_tf = map(recording.decode, islice(recording.read(["/tf"]), 20))
    parents = {link.header.frame_id.lstrip("/") for tf in early_tf for link in tf.transforms}
    own_frame = frame.header.frame_id.lstrip("/")
    is_whole_view = height > 1 or len(points) > _MOST_OBJECT_POINTS
    return Survey(
        topic=topic,
        camera_info=info,
        boxes=BOXES if topic == SEGMENTS and recording.topics.get(BOXES) == bags.MARKERS else "",
        needs_segmenting=is_whole_view and not Splitter().id_field(list(cloud.fields)),
        is_street=extent > _STREET_METRES or "velodyne" in own_frame,
        is_room=height > 1 and _ROOM_METRES < extent <= _STREET_METRES,
        fixed_frame=next((name for name in ("map", "odom") if name in parents), own_frame),
        class_field="class_id" if "class_id" in cloud.fields else "",
        class_names=list(filter(None, recording.notes.get("class_names", "").split(","))),
    )


def _topics_of(recording: Recording, *kinds: str) -> list[str]:
    return [name for name, kind in recording.topics.items() if kind in kinds]


def _input_topic(recording: Recording, wanted: str | None) -> str:
    def is_segmented(name: str) -> bool:
        return bool(Splitter().id_field([field.name for field in recording.first(name).fields]))

    clouds = _topics_of(recording, bags.CLOUD)
    images = _topics_of(recording, bags.IMAGE, bags.COMPRESSED_IMAGE)
    if wanted:
        choices = [name for name in clouds + images if name == "/" + wanted.lstrip("/")]
    else:
        depths = [name for name in images if "depth" in name.lower()]
        choices = list(filter(is_segmented, clouds)) or clouds or depths
    if not clouds + images:
        raise ValueError("the recording has no clouds and no depth images")
    if len(choices) != 1:
        raise ValueError(f"choose the input topic from {', '.join(choices or clouds + images)}")
    return choices[0]
