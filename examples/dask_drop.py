#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Copy a Parquet table without the rows that a filter knows, on a Dask cluster.

This is an anti-join with no shuffle. It drops a new row at the filter's rate p, and keeps nulls.
Each worker needs kbloom and the files. Those on one machine share one copy of the filter.
"""
import argparse
import os
from typing import Any

import dask.dataframe
from distributed import Client

import kbloom


def drop_known(partition: Any, path: str, column: str) -> Any:
    with kbloom.open_file(path, write=False) as known:
        return partition[~known.contains_column(partition[column])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="its address; the default is two local workers")
    parser.add_argument("--column", required=True, help="the column that has the items")
    parser.add_argument("filter", help="as dask_build.py makes it")
    parser.add_argument("output", help="a directory")
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()

    local = dict(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with Client(args.scheduler) if args.scheduler else Client(**local):
        # With NumPy's types, integers that have a null among them would become floats.
        table = dask.dataframe.read_parquet(args.files, dtype_backend="pyarrow",
                                            split_row_groups=True)
        path = os.path.abspath(args.filter)
        new = table.map_partitions(drop_known, path, args.column, meta=table)
        new.to_parquet(args.output, write_index=False)


if __name__ == "__main__":
    main()
