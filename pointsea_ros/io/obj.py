"""Wavefront OBJ files of named meshes."""

from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.files import atomic_path


def write_obj(path: Path, meshes: dict[str, tuple[Array, Array]]) -> None:
    """Each mesh is its vertices and its triangles."""
    with atomic_path(path) as partial, partial.open("w") as file:
        first = 1
        for name, (vertices, triangles) in meshes.items():
            file.write(f"o {name}\n")
            np.savetxt(file, vertices, "v %.6f %.6f %.6f")
            np.savetxt(file, triangles + first, "f %d %d %d")
            first += len(vertices)
