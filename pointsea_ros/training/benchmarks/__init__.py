"""The papers' data sets, read and cut as their protocols say."""

from pointsea_ros.training.benchmarks.benchmark import Benchmark, Pair, Pairs
from pointsea_ros.training.benchmarks.crops import MeshCrops, ShapeNetPart
from pointsea_ros.training.benchmarks.pcn import PCN
from pointsea_ros.training.benchmarks.scenes import NYUCADPC, SSCPC
from pointsea_ros.training.benchmarks.shapenet import ProjectedShapeNet, ShapeNet55

__all__ = ["BENCHMARKS", "Benchmark", "Pair", "Pairs", "benchmark_named"]

BENCHMARKS: dict[str, type[Benchmark]] = {
    "pcn": PCN,
    "shapenet55": ShapeNet55,
    "projected": ProjectedShapeNet,
    "shapenet-part": ShapeNetPart,
    "mesh-crops": MeshCrops,
    "ssc-pc": SSCPC,
    "nyucad-pc": NYUCADPC,
}


def benchmark_named(name: str) -> type[Benchmark]:
    if name not in BENCHMARKS:
        raise ValueError(f"there is no benchmark '{name}' among {', '.join(BENCHMARKS)}")
    return BENCHMARKS[name]
