"""PyTorch on the GPU, as a contender. Usage: serve_torch.py torch|torch.compile"""
import importlib
import sys
from typing import Any, Callable

import serve
from operands import Array


class OnGpu:
    """A result that is downloaded only if it is checked."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self.tensor.cpu().numpy()


def bind(library: str, suite: Any, row: str, inputs: list[Array]) -> Callable[[], OnGpu]:
    torch = importlib.import_module("torch")
    formula = suite.formula(row, torch)
    if library == "torch.compile":
        formula = torch.compile(formula, dynamic=False)
    tensors = [torch.from_numpy(array).cuda() for array in inputs]

    def job() -> OnGpu:
        result = formula(*tensors)
        torch.cuda.synchronize()
        return OnGpu(result)

    return job


if __name__ == "__main__":
    serve.main(sys.argv[1], "workloads", bind)
