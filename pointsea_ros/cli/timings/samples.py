"""Generated inputs to time."""

import tempfile
from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.models.presets import NYUCAD_CLASSES
from pointsea_ros.training.families import generate_meshes
from pointsea_ros.training.rooms.furnishings import Furnishings
from pointsea_ros.training.rooms.views import BuiltRoom, RoomView
from pointsea_ros.training.shapes import Shape, prepare_shapes
from pointsea_ros.training.tabletop import TableScene, table_scene


def table(width: int = 640) -> TableScene:
    return table_scene(seed=5, width=width, height=width * 3 // 4)


def segmented(scene: TableScene) -> Cloud:
    return Cloud(scene.points.reshape(-1, 3), {"instance": scene.instances.ravel().astype("u4")})


def carton(scene: TableScene, count: int) -> Array:
    points, rng = scene.points[scene.instances == 1], np.random.default_rng(0)
    return (rng.choice(points, count) + rng.normal(0, 5e-4, (count, 3))).astype(np.float32)


def cartons(scene: TableScene, count: int) -> Cloud:
    """In a row, with their ids."""
    one, ids = carton(scene, 2000), np.arange(1, count + 1, dtype="u4")
    points = one + 0.3 * ids[:, None, None].astype("f4") * np.array([1, 0, 0], "f4")
    return Cloud(points.reshape(-1, 3), {"instance": ids.repeat(len(one))})


def shapes(points: int) -> list[Shape]:
    with tempfile.TemporaryDirectory() as cache:
        return prepare_shapes(generate_meshes(30, seed=1), points, Path(cache))


def room_views(*widths: int) -> list[RoomView]:
    rng = np.random.default_rng(0)
    room = BuiltRoom(Furnishings(shapes(1024), NYUCAD_CLASSES), rng)
    return [room.view(rng, columns=width) for width in widths]
