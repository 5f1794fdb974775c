# SPDX-License-Identifier: GPL-2.0
"""Several interpreters in one process. Each test has a new process, to choose who imports first."""
import sys
import unittest

import kbloom
from common import python

# Five is an integer only to the interpreter that has registered it.
WORK = """
import numbers, kbloom

@numbers.Integral.register
class Five:
    def __index__(self):
        return 5

f = kbloom.Filter(n=100, p=1e-9)
f.update([2**70, float("nan")])
f.add(Five())
f.merge(f.copy())
assert f.contains_many([str(2**70), "5", "6"]) == [True, True, False]
"""


def in_another(code):
    """The interpreter is made as mod_wsgi makes one, and ends after the code."""
    return f"import _testcapi; assert _testcapi.run_in_subinterp({code!r}) == 0\n"


class Interpreters(unittest.TestCase):
    def check_runs(self, code):
        done = python(code)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_after_the_first_has_ended(self):
        self.check_runs(in_another(WORK) + in_another(WORK) + WORK)

    def test_beside_the_main_one(self):
        self.check_runs(WORK + in_another(WORK) + WORK)

    def test_the_end_of_one_commits_its_files(self):
        kbloom.Filter(n=100, p=1e-9).save("ended")
        code = "import kbloom; f = kbloom.open_file('ended', write=True); f.add(2**70)"
        self.check_runs(in_another(WORK) + in_another(code) + "import os; os._exit(0)")
        self.assertIn(2**70, kbloom.open_file("ended"))

    @unittest.skipIf(sys.version_info < (3, 14), "this Python has no pool of interpreters")
    def test_each_with_its_own_gil(self):
        kbloom.Filter(n=100, p=1e-9).save("shared")
        claim = "sum(__import__('kbloom').open_file('shared').claim_many(range(9000)))"
        self.check_runs(f"""if True:
            from concurrent.futures import InterpreterPoolExecutor
            with InterpreterPoolExecutor(4) as pool:
                list(pool.map(exec, [{WORK!r}] * 4, [{{}}] * 4))
                assert sum(pool.map(eval, [{claim!r}] * 4, [{{}}] * 4)) == 9000""")
