"""float16 and the count of audio frames, from the analysis to the files and pictures."""

import json
import unittest

import numpy as np
from harness import HAS_VIEW, Case, tone
from wav_files import write_wav

HALF = "output-format=float16"
WHISPER_CLIPS = ("preset=whisper", "pad-to-multiple=16000", "clip.frames=100")


class Models(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "in").mkdir()
        write_wav(self.folder / "in/a.wav", 16000, tone(1000, 16000, 1.2345))

    def load(self, name):
        about = json.loads((self.folder / f"{name}.json").read_text("utf-8"))
        return np.load(self.folder / f"{name}.npy"), about

    def features(self, *settings):
        self.execute("gpuspectrogram", "features", "in/a.wav", "x.npy", "backend=cpu", *settings)
        return self.load("x")

    def test_float16_is_float32_rounded(self):
        single, _ = self.features("preset=kaldi")
        half, about = self.features("preset=kaldi", HALF)
        self.assertEqual((half.dtype, about["settings"]["format"]), (np.float16, "F16LE"))
        np.testing.assert_array_equal(half, single.astype(np.float16))

    def test_float16_needs_a_log(self):
        said = self.execute("gpuspectrogram", "features", "in/a.wav", "x.npy", HALF, status=1)
        self.assertIn("Set log to", said)

    def test_csv_holds_the_halves(self):
        for name in "x.npy", "y.csv":
            self.execute("gpuspectrogram", "levels", "in/a.wav", name, "fft-size=64", HALF)
        table = np.genfromtxt(self.folder / "y.csv", delimiter=",", skip_header=1)
        np.testing.assert_array_equal(table[4:-1].astype(np.float32), self.load("x")[0].ravel())

    @unittest.skipUnless(HAS_VIEW, "spectrogramview is not built")
    def test_the_view_draws_halves_as_it_does_floats(self):
        def draw(setting):
            pipeline = (
                f"filesrc location=in/a.wav ! wavparse ! gpuspectrogram log=db {setting} ! "
                "spectrogramview mode=overview ! video/x-raw,width=320,height=240 ! "
                "filesink location=picture"
            )
            self.execute("gst-launch-1.0", "-q", *pipeline.split())
            return np.fromfile(self.folder / "picture", np.uint8).astype(int)

        difference = abs(draw(HALF) - draw(""))
        self.assertEqual(difference.size, 320 * 240 * 4)
        self.assertLess(difference.mean(), 0.2)

    def test_audio_frames_are_those_of_whispers_attention_mask(self):
        mask = np.arange(32000)[::160] < 19752
        for more in (), ("batch-frames=7",), ("clip.step=30",):
            _, about = self.features(*WHISPER_CLIPS, *more)
            self.assertEqual([run["audio_frames"] for run in about["runs"]], [mask.sum()])

    def test_the_batch_makes_the_same_clips(self):
        np.save(self.folder / "mean.npy", np.linspace(-9, 0, 80))
        settings = (*WHISPER_CLIPS, HALF, "clip.normalize=mean-std", "clip.mean=mean.npy")
        clips, about = self.features(*settings, "clip.std=2.5", "clip.mfcc=13")
        self.assertEqual((clips.shape, clips.dtype), ((2, 1, 100, 13), np.float16))
        self.assertEqual((about["clip"]["std"], about["frequencies"]), (2.5, None))
        self.assertRegex(about["clip"]["mean-hash"], "^sha256:")

        self.execute(
            "gpuspectrogram",
            "batch",
            "in",
            "out",
            *settings,
            "clip.std=2.5",
            "clip.mfcc=13",
            "backend=cpu",
        )
        batch_clips, batch_about = self.load("out/a.wav")
        np.testing.assert_array_equal(batch_clips, clips)
        self.assertEqual((batch_about["runs"], batch_about["clip"]), (about["runs"], about["clip"]))


if __name__ == "__main__":
    unittest.main()
