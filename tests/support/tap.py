"""Runs a unittest program and reports its cases in TAP: tap.py PROGRAM [ARGUMENT...]

Standard output carries only TAP. All else that the program and its children print goes to standard
error. The program can import this folder's modules, and skips as a whole by raising SkipTest.
"""

import os
import runpy
import sys
import unittest
from pathlib import Path


class TapResult(unittest.TextTestResult):
    cases = 0

    def __init__(self, stream, descriptions, verbosity, **others):
        # Naming each case as it starts shows where a program crashed or hung.
        super().__init__(stream, descriptions, 2, **others)

    def report(self, verdict, test, directive=""):
        self.cases += 1
        name = test.id().removeprefix("__main__.").replace("#", "")
        print(verdict, self.cases, *f"{name} {directive}".split(), file=tap, flush=True)

    def addSuccess(self, test):
        super().addSuccess(test)
        self.report("ok", test)

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.report("ok", test, f"# SKIP {reason}")

    def addFailure(self, test, error):
        super().addFailure(test, error)
        self.report("not ok", test)

    def addError(self, test, error):
        super().addError(test, error)
        self.report("not ok", test)

    def addSubTest(self, test, subtest, error):
        super().addSubTest(test, subtest, error)
        if error:
            self.report("not ok", subtest)

    def stopTestRun(self):
        super().stopTestRun()
        print(f"1..{self.cases}", file=tap, flush=True)


if __name__ == "__main__":
    tap = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(2, 1)
    unittest.TextTestRunner.resultclass = TapResult
    del sys.argv[0]
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except unittest.SkipTest as reason:
        print("1..0 # SKIP", *str(reason).split(), file=tap, flush=True)
