#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""One worker of a crawler: prints the URLs of its input that no worker has claimed."""
import sys

with open("/dev/bloom-urls", "r+b", buffering=0) as seen:
    for line in sys.stdin.buffer:
        url: bytes = line.rstrip(b"\r\n")
        seen.write(b"@" + url + b"\n")
        if seen.read(2) == b"0\n":
            sys.stdout.buffer.write(url + b"\n")
