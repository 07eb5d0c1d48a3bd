"""The batch's own way through the engine, on the CPU and on the CUDA test double."""

import json
import re
import unittest

from harness import BUILD, Case, np
from wav_files import write_wav

COMMAND = BUILD / "cli/gpuspectrogram"
ON_DOUBLE = BUILD / "tests/pipelines/gpuspectrogram-on-double"
# With this limit the long file does not fit a group of short ones, and so is streamed.
SMALL = "fft-size=256", "hop-size=1024", "memory-limit=4000000"


class Engine(Case):
    def add(self, name, samples, rate=16000, channels=1):
        (self.folder / "in").mkdir(exist_ok=True)
        noise = np.random.default_rng(samples).uniform(-0.5, 0.5, (channels, samples))
        write_wav(self.folder / "in" / name, rate, *noise)

    def load(self, stem):
        about = json.loads((self.folder / f"{stem}.json").read_text("utf-8"))
        about.pop("batch", None)
        return np.load(self.folder / f"{stem}.npy"), about


class SameAsTheSink(Engine):
    def test_arrays_and_descriptions(self):
        self.add("20240501_120000.wav", 9000)
        self.add("stereo.wav", 200000, 8000, 2)
        self.add("tiny.wav", 10)
        for settings in [
            "preset=kaldi",
            "output=complex fft-size=200",
            "preset=welch",
            "average-time=130000000 log=db",
            "average-time=400000000 hop-size=3000",
            "preset=whisper clip.frames=40 clip.step=25 clip.normalize=whisper",
            "mel-bands=20 log=ln clip.normalize=per-band clip.layout=bins-frames",
        ]:
            self.execute(COMMAND, "batch", "-j1", "in", "out", "backend=cpu", *settings.split())
            for path in (self.folder / "in").iterdir():
                self.execute(COMMAND, "features", path, "x.npy", "backend=cpu", *settings.split())
                ours, sinks = self.load(f"out/{path.name}"), self.load("x")
                self.assertEqual(ours[1], sinks[1], (settings, path.name))
                np.testing.assert_allclose(ours[0], sinks[0], rtol=1e-5)

    def test_a_clip_that_fails_costs_only_its_file(self):
        for name, samples in ("a", 3000), ("b", 90000), ("c", 4000):
            self.add(f"{name}.wav", samples)
        batch = "batch -j1 in out clip.frames=0 clip.memory-limit=99999"
        said = self.execute(COMMAND, *batch.split(), status=1)
        self.assertRegex(said, r"FAILED b.wav: .*memory-limit(.*\n)+2 written")
        self.assertEqual(self.load("out/c.wav")[0].shape, (1, 1, 12, 513))


class OnTheDouble(Engine):
    def setUp(self):
        super().setUp()
        for number in range(40):
            self.add(f"{number:02}.wav", 3000 + 997 * number, channels=1 + (number % 8 == 0))
        self.add("20-long.wav", 700000)
        self.add("20-tiny.wav", 10)
        self.execute(COMMAND, "batch", "in", "cpu", "backend=cpu", *SMALL)

    def batch(self, *arguments, failing_launch=None, status=0, **env):
        env |= {"GPUSPECTROGRAM_TEST_FAILING_LAUNCH": str(failing_launch or 10**9)}
        command = ON_DOUBLE, "batch", "-q", "in", "gpu", *SMALL, *arguments
        return self.execute(*command, env=env, status=status)

    def assert_as_on_the_cpu(self):
        for path in (self.folder / "in").iterdir():
            found, expected = (self.load(f"{name}/{path.name}") for name in ("gpu", "cpu"))
            self.assertEqual(found[1], expected[1])
            np.testing.assert_allclose(found[0], expected[0], rtol=1e-3, atol=1e-4)

    def test_many_clips_share_a_launch(self):
        said = self.batch("-j1", "backend=gpu")
        self.assertIn("back end: fused\n", said)
        self.assertLess(int(re.search(r"(\d+) launches", said)[1]), 15)
        self.assert_as_on_the_cpu()

    def test_rows_of_the_clock(self):
        by_clock = "average-time=500000000"
        self.execute(COMMAND, "batch", "in", "cpu", "backend=cpu", *SMALL, by_clock)
        self.assertIn("back end: fused\n", self.batch("backend=gpu", by_clock))
        self.assert_as_on_the_cpu()

    def test_auto_does_not_start_cuda_for_a_small_archive(self):
        env = {"GPUSPECTROGRAM_TEST_COLD_CUDA": "1"}
        said = self.execute(ON_DOUBLE, "batch", "-q", "in", "gpu", *SMALL, env=env)
        self.assertIn("back end: cpu\n0 launches", said)

    def test_a_gpu_that_fails_loses_nothing(self):
        for launch in 1, 3, 4, 5:
            said = self.batch("--force", f"-j{1 + launch % 2}", failing_launch=launch)
            self.assertRegex(said, r"WARNING: .* The CPU takes over(.*\n)+42 written")
            self.assert_as_on_the_cpu()

    def test_a_gpu_that_hangs_loses_nothing(self):
        said = self.batch(
            "-j1", "gpu-timeout=20000000", failing_launch=1, GPUSPECTROGRAM_TEST_HANG="1"
        )
        self.assertRegex(said, r"WARNING: .* within gpu-timeout(.*\n)+42 written")
        self.assert_as_on_the_cpu()

    def test_a_forced_gpu_that_fails_leaves_its_files_to_a_rerun(self):
        said = self.batch("-j1", "backend=gpu", failing_launch=3, status=1)
        written, failed = map(
            int, re.search(r"(\d+) written, 0 skipped, (\d+) failed", said).groups()
        )
        self.assertEqual(list(self.folder.glob("gpu/.*")), [])
        self.assertIn(f"{failed} written, {written} skipped", self.batch("backend=gpu"))
        self.assert_as_on_the_cpu()


if __name__ == "__main__":
    unittest.main()
