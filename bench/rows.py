# SPDX-License-Identifier: GPL-2.0
"""The report's rows: what each compares, and the ratio that it should reach."""
import os
from fnmatch import fnmatchcase
from typing import NamedTuple

Names = tuple[str, ...]

ASKS = ("ask-present", "ask-absent")
CLAIMS = ("claim-new", "claim-present")
CHANGES = ("add-new", "add-present") + CLAIMS
ALL = ASKS + CHANGES
NEW_AND_ASKS = ("add-new", "claim-new") + ASKS

LOOSE = ("small-1%", "large-1%")
STRICT = ("small-1e-9", "large-1e-9")
STREAM = ("stream-1e-9",)
LOADS = ("bloom-10M", "bloom-100M", "fingerprint-2M", "fingerprint-20M")

# The set-ups in boost.cpp that are the fastest in some case. In each case the fastest counts.
BOOST_MEMORY = ("boost-memory-fast32x8-bulk", "boost-memory-fast32x8-single")
BOOST_RATE = ("boost-rate-fast32x8-bulk", "boost-rate-fast32x8-single")
BOOST_COMPACT = ("boost-rate-fast64x24-bulk", "boost-rate-fast64x24-single")
BOOST_STRICT = ("boost-rate-fast32x16-bulk", "boost-rate-fast32x24-bulk") + BOOST_COMPACT
LIBBLOOM = ("libbloom",)


class Row(NamedTuple):
    name: str
    title: str
    # "race", or the command that gives its results. Either runs beside the module if live.
    source: str
    live: bool
    setups: Names
    works: Names
    ours: Names
    # With no peer, the row is our own figure, and less is better.
    peers: Names
    must: float | None = None
    goal: float | None = None
    none_under: float | None = None
    peer_work: str | None = None
    short_keys: bool = False


def live(name: str, title: str, setups: Names, works: Names, ours: Names, peers: Names) -> Row:
    return Row(name, title, "race", True, setups, works, ours, peers)


def native(name: str, title: str, setups: Names, works: Names, ours: Names, peers: Names,
           source: str = "race") -> Row:
    return Row(name, title, source, False, setups, works, ours, peers)


def kernel(name: str, title: str, works: Names, ours: Names, peer: str) -> Row:
    return Row(name, title, f"bench maps {peer}", True, ("n=*",), works, ours, (peer,))


def static(name: str, title: str, setups: Names, works: Names) -> Row:
    return native(name, title, setups, works, ("static",), ("fuse",), "bench static")


def target(row: Row, must: float, goal: float | None, none_under: float | None = None) -> Row:
    return row._replace(must=must, goal=goal, none_under=none_under)


WRITE = ("write",)
WRITE_FP = ("write.fp",)
KFUNC = ("kfunc",)
TOOL = ("bloomctl", "bloomctl.fp")
COLUMNS = "with_frames time_columns.py"

ROWS = [
    target(live("claims", "20M new claims at 1e-9, fingerprints / Boost.Bloom, same rate",
                STREAM, ("claim-new",), WRITE_FP, BOOST_STRICT), 1.6, 2.5),
    target(native("claims-process", "the same, process build",
                  STREAM, ("claim-new",), ("process.fp",), BOOST_STRICT), 1.6, 2.5),
    target(native("claims-library", "the same, by the library",
                  STREAM, ("claim-new",), ("memory-batch.fp",), BOOST_STRICT), 1.8, 2.5),
    live("claims-memory", "the same, live / Boost.Bloom, same rate and nearest memory",
         STREAM, ("claim-new",), WRITE_FP, BOOST_COMPACT),
    target(live("claims-kinds", "the same / our Bloom kind",
                STREAM, ("claim-new",), WRITE_FP, WRITE), 1.6, 2),
    live("claims-bloom", "the same, Bloom kind / Boost.Bloom, same rate",
         STREAM, ("claim-new",), WRITE, BOOST_STRICT),
    target(live("deletes", "20M deletes / our claims",
                STREAM, ("delete",), WRITE_FP, WRITE_FP), 0.8, 1)._replace(peer_work="claim-new"),
    target(native("bytes", "bytes an item at n, fingerprints",
                  ("n=*",), ("bytes",), ("memory.fp",), (), "bench bytes"), 7.5, 6.3),

    target(live("bulk", "bulk write and read at 1% / Boost.Bloom, same memory",
                LOOSE, ALL, WRITE, BOOST_MEMORY), 1.5, 2, 1.1),
    target(native("bulk-process", "the same, process build",
                  LOOSE, ALL, ("process",), BOOST_MEMORY), 1.5, 2, 1.1),
    live("bulk-rate", "the same, live / Boost.Bloom, same rate", LOOSE, ALL, WRITE, BOOST_RATE),
    live("bulk-libbloom", "the same / libbloom", LOOSE, ALL, WRITE, LIBBLOOM),
    live("bulk-mixed", "a random mix of operations / our claims",
         LOOSE, ("mixed",), WRITE, WRITE)._replace(peer_work="claim-present"),
    live("bulk-strict", "bulk at 1e-9, Bloom kind / Boost.Bloom, same rate",
         STRICT, NEW_AND_ASKS, WRITE, BOOST_STRICT),
    live("bulk-fp", "bulk at 1e-9, fingerprints / Boost.Bloom, same rate",
         STRICT, NEW_AND_ASKS, WRITE_FP, BOOST_STRICT),
    live("ioctl", "the batch ioctl at 1% / Boost.Bloom, same memory",
         LOOSE, ALL, ("ioctl",), BOOST_MEMORY),
    live("ioctl-fp", "the same, fingerprints / Boost.Bloom, same rate",
         STRICT, NEW_AND_ASKS, ("ioctl.fp",), BOOST_STRICT),
    native("4k", "4 KiB writes at 1%, process build / Boost.Bloom, same memory",
           LOOSE, ALL, ("4KiB",), BOOST_MEMORY)._replace(none_under=0.8, goal=1.5),
    native("4k-fp", "the same, fingerprints / Boost.Bloom, same rate",
           STRICT, NEW_AND_ASKS, ("4KiB.fp",), BOOST_STRICT),
    target(native("line", "one short item, time inside the module / libbloom",
                  LOOSE, ALL, ("line",), LIBBLOOM), 1, 1.5)._replace(short_keys=True),
    native("lone", "the same, by the ioctl", LOOSE, ALL, ("lone",),
           LIBBLOOM)._replace(short_keys=True),
    target(live("two", "two processes adding or claiming, large filter / one",
                ("large-1%",), CHANGES, ("two",), WRITE), 1.6, 1.9, 1.3),
    target(live("two-fp", "the same, fingerprints / one",
                ("large-1e-9",), ("add-new", "claim-new"), ("two.fp",), WRITE_FP), 1.6, 1.9, 1.3),
    live("two-asks", "two processes asking / one", ("large-1%",), ASKS, ("two",), WRITE),
    target(live("grown", "grown to 100 times n / libbloom, sized right",
                ("grown-1%",), ALL, WRITE, LIBBLOOM), 2, 4),
    target(live("windowed", "windowed, all layers loaded / libbloom, sized right",
                ("windowed-1%",), ALL, WRITE, LIBBLOOM), 2.5, 4),
    live("grown-fp", "grown, fingerprints / libbloom, sized right",
         ("grown-1e-9",), ALL, WRITE_FP, LIBBLOOM),
    live("windowed-fp", "windowed, fingerprints / libbloom, sized right",
         ("windowed-1e-9",), ALL, WRITE_FP, LIBBLOOM),
    target(native("portable", "the portable path, process build / libbloom",
                  LOOSE, ALL, ("portable",), LIBBLOOM), 2, 3),
    native("preempt", "microseconds with preemption off, at most",
           ("k=*", "fingerprint"), ("preempt",), ("process",), (), "bench preempt"),
    target(native("bpf", "bulk at 1%, process build, BPF allowed / not",
                  LOOSE, ALL, ("bpf",), ("process",)), 0.8, None),
    target(native("bpf-fp", "the same, 20M new claims at 1e-9, fingerprints",
                  STREAM, ("claim-new",), ("bpf.fp",), ("process.fp",)), 0.8, None),
    native("bpf-grown", "the same, grown and windowed at 1%",
           ("grown-1%", "windowed-1%"), ALL, ("bpf",), ("process",)),
    native("bpf-strict", "the same, claims at 1e-9, Bloom kind",
           ("large-1e-9", "grown-1e-9"), ("claim-new",), ("bpf",), ("process",)),
    native("irqs", "microseconds with interrupts off, at most",
           ("*",), ("irqs",), ("process",), (), "bench irqs"),

    target(kernel("kfunc-present", "from kernel code: a question, present / BPF's Bloom map",
                  ("ask-present",), KFUNC, "bloom-map"), 1.8, 3),
    target(kernel("kfunc-absent", "the same, absent", ("ask-absent",), KFUNC, "bloom-map"), 1.1, 2),
    target(kernel("kfunc-add", "the same, an add", ("add-new",), KFUNC, "bloom-map"), 1.5, 2),
    kernel("kfunc-fp", "all three, fingerprints at 1e-9",
           ("add-new",) + ASKS, ("kfunc.fp",), "bloom-map"),
    target(kernel("kfunc-new", "a claim, new / an update of BPF's LRU hash map",
                  ("claim-new",), KFUNC, "lru-map"), 4, 8),
    target(kernel("kfunc-seen", "a claim, seen / a lookup in that map",
                  ("claim-present",), KFUNC, "lru-map"), 1.2, 2),
    kernel("kfunc-seen-fp", "the same, fingerprints at 1e-9",
           ("claim-present",), ("kfunc.fp",), "lru-map"),

    target(live("ask-live", "one question through the library, live / libbloom",
                LOOSE, ASKS, ("live-single",), LIBBLOOM), 1.8, 3),
    target(native("ask-file", "one question through the library, file / libbloom",
                  LOOSE, ASKS, ("file-single",), LIBBLOOM), 1.5, 3),
    native("ask-fp", "the same, fingerprints / libbloom, same rate",
           STRICT, ASKS, ("file-single.fp",), LIBBLOOM),
    native("single", "one call of any sort, in memory / libbloom",
           LOOSE, NEW_AND_ASKS, ("memory-single",), LIBBLOOM),
    target(native("batch", "the library's batches at 1%, in memory / Boost.Bloom, same memory",
                  LOOSE, ALL, ("memory-batch",), BOOST_MEMORY), 2, 3, 1.5),
    native("batch-file", "the same, asking a file", LOOSE, ASKS, ("file-batch",), BOOST_MEMORY),
    live("batch-live", "the same, asking a live filter",
         LOOSE, ASKS, ("live-batch",), BOOST_MEMORY),
    native("batch-fp", "the same, fingerprints in memory / Boost.Bloom, same rate",
           STRICT, NEW_AND_ASKS, ("memory-batch.fp",), BOOST_STRICT),
    target(native("load", "loading a snapshot, by the library / read into fresh memory",
                  LOADS, ("load",), ("kbloom_read",), ("read-small-pages", "read-huge-pages"),
                  "bench load"), 0.6, 0.9),

    target(static("static-size", "times as small, a static filter / binary fuse",
                  ("1M", "100M"), ("bits",)), 1.11, None),
    target(static("static-build", "building one of 100M items, two cores / the same, on one",
                  ("100M",), ("build",)), 2, 4),
    target(static("static-large", "its batches of questions / the same", ("100M",), ASKS), 1.5, 3),
    target(static("static-small", "the same, at 1M items", ("1M",), ASKS), 0.8, 1.5),

    target(native("python-in", "Python's in, 100,000 bytes objects / a set",
                  ("fresh", "reused"), ASKS, ("in",), ("set-in",), "time_python.py"), 0.5, 1.7),
    native("python-in-fp", "the same, fingerprints / a set",
           ("fresh", "reused"), ASKS, ("in.fp",), ("set-in",), "time_python.py"),
    target(native("abloom-add", "Python's add / abloom, serializable",
                  ("fresh",), ("add-new",), ("in",), ("abloom",), "time_python.py"), 1, 2),
    target(native("abloom-in", "Python's in / the same",
                  ("fresh",), ASKS, ("in",), ("abloom",), "time_python.py"), 1.25, 2),
    native("python-batch", "Python's batches / a set",
           ("fresh", "reused"), ("add-new",) + ASKS, ("batch", "batch.fp"), ("set-batch",),
           "time_python.py"),
    target(native("python-shared", "four processes claiming in one file, on disk / SQLite",
                  ("four",), ("claim",), ("shared",), ("sqlite",), "time_sharing.py"), 15, 40),
    target(native("column-strings", "claim_column, 10M strings / Polars' is_first_distinct",
                  ("strings",), ("claim",), ("column",), ("polars",), COLUMNS), 6, 12),
    target(native("column-integers", "the same, integers",
                  ("integers",), ("claim",), ("column",), ("polars",), COLUMNS), 4, 8),
    target(native("claiming", "claiming(), 10M strings or integers / claim_column",
                  ("strings", "integers"), ("claim",), ("claiming",), ("column",), COLUMNS),
           0.5, None),
    target(native("column-keys", "claim_column, two columns / is_first_distinct on a struct",
                  ("keys",), ("claim",), ("column",), ("polars",), COLUMNS), 4, None),
    target(native("column-join", "update and contains_column, 10M strings / Polars' anti-join",
                  ("strings",), ("anti-join",), ("column",), ("polars",), COLUMNS), 2, 4),

    target(native("readme", "the README's claim --create, 10M lines, on disk / sort -u",
                  ("readme",), ("claim",), ("bloomctl",), ("sort",), "commands readme"), 10, 15),
    native("readme-distinct", "the same, with no repeats", ("readme-distinct",), ("claim",),
           ("bloomctl",), ("sort",), "commands readme-distinct"),
    native("readme-gzip", "the same, from gzip through a pipe / zcat | sort -u", ("readme-gzip",),
           ("claim",), ("bloomctl",), ("sort",), "commands readme-gzip"),
    target(native("tool-add", "bloomctl add -F, two cores, on disk / Boost.Bloom on one",
                  ("file",), ("add",), ("bloomctl",), ("boost-tool",), "commands file"), 1.6, 3),
    target(native("tool-check", "bloomctl check -F / the same",
                  ("file",), ("check",), ("bloomctl",), ("boost-tool",), "commands file"), 2, 3),
    target(native("tool-sort", "bloomctl claim -F, a filter of the right size in memory / sort -u",
                  ("plain",), ("claim",), TOOL, ("sort",), "commands plain"), 12, 25),
    target(native("tool-dry-run", "bloomctl claim -n / plain claim",
                  ("variants",), ("claim",), ("bloomctl-n",), ("bloomctl.fp",),
                  "commands variants"), 0.7, None),
    target(native("tool-repeats", "bloomctl claim -v / plain claim",
                  ("variants",), ("claim",), ("bloomctl-v",), ("bloomctl.fp",),
                  "commands variants"), 0.7, None),
    target(native("tool-awk", "bloomctl claim -k / awk",
                  ("fields",), ("claim",), TOOL, ("awk",), "commands fields"), 20, 40),
    target(native("tool-jq", "the same with --json / jq",
                  ("json",), ("claim",), TOOL, ("jq",), "commands json"), 8, 20),
    native("tool-gzip", "the same, from gzip / zcat | sort -u",
           ("gzip",), ("claim",), TOOL, ("sort",), "commands gzip"),
    native("tool-zstd", "the same, from zstd / zstdcat | sort -u",
           ("zstd",), ("claim",), TOOL, ("sort",), "commands zstd"),
    target(native("tool-1gib", "one bloomctl check -F on 1 GiB / reading the file",
                  ("1GiB",), ("check",), TOOL, ("cat",), "commands lookup"), 100, None),
    native("tool-1gib-memory", "its peak memory, in MiB",
           ("1GiB",), ("memory",), TOOL, (), "commands lookup"),
    target(native("tool-few", "300 claims into n=100M, on disk / copying the file",
                  ("few",), ("claim",), ("bloomctl.fp",), ("dd",), "commands few"), 10, 50),
    native("tool-few-memory", "its private memory, in MiB",
           ("few",), ("memory",), ("bloomctl.fp",), (), "commands few"),
    Row("tool-live", "bloomctl add, check, live / DCSO's bloom, natively", "commands live", True,
        ("live",), ("add", "check"), ("bloomctl",), ("dcso",)),
]


def is_library(door: str) -> bool:
    return door.startswith(("boost", "libbloom"))


def matches(name: str, patterns: Names) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def wanted(variable: str, names: Names) -> Names:
    patterns = tuple((os.environ.get(variable) or "*").replace("|", " ").split())
    return tuple(name for name in names if matches(name, patterns))


def chosen() -> list[Row]:
    """The rows, as $ROWS, $SETUPS, $WORKS and $LONG narrow them down.

    A quick run has only those with a target.
    """
    any_row = os.environ.get("LONG") or os.environ.get("ROWS")
    rows = [row._replace(setups=wanted("SETUPS", row.setups), works=wanted("WORKS", row.works))
            for row in ROWS if wanted("ROWS", (row.name,))
            and (any_row or row.must or row.none_under)]
    return [row for row in rows if row.setups and row.works]
