# SPDX-License-Identifier: GPL-2.0
"""What holds for a filter wherever it is. A test case mixes this in, and gives make()."""
import errno
import hashlib
import itertools
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import kbloom
from columns import AnyColumn

MIB = 1 << 20


def numbers(*bounds):
    return [b"%d" % i for i in range(*bounds)]


def bloomctl(*args, input=None):
    return subprocess.run(["bloomctl", *args], input=input, stdout=-1, check=True).stdout


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


class AnyFilter(AnyColumn):
    def test_adds_asks_and_claims(self):
        f = self.make(n=100, p=1e-9)
        self.assertIs(b"a" in f, False)
        self.assertIsNone(f.add(b"a"))
        self.assertIs(b"a" in f, True)
        self.assertEqual([f.claim(x) for x in "abb"], [False, True, False])
        f.clear()
        self.assertNotIn("a", f)

    def test_items_are_exact_bytes(self):
        items = [b"", b"\0", b"a\n", b"a\r", b"\xef\xbb\xbfa", b"\xff", b"x" * MIB]
        f = self.make(n=100, p=1e-9)
        self.assertEqual(f.claim_many(items), [True] * len(items))
        self.assertEqual([x in f for x in items + [b"a"]], [True] * len(items) + [False])

    def test_a_long_item_stands_for_its_digest(self):
        long, other = b"x" * (MIB + 1), "y" * (2 * MIB)
        f = self.make(n=100, p=1e-9)
        self.assertEqual(f.claim_many(["a", long, "b", long]), [True, True, True, False])
        self.assertIn("sha256:" + hashlib.sha256(long).hexdigest(), f)
        self.assertEqual([other in f, f.claim(other), other in f], [False, True, True])

    def test_text_is_utf8(self):
        f = self.make(n=100, p=1e-9)
        f.update(["café", type("Text", (str,), {})("t"), type("Data", (bytes,), {})(b"d")])
        self.assertEqual(f.contains_many([b"caf\xc3\xa9", b"t", "d", b"caf\xe9"]), [1, 1, 1, 0])

    def test_bad_items(self):
        f = self.make(n=100, p=1e-9)
        for call in f.add, f.claim, f.__contains__, lambda item: f.update([item]):
            self.assertRaisesRegex(TypeError, "not float; .*cast", call, 1.0)
            self.assertRaisesRegex(TypeError, "not bool; .*mask", call, True)
            self.assertRaisesRegex(TypeError, "not tuple; convert", call, (("a",), "b"))
            self.assertRaisesRegex(TypeError, "not list; convert", call, ["a"])
            self.assertRaisesRegex(TypeError, "1 to 4096 fields", call, ())
            self.assertRaises(UnicodeEncodeError, call, "\udcff")
        for call in f.update, f.claim_many, f.contains_many, f.discard_many:
            for item in "abc", b"abc", bytearray(b"abc"), memoryview(b"abc"):
                self.assertRaisesRegex(TypeError, "not one item", call, item)
            self.assertRaises(TypeError, call, None)
        self.assertRaises(TypeError, f.__contains__, None)
        self.assertEqual((len(f), bool(f)), (0, True))

    def test_a_tuple_is_a_key(self):
        f = self.make(n=100, kind="fingerprint")
        self.assertEqual([f.claim(("a\tb", 7, b"\\")), f.claim("a\\tb\t7\t\\\\")], [True, False])
        f.add(("a\tb",))
        self.assertEqual(["a\tb" in f, ("b", "a") in f, ("a\tb", 7, "\\") in f], [1, 0, 1])
        f.discard(("a\tb", "7", "\\"))
        self.assertEqual(len(f), 1)
        self.assertRaises(TypeError, f.add, ("a", None))
        rows = [(1, 2), None, "1\t2", (1, None), (1, 2, 3), 5, (5,), (float("nan"),), ("1", b"2")]
        self.assertEqual(f.claim_many(rows), [1, 1, 0, 1, 1, 1, 0, 1, 0])
        self.assertEqual(f.contains_many(rows), [1, 0, 1, 0, 1, 1, 1, 0, 1])
        with self.assertRaises(TypeError) as caught:
            f.claim_many([("x", "y"), ("z", 0.5)])
        self.assertEqual((caught.exception.answers, "z" in f), ([True], False))

    def test_many_keys_and_long_ones(self):
        f = self.make(n=20000, kind="fingerprint")
        long = "x" * MIB
        rows = [(i % 5000, "a" * (i % 5000 % 300), "") for i in range(9000)]
        rows[7:7] = [(long, 1, long), (long, None, long)]
        self.assertEqual(f.claim_many(rows), [True] * 5002 + [False] * 4000)
        self.assertTrue(f"{long}\t1\t{long}" in f and "301\ta\t" in f)

    def test_a_uuid_is_its_text(self):
        f, text = self.make(n=100), "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
        f.add(uuid.UUID(text))
        f.update([(uuid.UUID(text), 1)])
        self.assertEqual(f.contains_many([text, text + "\t1", uuid.UUID(int=1)]), [1, 1, 0])

    def test_a_fold_holds_for_every_call(self):
        f = self.make(n=100, kind="fingerprint", fold="unicode")
        f.add(" Straße")
        self.assertEqual((f.stats()["fold"], "STRASSE" in f, b"strasse" in f), ("unicode", 1, 1))
        self.assertEqual(f.claim_many(["É", "e\u0301", ("", "A"), (" ", "a "), "a"]),
                         [True, False, True, False, True])
        with f.claiming(["New", "NEW", "é"]) as new:
            self.assertEqual(new, [True, False, False])
        self.assertIn("nEW", f.copy())
        with self.assertRaisesRegex(ValueError, "not UTF-8") as caught:
            f.update(["b", b"\xff", "c"])
        self.assertEqual((caught.exception.done, "B" in f, "c" in f), (1, True, False))

    def test_claiming_adds_only_after_success(self):
        f = self.make(n=20000, kind="fingerprint")
        f.add("old")
        long = "x" * (2 * MIB)
        rows = ["a", "old", None, "a", ("a", 1), long, "a\t1", long, *range(9000), 8999]
        wanted = [True, False, True, False, True, True, False, False] + [True] * 9000 + [False]
        with self.assertRaises(KeyboardInterrupt), f.claiming(rows) as new:
            self.assertEqual(new, wanted)
            raise KeyboardInterrupt
        self.assertEqual(len(f), 1)
        given = rows.copy()
        with f.claiming(given) as new:
            self.assertEqual((new, len(f)), (wanted, 1))
            given[0] = "changed"
            # Another worker gives an item back, and this one must not take it for done.
            f.discard("old")
        self.assertEqual(f.contains_many(rows), [row not in ("old", None) for row in rows])
        self.assertNotIn("changed", f)

    def test_claiming_refuses_before_the_work(self):
        full, sealed = self.make(n=100, p=1e-9, grow=False), self.make(n=100, fold="lower")
        self.assertRaises(OSError, full.update, range(1000))
        sealed.seal()
        for f, cause in (full, "full"), (sealed, "sealed"):
            self.assertRaisesRegex(OSError, cause, f.claiming(["a"]).__enter__)

    def test_batches_agree_with_single_calls(self):
        for words in dict(p=1e-9), dict(kind="fingerprint"), dict(p=1e-9, hash="siphash"):
            f = self.make(n=1000, **words)
            f.update(numbers(0, 3000, 3), iter(numbers(3000, 9000, 3)))
            wanted = [i % 3 == 0 for i in range(9000)]
            self.assertEqual([x in f for x in numbers(9000)], wanted)
            self.assertEqual(f.contains_many(numbers(9000)), wanted)
            won = f.claim_many(numbers(9000) * 2)
            self.assertEqual(won, [not x for x in wanted] + [False] * 9000)
            self.assertEqual(f.claim_many([]), [])

    def test_discard(self):
        f = self.make(n=100, kind="fingerprint")
        f.update("abcd"[i] for i in range(4))
        f.discard("a")
        f.discard("absent")
        f.discard_many(["b", "c"])
        self.assertEqual(f.contains_many(list("abcd")), [False, False, False, True])
        with self.assertRaisesRegex(OSError, "fingerprint") as caught:
            self.make(n=100).discard("a")
        self.assertEqual(caught.exception.errno, errno.EOPNOTSUPP)

    def test_claims_before_a_failure_are_told(self):
        f = self.make(n=5000, p=1e-9, grow=False)
        with self.assertRaises(OSError) as caught:
            f.claim_many(numbers(20000))
        self.assertEqual(caught.exception.errno, errno.ENOSPC)
        won = caught.exception.answers
        self.assertGreater(len(won), 4500)
        self.assertEqual(f.contains_many(numbers(20000)), won + [False] * (20000 - len(won)))
        self.assertTrue(f.stats()["full"])

    def test_items_before_an_exception_are_done(self):
        def cut_short():
            yield "b"
            raise KeyboardInterrupt

        f = self.make(n=100, p=1e-9)
        for items, error in (["a", 0.5, "z"], TypeError), (cut_short(), KeyboardInterrupt):
            with self.assertRaises(error) as caught:
                f.claim_many(items)
            self.assertEqual((caught.exception.answers, caught.exception.done), ([True], 1))
        self.assertEqual(f.contains_many(list("abz")), [True, True, False])

    def test_nulls_before_a_failure_have_their_answers(self):
        def closing():
            yield from [None] * 50
            f.close()
            yield "a"

        for call, answer in ("contains_many", False), ("claim_many", True):
            f = self.make(n=100)
            with self.assertRaisesRegex(ValueError, "closed") as caught:
                getattr(f, call)(closing())
            self.assertEqual(caught.exception.answers, [answer] * 50)

    def test_merges(self):
        f, other = self.make(n=100, p=1e-9, seed=1), kbloom.Filter(n=100, p=1e-9, seed=1)
        f.add("a")
        other.add("b")
        self.assertEqual((f | other).contains_many(list("abc")), [True, True, False])
        self.assertEqual(("b" in f, "a" in other), (False, False))
        same = f
        f |= other
        f |= f
        self.assertIn("b", same)
        self.assertRaisesRegex(ValueError, "seed", f.merge, kbloom.Filter(n=100, p=1e-9, seed=2))
        self.assertRaises(TypeError, f.merge, {"c"})
        self.assertRaises(TypeError, lambda: f | {"c"})

    def test_saves_and_copies(self):
        f = self.make(n=100, p=1e-9)
        f.add("a")
        f.save("saved.bloom")
        self.assertRaises(FileExistsError, f.save, "saved.bloom", replace=False)
        self.assertEqual(bloomctl("check", "-F", "saved.bloom", "a", "b"), b"a\n")
        f.seal()
        self.assertRaisesRegex(OSError, "sealed", f.add, "b")
        copy = f.copy()
        copy.add("b")
        self.assertEqual(("a" in copy, "b" in f), (True, False))

    def test_closed(self):
        with self.make(n=100) as f:
            self.assertFalse(f.closed)
        self.assertTrue(f.closed)
        f.close()
        f.abandon()
        calls = [f.stats, f.clear, f.commit, f.to_bytes, lambda: f.save("x"), lambda: "a" in f]
        calls += [lambda: f.add("a"), lambda: f.update([]), lambda: kbloom.Filter(n=1).merge(f)]
        for call in calls:
            self.assertRaisesRegex(ValueError, "closed", call)

    def test_each_claim_has_one_winner(self):
        f = self.make(n=1000, p=1e-9)
        items = numbers(10000)
        ways = [lambda: f.claim_many(items), lambda: [f.claim(x) for x in items]] * 2
        with ThreadPoolExecutor(4) as pool:
            wins = list(pool.map(lambda way: way(), ways))
        self.assertEqual({sum(column) for column in zip(*wins)}, {1})

    def test_closing_stops_other_threads_batches(self):
        # The items come from C, so this thread runs only if a batch lets go of the GIL.
        for _ in range(10):
            f = self.make(n=100, p=1e-9)
            endless = itertools.repeat(b"x" * 1000)
            with ThreadPoolExecutor(2) as pool:
                futures = [pool.submit(call, endless) for call in (f.update, f.contains_many)]
                while b"x" * 1000 not in f:
                    pass
                f.close()
                for future in futures:
                    self.assertRaisesRegex(ValueError, "closed", future.result)
