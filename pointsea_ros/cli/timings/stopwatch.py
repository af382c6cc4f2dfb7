"""Times jobs."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pointsea_ros.training.evaluation.metrics import Table

_SECONDS_PER_JOB, _FEWEST_RUNS = 3.0, 5

Jobs = dict[str, Callable[[], object]]


class Options(NamedTuple):
    device: str
    repeats: int
    length: int | None  # of a long run, in frames or messages


def timed(jobs: Jobs, repeats: int) -> Table:
    """After one run to warm up. A slow job stops early, once it has run five times."""
    table = {}
    for name, job in jobs.items():
        job()
        seconds: list[float] = []
        while len(seconds) < repeats and (
            len(seconds) < _FEWEST_RUNS or sum(seconds) < _SECONDS_PER_JOB
        ):
            start = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - start)
        table[name] = spread(seconds)
    return table


def spread(seconds: Sequence[float]) -> dict[str, float]:
    median, slow = 1000 * np.quantile(seconds, (0.5, 0.95))
    return {"median, ms": float(median), "95th percentile, ms": float(slow)}
