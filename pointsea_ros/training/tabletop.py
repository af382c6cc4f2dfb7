"""A generated table scene, as a depth camera with a segmenter would give it."""

from dataclasses import dataclass

import numpy as np

from pointsea_ros.arrays import Array, unit
from pointsea_ros.training.families import handheld
from pointsea_ros.training.meshes import Mesh
from pointsea_ros.training.raycast import first_hits
from pointsea_ros.training.solids import box

_THINGS = (handheld.carton, handheld.mug, handheld.bottle, handheld.bowl, handheld.can)
_PLACES = ((0.12, 0.24), (-0.13, 0.12), (0.13, -0.03), (-0.1, -0.17), (0.12, -0.27))
_CAMERA = np.array([-0.7, 0.0, 0.5])


@dataclass(frozen=True)
class TableScene:
    points: Array  # (H, W, 3) float32 in the camera's optical frame, NaN for a miss
    instances: Array  # (H, W): 0 for the table and for misses, then one id for each object
    camera_pose: Array  # (4, 4) in the world, where z is up and the table top is z = 0
    meshes: list[Mesh]  # by id, in the world


def table_scene(seed: int, width: int = 640, height: int = 480) -> TableScene:
    rng = np.random.default_rng(seed)
    meshes = [box((-0.3, -0.45, -0.02), (0.3, 0.45, 0))]
    for thing, (x, y) in zip(_THINGS, _PLACES, strict=True):
        cosine, sine = unit(rng.standard_normal(2))
        heading = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
        meshes.append(thing(rng).transformed(heading).moved((x, y, 0)))

    forward, right = unit(np.array([0, 0, 0.05]) - _CAMERA), np.array([0.0, -1, 0])
    pose = np.eye(4)
    pose[:3] = np.stack([right, np.cross(forward, right), forward, _CAMERA], 1)
    rows, columns = np.indices((height, width)).reshape(2, -1)
    rays = np.stack([columns - (width - 1) / 2, rows - (height - 1) / 2], 1) / (0.9 * width)

    nearness = []
    for mesh in meshes:
        x, y, z = ((mesh.vertices - _CAMERA) @ pose[:3, :3]).T
        nearness.append(first_hits(np.stack([x / z, y / z, 1 / z], 1), mesh.faces, rays)[0])
    nearest = np.max(nearness, axis=0)
    depth = np.where(nearest > 0, 1 / nearest, np.nan)
    depth += 0.0015 * depth**2 * rng.standard_normal(len(depth))
    points = (np.c_[rays, np.ones(len(rays))] * depth[:, None]).astype(np.float32)
    instances = np.argmax(nearness, axis=0).reshape(height, width)
    return TableScene(points.reshape(height, width, 3), instances, pose, meshes)
