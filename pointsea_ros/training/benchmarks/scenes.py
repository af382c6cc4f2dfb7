"""SSC-PC and NYUCAD-PC, as CasFusionNet (Xu et al.) compiled them."""

from typing import ClassVar

import numpy as np
import yaml
from numpy.random import Generator

from pointsea_ros.models import Config
from pointsea_ros.models.presets import NYUCAD_CLASSES
from pointsea_ros.training.benchmarks.benchmark import (
    Benchmark,
    Item,
    Pair,
    listing,
    random_sample,
    read_points,
)

IGNORED = -1


class _Scenes(Benchmark):
    metrics = ("CD-L1",)
    first_class: ClassVar[int]
    filed_by_split: ClassVar[bool]  # or else by the kind of room

    def list_items(self) -> list[Item]:
        split = "train" if self.split == "train" else "test"
        with listing(self.folder / f"{split}_database.yaml") as text:
            scenes = [(entry["scene"], entry["scene_name"]) for entry in yaml.safe_load(text)]
        return [
            Item(kind, f"{split if self.filed_by_split else kind}/{name}") for kind, name in scenes
        ]

    def draw(self, item: Item, config: Config, rng: Generator) -> Pair:
        partial = read_points(self.folder / f"{item.source}_input.npy")
        path = self.folder / f"{item.source}_gt.npy"
        if (truth := np.load(path)).ndim != 2 or truth.shape[1] < 4:
            raise ValueError(f"{path} has no labels in its fourth column")
        labels = truth[:, 3].astype(np.int64) - self.first_class
        labels[(labels < 0) | (labels >= len(self.class_names))] = IGNORED
        points = np.ascontiguousarray(truth[:, :3], np.float32)
        return Pair(random_sample(partial, config.input_points, rng), points, labels=labels)


class SSCPC(_Scenes):
    convention = "ssc-pc"
    first_class, filed_by_split = 0, False
    class_names = (
        *("bathtub", "bed", "bookshelf", "cabinet", "ceiling", "chair", "desk", "door"),
        *("floor", "other", "sink", "sofa", "table", "toilet", "tv", "wall"),
    )


class NYUCADPC(_Scenes):
    convention = "nyucad-pc"
    first_class, filed_by_split = 1, True
    class_names = NYUCAD_CLASSES
