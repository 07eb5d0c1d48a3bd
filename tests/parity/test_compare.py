"""Tests the comparison command itself, with no library but NumPy."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from metrics import LINEAR, LOG, NEAR, TENSOR
from recipes import OTHER_CALLS, PRESETS
from wav_files import write_wav

HERE = Path(__file__).parent


class Compare(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        channels = np.fromfile(HERE / "fixtures/signal.s16", "<i2").reshape(-1, 2).T
        write_wav(self.folder / 'a "b" ! c.wav', 16000, *channels)

    def compare(self, only="spectrum"):
        command = [sys.executable, HERE / "compare", self.folder, f"--only={only}"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_a_recording_passes(self):
        done = self.compare()
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\nok 2 spectrum: error \d")

    def test_a_bad_recording_is_named_and_the_rest_go_on(self):
        (self.folder / "0-bad.wav").write_text("not audio")
        done = self.compare()
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"\nnot ok 1 .*\n#.*0-bad\.wav(?s:.*)\nok 2 spectrum: error")

    def test_the_weightings_meet_the_standards_table(self):
        done = self.compare("[ac]-weighting")
        self.assertRegex(done.stdout, r"\nok 2 a-weighting: error .*\nok 3 c-weighting: error")

    def test_padding_hides_no_error(self):
        theirs = np.concatenate([np.linspace(1, 2, 100), np.full(900, -40.0)])
        for metric in (LINEAR, LOG, NEAR, TENSOR):
            for change in (0.2, np.nan):
                ours = theirs + change * (theirs > 0)
                self.assertFalse(metric.measure(ours, theirs) <= metric.limit, metric)

    def test_the_manual_shows_the_pipelines_that_are_checked(self):
        manual = (HERE / "../../docs/parity.md").read_text()
        for recipe in PRESETS + OTHER_CALLS:
            self.assertRegex(manual, rf"\n\| {recipe.name} \|.*`{recipe.pipeline}`")


if __name__ == "__main__":
    unittest.main()
