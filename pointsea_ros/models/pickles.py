"""Reads what `torch.save` wrote, without running any of it."""

from pathlib import Path
from typing import Any

import torch


def read_tensors(path: Path, what: str) -> Any:
    with path.open("rb") as file:
        try:
            return torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # a damaged archive fails in any number of ways
            raise ValueError(f"{path} is not a whole {what} of plain tensors") from error
