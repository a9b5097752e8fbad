"""The commands whose rows have inputs of their own: programs, fixed and spots."""
from typing import Sequence

import fixed
import programs
import programs_loops
import spots
from contender import SETTINGS, Contender
from operands import Inputs
from report import Table, number, print_comparison, print_summary, ratio
from session import Session
from suites import TYPES, progress, save_figures, saved_figures

PYTHON_PEERS = ["numpy", "numba", "torch", "jax"]


def compare(session: Session, suite: str, inputs: Inputs, numpy: Contender,
            contenders: Sequence[Contender]) -> Table:
    """Measures the wanted rows. Under --only, the other side's figures are the saved ones."""
    options = session.options
    saved = saved_figures(session, suite) if options.only and not options.check else {}
    table: Table = {}
    for row in filter(session.wants, inputs):
        progress(row)
        session.bench.set_inputs(inputs[row]())
        table[row] = saved.get(row, {}) | session.bench.measure(row, numpy, contenders)
    if not options.check:
        save_figures(session, suite, table)
    return table


def run_programs(session: Session) -> Table:
    options, threads = session.options, session.options.threads
    python = [session.python(name, "programs", threads)
              for name in (PYTHON_PEERS if options.peers else ["numpy"])]
    sides: dict[str, list[Contender]] = {}
    eigen = None
    for file, inputs in programs.FILES.items():
        held_out = file.startswith("held_out") and not options.held_out
        if held_out or not any(map(session.wants, inputs)):
            continue
        sides[file] = []
        if options.only != "peers":
            sides[file].append(session.weft(f"programs_{file}", "double", threads))
        if options.only != "weft" and file in programs_loops.FILES:
            # PyTorch and JAX are not made for small statements.
            eigen = eigen or session.eigen("programs", "double")
            sides[file] += [eigen, *python[:2]]
        elif options.only != "weft":
            sides[file] += python
    session.build()

    table: Table = {}
    for file, contenders in sides.items():
        table |= compare(session, "programs", programs.FILES[file], python[0], contenders)
    print_comparison(f"Whole programs, threads: {threads}", table, ["weft", "Eigen", *PYTHON_PEERS])
    print_summary("Loop programs against Eigen", table, ["Eigen"])
    print_summary("All programs against the fastest Python library", table, PYTHON_PEERS)
    return table


def run_fixed(session: Session) -> Table:
    options = session.options
    numpy = session.python("numpy", "fixed")
    contenders = [session.weft("fixed", options.type)] if options.only != "peers" else []
    contenders += [session.eigen("fixed", options.type)] if options.only != "weft" else []
    session.build()
    table = compare(session, "fixed", fixed.inputs(TYPES[options.type]), numpy, contenders)
    print_comparison(f"{fixed.COUNT} values of fixed size, {options.type}", table,
                     ["weft", "Eigen"])
    return table


def run_spots(session: Session) -> Table:
    options = session.options
    numpy = session.python("numpy", "spots")
    contenders = [session.weft("spots", "double")] if options.only != "peers" else []
    contenders += [session.program("loop", "spots_loop_double")] if options.only != "weft" else []
    for contender in contenders:
        contender.settings = SETTINGS  # With malloc as a program finds it, page faults count.
    session.build()
    table = compare(session, "spots", spots.INPUTS, numpy, contenders)
    print_comparison("Against a plain loop", table, ["weft", "loop"])
    updates = {row: figures.get("weft", "") for row, figures in table.items()}
    if gain := ratio(updates, ["cg_apart"], "cg_together"):
        print("The statements apart over `together`:", number(gain))
    return table
