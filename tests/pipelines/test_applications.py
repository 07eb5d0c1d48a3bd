"""What an application meets: the typelib, URIs, and caps that cannot be met."""

import re
import sys
import unittest

from harness import HAS_TYPELIB, HAS_VIEW, SOURCE, Case, import_gst, np, tone
from wav_files import write_wav

Gst = import_gst()
NOON = 1714564800 * 10**9


class Recording(Case):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "é #1 100% 20240501T120000Z.wav"
        write_wav(self.path, 8000, tone(1000, 8000, 1.5))


@unittest.skipUnless(HAS_TYPELIB, "the typelib was not built")
class Typelib(Recording):
    def setUp(self):
        super().setUp()
        sys.path.insert(0, str(SOURCE / "pipelines/examples"))
        self.example = __import__("spectra")
        self.library = self.example.GpuSpectrogram

    def analyse(self, analysis):
        pipeline = Gst.parse_launch(f"recordingsrc name=in ! {analysis} ! appsink name=out sync=0")
        pipeline.get_by_name("in").props.location = str(self.path)
        return list(self.example.pull(pipeline))

    def test_caps_metas_and_frames(self):
        first, last = self.analyse("gpuspectrogram fft-size=800 average-time=1000000000 log=db")
        frames, info = self.example.read(last)
        self.assertEqual((frames.shape, frames.argmax()), ((1, 1, 401), 100))
        self.assertEqual((info.unit, info.log), ("dB", self.library.Log.DB))
        self.assertEqual((info.get_bin(1000), info.copy().get_edges(100)), (100, (995, 1005)))
        self.assertEqual(info.count_frames(3 * info.frame_bytes), 3)
        self.assertEqual(info.get_frame_time(NOON, 2), NOON + 2 * 10**9)
        self.assertEqual(self.library.buffer_get_utc(first.get_buffer()), NOON)
        self.assertEqual(self.library.buffer_get_audio_time(last.get_buffer()), 5 * 10**8)
        self.assertEqual(self.library.buffer_get_device_address(last.get_buffer()), (0, -1))

    def test_a_clip_tells_its_audio(self):
        (clip,) = self.analyse("gpuspectrogram fft-size=800 hop-size=800 ! spectrogramclip")
        self.assertEqual(self.library.buffer_get_audio_frames(clip.get_buffer()), 15)

    def test_window_values(self):
        np.save(self.folder / "window.npy", [0.5, 1, 1, 0.25])
        sample = self.analyse(f"gpuspectrogram window-values={self.folder}/window.npy")[0]
        self.assertEqual(self.library.caps_get_window_values(sample.get_caps()), [0.5, 1, 1, 0.25])

    def test_bad_caps_raise(self):
        with self.assertRaisesRegex(Exception, "audio/x-spectrogram"):
            self.library.Info.new_from_caps(Gst.Caps.from_string("audio/x-raw"))

    def test_the_manuals_lines(self):
        sample = self.analyse("gpuspectrogram")[0]
        manual = (SOURCE / "docs/applications.md").read_text("utf-8")
        names = {"gi": sys.modules["gi"], "np": np, "sample": sample}
        exec(re.search(r"gi.require_version.*?(?=```)", manual, re.S)[0], names)
        self.assertEqual((names["peak"], names["utc"]), (1000, NOON))

    def test_the_manuals_wrapper_knows_a_buffer_in_system_memory(self):
        (sample,) = self.analyse("gpuspectrogram backend=cpu fft-size=8 average=0")
        manual = (SOURCE / "docs/applications.md").read_text("utf-8")
        names = {"GpuSpectrogram": self.library}
        exec(re.search(r"class OnGpu.*?(?=```)", manual, re.S)[0], names)
        found = names["OnGpu"](sample)
        self.assertEqual((found.device, found.__cuda_array_interface__["shape"]), (-1, (1, 1, 5)))


class Uris(Recording):
    def test_a_uri_as_location(self):
        location = f"location={self.path.as_uri()}"
        self.execute("gst-launch-1.0", "recordingsrc", location, "!", "filesink", "location=raw")
        self.assertEqual((self.folder / "raw").read_bytes(), self.path.read_bytes()[44:])

    def test_another_computers_file_is_refused(self):
        uri = f"file://elsewhere.invalid{self.path.as_uri()[7:]}"
        said = self.execute("gst-launch-1.0", "recordingsrc", f"location={uri}", status=255)
        self.assertIn("not the URI of a file on this computer", said)

    def test_the_handler(self):
        source = Gst.ElementFactory.make("recordingsrc")
        self.assertIsNone(source.get_uri())
        source.set_uri(self.path.as_uri())
        self.assertEqual(source.props.location, str(self.path))
        self.assertEqual(Gst.uri_get_location(source.get_uri()), str(self.path))
        source.set_state(Gst.State.PAUSED)
        self.addCleanup(source.set_state, Gst.State.NULL)
        with self.assertRaisesRegex(Exception, "READY"):
            source.set_uri("file:///other.wav")

    def test_playbin_takes_it_only_if_asked_to(self):
        for rank, expected in ("", "GstFileSrc"), ("recordingsrc:MAX", "GstRecordingSrc"):
            said = self.execute(
                *["gst-launch-1.0", "-v", "playbin", f"uri={self.path.as_uri()}", "flags=audio"],
                "audio-sink=filesink location=raw",
                env={"GST_PLUGIN_FEATURE_RANK": rank},
            )
            self.assertRegex(said, rf"source = .*{expected}")
            self.assertEqual((self.folder / "raw").read_bytes(), self.path.read_bytes()[44:])


class Messages(Recording):
    def test_caps_that_cannot_be_met(self):
        spectra, clips = "! gpuspectrogram ! ", "! gpuspectrogram ! spectrogramclip frames=9 ! "
        for rest, expected in {
            spectra + "audio/x-spectrogram,bins=80": "bins=80, but gets 513. Set fft-size",
            spectra + "queue ! audio/x-spectrogram,format=F16LE": "F32LE. Set output-format.",
            spectra + "audio/x-spectrogram,rate=16000,log=db": "Set rate. The next .* Set log.$",
            spectra
            + "audio/x-spectrogram,bins=9,rate=1;audio/x-spectrogram,channels=2": "^[^.]*channels",
            spectra + "audio/x-spectrogram,input-gain=1": "of the type gdouble",
            clips + "other/tensors,dimensions=(string)80:9:1": "513:9:1. Set frames",
            "! audio/x-raw,rate=16000": "Put audioresample",
        }.items():
            with self.subTest(rest):
                pipeline = Gst.parse_launch(f"recordingsrc name=in {rest} ! fakesink")
                pipeline.get_by_name("in").props.location = str(self.path)
                pipeline.set_state(Gst.State.PLAYING)
                message = pipeline.get_bus().timed_pop_filtered(60 * 10**9, Gst.MessageType.ERROR)
                pipeline.set_state(Gst.State.NULL)
                self.assertRegex(message.parse_error()[0].message, expected)

    def test_the_plugins_tell_their_origin(self):
        for name in ["gpuspectrogram"] + ["spectrogramview"] * HAS_VIEW:
            origin = Gst.Registry.get().find_plugin(name).get_origin()
            self.assertIn(f" {origin}\n", (SOURCE / "debian/copyright").read_text("utf-8"))


if __name__ == "__main__":
    unittest.main()
