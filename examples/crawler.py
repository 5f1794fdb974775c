#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""One worker of a crawler. It follows links within each URL's site, and prints what it fetched.

Start as many as you like. They share a filter, so that each page is fetched by one of them.
That is a file, which the first of them makes, unless they are given a live filter:

    bloomctl create urls n=100M kind=fingerprint --group crawler
    crawler.py -f urls URL...
"""
import argparse
import os
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html.parser import HTMLParser
from http.client import HTTPException
from urllib.parse import urldefrag, urljoin, urlsplit
from urllib.request import urlopen

import kbloom

TRIES = 3
PAUSE = 0.5  # seconds before a second try, and twice that before a third
MAX_PAGE = 10_000_000


class Links(HTMLParser):
    """Collects a page's links to its own site."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            with suppress(ValueError):
                link = urldefrag(urljoin(self.url, href)).url
                if urlsplit(link)[:2] == urlsplit(self.url)[:2]:
                    self.found.append(link)


def fetch(url: str) -> list[str]:
    links = Links(url)
    with urlopen(url, timeout=30) as page:
        if page.headers.get_content_type() == "text/html":
            links.feed(page.read(MAX_PAGE).decode(errors="replace"))
    return links.found


def crawl(seen: kbloom.Filter, start: Iterable[str]) -> Iterator[str]:
    queue = deque((url, 0) for url in start)
    while queue:
        url, failures = queue.popleft()
        time.sleep(PAUSE * failures)
        if not seen.claim(url):
            continue
        try:
            queue.extend((link, 0) for link in fetch(url))
        except BaseException as error:
            # Give the URL back, so that any worker may try it: this one, another, or a later one.
            seen.discard(url)
            if not isinstance(error, (OSError, HTTPException, ValueError)):
                raise
            print(f"{url}: {error}", file=sys.stderr)
            if failures + 1 < TRIES:
                queue.append((url, failures + 1))
        else:
            yield url


def open_or_create(path: str) -> kbloom.Filter:
    if not os.path.exists(path):
        # Of workers that start at once, one makes the file. It grows as it must.
        with suppress(FileExistsError):
            kbloom.Filter(n="1M", kind="fingerprint").save(path, replace=False)
    return kbloom.open_file(path)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-F", "--file", default="crawled.bloom", help="the default is %(default)s")
    where.add_argument("-f", "--filter", metavar="NAME", help="a live filter")
    parser.add_argument("urls", metavar="URL", nargs="+")
    args = parser.parse_args(argv)

    live = args.filter is not None
    with kbloom.open(args.filter) if live else open_or_create(args.file) as seen:
        if seen.stats()["kind"] != "fingerprint":
            sys.exit("this filter cannot give a URL back: create it with kind=fingerprint")
        for url in crawl(seen, args.urls):
            print(url, flush=True)


if __name__ == "__main__":
    main()
