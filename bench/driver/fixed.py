"""Formulas on small vectors and matrices, each over an array of them. See fixed/*.cpp."""
import functools
from typing import Any

import numpy as np

from operands import Array, Inputs, Shape, uniform
from workloads import Formula

COUNT = 500

ROWS: dict[str, tuple[list[Shape], Formula]] = {
    "axpy3": ([(3,), (3,)], lambda u, v: 2 * u + v),
    "dot4": ([(4,), (4,)], lambda u, v: (u * v).sum(1)),
    "cross3": ([(3,), (3,)], np.cross),
    "normalise3": ([(3,)], lambda u: u / np.linalg.norm(u, axis=1, keepdims=True)),
    "transform4": ([(4, 4), (4,), (4,)], lambda a, u, v: (a @ u[..., None])[..., 0] + v),
    "matmul3": ([(3, 3), (3, 3)], np.matmul),
    "matmul4": ([(4, 4), (4, 4)], np.matmul),
    "covariance6": ([(6, 6), (6, 6)], lambda a, p: a @ p @ a.transpose(0, 2, 1)),
    "det3": ([(3, 3)], np.linalg.det),
    "inv3": ([(3, 3)], np.linalg.inv),
    "inv4": ([(4, 4)], np.linalg.inv),
    "solve6": ([(6, 6), (6,)], lambda a, u: np.linalg.solve(a, u[..., None])),
    "project2": ([(2,), (2,)], lambda u, v: ((u * v).sum(1) / (v * v).sum(1))[:, None] * v),
    "matmul2": ([(2, 2), (2, 2)], np.matmul),
    "volume3": ([(3,), (3,), (3,)], lambda u, v, w: (u * np.cross(v, w)).sum(1)),
    "quadratic3": ([(3, 3), (3,)], lambda a, u: np.einsum("ni,nij,nj->n", u, a, u)),
    "update3": ([(3, 3), (3,)], lambda a, u: a - u[:, :, None] * u[:, None, :]),
    "blend5": ([(5,), (5,)], lambda u, v: u + (v - u) / 4),
}


def operands(shapes: list[Shape], type: str) -> list[Array]:
    """The matrices have heavy diagonals, so that each is far from singular."""
    return [uniform((COUNT, *shape), seed, type, -1, 1)
            + (shape[0] * np.eye(shape[0], dtype=type) if len(shape) == 2 else 0)
            for seed, shape in enumerate(shapes)]


def inputs(type: str) -> Inputs:
    return {row: functools.partial(operands, shapes, type) for row, (shapes, _) in ROWS.items()}


def formula(row: str, xp: Any) -> Formula:
    return ROWS[row][1]
