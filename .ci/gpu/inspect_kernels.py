"""Checks what nvcc made of the benchmark's kernels: none keeps anything in local memory, and each
that reads an operand of floats has 128-bit loads.

Usage: inspect_kernels.py PTXAS_LOG PTX
"""
import re
import sys
from pathlib import Path
from typing import Iterator

FRAME = re.compile(r"Function properties for (\w+)\s+(\d+) bytes stack frame, (\d+) bytes spill")
KERNEL = re.compile(r"\.entry (\w+)\((.*?)\n}", re.S)
# Of the mangled names: every fold, and every formula that gives an array of floats.
READS_FLOATS = re.compile(r"FoldJob|(Map|Row)JobI.*MemoryReaderIfLi[1-9].*MapReader")
WORKLOADS = 20


def faults(log: str, ptx: str) -> Iterator[str]:
    frames = FRAME.findall(log)
    readers = {name: code for name, code in KERNEL.findall(ptx) if READS_FLOATS.search(name)}
    if min(len(frames), len(readers)) < WORKLOADS:
        yield f"found only {len(frames)} kernels in the log and {len(readers)} in the PTX"
    for name, stack, spilled in frames:
        if int(stack) + int(spilled) > 0:
            yield f"{stack} bytes of stack and {spilled} spilled: {name}"
    for name, code in readers.items():
        if not re.search(r"ld\.global(\.nc)?\.v4\.[fbu]32", code):
            yield f"no 128-bit load: {name}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(*(Path(path).read_text() for path in sys.argv[1:]))) or None)
