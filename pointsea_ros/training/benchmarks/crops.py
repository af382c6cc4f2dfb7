"""3DPCTN's protocol (section 4.1): a sphere around one of the shape's points is cut out."""

import json
from abc import abstractmethod
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array
from pointsea_ros.models import Config
from pointsea_ros.training.benchmarks.benchmark import (
    Benchmark,
    Item,
    Pair,
    in_unit_sphere,
    listing,
    random_sample,
    read_points,
)
from pointsea_ros.training.meshes import load_meshes

SWEPT_RADII = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55)  # section 4.3
_RADIUS = 0.35
_LEFT_OUT = {"earphone", "knife", "rocket"}  # of ShapeNet-Part's sixteen categories
_MESH_POINTS, _MESH_TESTS = 4096, 8


class SphericalCrops(Benchmark):
    convention = "shapenet-part"
    metrics = ("CD-L2", "EMD")
    crops = True
    tests_per_shape = 1
    radii: tuple[float, ...] = (_RADIUS,)  # to test with

    @abstractmethod
    def whole(self, item: Item) -> Array: ...

    def draw(self, item: Item, config: Config, rng: Generator) -> Pair:
        return _cropped(self.whole(item), (_RADIUS,), config.input_points, rng)[0]

    def tests(self, item: Item, config: Config, rng: Generator) -> dict[str, list[Pair]]:
        shape, count = self.whole(item), config.input_points
        draws = [_cropped(shape, self.radii, count, rng) for _ in range(self.tests_per_shape)]
        by_radius = zip(self.radii, zip(*draws, strict=True), strict=True)
        return {f"r={radius}": list(pairs) for radius, pairs in by_radius}


def _cropped(shape: Array, radii: tuple[float, ...], count: int, rng: Generator) -> list[Pair]:
    truth = random_sample(in_unit_sphere(shape), count, rng)
    distances = np.linalg.norm(truth - rng.choice(truth), axis=1)
    return [
        Pair(
            random_sample(truth[distances > radius], count, rng),
            truth,
            random_sample(truth[distances <= radius], count // 2, rng),
        )
        for radius in radii
    ]


class ShapeNetPart(SphericalCrops):
    def list_items(self) -> list[Item]:
        with listing(self.folder / "synsetoffset2category.txt") as text:
            rows = filter(None, map(str.split, text.lower().splitlines()))
            names = {synset: name for name, synset in rows}
        with listing(
            self.folder / f"train_test_split/shuffled_{self.split}_file_list.json"
        ) as text:
            shapes = [entry.split("/")[-2:] for entry in json.loads(text)]
        return [
            Item(names[synset], self.folder / synset / "points" / f"{name}.pts")
            for synset, name in shapes
            if synset in names and names[synset] not in _LEFT_OUT
        ]

    def whole(self, item: Item) -> Array:
        return read_points(item.source)


class MeshCrops(SphericalCrops):
    """The same protocol on a packed corpus of meshes, for those without ShapeNet."""

    tests_per_shape = _MESH_TESTS

    def list_items(self) -> list[Item]:
        if not (self.folder / "meshes.npz").exists():
            raise ValueError(f"{self.folder} is no packed corpus, so nothing in it is held out")
        self._meshes = load_meshes(self.folder, split="train" if self.split == "train" else "val")
        return [Item(mesh.category, index) for index, mesh in enumerate(self._meshes)]

    @lru_cache(None)  # noqa: B019 - a run has two of these, for its whole life
    def whole(self, item: Item) -> Array:
        points, _ = self._meshes[item.source].sample(_MESH_POINTS, np.random.default_rng(0))
        return points[:, [0, 2, 1]].astype(np.float32)  # y is up
