"""The k-means example agrees with NumPy on any peers, and explains bad input."""
import subprocess
import sys
from pathlib import Path

import numpy as np

program = sys.argv[1]
MPI = ["mpirun", "-n", "3", program, "--mpi"]

random = np.random.default_rng(1)
rows = random.integers(0, 200, (4, 16))[random.integers(0, 4, 500)]
rows += random.integers(0, 56, rows.shape)
rows[:, 3] = 7
np.save("a.npy", rows[:301].astype(np.uint8))
np.save("b,c.npy", np.asfortranarray(rows[301:].astype(">f8")))
np.save("all.npy", rows)

deviation = rows.std(0)
x = (rows - rows.mean(0)) / np.where(deviation > 0, deviation, 1)
centroids = x[:9]
for _ in range(5):
    labels = ((x[:, None] - centroids) ** 2).sum(2).argmin(1)
    centroids = np.array([x[labels == i].mean(0) for i in range(9)])

results = set()
for number, command in enumerate([[program, "-p", "1", "all.npy"],
                                  [program, "-p", "3", "a.npy", "b,c.npy"],
                                  [program, "-p", "70", "a.npy", "b,c.npy"],
                                  [*MPI, "a.npy", "b,c.npy"]]):
    folder = Path(f"out{number}")
    job = subprocess.run([*command, "-k", "9", "-i", "5", "-o", folder],
                         capture_output=True, text=True, timeout=60, check=True)
    inertia, sizes, _ = map(str.split, job.stdout.splitlines())
    assert np.isclose(float(inertia[1]), ((x - centroids[labels]) ** 2).sum(), rtol=1e-5)
    assert list(map(int, sizes[1:])) == list(np.bincount(labels))
    assert np.array_equal(np.load(folder / "labels.npy"), labels)
    assert np.allclose(np.load(folder / "centroids.npy"), centroids, atol=1e-5)
    results.add(tuple((folder / name).read_bytes()
                      for name in ("labels.npy", "centroids.npy", "centroids.png")))
assert len(results) == 1

groups = np.arange(600) % 3
for column in (1.7e9 + 20 * groups, 1_700_000_000_000_000_000 + 20 * groups,
               (2**30 + groups).astype(np.int32), 2**63 // 5 * 4 * (groups - 1),
               1e200 * groups, 1e-200 * groups):
    np.save("far.npy", column[:, None])
    subprocess.run([program, "-p", "2", "-k", "3", "-i", "2", "far.npy"], capture_output=True,
                   timeout=60, check=True)
    assert np.array_equal(np.load("labels.npy"), groups), column[:3]
    assert np.allclose(np.load("centroids.npy").T, [-1.5**0.5, 0, 1.5**0.5], atol=1e-5), column[:3]

# Two of the groups are close beside the spread of all three.
np.save("uneven.npy", np.array([0.0, 1, 1e5])[groups, None])
subprocess.run([program, "-k", "3", "-i", "2", "uneven.npy"], capture_output=True, timeout=60,
               check=True)
assert np.array_equal(np.load("labels.npy"), groups)

Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-1])
np.save("narrow.npy", np.zeros((5, 3)))
np.save("few.npy", np.zeros((5, 3)))
np.save("nan.npy", np.full((20, 3), np.nan))
for files, cause in [(["absent.npy"], "absent.npy"), (["cut.npy"], "cut.npy"),
                     (["a.npy", "narrow.npy"], "narrow.npy has 3 columns"),
                     (["few.npy"], "fewer rows"), (["nan.npy"], "NaN"), ([], "no input")]:
    job = subprocess.run([program, "-p", "3", *files], capture_output=True, text=True, timeout=60)
    assert job.returncode == 1 and job.stderr.count("\n") == 1 and cause in job.stderr, job

job = subprocess.run([*MPI, "cut.npy"], capture_output=True, text=True, timeout=60)
lines = [line for line in job.stderr.splitlines() if line.startswith("kmeans: ")]
assert job.returncode != 0 and len(lines) == 3 and len(set(lines)) == 1, job
