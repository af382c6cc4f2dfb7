"""Casts rays at a projected mesh: one kernel for cameras, LiDARs and visibility."""

import numpy as np
from numba import njit

from pointsea_ros.arrays import Array


@njit(cache=True, fastmath=True, nogil=True)
def first_hits(
    vertices: Array,  # (V, 3): image position, and a nearness that is linear across a triangle
    faces: Array,  # (F, 3)
    rays: Array,  # (R, 2): image positions
) -> tuple[Array, Array]:  # (R,) nearness, and (R,) face, which is -1 for a miss
    side = int(np.sqrt(len(rays) / 2)) + 1
    left, top = rays[:, 0].min(), rays[:, 1].min()
    across = side / (rays[:, 0].max() - left + 1e-6) * 0.9999
    down = side / (rays[:, 1].max() - top + 1e-6) * 0.9999

    # Bucket the rays on a grid, so that a triangle tests only those under its bounding box.
    cells = np.empty(len(rays), np.int64)
    starts = np.zeros(side * side + 1, np.int64)
    for ray in range(len(rays)):
        cells[ray] = int((rays[ray, 1] - top) * down) * side + int((rays[ray, 0] - left) * across)
        starts[cells[ray] + 1] += 1
    starts = np.cumsum(starts)
    filled, by_cell = starts.copy(), np.empty(len(rays), np.int64)
    for ray in range(len(rays)):
        by_cell[filled[cells[ray]]] = ray
        filled[cells[ray]] += 1

    nearness, hit = np.full(len(rays), -1e30), np.full(len(rays), -1)
    for face in range(len(faces)):
        ax, ay, az = vertices[faces[face, 0]]
        bx, by, bz = vertices[faces[face, 1]]
        cx, cy, cz = vertices[faces[face, 2]]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        first = max(int((min(ax, bx, cx) - left) * across), 0)
        last = min(int((max(ax, bx, cx) - left) * across), side - 1)
        if abs(area) < 1e-14 or first > last:
            continue
        lowest = min(int((max(ay, by, cy) - top) * down), side - 1)
        for row in range(max(int((min(ay, by, cy) - top) * down), 0), lowest + 1):
            for slot in range(starts[row * side + first], starts[row * side + last + 1]):
                ray = by_cell[slot]
                x, y = rays[ray, 0] - ax, rays[ray, 1] - ay
                b = (x * (cy - ay) - y * (cx - ax)) / area
                c = (y * (bx - ax) - x * (by - ay)) / area
                here = az + b * (bz - az) + c * (cz - az)
                if min(b, c, 1 - b - c) >= -1e-9 and here > nearness[ray]:
                    nearness[ray], hit[ray] = here, face
    return nearness, hit
