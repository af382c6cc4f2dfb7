"""The networks alone, beside the hardware's rate for matrix products, and training."""

import time
from functools import partial

import torch
from torch.utils.data import default_collate

from pointsea_ros.cli.timings import samples
from pointsea_ros.cli.timings.stopwatch import Options, timed
from pointsea_ros.models import PRESETS, Engine, build, choose_device, has_bfloat16
from pointsea_ros.models.presets import DEFAULT
from pointsea_ros.models.released import RELEASED
from pointsea_ros.training.evaluation.metrics import Table
from pointsea_ros.training.learner import Learner
from pointsea_ros.training.recipe import Recipe
from pointsea_ros.training.scans import SimulatedScans

_SIDE = 4224  # a product of two such square matrices is the authors' network's 151 GFLOP


def networks(options: Options) -> Table:
    """With random weights, which take as long as any."""
    device = choose_device(options.device)
    square = torch.rand(_SIDE, _SIDE, dtype=torch.bfloat16 if has_bfloat16(device) else None)
    square = square.to(device)
    table = timed(
        {"151 GFLOP of matrix products": lambda: float((square @ square)[0, 0])}, options.repeats
    )

    configs = {name: PRESETS[name] for name in ("default", "pointsea-l", "pcn")}
    configs |= {
        f"imported {name}": config for name, config in (RELEASED[True, 4], RELEASED[False, 4])
    }
    configs |= {name: PRESETS[name] for name in ("3dpctn-sae", "3dpctn-mre")}
    for name, config in configs.items():
        engine = Engine(build(config), device)
        for count in (1, 16) if device.type == "cuda" or config == DEFAULT else (1,):
            points = torch.rand(count, config.input_points, 3) - 0.5
            job = partial(engine.run, points, torch.zeros(count, config.context_size))
            table |= timed(
                {name if count == 1 else f"{name}, {count} at once": job}, options.repeats
            )
    return table


def training(options: Options) -> Table:
    """In one process. On a GPU, `pointsea train` simulates in others meanwhile."""
    learner = Learner.start(Recipe(), choose_device(options.device))
    scans = SimulatedScans(samples.shapes(DEFAULT.output_points), DEFAULT.input_points, seed=0)
    size, simulating, learning = learner.recipe.batch_size, [], []
    for step in range(options.repeats + 1):
        start = time.perf_counter()
        batch = list(default_collate([scans[step * size + index] for index in range(size)]))
        simulating.append(time.perf_counter() - start)
        float(learner.learn(batch)["fine"])
        learning.append(time.perf_counter() - start - simulating[-1])
    total = sum(simulating[1:]) + sum(learning[1:])
    return {
        "default": {
            "scans a second": options.repeats * size / total,
            "share of time in the network": sum(learning[1:]) / total,
        }
    }
