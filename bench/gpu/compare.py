"""Checks the twenty workloads on the GPU against NumPy, and times them beside a device copy and
whichever of PyTorch, JAX and CuPy this Python has. scripts/gpu runs it.

Usage: compare.py PROGRAM_FOLDER [ROUNDS [SIZE...]]
"""
import importlib.util
import os
import statistics
import sys
from pathlib import Path

import workloads
from contender import Contender, python_contender
from measure import Bench, Figures
from operands import uniform


def peers() -> list[Contender]:
    server = str(Path(__file__).with_name("serve_peers.py"))
    found = [Contender(name, [sys.executable, "-B", server, name], 4)
             for name in ("torch", "torch.compile", "cupy")
             if importlib.util.find_spec(name.removesuffix(".compile"))]
    if importlib.util.find_spec("jax"):
        # It would take most of the memory of a GPU that the others need too.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        # Without its CUDA plugin it would run on the CPU, and flatter Weft.
        os.environ["JAX_PLATFORMS"] = "cuda"
        found.append(python_contender("jax", "workloads", 4))
    return found


def summarise(title: str, rows: list[Figures], labels: list[str]) -> None:
    ratios = []
    for figures in rows:
        times = [time for label in labels if isinstance(time := figures.get(label), float)]
        if times and isinstance(own := figures["weft"], float):
            ratios.append(min(times) / own)
    if ratios:
        print(f"{title}: {statistics.geometric_mean(ratios):.2f} over {len(ratios)} rows")


def main(folder: str, rounds: str = "7", *sizes: str) -> None:
    bench, numpy = Bench(int(rounds)), python_contender("numpy", "workloads", 1)
    contenders = [Contender("weft", [f"{folder}/workloads"], 4), *peers()]
    copy = Contender("copy", [f"{folder}/copy"], 4)
    rows, streamed = [], []
    for size in sizes or workloads.SIZES:
        for row, shapes in workloads.shapes(workloads.SIZES[size]).items():
            bench.set_inputs([uniform(shape, i, "f4") for i, shape in enumerate(shapes)])
            rows.append(bench.measure(row, numpy, contenders, copy))
            if size.startswith("large") and row not in workloads.COMPUTE_BOUND:
                streamed.append(rows[-1])
            print(f"{size:10}{row:16}", *(
                f"{label} {figure * 1e6:.1f} us" if isinstance(figure, float)
                else f"{label} {figure}" for label, figure in rows[-1].items()), sep="  ")
    summarise("Share of a copy's bandwidth, large memory-bound rows", streamed, ["copy"])
    summarise("PyTorch's time over Weft's", rows, ["torch"])
    summarise("The faster of torch.compile and JAX over Weft", rows, ["torch.compile", "jax"])
    summarise("CuPy's time over Weft's", rows, ["cupy"])
    for contender in (numpy, copy, *contenders):
        contender.stop()
    if any(figures.get("weft", "wrong") in ("wrong", "crashed") for figures in rows):
        sys.exit("Weft did not give every result")


if __name__ == "__main__":
    main(*sys.argv[1:])
