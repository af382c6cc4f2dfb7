"""The most that one cloud may hold: far above real use, and checked before any allocation."""

from pathlib import Path

MOST_POINTS = 50_000_000
MOST_FILE_BYTES = 2 << 30


def check_points(count: int) -> None:
    if count > MOST_POINTS:
        raise ValueError(f"it has {count:,} points, and the limit is {MOST_POINTS:,}")


def check_file_size(path: Path) -> None:
    if (size := path.stat().st_size) > MOST_FILE_BYTES:
        raise ValueError(f"it has {size:,} bytes, and the limit is {MOST_FILE_BYTES:,}")
