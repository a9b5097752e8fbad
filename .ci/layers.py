"""Checks that includes point one way, that only expr/simd names xsimd or an intrinsic, and that
code stands in the namespace of its target (see expr/core/target.hpp).

Usage: layers.py INCLUDE_FOLDER
"""
import graphlib
import re
import sys
from pathlib import Path
from typing import Iterator

# From the bottom up. A header may include its own layer and those below it.
LAYERS = [
    ["expr/core"],
    ["expr/simd"],
    ["expr/maths"],
    ["expr/ops"],
    ["expr/kernels"],
    ["expr/engine"],
    ["expr/plans"],
    ["expr/direct"],
    ["expr/nodes"],
    ["expr/functions"],
    ["tensor/storage"],
    ["tensor/io", "tensor/interop", "tensor/linalg", "tensor/nn", "tensor/stats",
     "tensor/algorithm", "tensor/fft"],
    ["tensor/gpu"],
    ["tensor/dist/cal"],
    ["tensor/dist/graph"],
    ["tensor/dist/transfer"],
    ["tensor/dist/move"],
    ["tensor/dist/reduce"],
    ["tensor/dist/edges"],
    ["tensor/dist/global"],
    ["tensor/dist/functions"],
    ["tensor"],
]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}
# The CAL moves bytes and knows no tensor.
ONLY = {"tensor/dist/cal": {"tensor/dist/cal", "expr/core"}}

INCLUDE = re.compile(r'^\s*#\s*include [<"]((?:expr|tensor|\.)[^>"]*)', re.M)
COMMENT = re.compile(r"//.*")
VECTOR_CODE = re.compile(r"xsimd|intrin\.h|arm_neon|\b_mm\d*_\w+|\b__m(128|256|512)|"
                         r"__builtin_ia32|__builtin_shuffle")
OUTSIDE_TARGET = re.compile(
    r"^namespace weft\b(?!::inline WEFT_TARGET\b|::any_target | \{  // for all targets$).*", re.M)


def folder_of(header: str) -> str:
    depth = 3 if header.startswith("tensor/dist/") else 2
    return "/".join(header.split("/")[:-1][:depth])


def faults(root: Path) -> Iterator[str]:
    graph = {}
    for path in sorted(root.rglob("*.hpp")):
        header, text = str(path.relative_to(root)), path.read_text("utf-8")
        code = COMMENT.sub("", text)
        folder = folder_of(header)
        graph[header] = INCLUDE.findall(code)
        if folder not in HEIGHTS:
            yield f"{path}: {folder} is in no layer"
            continue
        if folder != "expr/simd" and (match := VECTOR_CODE.search(code)):
            yield f"{path}: {match[0]} belongs in expr/simd"
        if match := OUTSIDE_TARGET.search(text):
            yield f"{path}: `{match[0]}` must open weft::inline WEFT_TARGET"
        if "WEFT_TARGET" in code and not graph[header] and header != "expr/core/target.hpp":
            yield f"{path}: WEFT_TARGET needs <expr/core/target.hpp>"
        for included in graph[header]:
            other = folder_of(included)
            above = HEIGHTS.get(other, len(LAYERS)) > HEIGHTS[folder]
            if above or other not in ONLY.get(folder, HEIGHTS):
                yield f"{path}: {folder} may not include {included}"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"these headers include each other: {', '.join(error.args[1])}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
