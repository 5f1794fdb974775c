# SPDX-License-Identifier: GPL-2.0
import errno
import multiprocessing
import os
import pickle
import unittest

import kbloom
from common import AnyFilter, bloomctl, numbers


class InKernel(AnyFilter, unittest.TestCase):
    def make(self, **words):
        self.name = f"f{len(os.listdir('/sys/class/misc'))}"
        if "kind" not in words:
            words.setdefault("p", 1e-6)
        words = [f"{word}={int(v) if v is False else v}" for word, v in words.items()]
        bloomctl("create", self.name, *words)
        return kbloom.open(self.name)

    def test_agrees_with_the_device(self):
        with open("/dev/bloom", "r+b", buffering=0) as device, kbloom.open() as f:
            device.write("+café\n".encode())
            self.assertEqual(f.claim_many(["café", "thé"]), [False, True])
            device.write("?thé\n".encode())
            self.assertEqual(device.read(2), b"1\n")
        self.assertIn("thé", kbloom.open("/dev/bloom"))

    def test_a_missing_filter(self):
        self.assertRaisesRegex(FileNotFoundError, "missing", kbloom.open, "missing")
        self.assertRaises(ValueError, kbloom.open, "Not A Name")

    def test_a_sealed_filter(self):
        f = self.make(n=100)
        bloomctl("seal", "-f", self.name)
        with self.assertRaises(OSError) as caught:
            f.add("a")
        self.assertEqual((caught.exception.errno, f.stats()["sealed"]), (errno.EROFS, True))

    def test_closing_lets_go(self):
        self.make(n=100).close()
        bloomctl("remove", self.name)

    def test_forked_workers_share_a_handle(self):
        def work():
            os.write(writer, b"%d " % sum(f.claim(x) for x in numbers(3000)))

        f = self.make(n=100, p=1e-9)
        reader, writer = os.pipe()
        workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        self.assertEqual([worker.exitcode for worker in workers], [0, 0, 0])
        self.assertEqual(sum(map(int, os.read(reader, 100).split())), 3000)
        self.assertTrue(all(x in f for x in numbers(3000)))

    def test_is_pickled_as_its_name(self):
        f = self.make(n=100)
        twin = pickle.loads(pickle.dumps(f))
        self.assertEqual([twin.claim("a"), f.claim("a")], [True, False])
