"""Gathers clouds into frames by stamp, and drops whole older frames when the worker is behind."""

import time
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from pointsea_ros.io.transforms import JUMP_BACK_NANOSECONDS

# After this long, a cloud with a familiar stamp is a new frame: the clock is stuck.
_OPEN_SECONDS = 2.0
_REMEMBERED_FRAMES = 64


@dataclass
class Frame:
    stamp: int
    opened: float
    ready_at: float = 0.0
    started: bool = False
    dropped: bool = False
    waiting: list[Any] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)  # the worker's, by frame id


class Inbox:
    """Filled by one thread and emptied by another. A frame that was begun is never dropped."""

    def __init__(self) -> None:
        self.dropped_clouds = 0
        self._frames: list[Frame] = []
        self._lock = Lock()

    def put(self, cloud: Any, stamp: int, gather_seconds: float) -> None:
        """The frame waits `gather_seconds` for another cloud with its stamp."""
        now = time.monotonic()
        with self._lock:
            if self._frames and stamp < self._frames[-1].stamp - JUMP_BACK_NANOSECONDS:
                self._frames = [frame for frame in self._frames if frame.waiting]
            frame = next((f for f in reversed(self._frames) if _takes(f, stamp, now)), None)
            if frame is None:
                for older in self._frames:
                    older.ready_at = min(older.ready_at, now)
                self._drop_all_but_the_newest(now)
                self._forget(now)
                self._frames.append(frame := Frame(stamp, now))
            if frame.dropped:
                self.dropped_clouds += 1
            else:
                frame.waiting.append(cloud)
                frame.ready_at = min(now + gather_seconds, frame.opened + _OPEN_SECONDS)

    def take(self) -> tuple[Frame, list[Any]] | None:
        """The frame to work on and its new clouds, if one is ready."""
        now = time.monotonic()
        with self._lock:
            self._drop_all_but_the_newest(now)
            frame = next((f for f in self._frames if f.waiting and f.ready_at <= now), None)
            if frame is None:
                return None
            clouds, frame.waiting, frame.started = frame.waiting, [], True
            return frame, clouds

    def clear(self) -> None:
        with self._lock:
            self.dropped_clouds += sum(len(frame.waiting) for frame in self._frames)
            self._frames.clear()

    def seconds_until_ready(self) -> float | None:
        """None when nothing is waiting."""
        with self._lock:
            times = [frame.ready_at for frame in self._frames if frame.waiting]
        return max(min(times) - time.monotonic(), 0) if times else None

    def _drop_all_but_the_newest(self, now: float) -> None:
        unbegun = [f for f in self._frames if f.waiting and not f.started and f.ready_at <= now]
        for frame in unbegun[:-1]:
            self.dropped_clouds += len(frame.waiting)
            frame.waiting, frame.dropped = [], True

    def _forget(self, now: float) -> None:
        recent = [f for f in self._frames if not f.waiting and now < f.opened + _OPEN_SECONDS]
        keep = {id(frame) for frame in recent[-_REMEMBERED_FRAMES:]}
        self._frames = [f for f in self._frames if f.waiting or id(f) in keep]


def _takes(frame: Frame, stamp: int, now: float) -> bool:
    if stamp == 0:  # unstamped clouds belong together only if they arrive together
        return frame.stamp == 0 and not frame.started and now < frame.ready_at
    return frame.stamp == stamp and now < frame.opened + _OPEN_SECONDS
