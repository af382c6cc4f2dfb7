"""Clouds as tables of text: xyz, pts and CSV."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from pointsea_ros.io.cloud import Cloud

# In order of precedence: a file with semicolons or tabs may have commas for decimal points.
_SEPARATORS = (";", "\t", None, ",")
_BLANK = re.compile(r'[\s,;"]*(#.*)?')
_COORDINATE_NAME = re.compile(r"(?:points?|pos|position)?[_.: ]?([xyz])(?: ?[(\[]m[)\]]|_m)?")


def read_text(path: Path) -> Cloud:
    """Columns are named by a header line that has x, y and z; otherwise those come first."""
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    layouts = ((i, s) for i, line in enumerate(lines) for s in _SEPARATORS if _is_row(line, s))
    start, separator = next(layouts, (None, None))
    if start is None:
        raise ValueError("no line of it has three numbers")

    width = len(_cells(lines[start], separator))
    above = [_names(line, separator) for line in lines[:start] if line.strip(' \t,;"')]
    named = [names for names in above if {"x", "y", "z"} <= set(names)]
    if named and len(named[-1]) != width:
        raise ValueError(
            f"its header names {len(named[-1])} columns, and line {start + 1} has {width}"
        )
    if (
        above
        and not named
        and width > 3
        and len(above[-1]) == width
        and "#" not in lines[start - 1]
    ):
        raise ValueError(f"its columns {above[-1]} do not say which are x, y and z, in metres")
    names = named[-1] if named else ["x", "y", "z"]

    rows = (line for line in lines[start:] if not _BLANK.fullmatch(line))
    if separator != ",":
        rows = (line.replace(",", ".") for line in rows)
    numeric = [i for i, cell in enumerate(_cells(lines[start], separator)) if _is_number(cell)]
    # The last column is always read, so that a row which was cut short is noticed.
    table = np.loadtxt(rows, delimiter=separator, quotechar='"', usecols=numeric, ndmin=2)
    columns = zip(numeric, table.T, strict=True)
    return Cloud.from_columns({names[i]: values for i, values in columns if i < len(names)})


def write_text(path: Path, cloud: Cloud) -> None:
    """CSV has a header and every field but the packed colour; the others have x, y and z."""
    digits = "%.9g" if cloud.points.dtype == np.float32 else "%.15g"
    if path.suffix.lower() != ".csv":
        np.savetxt(path, cloud.points, digits)
        return
    fields = {name: values for name, values in cloud.fields.items() if name != "rgb"}
    formats = [digits] * 3 + ["%.6g" if v.dtype.kind == "f" else "%d" for v in fields.values()]
    table = np.column_stack([cloud.points, *fields.values()])
    np.savetxt(path, table, formats, ",", header=",".join(chain("xyz", fields)), comments="")


def _cells(line: str, separator: str | None) -> list[str]:
    return [cell.strip().strip('"') for cell in line.rstrip(" \t;,").split(separator)]


def _names(line: str, separator: str | None) -> list[str]:
    cells = _cells(line.lower().lstrip("#/ "), separator)
    return [match[1] if (match := _COORDINATE_NAME.fullmatch(cell)) else cell for cell in cells]


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return not cell.endswith(",")


def _is_row(line: str, separator: str | None) -> bool:
    return not _BLANK.fullmatch(line) and sum(map(_is_number, _cells(line, separator))) >= 3
