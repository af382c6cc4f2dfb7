"""Completes the objects of one frame, and joins them into one cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.completion import CompletedObject, Completer, Status
from pointsea_ros.completion.completer import unchanged
from pointsea_ros.completion.screening import Slab, screen
from pointsea_ros.io.cloud import Cloud, narrowed, pack_rgb
from pointsea_ros.picture import BACKGROUND_COLOUR, OBSERVED_COLOUR, PREDICTED_COLOUR
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.split import Segment, Segmented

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
    segmented: Segmented,
    placement: Placement,
    earlier: Sequence[Detection] = (),
) -> list[Detection]:
    """One batch. A segment keeps its id, unless it has none or the frame already has that id."""
    segments = segmented.segments
    flat = _planes_and_their_pieces(segments)
    planes = [s.points for s, is_flat in zip(segments, flat, strict=True) if is_flat]
    objects = [s.points for s, is_flat in zip(segments, flat, strict=True) if not is_flat]
    background = np.concatenate([segmented.background, *planes])
    completed = iter(completer.complete_many(objects, placement.sensor, placement.up, background))
    results = [
        unchanged(segment.points, placement.up, Status.FLAT) if is_flat else next(completed)
        for segment, is_flat in zip(segments, flat, strict=True)
    ]

    detections = list(earlier)
    taken = {detection.id for detection in earlier}
    reserved = taken | {segment.id for segment in segments}
    spare = (number for number in count(1) if number not in reserved)
    for segment, result in zip(segments, results, strict=True):
        number = next(spare) if segment.id is None or segment.id in taken else segment.id
        taken.add(number)
        detections.append(Detection(number, segment.class_id, segment.class_name, result))
    return detections


def _planes_and_their_pieces(segments: Sequence[Segment]) -> list[bool]:
    """Marks tables and walls, and the bits of them that show between other things."""
    samples = [s.points[:: len(s.points) // 512 + 1].astype(float) for s in segments]
    flat = [screen(sample) is Status.FLAT for sample in samples]
    for plane in [Slab.fit(sample) for sample in compress(samples, flat)]:
        if plane.half_sizes[1] < 10 * plane.half_sizes[0] + 1e-3:
            continue  # a line, which lies in any number of planes
        for index, sample in enumerate(samples):
            offsets = sample - plane.centre
            # A depth camera bends a plane by about a hundredth of its length.
            allowed = 2 * plane.half_sizes[0] + 0.015 * np.linalg.norm(offsets, axis=1)
            flat[index] |= bool(np.mean(np.abs(offsets @ plane.axes[0]) < allowed) > 0.9)
    return flat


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
