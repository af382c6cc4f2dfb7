"""What every benchmark is: a list of shapes, and a protocol that makes pairs of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import yaml
from numpy.random import Generator
from torch.utils.data import Dataset

from pointsea_ros.arrays import Array
from pointsea_ros.io.files import read_cloud
from pointsea_ros.models import Config
from pointsea_ros.models.config import Convention
from pointsea_ros.ops.cpu import farthest_points_of


class Pair(NamedTuple):
    """Arrays for one shape, or tensors for a batch."""

    partial: Any  # (input_points, 3)
    truth: Any  # (M, 3)
    missing: Any = np.empty((0, 3), np.float32)  # what a crop took away
    labels: Any = np.empty(0, np.int64)  # (M,) for a scene


@dataclass(frozen=True)
class Item:
    category: str
    source: Any  # whatever the benchmark needs to read the shape


class Benchmark(ABC):
    convention: ClassVar[Convention]
    metrics: ClassVar[tuple[str, ...]]  # the columns of the paper's table
    class_names: ClassVar[tuple[str, ...]] = ()
    crops: ClassVar[bool] = False  # pairs say what is missing

    def __init__(self, folder: Path, split: str) -> None:
        """`split` is train, val or test. A set with no val validates on test, as its papers do."""
        if not folder.is_dir():
            raise FileNotFoundError(f"{folder} is not a folder")
        self.folder, self.split = folder, split
        self.items = self.list_items()
        if not self.items:
            raise ValueError(f"{folder} has no {split} shapes in {type(self).__name__}'s layout")

    @classmethod
    def check(cls, config: Config) -> None:
        if not config.convention:
            raise ValueError("this model makes its own frame from a scan, so no benchmark suits it")
        if config.class_names != cls.class_names:
            ours, theirs = len(config.class_names), len(cls.class_names)
            raise ValueError(f"the model's {ours} classes are not this benchmark's {theirs}")

    @abstractmethod
    def list_items(self) -> list[Item]: ...

    @abstractmethod
    def draw(self, item: Item, config: Config, rng: Generator) -> Pair:
        """A pair to learn from, with the protocol's randomness."""

    def tests(self, item: Item, config: Config, rng: Generator) -> dict[str, list[Pair]]:
        """The pairs that the protocol scores, by difficulty."""
        return {"": [self.draw(item, config, rng)]}


class Pairs(Dataset[Pair]):
    """Epoch after shuffled epoch. A pair depends on the seed and its index, and nothing else."""

    def __init__(self, benchmark: Benchmark, config: Config, seed: int) -> None:
        self.benchmark, self.config, self.seed = benchmark, config, seed

    def __getitem__(self, index: int) -> Pair:
        items = self.benchmark.items
        epoch, place = divmod(index, len(items))
        item = items[_shuffled(len(items), self.seed, epoch)[place]]
        return self.benchmark.draw(item, self.config, np.random.default_rng([self.seed, index, 1]))


@lru_cache(4)
def _shuffled(count: int, seed: int, epoch: int) -> Array:
    return np.random.default_rng([seed, epoch, 0]).permutation(count)


@contextmanager
def listing(path: Path) -> Iterator[str]:
    """The text of a data set's list. What goes wrong in parsing it is blamed on the file."""
    try:
        yield path.read_text("utf-8-sig")
    except (ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise ValueError(f"{path} is not the list that this benchmark has ({error})") from error


def read_points(path: Path) -> Array:
    points = np.ascontiguousarray(read_cloud(path).points, np.float32)
    if not len(points) or not np.isfinite(points).all():
        raise ValueError(f"{path} is empty, or has points that are not finite")
    return points


def in_unit_sphere(points: Array) -> Array:
    centred = points - points.mean(0)
    return centred / np.linalg.norm(centred, axis=1).max()


def random_sample(points: Array, count: int, rng: Generator) -> Array:
    """A short cloud is repeated, in its own order."""
    return np.resize(points if len(points) <= count else rng.permutation(points), (count, 3))


def even_sample(points: Array, count: int) -> Array:
    return np.resize(points[farthest_points_of(points, min(count, len(points)))], (count, 3))


def mirrored(pair: Pair, rng: Generator) -> Pair:
    """In x and in z, each half of the time."""
    signs = np.array([rng.choice((-1, 1)), 1, rng.choice((-1, 1))], np.float32)
    return Pair(pair.partial * signs, pair.truth * signs)
