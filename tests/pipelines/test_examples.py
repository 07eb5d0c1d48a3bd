"""The programs in pipelines/examples/."""

import importlib.util
import os
import re
import sys
import unittest
from pathlib import Path

from harness import BUILD, HAS_TYPELIB, SOURCE, Case, np, tone
from wav_files import write_wav

EXAMPLES = SOURCE / "pipelines/examples"
SPEECH = os.environ.get("GPUSPECTROGRAM_TEST_SPEECH")
TORCH_PYTHON = os.environ.get("GPUSPECTROGRAM_TEST_PYTHON", sys.executable)
needs_gi = unittest.skipUnless(
    HAS_TYPELIB and importlib.util.find_spec("gi"), "needs PyGObject and the typelib"
)

sys.path.insert(0, str(EXAMPLES))
from pauses import cut_at_pauses


class Pauses(unittest.TestCase):
    def test_cuts_fall_in_pauses_and_lose_nothing(self):
        speech = np.random.default_rng(1).uniform(-2, 0, (1500, 80)).astype(np.float32)
        speech[440:460] = speech[1080:1100] = -6
        speech[350:355] = -9  # inside a word
        speech[100:150] = -9  # too early
        for batches in [1, 7, 1500]:
            pieces = list(cut_at_pauses(np.array_split(speech, batches), 300, 700))
            self.assertEqual([len(piece) for piece in pieces], [450, 640, 410])
            np.testing.assert_array_equal(np.concatenate(pieces), speech)

    def test_what_fits_is_not_cut(self):
        self.assertEqual([len(p) for p in cut_at_pauses([np.zeros((700, 80))], 300, 700)], [700])
        self.assertEqual(list(cut_at_pauses([], 300, 700)), [])


class Examples(Case):
    def test_c(self):
        self.assertEqual(
            self.execute(BUILD / "pipelines/appsrc-to-appsink", env={"LC_ALL": "C"}).splitlines(),
            [f"{note / 4:.2f} s: {440 * (note + 1)} Hz at -6.0 dBFS" for note in range(4)],
        )

    @needs_gi
    def test_numpy(self):
        write_wav(self.folder / "a ! 20240501T120000Z.wav", 8000, *[tone(1000, 8000, 2)] * 2)
        output = self.execute(sys.executable, EXAMPLES / "spectra.py", "a ! 20240501T120000Z.wav")
        self.assertIn("2024-05-01 12:00:00+00:00", output.splitlines()[0])
        batches = re.findall(r"\((\d+), 2, 513\): loudest at 1000 Hz", output)
        self.assertEqual(sum(map(int, batches)), 1 + (16000 - 1024) // 256)

    @needs_gi
    def test_numpy_reports_a_missing_file(self):
        output = self.execute(sys.executable, EXAMPLES / "spectra.py", "missing.wav", status=1)
        self.assertIn("RuntimeError", output)

    @needs_gi
    def test_settings_change_while_playing(self):
        output = self.execute(sys.executable, EXAMPLES / "slider.py")
        peaks = re.findall(r"fft-size (\d+): peak at (\d+) Hz", output)
        self.assertEqual([int(size) for size, _ in peaks], [256, 512, 4096, 1000, 128, 2048])
        for size, frequency in peaks:
            self.assertAlmostEqual(int(frequency), 3000, delta=48000 / int(size) / 2 + 1)

    @unittest.skipUnless(SPEECH, "opt in with GPUSPECTROGRAM_TEST_SPEECH: see docs/development.md")
    def test_transcript_equals_the_models_own(self):
        own = Path(__file__).with_name("own_transcript.py")
        for script, name in [(own, "own"), (EXAMPLES / "transcribe.py", "ours")]:
            self.execute("sh", "-c", f'"$@" >{name}', "sh", TORCH_PYTHON, script, SPEECH)
        expected = (self.folder / "own").read_text()
        self.assertGreater(len(expected.split()), 3)
        self.assertEqual((self.folder / "ours").read_text(), expected)


if __name__ == "__main__":
    unittest.main()
