"""What completion buys a gripper: valid antipodal grasps, and a better centre."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from pointsea_ros.arrays import Array
from pointsea_ros.completion import Completer
from pointsea_ros.training.evaluation import baselines
from pointsea_ros.training.evaluation.metrics import Table, means
from pointsea_ros.training.evaluation.scan_sets import FrozenScan, read_scans

_OPENING, _PAD_RADIUS, _CLEARANCE = 0.085, 0.004, 0.01  # metres
_FRICTION_COSINE = np.cos(np.arctan(0.5))
_CANDIDATES, _PROPOSALS = 300, 20


def score_grasps(completer: Completer, path: Path) -> dict[str, Table]:
    """Every method's cloud goes through the same planner. Centres are means of the surface."""
    rows: dict[str, list[dict[str, float]]] = defaultdict(list)
    for scan in (scan for scan in read_scans(path) if scan.group == "tabletop"):
        result = completer.complete(scan.points, up=scan.up)
        clouds = {
            "partial cloud": baselines.scan_with_normals(scan.points),
            "convex hull": baselines.convex_hull(baselines.without_strays(scan.points)),
            "extruded hull": baselines.extruded_hull(scan.points, scan.up),
            "model": (result.points, result.normals),
            "true shape": (scan.truth, scan.normals),
        }
        for method, (points, normals) in clouds.items():
            valid = [is_valid(*grasp, scan) for grasp in propose(points, normals)]
            error = np.linalg.norm(points.mean(0) - scan.truth.mean(0))
            scores = {
                "valid grasps": np.mean(valid) if valid else np.nan,
                "a valid one": any(valid),
            }
            rows[method].append({**scores, "centre error, mm": 1000 * error})  # type: ignore[dict-item]
    if not rows:
        raise ValueError(f"{path} has no tabletop scans")
    return {"grasps": means(rows)}


def propose(points: Array, normals: Array) -> list[tuple[Array, Array]]:
    """Pairs of contacts: the most antipodal of those found by closing along a point's normal."""
    grasps = []
    for index in np.random.default_rng(0).choice(len(points), _CANDIDATES):
        rows, along = _on_line(points, points[index], -normals[index])
        first, second = rows[along.argmin()], rows[along.argmax()]
        quality = min(normals[first] @ normals[index], -normals[second] @ normals[index])
        if quality > _FRICTION_COSINE and 0 < np.ptp(along) < _OPENING:
            grasps.append(
                (quality, points[index] - np.outer([along.min(), along.max()], normals[index]))
            )
    grasps.sort(key=lambda grasp: -grasp[0])
    return [(contacts[0], contacts[1]) for _, contacts in grasps[:_PROPOSALS]]


def is_valid(first: Array, second: Array, scan: FrozenScan) -> bool:
    """Fingers opened just beyond the contacts clear the true shape, and close without slipping."""
    width = np.linalg.norm(second - first)
    axis = (second - first) / width
    rows, along = _on_line(scan.truth, first, axis)
    if len(rows) < 2 or along.min() < -_CLEARANCE or along.max() > width + _CLEARANCE:
        return False
    near, far = scan.normals[rows[[along.argmin(), along.argmax()]]] @ axis
    return bool(min(-near, far) > _FRICTION_COSINE)


def _on_line(points: Array, origin: Array, axis: Array) -> tuple[Array, Array]:
    """The points that a finger pad would sweep, and how far along the axis each is."""
    offsets = points - origin
    along = offsets @ axis
    rows = np.flatnonzero(np.einsum("nd,nd->n", offsets, offsets) - along**2 < _PAD_RADIUS**2)
    return rows, along[rows]
