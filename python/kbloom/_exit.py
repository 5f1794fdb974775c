# SPDX-License-Identifier: GPL-2.0
"""Commits open files at exit. Freeing a filter does that, but Python may never free it."""
import atexit
import sys
import weakref

from kbloom._native import Handle

writers: "weakref.WeakSet[Handle]" = weakref.WeakSet()


def _commit_writers() -> None:
    for writer in list(writers):
        try:
            if not writer.closed:
                writer.commit()
        except (OSError, ValueError) as error:
            # The log may be turned off, or shut down already.
            print(f"kbloom: changes were not saved: {error}", file=sys.stderr)


class _Handler:
    """Commits when atexit calls it, and again when atexit frees it.

    Other handlers may make changes after this one, and it is freed once they have all run.
    """

    has_run = False

    def __call__(self) -> None:
        self.has_run = True
        _commit_writers()

    def __del__(self) -> None:
        # multiprocessing drops the handlers of a worker that has only just started.
        if self.has_run:
            _commit_writers()


atexit.register(_Handler())
