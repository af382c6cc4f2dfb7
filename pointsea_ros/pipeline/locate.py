"""Works out from tf where a cloud was seen from, and which way is up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.transforms import NotYet, TransformTree, Unconnected


def _named(*names: str) -> re.Pattern[str]:
    """Matches a frame of one of these names, under any robot's prefix."""
    return re.compile(rf"(^|[/_])({'|'.join(names)})(_frame)?$", re.IGNORECASE)


# Frames whose z axis is up (REP 105), the most trustworthy first.
_LEVEL = [_named(n) for n in ("odom", "odom_combined", "map", "world", "utm", "base_footprint")]
_LEVEL.append(re.compile(r"^(.*/)?base_link$"))
_FIXED = [_named(name) for name in ("map", "world", "odom", "odom_combined", "utm")]
_NOT_A_SENSOR = _named(
    *("odom", "odom_combined", "map", "world", "utm", "earth", "enu", "ned", "origin", "init"),
    *("base", "base_link", "base_footprint", "link_?0", "body", "chassis", "table", "ground"),
)
_SENSOR = re.compile(
    "optical|camera|kinect|lidar|velodyne|velo_link|livox|os_sensor", re.IGNORECASE
)
_ONE_DEVICE_METRES = 0.2


@dataclass(frozen=True)
class Placement:
    """In the cloud's frame. None is unknown."""

    sensor: Array | None
    up: Array | None
    problem: str = ""  # why tf, which should have known, did not
    may_improve: bool = False  # waiting for more tf could solve the problem
    # Where objects are tracked: the gravity frame if there is one, and else the cloud's own.
    fixed_frame: str = ""
    pose: Array = field(default_factory=lambda: np.eye(4))  # of the cloud's frame in that one


@dataclass(frozen=True)
class Overrides:
    """What the user says of the sensor and up, over what a file or a bag's tf says."""

    sensor: Sequence[float] | None = None
    no_sensor: bool = False
    up: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.sensor and self.no_sensor:
            raise ValueError("--sensor and --no-sensor contradict each other")

    def __call__(self, found: Placement) -> Placement:
        sensor = found.sensor if self.sensor is None else np.array(self.sensor, float)
        up = found.up if self.up is None else np.array(self.up, float)
        return replace(found, sensor=None if self.no_sensor else sensor, up=up)


@dataclass(frozen=True)
class Locator:
    sensor_frame: str = ""  # empty: the cloud's own frame if it is a sensor's, or tf's only sensor
    gravity_frame: str = ""  # empty: a REP 105 frame that tf joins to the cloud's

    def locate(self, tree: TransformTree, frame: str, stamp: int) -> Placement:
        errors: list[LookupError] = []

        def poses(others: list[str]) -> list[Array]:
            try:
                return [tree.lookup(frame, other, stamp) for other in others]
            except LookupError as error:
                errors.append(error)
                return []

        known = sorted(tree.connected(frame))
        sensors = [pose[:3, 3] for pose in poses(self._sensor_frames(frame, known))]
        # A camera has several frames a few centimetres apart; two devices are a guess too far.
        one_device = bool(sensors) and np.ptp(sensors, axis=0).max() < _ONE_DEVICE_METRES
        # If odometry has stalled, the robot's base still says roughly where up is.
        found = ((name, poses([name])) for name in self._gravity_frames(frame, known))
        level, levels = next((pair for pair in found if pair[1]), (frame, []))
        return Placement(
            sensor=np.mean(sensors, axis=0) if one_device else None,
            up=levels[0][:3, 2] if levels else None,
            problem="; ".join(dict.fromkeys(map(str, errors))),
            may_improve=any(isinstance(error, NotYet | Unconnected) for error in errors),
            fixed_frame=level,
            pose=np.linalg.inv(levels[0]) if levels else np.eye(4),
        )

    def _sensor_frames(self, frame: str, known: list[str]) -> list[str]:
        if self.sensor_frame:
            return [self.sensor_frame]
        if not _NOT_A_SENSOR.search(frame):
            return [frame]
        return [name for name in known if _SENSOR.search(name) and not _NOT_A_SENSOR.search(name)]

    def _gravity_frames(self, frame: str, known: list[str]) -> list[str]:
        if self.gravity_frame:
            return [self.gravity_frame]
        if any(level.search(frame) for level in _LEVEL[:-1]):
            return [frame]
        # `biped_odom` is less likely to be the robot's own than `odom`.
        by_length = sorted(known, key=len)
        return [name for level in _LEVEL for name in by_length if level.search(name)]


def fixed_frame_of(tree: TransformTree, frame: str) -> str:
    """A frame for a map that tf joins to `frame`: `map` before `odom`, which drifts. Or empty."""
    known = sorted(tree.connected(frame), key=lambda name: (len(name), name))
    return next((name for fixed in _FIXED for name in known if fixed.search(name)), "")
