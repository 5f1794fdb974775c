# SPDX-License-Identifier: GPL-2.0
"""kill.py STEP SCRIPT ARG...: run the script, but die before that step, or amid a claim's adds."""
import contextlib
import os
import runpy
import signal
import sys

import kbloom

step = int(sys.argv[1])
sys.argv = sys.argv[2:]


def trace(frame, event, arg):
    global step
    if frame.f_code.co_filename != sys.argv[0]:
        return None
    step -= event == "line"
    if step == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return trace


@contextlib.contextmanager
def claiming_some(self, column, claiming=kbloom.Filter.claiming):
    with claiming(self, column) as new:
        yield new
        self.update(column[:len(column) // 3])
        os.kill(os.getpid(), signal.SIGKILL)


kbloom.Filter.claiming = claiming_some
sys.settrace(trace)
runpy.run_path(sys.argv[0])
