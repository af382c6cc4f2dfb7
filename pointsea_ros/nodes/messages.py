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
    for name, value in fields.items():  # any type but `array` is checked element by element
        if isinstance(value, bytes) and name == "data":
            fields[name] = array("B", value)
        elif isinstance(value, np.ndarray) and name in ("data", "d"):
            fields[name] = array(value.dtype.char, value.tobytes())
    return message_class(kind)(**fields)


build = Messages(make)
