"""Real scans have no truth, so each result is scored by its most similar reference shape (MMD)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from pointsea_ros.completion import Box
from pointsea_ros.completion.convention import canonical_frame
from pointsea_ros.io.datasets.kitti_labels import read_corners
from pointsea_ros.io.files import FORMATS
from pointsea_ros.models import Config, Network
from pointsea_ros.training import team
from pointsea_ros.training.benchmarks import Benchmark
from pointsea_ros.training.benchmarks.benchmark import random_sample, read_points
from pointsea_ros.training.evaluation.cloud_metrics import minimal_matching_distance
from pointsea_ros.training.evaluation.metrics import Table
from pointsea_ros.training.evaluation.protocols import own_share


@torch.inference_mode()
def score_real_scans(
    network: Network, folder: Path, references: Sequence[Path]
) -> dict[str, Table]:
    """`folder` has the papers' KITTI cars with their boxes, or clouds in the model's convention."""
    Benchmark.check(network.config)
    shapes = [read_points(path) for place in references for path in _clouds(place)]
    if len({len(shape) for shape in shapes}) > 1:
        raise ValueError("the reference shapes differ in length")
    targets, device = torch.from_numpy(np.stack(shapes)), next(network.parameters()).device

    has_boxes = (folder / "bboxes").is_dir()
    distances = []
    for index, path in own_share(_clouds(folder / "cars" if has_boxes else folder)):
        box = folder / "bboxes" / f"{path.stem}.txt" if has_boxes else None
        partial = torch.from_numpy(_input(path, box, network.config, index)).to(device)
        result = network(partial[None])[-1][0]
        distances.append((index, float(minimal_matching_distance(result, targets))))
    values = [distance for _, distance in sorted(team.pooled(distances))]
    return {"real scans": {f"{len(values):,} scans": {"MMD": 1000 * float(np.mean(values))}}}


def _input(path: Path, box: Path | None, config: Config, seed: int) -> np.ndarray:
    points = read_points(path)
    if box:
        label = read_corners(box)
        frame = canonical_frame(Box(label.centre, label.rotation, label.size), config.convention)
        points = frame.to_model(points)
    return random_sample(points, config.input_points, np.random.default_rng(seed))


def _clouds(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in FORMATS)
    if not paths:
        raise ValueError(f"{folder} has no cloud files")
    return paths
