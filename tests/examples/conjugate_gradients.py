"""The conjugate gradients example agrees with a direct solution, in the same bits on any peers."""
import subprocess
import sys

import numpy as np

N = 30
values, vectors = np.linalg.eigh(2 * np.eye(N) - np.eye(N, k=1) - np.eye(N, k=-1))
ones = vectors.sum(0)
modes = np.einsum("i,j,k", ones, ones, ones) / np.add.outer(np.add.outer(values, values), values)
peak = np.einsum("ai,bj,ck,ijk", vectors, vectors, vectors, modes, optimize=True).max()

texts = {subprocess.check_output([sys.argv[1], f"--size={N}", f"--peers={peers}"])
         for peers in (1, 2, 3)}
assert len(texts) == 1, texts
assert abs(float(texts.pop().split()[1]) - peak) < 1e-8 * peak
