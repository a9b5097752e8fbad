"""Arrays in files, so that every contender reads the same values into memory of its own."""
import functools
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
# What makes the inputs of each row.
Inputs = dict[str, Callable[[], list[Array]]]


@dataclass(frozen=True)
class Operand:
    path: str
    type: str
    shape: Shape = ()
    strides: Shape = ()

    def fields(self) -> list[str]:
        return [self.path, self.type, *(" ".join(map(str, n)) for n in (self.shape, self.strides))]

    @staticmethod
    def parse(fields: Sequence[str]) -> "Operand":
        shape, strides = (tuple(map(int, field.split())) for field in fields[2:])
        return Operand(fields[0], fields[1], shape, strides)

    def first_element(self) -> "Operand":
        return Operand(self.path, self.type, (1,) * len(self.shape), self.strides)

    def load(self) -> Array:
        memory = np.fromfile(self.path, self.type, span(self.shape, self.strides))
        strides = [stride * memory.itemsize for stride in self.strides]
        return np.ndarray(self.shape, self.type, memory, 0, strides)


def span(shape: Shape, strides: Shape) -> int:
    return 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides))


def type_name(array: Array) -> str:
    return f"{array.dtype.kind}{array.itemsize}"


@functools.cache
def scratch() -> "TemporaryDirectory[str]":
    """In memory if there is room, so that no write to disk disturbs a timing."""
    return TemporaryDirectory(dir="/dev/shm" if shutil.disk_usage("/dev/shm").free > 2e9 else None)


def scratch_file(name: str) -> str:
    return f"{scratch().name}/{name}"


def overwrite(path: str, array: Array) -> None:
    """The file keeps its pages, since getting new ones takes longer than most rows do."""
    Path(path).touch()
    with open(path, "r+b") as file:
        file.write(np.ascontiguousarray(array).reshape(-1).view("u1").data)
        file.truncate()


def save(name: str, array: Array) -> Operand:
    """Writes the memory that an array with positive strides spans, keeping its layout."""
    strides = tuple(stride // array.itemsize for stride in array.strides)
    size = span(array.shape, strides)
    overwrite(scratch_file(name), as_strided(array, (size,), (array.itemsize,)))
    return Operand(scratch_file(name), type_name(array), array.shape, strides)


def uniform(shape: Shape, seed: int, type: Any = "f8", low: float = -2, high: float = 2) -> Array:
    values = np.random.default_rng(seed).random(shape, np.float32)
    values *= high - low
    values += low
    return values.astype(type, copy=False)


def sparse_matrix(size: int) -> list[Array]:
    """The values, columns and row offsets of a matrix with 1 to 19 entries a row, and a vector."""
    offsets = np.concatenate([[0], uniform((size,), 0, "i8", 1, 20).cumsum()])
    entries = (offsets[-1],)
    return [uniform(entries, 1), uniform(entries, 2, "i8", 0, size - 1), offsets,
            uniform((size,), 3)]
