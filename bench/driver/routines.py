"""Fourier transforms and long sorts. routines/weft.cpp has the same rows."""
import importlib
from typing import Any

from operands import Shape
from workloads import Formula

CASES: list[tuple[str, Shape]] = [
    *(("rfft", (1000, n)) for n in (16, 64, 101, 256, 400, 441, 512, 1024)),
    ("rfft", (100, 4096)),
    *(("rfft", (1, n)) for n in (64, 1024, 1 << 16, 1 << 20, 100_003)),
    ("round_trip", (1000, 512)),
    ("rfft_down", (512, 1000)),
    *(("fftn", (n, n)) for n in (64, 1024)),
    *(("sort", (n,)) for n in (1000, 10_000, 100_000, 1 << 21)),
    ("argsort", (1 << 21,)),
    ("unique_values", (1 << 21,)),
]
SORTS = {"sort", "argsort", "unique_values"}


def formula(row: str, xp: Any) -> Formula:
    fft = importlib.import_module("scipy.fft")
    formulas: dict[str, Formula] = {
        "rfft": fft.rfft,
        "round_trip": lambda x: fft.irfft(fft.rfft(x)),
        "rfft_down": lambda x: fft.rfft(x, axis=0),
        "fftn": fft.fftn,
        "sort": xp.sort,
        "argsort": lambda x: xp.argsort(x, kind="stable"),
        "unique_values": xp.unique,
    }
    return formulas[row]
