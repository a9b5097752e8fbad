"""All the whole programs, and the Python function of each."""
import importlib
from typing import Any

import library
import programs_classic
import programs_formulas
import programs_loops
from workloads import Formula

FILES = programs_loops.FILES | programs_classic.FILES | programs_formulas.FILES


def formula(row: str, xp: Any) -> Formula:
    modules = [programs_loops, programs_classic, programs_formulas]
    if library.NAME == "jax":
        modules.insert(0, importlib.import_module("programs_jax"))
    return next(getattr(module, row) for module in modules if hasattr(module, row))
