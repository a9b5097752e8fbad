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
}


def formula(row: str, xp: Any) -> Formula:
    formulas: dict[str, Formula] = {
        "axpy": lambda a, b: 2 * a + b,
        "dot": lambda a, b: (a * b).sum(),
        "add_row": lambda a, row: a + row,
        "matrix_dot": lambda a, b: (a * b).sum(),
        "column_sums": lambda a: a.sum(0),
    }
    return formulas[row]
