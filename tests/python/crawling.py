# SPDX-License-Identifier: GPL-2.0
"""examples/crawler.py, with processes for workers, against a site of our own on loopback."""
import contextlib
import io
import multiprocessing
import threading
import unittest
from collections import Counter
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


def work(*arguments):
    crawler.PAUSE = 0
    with contextlib.redirect_stdout(io.StringIO()) as out:
        crawler.main(list(arguments))
    return out.getvalue().split()


class Crawling(unittest.TestCase):
    def test_each_page_is_fetched_once_and_failures_again(self):
        # The workers are forked before this process has a thread.
        pool = multiprocessing.get_context("fork").Pool(4)
        with pool, ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
            server.visits = Counter()
            threading.Thread(target=server.serve_forever, daemon=True).start()
            urls = [f"http://127.0.0.1:{server.server_port}{page}" for page in PAGES]
            fetched = sum(pool.map_async(work, urls[:4], 1).get(60), [])
            self.assertEqual(work("-F", "crawled.bloom", *urls), [])
            server.shutdown()
        self.assertCountEqual(fetched, urls)
        self.assertGreaterEqual(server.visits.pop("/gone"), crawler.TRIES)
        self.assertEqual(server.visits, Counter(PAGES + PAGES[::5]))
        self.assertEqual(kbloom.open_file("crawled.bloom").stats()["items"], len(PAGES))

    def test_a_filter_that_cannot_delete_is_refused(self):
        kbloom.Filter(n=10).save("plain")
        self.assertRaisesRegex(SystemExit, "kind=fingerprint", work, "-F", "plain", "file:none")
