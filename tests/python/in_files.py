# SPDX-License-Identifier: GPL-2.0
import contextlib
import errno
import gc
import logging
import os
import pathlib
import pickle
import queue
import resource
import signal
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import QueueHandler

import kbloom
from common import AnyFilter, bloomctl, numbers, python

NO_ROOM = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100)); "


@contextlib.contextmanager
def no_room():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def on_disk(*items):
    return kbloom.open_file("f").contains_many(items)


class InFiles(AnyFilter, unittest.TestCase):
    def setUp(self):
        os.chdir(tempfile.mkdtemp(dir=os.environ["PWD"]))
        kbloom.Filter(n=1000, p=1e-9).save("f")
        self.logged = queue.Queue()
        logging.getLogger("kbloom").handlers = [QueueHandler(self.logged)]

    def make(self, **words):
        path = pathlib.Path(f"{len(os.listdir())}.bloom")
        kbloom.Filter(**words).save(path)
        return kbloom.open_file(path)

    def test_agrees_with_bloomctl(self):
        bloomctl("add", "-F", "f", input="café\r\n".encode())
        with kbloom.open_file("f") as f:
            self.assertEqual(f.claim_many(["café", "thé"]), [False, True])
        self.assertEqual(bloomctl("check", "-F", "f", "thé", "eau").decode(), "thé\n")

    def test_bad_files(self):
        self.assertRaisesRegex(FileNotFoundError, "missing", kbloom.open_file, b"missing\xff")
        self.assertRaises(ValueError, kbloom.open_file, "f\0")
        f = kbloom.open_file("f")
        os.truncate("f", 10)
        self.assertRaises(OSError, lambda: "a" in f)
        self.assertRaises(OSError, kbloom.open_file, "f")

    def test_only_a_change_takes_the_lock(self):
        first, second = kbloom.open_file("f"), kbloom.open_file("f", wait=False)
        self.assertTrue(first.claim("a"))
        self.assertNotIn("b", second)
        self.assertRaises(BlockingIOError, second.add, "b")
        self.assertRaises(BlockingIOError, kbloom.open_file, "f", write=True, wait=False)
        self.assertRaises(BlockingIOError, second.save, "f", wait=False)
        first.close()
        self.assertFalse(second.claim("a"))

    def test_write_false(self):
        with self.assertRaises(OSError) as caught:
            kbloom.open_file("f", write=False).add("a")
        self.assertEqual(caught.exception.errno, errno.EBADF)

    def test_the_path_outlasts_chdir(self):
        with kbloom.open_file("f") as f, contextlib.ExitStack() as stack:
            stack.callback(os.chdir, os.getcwd())
            os.chdir("..")
            f.add("a")
        self.assertEqual(on_disk("a"), [True])

    def test_a_wait_is_told_and_lets_threads_run(self):
        with ThreadPoolExecutor() as pool, kbloom.open_file("f", write=True) as first:
            claim = pool.submit(kbloom.open_file("f").claim, "a")
            self.assertIn("waiting for another writer", self.logged.get().getMessage())
            first.add("a")
        self.assertFalse(claim.result())

    def test_closing_during_a_wait(self):
        second = kbloom.open_file("f")
        with ThreadPoolExecutor() as pool, kbloom.open_file("f", write=True):
            add = pool.submit(second.add, "a")
            self.logged.get()
            second.close()
        self.assertRaisesRegex(ValueError, "closed", add.result)
        kbloom.open_file("f", write=True, wait=False).close()

    def test_a_wait_ends_when_a_signal_handler_raises(self):
        def third_time(*_):
            if next(signals) == 2:
                raise KeyboardInterrupt

        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, third_time)
        with kbloom.open_file("f", write=True):
            for wait in kbloom.open_file("f").clear, lambda: kbloom.Filter(n=1).save("f"):
                signals = iter(range(1000))
                with self.assertRaises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
                    wait()

    def test_commit_and_abandon(self):
        f = kbloom.open_file("f")
        f.add("a")
        self.assertEqual(on_disk("a"), [False])
        f.commit()
        f.add("b")
        f.abandon()
        self.assertEqual(on_disk("a", "b"), [True, False])

    def test_an_exception_still_commits(self):
        with self.assertRaises(KeyError), kbloom.open_file("f") as f:
            f.add("a")
            raise KeyError
        self.assertEqual(on_disk("a"), [True])

    def test_a_failed_close_can_be_tried_again(self):
        f = kbloom.open_file("f")
        f.add("a")
        with no_room():
            self.assertRaises(OSError, f.close)
        self.assertEqual((f.closed, on_disk("a")), (False, [False]))
        f.close()
        self.assertEqual(on_disk("a"), [True])

    def test_a_filter_that_is_never_closed(self):
        opened = "import kbloom; f = kbloom.open_file('f'); f.add('a'); "
        never_freed = "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(f))"
        for ending in "del f; import os; os._exit(0)", never_freed:
            kbloom.Filter(n=1000, p=1e-9).save("f")
            self.assertIn("File too large", python(opened + NO_ROOM + ending).stderr)
            self.assertEqual(on_disk("a"), [False])
            self.assertEqual(python(opened + ending).stderr, "")
            self.assertEqual(on_disk("a"), [True])

    def test_a_child_does_not_commit_for_its_parent(self):
        done = python(
            "import kbloom, os; f = kbloom.open_file('f'); f.add('a')\n"
            "if os.fork(): os.wait(); f.abandon()"
        )
        self.assertEqual((done.stderr, on_disk("a")), ("", [False]))

    def test_closing_loses_no_other_threads_claims(self):
        def claim():
            with self.assertRaisesRegex(ValueError, "closed") as caught:
                f.claim_many(items)
            return len(caught.exception.answers)

        for _ in range(10):
            kbloom.Filter(n="1M", p=1e-9).save("f")
            f, items = kbloom.open_file("f"), map(str, range(10**12))
            with ThreadPoolExecutor() as pool:
                claimed = pool.submit(claim)
                while "0" not in f:
                    pass
                f.close()
            count = claimed.result()
            self.assertEqual(on_disk(*numbers(count + 1)), [True] * count + [False])

    def test_is_not_pickled(self):
        self.assertRaisesRegex(TypeError, "copy", pickle.dumps, kbloom.open_file("f"))

    @unittest.skipIf(sys.version_info >= (3, 12), "these objects are immortal")
    def test_none_true_and_false_keep_their_counts(self):
        def counts():
            gc.collect()
            return [sys.getrefcount(x) for x in (None, True, False)]

        def new():
            return kbloom.Filter(n=100, kind="fingerprint", seed=1)

        f, closed = new(), new()
        closed.close()
        calls = dict(
            _new=new,
            _open=lambda: self.assertRaises(OSError, kbloom.open, "./missing"),
            _open_file=lambda: kbloom.open_file("f").discard_many([]),
            _from_bytes=f.copy,
            _run=lambda: (f.update(["a"]), f.contains_many(["a", "b"]), f.claim_many(["a"])),
            _save=lambda: f.save("saved"),
            _merge=lambda: f.merge(new()),
            _seal=lambda: (f.seal(), f.seal(False)),
            _stats=f.stats,
            __contains__=lambda: ("a" in f, "b" in f),
            add=lambda: f.add("a"),
            claim=lambda: (new().claim("a"), f.claim("a")),
            discard=lambda: f.discard("a"),
            clear=f.clear,
            to_bytes=f.to_bytes,
            commit=f.commit,
            close=lambda: (new().close(), closed.close()),
            abandon=lambda: (new().abandon(), closed.abandon()),
            closed=lambda: (f.closed, closed.closed),
        )
        self.assertEqual(set(calls), set(vars(kbloom._native.Handle)) - {"__doc__", "__module__"})
        for name, call in calls.items():
            with self.subTest(name):
                call()
                before = counts()
                for _ in range(200):
                    call()
                # The interpreter's caches move the counts a little.
                for old, now in zip(before, counts()):
                    self.assertAlmostEqual(old, now, delta=100)
