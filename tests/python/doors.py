# SPDX-License-Identifier: GPL-2.0
"""One table must give the same items in every form, and so filters that are alike byte for byte."""
import csv
import itertools
import json
import os
import subprocess
import tracemalloc
import unittest
from unittest import mock

import pandas as pd
import polars as pl
import pyarrow as pa

import kbloom
from common import bloomctl

TEXTS = ["a", "A ", "a\tb", "a\\tb", "\\", "\t", "", "É", "e\u0301", "Straße", "＼", 'x,"y"\nz']
NAMES = ["name", "id", "note"]
WHOLE = list(itertools.product(TEXTS, [0, -7, 2**62], TEXTS))
ROWS = [(None, 1, "a"), *WHOLE, ("a", None, "a"), ("a", 1, None)]
TABLE = pa.table(list(map(list, zip(*ROWS))), NAMES)


def snapshot(fold, fill):
    """Of a filter to which fill(path) has added the table."""
    kbloom.Filter(n=5000, p=1e-9, seed=1, fold=fold).save("f")
    fill("f")
    return kbloom.open_file("f").to_bytes()


def through_python(rows):
    def fill(path):
        with kbloom.open_file(path) as f:
            f.update(rows)
    return fill


def through_csv(*options):
    def fill(path):
        # CSV has no null, so a row with one is written as a row that lacks its key.
        with open("table.csv", "w", newline="", encoding="utf-8") as file:
            header = [NAMES] if "name,id,note" in options else []
            csv.writer(file).writerows(header + [[x for x in r if x is not None] for r in ROWS])
        add_with_nulls(path, "--csv", *options, "-i", "table.csv")
    return fill


def through_json(path):
    with open("table.jsonl", "w", encoding="utf-8") as file:
        for i, row in enumerate(TABLE.to_pylist()):
            print(json.dumps(row, ensure_ascii=i % 2), file=file)
    add_with_nulls(path, *(f"--json={name}" for name in NAMES), "-i", "table.jsonl")


def add_with_nulls(path, *options):
    said = subprocess.run(["bloomctl", "add", "-F", path, *options], capture_output=True).stderr
    assert b"3 lines had no key" in said, said


class Doors(unittest.TestCase):
    def test_one_table_gives_the_same_items(self):
        in_pandas = TABLE.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        doors = dict(
            csv=through_csv("-k", "name,id,note"),
            csv_range=through_csv("-k", "1-3"),
            json=through_json,
            polars=through_python(pl.DataFrame(TABLE)),
            polars_struct=through_python(pl.DataFrame(TABLE).to_struct()),
            pandas=through_python(in_pandas),
            pandas_objects=through_python(in_pandas.astype(object)),
            arrow=through_python(TABLE),
        )
        for fold in "none", "lower", "unicode":
            wanted = snapshot(fold, through_python(ROWS))
            for door, fill in doors.items():
                with self.subTest(fold=fold, door=door):
                    self.assertTrue(snapshot(fold, fill) == wanted)

    def test_the_items_are_those_of_the_manual(self):
        def escaped(field):
            return str(field).replace("\\", "\\\\").replace("\t", "\\t")

        items = {"\t".join(map(escaped, row)) for row in WHOLE}
        self.assertEqual(len(items), len(WHOLE))
        self.assertTrue(snapshot("none", through_python(items)) ==
                        snapshot("none", through_python(ROWS)))

    def test_the_option_folds_as_the_word_does(self):
        lines = "".join(f"{chr(code)}x{chr(code)}\n" for code in range(0x20, 0x3000)).encode()
        for option, fold in ("--lower", "lower"), ("--fold", "unicode"):
            kbloom.Filter(n=20000, p=1e-9, seed=1).save(fold)
            bloomctl("add", "-F", fold, option, input=lines)
            ours = kbloom.Filter(n=20000, p=1e-9, seed=1, fold=fold)
            ours.update(pl.Series(lines.decode().split("\n")[:-1]))
            self.assertTrue(kbloom.open_file(fold).to_bytes() == ours.to_bytes())
            os.remove(fold)

    def test_a_frame_needs_no_object_for_each_row(self):
        frame = pl.DataFrame({"id": range(100_000)}).with_columns(name=pl.col("id").cast(str))
        for rows in frame, frame.to_arrow(), frame.to_pandas(), frame.to_pandas()[["id", "id"]]:
            f = kbloom.Filter(n=100_000, fold="lower")
            f.update(rows[:1])
            tracemalloc.start()
            with mock.patch.object(kbloom.Filter, "_run", side_effect=AssertionError("iterated")):
                f.update(rows)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, 300_000)
            self.assertIn((99_999, 99_999), f)
