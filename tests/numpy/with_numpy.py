"""NumPy writes files for Weft, loads what Weft writes, and says how arrays should print."""
import io
import itertools
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np

TYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]
SHAPES = [(), (0,), (5,), (1, 1), (3, 0), (7, 1), (1, 7), (3, 5), (2, 3, 4)]
READERS = ["load", "lazy"]
rng = np.random.default_rng(1)
weft = subprocess.Popen([sys.argv.pop(1)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(action, dtype, rank, source="in.npy"):
    Path("out").unlink(missing_ok=True)
    print(action, np.dtype(dtype).name, rank, source, "out", file=weft.stdin, flush=True)
    return weft.stdout.readline().strip()


def sample(dtype, shape):
    """Any bits, so every digit and every special value matters."""
    if dtype == bool:
        return np.asarray(rng.random(shape) < 0.5)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(rng.bytes(size), dtype).reshape(shape)


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def write(array, version=None):
    Path("in.npy").unlink(missing_ok=True)
    Path("in.npy").write_bytes(npy_bytes(array, version))


class Files(unittest.TestCase):
    def expect(self, action, expected):
        self.assertEqual(ask(action, expected.dtype, expected.ndim), "done")
        got = np.load("out")
        self.assertEqual((got.dtype, got.shape), (expected.dtype, expected.shape))
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(got, expected)

    def test_every_type_order_and_format_loads(self):
        versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
        for dtype, shape, order, endian in itertools.product(TYPES, SHAPES, "CF", "<>"):
            with self.subTest(dtype=dtype, shape=shape, order=order, endian=endian):
                array = sample(dtype, shape)
                write(array.astype(dtype.newbyteorder(endian), order=order), next(versions))
                for reader in READERS:
                    self.expect(reader, array)

    def test_saved_files_are_numpys_byte_for_byte(self):
        for dtype, shape, order in itertools.product(TYPES, SHAPES, "CF"):
            write(sample(dtype, shape).copy(order))
            self.assertEqual(ask("map", dtype, len(shape)), "done")
            self.assertEqual(Path("out").read_bytes(), Path("in.npy").read_bytes())

    def test_files_of_many_pieces_load(self):
        for shape, order in itertools.product([(300_001, 3), (3, 300_001), (67, 130, 71)], "CF"):
            array = sample("i2", shape)
            write(array.astype(">i2", order=order))
            for reader in READERS:
                self.expect(reader, array.astype("f4"))

    def test_loading_converts_exactly_when_no_value_can_change(self):
        for source, target in itertools.product(TYPES, TYPES):
            # NumPy calls int64 to float64 safe, although it rounds.
            rounds = source.kind in "iu" and source.itemsize == 8 and target != source
            array = sample(source, (9, 15))
            write(array)
            for reader in READERS:
                if np.can_cast(source, target) and not rounds:
                    with np.errstate(invalid="ignore"):
                        self.expect(reader, array.astype(target))
                else:
                    self.assertIn(f"holds {source}, and {target} cannot", ask(reader, target, 2))

    def test_other_element_types_are_refused_by_name(self):
        for dtype, cause in [(object, "Python objects"), ("U3", "text"), ("S3", "text"),
                             ("M8[s]", "dates"), ("i4,f4", "structured"), ("V4", "V4")]:
            write(np.zeros(2, dtype))
            self.assertRegex(ask("load", "f8", 1), f"in.npy: unsupported element type.*{cause}")

    def test_archives_go_both_ways(self):
        arrays = {"a": sample("i4", (300, 500)), "b/é": sample("i4", (2, 3)).astype(">i2", "F"),
                  "empty": np.zeros((0, 2), "i4")}
        methods = {"npz": zipfile.ZIP_STORED, "deflate": zipfile.ZIP_DEFLATED}
        for save, action, zip64 in itertools.product([np.savez, np.savez_compressed], methods,
                                                     [zipfile.ZIP64_LIMIT, 16]):
            with mock.patch("zipfile.ZIP64_LIMIT", zip64):
                save("in.npz", **arrays)
            self.assertEqual(ask(action, "i4", 2, "in.npz"), "done")
            with np.load("out") as got:
                self.assertEqual(got.files, list(arrays))
                self.assertEqual(got.zip.infolist()[0].compress_type, methods[action])
                for name, array in arrays.items():
                    np.testing.assert_array_equal(got[name], array)

    def test_an_appended_archive_gives_its_last_arrays_whatever_their_suffix(self):
        np.savez("in.npz", a=np.arange(2), b=np.arange(3))
        with zipfile.ZipFile("in.npz", "a") as archive, self.assertWarns(UserWarning):
            archive.writestr("a.npy", npy_bytes(np.arange(4)))
            archive.writestr("bare", npy_bytes(np.arange(5)))
            archive.writestr("b", npy_bytes(np.arange(6)))
            archive.writestr("notes.txt", "not an array")
        self.assertEqual(ask("npz", "i8", 1, "in.npz"), "done")
        with np.load("out") as got, np.load("in.npz") as expected:
            self.assertEqual(got.files, ["a", "b", "bare"])
            for name in got.files:
                np.testing.assert_array_equal(got[name], expected[name])

    def test_an_empty_archive_goes_both_ways(self):
        np.savez("in.npz")
        self.assertEqual(ask("npz", "f4", 1, "in.npz"), "done")
        with np.load("out") as got:
            self.assertEqual(got.files, [])

    def test_an_archive_cannot_claim_more_than_it_could_hold(self):
        for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
            with zipfile.ZipFile("in.npz", "w", method) as archive:
                archive.writestr("a.npy", npy_bytes(np.zeros(4)))
                archive.infolist()[0].file_size = 1 << 40
            self.assertIn("cannot unpack to 1099511627776", ask("npz", "f8", 1, "in.npz"))


class Printing(unittest.TestCase):
    STYLES = {"g6": dict(precision=6), "g8": dict(precision=8), "g2": dict(precision=2),
              "g0": dict(precision=0), "+4": dict(precision=4, sign="+"),
              "f3": dict(precision=3, floatmode="fixed", suppress=True)}

    def expect(self, array, style="g6", **options):
        write(array)
        self.assertEqual(ask("print" + style, array.dtype, array.ndim), "done")
        with np.printoptions(**(options or self.STYLES[style])):
            self.assertEqual(Path("out").read_text(), str(array), f"{array.dtype} as {style}")

    def test_lines_wrap_and_elide_as_in_numpy(self):
        shapes = [(1,), (0, 3), (40,), (1000,), (1001,), (3, 30), (7, 200), (200, 6), (2, 2, 25),
                  (7, 2, 90), (11, 11, 11)]
        for dtype, shape in itertools.product(TYPES, shapes):
            inexact = dtype.kind in "fc"
            self.expect((rng.random(shape) * 99).astype(dtype) if inexact else sample(dtype, shape))
        self.expect(np.arange(1500).reshape(50, 30), "u6", threshold=sys.maxsize)

    def test_numbers_line_up_as_in_numpy(self):
        rows = [[0, -0.0], [1, 2.5, -3.125], [0.1, 0.25, 1 / 3], [1e-5, 1],
                [0.5, 600], [999, 1], [0.9999999, 0.5], [np.nan, np.inf], [1, -np.inf, np.nan],
                [1e-5, np.nan, -12.5]]
        # NumPy before 2.3 turns to exponents at other values, but only for narrow types.
        wide_rows = [[1e8, 2e8], [99999999, 1e6], [1e-300, 1.5e10], [5e-324, 1], [0.0001, 0.01]]
        for dtype, style in itertools.product(TYPES[-5:], self.STYLES):
            wide = np.finfo(dtype).bits == 64
            scaled = [rng.normal(size=4) * 10.0 ** rng.integers(-6, 3) for _ in range(8)]
            for row in rows + scaled + (wide_rows if wide and style != "f3" else []):
                array = np.array(row, dtype)
                if dtype.kind == "c":
                    array.imag = row[::-1]
                self.expect(array, style)


if __name__ == "__main__":
    with weft:
        passed = unittest.main(exit=False).result.wasSuccessful()
    sys.exit(weft.returncode or not passed)
