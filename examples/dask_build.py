#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Build one filter from the lines of many files, on a Dask cluster.

Each worker needs kbloom, the files, and memory for a few copies of the filter.
"""
import argparse
import codecs
import operator
import secrets
from collections.abc import Iterable
from functools import partial, reduce

import dask.bag
from distributed import Client

import kbloom


def build_part(n: str, p: str, seed: int, lines: Iterable[str]) -> kbloom.Filter:
    # Filters merge if they have one sizing and one seed, and have not grown.
    part = kbloom.Filter(n=n, p=p, seed=seed, grow=False)
    part.update(filter(None, map(item_of, lines)))
    return part


def item_of(line: str) -> bytes:
    """Read a line as bloomctl does."""
    if "\0" in line:
        raise ValueError("a line has a NUL byte: the files must be text, and not UTF-16")
    item = line.encode("latin-1").removeprefix(codecs.BOM_UTF8)
    return item.removesuffix(b"\n").removesuffix(b"\r")


def merge(parts: Iterable[kbloom.Filter]) -> kbloom.Filter:
    return reduce(operator.or_, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="its address; the default is two local workers")
    parser.add_argument("-n", required=True, help="distinct lines in all, such as 1G")
    parser.add_argument("-p", default="1e-6", help="the false-positive rate")
    parser.add_argument("output")
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()

    local = dict(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with Client(args.scheduler) if args.scheduler else Client(**local):
        # Latin-1 passes any bytes through.
        lines = dask.bag.read_text(args.files, encoding="latin-1", linedelimiter="\n")
        build = partial(build_part, args.n, args.p, secrets.randbits(64))
        lines.reduction(build, merge, split_every=2).compute().save(args.output)


if __name__ == "__main__":
    main()
