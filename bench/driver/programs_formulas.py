"""Programs of large formulas, in one source for NumPy, Numba, PyTorch and JAX.

Weft's side is programs/FILE_weft.cpp for each file of FILES.
"""
import numpy as np

from library import bincount, compiled, iterate, roll, single, softmax, xp
from operands import Array, Inputs, uniform

State = tuple[Array, ...]


@compiled
def normal_cdf(d: Array) -> Array:
    k = 1 / (1 + 0.2316419 * xp.abs(d))
    tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    return xp.where(d > 0, 1 - tail, tail)


@compiled
def black_scholes(spot: Array, strike: Array, years: Array) -> Array:
    spread = 0.3 * xp.sqrt(years)
    d = (xp.log(spot / strike) + 0.065 * years) / spread
    return spot * normal_cdf(d) - strike * xp.exp(-0.02 * years) * normal_cdf(d - spread)


@compiled
def laplacian(u: Array) -> Array:
    return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u


@compiled
def react(state: State) -> State:
    u, v = state
    reaction = u * v * v
    return (u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
            v + 0.08 * laplacian(v) + reaction - 0.1 * v)


def gray_scott(u: Array, v: Array) -> Array:
    return iterate(react, 10, (u, v))[1]


@compiled
def lax_friedrichs(cells: Array) -> Array:
    q = xp.concatenate((cells[:, :1], cells, cells[:, -1:]), 1)
    speed = q[1] / q[0]
    pressure = 0.4 * (q[2] - 0.5 * q[1] * speed)
    flux = xp.stack((q[1], q[1] * speed + pressure, (q[2] + pressure) * speed))
    return 0.5 * (q[:, 2:] + q[:, :-2]) - 0.1 * (flux[:, 2:] - flux[:, :-2])


def gas_dynamics(start: Array) -> Array:
    return iterate(lax_friedrichs, 10, start)


@compiled
def box_sum(a: Array) -> Array:
    rows = a[:-2] + a[1:-1] + a[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]


@compiled
def harris_corners(image: Array) -> Array:
    dx, dy = image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]
    xx, xy, yy = box_sum(dx * dx), box_sum(dx * dy), box_sum(dy * dy)
    return xx * yy - xy * xy - single(0.04) * xp.square(xx + yy)


@compiled
def spread_rank(rank: Array, sources: Array, targets: Array, degree: Array) -> Array:
    return 0.15 + 0.85 * bincount(targets, (rank / degree)[sources], len(rank))


def pagerank(sources: Array, targets: Array, degree: Array) -> Array:
    return iterate(spread_rank, 10, xp.ones_like(degree), sources, targets, degree)


@compiled
def refit(state: State, samples: Array) -> State:
    weight, centre, variance = state
    x = samples[:, None]
    share = softmax(xp.log(weight / xp.sqrt(variance)) - 0.5 * xp.square(x - centre) / variance)
    weight = share.sum(0)
    centre = (share * x).sum(0) / weight
    return weight, centre, (share * xp.square(x - centre)).sum(0) / weight


def gaussian_mixture(samples: Array, centre: Array) -> Array:
    return iterate(refit, 5, (xp.ones_like(centre), centre, xp.ones_like(centre)), samples)[1]


@compiled
def descend(state: State, target: Array) -> State:
    w, mean, power = state
    gradient = w - target
    mean = single(0.9) * mean + single(0.1) * gradient
    power = single(0.999) * power + single(0.001) * gradient * gradient
    return w - single(0.01) * mean / (xp.sqrt(power) + single(1e-8)), mean, power


def adam(start: Array, target: Array) -> Array:
    return iterate(descend, 10, (start, xp.zeros_like(start), xp.zeros_like(start)), target)[0]


@compiled
def loss_gradient(logits: Array, bias: Array, labels: Array, weight: Array) -> Array:
    p = softmax(single(1.5) * logits + bias)
    chosen = labels[:, None] == xp.arange(len(bias))
    return xp.where(chosen, p - single(1), p) * weight[:, None]


@compiled
def asian_option(noise: Array) -> Array:
    prices = 100 * xp.exp((0.0001 + 0.02 * noise).cumsum(1))
    return xp.clip(prices.sum(1) / noise.shape[1] - 100, 0, None)


@compiled
def balance(g: Array, cost: Array) -> Array:
    f = -xp.log(xp.exp(g - cost).sum(1))
    return -xp.log(xp.exp(f[:, None] - cost).sum(0))


def sinkhorn(cost: Array) -> Array:
    return iterate(balance, 5, xp.zeros_like(cost[0]), cost)


@compiled
def generation(board: Array) -> Array:
    rows = roll(board, 1, 0) + board + roll(board, -1, 0)
    block = roll(rows, 1, 1) + rows + roll(rows, -1, 1)
    return xp.asarray((block == 3) | ((block == 4) & (board == 1)), dtype=xp.uint8)


def game_of_life(start: Array) -> Array:
    return iterate(generation, 10, start)


@compiled
def bilinear_warp(image: Array, y: Array, x: Array) -> Array:
    i, j = xp.asarray(y, dtype=xp.int64), xp.asarray(x, dtype=xp.int64)
    down, right = y - i, x - j
    above = i * image.shape[1] + j
    below = above + image.shape[1]
    return ((1 - down) * ((1 - right) * xp.take(image, above) + right * xp.take(image, above + 1))
            + down * ((1 - right) * xp.take(image, below) + right * xp.take(image, below + 1)))


def random_graph(nodes: int, edges: int) -> list[Array]:
    sources = np.sort(uniform((edges,), 0, "i8", 0, nodes - 1))
    degree = np.maximum(np.bincount(sources, minlength=nodes), 1.0)
    return [sources, uniform((edges,), 1, "i8", 0, nodes - 1), degree]


def turned_grid(size: int) -> list[Array]:
    y, x = np.indices((size, size)) - size / 2
    return [size / 2 + 0.7 * y + 0.2 * x, size / 2 + 0.7 * x - 0.2 * y]


FILES: dict[str, Inputs] = {
    "fields": {
        "black_scholes": lambda: [uniform((1_000_000,), seed, "f8", 1, 3) for seed in range(3)],
        "gray_scott": lambda: [uniform((500, 500), seed, "f8", 0, 0.5) for seed in range(2)],
        "gas_dynamics": lambda: [uniform((3, 200_000), 0, "f8", 0, 0.5) + [[1], [0], [2.5]]],
        "harris_corners": lambda: [uniform((1080, 1920), 0, "f4", 0, 1)],
    },
    "learning": {
        "pagerank": lambda: random_graph(100_000, 1_000_000),
        "gaussian_mixture": lambda: [uniform((100_000,), 0), np.linspace(-2, 2, 6)],
        "adam": lambda: [uniform((1_000_000,), 0, "f4"), uniform((1_000_000,), 1, "f4", 3, 5)],
        "loss_gradient": lambda: [uniform((2000, 1000), 0, "f4"), uniform((1000,), 1, "f4"),
                                  uniform((2000,), 2, "i8", 0, 999), uniform((2000,), 3, "f4")],
    },
    "held_out_formulas": {
        "asian_option": lambda: [uniform((10_000, 252), 0)],
        "sinkhorn": lambda: [uniform((700, 900), 0, "f8", 0, 10)],
        "game_of_life": lambda: [uniform((1500, 1500), 0, "u1", 0, 1.5)],
        "bilinear_warp": lambda: [uniform((1000, 1000), 0), *turned_grid(1000)],
    },
}
