"""spectrogramsink's files, read by NumPy and by a strict JSON parser."""

import importlib.util
import json
import subprocess
import sys
import time
import unittest

import numpy as np
from harness import Case, tone
from wav_files import write_wav


class Arrays(Case):
    def launch(self, description):
        return self.execute("gst-launch-1.0", "-q", *description.split())

    def analyse(self, elements):
        write_wav(self.folder / "in.wav", 16000, tone(1000, 16000, 1), tone(3000, 16000, 1))
        source = "filesrc location=in.wav ! wavparse"
        self.launch(f"{source} ! {elements} ! spectrogramsink location=x.npy")
        return self.load()

    def load(self):
        mapped = np.load(self.folder / "x.npy", mmap_mode="r")
        # A growing file may get its shape, and more rows, between the two looks.
        loaded = np.load(self.folder / "x.npy")[: len(mapped)]
        np.testing.assert_array_equal(loaded.ravel(), mapped.ravel())
        text = (self.folder / "x.json").read_text("utf-8")
        return mapped, json.loads(text, parse_constant=self.fail)

    def test_tones_lie_at_the_listed_frequencies(self):
        for output, dtype in ("power", np.float32), ("complex", np.complex64):
            array, about = self.analyse(f"gpuspectrogram output={output} min-frequency=500")
            self.assertEqual((array.shape, array.dtype), ((59, 2, 481), dtype))
            peaks = np.take(about["frequencies"], abs(array[7]).argmax(axis=1))
            self.assertEqual(list(peaks), [1000, 3000])
            self.assertEqual((about["frame_period"], about["complete"]), (0.016, True))
            self.assertEqual(about["settings"]["log-floor"], 1e-10)

    def test_a_clip_is_whispers_tensor(self):
        whisper = "gpuspectrogram preset=whisper pad-to-multiple=480000"
        features = np.array(self.analyse(whisper)[0])
        clips, about = self.analyse(
            f"{whisper} ! spectrogramclip frames=3000 normalize=whisper layout=bins-frames"
        )
        expected = (np.maximum(features, features.max() - 8) + 4) / 4
        self.assertEqual(clips.shape, (1, 1, 80, 3000))
        np.testing.assert_array_equal(clips[0], expected.transpose(1, 2, 0))
        self.assertEqual(about["settings"]["preset"], "whisper")

    def test_no_frames_make_an_empty_array(self):
        array, about = self.analyse("gpuspectrogram fft-size=32768 mel-bands=8 log=ln mfcc=4")
        self.assertEqual((array.shape, about["runs"]), ((0, 2, 4), []))
        self.assertEqual((about["frequencies"], about["complete"]), (None, True))

    def test_late_clips_preroll_behind_a_tee(self):
        for frames, shape in (0, (1, 1, 397, 513)), (300, (2, 1, 300, 513)):
            self.launch(
                "audiotestsrc num-buffers=100 ! tee name=t ! queue max-size-buffers=2 ! fakesink "
                f"t. ! queue ! gpuspectrogram ! spectrogramclip frames={frames} "
                "! spectrogramsink location=x.npy"
            )
            self.assertEqual(self.load()[0].shape, shape)

    @unittest.skipUnless(importlib.util.find_spec("gi"), "Python has no PyGObject")
    def test_an_error_of_a_stock_element_is_the_reason(self):
        source = "( audiotestsrc ! identity error-after=20 ) ! queue"
        failing = f"{source} ! gpuspectrogram max-latency=0 ! ( spectrogramsink location=y.npy )"
        # Not gst-launch-1.0, which may stop the sink before the bus has told it of the error.
        program = """if True:
            import sys, gi
            gi.require_version("Gst", "1.0")
            from gi.repository import Gst
            Gst.init([])
            pipeline = Gst.parse_launch(sys.argv[1])
            pipeline.set_state(Gst.State.PLAYING)
            pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ERROR)
            pipeline.set_state(Gst.State.NULL)"""
        self.execute(sys.executable, "-c", program, failing)
        about = json.loads((self.folder / "y.json").read_text("utf-8"))
        self.assertFalse(about["complete"])
        self.assertIn("Failed after iterations", about["incomplete_reason"])

    def test_a_users_own_array_is_kept(self):
        pipeline = "audiotestsrc num-buffers=9 ! gpuspectrogram ! spectrogramsink location=x.npy"
        for own in np.eye(3), np.ones((4, 1, 513), np.float32):
            np.save(self.folder / "x.npy", own)
            self.assertIn("is kept", self.execute("gst-launch-1.0", *pipeline.split(), status=255))
            np.testing.assert_array_equal(np.load(self.folder / "x.npy"), own)

    def test_joined_files_tell_their_place_in_the_whole(self):
        write_wav(self.folder / "in.wav", 16000, tone(1000, 16000, 1))
        self.launch(
            "concat name=c ! gpuspectrogram ! spectrogramsink location=x.npy "
            + "filesrc location=in.wav ! wavparse ! c. " * 2
        )
        runs = self.load()[1]["runs"]
        self.assertEqual([run["start_time"] for run in runs], [0, 0])
        self.assertEqual([run.get("running_time", 0) for run in runs], [0, 1])

    def test_a_growing_file_opens_and_survives_a_kill(self):
        live = "audiotestsrc is-live=true ! gpuspectrogram ! spectrogramsink location=x.npy"
        process = subprocess.Popen(["gst-launch-1.0", "-q", *live.split()], cwd=self.folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        deadline, seen, path = time.monotonic() + 120, 0, self.folder / "x.npy"
        while seen < 40:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
            if path.exists() and path.stat().st_size:
                seen = len(self.load()[0])
        process.kill()
        process.wait()

        array, about = self.load()
        self.assertGreaterEqual(len(array), seen)
        self.assertEqual(set(array.argmax(axis=2).flat), {round(440 / 44100 * 1024)})
        self.assertEqual((about["runs"][0]["first_frame"], about["complete"]), (0, False))


if __name__ == "__main__":
    unittest.main()
