"""The GPU's kernels against their twins: on a GPU, or else in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch

from pointsea_ros.ops import plain
from pointsea_ros.ops.search import GpuKernels

cuda = pytest.importorskip("pointsea_ros.ops.cuda")
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"


def clouds(*shape, seed=0):
    return torch.rand(*shape, 3, generator=torch.Generator().manual_seed(seed)).to(DEVICE)


@pytest.mark.parametrize(("batch", "length", "count"), [(1, 1, 1), (2, 37, 40), (2, 300, 32)])
def test_sampling(batch, length, count):
    points = clouds(batch, length)
    assert torch.equal(cuda.farthest_points(points, count), plain.farthest_points(points, count))


@pytest.mark.parametrize(
    ("batch", "asked", "length", "count"), [(1, 1, 1, 1), (2, 70, 300, 1), (2, 9, 101, 16)]
)
def test_neighbours(batch, asked, length, count):
    # Around the origin, where a lane beyond the cloud's end would win.
    arguments = clouds(batch, asked) - 0.5, clouds(batch, length, seed=1), count
    assert torch.equal(cuda.neighbours(*arguments), plain.neighbours(*arguments))


@pytest.mark.parametrize("auction", [cuda.auction, plain.auction])
def test_an_auction_leaves_everyone_within_a_step_of_their_cheapest(auction):
    bidders, goods, steps = clouds(2, 21), clouds(2, 21, seed=1), torch.tensor([0.05, 0.01])
    owners, prices = auction(bidders, goods, torch.zeros(2, 21, device=DEVICE), steps.to(DEVICE))
    assert owners.sort().values.tolist() == [list(range(21))] * 2
    costs = torch.cdist(bidders, goods) + prices[:, None]
    regret = costs.gather(1, owners[:, None])[:, 0] - costs.amin(2).gather(1, owners)
    assert (regret.amax(1).cpu() <= steps + 1e-5).all()


def test_every_kernel_compiles_for_real_gpus(tmp_path):
    script = """
import triton
from triton.backends.compiler import GPUTarget
from pointsea_ros.ops import cuda

sizes = {"block": 128, "query_block": 32}
kinds = dict.fromkeys(("length", "count", "query_count"), "i32") | dict.fromkeys(sizes, "constexpr")
kinds |= dict.fromkeys(("chosen", "found", "owners"), "*i64")
for kernel in (cuda._farthest_points, cuda._neighbours, cuda._nearest, cuda._auction):
    signature = {name: kinds.get(name, "*fp32") for name in kernel.arg_names}
    constants = {name: size for name, size in sizes.items() if name in signature}
    source = triton.compiler.ASTSource(kernel, signature, constants)
    print(bool(triton.compile(source, GPUTarget("cuda", 86, 32)).asm["cubin"]))
"""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert run.stdout.split() == ["True"] * 4, run.stderr


def test_without_triton_the_twins_run_and_the_log_says_so_once(monkeypatch, caplog):
    monkeypatch.delattr("pointsea_ros.ops.cuda")
    monkeypatch.delitem(sys.modules, "pointsea_ros.ops.cuda")
    monkeypatch.setitem(sys.modules, "triton", None)
    kernels, points = GpuKernels(), clouds(1, 20)
    for _ in range(2):
        assert torch.equal(
            kernels.run("farthest_points", points, 5), plain.farthest_points(points, 5)
        )
    assert caplog.text.count("Triton is not usable") == 1
