"""Depth frames with poses: what ScanNet's readers share, and a plain folder of them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointsea_ros.arrays import Array, axes_around, unit
from pointsea_ros.io.datasets.scannet_labels import ScanNetLabels
from pointsea_ros.io.datasets.sequence import LINK_IN_OPTICAL, START, DataSequence, Sweep, numbered
from pointsea_ros.io.depth import in_metres, read_png, unproject

_PERIOD = 10**9 / 30


class DepthFrame(NamedTuple):
    number: int
    millimetres: Array  # (H, W) uint16
    intrinsics: Array  # (3, 3)
    pose: Array | None  # (4, 4) of the optical frame in a world whose z is up; not finite if lost
    stamp: int = 0  # 0 where the source has no times


def depth_sequence(
    frames: Callable[[], Iterator[DepthFrame]],
    length: int,
    has_poses: bool = True,
    labels: ScanNetLabels | None = None,
) -> DataSequence:
    def sweeps() -> Iterator[Sweep]:
        for number, depth, intrinsics, pose, stamp in frames():
            pose = pose if pose is not None and np.isfinite(pose).all() else None
            yield Sweep(
                stamp=stamp or START + round(number * _PERIOD),
                pose=None if pose is None else pose @ LINK_IN_OPTICAL,
                depth=depth,
                intrinsics=intrinsics,
                labels=partial(labels, number, depth.shape, pose) if labels else None,
            )

    names = labels.class_names if labels else ()
    return DataSequence(sweeps, length, "camera_depth_optical_frame", True, has_poses, None, names)


def read_depth_png(path: Path) -> Array:
    try:
        depth = read_png(path)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    if depth.ndim != 2 or depth.itemsize < 2:
        raise ValueError(f"{path} is not a 16-bit depth image in millimetres")
    return depth.astype(np.uint16)


def read_depth_frames(folder: Path) -> DataSequence | None:
    """`NAME.depth.png` with `NAME.pose.txt`, or `depth/NAME.png` with `pose/NAME.txt`."""
    images = numbered(folder.glob("*depth.png"))
    pose_files = [image.with_name(image.name.replace("depth.png", "pose.txt")) for image in images]
    if not images:
        images = numbered(folder.glob("depth/*.png"))
        pose_files = [folder / "pose" / f"{image.stem}.txt" for image in images]
    if not images:
        return None
    # 3DMatch keeps one such file above all of a scene's sequences.
    found = [*sorted(folder.glob("*intrinsics*.txt")), *folder.parent.glob("camera-intrinsics.txt")]
    if not found:
        raise FileNotFoundError(f"{folder} has depth images, but no 3 x 3 matrix in intrinsics.txt")
    intrinsics = np.loadtxt(found[0], ndmin=2)[:3, :3]
    poses = [np.loadtxt(path).reshape(4, 4) if path.exists() else None for path in pose_files]
    posed = [
        (i, p) for i, p in zip(images, poses, strict=True) if p is not None and np.isfinite(p).all()
    ]
    level = _levelling(posed[:: len(posed) // 8 + 1], intrinsics) if posed else np.eye(4)

    def frames() -> Iterator[DepthFrame]:
        for number, (image, pose) in enumerate(zip(images, poses, strict=True)):
            yield DepthFrame(
                number, read_depth_png(image), intrinsics, None if pose is None else level @ pose
            )

    return depth_sequence(frames, len(images), has_poses=bool(posed))


def _levelling(frames: list[tuple[Path, Array]], intrinsics: Array) -> Array:
    """Turns the poses' world, which is often just the first camera's frame, so that z is up.

    Up is the commonest normal of the surfaces that face the top of the picture: floors and tables.
    """
    normals = []
    for image, pose in frames:
        depth = in_metres(read_depth_png(image))
        grid = unproject(depth, intrinsics).reshape(*depth.shape, 3)[::12, ::12]
        facing = unit(np.cross(grid[1:, :-1] - grid[:-1, :-1], grid[:-1, 1:] - grid[:-1, :-1]))
        normals.append(facing[np.isfinite(facing[..., 0])] @ pose[:3, :3].T)
    up = unit(-np.mean([pose[:3, 1] for _, pose in frames], axis=0))
    candidates = np.concatenate(normals)
    for degrees in (50, 30, 15, 10, 10):
        if len(near := candidates[candidates @ up > np.cos(np.radians(degrees))]):
            up = unit(near.mean(0))
    level = np.eye(4)
    if up[2] < np.cos(np.radians(3)):  # a world that is level already stays as it is
        level[:3, :3] = axes_around(up)
    return level
