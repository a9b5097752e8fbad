"""Ten classic programs of large formulas. programs/classic_weft.cpp has the same ten."""
import numpy as np

from library import compiled, copy, iterate, permuted, xp
from operands import Array, Inputs, Shape, uniform

STEPS = 10


@compiled
def jacobi(start: Array) -> Array:
    u = copy(start)
    for _ in range(STEPS):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


@compiled
def heat(start: Array) -> Array:
    u = copy(start)
    for _ in range(STEPS):
        u[1:-1, 1:-1, 1:-1] += 0.125 * (
            u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
            + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * u[1:-1, 1:-1, 1:-1])
    return u


@compiled
def fdtd(start: Array) -> Array:
    hz, ex, ey = copy(start), xp.zeros_like(start), xp.zeros_like(start)
    for _ in range(STEPS):
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


@compiled
def diffusion(u: Array, coefficient: Array) -> Array:
    laplacian = 4 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    fx = laplacian[1:, 1:-1] - laplacian[:-1, 1:-1]
    fx = xp.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, fx)
    fy = laplacian[1:-1, 1:] - laplacian[1:-1, :-1]
    fy = xp.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, fy)
    return u[2:-2, 2:-2] - coefficient * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])


@compiled
def tridiagonal(lower: Array, diagonal: Array, upper: Array, right: Array) -> Array:
    a, b = permuted(lower, (2, 0, 1)), permuted(diagonal, (2, 0, 1))
    c, x = permuted(upper, (2, 0, 1)), permuted(right, (2, 0, 1))
    c[0] /= b[0]
    x[0] /= b[0]
    for k in range(1, len(x)):
        scale = 1 / (b[k] - a[k] * c[k - 1])
        c[k] *= scale
        x[k] = (x[k] - a[k] * x[k - 1]) * scale
    for k in range(len(x) - 2, -1, -1):
        x[k] -= c[k] * x[k + 1]
    return permuted(x, (1, 2, 0))


@compiled
def great_circle(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    h = xp.sin((lat2 - lat1) / 2)**2 + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2)**2
    return 2 * xp.arctan2(xp.sqrt(h), xp.sqrt(1 - h))


@compiled
def floyd_warshall(edges: Array) -> Array:
    d = edges
    for k in range(len(d)):
        d = xp.minimum(d, d[:, k, None] + d[None, k, :])
    return d


@compiled
def attract(state: tuple[Array, Array], mass: Array) -> tuple[Array, Array]:
    position, velocity = state
    offset = position[:, None, :] - position[:, :, None]
    squared = (offset**2).sum(0) + 0.01
    velocity = velocity + 0.01 * (offset * (mass / (squared * xp.sqrt(squared)))).sum(2)
    return position + 0.01 * velocity, velocity


def n_body(start: Array, mass: Array) -> Array:
    return iterate(attract, STEPS, (start, xp.zeros_like(start)), mass)[0]


@compiled
def cholesky(matrix: Array) -> Array:
    a = copy(matrix)
    for k in range(len(a)):
        a[k:, k] /= xp.sqrt(a[k, k])
        a[k, k + 1:] = 0
        column = copy(a[k + 1:, k])
        a[k + 1:, k + 1:] -= column[:, None] * column
    return a


@compiled
def mandelbrot(plane: Array) -> Array:
    c = plane.ravel()
    z, count = xp.zeros_like(c), xp.zeros(c.shape, dtype=xp.int32)
    for _ in range(5 * STEPS):
        inside = xp.abs(z) < 2
        z[inside] = z[inside]**2 + c[inside]
        count += inside
    return count.reshape(plane.shape)


def fields(shape: Shape, count: int) -> list[Array]:
    return [uniform(shape, seed, "f8", -1, 1) for seed in range(count)]


def dominant_system(shape: Shape) -> list[Array]:
    lower, diagonal, upper, right = fields(shape, 4)
    return [lower, diagonal + 4, upper, right]


def positive_definite(size: int) -> Array:
    a = uniform((size, size), 0)
    return a @ a.T + size * np.eye(size)


FILES: dict[str, Inputs] = {"classic": {
    "jacobi": lambda: fields((1000, 1000), 1),
    "heat": lambda: fields((100, 100, 100), 1),
    "fdtd": lambda: fields((800, 1000), 1),
    "diffusion": lambda: fields((132, 132, 80), 1) + fields((128, 128, 80), 1),
    "tridiagonal": lambda: dominant_system((96, 96, 60)),
    "great_circle": lambda: fields((1_000_000,), 4),
    "floyd_warshall": lambda: [uniform((400, 400), 0, "i4", 1, 1000)],
    "n_body": lambda: [uniform((3, 500), 0), uniform((500,), 1, "f8", 0.5, 1)],
    "cholesky": lambda: [positive_definite(500)],
    "mandelbrot": lambda: [np.linspace(-2, 0.75, 500) + 1j * np.linspace(-1.2, 1.2, 400)[:, None]],
}}
