"""CUDA graphs: a decoding step is hundreds of small kernels, and launching them costs more than running them."""

from collections.abc import Callable
from threading import Lock

import torch
from torch import Tensor

# torch allows one capture at a time in a process, whatever the model.
_CAPTURING = Lock()


def replayable(function: Callable[..., Tensor], *examples: Tensor) -> Callable[..., Tensor]:
    """`function`, captured once for inputs of these shapes. Calling it twice on the same inputs must be harmless."""
    inputs = [example.clone(memory_format=torch.contiguous_format) for example in examples]
    graph = torch.cuda.CUDAGraph()
    with _CAPTURING, torch.cuda.device(inputs[0].device):
        function(*inputs)
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            output = function(*inputs)

    def replay(*arguments: Tensor) -> Tensor:
        for slot, argument in zip(inputs, arguments, strict=True):
            slot.copy_(argument)
        graph.replay()
        return output.clone()

    return replay
