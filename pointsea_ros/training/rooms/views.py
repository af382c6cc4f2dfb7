"""Depth views of generated rooms as a data set. A view depends on the seed and its index alone."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from pointsea_ros.arrays import Array, unit
from pointsea_ros.completion.scene_frame import METRES_PER_UNIT, even_sample, observe_scene
from pointsea_ros.models import PointSeaConfig
from pointsea_ros.ops.cpu import farthest_points_of
from pointsea_ros.training.raycast import first_hits
from pointsea_ros.training.rooms.furnishings import Furnishings
from pointsea_ros.training.rooms.layout import furnished_room
from pointsea_ros.training.rooms.room import UP
from pointsea_ros.training.scans import Example
from pointsea_ros.training.sensors import blotches, log_uniform, with_depth_noise
from pointsea_ros.training.shapes import Shape

# Building a room costs more than a view of it, so each is seen several times, batches apart.
_ROOMS_AT_ONCE, _VIEWS_PER_ROOM = 32, 6
_NEAREST_METRES, _FEWEST_POINTS, _ATTEMPTS = 0.35, 1200, 12
_CLOSE_METRES = 1.8
_WRONG_UP_SHARE = 0.05
# The size that the loss divides by. Confidence is taught for 2% of it: 10 cm.
_SCENE_METRES = 5.0


class RoomView(NamedTuple):
    """In the room's frame."""

    points: Array  # (N, 3)
    sensor: Array  # (3,)
    truth: Array  # (M, 7): every surface in the frustum, with normals and classes


class BuiltRoom:
    def __init__(self, furnishings: Furnishings, rng: Generator) -> None:
        self._room = furnished_room(furnishings, rng)
        self._mesh, self._glass, self._surface = self._room.finish()

    def view(self, rng: Generator, columns: int = 80) -> RoomView:
        """From a robot's or a hand's height. A view of one bare wall is drawn again."""
        for attempt in range(100 * _ATTEMPTS):
            sensor, axes = self._camera(rng)
            reach = np.tan(np.radians(rng.triangular(54, 58, 90) / 2)) * np.array(
                [1, rng.choice((0.75, 0.75, 0.5625))]
            )
            x, y, depth = axes.astype("f4") @ (self._surface[:, :3] - sensor.astype("f4")).T
            truth = self._surface[(np.abs(x) < reach[0] * depth) & (np.abs(y) < reach[1] * depth)]
            varied = (
                len(truth) > 3000
                and np.count_nonzero(np.bincount(truth[:, 6].astype(int)) > 100) > 2
            )
            if len(truth) and (varied or attempt > _ATTEMPTS):
                points = self._scan(sensor, axes, reach, columns, rng)
                if len(points) > _FEWEST_POINTS:
                    return RoomView(points, sensor, truth)
        raise ValueError("the meshes leave no room to stand in")

    def _camera(self, rng: Generator) -> tuple[Array, Array]:
        """Half of the views are across the room, and half are of some furniture, from close by."""
        room = self._room
        is_close = bool(room.footprints) and rng.random() < 0.5
        aim = rng.uniform(0, (room.width, room.depth))
        if is_close:
            aim = rng.uniform(*np.split(rng.choice(room.footprints), 2)) + rng.normal(0, 0.2, 2)
        for _ in range(50):
            spot = rng.uniform(0, (room.width, room.depth))
            reach = np.linalg.norm(aim - spot)
            if room.is_clear(spot - 0.3, spot + 0.3) and (not is_close or reach < _CLOSE_METRES):
                break
        height = rng.uniform(0.3, 1.1) if rng.random() < 0.25 else rng.uniform(1.1, 1.8)
        pitch = np.degrees(np.arctan2(0.6 - height, reach + 0.3)) if is_close else 8 - 20 * height
        slope = np.tan(np.radians(np.clip(rng.normal(pitch, 8 if is_close else 13), -70, 70)))
        forward = unit(np.append(unit(aim - spot), slope))
        right = unit(
            np.cross(forward, UP) + rng.normal(0, 0.05) * np.cross(forward, np.cross(forward, UP))
        )
        return np.append(spot, height), np.array([right, np.cross(forward, right), forward])

    def _scan(
        self, sensor: Array, axes: Array, reach: Array, columns: int, rng: Generator
    ) -> Array:
        x, y, depth = axes @ (self._mesh.vertices - sensor).T
        ahead, nearness = depth > 0.05, 1 / np.maximum(depth, 0.05)
        a, b, c = self._mesh.faces.T
        shown = np.flatnonzero(ahead[a] & ahead[b] & ahead[c])
        shape = round(columns * reach[1] / reach[0]), columns
        v, u = (np.indices(shape).reshape(2, -1) + rng.random((2, 1))) / np.array(shape)[
            :, None
        ] * 2 - 1
        rays = np.stack([u, v], 1) * reach
        projected = np.stack([x * nearness, y * nearness, nearness], 1)
        nearness, faces = first_hits(projected, self._mesh.faces[shown], rays)
        depth = np.where(faces >= 0, 1 / nearness, np.nan).reshape(shape)

        keep = (depth > _NEAREST_METRES) & (depth < rng.uniform(3.5, 12))
        keep &= ~self._glass[shown[faces]].reshape(shape) if len(shown) else False
        if rng.random() < 0.6:  # dark and shiny things
            keep &= blotches(shape, rng.integers(6, 20), rng) < rng.uniform(0.6, 1.4)
        if rng.random() < 0.55:  # something held in front of the camera, and masked out
            size = rng.permutation(
                np.array([share := rng.uniform(0.25, 1), rng.uniform(0.1, 0.35) / share]).clip(
                    max=1
                )
            )
            middle = np.clip(rng.normal(0, 0.5, 2), size - 1, 1 - size)
            keep &= ((np.abs(u - middle[0]) > size[0]) | (np.abs(v - middle[1]) > size[1])).reshape(
                shape
            )
        sigma = log_uniform(rng, 0.0005, 0.004) * (0.3 + np.minimum(depth, 4) ** 2)
        directions = np.c_[rays, np.ones(len(rays))] @ axes
        return (
            sensor + directions[keep.ravel()] * with_depth_noise(depth, sigma, rng)[keep][:, None]
        )


class SimulatedRooms(Dataset[Example]):
    def __init__(self, shapes: list[Shape], config: PointSeaConfig, seed: int) -> None:
        self.furnishings, self.config, self.seed = (
            Furnishings(shapes, config.class_names),
            config,
            seed,
        )

    @lru_cache(_ROOMS_AT_ONCE)  # noqa: B019 - a run has two of these, for its whole life
    def room(self, number: int) -> BuiltRoom:
        return BuiltRoom(self.furnishings, np.random.default_rng([self.seed, number, 0]))

    def __getitem__(self, index: int) -> Example:
        rng, config = np.random.default_rng([self.seed, index, 1]), self.config
        group, place = divmod(index, _ROOMS_AT_ONCE)
        view = self.room(group // _VIEWS_PER_ROOM * _ROOMS_AT_ONCE + place).view(rng)

        # Scans on their side teach the confidence that finds up, where up is not known.
        is_upright = rng.random() >= _WRONG_UP_SHARE
        up = UP if is_upright else np.vstack([np.eye(3)[:2], -np.eye(3)])[rng.integers(5)]
        sensor = view.sensor if rng.random() < 0.92 else None
        sample = even_sample(view.points, config.input_points)
        seen = observe_scene(
            sample, sensor, unit(up + rng.normal(0, 0.012, 3)), config.input_points
        )

        truth = _denser_nearby(view, config.output_points, rng)
        even = farthest_points_of(
            np.ascontiguousarray(truth[:4096, :3]), config.output_points // config.upsampling[-1]
        )
        truth[: len(even)] = truth[even]
        return Example(
            seen.points,
            seen.context,
            seen.frame.to_model(truth[:, :3]),
            (truth[:, 3:6] @ seen.frame.axes.T).astype(np.float32),
            truth[:, 6].astype(np.int64),
            np.float32(_SCENE_METRES / METRES_PER_UNIT),
            np.float32(is_upright),
        )


def _denser_nearby(view: RoomView, count: int, rng: Generator) -> Array:
    """By area alone, far walls would outweigh the table in front of the robot."""
    truth = rng.permutation(view.truth)
    ranges = np.linalg.norm(truth[:, :3] - view.sensor, axis=1)
    shares = np.cumsum(np.maximum(ranges, 1) ** -1.5)
    return rng.permutation(truth[np.searchsorted(shares, np.arange(count) * shares[-1] / count)])
