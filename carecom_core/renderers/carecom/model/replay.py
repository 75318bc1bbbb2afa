"""CUDA graphs. On a fast card, launching the UNet's kernels takes longer than running them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Outputs = dict[str, Tensor]
RECORDINGS = 8


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Outputs

    def play(self, inputs: tuple[Tensor, ...]) -> Outputs:
        for place, tensor in zip(self.inputs, inputs, strict=True):
            place.copy_(tensor)
        self.graph.replay()
        return {name: tensor.clone() for name, tensor in self.outputs.items()}


class Replay:
    """A function of tensors that is recorded once for each set of shapes, and then replayed.

    Whatever else it touches, such as weights and gradients, may change in place but must not move.
    Where it cannot be recorded, this is the function itself.
    """

    def __init__(self, function: Callable[..., Outputs]) -> None:
        self.function = function
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *inputs: Tensor) -> Outputs:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes in self._recordings:
            return self._recordings[shapes].play(inputs)
        # Libraries choose their kernels on first use, which cannot be recorded.
        outputs = self.function(*inputs)
        # ComfyUI chooses another allocator, and recording under that one kills the process.
        if inputs[0].is_cuda and torch.cuda.get_allocator_backend() == "native":
            self._recordings[shapes] = self._record([tensor.clone() for tensor in inputs])
            self._recordings = dict(list(self._recordings.items())[-RECORDINGS:])
        return outputs

    def _record(self, inputs: list[Tensor]) -> _Recording:
        # They never play at once, so they can share their working memory.
        pool = next((other.graph.pool() for other in self._recordings.values()), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
            return _Recording(graph, inputs, self.function(*inputs))
