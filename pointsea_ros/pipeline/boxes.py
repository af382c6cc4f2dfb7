"""Objects' boxes, from labels or from a detector, kept until the cloud with their header comes."""

from collections import deque
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pointsea_ros.completion import Box
from pointsea_ros.io.messages import CUBE

_REMEMBERED_FRAMES = 200


class KnownBoxes:
    def __init__(self) -> None:
        self._arrays: deque[Any] = deque(maxlen=_REMEMBERED_FRAMES)

    def add(self, markers: Any) -> None:
        """A MarkerArray whose cubes have their instances' ids."""
        if markers.markers:
            self._arrays.appendleft(markers.markers)

    def of(self, header: Any) -> dict[int, Box] | None:
        """By instance. None if that frame's have not come."""
        for markers in tuple(self._arrays):
            if markers[-1].header == header:
                return {marker.id: _box(marker) for marker in markers if marker.type == CUBE}
        return None


def _box(cube: Any) -> Box:
    position, q, size = cube.pose.position, cube.pose.orientation, cube.scale
    return Box(
        np.array([position.x, position.y, position.z]),
        Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(),
        np.array([size.x, size.y, size.z]),
    )
