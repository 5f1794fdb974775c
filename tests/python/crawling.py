# SPDX-License-Identifier: GPL-2.0
"""examples/crawler.py, with threads for workers, against a site of our own on loopback."""
import threading
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import crawler
import kbloom

PAGES = [f"/{i}" for i in range(40)]


class Site(BaseHTTPRequestHandler):
    """Each page links to all. Every fifth fails at first, and /gone always does."""

    def do_GET(self):
        visits = self.server.visits
        visits[self.path] += 1
        if self.path == "/gone" or (self.path in PAGES[::5] and visits[self.path] == 1):
            return self.send_error(503)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        for link in PAGES + ["gone", "1#part", "file:missing", "//["]:
            self.wfile.write(f'<a href="{link}">link</a><a>'.encode())

    def log_message(self, *_):
        pass


class Crawling(unittest.TestCase):
    def test_each_page_is_fetched_once_and_failures_again(self):
        crawler.PAUSE = 0
        seen = kbloom.Filter(n=1000, kind="fingerprint")
        with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server, ThreadPoolExecutor(4) as pool:
            server.visits = Counter()
            threading.Thread(target=server.serve_forever, daemon=True).start()
            site = f"http://127.0.0.1:{server.server_port}"
            shares = pool.map(lambda page: list(crawler.crawl(seen, [site + page])), PAGES[:4])
            fetched = sum(shares, [])
            server.shutdown()
        self.assertCountEqual(fetched, [site + page for page in PAGES])
        self.assertGreaterEqual(server.visits.pop("/gone"), crawler.TRIES)
        self.assertEqual(server.visits, Counter(PAGES + PAGES[::5]))
        self.assertEqual(seen.stats()["items"], len(PAGES))
