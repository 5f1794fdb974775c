# SPDX-License-Identifier: GPL-2.0
import copy
import errno
import itertools
import os
import pickle
import signal
import sys
import tracemalloc
import unittest

import kbloom
from common import AnyFilter, bloomctl, numbers


class Built(unittest.TestCase):
    def test_has_the_items_of_all_its_lists(self):
        f = kbloom.build(numbers(3000), iter(range(2000, 5000)), ["A", None, ("b", 1)],
                         p=1e-9, fold="lower")
        self.assertEqual((len(f), f.stats()["kind"]), (5002, "static"))
        self.assertEqual(f.contains_many(range(9000)), [i < 5000 for i in range(9000)])
        self.assertEqual(["a" in f, ("B", 1) in f, "b" in f], [True, True, False])
        self.assertIn("a", pickle.loads(pickle.dumps(f)))

    def test_gives_the_bytes_that_the_tool_does(self):
        made = bloomctl("build", "-F", "/dev/stdout", "p=1%", "seed=1", input=b"1\n2\n0\n")
        self.assertEqual(kbloom.build(range(3), p="1%", seed=1, directory=".").to_bytes(), made)

    def test_takes_no_change(self):
        f = kbloom.build(["a"], p=0.01)
        calls = [lambda: f.add("a"), lambda: f.claim_many(["b"]), lambda: f.discard("a"), f.clear]
        for call in calls + [f.claiming(["b"]).__enter__]:
            with self.assertRaisesRegex(OSError, "build it again") as caught:
                call()
            self.assertEqual(caught.exception.errno, errno.EROFS)

    def test_mistakes_leave_nothing_open(self):
        descriptors = os.listdir("/proc/self/fd")
        self.assertRaisesRegex(ValueError, "p=2", kbloom.build, ["a"], p=2)
        self.assertRaisesRegex(TypeError, "not one item", kbloom.build, "abc", p=0.1)
        self.assertRaises(FileNotFoundError, kbloom.build, ["a"], p=0.1, directory="missing")
        self.assertRaises(TypeError, kbloom.build, ["a", 0.5], p=0.1, directory=".")
        self.assertEqual(os.listdir("/proc/self/fd"), descriptors)


class InMemory(AnyFilter, unittest.TestCase):
    make = kbloom.Filter

    def test_sizing(self):
        stats = kbloom.Filter().stats()
        self.assertEqual((stats["n"], stats["kind"], stats["hash"]), (10**6, "bloom", "jhash"))
        self.assertAlmostEqual(stats["p"], 1e-6, delta=1e-12)
        self.assertEqual(set(stats), set(kbloom.Stats.__annotations__))
        for n in 20000, 2e4, "20k":
            self.assertEqual(kbloom.Filter(n=n, p=1 / 300).stats()["n"], 20000)
        stats = kbloom.Filter(m="1Mi", k=7).stats()
        self.assertEqual((stats["m"], stats["k"], stats["grow"]), (1 << 20, 7, False))
        self.assertEqual(kbloom.Filter(n=10, window="1h").stats()["window"], 3600)

    def test_bad_sizing(self):
        for word, value in ("n", 0), ("n", -1), ("n", 1.5), ("n", True), ("n", "1 k=2"), ("p", 2):
            self.assertRaisesRegex(ValueError, f"^{word}=", kbloom.Filter, **{word: value})
        self.assertRaises(ValueError, kbloom.Filter, n="1\0")
        self.assertRaises(OSError, kbloom.Filter, n="100T")

    def test_pickles(self):
        f = kbloom.Filter(n=100, p=1e-9)
        f.update(numbers(1000))
        twins = [pickle.loads(pickle.dumps(f, i)) for i in range(pickle.HIGHEST_PROTOCOL + 1)]
        for twin in twins + [copy.copy(f), copy.deepcopy(f)]:
            self.assertEqual(twin.stats() | {"changes": 0}, f.stats() | {"changes": 0})
            self.assertEqual(twin.claim_many(numbers(1001)), [False] * 1000 + [True])
        self.assertRaises(OSError, kbloom.Filter.from_bytes, f.to_bytes()[:-1])

    def test_a_merge_past_the_rate_needs_force(self):
        a, b = (kbloom.Filter(n=10000, p=0.01, seed=1, grow=False) for _ in range(2))
        a.update(numbers(9000))
        b.update(numbers(9000, 18000))
        self.assertRaises(ValueError, a.merge, b)
        a.merge(b, force=True)
        self.assertTrue(all(a.contains_many(numbers(18000))))

    def test_a_signal_ends_a_batch(self):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            kbloom.Filter(n=100).update(itertools.repeat("a"))

    def test_nothing_leaks(self):
        def work():
            f = kbloom.Filter(n=100)
            f.claim_many([item, None, 2**70] * 10)
            f.claim(2**70)
            self.assertRaises(TypeError, f.update, [item, wrong])
            self.assertRaises(OSError, f.discard_many, [item, wrong])
            (f | f).stats()

        def counts():
            return [sys.getrefcount(x) for x in (item, wrong, kbloom.Filter)]

        item, wrong = b"%d" % 12345, object()
        work()
        before = counts()
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for _ in range(2000):
            work()
        self.assertEqual(counts(), before)
        self.assertLess(tracemalloc.get_traced_memory()[0], 20000)

    def test_n_alone_has_the_rate_of_no_words(self):
        sizings = dict(), dict(n=1000), dict(n=1000, window=60), dict(n=1000, kind="bloom")
        self.assertEqual([kbloom.Filter(**words).stats()["p"] for words in sizings],
                         [1e-6, 1e-6, 1e-6, 0.01])
