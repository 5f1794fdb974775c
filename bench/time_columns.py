#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""time_columns.py KEY-FILE...: time columns beside Polars' exact answers, if it is installed.

Our time includes making the filter. Polars has all the cores, and we have one.
"""
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import kbloom

try:
    import numpy
    import polars
except ImportError as error:
    print(f"columns are skipped: {error}")
    sys.exit()

ROWS = int(10_000_000 * float(os.environ.get("SCALE") or 1))
ROUNDS = int(os.environ.get("ROUNDS") or 3)

chance = numpy.random.default_rng(1)


def strings(path: Path, count: int) -> polars.Series:
    """Distinct ones: each key, with each of as many numbers before it as that takes."""
    keys = polars.Series(path.read_text(encoding="latin-1").split("\n")[:-1])
    numbers = polars.Series(chance.permutation(count))
    return (numbers // len(keys)).cast(polars.String).str.zfill(2) + keys[numbers % len(keys)]


def rows_of(values: polars.Series) -> polars.Series:
    """One row in five is a repeat. The items lie in order, as when they are read from a file."""
    picked = values[chance.permutation(ROWS) % (ROWS * 4 // 5)]
    return (picked + "" if picked.dtype == polars.String else picked).rechunk().alias("key")


def empty() -> kbloom.Filter:
    return kbloom.Filter(n=ROWS, kind="fingerprint")


def anti_join(rows: polars.DataFrame, known: polars.DataFrame) -> int:
    seen = empty()
    seen.update(known["key"])
    return len(rows.filter(~seen.contains_column(rows["key"])))


def claim_later(column: polars.Series) -> int:
    with empty().claiming(column) as new:
        return int(numpy.count_nonzero(new))


def race(setup: str, keys: str, work: str, doors: dict[str, Callable[[], float]]) -> None:
    """Each door returns the number of rows that it keeps."""
    best, kept = dict.fromkeys(doors, float("inf")), []
    for _ in range(ROUNDS):
        for door, run in doors.items():
            start = time.perf_counter()
            kept.append(run())
            best[door] = min(best[door], time.perf_counter() - start)
    if max(kept) - min(kept) > 3:
        sys.exit(f"{setup}, {work}: the numbers of rows that were kept differ: {kept}")
    for door, took in best.items():
        print(setup, keys, work, door, f"{took * 1e9 / ROWS:.3f}", 0, 0, 0, 0, sep="\t")


def race_claims(setup: str, keys: str, column: polars.Series) -> None:
    race(setup, keys, "claim", {
        "column": lambda: int(numpy.count_nonzero(empty().claim_column(column))),
        "claiming": lambda: claim_later(column),
        "polars": lambda: int(column.is_first_distinct().sum()),
    })


def race_keys(keys: str, column: polars.Series) -> None:
    """A string and an integer make each key, and repeat together."""
    frame = column.to_frame().with_columns(number=polars.col("key").hash(1) % 10**6)
    race("keys", keys, "claim", {
        "column": lambda: int(numpy.count_nonzero(empty().claim_column(frame))),
        "polars": lambda: int(frame.to_struct().is_first_distinct().sum()),
    })


def race_strings(path: Path) -> None:
    values = strings(path, ROWS * 6 // 5)
    rows, known = rows_of(values).to_frame(), rows_of(values[ROWS * 2 // 5:]).to_frame()
    race_claims("strings", path.name, rows["key"])
    race_keys(path.name, rows["key"])
    race("strings", path.name, "anti-join", {
        "column": lambda: anti_join(rows, known),
        "polars": lambda: len(rows.join(known, on="key", how="anti")),
    })


race_claims("integers", "-", rows_of(polars.Series(chance.integers(10**12, size=ROWS))))
for name in sys.argv[1:3]:
    race_strings(Path(name))
