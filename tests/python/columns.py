# SPDX-License-Identifier: GPL-2.0
"""What holds for columns on a filter wherever it is, with no other package. It needs make()."""
import errno
import os
import random
import struct

from arrow import INTEGERS, Array

SEED = int(os.environ.get("SEED") or 1)
MIB = 1 << 20


def text_of(row):
    return b"%d" % row if isinstance(row, int) else row.encode() if isinstance(row, str) else row


def random_integers(chance, bits, signed):
    """Of every length, with the limits, and with both sides of each power of ten."""
    low, high = -signed << bits - 1, (1 << bits - signed) - 1
    values = [10**i - j for i in range(20) for j in (0, 1)]
    values += [chance.getrandbits(chance.randint(1, bits)) for _ in range(3000)]
    return [low, high] + [x for value in values for x in (value, -value) if low <= x <= high]


def random_rows(chance, values, count, nulls=0.1):
    return [None if chance.random() < nulls else chance.choice(values) for _ in range(count)]


def firsts(rows):
    seen = set()
    return [row is None or not (row in seen or seen.add(row)) for row in rows]


class AnyColumn:
    def check(self, f, column, rows):
        f.clear()
        self.assertEqual(f.claim_many(column), firsts(rows))
        self.assertEqual(f.contains_many(column), [row is not None for row in rows])
        items = {text_of(row) for row in rows} - {None}
        self.assertTrue(all(item in f for item in items))
        self.assertEqual(len(f), len(items))

    def test_strings_up_to_the_end_of_a_page(self):
        chance, f = random.Random(SEED), self.make(n=10000, kind="fingerprint")
        for format in "z", "U", "vz":
            for count, longest in (0, 0), (5, 0), (9, 13), (70, 70), (9000, 40), (400, 9000):
                values = [chance.randbytes(chance.randint(0, longest)) for _ in range(count)]
                rows = random_rows(chance, values, count, chance.choice([0, 0.1, 0.9]))
                offset = chance.randint(0, count // 4)
                with self.subTest(format=format, count=count):
                    self.check(f, Array(format, rows, offset), rows[offset:])
        rows = [b"a\0\0", None, b"a\0\0", b"abc"]
        self.check(f, Array("w:3", rows), rows)

    def test_integers_are_their_decimal_text(self):
        chance, f = random.Random(SEED), self.make(n=10000, kind="fingerprint")
        for format, code in INTEGERS.items():
            rows = [7, None] + random_integers(chance, 8 * struct.calcsize(code), code.islower())
            self.check(f, Array(format, rows, 1), rows[1:])
        rows += [-2**63, -2**63 - 1, 2**64, -10**40]
        self.check(f, rows, rows)
        self.assertTrue(all(row in f for row in rows if row is not None))
        self.assertEqual([f.claim(x) for x in (-42, "-42", "-042")], [True, False, True])

    def test_dictionaries(self):
        chance, f = random.Random(SEED), self.make(n=100, kind="fingerprint")
        texts = [b"skipped", b"a", None, b"x" * 20, b"a"]
        for format, values in ("u", texts), ("vu", texts), ("s", [0, -1, None, 300, -1]):
            indexes = random_rows(chance, range(4), 5000)
            rows = [None if i is None else values[1 + i] for i in indexes[3:]]
            self.check(f, Array("C", indexes, 3, Array(format, values, 1)), rows)

    def test_an_extension_type_is_read_only_if_it_stores_text(self):
        f = self.make(n=100, kind="fingerprint")
        plain = {"": "", "ARROW:extension:names": "x", "note": "ARROW:extension:name"}
        named = {**plain, "ARROW:extension:name": "my.type"}

        def extensions(format, rows):
            return [Array(format, rows, metadata=named),
                    Array("c", [0], dictionary=Array(format, rows, metadata=named)),
                    Array("c", [0], dictionary=Array(format, rows), metadata=named)]

        for format, row in ("l", 5), ("z", b"abc"), ("vz", b"abc"), ("w:3", b"abc"):
            for column in extensions(format, [row]):
                self.assertRaisesRegex(TypeError, "extension type 'my.type'", f.update, column)
            for metadata in plain, {}:
                self.check(f, Array(format, [row], metadata=metadata), [row])
        for format in "u", "U", "vu":
            for column in extensions(format, [b"abc"]):
                self.check(f, column, [b"abc"])

    def test_long_items_among_short_ones(self):
        f = self.make(n=100, kind="fingerprint")
        rows = [b"a", b"x" * (MIB + 1), None, b"y" * MIB, b"z" * 9000, b"x" * (MIB + 1), b"", b"a"]
        for column in rows, Array("z", rows), Array("vz", rows):
            self.check(f, column, rows)

    def test_discarding_a_column(self):
        f = self.make(n=100, kind="fingerprint")
        f.update(Array("l", [1, 2, None, 3]))
        f.discard_many(Array("u", [b"1", None, b"3"]))
        self.assertEqual(f.contains_many(range(4)), [False, False, True, False])

    def test_a_full_filter_tells_how_far_it_got(self):
        rows = [None if i % 7 == 0 else i for i in range(20000)]
        f = self.make(n=5000, p=1e-9, grow=False)
        with self.assertRaises(OSError) as caught:
            f.claim_many(Array("i", rows))
        done = caught.exception.done
        self.assertEqual((caught.exception.errno, done > 5000), (errno.ENOSPC, True))
        self.assertEqual(caught.exception.answers, [True] * done)
        self.assertIsNotNone(rows[done])
        self.assertEqual(f.contains_many(rows), [bool(row) and row < done for row in rows])

    def test_a_row_that_points_outside_is_an_error(self):
        rows = [b"a", None, b"x" * 20, b"b"]
        offsets, views, other_buffer = Array("u", rows), Array("vu", rows), Array("vu", rows)
        offsets.buffers[1][12:16] = struct.pack("=i", 1000)
        views.buffers[1][44:48] = struct.pack("=i", 1)
        other_buffer.buffers[1][40:44] = struct.pack("=i", 2)
        indexes = [Array("c", [0, None, bad, 0], 0, Array("u", rows)) for bad in (-1, 4)]
        f = self.make(n=100, kind="fingerprint")
        for column in offsets, views, other_buffer, *indexes:
            with self.assertRaisesRegex(ValueError, "row 2 ") as caught:
                f.update(column)
            self.assertEqual((caught.exception.done, "a" in f, len(f)), (2, True, 1))
