#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""plan.py live|native KEY-FILE...: print the commands that time the chosen rows there."""
import shlex
import sys

import rows


def entries(row: rows.Row, setup: str, live: bool) -> set[str]:
    """Other libraries always run natively, as a guest would slow them down."""
    # Without prefetching, Boost.Bloom is fastest only while its filter is in the caches.
    peers = [door for door in row.peers if (setup.startswith("small") or "-single" not in door)
             and live == (row.live and not rows.is_library(door))]
    return ({f"{door}:{work}" for door in row.ours for work in row.works if live == row.live}
            | {f"{door}:{row.peer_work or work}" for door in peers for work in row.works})


def main(place: str, *keys: str) -> None:
    chosen = rows.chosen()
    if not chosen:
        sys.exit("ROWS, SETUPS and WORKS leave nothing to time. The rows are: "
                 + " ".join(row.name for row in rows.ROWS))
    races: dict[str, set[str]] = {}
    commands = []
    for row in chosen:
        # Its small reads would cost too much in a guest.
        if place == "native" and "dcso" in row.peers:
            commands.append("commands dcso")
        if row.source == "race":
            for setup in row.setups:
                races.setdefault(setup, set()).update(entries(row, setup, place == "live"))
        elif row.live == (place == "live"):
            commands.append(row.source)
    for setup, patterns in races.items():
        if patterns:
            print(shlex.join(["bench", "race", setup, "|".join(sorted(patterns)), *keys]))
    for command in dict.fromkeys(commands):
        print(command, *(() if command.startswith("bench") else keys))


main(*sys.argv[1:])
