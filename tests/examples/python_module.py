"""Arrays cross between NumPy and C++ without a copy, and live as long as either side needs them."""
import importlib
import sys
import unittest
import weakref
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

sys.path.insert(0, str(Path(sys.argv.pop(1)).parent))
module = importlib.import_module("python_module")


def grid():
    return np.arange(24, dtype=np.float32).reshape(4, 6).copy()


class Module(unittest.TestCase):
    def test_any_strides_are_read_and_the_result_is_wefts_own_memory(self):
        x = grid()
        for given in x, x.T, x[::-1, ::2], np.broadcast_to(x[0], (4, 6)), x[:, :0]:
            y = module.centred(given)
            assert_array_equal(y, given - given.mean(0))
            self.assertTrue(y.dtype == np.float32 and y.flags.writeable and not y.flags.owndata)
        assert_array_equal(module.doubled(x[1]), 2 * x[1])

    def test_writes_reach_the_callers_array_through_the_overload_of_its_type(self):
        for dtype in np.float32, np.float64:
            x = np.ones(4, dtype)
            module.scale(x[::2], 3.0)
            assert_array_equal(x, [3, 1, 3, 1])

    def test_a_returned_view_shares_its_array_and_keeps_it_alive(self):
        x = grid()
        alive = weakref.ref(x)
        column = module.column(x, 2)
        column[0] = -1
        self.assertEqual(x[0, 2], -1)
        del x
        assert_array_equal(column, [-1, 8, 14, 20])
        self.assertIsNotNone(alive())
        del column
        self.assertIsNone(alive())

    def test_a_stored_view_can_be_dropped_without_the_interpreters_lock(self):
        totals, row = module.Totals(np.zeros(2, np.float32)), np.ones(2, np.float32)
        alive = weakref.ref(row)
        totals.add(row)
        del row
        self.assertTrue(np.shares_memory(totals.latest(), alive()))
        self.assertFalse(totals.latest().flags.writeable)
        totals.add(np.ones(2, np.float32))
        module.doubled(totals.sums)
        self.assertIsNone(alive())

    def test_a_tensor_is_a_value_and_a_member_outlives_its_object(self):
        start = np.zeros(2, np.float32)
        totals = module.Totals(start)
        shared, copied = totals.sums, totals.copy_of_sums()
        totals.add(np.ones(2, np.float32))
        del totals
        assert_array_equal([start, copied, shared], [[0, 0], [0, 0], [1, 1]])
        self.assertFalse(shared.flags.writeable)

    def test_a_wrong_array_is_a_type_error_that_says_why(self):
        frozen = grid()
        frozen.flags.writeable = False
        packed = np.zeros((2, 2), [("a", "f4"), ("b", "u1")])["a"]
        for given, cause in [(np.zeros((2, 3)), "float32 and rank 2, but got one of float64"),
                             (grid()[0], r"rank 2, but got .* rank 1, with shape \(6,\)"),
                             (grid().astype(">f4"), "got one of >f4"), (frozen, "read-only"),
                             (packed, "misaligned"), ([[1.0]], r"ndarray\[float32, ndim=2\]")]:
            self.assertRaisesRegex(TypeError, cause, module.column, given, 0)

    def test_wefts_errors_become_pythons(self):
        self.assertRaisesRegex(IndexError, "index 6 is out of range", module.column, grid(), 6)
        self.assertRaises(ValueError, module.Totals(grid()[0]).add, grid()[:, 0])


unittest.main()
