"""Mostly sixteen elements, where the cost of setting up an assignment is the whole cost."""
from typing import Any

from operands import Array, Shape, uniform
from workloads import Formula

SHAPES: dict[str, list[Shape]] = {
    "axpy": [(16,), (16,)],
    "dot": [(16,), (16,)],
    "add_row": [(4, 4), (4,)],
    "matrix_dot": [(4, 4), (4, 4)],
    "column_sums": [(4, 4)],
    "block_sum": [(6, 6)],
    "seam": [(1000,), (1000,)],
    "seam_200": [(1000,), (1000,)],
    "rolled": [(16,)],
    "scanned": [(16,), (16,)],
    "scanned_200": [(200,), (200,)],
    "softmax": [(16,)],
    "stack": [(12, 4), (12, 4)],
    "three_loops": [(3, 4, 5), (3, 1, 5), (4, 1)],
    "into_roll": [(16,)],
    "into_concat": [(8,), (8,)],
    "chain": [(4, 4), (4, 4), (4, 4)],
    "narrow_product": [(4, 4), (4, 4)],
    "second_diff": [(18,)],
    "convolution": [(1, 6, 6), (2, 1, 3, 3)],
}


def inputs(row: str, type: str) -> list[Array]:
    arrays = [uniform(shape, seed, type) for seed, shape in enumerate(SHAPES[row])]
    if row == "narrow_product":
        arrays[0] = uniform(arrays[0].shape, 0, "i1", -100, 100)
    return arrays


def formula(row: str, xp: Any) -> Formula:
    formulas: dict[str, Formula] = {
        "axpy": lambda a, b: 2 * a + b,
        "dot": lambda a, b: (a * b).sum(),
        "add_row": lambda a, row: a + row,
        "matrix_dot": lambda a, b: (a * b).sum(),
        "column_sums": lambda a: a.sum(0),
        "block_sum": lambda a: a[1:-1, 1:-1].sum(),
        "seam": lambda a, b: xp.concatenate([a[-8:], b[:8]]),
        "seam_200": lambda a, b: xp.concatenate([a[-100:], b[:100]]),
        "rolled": lambda a: xp.roll(a, 1) - a,
        "scanned": lambda a, b: (a * b).cumsum(),
        "scanned_200": lambda a, b: (a * b).cumsum(),
        "softmax": lambda a: xp.exp(a) / xp.exp(a).sum(),
        "stack": lambda a, b: (a.reshape(3, 4, 4) @ b.reshape(3, 4, 4)).reshape(12, 4),
        "three_loops": lambda a, b, c: a * b + c,
        "into_roll": lambda a: xp.roll(2 * a, -3),
        "into_concat": lambda a, b: xp.concatenate([(a + b)[:4], a * b, (a + b)[4:]]),
        "chain": lambda a, b, c: a @ b @ c,
        "narrow_product": lambda a, b: a @ b,
        "second_diff": lambda a: xp.diff(a, 2),
        "convolution": lambda x, w: xp.einsum(
            "cijpq,fcpq->fij", xp.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2)), w),
    }
    return formulas[row]
