#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Check a new password against a breach list: password.py FILE < password

A web application calls problem_with(). FILE holds SHA-1 digests in lower-case hex:

    bloomctl create -F breached.bloom n=1G p=0.001
    bloomctl add -F breached.bloom -d: -k1 --lower -i pwned-passwords.txt
"""
import hashlib
import logging
import sys

import kbloom


def digest(password: str) -> str:
    return hashlib.sha1(password.encode()).hexdigest()


def problem_with(password: str, path: str) -> str | None:
    """Return what to tell the user, or None if the password may be used."""
    try:
        # Opening reads only a header, and each call sees the newest file.
        with kbloom.open_file(path, write=False) as breached:
            # Every breach list has this one. An empty or wrongly built filter would pass them all.
            if digest("password") not in breached:
                raise ValueError(f"{path} is not a list of breached passwords")
            if digest(password) in breached:
                return "This password is known from a breach. Choose another."
    except (OSError, ValueError) as error:
        logging.error("cannot check a password: %s", error)
        return "Passwords cannot be checked now. Try again later."
    return None


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(problem_with(sys.stdin.readline().rstrip("\r\n"), sys.argv[1]))
