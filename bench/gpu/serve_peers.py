"""PyTorch or CuPy on the GPU, as a contender. Usage: serve_peers.py torch|torch.compile|cupy"""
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
        return self.tensor.get() if hasattr(self.tensor, "get") else self.tensor.cpu().numpy()


def bind(library: str, suite: Any, row: str, inputs: list[Array]) -> Callable[[], OnGpu]:
    xp = importlib.import_module(library.removesuffix(".compile"))
    formula = suite.formula(row, xp)
    if library == "torch.compile":
        formula = xp.compile(formula, dynamic=False)
    if library == "cupy":
        tensors, wait = [xp.asarray(array) for array in inputs], xp.cuda.Device().synchronize
    else:
        tensors, wait = [xp.from_numpy(array).cuda() for array in inputs], xp.cuda.synchronize

    def job() -> OnGpu:
        result = formula(*tensors)
        wait()
        return OnGpu(result)

    return job


if __name__ == "__main__":
    serve.main(sys.argv[1], "workloads", bind)
