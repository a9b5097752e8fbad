"""Products, small solvers, activations and images. kernels/weft.cpp has the same rows."""
import importlib
import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from operands import Array, Shape, uniform
from workloads import Formula

PRODUCTS: dict[str, Formula] = {
    "matmul": lambda a, b: a @ b,
    "gram": lambda a: 0.5 * a.T @ a,
    "matvec": lambda a, x: a @ x,
    "dense_layer": lambda x, w, bias: np.maximum(x @ w + bias, 0),
}
SOLVERS = ("det", "inv", "solve", "cholesky")
ACTIVATIONS = ("gelu", "silu")
STACKS: list[Shape] = [(10000, 2, 2), (10000, 3, 3), (10000, 4, 4), (10000, 6, 6), (16, 3, 3)]
VECTORS: list[Shape] = [(16,), (11008,), (1 << 22,)]
IMAGES = (8, 64, 56, 56)
CASES: list[tuple[str, list[Shape]]] = [
    ("matmul", [(64, 64), (64, 64)]),
    ("matmul", [(100, 100), (100, 100)]),
    ("matmul", [(256, 256), (256, 256)]),
    ("matmul", [(500, 500), (500, 500)]),
    ("matmul", [(1024, 1024), (1024, 1024)]),
    ("gram", [(2000, 100)]),
    ("matvec", [(64, 64), (64,)]),
    ("matvec", [(1000, 1000), (1000,)]),
    ("dense_layer", [(256, 784), (784, 128), (128,)]),
    ("dense_layer", [(20000, 64), (64, 64), (64,)]),
    *((row, [stack, (*stack[:2], 1)] if row == "solve" else [stack])
      for row in SOLVERS for stack in STACKS),
    *((row, [vector]) for row in ACTIVATIONS for vector in VECTORS),
    ("max_pool_2", [IMAGES]),
    ("max_pool_3", [IMAGES]),
    ("avg_pool_2", [IMAGES]),
    ("upsample", [IMAGES]),
    ("im2col", [IMAGES]),
    ("max_pool_2", [(64, 16, 14, 14)]),
    ("col2im", [(8, 16 * 9, 56 * 56)]),
    ("conv", [(4, 64, 56, 56), (64, 64, 3, 3)]),
    ("conv", [(8, 256, 14, 14), (256, 256, 3, 3)]),
    ("conv", [(64, 1, 28, 28), (16, 1, 3, 3)]),
    ("conv_stride_2", [(4, 3, 224, 224), (64, 3, 7, 7)]),
    ("conv_groups_4", [(4, 128, 28, 28), (128, 32, 3, 3)]),
    ("conv_depthwise", [(4, 64, 56, 56), (64, 1, 3, 3)]),
    ("conv_depthwise", [(8, 384, 14, 14), (384, 1, 3, 3)]),
    ("conv_input_grad", [(4, 64, 56, 56), (64, 64, 3, 3)]),
    ("conv_input_grad", [(8, 256, 14, 14), (256, 256, 3, 3)]),
    ("conv_filter_grad", [(4, 64, 56, 56), (4, 64, 56, 56)]),
    ("conv_filter_grad", [(8, 256, 14, 14), (8, 256, 14, 14)]),
    ("conv_depthwise_input_grad", [(4, 64, 56, 56), (64, 1, 3, 3)]),
    ("conv_depthwise_filter_grad", [(4, 64, 56, 56), (4, 64, 56, 56)]),
    ("attention", [(8, 128, 64)] * 3),
    ("attention", [(8, 512, 64)] * 3),
    ("attention", [(2, 2048, 64)] * 3),
]


def inputs(row: str, shapes: list[Shape], type: str) -> list[Array]:
    """A solver's matrices are well conditioned, and all but `cholesky`'s need row exchanges."""
    first, *others = (uniform(shape, seed, type) for seed, shape in enumerate(shapes))
    if row in SOLVERS:
        first = np.linalg.qr(first)[0] + first / 16
    return [first @ first.swapaxes(1, 2) if row == "cholesky" else first, *others]


def peers(row: str) -> list[str]:
    if row in PRODUCTS:
        return ["Eigen"]
    if row in SOLVERS + ACTIVATIONS:
        return ["Eigen", "torch", "jax", *(["numpy"] if row != "gelu" else [])]
    if row.startswith("conv"):
        return ["torch", "torch-last"]
    return ["torch", "jax"] if row == "attention" else ["torch"]


def windows(x: Array, size: int, stride: int, padding: int, outside: float = 0) -> Array:
    padded = np.pad(x, [(0,), (0,), (padding,), (padding,)], constant_values=outside)
    return sliding_window_view(padded, (1, 1, size, size))[:, :, ::stride, ::stride, 0, 0]


def convolve(x: Array, w: Array, stride: int, padding: int) -> Array:
    return np.einsum("ncyxij,fcij->nfyx", windows(x, w.shape[2], stride, padding), w, optimize=True)


def grouped(x: Array, w: Array) -> Array:
    groups = x.shape[1] // w.shape[1]
    return np.concatenate([convolve(*pair, 1, 1)
                           for pair in zip(np.split(x, groups, 1), np.split(w, groups))], 1)


def attention(xp: Any, q: Array, k: Array, v: Array) -> Array:
    scores = q @ k.swapaxes(1, 2) / 8
    weights = xp.exp(scores - scores.max(2, keepdims=True))
    return weights @ v / weights.sum(2, keepdims=True)


def col2im(columns: Array) -> Array:
    layers = columns.reshape(len(columns), -1, 3, 3, 56, 56)
    padded = np.zeros((*layers.shape[:2], 58, 58), columns.dtype)
    for i, j in np.ndindex(3, 3):
        padded[:, :, i:i + 56, j:j + 56] += layers[:, :, i, j]
    return padded[:, :, 1:-1, 1:-1]


def formula(row: str, xp: Any) -> Formula:
    if row in SOLVERS:
        solver: Formula = getattr(xp.linalg, row)
        return solver
    if row in ACTIVATIONS and xp.__name__ == "jax.numpy":
        jax_nn = importlib.import_module("jax.nn")
        return lambda x: jax_nn.gelu(x, approximate=False) if row == "gelu" else jax_nn.silu(x)
    in_numpy: dict[str, Formula] = {
        **PRODUCTS,
        "gelu": lambda x: x * np.vectorize(math.erfc, [x.dtype])(-x / math.sqrt(2)) / 2,
        "silu": lambda x: x / (1 + np.exp(-x)),
        "max_pool_2": lambda x: windows(x, 2, 2, 0).max((4, 5)),
        "max_pool_3": lambda x: windows(x, 3, 2, 1, -np.inf).max((4, 5)),
        "avg_pool_2": lambda x: windows(x, 2, 2, 0).mean((4, 5)),
        "upsample": lambda x: x.repeat(2, 3).repeat(2, 2),
        "im2col": lambda x: windows(x, 3, 1, 1).transpose(0, 1, 4, 5, 2, 3).reshape(
            len(x), 9 * x.shape[1], -1),
        "col2im": col2im,
        "conv": lambda x, w: convolve(x, w, 1, 1),
        "conv_stride_2": lambda x, w: convolve(x, w, 2, 3),
        "conv_groups_4": grouped,
        "conv_depthwise": grouped,
        "conv_input_grad": lambda g, w: convolve(g, w.swapaxes(0, 1)[..., ::-1, ::-1], 1, 1),
        "conv_filter_grad": lambda g, x: np.einsum("nfyx,ncyxij->fcij", g, windows(x, 3, 1, 1),
                                                   optimize=True),
        "conv_depthwise_input_grad": lambda g, w: grouped(g, w[..., ::-1, ::-1]),
        "conv_depthwise_filter_grad": lambda g, x: np.einsum(
            "ncyx,ncyxij->cij", g, windows(x, 3, 1, 1))[:, None],
        "attention": lambda q, k, v: attention(xp, q, k, v),
    }
    if xp.__name__ != "torch":
        return in_numpy[row]
    nn = xp.nn.functional

    def gradient(g: Any, x: Any, w: Any, which: int) -> Any:
        return xp.ops.aten.convolution_backward(g, x, w, None, [1], [1], [1], False, [0],
                                                len(x[0]) // len(w[0]),
                                                [which == 0, which == 1, False])[which]

    in_torch: dict[str, Formula] = {
        "gelu": nn.gelu,
        "silu": nn.silu,
        "max_pool_2": lambda x: nn.max_pool2d(x, 2),
        "max_pool_3": lambda x: nn.max_pool2d(x, 3, 2, 1),
        "avg_pool_2": lambda x: nn.avg_pool2d(x, 2),
        "upsample": lambda x: nn.interpolate(x, scale_factor=2),
        "im2col": lambda x: nn.unfold(x, 3, padding=1),
        "col2im": lambda x: nn.fold(x, 56, 3, padding=1),
        "conv": lambda x, w: nn.conv2d(x, w, padding=1),
        "conv_stride_2": lambda x, w: nn.conv2d(x, w, stride=2, padding=3),
        "conv_groups_4": lambda x, w: nn.conv2d(x, w, padding=1, groups=4),
        "conv_depthwise": lambda x, w: nn.conv2d(x, w, padding=1, groups=len(w)),
        "conv_input_grad": lambda g, w: gradient(g, g, w, 0),
        "conv_filter_grad": lambda g, x: gradient(g, x, x.new_empty(len(g[0]), len(x[0]), 3, 3), 1),
        "conv_depthwise_input_grad": lambda g, w: gradient(g, g, w, 0),
        "conv_depthwise_filter_grad": lambda g, x: gradient(g, x, x.new_empty(len(g[0]), 1, 3, 3),
                                                            1),
        "attention": lambda *qkv: nn.scaled_dot_product_attention(*(x[None] for x in qkv))[0],
    }
    return in_torch[row]
