"""Ranges and histograms agree with NumPy, or with exact arithmetic, at their ends."""
import subprocess
import sys
import unittest
from fractions import Fraction

import numpy as np

FLOATS = [np.float16, np.float32, np.float64]
rng = np.random.default_rng(2)
weft = subprocess.Popen([sys.argv.pop(1)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def answer(action, dtype, *numbers):
    words = [str(x) if isinstance(x, (int, np.integer)) else float(x).hex() for x in numbers]
    print(action, np.dtype(dtype).name, *words, file=weft.stdin, flush=True)
    return weft.stdout.readline()


def ask(*request):
    return [int(x) if x.lstrip("-").isdigit() and len(x) < 21 else float(x)
            for x in answer(*request).split()]


def decimal(most):
    return int(rng.integers(-most, most)) / 10


class Ranges(unittest.TestCase):
    def test_a_stop_on_or_beside_a_step_gives_numpys_count(self):
        for dtype in FLOATS:
            self.assertEqual(len(ask("arange", dtype, 0, 0.3, 0.1)),
                             len(np.arange(dtype(0), dtype(0.3), dtype(0.1))))
            for _ in range(300):
                start, step = decimal(50), decimal(20) or 0.1
                stop = dtype(start + step * int(rng.integers(-2, 30)))
                for end in [stop, np.nextafter(stop, dtype(99)), np.nextafter(stop, dtype(-99))]:
                    arguments = dtype(start), end, dtype(step)
                    got, expected = ask("arange", dtype, *arguments), np.arange(*arguments)
                    self.assertEqual(len(got), len(expected), arguments)
                    self.assertEqual(got[:1], list(expected[:1]))

    def test_extreme_steps_keep_the_start(self):
        for arguments in [(0, 1, np.inf), (2, 1, -np.inf), (0, -1, np.inf), (0, 1e-300, 1e300),
                          (0, -1e-300, 1e300), (1, 1, np.inf), (0, 2e-323, 5e-324)]:
            self.assertEqual(ask("arange", float, *arguments), list(np.arange(*arguments)))
        for arguments in [(0, np.inf, 1), (0, 1, np.nan), (np.nan, 1, 1), (0, 1, 0)]:
            self.assertRegex(answer("arange", float, *arguments), "error arange")

    def test_integers_reach_the_ends_of_their_type(self):
        for dtype in [np.int64, np.uint64]:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            ends = [low, low + 1, (low + high) // 2 - 2, (low + high) // 2 + 3, high - 1, high]
            for start in ends:
                for stop in ends:
                    step = abs(stop - start) // int(rng.integers(3, 9)) + 1
                    for way in [step, -step] if low < 0 else [step]:
                        self.assertEqual(ask("arange", dtype, start, stop, way),
                                         list(range(start, stop, way)))

    def test_linspace_has_numpys_bits(self):
        for _ in range(500):
            start, stop = rng.normal(size=2) * 10.0 ** rng.integers(-200, 200)
            count, endpoint = int(rng.integers(0, 40)), int(rng.integers(2))
            got = ask("linspace", float, count, start, stop, endpoint)
            self.assertEqual([float(x) for x in got],
                             list(np.linspace(start, stop, count, bool(endpoint))))

    def test_linspace_neither_overflows_nor_underflows(self):
        for start, stop in [(-2.0 ** 1023, 2.0 ** 1023), (0, 2e-323), (1.5e-323, -1.5e-323)]:
            exact = [Fraction(start) + (Fraction(stop) - Fraction(start)) * i / 8 for i in range(9)]
            self.assertEqual(ask("linspace", float, 9, start, stop, 1), [float(x) for x in exact])


class Histograms(unittest.TestCase):
    def test_values_on_and_beside_each_edge_fall_as_in_numpy(self):
        for dtype in FLOATS:
            for _ in range(200):
                count, low = int(rng.integers(1, 20)), decimal(30)
                high = low + abs(decimal(40)) + 0.5
                edges = np.linspace(low, high, count + 1).astype(dtype)
                x = np.concatenate([edges, np.nextafter(edges, dtype(99)),
                                    np.nextafter(edges, dtype(-99))])
                self.assertEqual(ask("bins", dtype, count, low, high, *x),
                                 [*np.histogram(x, edges)[0], *edges])

    def test_the_ends_of_a_range_are_rounded_as_the_elements_are(self):
        self.assertEqual(ask("bins", np.float32, 1, 0.1, 0.3, 0.1, 0.2, 0.3)[0], 3)
        self.assertEqual(ask("bins", np.float16, 2, -1e9, 1e9, -1, 1, 2, np.inf)[:2], [1, 2])

    def test_bins_that_span_the_elements_are_numpys(self):
        for x in [[-1, 0, 1]] + [[decimal(30) for _ in range(30)] for _ in range(200)]:
            self.assertEqual(ask("spanning", float, 10, *x), list(np.histogram(x, 10)[0]))

    def test_long_integers_meet_integer_edges_exactly(self):
        for dtype, base in [("i8", 2 ** 53), ("i8", -2 ** 63 + 9), ("u8", 2 ** 63 - 9)]:
            edges = [-2 ** 63] + [base + i for i in range(-6, 7, 3)]
            x = [base + int(i) for i in rng.integers(-9, 12, 100)]
            expected = [sum(a <= v < b or v == b == edges[-1] for v in x)
                        for a, b in zip(edges, edges[1:])]
            self.assertEqual(ask("edges", dtype, len(edges), *edges, *x), expected)

    def test_bins_too_narrow_for_doubles_are_refused(self):
        self.assertRegex(answer("spanning", np.int64, 2, 2 ** 60 + 1, 2 ** 60 + 3), "cannot tell")


if __name__ == "__main__":
    with weft:
        passed = unittest.main(exit=False).result.wasSuccessful()
    sys.exit(weft.returncode or not passed)
