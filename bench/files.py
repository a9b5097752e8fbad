"""Times loading and saving beside NumPy, in turns, in the page cache. Above 1, Weft is faster.

Usage: files.py BENCH_FILES_PROGRAM [SIDE], for a square of floats; the default is 64 MiB.
If this Python has the safetensors package, its rows are timed beside that.
"""
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 7
INDEX = Path("model.safetensors.index.json")
ROWS = {
    "load": "np.load('plain.npy')",
    "load as double": "np.load('plain.npy').astype('f8')",
    "load big-endian": "np.load('swapped.npy').astype('=f4')",
    "load Fortran order": "np.ascontiguousarray(np.load('fortran.npy'))",
    "sum of a mapped file": "np.load('plain.npy', mmap_mode='r').sum()",
    "save": "np.save('out.npy', a)",
    "save over a file": "np.save('numpy.npy', a)",
    "save transposed": "np.save('out.npy', a.T)",
    "save a * 2 + 1": "np.save('out.npy', a * 2 + 1)",
    "load npz": "np.load('stored.npz')['a']",
    "load compressed": "np.load('deflated.npz')['a']",
    "save npz": "np.savez('out.npz', a=a)",
    "save compressed": "np.savez_compressed('out.npz', a=a[:64])",
}
SAFETENSORS_ROWS = {
    "load safetensors": "st.load_file('model.safetensors')['a']",
    "load 8 shards": "load_shards(st)",
    "save safetensors": "st.save_file({'a': a}, 'out.safetensors')",
}


def save_shards(st: Any, a: Any) -> None:
    """Saves 256 bands of rows as 8 files and an index, as a large model is saved."""
    weight_map: dict[str, str] = {}
    for shard, part in enumerate(np.array_split(a, 8)):
        tensors = {f"layer.{shard}.{i}": band for i, band in enumerate(np.array_split(part, 32))}
        st.save_file(tensors, f"model-{shard}.safetensors")
        weight_map |= dict.fromkeys(tensors, f"model-{shard}.safetensors")
    INDEX.write_text(json.dumps({"metadata": {"total_size": a.nbytes}, "weight_map": weight_map}))


def load_shards(st: Any) -> dict[str, Any]:
    """The package reads no index, so this does what its users do."""
    shards = set(json.loads(INDEX.read_text())["weight_map"].values())
    return {name: tensor for shard in shards for name, tensor in st.load_file(shard).items()}


def remove_outputs() -> None:
    for path in Path().glob("out.*"):
        path.unlink()


def supply_pages(size: int) -> None:
    """Leaves each core with free pages that have been used.

    Linux keeps a list of them for each core, and a virtual machine gives the others back to its
    host. Whichever side ran on a core with an empty list would be timed on the host's page faults.
    """
    cores = os.sched_getaffinity(0)
    for core in cores:
        os.sched_setaffinity(0, {core})
        np.ones(size, "u1")
    os.sched_setaffinity(0, cores)


def compare(program: Path, side: int) -> None:
    a = np.random.default_rng(0).integers(0, 1000, (side, side)).astype("f4")
    np.save("plain.npy", a)
    np.save("swapped.npy", a.astype(">f4"))
    np.save("fortran.npy", a.T)
    np.savez("stored.npz", a=a)
    np.savez_compressed("deflated.npz", a=a[:256])
    rows, names = dict(ROWS), {"np": np, "a": a, "load_shards": load_shards}
    if importlib.util.find_spec("safetensors"):
        names["st"] = st = importlib.import_module("safetensors.numpy")
        st.save_file({"a": a}, "model.safetensors")
        save_shards(st, a)
        rows |= SAFETENSORS_ROWS
    print("| row | Weft, ms | peer, ms | ratio |\n|---|---|---|---|")
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as weft:
        assert weft.stdout
        for row, statement in rows.items():
            ours, theirs = [], []
            for _ in range(ROUNDS):
                remove_outputs()
                supply_pages(2 * a.nbytes)
                print(row, file=weft.stdin, flush=True)
                ours.append(float(weft.stdout.readline()))
                remove_outputs()
                supply_pages(2 * a.nbytes)
                theirs.append(timeit.timeit(statement, number=1, globals=names))
            mine, other = statistics.median(ours), statistics.median(theirs)
            print(f"| {row} | {mine * 1e3:.3g} | {other * 1e3:.3g} | {other / mine:.2f} |")


if __name__ == "__main__":
    bench_files = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare(bench_files, int(sys.argv[2]) if len(sys.argv) > 2 else 4096)
