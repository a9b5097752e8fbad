"""Times the k-means example beside scikit-learn, on one core, loading included.

Usage: kmeans.py KMEANS_PROGRAM FILE.npy...
"""
import os
import statistics
import subprocess
import sys
import tempfile
import timeit

CLUSTERS, ITERATIONS, ROUNDS = 10, 20, 5


def in_scikit_learn(files: list[str]) -> float:
    import numpy as np  # Only now, so that the BLAS sees one core.
    from sklearn.cluster import KMeans

    x = np.concatenate([np.load(file) for file in files]).astype("f4")
    x -= x.mean(0, dtype="f8").astype("f4")
    deviation = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    x /= np.where(deviation > 0, deviation, 1)
    model = KMeans(CLUSTERS, init=x[:CLUSTERS], max_iter=ITERATIONS, tol=0, copy_x=False)
    return float(model.fit(x).inertia_)


def in_weft(program: str, files: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "-p", "1", "-k", str(CLUSTERS), "-i", str(ITERATIONS), "-o", folder]
        job = subprocess.run([*command, *files], capture_output=True, text=True, check=True)
    return float(job.stdout.split()[1])


def main(program: str, *names: str) -> None:
    files = list(names)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    ours, theirs = in_weft(program, files), in_scikit_learn(files)
    print(f"The inertia is {ours:.2f} in Weft and {theirs:.2f} in scikit-learn.")
    if abs(ours - theirs) > 1e-4 * theirs:
        sys.exit(f"The inertia is {ours} in Weft and {theirs} in scikit-learn.")
    samples = [(timeit.timeit(lambda: in_weft(program, files), number=1),
                timeit.timeit(lambda: in_scikit_learn(files), number=1)) for _ in range(ROUNDS)]
    weft = statistics.median(sample[0] for sample in samples)
    peer = statistics.median(sample[1] for sample in samples)
    print(f"Weft {weft:.2f} s, scikit-learn {peer:.2f} s, ratio {peer / weft:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
