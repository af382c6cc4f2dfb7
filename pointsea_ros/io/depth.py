"""Depth images and instance masks, from duck-typed messages."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from pointsea_ros.arrays import Array
from pointsea_ros.io.limits import check_points

_PIXELS = {
    **dict.fromkeys(("mono8", "8UC1"), "u1"),
    **dict.fromkeys(("mono16", "16UC1"), "u2"),
    **dict.fromkeys(("rgb8", "bgr8"), "3u1"),
    "16SC1": "i2",
    "32SC1": "i4",
    "32FC1": "f4",
}
_COMPRESSED_DEPTH_HEADER = 12  # an int32 format, and the two float32 that quantised inverse depth


def decode_depth(message: Any) -> Array:
    """An Image, or a compressedDepth CompressedImage -> (H, W) float32 metres, NaN for a miss."""
    pixels = _decompressed(message) if hasattr(message, "format") else _pixels(message)
    if pixels.dtype.str[1:] not in ("u2", "f4"):
        raise ValueError(f"a depth image must be 16UC1 or 32FC1, not {message.encoding}")
    return in_metres(pixels)


def in_metres(depth: Array) -> Array:
    """Integers are millimetres (REP 118), of which 0 and 65,535 are misses."""
    if depth.dtype.kind == "f":
        return np.where((depth > 0) & (depth < np.inf), depth, np.nan).astype(np.float32)
    return np.where((depth > 0) & (depth < 65535), depth * np.float32(0.001), np.float32(np.nan))


def decode_mask(message: Any) -> Array:
    """An Image of ids, or of one colour for each object -> (H, W) int32."""
    pixels = _pixels(message)
    if pixels.ndim == 3:
        return pixels @ np.array([1 << 16, 1 << 8, 1], np.int32)
    return np.nan_to_num(pixels).astype(np.int32)


def resized(labels: Array, shape: tuple[int, ...]) -> Array:
    """Nearest-neighbour resizing, for masks made at another resolution of the same picture."""
    if abs(labels.shape[0] * shape[1] / (labels.shape[1] * shape[0]) - 1) > 0.02:
        raise ValueError(
            f"a {labels.shape[1]} x {labels.shape[0]} mask is not a picture of the same view as "
            f"{shape[1]} x {shape[0]} depth: use depth that is aligned to the colour image"
        )
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(labels.shape, shape, strict=True)
    )
    return labels[rows][:, columns]


def intrinsics_of(info: Any, shape: tuple[int, ...]) -> Array:
    """The (3, 3) matrix of a CameraInfo, for a rectified image of that shape."""
    projection = np.reshape(info.p, (3, 4))[:, :3]
    matrix = np.array(projection if projection[0, 0] else np.reshape(info.k, (3, 3)))
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError("the camera info has no focal length: the camera is not calibrated")
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    width, height = (info.roi.width or info.width, info.roi.height or info.height) // binning
    if (height, width) != shape:
        raise ValueError(
            f"the depth image is {shape[1]} x {shape[0]}, but its camera info is for "
            f"{width} x {height}: is it another stream's?"
        )
    matrix[:2, 2] -= info.roi.x_offset, info.roi.y_offset
    matrix[:2] /= binning[:, None]
    return matrix


def unproject(depth: Array, intrinsics: Array) -> Array:
    """(H, W) metres -> (H W, 3) float32 points in the optical frame, row by row."""
    (fx, _, cx), (_, fy, cy) = intrinsics[:2].tolist()
    rows, columns = (np.arange(side, dtype=np.float32) for side in depth.shape)
    planes = depth * ((columns - cx) / fx), depth * ((rows[:, None] - cy) / fy), depth
    return np.array(planes, np.float32).reshape(3, -1).T


def read_png(file: Path | BinaryIO) -> Array:
    try:
        with Image.open(file) as image:
            check_points(image.width * image.height)
            return np.array(image)
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from error


def _pixels(image: Any) -> Array:
    if image.encoding not in _PIXELS:
        raise ValueError(
            f"the image's encoding '{image.encoding}' is not one of {', '.join(_PIXELS)}"
        )
    check_points(image.width * image.height)
    pixel = np.dtype((">" if image.is_bigendian else "<") + _PIXELS[image.encoding])
    step, spare = divmod(len(image.data), max(image.height, 1))
    if spare or not 0 < image.width * pixel.itemsize <= step:
        raise ValueError(
            f"the image has {len(image.data):,} bytes, which does not fit "
            f"{image.width} x {image.height} pixels of {image.encoding}"
        )
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, step)
    packed = np.ascontiguousarray(rows[:, : image.width * pixel.itemsize])
    return packed.view(pixel.base).reshape(image.height, image.width, *pixel.shape)


def _decompressed(message: Any) -> Array:
    if "compressedDepth" not in message.format or "rvl" in message.format:
        raise ValueError(f"'{message.format}' is not compressedDepth with its default png format")
    content = bytes(message.data)
    try:
        pixels = read_png(io.BytesIO(content[_COMPRESSED_DEPTH_HEADER:])).astype(np.uint16)
    except OSError as error:
        raise ValueError("the compressedDepth image holds no whole PNG") from error
    if not message.format.startswith("32FC1"):
        return pixels
    scale, offset = np.frombuffer(content, "<f4", 2, 4)
    return scale / np.where(pixels, pixels - offset, np.float32(np.nan))
