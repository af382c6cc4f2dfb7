"""PCD files. The Python readers that exist refuse, or crash on, padding fields with `COUNT 0`."""

import io
import re
from math import prod
from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.limits import check_points

_DATA_LINE = re.compile(rb"^DATA[ \t]+(\w+)[ \t]*\r?\n", re.MULTILINE)
_LZF_BEST_RATIO = 100


def read_pcd(path: Path) -> Cloud:
    content = path.read_bytes()
    data_line = _DATA_LINE.search(content)
    if not data_line:
        raise ValueError("it has no PCD header")
    lines = content[: data_line.start()].decode("utf-8-sig", "replace").splitlines()
    header = {words[0]: words[1:] for words in map(str.split, lines) if words}
    try:
        names, kinds, sizes = header["FIELDS"], header["TYPE"], header["SIZE"]
        repeats = map(int, header.get("COUNT", ["1"] * len(names)))
        count = prod(map(int, header.get("POINTS") or header["WIDTH"] + header["HEIGHT"]))
        layout = np.dtype(
            [
                (f"_{index}" if name == "_" else name, f"<{kind.lower()}{size}", (repeat,))
                for index, (name, kind, size, repeat) in enumerate(
                    zip(names, kinds, sizes, repeats, strict=True)
                )
            ]
        )
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"its PCD header is incomplete or inconsistent ({error})") from error

    check_points(count)
    encoding, body = data_line[1].decode().lower(), content[data_line.end() :]
    if encoding not in _DECODERS:
        raise ValueError(f"its encoding '{encoding}' is not one of {', '.join(_DECODERS)}")
    columns = _DECODERS[encoding](body, layout, count) if count else _binary(b"", layout, 0)
    viewpoint = np.array(header.get("VIEWPOINT", [])[:3], float)
    single = {k: v[:, 0] for k, v in columns.items() if v.shape[1] == 1 and not k.startswith("_")}
    return Cloud.from_columns(single, viewpoint if viewpoint.any() else None)


def write_pcd(path: Path, cloud: Cloud) -> None:
    records = cloud.to_records()
    names = records.dtype.names or ()
    types = [records.dtype[name] for name in names]
    header = {
        "VERSION": [0.7],
        "FIELDS": names,
        "SIZE": [kind.itemsize for kind in types],
        "TYPE": [kind.kind.upper() for kind in types],
        "COUNT": [1] * len(names),
        "WIDTH": [len(records)],
        "HEIGHT": [1],
        "VIEWPOINT": [*(np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint), 1, 0, 0, 0],
        "POINTS": [len(records)],
        "DATA": ["binary"],
    }
    text = "".join(f"{key} {' '.join(map(str, values))}\n" for key, values in header.items())
    path.write_bytes(text.encode() + records.tobytes())


def _unpadded(layout: np.dtype) -> np.dtype:
    """PCL leaves padding fields out of ascii and compressed data."""
    return np.dtype([(name, layout[name]) for name in layout.names or () if name[0] != "_"])


def _require(found: int, count: int) -> None:
    if found < count:
        raise ValueError(f"it is truncated: it has {found:,} of its {count:,} points")


def _binary(body: bytes, layout: np.dtype, count: int) -> dict[str, Array]:
    _require(len(body) // layout.itemsize, count)
    records = np.frombuffer(body, layout, count)
    return {name: records[name] for name in layout.names or ()}


def _compressed(body: bytes, layout: np.dtype, count: int) -> dict[str, Array]:
    import lzf  # a machine that only trains does without it

    packed_size, size = (int.from_bytes(body[at : at + 4], "little") for at in (0, 4))
    if len(body) < 8 + packed_size or not 0 < size <= _LZF_BEST_RATIO * packed_size:
        raise ValueError("it is truncated: its compressed data is shorter than it says")
    if size > count * layout.itemsize:
        raise ValueError("its compressed data is longer than its header describes")
    data = lzf.decompress(body[8 : 8 + packed_size], size) or b""
    if len(data) != count * layout.itemsize:
        layout = _unpadded(layout)
    _require(len(data) // layout.itemsize, count)
    # Each field's values lie together.
    fields = dict(layout.fields or {})
    return {k: np.frombuffer(data, v[0], count, v[1] * count) for k, v in fields.items()}


def _ascii(body: bytes, layout: np.dtype, count: int) -> dict[str, Array]:
    _require(len(body.strip()), count)
    table = np.loadtxt(io.BytesIO(body), ndmin=2)
    _require(len(table), count)
    for candidate in (layout, _unpadded(layout)):
        names = candidate.names or ()
        ends = np.cumsum([candidate[name].shape[0] for name in names])
        if ends[-1] == table.shape[1]:
            columns = dict(zip(names, np.split(table, ends[:-1], axis=1), strict=True))
            # Coordinates keep every digit that was written, whatever size the header claims.
            return {
                k: v if k in ("x", "y", "z") else v.astype(layout[k].base)
                for k, v in columns.items()
            }
    raise ValueError(f"its rows have {table.shape[1]} values, which its header does not describe")


_DECODERS = {"ascii": _ascii, "binary": _binary, "binary_compressed": _compressed}
