"""The PCA example agrees with NumPy, and writes the same bytes on any number of peers."""
import subprocess
import sys
from pathlib import Path

import numpy as np

random = np.random.default_rng(1)
x = random.normal(size=(9000, 8)) @ random.normal(size=(8, 8)) + 100
np.save("x.npy", x)
variances, axes = np.linalg.eigh(np.cov(x.T))
scores = (x - x.mean(0)) @ axes[:, :-4:-1]

files = set()
for peers in 1, 2, 5:
    text = subprocess.check_output([sys.argv[1], "x.npy", "-k", "3", f"--peers={peers}"])
    assert np.allclose(list(map(float, text.split())), variances[:-4:-1], rtol=1e-12), text
    assert np.allclose(abs(np.load("scores.npy")), abs(scores), atol=1e-9)
    files.add(Path("scores.npy").read_bytes())
assert len(files) == 1
