"""A header that claims too much is refused, before anything is allocated for it."""

import io
import struct
import zlib
from types import SimpleNamespace

import numpy as np
import pytest

from pointsea_ros.io.depth import decode_depth
from pointsea_ros.io.files import read_cloud
from pointsea_ros.io.pointcloud2 import Field, decode

PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS {}\nDATA {}\n"
PLY = "ply\nformat {} 1.0\nelement vertex 90000000000\n{}end_header\n1 2 3\n"
PROPERTIES = "".join(f"property float {name}\n" for name in "xyz")


def npy(shape):
    content = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        content, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return content.getvalue() + bytes(12)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *(
            ("a.pcd", PCD.format(10**11, how).encode(), "the limit is 50,000,000")
            for how in ("ascii", "binary")
        ),
        (
            "a.pcd",
            PCD.format(2, "binary_compressed").encode() + struct.pack("<II", 9, 800) + bytes(9),
            "longer than",
        ),
        *(
            ("a.ply", PLY.format(how, PROPERTIES).encode(), "truncated")
            for how in ("ascii", "binary_big_endian")
        ),
        ("a.npy", npy((10**11, 3)), "truncated"),
    ],
)
def test_a_files_claim(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_cloud(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("a.csv", 3 << 30, "limit is 2,147,483,648"), ("a.bin", 1 << 30, "limit is 50,000,000")],
)
def test_a_vast_file(tmp_path, name, size, message):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    with pytest.raises(ValueError, match=message):
        read_cloud(tmp_path / name)


def test_a_vast_cloud():
    count, fields = 60_000_000, [Field(name, 0, 1) for name in "xyz"]
    sizes = {"width": count, "height": 1, "point_step": 1, "row_step": count}
    with pytest.raises(ValueError, match="60,000,000 points"):
        decode(SimpleNamespace(fields=fields, data=bytes(count), is_bigendian=False, **sizes))


@pytest.mark.parametrize("side", [8000, 60_000])
def test_a_small_png_of_a_vast_image(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 0, 0, 0, 0))
    content = bytes(12) + b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT")
    with pytest.raises(ValueError, match="limit"):
        decode_depth(SimpleNamespace(format="16UC1; compressedDepth", data=content))
