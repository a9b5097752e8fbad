"""The classic programs that update arrays in place, which JAX writes in its own way."""
import importlib
from typing import Any

from library import iterate, xp
from programs_classic import STEPS

lax = importlib.import_module("jax.lax")


def jacobi(start: Any) -> Any:
    def step(u: Any) -> Any:
        return u.at[1:-1, 1:-1].set(
            0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))
    return iterate(step, STEPS, start)


def heat(start: Any) -> Any:
    def step(u: Any) -> Any:
        return u + xp.pad(0.125 * (
            u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
            + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * u[1:-1, 1:-1, 1:-1]), 1)
    return iterate(step, STEPS, start)


def fdtd(start: Any) -> Any:
    def step(state: Any) -> Any:
        hz, ex, ey = state
        ey -= xp.pad(0.5 * (hz[1:, :] - hz[:-1, :]), ((1, 0), (0, 0)))
        ex -= xp.pad(0.5 * (hz[:, 1:] - hz[:, :-1]), ((0, 0), (1, 0)))
        hz -= xp.pad(0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]), (0, 1))
        return hz, ex, ey
    return iterate(step, STEPS, (start, xp.zeros_like(start), xp.zeros_like(start)))[0]


def tridiagonal(*system: Any) -> Any:
    def forward(before: Any, layer: Any) -> Any:
        (c, x), (lower, diagonal, upper, right) = before, layer
        scale = 1 / (diagonal - lower * c)
        after = upper * scale, (right - lower * x) * scale
        return after, after

    def backward(after: Any, layer: Any) -> Any:
        c, x = layer
        x -= c * after
        return x, x

    zero = xp.zeros(system[0].shape[:2])
    _, swept = lax.scan(forward, (zero, zero), [xp.moveaxis(part, 2, 0) for part in system])
    return xp.moveaxis(lax.scan(backward, zero, swept, reverse=True)[1], 0, 2)


def floyd_warshall(edges: Any) -> Any:
    return lax.fori_loop(0, len(edges), lambda k, d: xp.minimum(d, d[:, k, None] + d[k]), edges)


def cholesky(matrix: Any) -> Any:
    """A slice cannot change its shape in a loop, so each step masks the whole matrix."""
    index = xp.arange(len(matrix))

    def step(k: Any, a: Any) -> Any:
        column = xp.where(index >= k, a[:, k] / xp.sqrt(a[k, k]), 0)
        return xp.where(index == k, column[:, None], a - column[:, None] * (column * (index > k)))
    return lax.fori_loop(0, len(matrix), step, matrix)


def mandelbrot(c: Any) -> Any:
    def step(state: Any) -> Any:
        z, count = state
        inside = xp.abs(z) < 2
        return xp.where(inside, z**2 + c, z), count + inside
    return iterate(step, 5 * STEPS, (xp.zeros_like(c), xp.zeros(c.shape, xp.int32)))[1]
