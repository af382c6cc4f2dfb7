"""A tf tree over time. tf2_ros is not on PyPI, and offline tools have no ROS at all."""

from bisect import bisect_left
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pointsea_ros.arrays import Array

# Further back than this, a stamp is not late: a bag has looped, or a simulator restarted.
JUMP_BACK_NANOSECONDS = 5 * 10**8
_HISTORY_NANOSECONDS = 30 * 10**9


class Unconnected(LookupError):
    """No chain of transforms joins the two frames."""


class NotYet(LookupError):
    """The frames are joined, but a transform is older than the stamp."""


class TooOld(LookupError):
    """The frames are joined, but the stamp is before a transform's history."""


def nanoseconds(stamp: Any) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    poses: list[Array] = field(default_factory=list)  # each x, y, z, then a quaternion's x, y, z, w

    def at(self, stamp: int) -> Array:
        if self.static or stamp == 0:  # as in tf2, time zero means the latest
            return _matrix(self.poses[-1])
        after = bisect_left(self.stamps, stamp)
        if after == len(self.stamps):
            raise NotYet(
                f"tf from '{self.parent}' ends {(stamp - self.stamps[-1]) / 1e9:.2f} s early"
            )
        if self.stamps[after] == stamp:
            return _matrix(self.poses[after])
        if after == 0:
            raise TooOld(
                f"tf from '{self.parent}' starts {(self.stamps[0] - stamp) / 1e9:.2f} s late"
            )
        start, stop = self.poses[after - 1], self.poses[after]
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        first = Rotation.from_quat(start[3:])
        turn = (first.inv() * Rotation.from_quat(stop[3:])).as_rotvec()
        rotation = first * Rotation.from_rotvec(share * turn)
        return _matrix(np.r_[start[:3] + share * (stop[:3] - start[:3]), rotation.as_quat()])


class TransformTree:
    """Safe to fill from one thread while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child frame
        self._lock = Lock()

    def add(self, transform: Any, static: bool) -> None:
        """Take a TransformStamped. One that is not a pose is ignored, as tf2 ignores it."""
        parent, child = transform.header.frame_id.lstrip("/"), transform.child_frame_id.lstrip("/")
        t, q = transform.transform.translation, transform.transform.rotation
        pose = np.array([t.x, t.y, t.z, q.x, q.y, q.z, q.w])
        stamp = nanoseconds(transform.header.stamp)
        if parent == child or not np.isfinite(pose).all() or not pose[3:].any():
            return
        with self._lock:
            link = self._links.get(child)
            if static or link is None or link.static or link.parent != parent:
                link = self._links[child] = _Link(parent, static)
            elif stamp < link.stamps[-1] - JUMP_BACK_NANOSECONDS:
                link.stamps, link.poses = [], []
            place = bisect_left(link.stamps, stamp)
            link.stamps.insert(place, stamp)
            link.poses.insert(place, pose)
            expired = bisect_left(link.stamps, stamp - _HISTORY_NANOSECONDS)
            del link.stamps[:expired], link.poses[:expired]

    def connected(self, frame: str) -> set[str]:
        """Every frame in the same tree as `frame`, itself included."""
        with self._lock:
            root = self._ancestry(frame)[-1]
            return {root} | {child for child in self._links if self._ancestry(child)[-1] == root}

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """The (4, 4) pose of `source` in `target` at the stamp, in nanoseconds."""
        with self._lock:
            targets, sources = self._ancestry(target), self._ancestry(source)
            common = next((frame for frame in sources if frame in targets), None)
            if common is None:
                raise Unconnected(f"tf does not join '{target}' and '{source}'")
            poses = [np.eye(4), np.eye(4)]
            for side, chain in enumerate((targets, sources)):
                for frame in chain[: chain.index(common)]:
                    poses[side] = self._links[frame].at(stamp) @ poses[side]
        return np.linalg.inv(poses[0]) @ poses[1]

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame.lstrip("/")]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain


def _matrix(pose: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return matrix
