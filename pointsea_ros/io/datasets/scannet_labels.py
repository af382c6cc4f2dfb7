"""ScanNet's instance labels: the projected images where a scan has them, or else its mesh's."""

import json
import zipfile
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.io.depth import resized
from pointsea_ros.io.files import read_cloud

_STRUCTURE = ("wall", "floor", "ceiling")
_MESH_REACH_METRES = 0.05


class ScanNetLabels:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._images = _images(folder, "instance")
        aggregation = _shortest(folder, "*.aggregation.json")
        self._groups = json.loads(aggregation.read_bytes())["segGroups"] if aggregation else []
        names = [group["label"].replace(",", " ") for group in self._groups]
        self.class_names = ("background", *sorted(set(names) - set(_STRUCTURE)))
        # By instance id. Walls and floors are no objects; an id that is not listed has no class.
        self._is_object, self._classes = np.ones(1 << 16, bool), np.zeros(1 << 16, int)
        for group, name in zip(self._groups, names, strict=True):
            if name in _STRUCTURE:
                self._is_object[group["objectId"] + 1] = False
            else:
                self._classes[group["objectId"] + 1] = self.class_names.index(name)

    @classmethod
    def find(cls, folder: Path) -> "ScanNetLabels | None":
        labels = cls(folder)
        has_mesh = labels._groups and _shortest(folder, "*_vh_clean_2*.segs.json")
        return labels if labels._images or has_mesh else None

    def __call__(
        self, number: int, shape: tuple[int, ...], pose: Array | None, points: Array
    ) -> tuple[Array, Array]:
        """The instance and class of each of a frame's points."""
        instances = np.zeros(len(points), int)
        if self._images:
            with (self._images / f"{number}.png").open("rb") as file:
                instances = resized(np.array(Image.open(file)), shape).ravel()
        elif pose is not None:
            tree, by_vertex = self._mesh
            valid = np.isfinite(points[:, 2])
            world = points[valid] @ pose[:3, :3].T + pose[:3, 3]
            nearest = tree.query(world, distance_upper_bound=_MESH_REACH_METRES, workers=-1)[1]
            instances[valid] = by_vertex[nearest]
        return instances * self._is_object[instances], self._classes[instances]

    @cached_property
    def _mesh(self) -> tuple[KDTree, Array]:
        """The vertices, and each one's instance, with a last 0 for "no vertex near"."""
        segments_file = _shortest(self._folder, "*_vh_clean_2*.segs.json")
        mesh_file = _shortest(self._folder, "*_vh_clean_2*.ply")
        if not mesh_file or not segments_file:
            raise FileNotFoundError(f"{self._folder} has 3D labels, but no _vh_clean_2.ply")
        segments = np.array(json.loads(segments_file.read_bytes())["segIndices"])
        instances = np.zeros(len(segments) + 1, int)
        for group in self._groups:
            instances[:-1][np.isin(segments, group["segments"])] = group["objectId"] + 1
        return KDTree(read_cloud(mesh_file).points), instances


def _shortest(folder: Path, pattern: str) -> Path | None:
    """A scan's variants of a file have longer names than the file itself."""
    return min(folder.glob(pattern), key=lambda path: len(path.name), default=None)


def _images(folder: Path, kind: str) -> Path | zipfile.Path | None:
    """The filtered projections if there are any, unpacked or still zipped."""
    for name in (f"{kind}-filt", kind):
        if unpacked := next(
            (p for p in (folder / name, *folder.glob(f"*_2d-{name}/{name}")) if p.is_dir()), None
        ):
            return unpacked
        if archive := _shortest(folder, f"*_2d-{name}.zip"):
            if not zipfile.is_zipfile(archive):
                raise ValueError(f"{archive} is not a whole zip file")
            return zipfile.Path(archive, f"{name}/")
    return None
