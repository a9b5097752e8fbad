"""Statements that are hard to make as fast as a plain loop. See spots/*.cpp."""
from typing import Any

import numpy as np

from operands import Array, Inputs, sparse_matrix, uniform
from workloads import Formula

# The nine velocities of a D2Q9 lattice, and their weights.
DOWN = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
RIGHT = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36


def scatter_rows(indices: Array, values: Array) -> Array:
    totals = np.zeros((indices.max() + 1, values.shape[1]))
    np.add.at(totals, indices, values)
    return totals


def lattice_step(f: Array) -> Array:
    """Collides and streams populations of the shape (n, n, 9)."""
    density = f.sum(2, keepdims=True)
    u, v = (f @ DOWN)[..., None] / density, (f @ RIGHT)[..., None] / density
    along = 3 * (u * DOWN + v * RIGHT)
    balance = WEIGHTS * density * (1 + along + 0.5 * along**2 - 1.5 * (u**2 + v**2))
    after = f + 1.2 * (balance - f)
    return np.stack([np.roll(after[..., k], (DOWN[k], RIGHT[k]), (0, 1)) for k in range(9)], 2)


def temporaries(u: Array) -> Array:
    for _ in range(10):
        slope = u[1:] - u[:-1]
        flux = slope / (1 + slope * slope)
        u = u + 0.2 * np.diff(flux, prepend=0, append=0)
    return u


def cg_update(p: Array, q: Array) -> Array:
    """Gives x, r and r·r in one array, after one update from x = r = 0."""
    x, r = 0.001 * p, -0.001 * q
    return np.concatenate([x, r, [r @ r]])


FORMULAS: dict[str, Formula] = {
    "segment_sum": lambda v, columns, offsets, x: np.add.reduceat(v * x[columns], offsets[:-1]),
    "scatter_add": scatter_rows,
    "lattice_last": lattice_step,
    "lattice_first": lambda f: lattice_step(f.transpose(1, 2, 0)).transpose(2, 0, 1),
    "channels_first": lambda image, mean, scale: ((image - mean) * scale).transpose(2, 0, 1),
    "dot_rows": np.vdot,
    "dot_columns": np.vdot,
    "temporaries": temporaries,
    "cg_together": cg_update,
    "cg_apart": cg_update,
}

INPUTS: Inputs = {
    "segment_sum": lambda: sparse_matrix(100_000),
    "scatter_add": lambda: [uniform((300_000,), 0, "i8", 0, 50_000), uniform((300_000, 3), 1)],
    "lattice_last": lambda: [uniform((300, 300, 9), 0, "f8", 0.1, 0.2)],
    "lattice_first": lambda: [uniform((9, 300, 300), 0, "f8", 0.1, 0.2)],
    "channels_first": lambda: [uniform((720, 1280, 3), 0, "u1", 0, 255),
                               uniform((3,), 1, "f4", 100, 130), uniform((3,), 2, "f4", 0.1, 0.2)],
    **dict.fromkeys(["dot_rows", "dot_columns"],
                    lambda: [uniform((700, 500), seed) for seed in range(2)]),
    "temporaries": lambda: [uniform((50_000,), 0)],
    **dict.fromkeys(["cg_together", "cg_apart"],
                    lambda: [uniform((1_000_000,), seed) for seed in range(2)]),
}


def formula(row: str, xp: Any) -> Formula:
    return FORMULAS[row]
