"""PCN: eight rendered views of each shape to train on, and one to test."""

import json

from numpy.random import Generator

from pointsea_ros.models import Config
from pointsea_ros.training.benchmarks.benchmark import (
    Benchmark,
    Item,
    Pair,
    listing,
    mirrored,
    random_sample,
    read_points,
)
from pointsea_ros.training.benchmarks.synsets import category_of

_TRAINING_VIEWS = 8


class PCN(Benchmark):
    convention = "pcn"
    metrics = ("CD-L1", "DCD", "F1")

    def list_items(self) -> list[Item]:
        """Those of the list in the folder. The download comes without one, and holds no others."""
        lists = [self.folder / name for name in ("PCN.json", "ShapeNet.json")]
        if found := next((path for path in lists if path.exists()), None):
            with listing(found) as text:
                by_synset = {c["taxonomy_id"]: c.get(self.split, ()) for c in json.loads(text)}
            shapes = [(synset, name) for synset, names in by_synset.items() for name in names]
        else:
            paths = sorted(self.folder.glob(f"{self.split}/complete/*/[!.]*.pcd"))
            shapes = [(path.parent.name, path.stem) for path in paths]
        return [Item(category_of(synset), f"{synset}/{name}") for synset, name in shapes]

    def draw(self, item: Item, config: Config, rng: Generator) -> Pair:
        root, is_training = self.folder / self.split, self.split == "train"
        view = rng.integers(_TRAINING_VIEWS) if is_training else 0
        partial = read_points(root / f"partial/{item.source}/{view:02}.pcd")
        truth = read_points(root / f"complete/{item.source}.pcd")
        pair = Pair(random_sample(partial, config.input_points, rng), truth)
        return mirrored(pair, rng) if is_training else pair
