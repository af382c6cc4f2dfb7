"""Scores on frozen scans whose whole surfaces are known, and on KITTI's labelled cars."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.completion import CompletedObject, Completer
from pointsea_ros.completion.result import TOLERANCE
from pointsea_ros.io.datasets.kitti_labels import read_object_labels
from pointsea_ros.io.files import read_cloud
from pointsea_ros.training.evaluation import metrics
from pointsea_ros.training.evaluation.baselines import extruded_hull
from pointsea_ros.training.evaluation.metrics import Table, gaps, means

_FEWEST_CAR_POINTS = 30


class FrozenScan(NamedTuple):
    """In the sensor's frame."""

    group: str
    points: Array
    up: Array
    truth: Array
    normals: Array
    size: float


def read_scans(path: Path) -> Iterator[FrozenScan]:
    with np.load(path) as archive:
        data = dict(archive)
    needed = {"points", "offsets", "shape", "pose", "up", "truth", "truth_normals", "group", "size"}
    if missing := needed - set(data):
        raise ValueError(f"{path} is no set of scans: it lacks {', '.join(sorted(missing))}")
    clouds = np.split(data["points"], data["offsets"][1:-1])
    for points, shape, pose, up in zip(
        clouds, data["shape"], data["pose"], data["up"], strict=True
    ):
        truth, normals = (data[key][shape] @ pose[:3, :3].T for key in ("truth", "truth_normals"))
        group, size = str(data["group"][shape]), float(data["size"][shape])
        yield FrozenScan(group, points, up, truth + pose[:3, 3], normals, size)


def score_scans(completer: Completer, path: Path) -> dict[str, Table]:
    """A table for each group of scans, and one of how far the model can be trusted."""
    rows: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    checks: dict[str, list[Array]] = defaultdict(list)
    for scan in read_scans(path):
        result = completer.complete(scan.points, up=scan.up)
        checks[scan.group].append(_check_predicted_points(scan, result))
        unseen = gaps(scan.truth, scan.points) > TOLERANCE * scan.size
        for method, points in _methods(completer, scan.points, scan.up, result).items():
            errors, misses = (
                gaps(points, scan.truth) / scan.size,
                gaps(scan.truth, points) / scan.size,
            )
            scores = {
                "CD": 500 * (errors.mean() + misses.mean()),
                "F": metrics.f_score(errors, misses, TOLERANCE),
                "unseen": 1000 * misses[unseen].mean() if unseen.any() else np.nan,
            }
            rows[scan.group][method].append(scores)
    tables = {group: means(methods) for group, methods in rows.items()}
    return tables | {"trust": {group: _trust(np.hstack(parts)) for group, parts in checks.items()}}


def score_kitti(completer: Completer, folder: Path) -> dict[str, Table]:
    """How well each completed car fills its labelled box, which the model is not shown."""
    rows: dict[str, list[dict[str, float]]] = defaultdict(list)
    up = np.array([0.0, 0, 1])
    for labels in sorted(folder.glob("label_2/*.txt")):
        scan = read_cloud(folder / "velodyne" / f"{labels.stem}.bin").points
        for box in read_object_labels(labels, folder / "calib" / labels.name):
            points = scan[box.contains(scan)]
            if box.kind == "Car" and len(points) >= _FEWEST_CAR_POINTS:
                methods = _methods(completer, points, up, completer.complete(points, up=up))
                for method, cloud in methods.items():
                    rows[method].append(
                        {"IoU": metrics.bounds_overlap(box.to_own_frame(cloud), box.size)}
                    )
    if not rows:
        raise ValueError(f"{folder} has no labelled cars in KITTI's object layout")
    return {f"{len(rows['input'])} cars": means(rows)}


def _methods(
    completer: Completer, points: Array, up: Array, result: CompletedObject
) -> dict[str, Array]:
    return {
        "input": points,
        "extruded hull": extruded_hull(points, up)[0],
        "model": result.points,
        "model, no up": completer.complete(points).points,
        "model, no up or sensor": completer.complete(points, sensor=None).points,
    }


def _check_predicted_points(scan: FrozenScan, result: CompletedObject) -> Array:
    """(4, M): each one's confidence, and whether it is right, outward, or in free space."""
    predicted, margin = ~result.observed, TOLERANCE * scan.size
    points = result.points[predicted]
    errors, nearest = KDTree(scan.truth).query(points)
    outward = np.einsum("nd,nd->n", result.normals[predicted], scan.normals[nearest]) > 0.5
    free = metrics.in_free_space(points, scan.points, margin)
    return np.array([result.confidence[predicted], errors < margin, outward, free])


def _trust(checks: Array) -> dict[str, float]:
    confidence, right, outward, free = checks
    return {
        "AUROC": metrics.auroc(confidence, right > 0),
        "calibration error": metrics.calibration_error(confidence, right),
        "normals within 60°": float(outward.mean()),
        "in free space": float(free.mean()),
    }
