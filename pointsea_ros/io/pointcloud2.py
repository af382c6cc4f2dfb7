"""PointCloud2 bytes. Messages are duck-typed, so rclpy's and a bag reader's both serve."""

from typing import Any, NamedTuple

import numpy as np

from pointsea_ros.io.cloud import Cloud

_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
_DATATYPES = {name: number for number, name in _TYPES.items()}


class Field(NamedTuple):
    name: str
    offset: int
    datatype: int


class Packed(NamedTuple):
    """The body of an unorganised, little-endian PointCloud2."""

    fields: list[Field]
    width: int
    point_step: int
    data: bytes


def decode(message: Any) -> Cloud:
    """The message's points, and its other fields as stored: a packed colour keeps its bits."""
    width, height, point_step = message.width, message.height, message.point_step
    if not width * height:
        return Cloud(np.empty((0, 3), np.float32))
    strides = _row_step(message), point_step
    columns = {}
    for field in message.fields:
        if field.datatype not in _TYPES:
            continue
        dtype = np.dtype((">" if message.is_bigendian else "<") + _TYPES[field.datatype])
        if field.offset + dtype.itemsize > point_step:
            raise ValueError(f"field '{field.name}' ends beyond the point_step of {point_step}")
        columns[field.name] = np.ndarray(
            (height, width), dtype, message.data, field.offset, strides
        )
    return Cloud.from_columns(columns)


def encode(cloud: Cloud) -> Packed:
    records = cloud.to_records()
    layout = (records.dtype.fields or {}).items()
    fields = [Field(name, entry[1], _DATATYPES[entry[0].str[1:]]) for name, entry in layout]
    return Packed(fields, len(records), records.itemsize, records.tobytes())


def _row_step(message: Any) -> int:
    """Real padding is honoured; a zero or stale `row_step` is repaired if the length fits."""
    length, unpadded = len(message.data), message.width * message.point_step
    if length == unpadded * message.height:
        return unpadded
    if message.row_step >= unpadded and length == message.row_step * message.height:
        return message.row_step
    raise ValueError(
        f"the cloud has {length:,} bytes, which does not fit {message.width} x {message.height} "
        f"points with point_step {message.point_step} and row_step {message.row_step}"
    )
