"""What it costs to reach a formula: through `dispatch`, and from Python. calls/ has the same rows.

As a contender: calls.py FOLDER numpy|weft|array_t|Eigen, where the folder has the built module.
"""
import importlib
import sys
from functools import partial
from typing import Any, Callable

import numpy as np

import serve
from operands import Array, Shape, uniform
from workloads import Formula

LENGTHS = (16, 64, 1000, 30_000, 1 << 22)
Cases = list[tuple[str, list[Shape]]]


def on_vectors(**inputs: int) -> Cases:
    return [(row, [(n,)] * count) for row, count in inputs.items() for n in LENGTHS]


DISPATCHED: Cases = [*on_vectors(axpy=2, swish=1, distance=2),
                     ("centred", [(4, 16)]), ("centred", [(100, 75)]), ("centred", [(2000, 1500)]),
                     ("channel", [(30_000, 3)])]
BOUND = on_vectors(axpy=2, dot=2, negate=1)


def operands(row: str, shapes: list[Shape]) -> list[Array]:
    if row == "channel":
        return [uniform(shapes[0], 0, "u1", 0, 255)]
    return [uniform(shape, seed, "f4") for seed, shape in enumerate(shapes)]


def formula(row: str, xp: Any) -> Formula:
    formulas: dict[str, Formula] = {
        "axpy": lambda a, b: 2 * a + b,
        "swish": lambda x: x / (1 + xp.exp(-x)),
        "distance": lambda a, b: abs(a - b).sum(),
        "centred": lambda x: x - x.mean(0),
        "channel": lambda pixels: pixels[:, :1],
        "dot": xp.dot,
        "negate": lambda a: xp.negative(a, a),
    }
    return formulas[row]


def bind(library: str, suite: Any, row: str, inputs: list[Array]) -> Callable[[], Any]:
    function = (suite.formula(row, np) if library == "numpy" else
                getattr(getattr(importlib.import_module("calls_module"), library), row))
    arrays = [array.copy() for array in inputs]
    call = partial(function, *arrays)
    scalar = np.empty(1, "f4")

    def in_place() -> Array:
        call()
        return arrays[0]

    def as_float32() -> Array:
        scalar[0] = call()
        return scalar

    return {"negate": in_place, "dot": as_float32}.get(row, call)


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    serve.main(sys.argv[2], "calls", bind)
