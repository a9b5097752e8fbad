"""GDB pretty-printers for Weft. Load them with `source weft_gdb.py`."""
import math
import re
import struct
from typing import Any, Iterator

import gdb
import gdb.printing

Child = tuple[str, Any]


def template_name(value: Any) -> str:
    return str(value.type.strip_typedefs().unqualified().tag or "").split("<")[0]


def extents(shape: Any) -> tuple[int, ...]:
    """The numbers in a weft::Shape, whichever standard library made its array."""
    rank = int(shape.type.strip_typedefs().template_argument(0))
    if rank == 0:
        return ()
    numbers = shape.cast(gdb.lookup_type("long long").array(rank - 1))
    return tuple(int(numbers[axis]) for axis in range(rank))


def half_value(value: Any) -> float:
    return struct.unpack("e", struct.pack("H", int(value["bits"])))[0]


def element(pointer: Any) -> Any:
    """Bytes are numbers here, not characters."""
    value = pointer.dereference()
    kind = value.type.strip_typedefs()
    return int(value) if kind.sizeof == 1 and kind.code != gdb.TYPE_CODE_BOOL else value


class Text:
    def __init__(self, text: str) -> None:
        self._text = text

    def to_string(self) -> str:
        return self._text


class Elements:
    """Strided memory. GDB asks for only as many children as `set print elements` allows."""

    def __init__(self, title: str, data: Any, shape: tuple[int, ...],
                 strides: tuple[int, ...]) -> None:
        self._data, self._shape, self._strides = data, shape, strides
        self._title = f"{title} of {self._data.type.target()}, shape {self._shape}"
        if title == "View":
            self._title += f", strides {self._strides}"

    def to_string(self) -> str:
        return self._title

    def display_hint(self) -> str | None:
        return "array" if len(self._shape) < 2 else None

    def children(self) -> Iterator[Child]:
        if 0 not in self._shape:
            yield from self._walk((), self._data)

    def _walk(self, index: tuple[int, ...], first: Any) -> Iterator[Child]:
        axis = len(index)
        if axis == len(self._shape):
            yield str(list(index)), element(first)
            return
        for i in range(self._shape[axis]):
            yield from self._walk((*index, i), first + i * self._strides[axis])


def strided(title: str, memory: Any) -> Elements:
    return Elements(title, memory["data"], extents(memory["shape"]), extents(memory["strides"]))


def fixed(value: Any) -> Elements:
    """GDB does not show a pack of template arguments, so the extents come from the type's name."""
    name = value.type.strip_typedefs().unqualified().tag
    shape = tuple(int(extent) for extent in re.findall(r", (\d+)", name))
    strides = tuple(math.prod(shape[axis + 1:]) for axis in range(len(shape)))
    return Elements("Fixed", value["elements_"][0].address, shape, strides)


def expression_printer(node: Any) -> Elements | Text:
    kind = template_name(node).rpartition("::")[2]
    if kind == "Memory":
        return strided("View", node)
    return Text(f"lazy {kind}, shape {extents(node['shape'])}")


def printer_for(value: Any) -> Elements | Text | None:
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    match template_name(value):
        case "weft::Tensor":
            return strided("Tensor", value["memory_"])
        case "weft::Fixed":
            return fixed(value)
        case "weft::Exp":
            return expression_printer(value["node_"])
        case "weft::Shape":
            return Text(str(extents(value)))
        case "weft::bfloat16":
            number = struct.unpack("f", struct.pack("I", int(value["bits"]) << 16))[0]
            return Text(f"{number:.4g}")
        case "weft::half":
            return Text(f"{half_value(value):.5g}")
    return None


gdb.printing.register_pretty_printer(None, printer_for, replace=True)
