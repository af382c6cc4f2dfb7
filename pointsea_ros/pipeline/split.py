"""Splits a cloud into its objects, by an id field."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pointsea_ros.arrays import Array, is_measured
from pointsea_ros.io.cloud import Cloud

if TYPE_CHECKING:  # it would bring torch, which the segment node does without
    from pointsea_ros.completion import Box

INSTANCE_FIELDS = ("instance", "instance_id", "object_id", "cluster_id", "label")
MOST_OBJECTS = 2000
# What -1 becomes in an unsigned field.
_NO_ID = np.iinfo(np.uint32).max


@dataclass(frozen=True)
class Segment:
    id: int | None  # None for a cloud that is one object
    points: Array  # (N, 3), without misses
    class_id: int = -1
    class_name: str = ""
    box: "Box | None" = None  # the whole object's, where it is known


@dataclass(frozen=True)
class Segmented:
    segments: list[Segment] = field(default_factory=list)  # in order of id
    background: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))

    @classmethod
    def join(cls, parts: Sequence["Segmented"], seen: set[tuple[int | None, int]]) -> "Segmented":
        """The clouds of one frame. A segment that was `seen` before is not a second object."""
        segments = []
        for segment in (segment for part in parts for segment in part.segments):
            sample = segment.points[:: len(segment.points) // 256 + 1]
            if (key := (segment.id, zlib.crc32(sample.tobytes()))) not in seen:
                seen.add(key)
                segments.append(segment)
        return cls(segments, np.concatenate([part.background for part in parts]))

    def with_boxes(self, boxes: "dict[int, Box]") -> "Segmented":
        boxed = [s if s.id is None else replace(s, box=boxes.get(s.id)) for s in self.segments]
        return replace(self, segments=boxed)


@dataclass(frozen=True)
class Splitter:
    instance_field: str = ""  # empty: the first of INSTANCE_FIELDS that the cloud has
    background_ids: Sequence[int] = ()  # empty: 0, except in `cluster_id`
    class_field: str = ""
    class_names: Sequence[str] = ()  # by class id

    def id_field(self, names: Sequence[str]) -> str | None:
        return self.instance_field or next((n for n in INSTANCE_FIELDS if n in names), None)

    def split(self, cloud: Cloud) -> Segmented:
        """Negative ids are always background."""
        rows = np.flatnonzero(is_measured(cloud.points))
        name = self.id_field(list(cloud.fields))
        if not len(rows):
            return Segmented()
        if name is None:
            return Segmented([self._segment(cloud, None, rows)])

        ids = _whole_numbers(cloud, name, rows)
        background = self.background_ids or (() if name == "cluster_id" else (0,))
        wanted = (ids >= 0) & (ids != _NO_ID)
        for unwanted in background:
            wanted &= ids != unwanted
        rest, rows, ids = rows[~wanted], rows[wanted], ids[wanted]
        order = np.argsort(ids, kind="stable")
        rows, ids = rows[order], ids[order]
        starts = np.flatnonzero(np.diff(ids, prepend=-1))
        if len(starts) > MOST_OBJECTS:
            raise ValueError(
                f"field '{name}' has {len(starts):,} ids; the limit is {MOST_OBJECTS:,}"
            )
        groups = np.split(rows, starts)[1:]
        segments = [
            self._segment(cloud, int(i), g) for i, g in zip(ids[starts], groups, strict=True)
        ]
        return Segmented(segments, _take(cloud, rest))

    def why_empty(self, cloud: Cloud) -> str:
        if not is_measured(cloud.points).any():
            return "the cloud has no valid points"
        name = self.id_field(list(cloud.fields))
        return f"every point's '{name}' is background: see background_ids and instance_field"

    def _segment(self, cloud: Cloud, instance: int | None, rows: Array) -> Segment:
        points = _take(cloud, rows)
        if not self.class_field:
            return Segment(instance, points)
        classes, votes = np.unique(
            _whole_numbers(cloud, self.class_field, rows), return_counts=True
        )
        class_id = int(classes[votes.argmax()].astype(np.int32))
        named = 0 <= class_id < len(self.class_names)
        return Segment(instance, points, class_id, self.class_names[class_id] if named else "")


def _take(cloud: Cloud, rows: Array) -> Array:
    """Column by column: `take` would first copy a whole cloud that is laid out the other way."""
    return np.array([column[rows] for column in cloud.points.T]).T


def _whole_numbers(cloud: Cloud, name: str, rows: Array) -> Array:
    if name not in cloud.fields:
        raise ValueError(f"the cloud has no field '{name}' among {['x', 'y', 'z', *cloud.fields]}")
    values = cloud.fields[name][rows]
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, -1)
    if values.max() > _NO_ID or (values.dtype.kind == "f" and (values % 1).any()):
        raise ValueError(f"field '{name}' does not hold ids: whole numbers of at most 32 bits")
    return values.astype(np.int64)
