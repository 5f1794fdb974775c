# SPDX-License-Identifier: GPL-2.0
"""The columns of pyarrow, Polars and DuckDB, beside each library's own exact answer."""
import datetime
import gc
import uuid
from unittest import mock

import duckdb
import pandas
import polars as pl
import pyarrow as pa

import kbloom
from arrays import INTEGER_TYPES, ColumnTest


class Arrow(ColumnTest):
    def check_in_pieces(self, array):
        cuts = sorted(self.chance.randrange(len(array)) for _ in range(4))
        chunks = [array[a:b] for a, b in zip(cuts, cuts[1:] + [len(array)])]
        for column in array[cuts[0]:], pa.chunked_array([array[:0], *chunks, array[5:5], array]):
            self.check(column, column.to_pylist())

    def test_every_type(self):
        texts, data = self.strings(), self.binaries()
        arrays = [pa.array(texts, t) for t in (pa.string(), pa.large_string(), pa.string_view())]
        arrays += [pa.array(data, t) for t in (pa.binary(), pa.large_binary(), pa.binary_view())]
        arrays += [pa.array(self.integers(name), name) for name in INTEGER_TYPES]
        arrays += [pa.array([x and x.ljust(5)[:5] or None for x in data], pa.binary(5))]
        for array in arrays:
            with self.subTest(type=array.type):
                self.check_in_pieces(array)
                indexes = pa.array(self.rows(range(100)), self.chance.choice(INTEGER_TYPES))
                self.check_in_pieces(pa.DictionaryArray.from_arrays(indexes, array[9:]))
        self.check_in_pieces(pa.nulls(5000))
        self.check(pa.chunked_array([], pa.string()), [])
        self.check(pa.array([b"", b""], pa.binary(0)), [b"", b""])

    def test_each_chunk_has_its_own_dictionary(self):
        chunks = [pa.array(rows, "str").dictionary_encode() for rows in ("ab", [None], "cb")]
        self.check(pa.chunked_array(chunks), ["a", "b", None, "c", "b"])

    def test_other_types_are_refused(self):
        self.refuses("float.*cast", pa.array([1.0]), pa.array([1.0]).dictionary_encode(),
                     pa.chunked_array([], pa.float32()), pl.Series([1.0]))
        self.refuses("bool.*mask", pa.array([True]), pl.Series([True]))
        self.refuses("date.*convert", pa.array([datetime.date.today()]))
        self.refuses("nested.*convert", pa.array([["a"]]))

    def test_extension_types(self):
        periods = pa.array(pandas.period_range("2020", "2021", freq="Y"))
        for array in periods, pa.array([1], pa.int8()).cast(pa.bool8()):
            chunked = pa.chunked_array([array])
            in_pandas = pandas.arrays.ArrowExtensionArray(chunked)
            self.refuses(array.type.extension_name, array, chunked, in_pandas,
                         pa.DictionaryArray.from_arrays([0], array), pa.table({"a": array}),
                         pandas.DataFrame({"a": in_pandas, "b": b"x"}))
        self.check(pa.array(["[5]", None], pa.json_()), ["[5]", None])

    def test_a_uuid_is_its_text(self):
        stored = self.rows([self.chance.randbytes(16) for _ in range(5000)])
        texts = [data and str(uuid.UUID(bytes=data)) for data in stored]
        uuids = pa.array(stored, pa.uuid())
        self.check(uuids[3:], texts[3:])
        self.check(pandas.arrays.ArrowExtensionArray(uuids), texts)
        self.check(pa.DictionaryArray.from_arrays([5, 2], uuids), [texts[5], texts[2]])
        self.check(pa.table([uuids, uuids], ["a", "b"]), [x and f"{x}\t{x}" for x in texts])
        self.check(uuids.cast(uuids.type.storage_type), stored)

    def test_a_row_of_a_frame_is_a_key(self):
        texts, numbers = self.strings(), self.integers("int64")
        texts[5] = "x" * (3 << 20)
        keys = [None if None in row else "%s\t%d" % row for row in zip(texts, numbers)]
        table = pa.table([pa.array(texts).dictionary_encode(), pa.array(numbers)], ["a", "b"])
        pieces = pa.concat_tables([table[3:4000], table[4000:]])
        for frame in pieces, table.to_batches()[0][3:], pl.DataFrame(pieces):
            self.check(frame, keys[3:])
        self.check(table.select(["a"]), texts)
        nulls = pa.array([i % 5 == 0 for i in range(len(keys))])
        struct = pa.StructArray.from_arrays([pa.array(texts), pa.array(numbers)], ["a", "b"],
                                            mask=nulls)
        self.check(struct[7:], [key if i % 5 else None for i, key in enumerate(keys)][7:])
        self.check(duckdb.sql("select 'a', 5"), ["a\t5"])
        self.check(pl.DataFrame({"a": pl.Series([2**70], dtype=pl.Int128), "b": [1]}),
                   [f"{2**70}\t1"])
        self.f.clear()
        self.refuses("LazyFrame cannot be read", pl.LazyFrame(table))
        self.refuses("nested", pa.table({"a": struct}))
        self.refuses("float", pa.table({"a": [1], "b": [1.0]}))

    def test_claiming_keeps_the_rows_and_the_mask_as_they_were(self):
        self.f.update((i, i) for i in range(0, 100_000, 2))
        frame = pl.DataFrame({"a": pl.int_range(200_000, eager=True) % 150_000})
        frame = frame.with_columns(b=pl.col("a"))
        with self.f.claiming(frame) as new:
            self.assertEqual(new.tolist(), [i % 2 == 1 for i in range(100_000)] +
                             [True] * 50_000 + [False] * 50_000)
            new[:] = True
            frame[1, "a"] = -1
            self.f.discard((0, 0))
        self.assertEqual(self.f.contains_many([(0, 0), (1, 1), (-1, 1)]), [False, True, False])
        self.assertEqual(len(self.f), 149_999)

    def test_claiming_reads_a_stream_once(self):
        with self.f.claiming(pa.table({"a": [1, 1, 2], "b": list("xxy")}).to_reader()) as new:
            self.assertEqual((new.tolist(), len(self.f)), ([True, False, True], 0))
        self.assertEqual(self.f.contains_many([(1, "x"), (2, "y")]), [True, True])

    def test_memory_is_given_back(self):
        gc.collect()
        before, f = pa.total_allocated_bytes(), kbloom.Filter(n=1000, p=1e-9, grow=False)
        for chunked in False, True:
            for rows in range(100), range(9000), [0.5]:
                array = pa.array(rows)
                try:
                    f.claim_column(pa.chunked_array([array, array]) if chunked else array)
                except (OSError, TypeError):
                    pass
        del array
        self.assertEqual(pa.total_allocated_bytes(), before)

    def test_a_failure_counts_the_earlier_chunks(self):
        chunks = [pa.DictionaryArray.from_arrays(indexes, list(items), safe=False)
                  for indexes, items in (([0, 1], "ab"), ([0, 1, 2], "ca"))]
        with self.assertRaisesRegex(ValueError, "row 4 ") as caught:
            self.f.claim_column(pa.chunked_array(chunks))
        self.assertEqual(caught.exception.answers.tolist(), [True, True, True, False])

    def test_pandas_on_arrow(self):
        rows = self.strings()
        for dtype in "string[pyarrow]", pandas.ArrowDtype(pa.large_string()):
            self.check(pandas.Series(rows, dtype=dtype)[3:], rows[3:])
        rows = self.integers("int64")
        self.check(pandas.Index(rows, dtype="int64[pyarrow]"), rows)


class ArrayWithoutCapsules:
    def __init__(self, array):
        self.array, self._export_to_c = array, array._export_to_c

    def __iter__(self):
        return iter(self.array)


class ChunksWithoutCapsules:
    def __init__(self, *arrays):
        self.chunks = [ArrayWithoutCapsules(array) for array in arrays]

    def __iter__(self):
        return (scalar for chunk in self.chunks for scalar in chunk)


class OldArrow(ColumnTest):
    """The two classes above stand in for those of pyarrow 13. In 14 and 15, the second does."""

    def old_pyarrow(self, **others):
        old = mock.Mock(Array=ArrayWithoutCapsules, ChunkedArray=ChunksWithoutCapsules, **others)
        return mock.patch.dict("sys.modules", pyarrow=old)

    def test_a_concatenated_series(self):
        rows = self.strings()
        parts = [pandas.Series(part, dtype="string[pyarrow]") for part in (rows[:99], rows[99:])]
        series = pandas.concat(parts)
        chunks = ChunksWithoutCapsules(*pa.array(series.array).chunks)
        with self.old_pyarrow(array=lambda _: chunks):
            self.check(series, rows)

    def test_arrays_are_read_or_refused_and_given_back(self):
        rows = self.integers("int64")
        gc.collect()
        before = pa.total_allocated_bytes()
        whole, flags = pa.array(rows), pa.array([1], pa.int8()).cast(pa.bool8())
        with self.old_pyarrow():
            self.check(ArrayWithoutCapsules(whole[5:]), rows[5:])
            self.check(ChunksWithoutCapsules(whole[:7], whole[:0], whole[7:]), rows)
            self.check(ChunksWithoutCapsules(), [])
            self.refuses("arrow.bool8", ChunksWithoutCapsules(flags))
        del whole, flags
        gc.collect()
        self.assertEqual(pa.total_allocated_bytes(), before)


class Polars(ColumnTest):
    def test_a_column_and_a_frame_are_built_into_a_static_filter(self):
        frame = pl.DataFrame({"url": ["a", None, "b", "a"], "user": [1, 2, 3, 1]})
        built = kbloom.build(frame["url"], frame, p=1e-9, seed=1)
        wanted = kbloom.build(["a", "b", ("a", 1), ("b", 3)], p=1e-9, seed=1)
        self.assertEqual(built.to_bytes(), wanted.to_bytes())
        self.assertEqual(built.contains_column(frame).tolist(), [True, False, True, True])

    def test_every_type(self):
        texts = self.strings()
        sorts = pl.String, pl.Categorical, pl.Enum(sorted(set(texts) - {None}))
        columns = [pl.Series(texts, dtype=dtype) for dtype in sorts]
        columns += [pl.Series(self.binaries()), pl.Series([None] * 200)]
        columns += [pl.Series(pa.array(self.integers(name), name)) for name in INTEGER_TYPES]
        columns += [pl.Series(self.rows([-2**100, 5, 2**64]), dtype=pl.Int128)]
        for whole in columns:
            column = pl.concat([whole[77:], whole[:0], whole.reverse()], rechunk=False)
            with self.subTest(type=str(column.dtype)[:20]):
                self.check(column, column.to_list())
                if column.dtype != pl.Null:
                    self.check_mask(column, column.is_first_distinct() | column.is_null())

    def test_objects_are_not_taken_for_their_addresses(self):
        self.check(pl.Series(["a", 1, None, "a"], dtype=pl.Object), ["a", 1, None, "a"])

    def test_extension_types(self):
        self.refuses("my.type", pl.Series([5]).ext.to(pl.Extension("my.type", pl.Int64)))
        self.check(pl.Series(["a"]).ext.to(pl.Extension("my.type", pl.String)), ["a"])

    def test_an_anti_join(self):
        rows = self.strings()
        old, new = pl.DataFrame({"k": rows[:2000]}), pl.DataFrame({"k": rows[2000:]})
        self.f.update(old["k"])
        wanted = new.join(old, on="k", how="anti", maintain_order="left")
        self.assertTrue(new.filter(~self.f.contains_column(new["k"])).equals(wanted))


class DuckDB(ColumnTest):
    def test_long_integers_are_refused_until_they_are_text(self):
        db = duckdb.connect(config={"arrow_lossless_conversion": True})
        table = db.sql("select 5::hugeint, 5::uhugeint, 5::bignum").to_arrow_table()
        self.refuses("extension type.*strings", *table.columns)
        self.check(db.sql("select 5::bignum::varchar").to_arrow_table()[0], [5])

    def test_results(self):
        texts = self.strings()
        given = pa.table({"i": range(len(texts)), "text": texts, "id": self.integers("int64")})
        db = duckdb.connect()
        db.register("given", given)
        for key in "text", "encode(text)", "id", "(id % 100)::tinyint":
            result = db.sql(f"""select {key} as k, k is null or
                1 = row_number() over (partition by k order by i) as first from given order by i""")
            table = result.to_arrow_table(1000)
            self.check_mask(table["k"], table["first"].to_pylist())
            if key != "encode(text)":
                self.check_mask(result.fetchnumpy()["k"], table["first"].to_pylist())
