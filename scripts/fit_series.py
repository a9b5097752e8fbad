"""Prints include/expr/maths/series.hpp: the polynomials and tables of the maths kernels.

Usage: python3 scripts/fit_series.py | clang-format > include/expr/maths/series.hpp
Needs NumPy and mpmath.
"""
from typing import Any, Callable, NamedTuple

import mpmath as mp
import numpy as np

Function = Callable[[Any], Any]
mp.mp.dps = 60
LN2 = mp.log(2)


class Series(NamedTuple):
    name: str
    meaning: str
    function: Function
    weight: Function  # Turns an error of the polynomial into a relative error of the kernel.
    interval: tuple[Any, Any]
    terms: tuple[int, int]  # For float and for double.


def odd_tail(f: Function) -> Function:
    """P such that f(x) = x + x^3 P(x^2)."""
    return lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def exp_tail(r: Any) -> Any:
    return (mp.expm1(r) - r) / r**2


def erfc_tail(t: Any) -> Any:
    x = 3 * (1 + 2 * t) / (1 - 2 * t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


SERIES = [
    Series("exp", "exp(r) = 1 + r + r^2 P(r)", exp_tail, abs, (-0.3467, 0.3468), (5, 10)),
    Series("short_exp", "The same, after a table", exp_tail, lambda r: r * r,
           (-0.02167, 0.02168), (2, 5)),
    Series("tanh", "tanh(r) = r + r^3 P(r^2)", odd_tail(mp.tanh), abs, (0, 0.03004), (2, 6)),
    Series("log", "2 atanh(s) = 2s + s^3 P(s^2)", lambda z: 2 * odd_tail(mp.atanh)(z),
           lambda z: z / 2, (0, 0.04), (3, 7)),
    Series("short_log", "log(1 + r) = r + r^2 P(r)", lambda r: (mp.log1p(r) - r) / r**2, abs,
           (-0.0391, 0.0407), (4, 9)),
    Series("long_log", "log(1 + r) = r - r^2/2 + r^3 P(r)",
           lambda r: (mp.log1p(r) - r + r * r / 2) / r**3, lambda r: r * r,
           (-0.0391, 0.0407), (4, 9)),
    Series("sinh", "sinh(x) = x + x^3 P(x^2)", odd_tail(mp.sinh), abs, (0, 1), (3, 7)),
    Series("asinh", "asinh(x) = x + x^3 P(x^2)", odd_tail(mp.asinh), abs, (0, 0.3026), (5, 12)),
    Series("atanh", "atanh(x) = x + x^3 P(x^2)", odd_tail(mp.atanh), abs, (0, 0.25), (5, 13)),
    Series("sin", "sin(r) = r + r^3 P(r^2)", odd_tail(mp.sin), abs, (0, 2.5), (4, 8)),
    Series("tan", "tan(r) = r + r^3 P(r^2)", odd_tail(mp.tan), abs, (0, 0.625), (7, 15)),
    Series("asin", "asin(x) = x + x^3 P(x^2)", odd_tail(mp.asin), abs, (0, 0.25), (5, 12)),
    Series("cbrt", "cbrt(x) = P(x)", mp.cbrt, lambda x: 1 / mp.cbrt(x), (0.75, 1.5), (3, 6)),
    Series("erf", "erf(x) = x + x P(x^2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
           lambda z: 1, (0, 1), (7, 12)),
    Series("erfc", "(1 + 2x) exp(x^2) erfc(x) = 1 + P(t), t = x/(x + 3) - 1/2", erfc_tail,
           lambda t: 1, (-0.5, 0.404), (11, 24)),
]


def minimax(basis: Any, target: Any) -> Any:
    """Lawson's iteration: least squares whose weights follow the error."""
    weights = np.ones(len(target))
    for _ in range(60):
        root = np.sqrt(weights / weights.sum())
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights = root**2 * (abs(basis @ solution - target) + 1e-300)
    return solution


def fit(series: Series, terms: int, kind: Any) -> tuple[list[Any], float]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    low, high = map(mp.mpf, series.interval)
    points = [low + (high - low) * (1 + mp.cospi((i + 0.5) / 200)) / 2 for i in range(200)]
    samples = [(x, series.function(x), series.weight(x)) for x in points]
    basis = np.array([[float(w * (x / high)**k) for k in range(terms)] for x, _, w in samples])
    found = mp.chebyfit(series.function, [low, high], terms)[::-1]

    def errors() -> Any:
        return np.array([float(w * (y - sum(c * x**k for k, c in enumerate(found))))
                         for x, y, w in samples])

    for first in range(terms):
        for k, change in enumerate(minimax(basis[:, first:], errors()), first):
            found[k] += change / high**k
        found[first] = mp.mpf(float(kind(found[first])))
    return found, abs(errors()).max()


def parts(value: Any, lengths: list[int]) -> list[Any]:
    found: list[Any] = []
    for bits in lengths:
        rest = value - sum(found)
        with mp.workprec(bits):
            found.append(+rest)
    return found


def singles(values: list[Any]) -> str:
    return ", ".join(str(np.float32(x)) + "F" for x in values)


def definition(name: str, floats: list[Any], doubles: list[Any]) -> str:
    twice = ", ".join(repr(float(x)) for x in doubles)
    return (f"WEFT_DEVICE_TABLE Constants<{len(floats)}, {len(doubles)}> {name} = "
            f"{{{{{singles(floats)}}}, {{{twice}}}}};\n")


def print_log_tables() -> None:
    """Entry i % 16 serves the fractions nearest to i/20, for i from 15 to 30."""
    reciprocals = []
    for i in sorted(range(15, 31), key=lambda i: i % 16):
        grid = 16 if i <= 20 else 32
        reciprocals.append(round(20 / i * grid) / grid)
    print("/// By the low bits of `20 * fraction`, rounded: a reciprocal so short that\n"
          "/// `fraction * reciprocal - 1` is exact.")
    print(definition("reciprocals", reciprocals, reciprocals))
    logs = [-mp.log(x) for x in reciprocals]
    highs = [[mp.nint(x * 2**bits) / 2**bits for x in logs] for bits in (15, 32)]
    print("/// Less their logarithms, in two parts. The first has no more places than `ln2_high`.")
    print(definition("logs_high", *highs))
    print(definition("logs_low", *([x - y for x, y in zip(logs, high)] for high in highs)))


def print_tanh_table() -> None:
    """The step is one for which the first entries, whose errors count most, are nearly exact."""
    step = mp.mpf(float.fromhex("0x1.30225cp-1"))
    series = Series("coth", "", lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z, abs,
                    (0, step**2 / 4), (2, 0))
    terms, error = fit(series, 2, np.float32)
    rising = [mp.tanh(i * step) for i in range(15)] + [1, 1]
    entries = [-0.0] + rising[1:16] + [-x for x in rising[:0:-1]]
    print(f"inline constexpr float tanh_step = {singles([step])};\n\n"
          "/// tanh(i * tanh_step), by the low five bits of i.\n"
          f"WEFT_DEVICE_TABLE float tanh_steps[] = {{{singles(entries)}}};\n\n"
          f"/// r coth(r) = 1 + r^2 P(r^2), for half a step; within {error:.0e}.\n"
          f"WEFT_DEVICE_TABLE float coth_series[] = {{{singles(terms)}}};\n")


def main() -> None:
    print("#pragma once\n\n// Written by scripts/fit_series.py. Coefficients go from the constant "
          "term up.\n\n#include <expr/maths/polynomial.hpp>\n\n"
          "namespace weft::inline WEFT_TARGET::simd::maths {\n")
    for series in SERIES:
        floats, float_error = fit(series, series.terms[0], np.float32)
        doubles, double_error = fit(series, series.terms[1], np.float64)
        print(f"/// {series.meaning}, from {series.interval[0]} to {series.interval[1]}; "
              f"within {float_error:.0e} and {double_error:.0e}.")
        print(definition(series.name + "_series", floats, doubles))
    print("/// Parts that sum to pi.")
    print(definition("pi_parts", parts(mp.pi, [24] * 3), parts(mp.pi, [53] * 3)))
    print("/// The same, short enough for exact products without a fused multiply-add.")
    short = ", ".join(repr(float(x)) for x in parts(mp.pi, [30, 30, 30, 53]))
    print(f"WEFT_DEVICE_TABLE double short_pi_parts[] = {{{short}}};\n")
    print_log_tables()
    print_tanh_table()
    powers = [mp.exp(LN2 * i / 16) for i in range(16)]
    print("/// 2^(i/16).\n" + definition("sixteenths", powers, powers))
    print("}  // namespace weft::inline WEFT_TARGET::simd::maths")


if __name__ == "__main__":
    main()
