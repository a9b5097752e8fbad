"""Runs programs on this processor and on emulated ones."""
import subprocess
from pathlib import Path

FLAGS = Path("/proc/cpuinfo").read_text("utf-8").split()
HAS_AVX512 = all(f"avx512{part}" in FLAGS for part in ("f", "vl", "bw", "dq", "cd"))


def output(*command, processor=None):
    emulator = ["qemu-x86_64", "-cpu", processor] if processor else []
    run = subprocess.run([*emulator, *command], capture_output=True, text=True)
    assert run.returncode == 0, f"{command} on {processor}: {run}"
    return run.stdout
