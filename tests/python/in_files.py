# SPDX-License-Identifier: GPL-2.0
import contextlib
import errno
import gc
import logging
import multiprocessing
import os
import pathlib
import pickle
import queue
import random
import resource
import signal
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import QueueHandler
from unittest import mock

import kbloom
from arrow import Array
from common import AnyFilter, bloomctl, numbers, python

# Enough to make the file grow.
ITEMS = 10000
NO_ROOM = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100)); "


@contextlib.contextmanager
def no_room():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def held_by_another_thread():
    with ThreadPoolExecutor() as pool:
        return pool.submit(kbloom.open_file, "f", write=True).result()


def on_disk(*items):
    return kbloom.open_file("f").contains_many(items)


def adopt(handle, barrier):
    """Start a worker, with its parent's handle or else one of its own."""
    global shared, everyone
    shared, everyone = handle or kbloom.open_file("f"), barrier


def claim_all(seed):
    """Return the items that this worker won. Some go one by one, and some in batches."""
    chance, items, won = random.Random(seed), numbers(ITEMS), []
    chance.shuffle(items)
    everyone.wait(60)
    while items:
        batch = [items.pop() for _ in range(min(len(items), chance.choice([1, 1, 1, 20])))]
        answers = shared.claim_many(batch) if batch[1:] else [shared.claim(*batch)]
        won += [item for item, ours in zip(batch, answers) if ours]
    return won


class InFiles(AnyFilter, unittest.TestCase):
    def setUp(self):
        os.chdir(tempfile.mkdtemp(dir=os.environ["PWD"]))
        kbloom.Filter(n=1000, p=1e-9, seed=1).save("f")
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

    def test_has_only_the_statistics_of_a_file(self):
        with kbloom.open_file("f") as f:
            before = f.stats()
            bloomctl("add", "-F", "f", *map(str, range(100)))
            after = f.stats()
        self.assertEqual(set(after), kbloom.Stats.__required_keys__)
        self.assertEqual(after["items"], 100)
        self.assertGreater(after["changes"], before["changes"])
        self.assertLess(after["room"], before["room"])

    def test_a_refused_change_leaves_an_older_file_alone(self):
        for version in 1, 2, 3:
            sample = pathlib.Path(__file__).parent.parent / f"data/v{version}-fixed.bloom"
            pathlib.Path("f").write_bytes(sample.read_bytes())
            with kbloom.open_file("f") as f:
                self.assertRaises(OSError, f.discard, "1")
                self.assertRaises(ValueError, f.merge, kbloom.Filter(kind="fingerprint"))
            self.assertEqual(pathlib.Path("f").read_bytes(), sample.read_bytes())

    def test_a_cut_file_is_an_error_whatever_faulthandler_does(self):
        for before, after in ("disable()", "enable()"), ("enable()", "disable()"):
            for use in "'a' in f", "f.add('b')", "f.contains_many(['a'])":
                kbloom.Filter(n=1000, p=1e-9).save("f")
                said = python(
                    "from faulthandler import *; import os, kbloom\n"
                    f"{before}\n"
                    "f = kbloom.open_file('f'); f.add('a'); 'a' in f\n"
                    f"{after}; os.truncate('f', 0)\n"
                    f"try: {use}\n"
                    "except OSError as error: print(error, flush=True); os._exit(0)"
                )
                self.assertEqual((said.returncode, said.stderr), (0, ""))
                self.assertIn("cut short", said.stdout)

    def test_faulthandler_still_gets_other_faults(self):
        said = python(
            "import faulthandler, mmap, os, kbloom; faulthandler.disable()\n"
            "f = kbloom.open_file('f'); faulthandler.enable(); 'a' in f\n"
            "other = os.open('other', os.O_RDWR | os.O_CREAT); os.truncate(other, 1)\n"
            "pages = mmap.mmap(other, 1); os.truncate(other, 0); pages[0]"
        )
        self.assertEqual(said.returncode, -signal.SIGBUS)
        self.assertIn("Bus error", said.stderr)

    def test_a_change_is_seen_at_once(self):
        first, second = (kbloom.open_file("f", wait=False) for _ in range(2))
        reader = kbloom.open_file("f", write=False)
        self.assertNotIn("a", reader)
        self.assertEqual([first.claim("a"), second.claim("a"), second.claim("b")], [1, 0, 1])
        self.assertEqual(("b" in first, reader.contains_many(list("abc"))), (True, [1, 1, 0]))

    def test_write_true_has_the_file_alone(self):
        first = kbloom.open_file("f", write=True)
        second = kbloom.open_file("f", wait=False)
        self.assertTrue(first.claim("a"))
        self.assertNotIn("a", second)
        self.assertRaises(BlockingIOError, second.add, "b")
        self.assertRaises(BlockingIOError, kbloom.open_file, "f", write=True, wait=False)
        self.assertRaises(BlockingIOError, second.save, "f", wait=False)
        first.close()
        self.assertFalse(second.claim("a"))

    def check_winners(self, f, shares):
        self.assertEqual(sorted(sum(shares, [])), sorted(numbers(ITEMS)))
        self.assertTrue(all(f.contains_many(numbers(ITEMS))))
        self.assertGreater(f.stats()["layers"], 1)
        f.close()
        self.assertTrue(all(on_disk(*numbers(ITEMS))))
        self.assertEqual(bloomctl("verify", "f"), b"f: whole, version 4\n")

    def test_workers_that_inherit_a_handle_have_one_winner(self):
        def work(seed):
            adopt(f, barrier)
            results.put(claim_all(seed))

        fork = multiprocessing.get_context("fork")
        for parent_writes in False, True:
            kbloom.Filter(n=1000, p=1e-9, seed=1).save("f")
            f, barrier, results = kbloom.open_file("f"), fork.Barrier(4), fork.Queue()
            if parent_writes:
                f.add("parent")
            workers = [fork.Process(target=work, args=[seed], daemon=True) for seed in range(4)]
            for worker in workers:
                worker.start()
            shares = [results.get(timeout=60) for _ in workers]
            for worker in workers:
                worker.join()
            self.check_winners(f, shares)

    def test_workers_of_a_pool_have_one_winner(self):
        for method in "fork", "spawn":
            kbloom.Filter(n=1000, p=1e-9, seed=1).save("f")
            f, context = kbloom.open_file("f"), multiprocessing.get_context(method)
            # The end of the block kills the workers, whose handles are still open.
            with context.Pool(4, adopt, (f if method == "fork" else None, context.Barrier(4))) as p:
                shares = p.map_async(claim_all, range(4), 1).get(60)
            self.check_winners(f, shares)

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

    def notes_of_a_wait(self, call, seconds):
        """Another writer has the file for so long, by a clock that only sleeping moves."""
        def sleep(_):
            clock.return_value += 0.125
            if clock.return_value >= seconds:
                other.close()

        def note(*_):
            notes.append(clock.return_value)
            other.close()

        other, notes = kbloom.open_file("f", write=True), []
        with mock.patch("time.monotonic", return_value=0) as clock, mock.patch("time.sleep", sleep):
            with mock.patch.object(logging.getLogger("kbloom"), "warning", note):
                call()
        self.assertTrue(other.closed)
        return notes

    def test_a_wait_is_told_only_after_a_second(self):
        for call in (lambda: kbloom.open_file("f").claim("a"),
                     lambda: kbloom.open_file("f", write=True).close(),
                     lambda: kbloom.Filter(n=1).save("f")):
            self.assertEqual(self.notes_of_a_wait(call, 0.875), [])
            self.assertEqual(self.notes_of_a_wait(call, 5), [1])

    def test_a_thread_does_not_wait_for_itself(self):
        with kbloom.open_file("f", write=True), self.assertRaises(OSError) as caught:
            kbloom.open_file("f").add("a")
        self.assertEqual(caught.exception.errno, errno.EDEADLK)

    def test_closing_during_a_wait(self):
        second = kbloom.open_file("f")
        with ThreadPoolExecutor() as pool, kbloom.open_file("f", write=True):
            add = pool.submit(second.add, "a")
            self.logged.get()
            second.close()
        self.assertRaisesRegex(ValueError, "closed", add.result)
        kbloom.open_file("f", write=True, wait=False).close()

    def test_committing_during_a_wait(self):
        f = kbloom.open_file("f")
        f.add("a")
        with ThreadPoolExecutor() as pool, kbloom.open_file("f", write=True):
            add = pool.submit(f.add, "b")
            time.sleep(0.2)
            self.assertFalse(add.done())
            pool.submit(f.commit).result(10)
        add.result()
        self.assertEqual(on_disk("a", "b"), [True, True])

    def test_a_wait_ends_when_a_signal_handler_raises(self):
        def third_time(*_):
            if next(signals) == 2:
                raise KeyboardInterrupt

        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, third_time)
        with held_by_another_thread():
            for wait in kbloom.open_file("f").clear, lambda: kbloom.Filter(n=1).save("f"):
                signals = iter(range(1000))
                with self.assertRaises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
                    wait()

    def test_a_wait_goes_on_after_a_signal_handler_returns(self):
        def third_time(*_):
            if next(signals) == 2:
                other.close()

        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, third_time)
        f, alike = kbloom.open_file("f"), kbloom.Filter(n=1000, p=1e-9, seed=1)
        f.add("a")
        calls = [f.clear, lambda: f.merge(alike), lambda: f.seal(False)]
        for call in calls + [lambda: f.add("b"), lambda: f.update(["c"])]:
            other, signals = held_by_another_thread(), iter(range(10**6))
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            call()
            signal.setitimer(signal.ITIMER_REAL, 0)
            self.assertTrue(other.closed)
        self.assertEqual(on_disk("a", "b", "c"), [False, True, True])

    def test_a_change_in_place_cannot_be_abandoned(self):
        f = kbloom.open_file("f")
        self.assertNotIn("a", f)
        f.abandon()
        f = kbloom.open_file("f")
        f.add("a")
        with self.assertRaisesRegex(OSError, "changed in place.*abandoned") as caught:
            f.abandon()
        self.assertEqual(caught.exception.errno, errno.EOPNOTSUPP)
        self.assertEqual((f.closed, on_disk("a")), (True, [True]))

    def test_commit_and_abandon(self):
        f = kbloom.open_file("f", write=True)
        f.add("a")
        self.assertEqual(on_disk("a"), [False])
        f.commit()
        f.add("b")
        f.abandon()
        self.assertEqual(on_disk("a", "b"), [True, False])

    def test_an_exception_still_commits(self):
        with self.assertRaises(KeyError), kbloom.open_file("f", write=True) as f:
            f.add("a")
            raise KeyError
        self.assertEqual(on_disk("a"), [True])

    def test_a_failed_close_can_be_tried_again(self):
        f = kbloom.open_file("f", write=True)
        f.add("a")
        with no_room():
            self.assertRaises(OSError, f.close)
        self.assertEqual((f.closed, on_disk("a")), (False, [False]))
        f.close()
        self.assertEqual(on_disk("a"), [True])

    def test_no_close_succeeds_beside_one_that_fails(self):
        def close(_):
            for _ in range(200):
                self.assertRaises(OSError, f.close)

        f = kbloom.open_file("f", write=True)
        f.add("a")
        with no_room(), ThreadPoolExecutor(4) as pool:
            list(pool.map(close, range(4)))
        f.close()
        self.assertEqual(on_disk("a"), [True])

    def test_a_filter_that_is_never_closed(self):
        opened = "import kbloom; f = kbloom.open_file('f', write=True); f.add('a'); "
        never_freed = "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(f))"
        no_log = "import logging; logging.disable(); "
        for ending in "del f; import os; os._exit(0)", never_freed, no_log + never_freed:
            kbloom.Filter(n=1000, p=1e-9).save("f")
            self.assertIn("File too large", python(opened + NO_ROOM + ending).stderr)
            self.assertEqual(on_disk("a"), [False])
            self.assertEqual(python(opened + ending).stderr, "")
            self.assertEqual(on_disk("a"), [True])

    def test_a_change_by_a_late_exit_handler_is_committed(self):
        # The handler runs after the package's own, and the thread keeps f from being freed.
        done = python("""if True:
            import atexit, threading, time
            atexit.register(lambda: f.add("late"))
            import kbloom
            f = kbloom.open_file("f", write=True)
            threading.Thread(target=lambda: time.sleep(999), daemon=True).start()""")
        self.assertEqual((done.stderr, on_disk("late")), ("", [True]))

    def test_a_change_in_place_outlasts_any_end(self):
        opened = "import kbloom, os; f = kbloom.open_file('f'); f.add(%r); "
        for ending in "pass", "os._exit(0)", "os.kill(os.getpid(), 9)":
            self.assertEqual(python(opened % ending + ending).stderr, "")
            with kbloom.open_file("f", wait=False) as f:
                self.assertEqual(f.claim_many([ending, ending + "!"]), [False, True])

    def test_a_child_does_not_commit_for_its_parent(self):
        done = python(
            "import kbloom, os; f = kbloom.open_file('f', write=True); f.add('a')\n"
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

    def test_is_pickled_as_its_path(self):
        f, reader = kbloom.open_file("f"), kbloom.open_file("f", write=False)
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        twin, twin_reader = pickle.loads(pickle.dumps([f, reader]))
        os.chdir("..")
        self.assertEqual([twin.claim("a"), f.claim("a"), "a" in twin_reader], [1, 0, 1])
        self.assertRaisesRegex(OSError, "questions only", twin_reader.add, "b")
        self.assertRaisesRegex(OSError, "questions only", reader.claiming(["b"]).__enter__)
        twin.close()
        f.close()
        self.assertRaisesRegex(ValueError, "closed", pickle.dumps, f)
        with kbloom.open_file("f", write=True) as alone:
            self.assertRaisesRegex(TypeError, "copy", pickle.dumps, alone)

    def test_is_created_as_by_the_tool(self):
        for name, create, option in [("a", True, "--create"),
                                     ("b", dict(n="5k", fold="lower"), "--create=n=5k fold=lower"),
                                     ("c", dict(n=5000, p=1e-7), "--create=n=5k p=1e-7")]:
            bloomctl("add", "-F", f"{name}.tool", option, "x")
            with kbloom.open_file(name, create=create) as f:
                f.add("x")
            ours = kbloom.open_file(name, create=dict(n=1)).stats()
            theirs = kbloom.open_file(f"{name}.tool").stats()
            for word in "kind", "n", "p", "m", "fold", "items":
                self.assertEqual(ours[word], theirs[word])
        self.assertRaisesRegex(ValueError, "size", kbloom.open_file, "d", create=dict(size=1))
        self.assertRaises(TypeError, kbloom.open_file, "d", create="n=1M")
        self.assertRaises(FileNotFoundError, kbloom.open_file, "d")

    @unittest.skipIf(sys.version_info >= (3, 12), "these objects are immortal")
    def test_none_true_and_false_keep_their_counts(self):
        def counts():
            gc.collect()
            return [sys.getrefcount(x) for x in (None, True, False)]

        def new():
            return kbloom.Filter(n=100, kind="fingerprint", seed=1)

        f, closed, joined = new(), new(), kbloom.open_file("f")
        column = Array("l", [1, None, 1])
        closed.close()
        calls = dict(
            _new=new,
            _gather=lambda: self.assertRaises(ValueError, kbloom.build, p=2),
            _build=lambda: kbloom.build(["a"], p=0.25),
            _open=lambda: self.assertRaises(OSError, kbloom.open, "./missing"),
            _open_file=lambda: kbloom.open_file("f"),
            _ensure_file=lambda: f._ensure_file(b"f", ""),
            _check_writable=f._check_writable,
            _join=lambda: joined._join(True),
            _from_bytes=f.copy,
            _adopt=kbloom.Filter._adopt,
            _run=lambda: (f.update(["a", None, (1, None)]), f.contains_many([1, 2**70]),
                          f.claim_many(["a"])),
            _run_numpy=lambda: f._run_numpy("+", [(0, 0, 1, "i", 1, False, None)], None),
            _run_arrow=lambda: f.claim_many(column),
            _run_pyarrow=lambda: f._run_pyarrow("+", [], None),
            _run_stream=lambda: self.assertRaises(ValueError, f._run_stream, "+", None, None),
            _save=lambda: f.save("saved"),
            _merge=lambda: f.merge(new()),
            _seal=lambda: (f.seal(), f.seal(False)),
            _stats=f.stats,
            __contains__=lambda: ("a" in f, "b" in f, ("a", 1) in f),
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
