"""simplify_mesh agrees with a brute-force clustering of a bumpy torus, and refuses bad files."""
import subprocess
import sys
from pathlib import Path

import numpy as np


def torus(n):
    u, v = np.indices((n, n)).reshape(2, -1) * 2 * np.pi / n
    points = np.stack([(2 + np.cos(v)) * np.cos(u), (2 + np.cos(v)) * np.sin(u), np.sin(v)], 1)
    points += np.random.default_rng(1).normal(0, 0.02, points.shape)
    a = np.arange(n * n).reshape(n, n)
    b, c, d = np.roll(a, 1, 0), np.roll(a, (1, 1), (0, 1)), np.roll(a, 1, 1)
    return np.round(points * 1024) / 1024, np.stack([a, b, c, a, c, d], 2).reshape(-1, 3)


def clustered(points, faces, level):
    ahead, behind = (points[np.roll(faces, k, 1)] - points[faces] for k in (-1, 1))
    a, b = np.linalg.norm(ahead, axis=2), np.linalg.norm(behind, axis=2)
    cosines, longest = (ahead * behind).sum(2) / (a * b), np.maximum(a, b)
    weights = np.array([10 * cosines[faces == v].max() + longest[faces == v].max() / a.mean()
                        for v in range(len(points))])
    centres, cell = np.zeros((0, 3)), np.zeros(len(points), int)
    for v in np.argsort(-weights, kind="stable"):
        gaps = centres - points[v]
        near = np.flatnonzero((abs(gaps) <= 5 * level * a.mean()).all(1))
        cell[v] = near[(gaps[near] ** 2).sum(1).argmin()] if near.size else len(centres)
        centres = centres if near.size else np.vstack([centres, points[v]])
    return centres, [face for face in cell[faces] if len(set(face)) == 3]


def run(text, *options, output="out.obj"):
    Path("in.obj").write_bytes(text.encode())
    return subprocess.run([sys.argv[1], "in.obj", output, *options], capture_output=True, text=True)


def check(text, level, points, faces):
    assert run(text, f"--level={level}").returncode == 0
    rows = np.loadtxt("out.obj", str)
    np.testing.assert_array_equal(rows[rows[:, 0] == "v", 1:].astype(float), points)
    np.testing.assert_array_equal(rows[rows[:, 0] == "f", 1:].astype(int) - 1, faces)


def as_obj(points, faces):
    return "".join([f"v {x} {y} {z}\n" for x, y, z in points]
                   + [f"f {a} {b} {c}\n" for a, b, c in faces + 1])


points, faces = torus(24)
obj = as_obj(points, faces)
for level in 0.15, 0.4:
    check(obj, level, *clustered(points, faces, level))
check(obj, -1, points, faces)
check("\ufeff" + obj.replace("\n", "\r\n"), 0, points, faces)
check(obj.replace("\n", " # a comment\r"), 0, points, faces)
check(obj.replace(" ", " \\\n"), 0, points, faces)

# Map coordinates, in metres.
far = points + [500_000.1, 5_400_000.2, 300.3]
check(as_obj(far, faces), 0, far, faces)
check(as_obj(far, faces), 0.15, *clustered(far, faces, 0.15))
for corners in 4, 7:
    angles = np.arange(corners) * 2 * np.pi / corners
    for size, centre in (0.01, far[0]), (1e-12, 0), (1e60, 0):
        ring = centre + size * np.stack([np.cos(angles), 0 * angles, np.sin(angles)], 1)
        polygon = f"f {' '.join(str(i + 1) for i in range(corners))} # comment\n"
        result = run(as_obj(ring, faces[:0]) + polygon, "-l", "0")
        assert f"triangles {corners - 2} -> {corners - 2}" in result.stdout, (size, result)

for text, output, cause in [(obj + "f 1 2 577\n", "out.obj", "past the last"),
                            (obj + "f 1 2 3 577\n", "out.obj", "past the last"),
                            (obj + "f 1 2 3 -577\n", "out.obj", "before the first"),
                            ("v 1,5 2 3\n" + obj, "out.obj", "line 1 "),
                            ("\r\nv 1 2 3,5\n" + obj, "out.obj", "line 2 "),
                            ("v 1 2 3\n", "out.obj", "no faces"),
                            (obj, "./in.obj", "overwrite")]:
    result = run(text, output=output)
    assert result.returncode == 1 and cause in result.stderr, result
