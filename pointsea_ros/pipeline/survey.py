"""Looks at a recording's first messages, to choose its input topic and what must run on it."""

from dataclasses import dataclass
from itertools import islice
from os.path import commonprefix
from typing import Any

import numpy as np

from pointsea_ros.arrays import is_measured
from pointsea_ros.io import bags
from pointsea_ros.io.bags import Recording
from pointsea_ros.io.frames import decode_frame
from pointsea_ros.pipeline.split import Splitter

# A cloud with no ids and more points than this, or an organised one, is a whole view.
_MOST_OBJECT_POINTS = 30_000
_STREET_METRES = 25


@dataclass(frozen=True)
class Survey:
    topic: str
    camera_info: str  # empty for a cloud
    needs_segmenting: bool
    is_street: bool
    fixed_frame: str
    class_field: str
    class_names: list[str]


def survey(recording: Recording, topic: str | None = None) -> Survey:
    """Without a `topic`, a segmented cloud comes before a raw one, and a raw one before depth."""

    def first(name: str) -> Any:
        return recording.decode(next(recording.read([name])))

    def of_type(*kinds: str) -> list[str]:
        return [name for name, kind in recording.topics.items() if kind in kinds]

    clouds = {name: [field.name for field in first(name).fields] for name in of_type(bags.CLOUD)}
    segmented = [name for name, fields in clouds.items() if Splitter().id_field(fields)]
    depths = [
        name for name in of_type(bags.IMAGE, bags.COMPRESSED_IMAGE) if "depth" in name.lower()
    ]
    every = [*clouds, *of_type(bags.IMAGE, bags.COMPRESSED_IMAGE)]
    choices = (
        [name for name in every if name == "/" + topic.lstrip("/")]
        if topic
        else segmented or list(clouds) or depths
    )
    if len(choices) != 1:
        raise ValueError(
            f"choose the input topic from: {', '.join(choices or every) or 'none: it has no clouds'}"
        )
    [topic] = choices

    info = ""
    if topic not in clouds:
        info = max(
            of_type(bags.CAMERA_INFO), key=lambda name: len(commonprefix([name, topic])), default=""
        )
    frame = first(topic)
    cloud, (height, _) = decode_frame(frame, first(info) if info else None)
    points = cloud.points[is_measured(cloud.points)]
    links = [t for r in islice(recording.read(["/tf"]), 20) for t in recording.decode(r).transforms]
    return Survey(
        topic=topic,
        camera_info=info,
        needs_segmenting=topic not in segmented
        and (height > 1 or len(points) > _MOST_OBJECT_POINTS),
        is_street=bool(len(points) and np.ptp(points, axis=0).max() > _STREET_METRES)
        or "velodyne" in frame.header.frame_id,
        fixed_frame="map"
        if any(t.header.frame_id.lstrip("/") == "map" for t in links)
        else frame.header.frame_id.lstrip("/"),
        class_field="class_id" if "class_id" in cloud.fields else "",
        class_names=list(filter(None, recording.notes.get("class_names", "").split(","))),
    )
