"""Completes the objects of one frame, and joins them into one cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.completion import CompletedObject, Completer, Status
from pointsea_ros.completion.completer import unchanged
from pointsea_ros.io.cloud import Cloud, narrowed, pack_rgb
from pointsea_ros.picture import BACKGROUND_COLOUR, OBSERVED_COLOUR, PREDICTED_COLOUR
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.split import Segment

_PALETTE = pack_rgb(np.array([PREDICTED_COLOUR, OBSERVED_COLOUR, BACKGROUND_COLOUR]))


@dataclass(frozen=True)
class Detection:
    """A completed object, with what the segmenter said of it."""

    id: int
    class_id: int
    class_name: str
    completed: CompletedObject


def complete_segments(
    completer: Completer,
    segments: Sequence[Segment],
    placement: Placement,
    earlier: Sequence[Detection] = (),
) -> list[Detection]:
    """One batch. A segment keeps its id, unless it has none or an earlier one of the frame has it."""
    results = completer.complete_many([s.points for s in segments], placement.sensor, placement.up)
    planes = [result.points for result in results if result.status is Status.FLAT]
    for plane in planes:
        for index in _pieces_of(plane, segments):
            results[index] = unchanged(segments[index].points, placement.up, Status.FLAT)

    detections = list(earlier)
    taken = {detection.id for detection in earlier}
    reserved = taken | {segment.id for segment in segments}
    spare = (number for number in count(1) if number not in reserved)
    for segment, result in zip(segments, results, strict=True):
        number = next(spare) if segment.id is None or segment.id in taken else segment.id
        taken.add(number)
        detections.append(Detection(number, segment.class_id, segment.class_name, result))
    return detections


def _pieces_of(plane: Array, segments: Sequence[Segment]) -> list[int]:
    """Segments that lie in the plane: the bits of a table that show between the things on it."""
    sample = plane[:: len(plane) // 512 + 1].astype(float)
    centre = sample.mean(0)
    normal = np.linalg.eigh(np.cov(sample.T))[1][:, 0]

    def thickness(points: Array) -> float:
        return float(
            np.quantile(np.abs((points[:: len(points) // 256 + 1] - centre) @ normal), 0.9)
        )

    limit = 2 * thickness(plane)
    small = [(i, s.points) for i, s in enumerate(segments) if len(s.points) < len(plane)]
    return [index for index, points in small if thickness(points) < limit]


def joined_cloud(detections: Sequence[Detection]) -> Cloud:
    """Every object's points. Observed ones are blue, predicted ones orange, non-objects grey."""
    objects = [detection.completed for detection in detections]
    lengths = [len(completed.points) for completed in objects]

    def column(name: str, *shape: int) -> Array:
        return np.concatenate([np.empty((0, *shape), "f4"), *(getattr(o, name) for o in objects)])

    normals, observed = column("normals", 3).astype("f4"), column("observed").astype("u1")
    passed_through = np.repeat(np.array([o.observed.all() for o in objects], "u1"), lengths)
    fields = {
        **dict(zip(("normal_x", "normal_y", "normal_z"), normals.T, strict=True)),
        "rgb": _PALETTE[observed + passed_through],
        "instance": np.repeat(np.array([detection.id for detection in detections], "u4"), lengths),
        "confidence": column("confidence").astype("f4"),
        "observed": observed,
    }
    return Cloud(narrowed(column("points", 3)), fields)
