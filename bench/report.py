#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""report.py summary|cases DIRECTORY: a run's rows beside their targets, or case by case."""
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import rows
from keysets import HELD_OUT, TUNING
from results import Case, Result, Run

KEY_GROUPS = ("held-out keys", "tuning keys", "your own keys")


def key_group(keys: str) -> str:
    return KEY_GROUPS[0 if keys in HELD_OUT else 1 if keys in TUNING else 2]


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def verdict(row: rows.Row, mean: float, worst: float) -> str:
    if row.must is None and row.none_under is None:
        return ""
    if not row.peers:
        # A limit holds for every case.
        must, goal = worst <= (row.must or 0), worst <= (row.goal or 0)
    else:
        must = mean >= (row.must or 0) and worst >= (row.none_under or 0)
        goal = row.goal is not None and mean >= row.goal
    return "MISSED" if not must else "goal" if goal else "met"


def print_row(row: rows.Row, cases: list[Case]) -> None:
    start = f"{row.name:16} {row.title:66}"
    if not cases:
        print(start, "skipped: its peer is missing, or no case fits")
        return
    mean = geometric_mean(case.figure for case in cases)
    worst = (min if row.peers else max)(cases, key=lambda case: case.figure)
    figures = (mean, worst.figure, row.must, row.none_under, row.goal)
    print(start, *(f"{number(figure):>5}" for figure in figures),
          f" {verdict(row, mean, worst.figure):6} {len(cases):3} ",
          *(part for part in worst.ours[:4] if part != "-"))


def print_rows(run: Run) -> None:
    cases = {row: run.cases(row) for row in rows.chosen()}
    used = {key_group(result.keys) for result in run.live + run.native
            if (run.directory / "keys" / result.keys).exists()}
    for group in [group for group in reversed(KEY_GROUPS) if group in used] or ["no keys"]:
        print(f"\n{'Times as fast, on ' + group:83}  mean worst  must floor  goal"
              "       cases  the worst")
        for row, all_cases in cases.items():
            print_row(row, [case for case in all_cases if key_group(case.ours.keys) == group
                            or not (run.directory / "keys" / case.ours.keys).exists()])


def print_filters(run: Run) -> None:
    """Doors to one sort of filter share a line."""
    filters: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in run.live + run.native:
        if result.predicted and result.work != "bytes":
            peer = rows.is_library(result.door)
            kind = "ours, fingerprints" if result.door.endswith(".fp") else "ours, Bloom kind"
            name = result.door.removesuffix("-bulk").removesuffix("-single") if peer else kind
            filters[result.setup, name].append(result)
    if filters:
        print(f"{'Filters':42}      MiB  predicted rate  measured")
    for (setup, name), results in sorted(filters.items()):
        # These have keys of punctuation, or of two letters, which no edition makes absent.
        sound = [r for r in results if r.keys not in ("source", "symbols")]
        absent, wrong = sum(r.absent for r in sound), sum(r.wrong for r in sound)
        print(f"{setup:14} {name:27} {max(r.size for r in results) / 2**20:8.2f}"
              f"  {max(r.predicted for r in results):<14.2g} ",
              f"{wrong / absent:.2g} ({wrong:,} of {absent:,})" if absent else "")


def print_cases(run: Run) -> None:
    print("Each case's ratio, and then our nanoseconds an item and the peer's.")
    for row in rows.chosen():
        lines: dict[str, list[str]] = defaultdict(list)
        for case in run.cases(row):
            ours = case.ours
            times = f" ({number(ours.value)}, {number(case.peer.value)})" if case.peer else ""
            lines[f"{ours.setup} {ours.work} {ours.door}"].append(
                f"{ours.keys} {number(case.figure)}{times}".ljust(25))
        print(f"\n{row.name}: {row.title}")
        for label, cells in lines.items():
            print(f"  {label:40}", *cells)
    print()


def main(what: str, directory: str) -> None:
    run = Run(Path(directory))
    if what == "cases":
        print_cases(run)
    else:
        print_filters(run)
        print_rows(run)


main(*sys.argv[1:])
