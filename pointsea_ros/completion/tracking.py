"""Follows objects from frame to frame, by where their surfaces are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pointsea_ros.arrays import Array
from pointsea_ros.completion.background import seen_through

TIMEOUT_SECONDS = 1.0
# Lengths are shares of the object's size.
_GATE = 0.45
_STILL = 0.03
_FUSION_CELL = 0.012
_JUMP_BACK_SECONDS = 0.5
_MOST_MISSED_FRAMES = 50  # for clouds whose stamps do not advance


@dataclass
class Track:
    """In the coordinates of `frame`."""

    id: int
    frame: str
    class_id: int
    surface: Array = field(default_factory=lambda: np.empty((0, 3)))  # a few completed points
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    size: float = 0.0
    seconds: float = 0.0
    missed: int = 0
    measured: Array | None = None  # the fused views

    def follow(self, completed: Array, seconds: float) -> None:
        surface = completed[:: len(completed) // 256 | 1]
        if len(self.surface) and seconds > self.seconds:
            step = (surface.mean(0) - self.surface.mean(0)) / (seconds - self.seconds)
            self.velocity = (self.velocity + step) / 2
        self.surface, self.seconds, self.missed = surface, seconds, 0
        self.size = float(np.ptp(surface, axis=0).max())

    def distance(self, sample: Array, seconds: float) -> float:
        """From a new view to the surface, whether it has kept moving or has stopped."""
        drifts = np.zeros(3), self.velocity * (seconds - self.seconds)
        return (
            min(cdist(sample, self.surface + drift).min(1).mean() for drift in drifts) / self.size
        )

    def fuse(self, points: Array, sensor: Array | None, background: Array) -> Array:
        """The new view with the earlier ones, or alone if the object has moved since."""
        if self.measured is not None and self._is_still(self.measured, points, sensor, background):
            points = np.concatenate([points, self.measured])
        size = self.size or float(np.ptp(points, axis=0).max())
        cells = ((points - points.min(0)) / (_FUSION_CELL * size)).astype(np.int64)
        self.measured = points[np.unique(cells @ (1 << 42, 1 << 21, 1), return_index=True)[1]]
        return self.measured

    def _is_still(self, old: Array, new: Array, sensor: Array | None, background: Array) -> bool:
        gaps = KDTree(old).query(new[:: len(new) // 256 + 1])[0] / self.size
        if np.quantile(gaps, 0.15) > _STILL:  # no common surface
            return False
        if sensor is None:
            return bool(np.quantile(gaps, 0.9) < _STILL)
        # Had it moved, the sensor would now see through some of where it was, or the other way.
        returns, sample = np.concatenate([new, background]), new[:: len(new) // 64 + 1]
        ray_gap = np.median(KDTree(new).query(sample, [2])[0])
        vanished = seen_through(old, returns, sensor, self.size, float(ray_gap))
        # The surface is kept as so few points that a view right on it is still their spacing away.
        spacing = KDTree(self.surface).query(self.surface, [2])[0].mean() / self.size
        off_surface = self.distance(sample, self.seconds) - spacing
        return bool(vanished.mean() < 0.04 and off_surface < _STILL)


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._ids = count(1)
        self._seconds = -np.inf

    def next_frame(self, seconds: float, timeout: float) -> None:
        """Forget what was missing for two frames and the timeout, or all if time jumps back."""
        if seconds < self._seconds - _JUMP_BACK_SECONDS:
            self.tracks = []
        self._seconds = seconds
        for track in self.tracks:
            track.missed += 1
        self.tracks = [
            track
            for track in self.tracks
            if track.missed <= 2
            or (
                seconds - track.seconds <= timeout
                and (seconds or track.missed < _MOST_MISSED_FRAMES)
            )
        ]

    def match(
        self, frame: str, clouds: Sequence[Array], class_ids: Sequence[int], taken: Collection[int]
    ) -> list[Track]:
        """Each cloud's track. A new one counts once `keep` has been called with it."""
        known = [track for track in self.tracks if track.frame == frame and track.id not in taken]
        samples = [cloud[:: len(cloud) // 48 + 1] for cloud in clouds]
        costs = np.full((len(samples), len(known)), _GATE)
        if costs.size:
            apart = cdist([s.mean(0) for s in samples], [track.surface.mean(0) for track in known])
            speeds = [np.linalg.norm(t.velocity) * abs(self._seconds - t.seconds) for t in known]
            for row, column in np.argwhere(apart < np.add([1.5 * t.size for t in known], speeds)):
                track = known[column]
                other_class = 0.2 * (track.class_id != class_ids[row])
                costs[row, column] = min(
                    track.distance(samples[row], self._seconds) + other_class, _GATE
                )
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        matched = {row: known[column] for row, column in pairs if costs[row, column] < _GATE}
        return [matched.get(row) or Track(0, frame, kind) for row, kind in enumerate(class_ids)]

    def keep(self, track: Track, completed: Array) -> None:
        if not track.id:
            track.id = next(self._ids)
            self.tracks.append(track)
        track.follow(completed, self._seconds)
