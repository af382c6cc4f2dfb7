"""Clouds as tables of text: xyz, pts and CSV."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.limits import check_points

# In order of precedence: a file with semicolons or tabs may have commas for decimal points.
_SEPARATORS = (";", "\t", None, ",")
_BLANK = re.compile(r'[\s,;"]*(#(?![A-Z/0]+[!?]?(?:[,;\t]|$)).*)?')  # a comment, but not #N/A
_MISSING = re.compile(r"|NA|N/A|NULL|None|#[A-Z/0]+[!?]?", re.IGNORECASE)
_COORDINATE_NAME = re.compile(r"(?:points?|pos|position)?[_.: ]?([xyz])(?: ?[(\[]m[)\]]|_m)?")


def read_text(path: Path) -> Cloud:
    """Columns are named by a header line that has x, y and z; otherwise those come first."""
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    check_points(len(lines))
    layouts = ((i, s) for i, line in enumerate(lines) for s in _SEPARATORS if _is_row(line, s))
    start, separator = next(layouts, (None, None))
    if start is None:
        raise ValueError("no line of it has three numbers")
    first = _cells(lines[start], separator)
    names = _column_names(lines[:start], separator, len(first))
    used = {
        name: i
        for i, name in enumerate(names)
        if name in ("x", "y", "z") or (name and _is_number(first[i]))
    }
    if len(first) > len(names) and _is_number(first[-1]):  # so that a row cut short is noticed
        used["_last"] = len(first) - 1

    rows = [line for line in lines[start:] if not _BLANK.fullmatch(line)]
    table = np.loadtxt(
        rows,
        delimiter=separator,
        comments=None,
        quotechar='"',
        usecols=list(used.values()),
        converters=_number,
        encoding=None,  # or numpy 1 gives the converter bytes
        ndmin=2,
    )
    return Cloud.from_columns({k: v for k, v in zip(used, table.T, strict=True) if k != "_last"})


def _column_names(above: list[str], separator: str | None, width: int) -> list[str]:
    titles = [line for line in above if line.strip(' \t,;"')]
    for names in (_names(line, separator) for line in reversed(titles)):
        if {"x", "y", "z"} <= set(names):
            if any(names[width:]) or (len(names) < width and not separator):
                raise ValueError(
                    f"its header names {len(names)} columns, and its rows have {width}"
                )
            return names[:width]
    if titles and "#" not in titles[-1] and len(_names(titles[-1], separator)) == width > 3:
        raise ValueError(f"its columns '{titles[-1]}' do not say which are x, y and z, in metres")
    return ["x", "y", "z"]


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
    return [cell.strip().strip('"') for cell in line.split(separator)]


def _names(line: str, separator: str | None) -> list[str]:
    cells = _cells(line.lower().lstrip("#/ "), separator)
    return [match[1] if (match := _COORDINATE_NAME.fullmatch(cell)) else cell for cell in cells]


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        if _MISSING.fullmatch(cell.strip()):  # as pandas, R and spreadsheets write a miss
            return np.nan
        raise


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return not cell.endswith(",")


def _is_row(line: str, separator: str | None) -> bool:
    """A row of nothing but misses does not count: it could be a spreadsheet's padded title."""
    numbers = [cell for cell in _cells(line, separator) if _is_number(cell)]
    digits = sum(any(map(str.isdigit, cell)) for cell in numbers)
    return not _BLANK.fullmatch(line) and len(numbers) >= 3 and digits >= 2
