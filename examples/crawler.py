#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""One worker of a crawler: crawler.py NAME URL...

It follows links within each URL's site, and prints the pages that it fetched. Start as many as
you like. They share the live filter NAME, so that each page is fetched by one of them:

    bloomctl create urls n=100M kind=fingerprint --group crawler
"""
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


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with kbloom.open(sys.argv[1]) as seen:
        if seen.stats()["kind"] != "fingerprint":
            sys.exit(f"{sys.argv[1]} cannot give a URL back: create it with kind=fingerprint")
        for url in crawl(seen, sys.argv[2:]):
            print(url, flush=True)


if __name__ == "__main__":
    main()
