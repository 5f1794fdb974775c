# SPDX-License-Identifier: GPL-2.0
"""The columns of NumPy and pandas. These run with pyarrow, and without."""
import random
import signal
import threading
import time
import tracemalloc
import unittest
import uuid

import numpy as np
import pandas as pd

import kbloom
from arrow import guarded
from columns import SEED, firsts, random_integers, random_rows, text_of
from common import python

INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


class ColumnTest(unittest.TestCase):
    def setUp(self):
        self.chance = random.Random(SEED)
        self.f = kbloom.Filter(n=20000, kind="fingerprint", seed=SEED)

    def rows(self, values, nulls=0.1):
        return random_rows(self.chance, values, 9000, nulls)

    def strings(self, nulls=0.1):
        lengths = self.chance.choices([*range(20), 63, 64, 65, 300], k=4000)
        return self.rows(["".join(self.chance.choices("ab \né€", k=k)) for k in lengths], nulls)

    def binaries(self):
        return self.rows([self.chance.randbytes(i % 30) for i in range(4000)])

    def integers(self, name, nulls=0.1):
        return self.rows(random_integers(self.chance, np.iinfo(name).bits, name[0] == "i"), nulls)

    def check_mask(self, column, wanted):
        self.f.clear()
        mask = self.f.claim_column(column)
        self.assertEqual((type(mask), mask.dtype, mask.flags.writeable), (np.ndarray, bool, True))
        np.testing.assert_array_equal(mask, np.array(wanted, bool), strict=True)

    def check(self, column, rows):
        self.check_mask(column, firsts(rows))
        np.testing.assert_array_equal(self.f.contains_column(column), [x is not None for x in rows])
        items = {text_of(row) for row in rows} - {None}
        self.assertTrue(all(item in self.f for item in items))
        self.assertEqual(len(self.f), len(items))

    def refuses(self, advice, *columns):
        f = self.f
        for column in columns:
            for call in f.update, f.discard_many, f.claim_column, f.contains_column:
                self.assertRaisesRegex(TypeError, advice, call, column)
        self.assertEqual(len(f), 0)


class NumPy(ColumnTest):
    def check_in_steps(self, array):
        array = np.frombuffer(guarded(array.tobytes()), array.dtype)
        unaligned = np.zeros(len(array), [("pad", "u1"), ("key", array.dtype)])
        unaligned["key"] = array
        for view in array, array[::-1], array[1::3], array[:0], unaligned["key"]:
            self.check(view, view.tolist())

    def test_integers(self):
        for name in INTEGER_TYPES:
            for order in "<>":
                dtype = np.dtype(name).newbyteorder(order)
                self.check_in_steps(np.array(self.integers(name, 0), dtype))

    def test_bytes_are_as_numpy_gives_them(self):
        rows = [self.chance.randbytes(i % 9).replace(b"\1", b"\0") for i in range(5000)]
        for dtype in "S8", "V8", "S70":
            self.check_in_steps(np.array(rows + [b"a\0", b"\0a"], "S8").astype(dtype))

    def test_strings_and_objects(self):
        rows = self.strings(0)
        for dtype in str, object, np.dtypes.StringDType():
            self.check(np.array(rows, dtype), rows)
        self.check(np.array([1, "a", None, np.nan, np.int8(1)], object), [1, "a", None, None, 1])
        self.check(np.array([]), [])

    def test_masked_rows_are_nulls(self):
        for array in np.arange(5000) % 99, np.array([b"a", b"b"] * 9), np.array(["a", "b"] * 9):
            masked = np.ma.array(array, mask=[self.chance.random() < 0.5 for _ in array])
            for view in masked[::-2], np.ma.array(array):
                self.check(view, view.tolist())

    def test_scalars(self):
        self.f.update([np.uint64(2**64 - 1)])
        self.f.add(np.int8(-5))
        self.assertTrue(str(2**64 - 1) in self.f and "-5" in self.f and np.int64(-5) in self.f)
        for scalar in np.True_, np.float32(1), np.float64(1), np.timedelta64(1, "s"):
            self.assertRaises(TypeError, self.f.add, scalar)

    def test_other_types_are_refused(self):
        self.refuses("float.*cast", np.zeros(3), np.zeros(3, "f2"))
        self.refuses("bool.*mask", np.zeros(3, bool))
        self.refuses("datetime.*convert", np.zeros(3, "M8[s]"))
        self.refuses("2 dimensions", np.zeros((2, 2), int))
        self.refuses("float.*cast", np.zeros(2, "i4,f4"))

    def test_a_record_is_a_key(self):
        records = np.array([(1, b"a"), (-2, b""), (1, b"a")], ">i4,S3")
        self.check(records, ["1\ta", "-2\t", "1\ta"])

    def test_another_packages_type_is_not_taken_for_bytes(self):
        from numpy._core._rational_tests import rational

        self.refuses("rational.*convert", np.array([5], rational))

    def test_a_row_costs_one_byte(self):
        for column in np.arange(10**6) % 999, pd.Series(np.arange(10**6) % 999):
            tracemalloc.start()
            self.f.claim_column(column)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, 3 * 10**6)

    def test_ctrl_c_loses_no_answer(self):
        rows = 30_000_000
        column, f = np.arange(rows, dtype="i4"), kbloom.Filter(n=rows, kind="fingerprint")

        # This runs only if the column has let go of the GIL.
        def interrupt():
            while 0 not in f:
                time.sleep(0.001)
            signal.raise_signal(signal.SIGINT)

        threading.Thread(target=interrupt, daemon=True).start()
        with self.assertRaises(KeyboardInterrupt) as caught:
            f.claim_column(column)
        error = caught.exception
        self.assertTrue(0 < error.done < rows)
        self.assertEqual((len(error.answers), error.answers.sum()), (error.done, len(f)))
        self.assertEqual([error.done - 1 in f, error.done in f], [True, False])
        self.assertIn(str(error.done), error.__notes__[0])

    def test_nothing_is_imported_or_claimed_without_need(self):
        done = python("""if True:
            import sys, kbloom
            f = kbloom.Filter()
            f.claim_many(range(3))
            print(*{"numpy", "pandas", "pyarrow", "polars"} & set(sys.modules), end="")
            sys.modules["numpy"] = None
            try:
                f.claim_column([7])
            except ImportError:
                print(7 in f)""")
        self.assertEqual(done.stdout, "False\n", done.stderr)


class Pandas(ColumnTest):
    def check_series(self, series, rows):
        for column in series, pd.Index(series), series.array:
            self.check(column, rows)
        self.check(series[::-3], rows[::-3])
        self.check_mask(series, ~series.duplicated() | series.isna())

    def test_strings(self):
        rows = self.strings()
        for dtype in object, "str", "string", "string[python]", "category":
            with self.subTest(dtype=dtype):
                self.check_series(pd.Series(rows, dtype=dtype), rows)

    def test_integers(self):
        for name in "int8", "int64", "uint64":
            rows = self.integers(name, 0)
            self.check_series(pd.Series(rows, dtype=name), rows)
            rows = self.integers(name)
            nullable = pd.Series(pd.array(rows, name.replace("u", "U").replace("i", "I")))
            self.check_series(nullable, rows)
            self.check_series(nullable.astype("category"), rows)
        self.check(pd.RangeIndex(5, 50, 7), range(5, 50, 7))
        self.check(pd.Series(pd.Categorical([2**60 + 1, None, 3])), [2**60 + 1, None, 3])

    def test_mixed_objects_and_every_null(self):
        series = pd.Series(["a", b"b", 2**70, None, np.nan, pd.NA, "a"], dtype=object)
        for column in series, series.astype("category"):
            self.check(column, ["a", b"b", 2**70, None, None, None, "a"])

    def test_values_that_are_stored_as_codes_are_refused(self):
        periods, intervals = pd.period_range("2020", "2021", freq="Y"), pd.interval_range(0, 2)
        for values in periods, intervals, pd.to_timedelta([5]):
            self.refuses("an item is|no text", pd.Series(values),
                         pd.Series(values, dtype="category"))

    def test_a_category_is_not_converted_to_the_type_of_the_others(self):
        for odd in np.True_, np.timedelta64(5, "s"):
            column = pd.Categorical.from_codes([0], pd.Index([odd, np.int8(3)], dtype=object))
            self.refuses(type(odd).__name__, column)
            column = pd.Categorical.from_codes([1], pd.Index([7, odd], dtype=object))
            self.refuses(type(odd).__name__, column)

    def test_the_mask_picks_rows_whatever_the_index(self):
        frame = pd.DataFrame({"url": list("abab")}, index=[3, 2, 1, 0])
        self.assertEqual(list(frame[self.f.claim_column(frame["url"])].index), [3, 2])

    def test_other_types_are_refused(self):
        self.refuses("float.*Int64", pd.Series([1, None]), pd.Series([1], dtype="Float64"),
                     pd.Series([1.5], dtype="category"))
        self.refuses("bool.*mask", pd.Series([True]), pd.Series([True], dtype="boolean"))
        self.refuses("convert", pd.date_range("2020", periods=2), pd.period_range("2020", "2021"))
        self.refuses("float.*Int64", pd.DataFrame({"url": ["a"], "id": [np.nan]}))
        self.refuses("1 to 4096 fields", pd.DataFrame(index=[0]))

    def test_a_row_of_a_frame_is_a_key(self):
        frame = pd.DataFrame({"a": pd.array([1, None, 1, 2], "Int8"), "b": [5, 6, 5, 2**40]})
        keys = ["1\t5", None, "1\t5", f"2\t{2**40}"]
        self.check(frame, keys)
        self.check(frame[["b"]], [5, 6, 5, 2**40])
        for dtype in object, "string", "category":
            texts = frame.assign(b=frame["b"].astype(str).astype(dtype))
            self.check(texts, keys)
            self.check(texts[::-1].set_axis(["a", "a"], axis=1), keys[::-1])
        self.check(pd.MultiIndex.from_tuples([("a", "b")]), ["a\tb"])
        self.check(pd.Series([uuid.UUID(int=5), None]), [str(uuid.UUID(int=5)), None])

    def test_claiming_gives_a_mask(self):
        frame = pd.DataFrame({"a": [1, 1, 2], "b": [3, 3, 3]})
        for rows in frame, iter([7, 7, 8]):
            with self.f.claiming(rows) as new:
                np.testing.assert_array_equal(new, np.array([True, False, True]), strict=True)
        self.assertEqual(self.f.contains_many(["1\t3", (2, 3), 7, 8]), [True] * 4)
