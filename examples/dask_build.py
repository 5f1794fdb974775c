#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Build one filter from a column of Parquet files, or from lines of text, on a Dask cluster.

Each worker needs kbloom, pyarrow, the files, and memory for a few copies of the filter. It streams
its share of the partitions, as columns, into one filter of its own. Those are then merged.
"""
import argparse
import operator
import re
import secrets
import sys
import zipfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import IO, Any

import dask.bag
import fsspec
import pyarrow.compute
import pyarrow.parquet
from distributed import Client

import kbloom

PARTITION_BYTES = 64 << 20
BLOCK_BYTES = 1 << 20

# A worker calls it, and gets its columns one at a time.
Partition = Callable[[], Iterator[Any]]


def read_row_group(file: Any, name: str, group: int) -> Iterator[Any]:
    with file as opened:
        table = pyarrow.parquet.ParquetFile(opened)
        for batch in table.iter_batches(row_groups=[group], columns=[name]):
            yield batch[name]


def parquet_partitions(file: Any, name: str) -> list[Partition]:
    with file as opened:
        groups = pyarrow.parquet.ParquetFile(opened).num_row_groups
    return [partial(read_row_group, file, name, group) for group in range(groups)]


def read_lines(text: IO[bytes], size: int = sys.maxsize) -> Iterator[Any]:
    """Read the lines that start within size bytes, as bloomctl does."""
    while size > 0 and (block := text.read(min(size, BLOCK_BYTES))):
        if not block.endswith(b"\n"):
            block += text.readline()
        size -= len(block)
        if b"\0" in block:
            raise ValueError("a line has a NUL byte: give UTF-8 text, or Parquet with --column")
        if block.find(BOM_UTF8) >= 0:
            block = re.sub(b"(?m)^(%b)+" % BOM_UTF8, b"", block)
        if b"\r" in block:
            block = block.removesuffix(b"\r").replace(b"\r\n", b"\n")
        lines = pyarrow.compute.split_pattern(pyarrow.array([block]), b"\n").values
        yield lines.filter(pyarrow.compute.not_equal(lines, b""))


def read_range(file: Any, start: int) -> Iterator[Any]:
    with file as text:
        if start:
            text.seek(start - 1)
            text.readline()
        yield from read_lines(text, start + PARTITION_BYTES - text.tell())


def read_compressed(file: Any) -> Iterator[Any]:
    with file.fs.open(file.path, compression="infer") as text:
        yield from read_lines(text)


def read_zip(file: Any) -> Iterator[Any]:
    with file as opened, zipfile.ZipFile(opened) as archive:
        for name in archive.namelist():
            if not re.search(r"(^|/)(__MACOSX/|\.DS_Store$)", name):
                with archive.open(name) as text:
                    yield from read_lines(text)


def text_partitions(file: Any) -> list[Partition]:
    if compression := fsspec.utils.infer_compression(file.path):
        return [partial(read_zip if compression == "zip" else read_compressed, file)]
    starts = range(0, file.fs.size(file.path), PARTITION_BYTES)
    return [partial(read_range, file, start) for start in starts]


def build(n: str, p: str, seed: int, partitions: Iterable[Partition]) -> kbloom.Filter:
    # Filters merge if they have one sizing and one seed, and have not grown.
    part = kbloom.Filter(n=n, p=p, seed=seed, grow=False)
    for partition in partitions:
        for column in partition():
            part.update(column)
    return part


def merge(parts: Iterable[kbloom.Filter]) -> kbloom.Filter:
    return reduce(operator.or_, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="its address; the default is two local workers")
    parser.add_argument("--column", help="the files are Parquet, and this column has the items")
    parser.add_argument("-n", required=True, help="distinct items in all, such as 1G")
    parser.add_argument("-p", default="1e-6", help="the false-positive rate")
    parser.add_argument("output")
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()

    partitions: list[Partition] = []
    for file in map(fsspec.open, args.files):
        partitions += parquet_partitions(file, args.column) if args.column else \
            text_partitions(file)
    local = dict(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with Client(args.scheduler) if args.scheduler else Client(**local) as client:
        shares = dask.bag.from_sequence(partitions, npartitions=len(client.nthreads()) or 1)
        build_part = partial(build, args.n, args.p, secrets.randbits(64))
        shares.reduction(build_part, merge, split_every=2).compute().save(args.output)


if __name__ == "__main__":
    main()
