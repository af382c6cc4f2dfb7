"""ShapeNet-55/34 and Projected-ShapeNet. The folder is that of the lists: 55, 34 or unseen 21."""

from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pointsea_ros.arrays import Array, unit
from pointsea_ros.models import Config
from pointsea_ros.training.benchmarks.benchmark import (
    Benchmark,
    Item,
    Pair,
    even_sample,
    in_unit_sphere,
    listing,
    mirrored,
    random_sample,
    read_points,
)
from pointsea_ros.training.benchmarks.synsets import category_of

_REMOVED_SHARES = {"S": 0.25, "M": 0.5, "H": 0.75}
_CORNERS = np.array(list(product((1, -1), repeat=3)))
_PROJECTED_VIEWS = 16


class _Listed(Benchmark):
    def list_items(self) -> list[Item]:
        with listing(self.folder / ("train.txt" if self.split == "train" else "test.txt")) as text:
            names = [Path(line).stem for line in text.split()]
        return [Item(category_of(name.partition("-")[0]), name) for name in names]

    def beside_lists(self, name: str) -> Path:
        for parent in (self.folder, self.folder.absolute().parent):
            if (parent / name).is_dir():
                return parent / name
        raise FileNotFoundError(f"there is no {name} in {self.folder}, or beside it")

    def whole(self, item: Item) -> Array:
        return read_points(self.beside_lists("shapenet_pc") / f"{item.source}.npy")


class ShapeNet55(_Listed):
    convention = "shapenet55"
    metrics = ("CD-L2", "DCD", "F1")
    crops = True

    def draw(self, item: Item, config: Config, rng: Generator) -> Pair:
        truth = in_unit_sphere(self.whole(item))
        removed = int(rng.integers(len(truth) // 4, 3 * len(truth) // 4, endpoint=True))
        partial, missing = _cut(truth, unit(rng.standard_normal(3)), removed, config)
        return Pair(partial, truth, random_sample(missing, 3 * len(truth) // 4, rng))

    def tests(self, item: Item, config: Config, rng: Generator) -> dict[str, list[Pair]]:
        truth = in_unit_sphere(self.whole(item))
        return {
            level: [
                Pair(_cut(truth, c, int(share * len(truth)), config)[0], truth) for c in _CORNERS
            ]
            for level, share in _REMOVED_SHARES.items()
        }


def _cut(truth: Array, viewpoint: Array, removed: int, config: Config) -> tuple[Array, Array]:
    """The input, and the points nearest the viewpoint, which it lacks."""
    ordered = truth[np.argsort(np.linalg.norm(truth - viewpoint, axis=1))]
    return even_sample(ordered[removed:], config.input_points), ordered[:removed]


class ProjectedShapeNet(_Listed):
    convention = "projected"
    metrics = ("CD-L1", "F1")

    def draw(self, item: Item, config: Config, rng: Generator) -> Pair:
        is_training = self.split == "train"
        view = rng.integers(_PROJECTED_VIEWS) if is_training else 0
        folder = self.beside_lists("projected_partial_noise") / item.source.replace("-", "/", 1)
        partial = read_points(folder / f"models/{view}.pcd")
        pair = Pair(random_sample(partial, config.input_points, rng), self.whole(item))
        return mirrored(pair, rng) if is_training else pair
