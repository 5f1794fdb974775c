# SPDX-License-Identifier: GPL-2.0
"""The results of a run, and the cases that a row makes of them."""
from pathlib import Path
from typing import NamedTuple

from rows import Row, matches

SHORT_KEY = 32


class Result(NamedTuple):
    setup: str
    keys: str
    work: str
    door: str
    value: float
    size: int
    predicted: float
    absent: int
    wrong: int


class Case(NamedTuple):
    ours: Result
    peer: Result | None

    @property
    def figure(self) -> float:
        """How many times as fast ours is, or with no peer our own value."""
        return self.peer.value / self.ours.value if self.peer else self.ours.value


class Run:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.live = self.read("live.tsv")
        self.native = self.read("native.tsv")

    def read(self, name: str) -> list[Result]:
        lines = (self.directory / name).read_text(encoding="ascii").splitlines()
        return [Result(f[0], f[1], f[2], f[3], float(f[4]), int(f[5]), float(f[6]), int(f[7]),
                       int(f[8])) for f in map(str.split, lines)]

    def is_short(self, keys: str) -> bool:
        text = (self.directory / "keys" / keys).read_bytes()
        return len(text) <= SHORT_KEY * text.count(b"\n")

    def cases(self, row: Row) -> list[Case]:
        """One for each result of ours that has a peer's beside it, or needs none."""
        here = self.live if row.live else self.native
        peers = [result for result in self.live + self.native if result.door in row.peers]
        cases = []
        for ours in here:
            if (ours.door not in row.ours or ours.work not in row.works
                    or not matches(ours.setup, row.setups)
                    or row.short_keys and not self.is_short(ours.keys)):
                continue
            same = [peer for peer in peers
                    if peer[:3] == (ours.setup, ours.keys, row.peer_work or ours.work)]
            same.sort(key=lambda peer: peer.value)
            if same or not row.peers:
                cases.append(Case(ours, same[0] if same else None))
        return cases
