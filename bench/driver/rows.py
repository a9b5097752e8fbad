"""Formulas of row reductions, at many widths. See rows/*.cpp."""
import inspect
from typing import Any

import numpy as np

from operands import Array, Shape
from workloads import Formula

SHAPES: list[Shape] = [(1, 23), (3, 5), (12, 30), (500, 6), (200, 77), (64, 700), (9, 2500),
                       (3000, 1001)]


def log_softmax(a: Array) -> Array:
    shifted = a - a.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def centred(a: Array) -> Array:
    return a - a.mean(1, keepdims=True)


FORMULAS: dict[str, Formula] = {
    "softmax": lambda a: np.exp(log_softmax(a)),
    "log_softmax": log_softmax,
    "logsumexp": lambda a: np.logaddexp.reduce(a.astype("f8"), 1).astype(a.dtype),
    "layer_norm": lambda a: centred(a) / np.sqrt(a.var(1, keepdims=True) + 1e-5),
    "standardise": lambda a: centred(a) / a.std(1, keepdims=True),
    "shares": lambda a: a / np.abs(a).sum(1, keepdims=True),
    "softmax_gradient": lambda p, g: p * (g - (p * g).sum(1, keepdims=True)),
    "covariance": lambda a, b: (centred(a) * centred(b)).mean(1),
    "distance": lambda a, b: np.abs(a - b).max(1),
}


def operand_count(row: str) -> int:
    return len(inspect.signature(FORMULAS[row]).parameters)


def formula(row: str, xp: Any) -> Formula:
    return FORMULAS[row]
