#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""includes.py FILE...: name each include that points the wrong way, and a cycle if there is one.

A C file and its header count as one, so two files that call each other are a cycle.
"""
import os
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

ABI = "include/uapi/"
KERNEL = ("kernel/", "filter/", "bloom.h", ABI)
# What the files of each part may include. Tests and benchmarks may include anything.
ALLOWED = {
    "bloom.h": (ABI,),
    "bloom_core.c": ("filter/", ABI),
    "bloom_main.c": KERNEL,
    "filter/": ("filter/", "shim/", ABI),
    "include/": (),
    "kernel/": KERNEL,
    "lib/": ("lib/", "filter/", "include/"),
    "python/": ("python/", "include/kbloom.h"),
    "shim/": ("shim/",),
    "tools/": ("tools/", "include/kbloom.h"),
}


def includes(path: str) -> Iterator[str]:
    """The files of this project that path includes."""
    with open(path, encoding="utf-8") as source:
        found = re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', source.read(), re.MULTILINE)
    for quote, name in found:
        nearby = [os.path.dirname(path)] if quote == '"' else []
        places = [*nearby, path.split("/")[0] if nearby else ".", ".", "include", ABI]
        paths = (os.path.normpath(os.path.join(place, name)) for place in places)
        if included := next(filter(os.path.isfile, paths), None):
            yield included


def unit(path: str) -> str:
    # bloom_core.c stands apart from its header.
    return "filter/kinds/bloom" if path == "bloom_core.c" else os.path.splitext(path)[0]


def complaints(paths: list[str]) -> Iterator[str]:
    order: TopologicalSorter[str] = TopologicalSorter()
    for path in paths:
        allowed = next((ALLOWED[part] for part in ALLOWED if path.startswith(part)), ("",))
        for included in includes(path):
            if not included.startswith(allowed):
                yield f"{path} may not include {included}"
            if unit(included) != unit(path):
                order.add(unit(path), unit(included))
    try:
        order.prepare()
    except CycleError as cycle:
        yield "a cycle: " + " -> ".join(reversed(cycle.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join(complaints(sys.argv[1:])) or None)
