"""Measures of a completion. Distances are shares of the object's longest side."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from pointsea_ros.arrays import Array, unit

Table = dict[str, dict[str, float]]  # by row, then by column


def gaps(points: Array, others: Array) -> Array:
    return KDTree(others).query(points)[0]


def f_score(errors: Array, misses: Array, threshold: float) -> float:
    """From the distances of the result to the truth, and of the truth to the result."""
    precision, recall = np.mean(errors < threshold), np.mean(misses < threshold)
    return float(2 * precision * recall / (precision + recall)) if precision else 0.0


def auroc(scores: Array, right: Array) -> float:
    """The chance that a right point scores above a wrong one."""
    positives, negatives = int(right.sum()), int((~right).sum())
    if not positives or not negatives:
        return float("nan")
    return float((rankdata(scores)[right].mean() - (positives + 1) / 2) / negatives)


def calibration_error(confidence: Array, right: Array) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def in_free_space(points: Array, scan: Array, margin: float) -> Array:
    """Marks points well in front of the three nearest rays of a scan made from the origin."""
    rays = KDTree(unit(scan))
    pitch = np.median(rays.query(rays.data, [3])[0])
    angles, near = rays.query(unit(points), 3)
    reached = np.linalg.norm(scan, axis=1)[near].min(1)
    return (angles[:, 0] < pitch) & (np.linalg.norm(points, axis=1) < reached - margin)


def bounds_overlap(points: Array, size: Array) -> float:
    """IoU of the points' 1% to 99% bounds with a box of that size at the origin."""
    low, high = np.quantile(points, (0.01, 0.99), axis=0)
    shared = np.maximum(np.minimum(high, size / 2) - np.maximum(low, -size / 2), 0).prod()
    return float(shared / ((high - low).prod() + size.prod() - shared))


def class_table(names: Sequence[str], confusion: Array) -> Table:
    """From counts by true and then predicted class: IoU and accuracy, of the classes that occur."""
    right, true, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    table = {
        name: {
            "IoU": float(100 * right[row] / (true[row] + predicted[row] - right[row])),
            "accuracy": float(100 * right[row] / true[row]),
        }
        for row, name in enumerate(names)
        if true[row]
    }
    return table | means({"mean": list(table.values())})


def means(rows: dict[str, list[dict[str, float]]]) -> Table:
    return {
        name: {column: float(np.nanmean([one[column] for one in scores])) for column in scores[0]}
        for name, scores in rows.items()
    }
