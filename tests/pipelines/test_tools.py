"""The tools that judge other checks must themselves be able to fail."""

import os
import subprocess
import sys
import unittest

from harness import SOURCE, Case, tone
from wav_files import write_wav

sys.path.insert(0, str(SOURCE / "tools/lib"))
from tally import Tally, count_cases

PROGRAM = """
import os, subprocess, unittest

class Cases(unittest.TestCase):
    def test_passes(self):
        print("not ok 7 printed by a case", flush=True)
        subprocess.run(["echo", "1..9"])

    @unittest.skip("for a\\nreason")
    def test_skips(self): pass

    def test_fails(self): self.fail()

    def test_raises(self): raise OSError

    def test_fails_in_part(self):
        for number in range(3):
            with self.subTest("# SKIP"):
                self.assertLess(number, 2)

    def test_vanishes(self): os._exit(0)
"""


class Counting(Case):
    def test_cases_count_by_their_plan(self):
        for tap, expected in [
            ("1..3\nok 1 /a\nok 2 /b # SKIP no GPU\nnot ok 3 /c\n", Tally(1, 1, 1)),
            ("# a comment\nok 1 - a.c:a: Passed\n1..1\n", Tally(1, 0, 0)),
            ("1..0 # SKIP no GPU\n", Tally(0, 0, 1)),
            ("", Tally(0, 1, 0)),
            ("1..0\n", Tally(0, 1, 0)),
            ("ok 1 /a\n", Tally(1, 1, 0)),
            ("1..2\nok 1 /a\n", Tally(1, 1, 0)),
            ("1..1\nok 1 /a\n1..1\n", Tally(1, 1, 0)),
            ("1..1\nok 1 /a\nBail out! Hung\n", Tally(1, 1, 0)),
        ]:
            self.assertEqual(count_cases(tap, ended_well=True), expected, tap)

    def test_a_crash_after_the_last_case_fails(self):
        self.assertEqual(count_cases("1..1\nok 1 /a\n", ended_well=False), Tally(1, 1, 0))
        self.assertEqual(count_cases("1..0 # SKIP\n", ended_well=False), Tally(0, 1, 0))

    def count(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        return count_cases(done.stdout, done.returncode == 0)

    def test_unittest_programs_report_each_outcome(self):
        for ending, cases, expected in [
            ("unittest.main()", "passes skips", Tally(1, 0, 1)),
            ("unittest.main()", "passes fails raises fails_in_part", Tally(1, 3, 0)),
            ("unittest.main()", "passes vanishes", Tally(1, 1, 0)),
            ("raise unittest.SkipTest('no GPU')", "", Tally(0, 0, 1)),
            ("", "", Tally(0, 1, 0)),
        ]:
            (self.folder / "a.py").write_text(PROGRAM + ending)
            names = [f"Cases.test_{case}" for case in cases.split()]
            tally = self.count(sys.executable, SOURCE / "tests/support/tap.py", "a.py", *names)
            self.assertEqual(tally, expected, (ending, cases))

    def test_an_exit_status_is_one_case(self):
        one_case = SOURCE / "tests/support/one-case"
        self.assertEqual(self.count(one_case, "echo", "not ok"), Tally(1, 0, 0))
        self.assertEqual(self.count(one_case, "false"), Tally(0, 1, 0))


class CheckRecordings(Case):
    def check(self, **options):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1), tone(300, 8000, 1))
        tool = SOURCE / "tools/check-recordings"
        return self.execute(sys.executable, tool, ".", "--backend", "cpu", **options)

    def test_right_spectra_pass(self):
        self.assertIn("\nok 1 a.wav: 28 frames on cpu", self.check())

    def test_a_small_error_fails(self):
        wrapper = self.folder / "gst-launch-1.0"
        wrapper.write_text(
            "#!/bin/bash\nPATH=${PATH#*:}\n"
            "exec gst-launch-1.0 ${@/backend=cpu/backend=cpu input-gain=1.0001}\n"
        )
        wrapper.chmod(0o755)
        output = self.check(status=1, env={"PATH": f"{self.folder}:{os.environ['PATH']}"})
        self.assertIn("not ok 1 a.wav: relative error 0.0002", output)


if __name__ == "__main__":
    unittest.main()
