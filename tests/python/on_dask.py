# SPDX-License-Identifier: GPL-2.0
"""The Dask examples, on two workers."""
import gzip
import os
import re
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import fsspec
import numpy
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import Client

import dask_build
import dask_drop
import kbloom
from common import bloomctl, numbers

ROWS = 400_000
AWKWARD = b"\xef\xbb\xbfmarked\r\ncaf\xc3\xa9\n\n\r\n\xff\n\xef\xbb\xbfjoined\ntwo\r\r\nlast\r"


def lines(*bounds):
    return b"\n".join(numbers(*bounds)) + b"\n"


def peak_mib():
    """Since the last call."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10
    Path("/proc/self/clear_refs").write_text("5")
    return peak


def write_urls(rows):
    """As text, as gzip and as Parquet, each in one file."""
    urls = pc.binary_join_element_wise("https://example.org/" + "x" * 50,
                                       pa.array(numpy.arange(rows)).cast("str"), "/")
    pq.write_table(pa.table({"url": urls}), "urls.parquet", row_group_size=ROWS // 8)
    text = pc.binary_join_element_wise(urls, "", "\n")
    text = text.buffers()[2][:pc.sum(pc.binary_length(text)).as_py()]
    Path("urls.txt").write_bytes(text)
    Path("urls.gz").write_bytes(gzip.compress(text, 1))


class OnDask(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1",
                            dashboard_address="127.0.0.1:0")
        cls.addClassCleanup(cls.client.close)

    def run_example(self, example, *args):
        with mock.patch("sys.argv", ["", "--scheduler", self.client.scheduler.address, *args]):
            example.main()

    def test_text_is_read_as_bloomctl_reads_it(self):
        Path("plain").write_bytes(lines(10000))
        Path("empty").touch()
        Path("awkward").write_bytes(AWKWARD)
        Path("joined.gz").write_bytes(gzip.compress(lines(5000, 15000))
                                      + gzip.compress(lines(15000, 20000)))
        with zipfile.ZipFile("two.zip", "w") as archive:
            archive.writestr("first", lines(20000, 25000)[:-1])
            archive.writestr("__MACOSX/._first", b"\0\5")
            archive.writestr("second", lines(25000, 30000))
        files = "plain", "empty", "awkward", "joined.gz", "two.zip"
        subprocess.run([sys.executable, dask_build.__file__, "-n", "40k", "-p", "1e-9", "all",
                        *files], check=True)
        self.assertEqual(bloomctl("check", "-F", "all", input=lines(60000)), lines(30000))
        self.assertEqual(bloomctl("check", "-F", "all", "-c", "-i", "awkward"), b"6\n")
        self.assertFalse(any(kbloom.open_file("all").contains_many(["", "\r", "last\r", "two"])))

    def test_no_lines_give_an_empty_filter(self):
        Path("empty").touch()
        self.run_example(dask_build, "-n", "1k", "nothing", "empty")
        self.assertEqual(len(kbloom.open_file("nothing")), 0)

    def test_each_line_is_in_one_partition(self):
        Path("plain").write_bytes(lines(200) + b"x" * 50 + b"\nend")
        for size in 1, 3, 4, 7, 64:
            with mock.patch.multiple(dask_build, PARTITION_BYTES=size, BLOCK_BYTES=5):
                got = [line for partition in dask_build.text_partitions(fsspec.open("plain"))
                       for column in partition() for line in column.to_pylist()]
            self.assertEqual(got, numbers(200) + [b"x" * 50, b"end"])

    def test_known_rows_are_dropped(self):
        pq.write_table(pa.table({"id": [None, *range(0, 9000, 3)]}), "old", row_group_size=500)
        pq.write_table(pa.table({"id": [None, *range(9000)]}), "new.parquet", row_group_size=2000)
        self.run_example(dask_build, "--column", "id", "-n", "5k", "-p", "1e-9", "known", "old")
        self.run_example(dask_drop, "--column", "id", "known", "rest", "new.parquet")
        self.assertCountEqual(pq.read_table("rest")["id"].to_pylist(),
                              [None] + [i for i in range(9000) if i % 3])
        with self.assertRaisesRegex(ValueError, "--column"):
            self.run_example(dask_build, "-n", "5k", "known", "old")

    def test_memory_does_not_follow_the_size(self):
        build, peaks = ("-n", str(10 * ROWS), "-p", "1e-3", "urls.bloom"), {}
        runs = {"text": (dask_build, *build, "urls.txt"),
                "gzip": (dask_build, *build, "urls.gz"),
                "Parquet": (dask_build, "--column", "url", *build, "urls.parquet"),
                "drop": (dask_drop, "--column", "url", "urls.bloom", "none", "urls.parquet")}
        for rows in ROWS, 10 * ROWS:
            write_urls(rows)
            for name, run in runs.items():
                self.client.run(peak_mib)
                self.run_example(*run)
                peaks.setdefault(name, []).append(max(self.client.run(peak_mib).values()))
                self.assertAlmostEqual(len(kbloom.open_file("urls.bloom")) / rows, 1, delta=0.02)
            self.assertEqual(pq.read_table("none").num_rows, 0)
        print("a worker's peak MiB, at one and ten times the size:", peaks, file=sys.__stdout__)
        # The small run may have left one worker idle, and so smaller.
        for name, (small, large) in peaks.items():
            self.assertLess(large - small, os.path.getsize("urls.txt") / 4 / 2**20, name)
