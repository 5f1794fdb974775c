#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""keysets.py DIRECTORY WORD-LIST LINUX-SOURCE KEYS...: write key files there, and name them.

Each of KEYS is a set's name, "tuning", "held-out", or the path of a file of the user's own.
"""
import ipaddress
import random
import re
import string
import sys
import uuid
from collections.abc import Iterator
from itertools import count
from pathlib import Path

LINES = 200_000
# Speed is tuned on the first, and published from the second.
TUNING = ("words", "ids", "urls", "digests", "logs", "mail", "paths", "uuids", "ipv4", "source")
HELD_OUT = ("hosts", "phrases", "orders", "ipv6", "symbols")


def lines_of(path: Path) -> Iterator[str]:
    """Latin-1 keeps each byte as it is. No key has a byte-order mark or a NUL."""
    with open(path, encoding="latin-1") as file:
        for line in file:
            if key := line.removeprefix("\xef\xbb\xbf").rstrip("\n").replace("\0", ""):
                yield key


class Maker:
    """Has a method for each set, which yields its keys, with some repeats."""

    def __init__(self, word_list: Path, linux: Path) -> None:
        self.word_list = word_list
        self.linux = linux
        self.random = random.Random(1)

    def letters(self, alphabet: str, length: int) -> str:
        return "".join(self.random.choices(alphabet, k=length))

    def names(self) -> list[str]:
        return [word.lower() for word in self.words() if word.isascii() and word.isalpha()]

    def words(self) -> Iterator[str]:
        return lines_of(self.word_list)

    def ids(self) -> Iterator[str]:
        return (f"user{i:07}" for i in count())

    def urls(self) -> Iterator[str]:
        for i in count():
            tail = self.letters(string.ascii_lowercase + "/-", self.random.randrange(4, 36))
            yield f"https://www.site{self.random.randrange(5000)}.example/{i}/{tail}"

    def digests(self) -> Iterator[str]:
        return (self.random.randbytes(20).hex() for _ in count())

    def logs(self) -> Iterator[str]:
        """Half are under 80 bytes, and one in 100 is over 800."""
        text = self.letters(string.ascii_lowercase + "    =:", 1 << 20)
        for i in count():
            length = min(4000, int(45 * self.random.paretovariate(1.6)))
            start = self.random.randrange(len(text) - length)
            yield f"{i} {text[start:start + length]}"

    def mail(self) -> Iterator[str]:
        names, choice = self.names(), self.random.choice
        hosts = [f"{choice(names)}.{choice(('com', 'org', 'de', 'co.uk'))}" for _ in range(5000)]
        while True:
            first, last = choice(names), choice(names)
            user = choice((f"{first}.{last}", f"{first[0]}{last}",
                           f"{first}{self.random.randrange(100)}"))
            yield f"{user}@{hosts[int(len(hosts) ** self.random.random()) - 1]}"

    def paths(self) -> Iterator[str]:
        names, choice = self.names(), self.random.choice
        folders = ["/usr/lib", "/usr/share", "/home", "/var/lib", "/srv"]
        while True:
            folder = f"{choice(folders)}/{choice(names)}"
            if folder.count("/") < 7:
                folders.append(folder)
            for _ in range(self.random.randrange(20)):
                yield f"{folder}/{choice(names)}{choice(('', '.c', '.py', '.html', '.tar.gz'))}"

    def uuids(self) -> Iterator[str]:
        return (str(uuid.UUID(bytes=self.random.randbytes(16), version=4)) for _ in count())

    def ipv4(self) -> Iterator[str]:
        return (".".join(map(str, self.random.randbytes(4))) for _ in count())

    def source(self) -> Iterator[str]:
        for folder in ("kernel", "mm", "net"):
            for path in sorted((self.linux / folder).rglob("*.c")):
                yield from lines_of(path)

    def hosts(self) -> Iterator[str]:
        names, choice = self.names(), self.random.choice
        while True:
            name = choice(("", "-")).join(self.random.choices(names, k=choice((1, 1, 2))))
            before = choice(("", "", "www.", "mail.", f"cdn{self.random.randrange(99)}."))
            yield f"{before}{name}.{choice(('com', 'com', 'net', 'io', 'com.br'))}"

    def phrases(self) -> Iterator[str]:
        names = self.names()
        while True:
            yield " ".join(self.random.choices(names, k=int(self.random.triangular(2, 9, 3))))

    def orders(self) -> Iterator[str]:
        for i in count(80_000):
            yield f"{self.letters('ABCDEFGH', 2)}-{2020 + i % 7}-{i}"

    def ipv6(self) -> Iterator[str]:
        while True:
            host = self.random.getrandbits(self.random.choice((8, 16, 64, 64)))
            network = 0x2a << 56 | self.random.getrandbits(48)
            yield str(ipaddress.IPv6Address(network << 64 | host))

    def symbols(self) -> Iterator[str]:
        for folder in ("fs", "net", "sound"):
            for path in sorted((self.linux / folder).rglob("*.c")):
                yield from re.findall(r"[A-Za-z_]\w+", path.read_text("latin-1"), re.ASCII)


def write_distinct(path: Path, name: str, keys: Iterator[str]) -> None:
    distinct: dict[str, None] = {}
    for key in keys:
        distinct[key] = None
        if len(distinct) == LINES:
            path.write_text("\n".join(distinct) + "\n", encoding="latin-1")
            return
    sys.exit(f"{name} is too short: it has {len(distinct):,} distinct lines,"
             f" and {LINES:,} are needed")


def make(directory: Path, maker: Maker, name: str) -> Path:
    if "/" in name:
        # The prefix keeps it apart from our sets, and the rest is safe in a command.
        path = directory / ("own-" + "".join(filter(str.isalnum, Path(name).name)))
        write_distinct(path, name, lines_of(Path(name)))
    elif name in TUNING + HELD_OUT:
        path = directory / name
        if not path.exists() or path.stat().st_mtime < Path(__file__).stat().st_mtime:
            write_distinct(path, name, getattr(maker, name)())
    else:
        sys.exit(f"{name}: not a path with a '/', nor one of:"
                 f" tuning held-out {' '.join(TUNING + HELD_OUT)}")
    return path


def main(directory: str, word_list: str, linux: str, *wanted: str) -> None:
    groups = {"tuning": TUNING, "held-out": HELD_OUT}
    for group in wanted:
        for name in groups.get(group, (group,)):
            try:
                print(make(Path(directory), Maker(Path(word_list), Path(linux)), name).name)
            except OSError as error:
                sys.exit(f"{error.filename}: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])
