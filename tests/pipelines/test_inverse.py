"""gpuistft in whole pipelines."""

import unittest

from harness import BUILD, Case, import_gst, np, tone
from wav_files import write_wav

Gst = import_gst()
RATE = 16000
ANALYSIS = "gpuspectrogram output=complex padding=reflect"


class Inverse(Case):
    def setUp(self):
        super().setUp()
        self.audio = np.random.default_rng(0).integers(-32768, 32768, (40001, 3)) / 32768
        write_wav(self.folder / "in.wav", RATE, *self.audio.T)

    def launch(self, line, status=0):
        return self.execute("gst-launch-1.0", "-q", *line.split(), status=status)

    def check(self, line, expected):
        self.launch(f"{line} ! gpuistft ! filesink location=out.f32")
        self.compare(expected)

    def compare(self, expected):
        given = np.fromfile(self.folder / "out.f32", np.float32).reshape(-1, expected.shape[1])
        np.testing.assert_allclose(given, expected, rtol=0, atol=1e-6)

    def test_a_file_comes_back(self):
        np.save(self.folder / "window.npy", np.sqrt(np.hanning(402)[1:-1]))
        source = f"recordingsrc location=in.wav ! {ANALYSIS}"
        self.check(source, self.audio)
        self.check(f"{source} window-values=window.npy hop-size=200 ! queue", self.audio)
        self.check(f"{source} channel-mode=mix", self.audio.mean(axis=1, keepdims=True))
        self.check(
            f"{source} ! spectrogramtimes ! gdppay ! gdpdepay ! spectrogramtimes", self.audio
        )

    def test_resampled_audio_has_the_analysis_rate(self):
        write_wav(self.folder / "in.wav", RATE, tone(500, RATE, 1.001))
        self.launch(
            f"recordingsrc location=in.wav ! {ANALYSIS} rate=11025 ! gpuistft ! "
            "audio/x-raw,rate=11025 ! filesink location=out.f32"
        )
        given = np.fromfile(self.folder / "out.f32", np.float32)
        self.assertEqual(len(given), 11037)
        np.testing.assert_allclose(
            given[500:11000][:-500], tone(500, 11025, 1)[500:10500], atol=1e-4
        )

    def test_a_stored_result_comes_back_to_its_last_hop(self):
        self.launch(f"recordingsrc location=in.wav ! {ANALYSIS} ! spectrogramsink location=z.npy")
        self.check("spectrogramsrc location=z.npy", self.audio[: 40001 // 256 * 256])

    def test_numpy_between_an_appsink_and_an_appsrc(self):
        pipeline = Gst.parse_launch(
            f"recordingsrc location={self.folder}/in.wav ! {ANALYSIS} ! "
            "appsink name=spectra sync=false async=false  appsrc name=changed format=time ! "
            f"gpuistft ! filesink async=false location={self.folder}/out.f32"
        )
        self.addCleanup(pipeline.set_state, Gst.State.NULL)
        sink, source = map(pipeline.get_by_name, ["spectra", "changed"])
        pipeline.set_state(Gst.State.PLAYING)
        while sample := sink.emit("try-pull-sample", 60 * Gst.SECOND):
            old = sample.get_buffer()
            z = np.frombuffer(old.extract_dup(0, old.get_size()), np.complex64)
            new = old.copy_deep()
            new.fill(0, (-z).tobytes())
            source.props.caps = sample.get_caps()
            source.emit("push-buffer", new)
        source.emit("end-of-stream")
        ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
        message = pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, ends)
        self.assertEqual(message.type, Gst.MessageType.EOS)
        self.compare(-self.audio)

    def test_an_error_names_the_element_that_is_missing(self):
        line = f"recordingsrc location=in.wav ! {ANALYSIS} ! gpuistft ! audio/x-raw,rate=8000"
        self.assertIn("audioresample", self.launch(f"{line} ! fakesink async=false", status=1))

    def test_the_noise_gate_keeps_a_tone_and_lowers_noise(self):
        live = "audiotestsrc is-live=true num-buffers=8 samplesperbuffer=1000"
        source = (
            f"{live} freq=1000 volume=0.5 ! adder name=mix  {live} wave=white-noise volume=0.01 ! "
            f"mix.  mix. ! audio/x-raw,format=F32LE,rate={RATE},channels=1"
        )
        noise = {}
        for threshold in "-200", "-50":
            sink = "filesink sync=true location=out.f32"
            self.execute(BUILD / "pipelines/noise-gate", threshold, source, sink)
            given = np.fromfile(self.folder / "out.f32", np.float32)
            self.assertEqual(len(given), 8000)
            levels = abs(np.fft.rfft(given[2000:6000])) / 2000
            self.assertAlmostEqual(levels[250], 0.5, delta=0.001)
            noise[threshold] = np.sqrt(np.sum(np.delete(levels, 250) ** 2) / 2)
        self.assertAlmostEqual(noise["-200"], 0.01 / np.sqrt(3), delta=0.0005)
        self.assertLess(noise["-50"], noise["-200"] / 5)


if __name__ == "__main__":
    unittest.main()
