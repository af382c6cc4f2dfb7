"""Training meshes: the packed corpus, or any folder of mesh files."""

import csv
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array, unit

MESH_SUFFIXES = {".obj", ".ply", ".stl", ".off", ".glb", ".gltf"}
_PLAUSIBLE_METRES = (0.005, 30.0)


@dataclass(frozen=True)
class Mesh:
    """In metres, with z up. Winding is not trusted, and inner faces are allowed."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    category: str = "other"

    @cached_property
    def size(self) -> float:
        return float(np.ptp(self.vertices, axis=0).max())

    def face_normals(self, faces: Array | slice = slice(None)) -> Array:
        """Each as long as twice its triangle's area."""
        a, b, c = self.vertices[self.faces[faces].T]
        return np.cross(b - a, c - a)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Random points by area, and their normals, which may face either way."""
        crosses = self.face_normals()
        areas = np.linalg.norm(crosses, axis=1)
        faces = rng.choice(len(areas), count, p=areas / areas.sum())
        weights = rng.dirichlet((1, 1, 1), count)
        return np.einsum("nk,nkd->nd", weights, self.vertices[self.faces[faces]]), unit(
            crosses[faces]
        )

    def moved(self, offset: Array | tuple[float, float, float]) -> "Mesh":
        return replace(self, vertices=self.vertices + offset)

    def transformed(self, matrix: Array) -> "Mesh":
        return replace(self, vertices=self.vertices @ matrix.T)

    def standing(self) -> "Mesh":
        """Centred on the z axis, with its lowest point at z = 0."""
        columns = np.ascontiguousarray(self.vertices.T)
        low, high = columns.min(1), columns.max(1)
        return self.moved((-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, -low[2]))


def load_meshes(
    folder: Path, scale: float = 1.0, y_up: bool = False, split: str = "train"
) -> list[Mesh]:
    """A packed corpus's `split`, or all of a plain folder, where a category is a folder's name."""
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is not a folder of meshes")
    if (folder / "meshes.npz").exists():
        return _packed(folder, split)
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in MESH_SUFFIXES)
    if not paths:
        raise ValueError(f"{folder} has no meshes ({', '.join(sorted(MESH_SUFFIXES))})")
    return [_from_file(path, scale, y_up) for path in paths]


def _packed(folder: Path, split: str) -> list[Mesh]:
    with np.load(folder / "meshes.npz") as packed:
        vertices = np.split(packed["vertices"].astype(float), packed["vertex_offsets"][1:-1])
        faces = np.split(packed["faces"].astype(np.int32), packed["face_offsets"][1:-1])
    rows = csv.DictReader((folder / "index.csv").read_text("utf-8-sig").splitlines())
    return [
        Mesh(mesh_vertices, mesh_faces, row["category"])
        for mesh_vertices, mesh_faces, row in zip(vertices, faces, rows, strict=True)
        if row["split"] == split
    ]


def _from_file(path: Path, scale: float, y_up: bool) -> Mesh:
    import trimesh  # only folders of files need it

    try:
        loaded = trimesh.load_mesh(path, skip_materials=True)
    except Exception as error:  # each of trimesh's parsers fails in its own way
        raise ValueError(f"{path} is not a readable mesh: {error}") from error
    if loaded.area <= 0:
        raise ValueError(f"{path} has no triangles")
    mesh = Mesh(np.array(loaded.vertices) * scale, loaded.faces.astype(np.int32), path.parent.name)
    if y_up or path.suffix.lower() in {".glb", ".gltf"}:  # glTF specifies y up
        mesh = mesh.transformed(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]))
    if not _PLAUSIBLE_METRES[0] <= mesh.size <= _PLAUSIBLE_METRES[1]:
        raise ValueError(
            f"{path} is {mesh.size:.3g} m across. Meshes are read in metres: "
            "for millimetres, pass --mesh-scale 0.001"
        )
    return mesh.standing()
