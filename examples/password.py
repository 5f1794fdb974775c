#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Check a new password against a breach list: password.py FILE < password

A web application makes one BreachList, and calls its problem_with() from any thread. It sees
a new FILE within a second. FILE holds SHA-1 digests in hex:

    bloomctl build -F breached.bloom p=0.001 -d: -k1 --lower -i pwned-passwords.txt
"""
import hashlib
import logging
import sys

import kbloom


def digest(password: str) -> str:
    return hashlib.sha1(password.encode()).hexdigest()


class BreachList:
    def __init__(self, path: str) -> None:
        self.path = path
        self.digests: kbloom.Filter | None = None

    def __contains__(self, password: str) -> bool:
        # Opened at first use, so that the application can start before the file is there.
        if self.digests is None:
            self.digests = kbloom.open_file(self.path, write=False)
        # Every breach list has this one. An empty or wrongly built filter would pass them all.
        known, found = self.digests.contains_many([digest("password"), digest(password)])
        if not known:
            raise ValueError(f"{self.path} is not a list of breached passwords")
        return found

    def problem_with(self, password: str) -> str | None:
        """Return what to tell the user, or None if the password may be used."""
        try:
            if password in self:
                return "This password is known from a breach. Choose another."
        except (OSError, ValueError) as error:
            logging.error("cannot check a password: %s", error)
            return "Passwords cannot be checked now. Try again later."
        return None


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(BreachList(sys.argv[1]).problem_with(sys.stdin.readline().rstrip("\r\n")))
