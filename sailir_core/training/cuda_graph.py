"""A step of training as a CUDA graph. Launching its many small kernels from Python takes far longer than they run."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_CALLS = 3  # in which torch compiles, and makes its buffers


class Replayed:
    """A function of one tensor on the GPU, whose shapes never change and which never waits for the GPU."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self.function, self.calls = function, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, argument: Tensor) -> Tensor:
        self.calls += 1
        if self.calls <= WARM_UP_CALLS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                result = self.function(argument)
            torch.cuda.synchronize()
            return result
        if self.calls == WARM_UP_CALLS + 1:
            self.argument = argument.clone()
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                self.result = self.function(self.argument)
        self.argument.copy_(argument)
        self.graph.replay()
        return self.result.clone()
