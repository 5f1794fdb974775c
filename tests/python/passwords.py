# SPDX-License-Identifier: GPL-2.0
"""examples/password.py, in an application that runs on while its list changes."""
import os
import time
import unittest
from unittest import mock

import kbloom
from common import bloomctl
from password import BreachList, digest


def publish(*passwords):
    new = kbloom.Filter(n=1000, p=1e-9, seed=1)
    new.update(map(digest, passwords))
    new.save("new")
    os.rename("new", "breached")


class Passwords(unittest.TestCase):
    def test_one_handle_sees_every_update(self):
        check = BreachList("breached").problem_with
        self.assertIn("cannot be checked", check("first"))
        publish("password")
        self.assertIsNone(check("first"))

        with mock.patch("kbloom.open_file", side_effect=AssertionError("opened again")):
            bloomctl("add", "-F", "breached", digest("first"))
            self.assertIn("known from a breach", check("first"))

            publish("password", "second")
            time.sleep(1)
            self.assertIsNone(check("first"))
            self.assertIn("known from a breach", check("second"))

            os.truncate("breached", 100)
            self.assertIn("cannot be checked", check("third"))
            publish("password", "third")
            time.sleep(1)
            self.assertIn("known from a breach", check("third"))
