"""Checks the contenders' results for one row, then times them in turns."""
import statistics
from pathlib import Path
from typing import Optional, Sequence, Union

import numpy as np

from contender import Contender, Crashed
from operands import Array, Operand, scratch_file, save

# A contender's median in seconds, or why it has none.
Figures = dict[str, Union[float, str]]
# The figure of a contender whose result was checked in a run without timings.
RIGHT = "right"

# These admit the peers' plain running sums over millions of elements. Weft's accuracy is held to
# much less by its tests.
TOLERANCES = {"f2": 1e-2, "f4": 1e-3, "c8": 1e-3, "f8": 1e-8, "c16": 1e-8}

# A peer this many times slower than the fastest cannot decide a ratio, so one sample will do.
FAR_BEHIND = 4

# Results are compared so many elements at a time, so that no temporary needs fresh memory.
CHUNK = 1 << 16


class Expected:
    def __init__(self, result: Operand) -> None:
        self.values = np.fromfile(result.path, result.type)
        self.shape = result.shape

    def matches(self, result: Operand) -> bool:
        if Path(result.path).stat().st_size != self.values.size * np.dtype(result.type).itemsize:
            return False
        tolerance = TOLERANCES.get(result.type, 0)
        sample = self.values[::self.values.size // 4096 + 1]
        finite = np.abs(sample[np.isfinite(sample)].astype(complex))
        slack = tolerance * finite.mean() if finite.size else 0
        with open(result.path, "rb") as file:
            for first in range(0, self.values.size, CHUNK):
                got, wanted = np.fromfile(file, result.type, CHUNK), self.values[first:][:CHUNK]
                if not (np.array_equal(got, wanted)
                        or np.allclose(got, wanted, tolerance, slack, equal_nan=True)):
                    return False
        return True


class Bench:
    """Holds the files of the row being measured."""

    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.inputs: list[Operand] = []

    def set_inputs(self, arrays: Sequence[Array]) -> None:
        self.inputs = [save(f"input{i}", array) for i, array in enumerate(arrays)]

    def result(self, shape: tuple[int, ...] = ()) -> Operand:
        return Operand(scratch_file("result"), "u1", shape)

    def result_bytes(self) -> int:
        return Path(self.result().path).stat().st_size

    def prepare_copy(self, copy: Contender, moved: int) -> None:
        source = save("copy", np.ones(moved // 2, "u1"))
        copy.prepare("copy", self.result(source.shape), [source])

    def measure(self, row: str, numpy: Contender, contenders: Sequence[Contender],
                copy: Optional[Contender] = None) -> Figures:
        """NumPy gives the expected result. It is timed only if it is among the contenders."""
        reference = numpy.prepare(row, self.result(), self.inputs)
        assert reference
        expected = Expected(reference)
        figures: Figures = {}
        ready = [numpy] if numpy in contenders else []
        for contender in contenders:
            if contender is numpy:
                continue
            try:
                result = contender.prepare(row, self.result(expected.shape), self.inputs)
            except Crashed:
                figures[contender.label] = "crashed"
                continue
            if result and expected.matches(result):
                ready.append(contender)
            elif result:
                figures[contender.label] = "wrong"
        if self.rounds == 0:
            return figures | {contender.label: RIGHT for contender in ready}
        if copy:
            read = sum(Path(i.path).stat().st_size for i in self.inputs)
            self.prepare_copy(copy, read + expected.values.nbytes)
            ready.append(copy)
        return {**figures, **self.time_in_turns(ready)}

    def time_in_turns(self, contenders: Sequence[Contender]) -> Figures:
        samples: dict[Contender, list[float]] = {contender: [] for contender in contenders}
        figures: Figures = {}
        for _ in range(self.rounds):
            for contender in list(samples):
                try:
                    samples[contender].append(contender.time())
                    figures[contender.label] = statistics.median(samples[contender])
                except Crashed:
                    figures[contender.label] = "crashed"
                    del samples[contender]
            peers = sorted((c for c in samples if is_peer(c.label)), key=lambda c: min(samples[c]))
            for peer in peers[2:]:
                if min(samples[peer]) > FAR_BEHIND * min(samples[peers[0]]):
                    del samples[peer]
        return figures


def is_peer(label: str) -> bool:
    return not label.startswith("weft") and label not in ("copy", "by hand")
