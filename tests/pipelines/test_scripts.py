"""The scripts in pipelines/, on signals whose spectra are known."""

import json
import os
import re
import signal
import subprocess
import time
import unittest

from harness import HAS_VIEW, SOURCE, Case, np, tone, write_wav_cut_in_its_tags
from wav_files import write_wav

PIPELINES = SOURCE / "pipelines"
LIVE_TONE = "audiotestsrc is-live=true freq=2000 num-buffers=4000"


class Script(Case):
    def script(self, name, *arguments, **options):
        return self.execute(PIPELINES / name, *arguments, **options)

    def load(self, name):
        return np.load(self.folder / name)

    def sidecar(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))


class Demo(Script):
    def test_generated_signal(self):
        output = self.script("demo")
        self.assertIn("demo-output/signal.npy: shape (622, 1, 513)", output)
        self.assertIn('numpy.load("demo-output/signal.npy"', output)
        steady = np.median(self.load("demo-output/signal.npy"), axis=(0, 1))
        self.assertEqual(steady.argmax(), round(440 * 1024 / 16000))

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_picture(self):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))
        self.assertIn("wrote demo-output/a.png", self.script("demo", "a.wav", "fft-size=256"))
        self.assertEqual((self.folder / "demo-output/a.png").read_bytes()[:4], b"\x89PNG")

    def test_any_file_name(self):
        names = {
            "a b ! \"c\" 'd' %s $e \\ é,=;(<i>).wav": "a b ! \"c\" 'd' %s $e \\ é,=;(<i>)",
            os.fsdecode(b"line\nbreak\xff.wav"): "line_break",
            "'x y\\\" z.wav\\": "'x y\\\" z",
        }
        for name, stem in names.items():
            write_wav(self.folder / name, 8000, tone(1000, 8000, 0.5))
            said = self.script("demo", name, "fft-size=512", env={"LC_ALL": "C"})
            made = [
                self.folder / f"demo-output/{stem}{end}" for end in [".npy", ".png"][: 1 + HAS_VIEW]
            ]
            self.assertEqual(np.load(made[0]).shape, (28, 1, 257))

            # The line that it prints makes the same files.
            contents = [path.read_bytes() for path in made]
            for path in made:
                path.unlink()
            self.execute(
                "bash", "-c", re.search(r"^ +gst-launch-1.0 .*?\n\n", said, re.M | re.S)[0]
            )
            self.assertEqual([path.read_bytes() for path in made], contents)

    def test_a_pipe_and_spectra_that_cannot_be_drawn(self):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))
        self.execute("bash", "-c", 'cat a.wav | "$0" - average=0', PIPELINES / "demo")
        self.assertEqual(self.load("demo-output/-.npy").argmax(axis=2).tolist(), [[128]])

    def test_audio_shorter_than_a_frame(self):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 0.01))
        self.assertIn("shape (0, 1, 513)", self.script("demo", "a.wav"))

    def test_bad_files_are_named(self):
        (self.folder / "empty.wav").touch()
        (self.folder / "folder").mkdir()
        (self.folder / "text.wav").write_text("This is not audio.\n" * 100)
        write_wav_cut_in_its_tags(self.folder / "tags.wav")
        for name in "tags.wav", "missing.wav", "empty.wav", "folder", "text.wav":
            self.assertIn(name, self.script("demo", name, status=1))
        self.assertEqual(list(self.folder.glob("demo-output/*")), [])


class File(Script):
    def setUp(self):
        super().setUp()
        write_wav(self.folder / "a.wav", 8000, *(tone(f, 8000, 1) for f in (500, 1000, 2000)))

    def test_each_tone_in_its_channel(self):
        self.script("file", "a.wav", "out.npy", "fft-size=400", "hop-size=400")
        self.assertEqual(self.load("out.npy").argmax(axis=2).tolist(), [[25, 50, 100]] * 20)

    def test_bad_setting_is_named(self):
        output = self.script("file", "a.wav", "out.npy", "window-size=5000", status=1)
        self.assertIn("window-size", output)

    def test_misspelt_setting_is_named(self):
        self.assertIn("fftsize", self.script("file", "a.wav", "out.npy", "fftsize=8", status=1))

    def test_swapped_arguments_overwrite_nothing(self):
        (self.folder / "out.npy").write_text("old")
        self.assertIn("must end in .npy", self.script("file", "out.npy", "a.wav", status=1))

    def test_usage(self):
        self.assertIn("Usage:", self.script("file", "--help"))
        self.assertIn("Usage:", self.script("file", "a.wav", status=2))


class WhisperFeatures(Script):
    def test_any_rate_and_channels_give_the_same_tensor(self):
        write_wav(self.folder / "plain.wav", 16000, tone(1000, 16000, 31))
        write_wav(self.folder / "array.wav", 22050, *[tone(1000, 22050, 31)] * 3)
        self.script("whisper-features", "plain.wav", "plain.npy")
        self.script("whisper-features", "array.wav", "array.npy")
        plain, array = self.load("plain.npy"), self.load("array.npy")
        self.assertEqual(plain.shape, (2, 1, 80, 3000))
        self.assertAlmostEqual(float(plain[1].max() - plain[1].min()), 2, places=5)
        np.testing.assert_allclose(array[0, ..., 5:], plain[0, ..., 5:], atol=0.01)

    def test_more_channels_than_gstreamer_resamples(self):
        write_wav(self.folder / "a.wav", 8000, *[tone(1000, 8000, 0.1)] * 64)
        self.assertIn("(1, 1, 80, 3000)", self.script("whisper-features", "a.wav", "a.npy"))


class Microphone(Script):
    def frames_so_far(self):
        try:
            return len(self.load("live.npy"))
        except (OSError, ValueError, EOFError):
            return 0

    def test_ctrl_c_finishes_the_file(self):
        process = subprocess.Popen(
            [PIPELINES / "microphone", "--source", LIVE_TONE, "live.npy", "rate=16000"],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        )
        while self.frames_so_far() == 0 and process.poll() is None:
            time.sleep(0.1)
        self.assertIsNone(process.poll(), "no frame could be read while it ran")
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, output)
        self.assertIn("wrote live.npy", output)
        self.assertTrue(self.sidecar("live.json")["complete"])
        self.assertEqual(set(self.load("live.npy").argmax(axis=2).flat), {2000 * 1024 // 16000})


if __name__ == "__main__":
    unittest.main()
