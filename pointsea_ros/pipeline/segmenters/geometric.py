"""Finds objects without a segmenter: takes away the table or the ground, and clusters the rest."""

from dataclasses import dataclass, field

import numpy as np

from pointsea_ros.arrays import Array, is_measured, transformed
from pointsea_ros.pipeline.segmenters.street import road_users
from pointsea_ros.pipeline.segmenters.table import largest_plane, things_on_a_plane

# A scene's spread is the median distance of its points from their middle.
_STREET_SPREAD_METRES = 4.0
_FEWEST_POINTS = 20


@dataclass(frozen=True)
class Workspace:
    low: Array  # (3,)
    high: Array  # (3,)
    pose: Array = field(default_factory=lambda: np.eye(4))  # of the cloud's frame in the box's

    def contains(self, points: Array, growth: float = 0) -> Array:
        margin, own = growth * (self.high - self.low).max(), transformed(points, self.pose)
        return ((own >= self.low - margin) & (own <= self.high + margin)).all(1)


def segment(
    points: Array,
    sensor: Array | None,
    up: Array | None,
    workspace: Workspace | None = None,
    gap: float = 0.0,
) -> Array:
    """(N, 3) -> (N,) int32 ids from 1, the largest object first, and 0 for everything else.

    Things that are `gap` metres apart, or a little more, are told apart; 0 fits it to the scene.
    """
    instances = np.zeros(len(points), np.int32)
    rows = np.flatnonzero(is_measured(points))
    if workspace:  # the table may lie just outside it
        rows = rows[workspace.contains(points[rows], growth=0.25)]
    if len(rows) < _FEWEST_POINTS:
        return instances
    cloud = points.T.take(rows, axis=1)
    middle = np.median(cloud[:, :: len(rows) // 2000 + 1], axis=1)
    cloud = (cloud - middle[:, None]).astype(np.float32).T
    sample = cloud[:: len(rows) // 4000 + 1].astype(float)
    spread = float(np.median(np.linalg.norm(sample, axis=1))) + 1e-3
    eye = None if sensor is None else sensor - middle

    if spread > _STREET_SPREAD_METRES:
        labels = road_users(
            cloud, largest_plane(sample, 0.1, eye, None)[0] if up is None else up, gap
        )
    else:
        labels = things_on_a_plane(cloud, spread, eye, up, gap)
    found = labels >= 0
    if workspace:
        found[found] = workspace.contains(points[rows[found]])
    by_size = np.argsort(-np.bincount(labels[found]), kind="stable")
    instances[rows[found]] = 1 + np.argsort(by_size)[labels[found]]
    return instances
