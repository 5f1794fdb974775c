#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""time_sharing.py KEY-FILE...: time processes that claim in one file here, beside SQLite."""
import multiprocessing
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import kbloom

WORKERS = 4
ITEMS = int(100_000 * float(os.environ.get("SCALE") or 1))
ROUNDS = int(os.environ.get("ROUNDS") or 3)

keys: list[bytes] = []


def share_of(worker: int) -> list[bytes]:
    """Each key is claimed by two of the workers."""
    return keys[worker % 2::2]


def make_filter(path: str) -> None:
    kbloom.Filter(n=len(keys), kind="fingerprint").save(path)


def claim_in_filter(path: str, worker: int) -> int:
    with kbloom.open_file(path) as seen:
        return sum(map(seen.claim, share_of(worker)))


def make_table(path: str) -> None:
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode=WAL; "
                         "CREATE TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID")


def claim_in_table(path: str, worker: int) -> int:
    with closing(sqlite3.connect(path, isolation_level=None, timeout=600)) as db:
        db.execute("PRAGMA synchronous=NORMAL")
        return sum(db.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount
                   for key in share_of(worker))


def nanoseconds(make: Callable[[str], None], claim: Callable[[str, int], int]) -> float:
    with tempfile.TemporaryDirectory(dir=".") as directory, multiprocessing.Pool(WORKERS) as pool:
        path = f"{directory}/seen"
        make(path)
        start = time.perf_counter()
        won = sum(pool.starmap(claim, [(path, worker) for worker in range(WORKERS)], 1))
        took = time.perf_counter() - start
    if not len(keys) * 0.999 < won <= len(keys):
        sys.exit(f"{claim.__name__}: {won} of {len(keys)} keys were won")
    return took * 1e9 / (len(keys) * WORKERS / 2)


multiprocessing.set_start_method("fork")
for name in map(Path, sys.argv[1:3]):
    keys = name.read_bytes().split(b"\n")[:2 * ITEMS]
    for door, rounds, ways in (("shared", ROUNDS, (make_filter, claim_in_filter)),
                               ("sqlite", 1, (make_table, claim_in_table))):
        best = min(nanoseconds(*ways) for _ in range(rounds))
        print("four", name.name, "claim", door, f"{best:.3f}", 0, 0, 0, 0, sep="\t")
