"""Runs GDB on printers.cpp and compares what it prints. Arguments: the program, the printers."""
import os
import re
import subprocess
import sys

EXPECTED = {
    "matrix": "Tensor of float, shape (2, 3) = {[0, 0] = 1, [0, 1] = 2, [0, 2] = 3, "
              "[1, 0] = 4, [1, 1] = 5, [1, 2] = 6}",
    "column": "View of const float, shape (2,), strides (-3,) = {5, 2}",
    "lazy": "lazy Map, shape (2, 3)",
    "bytes": "Tensor of unsigned char, shape (2,) = {65, 255}",
    "reference": "Tensor of unsigned char, shape (2,) = {65, 255}",
    "flags": "Tensor of bool, shape (2,) = {true, false}",
    "scalar": "Tensor of double, shape () = {2.5}",
    "nothing": "Tensor of int, shape (0, 0)",
    "halves": "Tensor of weft::half, shape (1,) = {1.5}",
    "square": "Fixed of int, shape (2, 2) = {[0, 0] = 1, [0, 1] = 2, [1, 0] = 3, [1, 1] = 4}",
    "shape": "(2, 3)",
    "-elements 2 -- large": "Tensor of float, shape (10000, 10000) = {[0, 0] = 0, [0, 1] = 0...}",
}

program, printers = sys.argv[1:]
commands = [f"source {printers}", "break look_here", "run", "up"]
commands += [f"print {name}" for name in EXPECTED]
arguments = [word for command in commands for word in ("-ex", command)]
run = subprocess.run(["gdb", "-batch", "-nx", *arguments, program], timeout=60, text=True,
                     env={**os.environ, "DEBUGINFOD_URLS": ""},
                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
assert re.findall(r"^\$\d+ = (.*)", run.stdout, re.M) == list(EXPECTED.values()), run.stdout
