"""PLY files, in ascii or either byte order."""

from pathlib import Path

import numpy as np

from pointsea_ros.io.cloud import Cloud, unpack_rgb

_NAMES = {"normal_x": "nx", "normal_y": "ny", "normal_z": "nz"}
_TYPES = {"u1": "uchar", "i4": "int", "u4": "uint", "f4": "float", "f8": "double"}


def read_ply(path: Path) -> Cloud:
    from trimesh.exchange.ply import load_ply  # slow to import, and no other format needs it

    try:
        with path.open("rb") as file:
            loaded = load_ply(file, fix_texture=False, skip_materials=True)
        vertices = loaded["metadata"]["_ply_raw"]["vertex"]
        if not vertices["length"]:
            return Cloud(np.empty((0, 3), np.float32))
        columns = {name: np.asarray(vertices["data"][name]) for name in vertices["properties"]}
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise ValueError(f"it is truncated, or not a PLY file of points ({error})") from error
    columns = {
        k: v for k, v in columns.items() if v.size == vertices["length"] and v.dtype.kind in "fiu"
    }
    if not columns or ("x" in vertices["properties"] and "x" not in columns):
        raise ValueError(f"it is truncated: it does not have its {vertices['length']:,} points")
    return Cloud.from_columns(columns)


def write_ply(path: Path, cloud: Cloud) -> None:
    fields = {_NAMES.get(name, name): values for name, values in cloud.fields.items()}
    if "rgb" in fields:
        fields |= zip(("red", "green", "blue"), unpack_rgb(fields.pop("rgb")).T, strict=True)
    records = Cloud(cloud.points, fields).to_records()
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(records)}",
        *(f"property {_TYPES[entry[1][1:]]} {entry[0]}" for entry in records.dtype.descr),
        "end_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + records.tobytes())
