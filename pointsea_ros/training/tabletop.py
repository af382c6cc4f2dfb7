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


@dataclass(frozen=True)
class TableScene:
    points: Array  # (H, W, 3) float32 in the camera's optical frame, NaN for a miss
    instances: Array  # (H, W): 0 for the table and for misses, then one id for each object
    camera_pose: Array  # (4, 4) in the world, where z is up and the table top is z = 0
    intrinsics: Array  # (3, 3)
    meshes: list[Mesh]  # by id, in the world


def table_scene(seed: int, width: int = 640, height: int = 480, degrees: float = 0) -> TableScene:
    """The seed picks the objects. The camera has gone `degrees` around the table."""
    rng = np.random.default_rng(seed)
    meshes = [box((-0.3, -0.45, -0.02), (0.3, 0.45, 0))]
    for thing, (x, y) in zip(_THINGS, _PLACES, strict=True):
        cosine, sine = unit(rng.standard_normal(2))
        heading = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
        meshes.append(thing(rng).transformed(heading).moved((x, y, 0)))

    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    camera = np.array([-0.7 * cosine, -0.7 * sine, 0.5])
    forward, right = unit(np.array([0, 0, 0.05]) - camera), np.array([sine, -cosine, 0])
    pose = np.eye(4)
    pose[:3] = np.stack([right, np.cross(forward, right), forward, camera], 1)
    rows, columns = np.indices((height, width)).reshape(2, -1)
    focal, middle = 0.9 * width, np.array([width - 1, height - 1]) / 2
    intrinsics = np.array([[focal, 0, middle[0]], [0, focal, middle[1]], [0, 0, 1]])
    rays = (np.stack([columns, rows], 1) - middle) / focal

    nearness = []
    for mesh in meshes:
        x, y, z = ((mesh.vertices - camera) @ pose[:3, :3]).T
        nearness.append(first_hits(np.stack([x / z, y / z, 1 / z], 1), mesh.faces, rays)[0])
    nearest = np.max(nearness, axis=0)
    depth = np.where(nearest > 0, 1 / nearest, np.nan)
    depth += 0.0015 * depth**2 * rng.standard_normal(len(depth))
    points = (np.c_[rays, np.ones(len(rays))] * depth[:, None]).astype(np.float32)
    instances = np.argmax(nearness, axis=0).reshape(height, width)
    return TableScene(points.reshape(height, width, 3), instances, pose, intrinsics, meshes)
