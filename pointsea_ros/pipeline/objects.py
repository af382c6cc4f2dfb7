"""Completes and tracks the objects of one frame, and joins them into one cloud."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count

import numpy as np

from pointsea_ros.arrays import Array, transformed
from pointsea_ros.completion import CompletedObject, Completer, Status
from pointsea_ros.completion.completer import unchanged
from pointsea_ros.completion.screening import Slab, screen
from pointsea_ros.completion.tracking import Tracker
from pointsea_ros.io.cloud import Cloud, narrowed, pack_rgb
from pointsea_ros.picture import BACKGROUND_COLOUR, OBSERVED_COLOUR, PREDICTED_COLOUR
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.split import Segment, Segmented

_PALETTE = pack_rgb(np.array([PREDICTED_COLOUR, OBSERVED_COLOUR, BACKGROUND_COLOUR]))


@dataclass(frozen=True)
class Detection:
    """A completed object, with what the segmenter and the tracker say of it."""

    id: int
    track_id: int  # 0 for a segment that was not completed
    class_id: int
    class_name: str
    completed: CompletedObject


@dataclass(frozen=True)
class ObjectPipeline:
    completer: Completer
    tracker: Tracker = field(default_factory=Tracker)

    def process(
        self,
        segmented: Segmented,
        placement: Placement,
        earlier: Sequence[Detection] = (),
        fuse_views: bool = False,
    ) -> list[Detection]:
        """One batch. Returns the frame's `earlier` detections, and then these."""
        segments = segmented.segments
        flat = _planes_and_their_pieces(segments)
        planes = [segment.points for segment in compress(segments, flat)]
        objects = list(compress(segments, np.logical_not(flat)))
        background = np.concatenate([segmented.background, *planes])
        completed = iter(self._complete(objects, background, placement, earlier, fuse_views))

        detections = list(earlier)
        ids = _unique_ids(segments, {detection.id for detection in earlier})
        for number, segment, is_flat in zip(ids, segments, flat, strict=True):
            track_id, result = (
                (0, unchanged(segment.points, placement.up, Status.FLAT))
                if is_flat
                else next(completed)
            )
            detections.append(
                Detection(number, track_id, segment.class_id, segment.class_name, result)
            )
        return detections

    def _complete(
        self,
        objects: list[Segment],
        background: Array,
        placement: Placement,
        earlier: Sequence[Detection],
        fuse_views: bool,
    ) -> list[tuple[int, CompletedObject]]:
        """Each object's track id and result. Tracks live in the placement's fixed frame."""
        pose, clouds = placement.pose, [segment.points for segment in objects]
        fixed = [transformed(cloud, pose) for cloud in clouds]
        class_ids, taken = [s.class_id for s in objects], {d.track_id for d in earlier}
        tracks = self.tracker.match(placement.fixed_frame, fixed, class_ids, taken)
        if fuse_views:
            sensor = None if placement.sensor is None else transformed(placement.sensor, pose)
            scene = transformed(background[:: len(background) // 50_000 + 1], pose)
            fused = [t.fuse(cloud, sensor, scene) for t, cloud in zip(tracks, fixed, strict=True)]
            clouds = [transformed(cloud, np.linalg.inv(pose)) for cloud in fused]

        results = self.completer.complete_many(
            clouds, placement.sensor, placement.up, background, [s.box for s in objects]
        )
        pairs = list(zip(tracks, results, strict=True))
        for track, result in pairs:
            if result.was_completed:
                self.tracker.keep(track, transformed(result.points, pose))
        return [(track.id if result.was_completed else 0, result) for track, result in pairs]


def _unique_ids(segments: Sequence[Segment], taken: set[int]) -> list[int]:
    """A segment keeps its id, unless it has none or the frame already has that id."""
    reserved = taken | {segment.id for segment in segments}
    spare = (number for number in count(1) if number not in reserved)
    ids: list[int] = []
    for segment in segments:
        ids.append(next(spare) if segment.id is None or segment.id in taken else segment.id)
        taken.add(ids[-1])
    return ids


def _planes_and_their_pieces(segments: Sequence[Segment]) -> list[bool]:
    """Marks tables and walls, and the bits of them that show between other things."""
    samples = [s.points[:: len(s.points) // 512 + 1].astype(float) for s in segments]
    flat = [screen(sample) is Status.FLAT for sample in samples]
    for plane in [Slab.fit(sample) for sample in compress(samples, flat)]:
        if plane.half_sizes[1] < 10 * plane.half_sizes[0] + 1e-3:
            continue  # a line, which lies in any number of planes
        for index, sample in enumerate(samples):
            offsets = sample - plane.centre
            distances = np.linalg.norm(offsets, axis=1)
            # A depth camera bends a plane by about a hundredth of its length.
            within = np.abs(offsets @ plane.axes[0]) < 2 * plane.half_sizes[0] + 0.015 * distances
            flat[index] |= bool(np.mean(within & (distances < 3 * plane.half_sizes[2])) > 0.9)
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
