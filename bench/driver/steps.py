"""Looks for sizes at which a statement's time jumps. steps/weft.cpp has the same statements."""
import math
import os
from typing import Any, Callable

import numpy as np

from contender import Contender
from operands import Array, Shape, uniform
from report import Table, duration, number, print_table
from session import Session
from suites import TYPES, progress
from workloads import Formula, array_formulas

# About 1.25 times apart, from 1 to a million.
SIZES = sorted({round(10**(6 * step / 62)) for step in range(63)})
# The two sizes of the largest step are measured this often, since a busy machine can slow any one.
ATTEMPTS = 3


def matrix(size: int) -> Shape:
    """Nearly square, with about that many elements."""
    rows = math.isqrt(size)
    return rows, round(size / rows)


# For each statement: the shapes of its inputs at a size, and its formula.
ROWS: dict[str, tuple[Callable[[int], list[Shape]], Formula]] = {
    "axpy": (lambda n: [(n,), (n,)], lambda a, b: 2 * a + b),
    "copy": (lambda n: [(n,)], np.copy),
    "fill": (lambda n: [(n,)], lambda a: np.full_like(a, a[0])),
    "strided": (lambda n: [(n, 2)], lambda a: 2 * a[:, 0] + a[::-1, 1]),
    "add_row": (lambda n: [matrix(n), matrix(n)[1:]], lambda a, row: a + row),
    "concat": (lambda n: [(n,)], lambda a: 2 * np.concatenate([a[len(a) // 2:], a[:len(a) // 2]])),
    "gather": (lambda n: [(n,)], lambda a, indices: 2 * a[indices]),
    "dot": (lambda n: [(n,), (n,)], lambda a, b: (a * b).sum()),
    "row_sums": (lambda n: [matrix(n)], lambda a: a.sum(1)),
    "softmax": (lambda n: [matrix(n)], array_formulas(np)["softmax"]),
}


def formula(row: str, xp: Any) -> Formula:
    return ROWS[row][1]


def operands(row: str, size: int, type: str) -> list[Array]:
    arrays = [uniform(shape, seed, type, 0, 2) for seed, shape in enumerate(ROWS[row][0](size))]
    if row == "gather":
        # Indices near their own places, so that the cache's misses do not hide the library's steps.
        arrays.append((np.arange(size) + uniform((size,), 1, "i8", 0, 64)) % size)
    return arrays


def growth(row: str, small: int, large: int) -> float:
    before, after = (math.prod(ROWS[row][0](size)[0]) for size in (small, large))
    return after / before


def measure(session: Session, row: str, numpy: Contender, weft: Contender) -> Table:
    table: Table = {}
    times: dict[int, list[float]] = {}

    def sample(size: int) -> None:
        progress(f"{row} {size}")
        session.bench.set_inputs(operands(row, size, TYPES[session.options.type]))
        figure = session.bench.measure(row, numpy, [weft])["weft"]
        if isinstance(figure, float):
            times.setdefault(size, []).append(figure)
            figure = min(times[size])
        table[f"{row} {size}"] = {"weft": figure}

    for size in SIZES:
        sample(size)
    while all_timed(table):
        unsure = [size for size in largest_step(row, table)[1:] if len(times[size]) < ATTEMPTS]
        if not unsure:
            break
        for size in unsure:
            sample(size)
    return table


def all_timed(table: Table) -> bool:
    return all(isinstance(figures["weft"], float) for figures in table.values())


def seconds(row: str, size: int, table: Table) -> float:
    return float(table[f"{row} {size}"]["weft"])


def largest_step(row: str, table: Table) -> tuple[float, int, int]:
    """The most that the time grows beyond the growth in size, and between which two sizes."""
    return max((seconds(row, large, table) / seconds(row, small, table) / growth(row, small, large),
                small, large) for small, large in zip(SIZES, SIZES[1:]))


def run(session: Session) -> Table:
    options = session.options
    os.environ.setdefault("BENCH_SECONDS", "0.002")
    numpy = session.python("numpy", "steps")
    weft = session.weft("steps", options.type, options.threads)
    session.build()
    tables = {row: measure(session, row, numpy, weft) for row in filter(session.wants, ROWS)}
    print_table(["elements", *tables], (
        [str(size), *(duration(table[f"{row} {size}"]["weft"]) for row, table in tables.items())]
        for size in SIZES))
    print()
    print_table(["statement", "largest step", "from", "to"], (
        [row, number(step), *(f"{size}: {duration(seconds(row, size, table))}" for size in sizes)]
        for row, table in tables.items() if all_timed(table)
        for step, *sizes in [largest_step(row, table)]))
    return {case: figures for table in tables.values() for case, figures in table.items()}
