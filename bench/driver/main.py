"""Times Weft beside its peers and prints ratios: above 1, Weft is faster.

  workloads  the twenty workloads (the default)
  programs   whole programs beside Eigen, NumPy, Numba, PyTorch and JAX
  fixed      formulas on fixed sizes beside Eigen's
  rows       formulas of row reductions at many widths, beside loops over rows in Eigen
  spots      statements that are hard to fuse, beside plain C++ loops
  steps      the largest jump in a statement's time from one size to the next
  tiny       small statements beside Eigen and xtensor
  kernels    products, small solvers, activations and images beside Eigen, PyTorch and JAX
  products   matrix products beside OpenBLAS and oneDNN, and narrow weights
  routines   Fourier transforms beside SciPy, and long sorts beside NumPy and Highway
  calls      dispatched kernels beside native ones, and Python calls beside other bindings
  scaling    two threads against one, over sizes
  breadth    every function beside NumPy, worst first
  growth     checks that each function's time and memory grow no faster than its job
  compile    compile times beside Eigen and xtensor
  chart      draws docs/performance.svg from the last figures of the workloads
"""
import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

import breadth
import comparisons
import steps
import suites
import sweep
import workloads
from chart import run_chart
from compile_time import run_compile
from report import failures
from session import Session

COMMANDS = {"workloads": suites.run_workloads, "programs": comparisons.run_programs,
            "fixed": comparisons.run_fixed, "spots": comparisons.run_spots, "steps": steps.run,
            "tiny": suites.run_tiny, "scaling": suites.run_scaling, "breadth": sweep.run_breadth,
            "growth": sweep.run_growth, "kernels": suites.run_kernels, "compile": run_compile,
            "routines": suites.run_routines, "products": suites.run_products, "chart": run_chart,
            "calls": suites.run_calls, "rows": suites.run_rows}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__, allow_abbrev=False,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("command", nargs="?", default="workloads", choices=COMMANDS, metavar="COMMAND")
    add("--peers", nargs="?", type=Path, metavar="PREFIX",
        help="add Eigen 5, xtensor 0.27, NumPy 2, Numba, PyTorch and JAX from this conda-forge "
             "prefix; without one, they are installed into the build folder")
    add("--size", nargs="+", choices=workloads.SIZES, help="default: small large")
    add("--type", default="float", choices=suites.TYPES)
    add("--threads", type=int, default=1)
    add("--rows", nargs="+", metavar="ROW", help="compile and time only these")
    add("--only", choices=["weft", "peers"], help="take the other side from the saved figures")
    add("--held-out", action="store_true", help="add the programs that are kept out of tuning")
    add("--check", action="store_true", help="check every contender's result, and time nothing")
    add("--include", type=Path, metavar="FOLDER", help="build Weft's side from these headers")
    add("--area", nargs="+", help="files of bench/breadth, without .cpp")
    add("--layout", nargs="+", choices=breadth.LAYOUTS)
    add("--form", nargs="+", choices=breadth.FORMS, help="default: all, on contiguous operands")
    add("--rounds", type=int, help="samples per contender; default: 5, or 1 for breadth and steps")
    add("--figures", type=Path, metavar="FOLDER", help="where the figures are saved")
    add("--build-only", action="store_true")
    add("--no-build", action="store_true")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add("--jobs", type=int, default=os.cpu_count(), help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.rounds = options.rounds or (1 if options.command in ("breadth", "steps") else 5)
    if options.check:
        if options.command not in ("programs", "fixed", "spots", "steps"):
            parser.error("--check is for programs, fixed, spots and steps")
        options.rounds = 0
    if options.include and options.command in ("breadth", "growth", "compile"):
        parser.error(f"{options.command} does not take --include")
    if options.include and not (options.include / "tensor/tensor.hpp").exists():
        parser.error(f"{options.include} does not hold tensor/tensor.hpp")
    if not 1 <= options.threads <= len(os.sched_getaffinity(0)):
        parser.error("--threads must be from 1 to the number of cores")
    if options.command == "breadth" and not set(options.size or []) <= set(breadth.SIZES):
        parser.error("the sizes of breadth are small and large")
    return options


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # As when the table is piped into head.
    options = parse_options()
    session = Session(options)
    try:
        table = COMMANDS[options.command](session)
    except subprocess.CalledProcessError:
        sys.exit("The build failed.")
    finally:
        session.stop()
    if options.rows and not table:
        sys.exit(f"No row is called {' or '.join(options.rows)}.")
    if failed := failures(table, peers_too=options.check):
        sys.exit("\n".join(failed))


if __name__ == "__main__":
    main()
