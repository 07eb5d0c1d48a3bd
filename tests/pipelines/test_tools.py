"""The tools that judge other checks must themselves be able to fail."""

import os
import sys
import unittest

from harness import SOURCE, Case, tone, write_wav

sys.path.insert(0, str(SOURCE / "tools/lib"))
from tally import Tally, count_cases


class Counting(unittest.TestCase):
    def test_cases_of_each_framework(self):
        for output, status, expected in [
            ("66%: Checks: 6, Failures: 1, Errors: 1\n", 2, Tally(4, 2, 0)),
            ("1..3\nok 1 /a\nok 2 /b # SKIP no GPU\nnot ok 3 /c\n", 1, Tally(1, 1, 1)),
            ("Ran 5 tests in 1.0s\n\nFAILED (errors=1, skipped=2)\n", 1, Tally(2, 1, 2)),
            ("", 0, Tally(1, 0, 0)),
            ("", 77, Tally(0, 0, 1)),
        ]:
            self.assertEqual(count_cases(output, status), expected, output)

    def test_a_crash_after_the_last_case_fails(self):
        self.assertEqual(count_cases("ok 1 /a\n", -11), Tally(1, 1, 0))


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
