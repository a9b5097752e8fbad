"""The Python contenders. Usage: serve.py numpy|numba|torch|torch-last|jax SUITE

A suite's `formula(row, xp)` gives the row as a function over the library `xp`. The reply to
`prepare` carries the result's shape after its type.
"""
import importlib
import os
import sys
import timeit
from typing import Any, Callable

import numpy as np

from operands import Array, Operand, overwrite, type_name

SECONDS_PER_SAMPLE = float(os.environ.get("BENCH_SECONDS", 0.01))


def bind(library: str, suite: Any, row: str, inputs: list[Array]) -> Callable[[], Any]:
    if library in ("numpy", "numba"):
        formula = suite.formula(row, np)
        return lambda: formula(*inputs)
    module = importlib.import_module(library.removesuffix("-last"))
    if library.startswith("torch"):
        formula = suite.formula(row, module)
        tensors = [module.from_numpy(array).clone() for array in inputs]
        if library == "torch-last":
            tensors = [tensor.to(memory_format=module.channels_last) for tensor in tensors]
        return lambda: formula(*tensors)
    module.config.update("jax_enable_x64", True)
    compiled = module.jit(suite.formula(row, module.numpy))
    arrays = [module.numpy.array(array) for array in inputs]
    return lambda: compiled(*arrays).block_until_ready()


def time(job: Callable[[], Any]) -> float:
    warm_up = timeit.timeit(job, number=1)
    if warm_up > SECONDS_PER_SAMPLE:
        return warm_up
    count = 1 + int(SECONDS_PER_SAMPLE / warm_up)
    return timeit.timeit(job, number=count) / count


def main(library: str, suite_name: str, binder: Callable[..., Any] = bind) -> None:
    os.environ["BENCH_LIBRARY"] = library
    suite = importlib.import_module(suite_name)
    np.seterr(all="ignore")
    for line in sys.stdin:
        verb, *fields = line.rstrip("\n").split("\t")
        if verb == "prepare":
            output, *inputs = (Operand.parse(fields[i:i + 4]) for i in range(1, len(fields), 4))
            job = binder(library, suite, fields[0], [operand.load() for operand in inputs])
            result = np.ascontiguousarray(job())
            overwrite(output.path, result)
            print(type_name(result), *result.shape, flush=True)
        else:
            print(time(job), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
