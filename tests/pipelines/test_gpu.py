"""batch and features on a real GPU, against the CPU."""

import json
import os
import subprocess
import sys
import unittest

from harness import BUILD, Case, np
from wav_files import write_wav

COMMAND = BUILD / "cli/gpuspectrogram"


class OnAGpu(Case):
    def load(self, stem):
        about = json.loads((self.folder / f"{stem}.json").read_text("utf-8"))
        about.pop("batch", None)
        return np.load(self.folder / f"{stem}.npy"), about

    def assert_same(self, found, expected):
        (values, about), (expected_values, expected_about) = self.load(found), self.load(expected)
        self.assertEqual(about, expected_about)
        np.testing.assert_allclose(values, expected_values, atol=5e-3, err_msg=found)

    def test_an_archive_of_mixed_formats_and_lengths(self):
        """It has more formats than a worker keeps, and files too long to share a launch."""
        (self.folder / "in").mkdir()
        random = np.random.default_rng(1)
        for number in range(120):
            rate, channels = [(16000, 1), (44100, 2), (24000, 1), (22050, 1), (48000, 3)][
                number % 5
            ]
            samples = {7: 5_000_000, 8: 0, 9: 20}.get(number % 60, random.integers(1000, 90000))
            noise = random.uniform(-0.5, 0.5, (channels, samples))
            write_wav(
                self.folder / f"in/20240501_12{number // 60:02}{number % 60:02}.wav", rate, *noise
            )
        for settings in [
            "preset=whisper",
            "preset=whisper clip.frames=90 clip.step=70 clip.normalize=whisper",
            "fft-size=1002 mel-bands=20 log=ln average-time=7e8",
        ]:
            for backend in "gpu", "cpu":
                said = self.execute(
                    COMMAND, "batch", "-qj3", "in", backend, f"backend={backend}", *settings.split()
                )
                self.assertEqual("back end: cpu" in said, backend == "cpu")
            for path in (self.folder / "in").iterdir():
                self.assert_same(f"gpu/{path.name}", f"cpu/{path.name}")
            long = "20240501_120007.wav"
            self.execute(
                COMMAND, "features", f"in/{long}", "x.npy", "backend=gpu", *settings.split()
            )
            self.assert_same("x", f"cpu/{long}")


if __name__ == "__main__":
    check = subprocess.run([COMMAND, "check", "--require-gpu"], capture_output=True, check=False)
    if check.returncode != 0:
        if os.environ.get("GPUSPECTROGRAM_REQUIRE_GPU"):
            sys.exit("no GPU can be used")
        raise unittest.SkipTest("no GPU can be used")
    unittest.main()
