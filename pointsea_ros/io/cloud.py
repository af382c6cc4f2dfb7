"""A cloud as every reader gives it."""

from dataclasses import dataclass, field

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.limits import check_points

# The Earth's diameter is 1.3e7 m, so no frame on it has larger coordinates.
_LARGEST_COORDINATE = 1e8


@dataclass(frozen=True)
class Cloud:
    points: Array  # (N, 3) float32 or float64, with any misses still in place
    fields: dict[str, Array] = field(default_factory=dict)  # the other values, each (N,)
    viewpoint: Array | None = None  # (3,) the sensor's position, where the source records one

    @classmethod
    def from_columns(cls, columns: dict[str, Array], viewpoint: Array | None = None) -> "Cloud":
        if missing := [name for name in "xyz" if name not in columns]:
            raise ValueError(f"the cloud has no {', '.join(missing)} among {list(columns)}")
        check_points(columns["x"].size)
        dtype = np.result_type(np.float32, *(columns[name] for name in "xyz"))
        # Column-major, so that tests on each coordinate read contiguous memory.
        points = np.array([columns[name].ravel() for name in "xyz"], dtype).T
        magnitudes = np.abs(points)
        absurd = np.count_nonzero((magnitudes > _LARGEST_COORDINATE) & (magnitudes < np.inf))
        if absurd > 0.01 * len(points):
            raise ValueError("the coordinates are absurdly large: is the byte order or type wrong?")
        if absurd:  # a few drivers mark misses with the largest float
            points[magnitudes > _LARGEST_COORDINATE] = np.nan
        others = {k: values.ravel() for k, values in columns.items() if k not in ("x", "y", "z")}
        return cls(points, others, viewpoint)

    @classmethod
    def from_records(cls, records: Array, viewpoint: Array | None = None) -> "Cloud":
        names = records.dtype.names or ()
        return cls.from_columns({name: records[name] for name in names}, viewpoint)

    def to_records(self) -> Array:
        """A packed structured array that starts with x, y and z."""
        columns = dict(zip("xyz", self.points.T, strict=True)) | self.fields
        records = np.empty(
            len(self.points), [(k, v.dtype.newbyteorder("<")) for k, v in columns.items()]
        )
        for name, values in columns.items():
            records[name] = values
        return records


def narrowed(points: Array) -> Array:
    """float32, or float64 where float32 would be coarser than a millimetre."""
    farthest = np.float32(np.abs(points).max(initial=0))
    return points.astype(np.float32 if np.spacing(farthest) <= 1e-3 else np.float64)


def pack_rgb(colours: Array) -> Array:
    """(N, 3) bytes -> (N,) float32 whose bits are 0x00RRGGBB, as PCL and RViz expect."""
    red, green, blue = colours.astype(np.uint32).T
    return (red << 16 | green << 8 | blue).view(np.float32)


def unpack_rgb(packed: Array) -> Array:
    return (packed.view(np.uint32)[:, None] >> np.array([16, 8, 0], np.uint32)).astype(np.uint8)
