"""A map of labelled voxels, in which measurement always beats prediction."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from pointsea_ros.arrays import Array, unit
from pointsea_ros.files import atomic_path

FORMAT_VERSION = 1
RESOLUTION, MOST_VOXELS = 0.08, 1_000_000
VOXEL = np.dtype(
    [
        ("key", "i8"),
        ("evidence", "i1"),  # above 0: measured; below 0: seen through; 0: only predicted
        ("label", "u1"),
        ("votes", "f4"),  # the label's lead over the others
        ("belief", "f4"),  # in a prediction
        ("owner", "u4"),  # the track of the object that it came from, or 0
    ]
)
_BYTES = np.dtype(f"V{VOXEL.itemsize}")
_STEPS, _MIDDLE = np.array([1 << 42, 1 << 21, 1]), 1 << 20
_HIT, _MOST_EVIDENCE, _MOST_VOTES = 4, 12, 10.0
_LEAST_CONFIDENCE, _FADING, _LEAST_BELIEF = 0.25, 0.75, 0.15
_MOST_RAYS, _LONGEST_RAY_METRES = 5000, 12.0


class VoxelMap:
    """A table of voxels, sorted by key. Past `most_voxels`, those farthest from the sensor go."""

    def __init__(
        self,
        class_names: Sequence[str],
        resolution: float = RESOLUTION,
        most_voxels: int = MOST_VOXELS,
    ) -> None:
        self.class_names = list(class_names)
        self.resolution, self.most_voxels = resolution, most_voxels
        self.voxels = np.empty(0, VOXEL)
        self.origin: Array | None = None  # of the keys, which reach 2^20 voxels either way
        self.viewpoint = np.zeros(3)

    def class_id(self, name: str) -> int:
        """A new name joins the classes."""
        if name not in self.class_names:
            if len(self.class_names) > np.iinfo(np.uint8).max:
                raise ValueError("the map has no room for more than 256 classes")
            self.class_names.append(name)
        return self.class_names.index(name)

    def centres(self, voxels: Array) -> Array:
        cells = (voxels["key"][:, None] >> np.array([42, 21, 0])) & ((1 << 21) - 1)
        return (cells - _MIDDLE + 0.5) * self.resolution + (
            0 if self.origin is None else self.origin
        )

    def occupied(self) -> Array:
        return self.voxels.compress(self.voxels["evidence"] >= 0)

    def add_view(
        self, sensor: Array | None, points: Array, labels: Array, confidence: Array, observed: Array
    ) -> None:
        """Points that were `observed` end rays from the sensor; the others are predictions."""
        believed = observed | (confidence >= _LEAST_CONFIDENCE)
        points, labels, confidence, observed = (
            x[believed] for x in (points, labels, confidence, observed)
        )
        if not len(points):
            return
        self.viewpoint = points.mean(0) if sensor is None else sensor
        keys, crossed = self._keys(points), np.empty(0, np.int64)
        if sensor is not None and observed.any():
            self._fade(sensor, points[observed])
            crossed = np.setdiff1d(self._crossed(sensor, points[observed]), keys[observed])
        self._include(np.union1d(keys, crossed))

        table = self.voxels
        rows, free = np.searchsorted(table["key"], keys), np.searchsorted(table["key"], crossed)
        # What was measured takes a few misses to clear; what was only predicted takes one.
        table["evidence"][free] = np.where(
            table["evidence"][free] > 1, table["evidence"][free] - 1, -1
        )
        hits = np.unique(rows[observed])
        table["votes"][hits[table["evidence"][hits] <= 0]] = 0
        table["evidence"][hits] = np.minimum(
            table["evidence"][hits].clip(min=0) + _HIT, _MOST_EVIDENCE
        )
        counts = observed | (table["evidence"][rows] == 0)
        self._vote(rows[counts], labels[counts], confidence[counts])
        self._prune()

    def add_objects(
        self, points: Array, labels: Array, confidence: Array, observed: Array, tracks: Array
    ) -> None:
        """A tracked object takes the place of its earlier self, so a moving car leaves no trail."""
        self.voxels = self.voxels[~np.isin(self.voxels["owner"], tracks[tracks > 0])]
        keys = self._keys(points)
        is_new = self._rows(keys) < 0
        self.add_view(None, points, labels, confidence, observed)
        rows = self._rows(keys)
        self.voxels["owner"][rows[is_new & (rows >= 0)]] = tracks[is_new & (rows >= 0)]

    def save(self, path: Path, frame: str) -> None:
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez_compressed(
                file,
                format_version=FORMAT_VERSION,
                frame=frame,
                resolution=self.resolution,
                class_names=self.class_names,
                origin=np.zeros(3) if self.origin is None else self.origin,
                viewpoint=self.viewpoint,
                voxels=self.voxels,
            )

    @classmethod
    def load(cls, path: Path, most_voxels: int) -> tuple["VoxelMap", str]:
        """The map, whole even if it is over `most_voxels`, and its frame."""
        try:
            with np.load(path) as file:
                stored = dict(file)
            version, voxels = stored["format_version"], stored["voxels"]
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a whole pointsea_ros map") from error
        if version > FORMAT_VERSION:
            raise ValueError(f"{path} was written by a newer pointsea_ros: upgrade to load it")
        loaded = cls(
            stored["class_names"].tolist(),
            float(stored["resolution"]),
            max(most_voxels, len(voxels)),
        )
        loaded.voxels, loaded.viewpoint = voxels, stored["viewpoint"]
        loaded.origin = stored["origin"] if len(voxels) else None
        loaded.voxels["owner"] = 0  # track ids start again with each run
        return loaded, str(stored["frame"])

    def _keys(self, points: Array) -> Array:
        if not len(points):
            return np.empty(0, np.int64)
        if self.origin is None:
            self.origin = np.round(points[0] / self.resolution) * self.resolution
        cells = np.floor((points - self.origin) / self.resolution).astype(np.int64) + _MIDDLE
        if cells.min() < 0 or cells.max() >= 2 * _MIDDLE:
            raise ValueError("the points are too far from the rest of the map: clear it")
        return cells @ _STEPS

    def _crossed(self, sensor: Array, ends: Array) -> Array:
        """Rays stop short of their ends, which noise may have put beyond the surface."""
        offsets = ends[:: len(ends) // _MOST_RAYS + 1] - sensor
        lengths = np.linalg.norm(offsets, axis=1)
        steps = np.arange(0, min(lengths.max(), _LONGEST_RAY_METRES), self.resolution)
        rays, along = np.nonzero(steps < lengths[:, None] - 1.5 * self.resolution)
        return np.unique(self._keys(sensor + unit(offsets)[rays] * steps[along, None]))

    def _fade(self, sensor: Array, ends: Array) -> None:
        """Predictions in view fade unless they are made again, so that errors do not pile up."""
        rays = unit(ends - sensor)
        ahead = unit(rays.mean(0))
        rows = np.flatnonzero((self.voxels["evidence"] == 0) & (self.voxels["owner"] == 0))
        offsets = self.centres(self.voxels.take(rows)) - sensor
        in_cone = unit(offsets) @ ahead > np.quantile(rays @ ahead, 0.3)
        in_range = np.linalg.norm(offsets, axis=1) < np.linalg.norm(ends - sensor, axis=1).max()
        self.voxels["belief"][rows[in_cone & in_range]] *= _FADING

    def _rows(self, keys: Array) -> Array:
        """-1 for a key that the table lacks."""
        known = np.append(self.voxels["key"], -1)
        rows = np.searchsorted(known[:-1], keys)
        return np.where(known[rows] == keys, rows, -1)

    def _include(self, keys: Array) -> None:
        keys = keys[self._rows(keys) < 0]
        new = np.zeros(len(keys), VOXEL)
        new["key"] = keys
        # As plain bytes, rows move many times faster than as records.
        merged = np.insert(
            self.voxels.view(_BYTES), np.searchsorted(self.voxels["key"], keys), new.view(_BYTES)
        )
        self.voxels = merged.view(VOXEL)

    def _vote(self, rows: Array, labels: Array, confidence: Array) -> None:
        """Each voxel hears its surest point, and keeps the label that leads over time."""
        order = np.argsort(-confidence)
        rows, firsts = np.unique(rows[order], return_index=True)
        labels, confidence, table = labels[order[firsts]], confidence[order[firsts]], self.voxels
        votes = table["votes"][rows] + np.where(
            table["label"][rows] == labels, confidence, -confidence
        )
        table["label"][rows] = np.where(votes <= 0, labels, table["label"][rows])
        table["votes"][rows] = np.minimum(np.abs(votes), _MOST_VOTES)
        table["belief"][rows] = 1 - (1 - table["belief"][rows]) * (1 - confidence)

    def _prune(self) -> None:
        keep = (self.voxels["evidence"] != 0) | (self.voxels["belief"] >= _LEAST_BELIEF)
        if keep.sum() > self.most_voxels:
            distances = np.linalg.norm(self.centres(self.voxels) - self.viewpoint, axis=1)
            keep &= (
                distances
                < np.partition(distances[keep], self.most_voxels * 9 // 10)[
                    self.most_voxels * 9 // 10
                ]
            )
        self.voxels = self.voxels.compress(keep)
