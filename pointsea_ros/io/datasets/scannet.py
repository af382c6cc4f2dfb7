"""ScanNet: `.sens` streams and exported frames."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.datasets.depth_frames import DepthFrame, depth_sequence, read_depth_png
from pointsea_ros.io.datasets.scannet_labels import ScanNetLabels
from pointsea_ros.io.datasets.sequence import DataSequence, numbered

_SENS_VERSION = 4
_RAW, _ZLIB = 0, 1
# Four matrices, two codecs, the colour and depth sizes, the depth shift and the count of frames.
_HEADER, _FRAME = struct.Struct("<64f2i4IfQ"), struct.Struct("<16f4Q")
_DEPTH_SIZE = np.array([640, 480])


def read_scannet(path: Path) -> DataSequence | None:
    """A `.sens` file, or a scan's folder. None for anything else."""
    streams = [path] if path.suffix.lower() == ".sens" else sorted(path.glob("*.sens"))
    if len(streams) == 1:
        return _sens(streams[0])
    if (path / "intrinsic/intrinsic_depth.txt").exists():
        return _exported(path)
    return None


def _sens(path: Path) -> DataSequence:
    def take(file: BinaryIO, size: int) -> bytes:
        if file.tell() + size > length:
            raise ValueError(f"{path} is truncated")
        return file.read(size)

    length = path.stat().st_size
    with path.open("rb") as file:
        version, name_length = struct.unpack("<IQ", take(file, 12))
        if version != _SENS_VERSION:
            raise ValueError(f"{path} is not a version {_SENS_VERSION} .sens file")
        take(file, name_length)
        *matrices, _, codec, _, _, width, height, shift, count = _HEADER.unpack(
            take(file, _HEADER.size)
        )
        first_frame = file.tell()
    if codec not in (_RAW, _ZLIB):
        raise ValueError(f"{path} has occi-coded depth: only raw and zlib can be read")
    intrinsics = np.reshape(matrices, (4, 4, 4))[2, :3, :3]

    def frames() -> Iterator[DepthFrame]:
        with path.open("rb") as file:
            file.seek(first_frame)
            for number in range(count):
                *pose, _, microseconds, colour_size, size = _FRAME.unpack(take(file, _FRAME.size))
                file.seek(min(colour_size, length), 1)
                try:
                    content = (
                        zlib.decompress(take(file, size)) if codec == _ZLIB else take(file, size)
                    )
                except zlib.error as error:
                    raise ValueError(f"frame {number} of {path} is damaged") from error
                depth = np.frombuffer(content, "<u2").reshape(height, width) * (1000 / shift)
                millimetres = np.where(depth < 65535, depth.round(), 0).astype(np.uint16)
                yield DepthFrame(
                    number, millimetres, intrinsics, np.reshape(pose, (4, 4)), 1000 * microseconds
                )

    return depth_sequence(frames, count, labels=ScanNetLabels.find(path.parent))


def _exported(folder: Path) -> DataSequence:
    images = numbered(folder.glob("depth/*.png"))
    intrinsics = np.loadtxt(folder / "intrinsic/intrinsic_depth.txt")[:3, :3]

    def frames() -> Iterator[DepthFrame]:
        for image in images:
            depth, pose = read_depth_png(image), np.loadtxt(folder / "pose" / f"{image.stem}.txt")
            yield DepthFrame(int(image.stem), depth, _rescaled(intrinsics, depth.shape), pose)

    return depth_sequence(frames, len(images), labels=ScanNetLabels.find(folder))


def _rescaled(intrinsics: Array, shape: tuple[int, ...]) -> Array:
    """The exporter resizes the images, but leaves the intrinsics as they were."""
    if np.abs(2 * intrinsics[:2, 2] / _DEPTH_SIZE - 1).max() > 0.1:
        return intrinsics
    return np.diag([*(shape[::-1] / _DEPTH_SIZE), 1]) @ intrinsics
