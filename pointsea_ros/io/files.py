"""Reads and writes cloud files, by their extension."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointsea_ros.files import atomic_path
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.limits import check_file_size, check_points
from pointsea_ros.io.pcd import read_pcd, write_pcd
from pointsea_ros.io.ply import read_ply, write_ply
from pointsea_ros.io.text import read_text, write_text


class Format(NamedTuple):
    read: Callable[[Path], Cloud]
    write: Callable[[Path, Cloud], None]


def read_cloud(path: Path) -> Cloud:
    read = format_of(path).read
    try:
        check_file_size(path)
        return read(path)
    except (ValueError, EOFError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def write_cloud(path: Path, cloud: Cloud) -> None:
    write = format_of(path).write
    with atomic_path(path) as partial:
        write(partial, cloud)


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path} does not end in one of {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def _read_npy(path: Path) -> Cloud:
    try:  # mapped, so that a header cannot claim more than the file holds
        array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"it is truncated, or not an array of numbers ({error})") from error
    if array.dtype.names:
        check_points(array.size)
        return Cloud.from_records(np.array(array))
    if array.ndim == 2 and array.shape[0] == 3 and array.shape[1] > 16:
        array = array.T
    if array.ndim < 2 or not 3 <= array.shape[-1] <= 16 or array.dtype.kind not in "fiu":
        raise ValueError(f"it is {array.shape} {array.dtype}, not (N, 3) coordinates")
    return Cloud.from_columns({name: array[..., index] for index, name in enumerate("xyz")})


def _write_npy(path: Path, cloud: Cloud) -> None:
    with path.open("wb") as file:
        np.save(file, np.ascontiguousarray(cloud.points))


def _read_kitti(path: Path) -> Cloud:
    layout = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
    size = path.stat().st_size
    if not size or size % layout.itemsize:
        raise ValueError("it is truncated, or not KITTI's four float32 values for each point")
    check_points(size // layout.itemsize)
    return Cloud.from_records(np.fromfile(path, layout))


def _write_kitti(path: Path, cloud: Cloud) -> None:
    if cloud.points.dtype != np.float32:
        raise ValueError("KITTI's float32 cannot hold these coordinates: write PCD, PLY or npy")
    np.pad(cloud.points, ((0, 0), (0, 1))).astype("<f4").tofile(path)


FORMATS = {
    ".pcd": Format(read_pcd, write_pcd),
    ".ply": Format(read_ply, write_ply),
    ".npy": Format(_read_npy, _write_npy),
    ".bin": Format(_read_kitti, _write_kitti),
} | dict.fromkeys((".xyz", ".pts", ".csv", ".txt"), Format(read_text, write_text))
