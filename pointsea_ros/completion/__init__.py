"""Points in, completed objects out."""

from pointsea_ros.completion.box import Box
from pointsea_ros.completion.completer import Completer
from pointsea_ros.completion.mesh import ObjectMesh
from pointsea_ros.completion.result import CompletedObject, Status

__all__ = ["Box", "CompletedObject", "Completer", "ObjectMesh", "Status"]
