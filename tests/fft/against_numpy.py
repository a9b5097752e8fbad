"""Fourier transforms agree with NumPy's, which it computes in double."""
import ast
import itertools
import subprocess
import sys
import unittest

import numpy as np

NORMS = ["backward", "ortho", "forward"]
FLOATS = [np.float32, np.float64]
rng = np.random.default_rng(3)
weft = subprocess.Popen([sys.argv.pop(1)], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def ask(function, x, axes=(), lengths=(), norm="backward", threads=1):
    words = [function, x.real.itemsize, threads, NORMS.index(norm), *x.shape,
             len(axes), *axes, len(lengths), *lengths]
    weft.stdin.write(" ".join(map(str, words)).encode() + b"\n" + x.tobytes())
    weft.stdin.flush()
    dtype, rest = weft.stdout.readline().decode().strip().split(" ", 1)
    if dtype == "error":
        return rest
    y = np.empty(ast.literal_eval(rest), dtype)
    return np.frombuffer(weft.stdout.read(y.nbytes), dtype).reshape(y.shape)


def noise(function, shape, dtype):
    x = rng.standard_normal(shape, dtype)
    real = function in ("rfft", "ihfft", "rfftn")
    return x if real else x + 1j * rng.standard_normal(shape, dtype)


class Transforms(unittest.TestCase):
    def check(self, function, shape, dtype, axes=(-1,), lengths=(), norm="backward"):
        x = noise(function, shape, dtype)
        wide = x.astype(np.result_type(x, np.float64))
        if function.endswith("n"):
            wanted = getattr(np.fft, function)(wide, lengths or None, axes or None, norm)
        else:
            wanted = getattr(np.fft, function)(wide, *(lengths or [None]), axes[0], norm)
        got = ask(function, x, axes, lengths, norm)
        case = (function, shape, dtype, axes, lengths, norm)
        self.assertEqual((got.shape, got.real.dtype), (wanted.shape, dtype), case)
        self.assertEqual(got.dtype.kind, wanted.dtype.kind, case)
        bound = 8 * np.finfo(dtype).eps * np.linalg.norm(wanted)
        self.assertLessEqual(np.linalg.norm(got - wanted), bound, case)

    def test_every_length_to_300_alone_and_in_a_batch(self):
        for n, dtype, lines in itertools.product(range(1, 301), FLOATS, [1, 17]):
            self.check("fft", (1, lines, n), dtype)
            self.check("rfft", (1, lines, n), dtype)
            self.check("irfft", (1, lines, n // 2 + 1), dtype, lengths=[n])

    def test_long_and_awkward_lengths(self):
        # At p products for each element, the primes alone would take minutes.
        for n, dtype in itertools.product([65536, 23**3, 30030, 2 * 10007, 131071], FLOATS):
            self.check("ifft", (1, 1, n), dtype)
            self.check("rfft", (1, 1, n), dtype)
            self.check("irfft", (1, 1, n // 2 + 1), dtype, lengths=[n])

    def test_any_axis_length_and_norm(self):
        functions = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
        for function, axis, norm in itertools.product(functions, [0, 1, -1], NORMS):
            for shape, lengths in itertools.product([(19, 6, 3), (2, 260, 2), (3, 4, 37)],
                                                    [(), [1], [5], [300]]):
                self.check(function, shape, np.float32, [axis], lengths, norm)

    def test_several_axes(self):
        for function, norm in itertools.product(["fftn", "ifftn", "rfftn", "irfftn"], NORMS):
            for axes, lengths in [([0, 1, 2], ()), ([2, 0], ()), ([1], [3]), ([-1, 1], [9, 31])]:
                self.check(function, (5, 18, 29), np.float64, axes, lengths, norm)
        self.check("fftn", (5, 6, 7), np.float64, ())
        z = noise("fftn", (5, 6, 7), np.float64)
        np.testing.assert_allclose(ask("fftn", z, (), [-1, 4]), np.fft.fftn(z, [6, 4], [1, 2]))
        np.testing.assert_allclose(ask("fft_of_transpose", z), np.fft.fft(z.T))

    def test_no_lines_or_only_padding(self):
        self.assertEqual(ask("rfft", np.zeros((0, 2, 8)), [-1]).shape, (0, 2, 5))
        self.assertEqual(ask("rfft", np.zeros((1, 1, 0)), [-1], [4]).tolist(), [[[0, 0, 0]]])

    def test_a_line_depends_on_neither_its_neighbours_nor_the_threads(self):
        for shape in [(1, 2000, 250), (1, 1, 1 << 18)]:
            x = noise("rfft", shape, np.float32)
            np.testing.assert_array_equal(ask("rfft", x, [-1], threads=3), ask("rfft", x, [-1]))
        x = noise("rfft", (1, 40, 15), np.float32)
        clean = ask("rfft", x, [-1])
        x[0, 0, 3] = np.nan
        np.testing.assert_array_equal(ask("rfft", x, [-1])[0, 1:], clean[0, 1:])

    def test_frequencies_and_shifts(self):
        for function, n in itertools.product(["fftfreq", "rfftfreq"], [1, 2, 7, 8]):
            got = ask(function, np.zeros((0, 0, 0), complex), (), [n])
            np.testing.assert_array_equal(got, getattr(np.fft, function)(n, 0.25))
        x = noise("rfft", (3, 4, 5), np.float32)
        for function, axes in itertools.product(["fftshift", "ifftshift"], [(), [0], [-1, 1]]):
            wanted = getattr(np.fft, function)(x, axes or None)
            np.testing.assert_array_equal(ask(function, x, axes), wanted)

    def test_mistakes_are_named(self):
        z = np.zeros((2, 3, 1), complex)
        for request, error in [
                (("fft", z, [3]), "fft: axis 3 is out of range for rank 3"),
                (("ifft", z, [0], [-2]), "ifft: cannot transform -2 points, on axis 0 of shape"),
                (("irfft", z, [2]), "irfft: cannot transform 0 points, on axis 2 of shape"),
                (("fftn", z, [0, -3]), "fftn: axes (0, -3) repeat axis 0"),
                (("fftn", z, [0], [2, 2]), "fftn: lengths (2, 2) do not match axes (0,)"),
                (("fftfreq", z, (), [0]), "fftfreq: a transform cannot have 0 points")]:
            self.assertIn(error, ask(*request))


unittest.main()
