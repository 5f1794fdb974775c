# SPDX-License-Identifier: GPL-2.0
"""kill.py STEP SCRIPT ARG...: run the script, but die before that step, or amid an update()."""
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


def update_half(self, column, update=kbloom.Filter.update):
    update(self, column[:len(column) // 2])
    os.kill(os.getpid(), signal.SIGKILL)


kbloom.Filter.update = update_half
sys.settrace(trace)
runpy.run_path(sys.argv[0])
