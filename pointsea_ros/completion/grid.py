"""A voxel map as a planner's occupancy grid. The map's z axis is up."""

from typing import NamedTuple

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.completion.voxel_map import VoxelMap

UNKNOWN, FREE, OBSTACLE = -1, 0, 100
ROBOT_HEIGHT_METRES = 1.5
_STEP_METRES, _LOW_METRES = 0.12, 0.45
_MOST_CELLS_ACROSS = 2000


class Grid(NamedTuple):
    cells: Array  # (rows along y, columns along x) int8
    corner: Array  # (3,) of the first cell, at the floor's height


def occupancy_grid(voxel_map: VoxelMap, robot_height: float) -> Grid:
    """Anything in the robot's way is an obstacle, seen or not. Only measurement frees a cell."""
    step = voxel_map.resolution
    centres = voxel_map.centres(voxel_map.voxels)
    near = (
        np.abs(centres[:, :2] - voxel_map.viewpoint[:2]).max(1, initial=0)
        < step * _MOST_CELLS_ACROSS / 2
    )
    voxels, centres = voxel_map.voxels.compress(near), centres.compress(near, 0)
    if not len(voxels):
        return Grid(np.empty((0, 0), np.int8), np.zeros(3))

    def labelled(name: str) -> Array:
        names = voxel_map.class_names
        return (
            voxels["label"] == names.index(name) if name in names else np.zeros(len(voxels), bool)
        )

    measured, occupied, floor = voxels["evidence"] > 0, voxels["evidence"] >= 0, labelled("floor")
    floors = next((f for f in (floor & measured, floor & occupied) if f.any()), None)
    level = float(centres[:, 2].min() if floors is None else np.median(centres[floors, 2]))
    heights = centres[:, 2] - level
    blocks = occupied & ~labelled("ceiling")
    if floors is not None:  # a street has no floor in the map, and is not level
        # A label never overrules what was measured; a predicted floor is no obstacle.
        in_the_way = (heights > max(_STEP_METRES, 1.1 * step)) & (heights < robot_height)
        blocks = in_the_way & (measured | (blocks & ~floor)) | (occupied & (voxels["owner"] > 0))
    clears = (measured & (np.abs(heights) <= _STEP_METRES)) | (~occupied & (heights < _LOW_METRES))

    corner = centres[:, :2].min(0) - step / 2
    columns, rows = ((centres[:, :2] - corner) / step).astype(int).T
    cells = np.full((rows.max() + 1, columns.max() + 1), UNKNOWN, np.int8)
    cells[rows[clears & (floors is not None)], columns[clears & (floors is not None)]] = FREE
    cells[rows[blocks], columns[blocks]] = OBSTACLE
    return Grid(cells, np.append(corner, level))
