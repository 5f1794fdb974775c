#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""time_python.py KEY-FILE...: time the Python package, and print results as bench does.

Its peers are a set, and abloom if that can be imported, or has been installed in $ABLOOM.
"""
import importlib.util
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kbloom

ITEMS = int(100_000 * float(os.environ.get("SCALE") or 1))
ROUNDS = int(os.environ.get("ROUNDS") or 3)

Items = list[bytes]
# It takes a filter or a set, and returns each answer, or their sum.
Method = Callable[[Any, Items], list[bool] | int]


def ask_each(held: Any, items: Items) -> int:
    hits = 0
    for item in items:
        if item in held:
            hits += 1
    return hits


def add_each(held: Any, items: Items) -> None:
    for item in items:
        held.add(item)


def bloom() -> kbloom.Filter:
    return kbloom.Filter(n=ITEMS, p=0.01)


def fingerprints() -> kbloom.Filter:
    return kbloom.Filter(n=ITEMS, kind="fingerprint")


# What each door makes, and how it asks.
DOORS: dict[str, tuple[Callable[[], Any], Method]] = {
    "in": (bloom, ask_each),
    "in.fp": (fingerprints, ask_each),
    "set-in": (set, ask_each),
    "batch": (bloom, kbloom.Filter.contains_many),
    "batch.fp": (fingerprints, kbloom.Filter.contains_many),
    "set-batch": (set, lambda held, items: list(map(held.__contains__, items))),
}

sys.path += filter(None, [os.environ.get("ABLOOM")])
if importlib.util.find_spec("abloom"):
    abloom = importlib.import_module("abloom")
    # Otherwise it uses Python's own hash, which differs in each process.
    DOORS["abloom"] = (lambda: abloom.BloomFilter(ITEMS, 0.01, serializable=True), ask_each)


def time_door(door: str, setup: str, present: bytes, absent: bytes) -> dict[str, float]:
    """A bytes object keeps its hash, which spares a set that work if the object is reused."""
    make, ask = DOORS[door]
    held, items = make(), present.split(b"\n")
    if setup == "reused":
        make().update(items)
    start = time.perf_counter()
    if "batch" in door:
        held.update(items)
    else:
        add_each(held, items)
    times = {"add-new": time.perf_counter() - start}
    for work, text in ("ask-present", present), ("ask-absent", absent):
        items = text.split(b"\n")
        ask(held, items)
        if setup == "fresh":
            items = text.split(b"\n")
        start = time.perf_counter()
        answers = ask(held, items)
        times[work] = time.perf_counter() - start
        hits = answers if isinstance(answers, int) else sum(answers)
        if hits != ITEMS if text is present else hits > ITEMS / 10:
            sys.exit(f"{door}, {work}: {hits} of {ITEMS} items were found")
    return times


def race(path: Path, setup: str) -> None:
    keys = path.read_bytes().split(b"\n")[:2 * ITEMS]
    present, absent = b"\n".join(keys[::2]), b"\n".join(keys[1::2])
    rounds = [{door: time_door(door, setup, present, absent) for door in DOORS}
              for _ in range(ROUNDS)]
    for door, works in rounds[0].items():
        for work in works:
            best = min(times[door][work] for times in rounds)
            print(setup, path.name, work, door, f"{best * 1e9 / ITEMS:.3f}", 0, 0, 0, 0, sep="\t")


for name in sys.argv[1:]:
    race(Path(name), "fresh")
    race(Path(name), "reused")
