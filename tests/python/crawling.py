# SPDX-License-Identifier: GPL-2.0
"""kbloom.scrapy, in Scrapy's own processes, against a site of our own on loopback."""
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from subprocess import PIPE

import kbloom

PAGES = [f"/{i}" for i in range(1, 60)]
SPIDER = os.path.join(os.path.dirname(__file__), "spider.py")


class Page(BaseHTTPRequestHandler):
    """The pages are a tree, and each links to its root too. A start page has one link more."""

    def do_GET(self):
        self.server.visits[self.path] += 1
        self.server.on_visit(self.path)
        if self.path in self.server.failing:
            return self.send_error(503)
        if self.path.startswith("/start"):
            links = ["/1", "/" + self.path.removeprefix("/start")]
        else:
            number = int(self.path[1:])
            links = ["/1", *PAGES[2 * number - 1:2 * number + 1]]
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write("".join(f'<a href="{link}">link</a>' for link in links).encode())

    def log_message(self, *_):
        pass


class Crawling(unittest.TestCase):
    def setUp(self):
        os.chdir(tempfile.mkdtemp(dir="."))
        self.addCleanup(os.chdir, "..")
        self.site = ThreadingHTTPServer(("127.0.0.1", 0), Page)
        self.site.visits, self.site.failing, self.site.on_visit = Counter(), [], lambda path: None
        threading.Thread(target=self.site.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(self.site.server_close)
        self.addCleanup(self.site.shutdown)

    def start(self, page, **settings):
        url = f"http://127.0.0.1:{self.site.server_port}/start{page}"
        options = [f"--set={name}={value}" for name, value in settings.items()]
        command = [sys.executable, "-m", "scrapy", "runspider", SPIDER, f"-astart={url}", *options]
        spider = subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True)
        self.addCleanup(spider.kill)
        return spider

    def pages_of(self, spider):
        out, errors = spider.communicate(timeout=60)
        self.assertNotIn("Traceback", errors)
        return ["/" + url.split("/")[-1] for url in out.split() if "start" not in url]

    def assert_each_page_was_visited_once(self):
        self.assertEqual({page: self.site.visits[page] for page in PAGES}, Counter(PAGES))

    def test_two_spiders_share_a_site(self):
        both = threading.Barrier(2, timeout=30)
        self.site.on_visit = lambda path: path.startswith("/start") and both.wait()
        spiders = [self.start(page, KBLOOM_FILE="shared", JOBDIR=f"job-{page}") for page in (2, 3)]
        first, second = map(self.pages_of, spiders)
        self.assertTrue(first and second)
        self.assertCountEqual(first + second, PAGES)
        self.assert_each_page_was_visited_once()

    def test_a_stopped_job_goes_on(self):
        def stop_early(path):
            if len(self.site.visits) == 10:
                spider.send_signal(signal.SIGINT)
                time.sleep(0.2)

        self.site.on_visit = stop_early
        spider = self.start(1, JOBDIR="job")
        before = self.pages_of(spider)
        after = self.pages_of(self.start(1, JOBDIR="job"))
        self.assertTrue(before and after)
        self.assertCountEqual(before + after, PAGES)
        self.assert_each_page_was_visited_once()
        self.assertEqual(len(kbloom.open_file("job/requests.bloom")), len(PAGES))

    def test_a_page_that_failed_is_tried_by_a_later_run(self):
        self.site.failing = [PAGES[-1]]
        self.assertCountEqual(self.pages_of(self.start(1, JOBDIR="job")), PAGES[:-1])
        self.site.failing = []
        self.assertEqual(self.pages_of(self.start(len(PAGES), JOBDIR="job")), PAGES[-1:])

    def test_with_no_job_nothing_is_kept(self):
        spider, refused = self.start(1), self.start(1, KBLOOM_FILE="shared")
        self.assertCountEqual(self.pages_of(spider), PAGES)
        self.assertIn("needs JOBDIR too", refused.communicate(timeout=60)[1])
        self.assertEqual(os.listdir(), [])
