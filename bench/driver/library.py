"""What lets one Python source run in NumPy, Numba, PyTorch and JAX.

serve.py names the library of its process in BENCH_LIBRARY. `xp` is that library's namespace, and
the functions here are the few that the four spell differently.
"""
import importlib
import os
from typing import Any, Callable, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

NAME = os.environ.get("BENCH_LIBRARY", "numpy")
xp: Any = importlib.import_module({"numba": "numpy", "jax": "jax.numpy"}.get(NAME, NAME))

copy: Any = xp.clone if NAME == "torch" else xp.copy
# Marks a constant of a float32 formula, which Numba would otherwise compute in float64.
single: Any = np.float32 if NAME == "numba" else float


def compiled(function: Function) -> Function:
    """Compiles a function under Numba. JAX compiles each program as a whole instead."""
    if NAME != "numba":
        return function
    return importlib.import_module("numba").njit(function, cache=True, error_model="numpy")


def iterate(step: Callable[..., Any], count: int, state: Any, *constants: Any) -> Any:
    """Applies `state = step(state, *constants)` so many times."""
    if NAME == "jax":
        lax = importlib.import_module("jax.lax")
        return lax.fori_loop(0, count, lambda _, old: step(old, *constants), state)
    for _ in range(count):
        state = step(state, *constants)
    return state


@compiled
def transposed_copy(array: Any, axes: tuple[int, ...]) -> Any:
    return array.transpose(axes).copy()


# A row-major copy with its axes in another order.
permuted: Any = transposed_copy if NAME != "torch" else (
    lambda array, axes: array.permute(axes).contiguous())


# Numba's `max` and `roll` take no axis, so it has these in the forms that its users write.
@compiled
def row_max_by_loop(matrix: Any) -> Any:
    result = np.empty(len(matrix), matrix.dtype)
    for i in range(len(matrix)):
        result[i] = matrix[i].max()
    return result


@compiled
def roll_by_slices(matrix: Any, shift: int, axis: int) -> Any:
    result = np.empty_like(matrix)
    if axis == 0:
        result[shift:], result[:shift] = matrix[:-shift], matrix[-shift:]
    else:
        result[:, shift:], result[:, :shift] = matrix[:, :-shift], matrix[:, -shift:]
    return result


row_max: Any = row_max_by_loop if NAME == "numba" else lambda matrix: xp.amax(matrix, 1)
roll: Any = roll_by_slices if NAME == "numba" else xp.roll


@compiled
def softmax_by_formula(matrix: Any) -> Any:
    powers = xp.exp(matrix - row_max(matrix)[:, None])
    return powers / powers.sum(1)[:, None]


def bincount_of_fixed_length(labels: Any, amounts: Any, length: int) -> Any:
    return xp.bincount(labels, amounts, length=length)


softmax: Any = (lambda matrix: matrix.softmax(1)) if NAME == "torch" else softmax_by_formula
bincount: Any = bincount_of_fixed_length if NAME == "jax" else xp.bincount
