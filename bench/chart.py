#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""chart.py DIRECTORY: print an SVG chart of a whole run's bulk speeds on the held-out keys."""
import sys
from pathlib import Path
from statistics import geometric_mean

import rows
from keysets import HELD_OUT
from results import Case, Run

COLOURS = {"bloom, through write() and read()": "#d9480f", "Boost.Bloom": "#1c7ed6",
           "libbloom": "#868e96"}
# A label, a set-up, and the rows whose peers stand beside ours.
GROUPS = [
    ("1%, 400,000 items", "small-1%", ("bulk", "bulk-libbloom")),
    ("1%, 100M items", "large-1%", ("bulk", "bulk-libbloom")),
    ("1e-9, 400,000 items", "small-1e-9", ("bulk-fp",)),
    ("1e-9, 25M items", "large-1e-9", ("bulk-fp",)),
    ("1e-9, 20M new claims", "stream-1e-9", ("claims",)),
]
LEFT = 160


def cases_of(run: Run, name: str, setup: str) -> list[Case]:
    row = next(row for row in rows.ROWS if row.name == name)
    cases = [case for case in run.cases(row._replace(setups=(setup,)))
             if case.ours.keys in HELD_OUT]
    if not cases:
        sys.exit(f"the last run has no row {name} for {setup}, on the held-out keys")
    return cases


def speeds(run: Run, setup: str, names: rows.Names) -> list[float]:
    """Million items a second: ours, and then each peer's."""
    each = [cases_of(run, name, setup) for name in names]
    times = [[case.ours.value for case in each[0]]]
    times += [[case.peer.value for case in cases if case.peer] for cases in each]
    return [1000 / geometric_mean(values) for values in times]


def main(directory: str) -> None:
    run = Run(Path(directory))
    groups = {label: speeds(run, setup, names) for label, setup, names in GROUPS}
    scale = 490 / max(speed for group in groups.values() for speed in group)
    height = 60 + sum(15 * len(group) + 12 for group in groups.values())
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{height}"'
          ' font-family="sans-serif" font-size="13">\n'
          '<rect width="100%" height="100%" fill="#fff"/>\n'
          '<text x="10" y="20" font-weight="bold">Million items a second on one core'
          ' (geometric mean; fingerprints at 1e-9)</text>')
    for x, (name, colour) in zip((LEFT, 420, 540), COLOURS.items()):
        print(f'<text x="{x}" y="44" fill="{colour}">&#9632; {name}</text>')
    y = 60
    for label, group in groups.items():
        print(f'<text x="{LEFT - 10}" y="{y + 4 + 15 * len(group) // 2}"'
              f' text-anchor="end">{label}</text>')
        for speed, colour in zip(group, COLOURS.values()):
            print(f'<rect x="{LEFT}" y="{y}" width="{speed * scale:.0f}" height="13"'
                  f' fill="{colour}"/>'
                  f'<text x="{LEFT + 5 + speed * scale:.0f}" y="{y + 11}">{speed:.0f}</text>')
            y += 15
        y += 12
    print("</svg>")


main(*sys.argv[1:])
