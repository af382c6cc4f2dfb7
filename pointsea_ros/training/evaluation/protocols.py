"""Scores a network on a benchmark, as in the papers' tables. A team shares out the shapes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from rich.console import Console
from rich.progress import track
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.utils.data import default_collate

from pointsea_ros.models import Network, PointSea
from pointsea_ros.training import team
from pointsea_ros.training.benchmarks import Benchmark, Pair
from pointsea_ros.training.benchmarks.scenes import IGNORED
from pointsea_ros.training.evaluation.cloud_metrics import MEASURES, Comparison
from pointsea_ros.training.evaluation.metrics import Table, class_table, means

Item = TypeVar("Item")


class ViewNoise(NamedTuple):
    """Standard deviations, as in PointSea's table 9."""

    distance: float
    degrees: float


@torch.inference_mode()
def score_benchmark(
    network: Network, benchmark: Benchmark, noise: ViewNoise | None = None
) -> dict[str, Table]:
    """In float32. With several difficulties, the first measure also has a column for each."""
    benchmark.check(network.config)
    device, classes = next(network.parameters()).device, len(benchmark.class_names)
    confusion = torch.zeros(classes**2, dtype=torch.long)
    scored = []
    for index, item in own_share(benchmark.items):
        rng, results, inputs = np.random.default_rng(index), {}, {}
        for level, pairs in benchmark.tests(item, network.config, rng).items():
            pair = Pair(*(tensor.to(device) for tensor in default_collate(pairs)))
            with _perturbed(network, noise, rng):
                prediction = network.predict(pair.partial)
            results[level] = Comparison(prediction.stages[-1], pair.truth)
            inputs[level] = Comparison(pair.partial, pair.truth)
            if classes:
                true = pair.labels.gather(1, results[level].nearest_true)
                cells = (true * classes + prediction.class_logits[-1].argmax(-1))[true != IGNORED]
                confusion += torch.bincount(cells.cpu(), minlength=classes**2)
        scores = (_scores(comparisons, benchmark.metrics) for comparisons in (results, inputs))
        scored.append((index, item.category, *scores))

    _, categories, of_results, of_inputs = zip(*sorted(team.pooled(scored)), strict=True)
    by_category = defaultdict(list)
    for category, row in zip(categories, of_results, strict=True):
        by_category[category].append(row)
    table = means(dict(sorted(by_category.items())))
    overall = {
        "mean of shapes": list(of_results),
        "mean of categories": list(table.values()),
        "the input, by shapes": list(of_inputs),
    }
    tables = {"shape": table | means(overall)}
    if classes:
        counts = team.total(confusion).view(classes, classes).numpy()
        tables["classes"] = class_table(benchmark.class_names, counts)
    return tables


def own_share(items: Sequence[Item]) -> Iterable[tuple[int, Item]]:
    numbered = list(enumerate(items))[team.rank() :: team.size()]
    console = Console(stderr=True)
    hidden = not (team.leads() and console.is_terminal)
    return track(numbered, "Scoring", console=console, transient=True, disable=hidden)


def _scores(by_level: dict[str, Comparison], names: Sequence[str]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for name in names:
        measure, factor = MEASURES[name]
        values = {level: factor * float(measure(c).mean()) for level, c in by_level.items()}
        if len(values) > 1 and name == names[0]:
            scores |= {f"{name} {level}": value for level, value in values.items()}
        scores[name] = float(np.mean(list(values.values())))
    return scores


@contextmanager
def _perturbed(network: Network, noise: ViewNoise | None, rng: Generator) -> Iterator[None]:
    if noise is None:
        yield
        return
    if not isinstance(network, PointSea) or network.config.projection == "none":
        raise ValueError("this model has no views to perturb")
    svfnet = network.svfnet
    views, distances = svfnet.views, svfnet.distances

    def drawn(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(views)

    turns = Rotation.from_euler("xyz", rng.normal(0, noise.degrees, (len(views), 3)), degrees=True)
    svfnet.views = drawn(turns.as_matrix()) @ views
    svfnet.distances = (distances + drawn(rng.normal(0, noise.distance, len(views)))).clamp(
        min=0.01
    )
    try:
        yield
    finally:
        svfnet.views, svfnet.distances = views, distances
