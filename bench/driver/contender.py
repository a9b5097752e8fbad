"""One library's process. harness/contender.cpp describes the requests."""
import os
import subprocess
import sys
from pathlib import Path
from typing import Optional, Sequence

from operands import Operand

SETTINGS = {
    # Intel's OpenMP threads would otherwise spin through the next contender's sample.
    "KMP_BLOCKTIME": "5",
    # Numba warns of each product of strided operands.
    "PYTHONWARNINGS": "ignore",
}
SETTLED_MALLOC = {
    # Where glibc's thresholds settle in a long-lived process. Below them, a peer that allocates
    # its result would be timed on page faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class Crashed(Exception):
    pass


class Contender:
    def __init__(self, label: str, command: Sequence[str], threads: int) -> None:
        self.label = label
        self.command = command
        self.threads = threads
        self.settings = SETTINGS | SETTLED_MALLOC
        self.process: Optional[subprocess.Popen[str]] = None

    def start(self) -> "subprocess.Popen[str]":
        cores = sorted(os.sched_getaffinity(0))[-self.threads:]
        environment = {**os.environ, **self.settings, "OMP_NUM_THREADS": str(self.threads)}
        return subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                text=True, env=environment,
                                preexec_fn=lambda: os.sched_setaffinity(0, cores))

    def ask(self, *fields: str) -> str:
        self.process = self.process or self.start()
        assert self.process.stdin and self.process.stdout
        print(*fields, sep="\t", file=self.process.stdin, flush=True)
        reply: str = self.process.stdout.readline()
        if not reply:
            self.stop()
            raise Crashed(self.label)
        return reply.rstrip("\t\n")

    def rows(self) -> list[str]:
        return self.ask("list").split("\t")

    def prepare(self, row: str, result: Operand, inputs: Sequence[Operand]) -> Optional[Operand]:
        """Runs the row once. Gives its result, or None if this library lacks the row."""
        Path(result.path).touch()
        fields = [field for operand in (result, *inputs) for field in operand.fields()]
        type, *shape = self.ask("prepare", row, *fields).split()
        return None if type == "none" else Operand(result.path, type, tuple(map(int, shape)))

    def time(self) -> float:
        return float(self.ask("time"))

    def memory(self) -> int:
        return int(self.ask("memory"))

    def stop(self) -> None:
        if self.process:
            self.process.communicate()
            self.process = None


def python_contender(library: str, suite: str, threads: int) -> Contender:
    server = Path(__file__).with_name("serve.py")
    return Contender(library, [sys.executable, "-B", str(server), library, suite], threads)
