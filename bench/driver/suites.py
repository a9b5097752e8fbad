"""What each command of the driver measures and prints."""
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import calls
import kernels
import routines
import rows
import tiny
import workloads
from contender import Contender
from operands import Shape, uniform
from report import Table, duration, mean, number, print_comparison, print_table, ratio
from session import Session

TYPES = {"float": "f4", "double": "f8"}

# Each C++ peer's file, its labels from Debian and from conda-forge, and whether it has threads.
CPP_PEERS = [("eigen_array", "Array 3.4", "Array 5", False),
             ("eigen_tensor", "Tensor 3.4", "Tensor 5", True),
             ("xtensor", "xt 0.24", "xt 0.27", True)]
COLUMNS = ["weft", "copy", *(label for peer in CPP_PEERS for label in peer[1:3]),
           "numpy", "torch", "jax", "by hand"]


def progress(row: str) -> None:
    if sys.stderr.isatty():
        print(f"\033[K{row}", end="\r", file=sys.stderr)


def set_uniform_inputs(session: Session, shapes: list[Shape]) -> None:
    type = TYPES[session.options.type]
    session.bench.set_inputs([uniform(shape, seed, type) for seed, shape in enumerate(shapes)])


def cpp_peers(session: Session, suite: str, threads: int, without: str = "") -> list[Contender]:
    peers = []
    for file, debian, conda, has_threads in CPP_PEERS:
        target = f"{suite}_{file}_{session.options.type}"
        threaded = "_threaded" if has_threads and threads > 1 else ""
        if file != without:
            peers.append(session.program(debian, target + threaded, threads))
        if file != without and session.options.peers:
            peers.append(session.program(conda, f"{target}_conda{threaded}", threads))
    return peers


def figures_path(session: Session, name: str) -> Path:
    options = session.options
    folder: Path = options.figures or options.build / "figures"
    return folder / f"{name}-{options.type}-{options.threads}.json"


def saved_figures(session: Session, name: str) -> Table:
    path = figures_path(session, name)
    return json.loads(path.read_text()) if path.exists() else {}


def save_figures(session: Session, name: str, table: Table) -> None:
    path = figures_path(session, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(saved_figures(session, name) | table, indent=1))


def run_workloads(session: Session) -> Table:
    options, threads = session.options, session.options.threads
    numpy = session.python("numpy", "workloads", threads)
    contenders, copy = [], None
    if options.only != "peers":
        contenders.append(session.weft("workloads", options.type, threads))
    if options.only != "weft":
        conda = "_conda" if options.peers else ""
        contenders += [*cpp_peers(session, "workloads", threads), numpy,
                       session.program("by hand", f"workloads_by_hand_{options.type}{conda}")]
        if options.peers:
            contenders += [session.python(name, "workloads", threads) for name in ("torch", "jax")]
        copy = session.program("copy", "copy", threads)
    session.build()

    everything: Table = {}
    for size in options.size or ["small", "large"]:
        saved = saved_figures(session, size)
        table: Table = {}
        for row, shapes in workloads.shapes(workloads.SIZES[size]).items():
            if not session.wants(row):
                continue
            progress(f"{size} {row}")
            set_uniform_inputs(session, shapes)
            limit = None if row in workloads.COMPUTE_BOUND else copy
            earlier = saved.get(row, {}) if options.only else {}
            table[row] = earlier | session.bench.measure(row, numpy, contenders, limit)
            everything[f"{size} {row}"] = table[row]
            save_figures(session, size, table)
        print_comparison(f"{size}, {options.type}, threads: {threads}", table, COLUMNS)
    return everything


def run_tiny(session: Session) -> Table:
    numpy = session.python("numpy", "tiny")
    contenders = [session.weft("tiny", session.options.type),
                  *cpp_peers(session, "tiny", 1, without="eigen_tensor")]
    session.build()
    table: Table = {}
    for row in filter(session.wants, tiny.SHAPES):
        session.bench.set_inputs(tiny.inputs(row, TYPES[session.options.type]))
        table[row] = session.bench.measure(row, numpy, contenders)
    labels = [contender.label for contender in contenders]
    print_table(["small statement", *labels, "xtensor / weft", "Eigen / weft"], (
        [row, *(duration(figures.get(label)) for label in labels),
         *(number(ratio(figures, (label for label in labels if label.startswith(library))))
           for library in ("xt", "Array"))] for row, figures in table.items()))
    return table


def run_rows(session: Session) -> Table:
    options = session.options
    numpy = session.python("numpy", "rows")
    contenders = [session.weft("rows", options.type), session.eigen("rows", options.type)]
    session.build()
    chosen = list(filter(session.wants, rows.FORMULAS))
    table: Table = {}
    for row in chosen:
        for shape in rows.SHAPES:
            progress(f"{row} {shape}")
            set_uniform_inputs(session, [shape] * rows.operand_count(row))
            table[f"{row} {shape}"] = session.bench.measure(row, numpy, contenders)
    print_table(["Eigen / weft", *("x".join(map(str, shape)) for shape in rows.SHAPES)], (
        [row, *(number(ratio(table[f"{row} {shape}"], ["Eigen"])) for shape in rows.SHAPES)]
        for row in chosen))
    print("\nGeometric mean:", mean(ratio(figures, ["Eigen"]) for figures in table.values()))
    return table


def run_kernels(session: Session) -> Table:
    options, threads = session.options, session.options.threads
    numpy = session.python("numpy", "kernels", threads)
    weft = session.weft("kernels", options.type, threads)
    peers = {"Eigen": session.eigen("kernels", options.type, threads), "numpy": numpy}
    for name in ("torch", "torch-last", "jax"):
        peers[name] = session.python(name, "kernels", threads) if options.peers else numpy
    session.build()
    table: Table = {}
    for row, shapes in kernels.CASES:
        if session.wants(row):
            case = " ".join([row, *("x".join(map(str, shape)) for shape in shapes)])
            progress(case)
            session.bench.set_inputs(kernels.inputs(row, shapes, TYPES[options.type]))
            rivals = [peers[name] for name in kernels.peers(row)]
            table[case] = session.bench.measure(row, numpy, [weft, *rivals])
    print_comparison(f"{options.type}, threads: {threads}", table,
                     [*COLUMNS, "torch-last", "Eigen"])
    return table


def run_products(session: Session) -> Table:
    """Runs bench/products.cpp, which times both sides itself."""
    options = session.options
    session.targets.append("bench_products")
    session.build()
    folder = f"{options.peers}/lib/" if options.peers else ""
    environment = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    if options.peers:  # Its oneDNN needs a newer C++ library than the system may have.
        environment["LD_PRELOAD"] = f"{folder}libstdc++.so.6"
    command = [options.build / "bench/bench_products", f"{folder}libopenblas.so.0",
               f"{folder}libdnnl.so.3", *(options.rows or [])]
    sys.exit(subprocess.call(command, env=environment | {"OMP_NUM_THREADS": str(options.threads)}))


def run_routines(session: Session) -> Table:
    options, threads = session.options, session.options.threads
    python = session.python("numpy", "routines", threads)
    weft = session.weft("routines", options.type, threads)
    highway = session.program("Highway", f"routines_highway_{options.type}")
    session.build()
    table: Table = {}
    for row, shape in routines.CASES:
        if session.wants(row):
            case = f"{row} {'x'.join(map(str, shape))}"
            progress(case)
            set_uniform_inputs(session, [shape])
            python.label = "numpy" if row in routines.SORTS else "SciPy"
            table[case] = session.bench.measure(row, python, [weft, python, highway])
    print_comparison(f"{options.type}, threads: {threads}", table, [*COLUMNS, "SciPy", "Highway"])
    return table


def run_calls(session: Session) -> Table:
    bindings = [session.binding(library) for library in ("weft", "array_t", "Eigen", "numpy")]
    builds = [session.program("weft", "calls_dispatched"),
              session.program("native", "calls_native")]
    session.build()
    everything: Table = {}
    for title, cases, contenders in (("Dispatched", calls.DISPATCHED, builds),
                                     ("From Python", calls.BOUND, bindings)):
        table: Table = {}
        for row, shapes in cases:
            if session.wants(row):
                case = f"{row} {'x'.join(map(str, shapes[0]))}"
                progress(case)
                session.bench.set_inputs(calls.operands(row, shapes))
                table[case] = session.bench.measure(row, bindings[-1], contenders)
                everything[f"{title}: {case}"] = table[case]
        print_comparison(title, table, [contender.label for contender in contenders])
    return everything


def run_scaling(session: Session) -> Table:
    options, threads = session.options, max(session.options.threads, 2)
    options.rows = options.rows or ["triad", "activation", "dot", "sum_axis0", "softmax"]
    numpy = session.python("numpy", "workloads")
    contenders = [session.weft("workloads", options.type, 1, "weft 1"),
                  session.weft("workloads", options.type, threads)]
    copy = session.program("copy", "copy", threads)
    session.build()
    table: Table = {}
    for row in options.rows:
        for power in (10, 12, 14, 15, 16, 17, 18, 20, 22, 24):
            progress(f"{row} 2^{power}")
            matrix = (1 << power // 2, 1 << power - power // 2)
            size = workloads.Size(matrix, math.prod(matrix) // 8, (matrix[0] // 2, matrix[1]),
                                  (1, matrix[0] // 8, matrix[1] // 4), (8, 16, 8))
            set_uniform_inputs(session, workloads.shapes(size)[row])
            table[f"{row} 2^{power}"] = session.bench.measure(row, numpy, contenders, copy)
    print_table(["row, elements", "1 thread", f"{threads} threads", "speed-up", "copy / weft"], (
        [row, duration(figures["weft 1"]), duration(figures["weft"]),
         number(ratio(figures, ["weft 1"])), number(ratio(figures, ["copy"]))]
        for row, figures in table.items()))
    return table
