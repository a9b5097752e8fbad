"""Sixteen elements, where the cost of setting up an assignment is the whole cost."""
from typing import Any

from operands import Shape
from workloads import Formula

SHAPES: dict[str, list[Shape]] = {
    "axpy": [(16,), (16,)],
    "dot": [(16,), (16,)],
    "add_row": [(4, 4), (4,)],
    "matrix_dot": [(4, 4), (4, 4)],
    "column_sums": [(4, 4)],
    "block_sum": [(6, 6)],
    "seam": [(1000,), (1000,)],
    "rolled": [(16,)],
    "scanned": [(16,), (16,)],
    "softmax": [(16,)],
    "stack": [(12, 4), (12, 4)],
}


def formula(row: str, xp: Any) -> Formula:
    formulas: dict[str, Formula] = {
        "axpy": lambda a, b: 2 * a + b,
        "dot": lambda a, b: (a * b).sum(),
        "add_row": lambda a, row: a + row,
        "matrix_dot": lambda a, b: (a * b).sum(),
        "column_sums": lambda a: a.sum(0),
        "block_sum": lambda a: a[1:-1, 1:-1].sum(),
        "seam": lambda a, b: xp.concatenate([a[-8:], b[:8]]),
        "rolled": lambda a: xp.roll(a, 1) - a,
        "scanned": lambda a, b: (a * b).cumsum(),
        "softmax": lambda a: xp.exp(a) / xp.exp(a).sum(),
        "stack": lambda a, b: (a.reshape(3, 4, 4) @ b.reshape(3, 4, 4)).reshape(12, 4),
    }
    return formulas[row]
