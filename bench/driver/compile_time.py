"""Compile times beside Eigen's and xtensor's, in seconds of processor time."""
import resource
import statistics
import subprocess
from pathlib import Path
from typing import Sequence

from report import Table, number, print_table
from session import Session

ROOT = Path(__file__).parents[2]
FLAGS = ["-std=c++20", "-O3", "-DNDEBUG", "-march=native", "-fopenmp", "-w", "-c", "-o/dev/null",
         f"-I{ROOT}/include", f"-I{ROOT}/bench"]


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_seconds(arguments: Sequence[str], rounds: int) -> float:
    samples = []
    for _ in range(rounds):
        start = processor_seconds()
        subprocess.run(["c++", *FLAGS, *arguments], check=True)
        samples.append(processor_seconds() - start)
    return statistics.median(samples)


def run_compile(session: Session) -> Table:
    def including(header: str) -> list[str]:
        return ["-include", header, "-xc++", "/dev/null"]

    peers = session.options.peers
    folder = f"{peers or '/usr'}/include"
    peer_flags = [f"-I{folder}/eigen3", f"-I{folder}", f"-DBENCH_CONDA={int(bool(peers))}"]
    comparisons = [
        ("the header, against Eigen's Tensor", session.options.rounds,
         including("tensor/tensor.hpp"), including("unsupported/Eigen/CXX11/Tensor")),
        ("twenty workloads, against xtensor", 1,
         [f"{ROOT}/bench/workloads/weft.cpp"], [f"{ROOT}/bench/workloads/xtensor.cpp"]),
        ("tiny formulas with weft::engine, against headers alone", 1,
         ["-DWEFT_EXTERN_ENGINE", f"{ROOT}/bench/tiny/weft.cpp"], [f"{ROOT}/bench/tiny/weft.cpp"]),
    ]
    rows = []
    for name, rounds, ours, theirs in comparisons:
        own, peer = compile_seconds(ours, rounds), compile_seconds(peer_flags + theirs, rounds)
        rows.append([name, number(peer / own), f"{own:.2f} s", f"{peer:.2f} s"])
    print_table(["compile time", "ratio", "weft", "peer"], rows)
    return {}
