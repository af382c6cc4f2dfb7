"""The message factory for rclpy."""

from array import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from pointsea_ros.io.messages import Messages


@cache
def message_class(kind: str) -> Any:
    """By `package/Name` or `package/msg/Name`."""
    package, *_, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def make(kind: str, **fields: Any) -> Any:
    if "data" in fields:  # any other type is checked byte by byte
        fields["data"] = array("B", fields["data"])
    if isinstance(fields.get("d"), np.ndarray):
        fields["d"] = fields["d"].tolist()
    return message_class(kind)(**fields)


build = Messages(make)
