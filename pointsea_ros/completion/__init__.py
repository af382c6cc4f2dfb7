"""Points in, completed objects or scenes out."""

from pointsea_ros.completion.box import Box
from pointsea_ros.completion.completer import Completer
from pointsea_ros.completion.mesh import ObjectMesh
from pointsea_ros.completion.result import CompletedObject, Status
from pointsea_ros.completion.scene import CompletedScene, SceneCompleter

__all__ = [
    "Box",
    "CompletedObject",
    "CompletedScene",
    "Completer",
    "ObjectMesh",
    "SceneCompleter",
    "Status",
]
