"""Runs a trained network as fast as its device can."""

import logging

import torch
from torch import Tensor, nn

from pointsea_ros.models.devices import has_bfloat16
from pointsea_ros.models.networks import Network
from pointsea_ros.models.streamline import streamline

# The largest batch: 64 objects of the default model on a GPU, and 8 on a CPU.
_INPUT_POINTS_AT_ONCE = {"cuda": 32768, "cpu": 4096}


class Engine:
    """Takes the network over: afterwards it is good for inference through `run` alone.

    Each new size of batch costs time and memory for its kernels, so only powers of two are run.
    A GPU pads a batch to the next, and a CPU runs it in parts.
    """

    def __init__(self, network: Network, device: torch.device, bfloat16: bool = True) -> None:
        self.config, self.device = network.config, device
        self._bfloat16 = bfloat16 and has_bfloat16(device)
        self._network = network
        streamline(network, device, self._bfloat16)
        self.batch_size = _power_of_two(
            _INPUT_POINTS_AT_ONCE[device.type] // self.config.input_points
        )
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}
        if device.type == "cuda":
            self._record_graphs()

    @torch.inference_mode()
    def run(self, points: Tensor, context: Tensor) -> Tensor:
        """(B, N, 3), (B, context_size) -> (B, M, 7 + classes), all on the CPU.

        The columns are a point, its normal, its confidence and its classes' probabilities. A model
        with no surface head has zeros for the normal and the confidence.
        """
        results, start = [], 0
        while start < len(points):
            left = len(points) - start
            count = min(self.batch_size, left if self._graphs else _power_of_two(left))
            rows = slice(start, start + count)
            try:
                results.append(self._run_batch(points[rows], context[rows]).cpu())
                start += count
            except torch.OutOfMemoryError:
                if count == 1:
                    raise
                self.batch_size = _power_of_two(count - 1)
        return results[0] if len(results) == 1 else torch.cat(results)

    def _run_batch(self, points: Tensor, context: Tensor) -> Tensor:
        count = len(points)
        if not (size := min((size for size in self._graphs if size >= count), default=0)):
            return self._forward(points.to(self.device), context.to(self.device))
        graph, inputs, output = self._graphs[size]
        for held, given in zip(inputs, (points, context), strict=True):
            held[:count] = given
        graph.replay()
        return output[:count]

    def _forward(self, points: Tensor, context: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, self._bfloat16, cache_enabled=False):
            stages, normals, logits, classes = self._network.predict(points, context)
        if normals is None or logits is None:
            return nn.functional.pad(stages[-1], (0, 4))
        columns = [stages[-1], normals, logits.sigmoid()[..., None]]
        return torch.cat(columns + [level.softmax(-1) for level in classes[-1:]], -1)

    @torch.inference_mode()
    def _record_graphs(self) -> None:
        """One for each power of two, now, so that no number of objects ever causes a stall."""
        shapes = (self.config.input_points, 3), (self.config.context_size,)
        with torch.cuda.device(self.device):
            pool = torch.cuda.graph_pool_handle()  # they never run at once, so they share memory
            for size in (1 << power for power in reversed(range(self.batch_size.bit_length()))):
                try:
                    inputs = [torch.ones(size, *shape, device=self.device) for shape in shapes]
                    inputs[0] = inputs[0].cumsum(1).sin()
                    self._forward(*inputs)  # compiles the kernels, which a recording cannot
                    graph = torch.cuda.CUDAGraph()
                    with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
                        output = self._forward(*inputs)
                    self._graphs[size] = graph, inputs, output
                except torch.OutOfMemoryError:
                    self.batch_size = max(size // 2, 1)
                except RuntimeError as error:
                    logging.getLogger("pointsea_ros").warning("no CUDA graphs: %s", error)
                    return


def _power_of_two(most: int) -> int:
    return 1 << max(most.bit_length() - 1, 0)
