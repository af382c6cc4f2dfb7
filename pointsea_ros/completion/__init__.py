"""Points in, completed objects out."""

from pointsea_ros.completion.completer import Completer
from pointsea_ros.completion.result import Box, CompletedObject, Status

__all__ = ["Box", "CompletedObject", "Completer", "Status"]
