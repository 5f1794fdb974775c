# SPDX-License-Identifier: GPL-2.0
"""A spider that follows every link, from the URL that it is given as "start"."""
import scrapy


class Spider(scrapy.Spider):
    name = "site"
    custom_settings = dict(
        DUPEFILTER_CLASS="kbloom.scrapy.DupeFilter",
        CONCURRENT_REQUESTS=2,
        LOG_LEVEL="ERROR",
        REQUEST_FINGERPRINTER_IMPLEMENTATION="2.7",
        TELNETCONSOLE_ENABLED=False,
    )

    def __init__(self, start):
        super().__init__(start_urls=[start])

    def parse(self, response):
        print(response.url)
        yield from response.follow_all(css="a")
