"""Writing files so that a reader, or a crash, never finds half of one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A path to write a file or a folder to, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder, path.name)
        yield partial
        if partial.is_dir() and path.exists():  # a rename cannot replace a folder
            path.replace(Path(folder, f"old-{path.name}"))
        partial.replace(path)
