#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""report.py [--chart] TSV...: the benchmark's rows as ratios, or as an SVG chart."""
import sys
from collections import defaultdict
from statistics import geometric_mean
from typing import NamedTuple


class Case(NamedTuple):
    run: str
    setup: str
    keys: str
    work: str


class Result(NamedTuple):
    ns: float
    fpr: float
    size: int


Table = dict[Case, dict[str, Result]]
Ratios = dict[Case, float]

FIXED = ("small", "medium", "large")
# Title, run, setups, ours, against.
COMPARISONS = [
    ("write and read / Boost.Bloom", "device", FIXED, "text", "boost"),
    ("write and read / libbloom", "device", FIXED, "text", "libbloom"),
    ("write and read / the floor", "device", FIXED, "text", "floor"),
    ("ioctl / Boost.Bloom", "device", FIXED, "ioctl", "boost"),
    ("one write / Boost.Bloom", "userspace", FIXED, "text", "boost"),
    ("128 KiB writes / Boost.Bloom", "userspace", FIXED, "128KiB", "boost"),
    ("4 KiB writes / Boost.Bloom", "userspace", FIXED, "4KiB", "boost"),
    ("one short item / libbloom", "userspace", FIXED, "line", "libbloom"),
    ("portable path / libbloom", "portable", FIXED, "text", "libbloom"),
    ("not yet grown / libbloom", "device", ("ungrown",), "text", "libbloom"),
    ("grown 100 times / libbloom", "device", ("grown",), "text", "libbloom"),
    ("windowed / libbloom", "device", ("windowed",), "text", "libbloom"),
    ("bloomctl / DCSO bloom", "tools", ("lines",), "bloomctl", "dcso"),
    ("save, load / cat", "tools", ("snapshot",), "bloomctl", "cat"),
    ("load / its memory alone", "tools", ("snapshot",), "bloomctl", "memory"),
]


def read(paths: list[str]) -> Table:
    table: Table = defaultdict(dict)
    for path in paths:
        with open(path, encoding="utf-8") as file:
            for line in file:
                run, setup, keys, work, name, ns, fpr, size = line.split("\t")
                row = table[Case(run, setup, keys, work)]
                result = Result(float(ns), float(fpr), int(size))
                # Of "boost-single" and "boost-bulk", the faster one counts.
                name = name.split("-")[0]
                row[name] = min(result, row.get(name, result))
    return table


def ratios(table: Table, run: str, setups: tuple[str, ...], ours: str, against: str) -> Ratios:
    return {case: row[against].ns / row[ours].ns for case, row in table.items()
            if case.run == run and case.setup.startswith(setups)
            and ours in row and against in row}


def only(some: Ratios, works: tuple[str, ...]) -> Ratios:
    return {case: ratio for case, ratio in some.items() if case.work in works}


def print_cases(table: Table) -> None:
    print("Nanoseconds an item, (times as long as the first), [measured rate], memory.")
    for case, row in table.items():
        first = next(iter(row.values())).ns
        cells = [f"{name} {r.ns:.1f} ({r.ns / first:.2f})"
                 + (f" [{r.fpr:.2g}]" if case.work == "absent" and r.size else "")
                 + (f" {r.size / 2**20:.3g}M" if r.size else "") for name, r in row.items()]
        print(f"{' '.join(case):48}", " | ".join(cells))


def print_summary(title: str, some: Ratios) -> None:
    if not some:
        print(f"{title:32} skipped")
        return
    worst = min(some, key=some.__getitem__)
    print(f"{title:32} {geometric_mean(some.values()):5.2f} {max(some.values()):6.2f}"
          f" {some[worst]:6.2f}  {' '.join(worst[1:])}; {sum(r < 1 for r in some.values())}"
          f" of {len(some)} under 1")


def print_report(table: Table) -> None:
    print_cases(table)
    print(f"\n{'times as fast':32}  mean   best  worst")
    for title, run, setups, ours, against in COMPARISONS:
        print_summary(title, ratios(table, run, setups, ours, against))
    two = ratios(table, "device", FIXED, "two", "text")
    print_summary("two processes asking / one", only(two, ("present", "absent")))
    print_summary("two processes adding / one", only(two, ("add",)))
    print_summary("claims / adds", {
        case: table[case._replace(work="add")]["text"].ns / row["text"].ns
        for case, row in table.items() if case.run == "device" and case.work == "claim"})
    off = [row["longest"].ns for row in table.values() if "longest" in row]
    print("preemption off at most".ljust(32), f"{max(off) / 1000:5.0f} us" if off else "skipped")


def print_chart(table: Table) -> None:
    colours = {"text": "#d9480f", "boost": "#1c7ed6", "libbloom": "#868e96"}
    names = {"text": "bloom, through write() and read()", "boost": "Boost.Bloom",
             "libbloom": "libbloom"}
    rates: dict[str, dict[str, float]] = {}
    for setup in dict.fromkeys(case.setup for case in ratios(table, "device", FIXED, "text", "boost")):
        rows = [row for case, row in table.items() if case[:2] == ("device", setup)]
        size = rows[0]["text"].size / 2**20
        label = f"{size * 1024:.0f} KiB" if size < 1 else f"{size:.0f} MiB"
        rates[f"{label}, k={setup.split('-k')[1]}"] = {
            name: 1000 / geometric_mean(row[name].ns for row in rows) for name in colours}
    scale = 500 / max(rate for group in rates.values() for rate in group.values())

    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{70 + 56 * len(rates)}"'
          ' font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="#fff"/>'
          '\n<text x="10" y="20" font-weight="bold">Million items a second on one core'
          ' (geometric mean over keys and operations)</text>')
    for x, name in zip((140, 400, 520), colours):
        print(f'<text x="{x}" y="44" fill="{colours[name]}">&#9632; {names[name]}</text>')
    for i, (label, group) in enumerate(rates.items()):
        print(f'<text x="130" y="{87 + 56 * i}" text-anchor="end">{label}</text>')
        for j, (name, rate) in enumerate(group.items()):
            y = 60 + 56 * i + 15 * j
            print(f'<rect x="140" y="{y}" width="{rate * scale:.0f}" height="13"'
                  f' fill="{colours[name]}"/>'
                  f'<text x="{145 + rate * scale:.0f}" y="{y + 11}">{rate:.0f}</text>')
    print("</svg>")


if sys.argv[1] == "--chart":
    print_chart(read(sys.argv[2:]))
else:
    print_report(read(sys.argv[1:]))
