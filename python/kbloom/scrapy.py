# SPDX-License-Identifier: GPL-2.0
"""Scrapy's filter of duplicate requests, in a few bytes a request. In a project's settings:

    DUPEFILTER_CLASS = "kbloom.scrapy.DupeFilter"

The filter is a file in JOBDIR, or with no JOBDIR lies in memory. For jobs that are to share one,
KBLOOM_FILE names a file, or KBLOOM_FILTER a live filter.
"""
import os

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.job import job_dir

import kbloom


def _open(settings: BaseSettings) -> kbloom.Filter:
    directory, path, name = job_dir(settings), settings["KBLOOM_FILE"], settings["KBLOOM_FILTER"]
    if path and name:
        raise ValueError("set KBLOOM_FILE or KBLOOM_FILTER, not both")
    if not directory and (path or name):
        raise ValueError("a filter that outlives the crawl needs JOBDIR too: without that, a"
                         " stopped crawl loses its queue, whose pages then count as done")
    if not directory:
        return kbloom.Filter(kind="fingerprint")
    if name:
        return kbloom.open(name)
    return kbloom.open_file(path or os.path.join(directory, "requests.bloom"), create=True)


class DupeFilter(RFPDupeFilter):  # type: ignore[misc]
    """Claims each request as it is queued. At the end, it gives back those that have failed."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        super().__init__(debug=settings.getbool("DUPEFILTER_DEBUG"),
                         fingerprinter=crawler.request_fingerprinter)
        self.seen = _open(settings)
        if self.seen.stats()["kind"] != "fingerprint":
            self.seen.close()
            raise ValueError("this filter cannot give a request back: it needs kind=fingerprint")
        self._failure_codes = {int(code) for code in settings.getlist("RETRY_HTTP_CODES")}
        self._unanswered: set[str] = set()
        crawler.signals.connect(self._on_sent, signals.request_reached_downloader)
        crawler.signals.connect(self._on_answered, signals.response_downloaded)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "DupeFilter":
        return cls(crawler)

    def request_seen(self, request: Request) -> bool:
        return not self.seen.claim(self.request_fingerprint(request))

    def close(self, reason: str) -> None:
        with self.seen:
            self.seen.discard_many(self._unanswered)

    def _on_sent(self, request: Request) -> None:
        self._unanswered.add(self.request_fingerprint(request))

    def _on_answered(self, request: Request, response: Response) -> None:
        if response.status not in self._failure_codes:
            self._unanswered.discard(self.request_fingerprint(request))
