"""Builds and starts the contenders that one run of the driver needs."""
import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from contender import Contender, python_contender
from measure import Bench


class Session:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.bench = Bench(options.rounds)
        self.contenders: list[Contender] = []
        self.targets: list[str] = []

    def program(self, label: str, target: str, threads: int = 1) -> Contender:
        self.targets.append(target)
        path = self.options.build / "bench" / target
        self.contenders.append(Contender(label, [str(path)], threads))
        return self.contenders[-1]

    def python(self, library: str, suite: str, threads: int = 1) -> Contender:
        os.environ["NUMBA_CACHE_DIR"] = str(self.options.build / "numba")
        self.contenders.append(python_contender(library, suite, threads))
        return self.contenders[-1]

    def binding(self, library: str) -> Contender:
        """A part of the Python module in calls/, run by the Python that it is built for."""
        self.targets.append("calls_module")
        command = ["/usr/bin/python3", "-B", str(Path(__file__).with_name("calls.py")),
                   str(self.options.build / "bench/calls"), library]
        self.contenders.append(Contender(library, command, 1))
        return self.contenders[-1]

    def weft(self, suite: str, type: str, threads: int = 1, label: str = "weft") -> Contender:
        some = "_some" if self.options.rows else ""
        other = "_other" if self.options.include else ""
        return self.program(label, f"{suite}_weft_{type}{some}{other}", threads)

    def eigen(self, suite: str, type: str, threads: int = 1) -> Contender:
        conda = "_conda" if self.options.peers else ""
        return self.program("Eigen", f"{suite}_eigen_{type}{conda}", threads)

    def wants(self, row: str) -> bool:
        return not self.options.rows or row in self.options.rows

    def build(self) -> None:
        """Builds the programs named so far."""
        if not self.options.no_build:
            folder = str(self.options.build)
            settings = [f"-DWEFT_BENCH_PEERS={self.options.peers or ''}"]
            if self.options.rows:
                settings.append(f"-DWEFT_BENCH_ROWS={','.join(self.options.rows)}")
            if self.options.include:
                settings.append(f"-DWEFT_BENCH_INCLUDE={self.options.include.resolve()}")
            subprocess.run(["cmake", folder, *settings], stdout=subprocess.DEVNULL, check=True)
            subprocess.run(["cmake", "--build", folder, "-j", str(self.options.jobs),
                            "--target", *self.targets], stdout=sys.stderr, check=True)
        if self.options.build_only:
            sys.exit()

    def stop(self) -> None:
        for contender in self.contenders:
            contender.stop()
