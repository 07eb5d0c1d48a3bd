"""gpuspectrogram picture, and the ways to watch a stream that the manual describes."""

import base64
import importlib.util
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import time
import unittest
import xml.etree.ElementTree as ET
import zlib

from harness import HAS_VIEW, SOURCE, Case, np, tone
from wav_files import wav_header, write_wav

if not HAS_VIEW:
    raise unittest.SkipTest("spectrogramview was not built")

SVG = "{http://www.w3.org/2000/svg}"
SMALL = ["--size", "400x240"]
GRAY = ["view.colormap=gray", "view.min-level=-100", "view.max-level=0"]


def needs_elements(*names):
    exist = [subprocess.run(["gst-inspect-1.0", "--exists", name], check=False) for name in names]
    return unittest.skipIf(any(done.returncode for done in exist), f"needs {' and '.join(names)}")


class Picture(Case):
    analysis = ("backend=cpu",)

    def setUp(self):
        super().setUp()
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1, 0.1))

    def picture(self, *arguments, status=0):
        return self.execute("gpuspectrogram", "picture", *arguments, *self.analysis, status=status)

    def draw(self, *arguments):
        """Returns an SVG's texts, and its first panel's dB as [row from the top][column]."""
        self.picture(*SMALL, arguments[0], "out.svg", *arguments[1:], *GRAY)
        root = ET.parse(self.folder / "out.svg").getroot()
        panel = root.findall(SVG + "image")[1]  # after the colour bar
        link = panel.get("{http://www.w3.org/1999/xlink}href")
        (self.folder / "panel.png").write_bytes(base64.b64decode(link.split(",")[1]))
        decode = "filesrc location=panel.png ! pngdec ! filesink location=panel.rgb"
        self.execute("gst-launch-1.0", *decode.split())
        width, height = int(panel.get("width")), int(panel.get("height"))
        rgb = np.fromfile(self.folder / "panel.rgb", np.uint8).reshape(height, -1)[:, : 3 * width]
        levels = (rgb[:, ::3] + 0.5) / 2.56 - 100
        levels[rgb[:, ::3] != rgb[:, 2::3]] = np.nan  # no data is not gray
        return [text.text for text in root.iter(SVG + "text")], levels

    def test_sizes_are_chosen_around_a_window_of_ones_own(self):
        np.save(self.folder / "w.npy", np.hanning(1500))
        for window in "window-values=w.npy", "window-size=1500":
            _, levels = self.draw("a.wav", window)
            self.assertAlmostEqual(levels.max(), -20, delta=1.5)

    def test_the_unit_reference_labels_audio_and_stored_results(self):
        self.assertIn("Level (dB re 1 µPa²/Hz)", self.draw("a.wav", "unit-reference=1 µPa")[0])
        self.analysis = ()
        for scaling, unit in ("band", "dB(A) re 20 µPa"), ("density", "dB(A) re (20 µPa)²/Hz"):
            settings = f"scaling={scaling}", "weighting=a", "unit-reference=20 µPa"
            self.execute("gpuspectrogram", "features", "a.wav", "a.npy", *settings)
            self.assertIn(unit, " ".join(self.draw("a.npy")[0]))

    def test_a_stored_result_is_drawn_as_its_audio_is(self):
        (self.folder / "site").mkdir()
        for name, hertz in ("20240501_120000", 1000), ("20240501_120006", 3000):
            write_wav(self.folder / f"site/{name}.wav", 8000, tone(hertz, 8000, 3, 0.1))
        settings = "fft-size=128 window-size=128 hop-size=64 average=1 padding=none"
        settings += " scaling=full-scale"
        (self.folder / "stored").mkdir()
        launch = f"recordingsrc location=site ! gpuspectrogram backend=cpu {settings} ! "
        launch += "spectrogramsink location=stored/{utc}.npy split-time=1000000000"
        self.execute("gst-launch-1.0", *launch.split())
        texts, levels = self.draw("site", "view.title=", *settings.split())
        self.analysis = ()
        stored_texts, stored_levels = self.draw("stored", "view.title=")
        self.assertEqual(stored_texts, texts)
        np.testing.assert_array_equal(stored_levels, levels)

        # The part counts from the file's own start. A tone of 3 kHz lies in the upper half.
        _, levels = self.draw("stored/20240501T120007Z.npy", "--start", "0.2", "--end", "0.6")
        self.assertEqual(set(np.round(np.argmax(levels, axis=0) / len(levels) * 4)), {1})
        self.assertAlmostEqual(levels.max(), -20, delta=0.5)
        for arguments, message in (
            (["--start", "4", "--end", "5"], "no frame between --start and --end"),
            (["--start", "60"], "no frame between --start and --end"),
            (["fft-size=64"], "fft-size has no use here"),
            (["--utc-offset", "2"], "--utc-offset has no use here"),
        ):
            self.assertIn(message, self.picture("stored", "no.png", *arguments, status=1))
        self.assertFalse((self.folder / "no.png").exists())

        self.execute("gpuspectrogram", "features", "a.wav", "mean.npy", "average=0")
        self.execute("gpuspectrogram", "features", "a.wav", "clips.npy", "clip.frames=9")
        self.assertIn("1 frames", self.picture("mean.npy", "mean.svg"))
        self.assertIn("clips, which cannot", self.picture("clips.npy", "no.png", status=1))
        self.assertIn("Name the .npy", self.picture("mean.json", "no.png", status=1))

        # A folder that holds recordings too is still one of recordings.
        (self.folder / "stored").rename(self.folder / "site/stored")
        self.assertIn("fft-size=", self.picture("site", "site.svg"))

    def test_no_settings_give_dbfs_and_the_files_name(self):
        name = "a <b> & 'c' ! d.wav"
        (self.folder / "a.wav").rename(self.folder / name)
        texts, levels = self.draw(name)
        self.assertLessEqual({name, "Level (dBFS)", "Frequency (kHz)", "0.0", "1.0"}, set(texts))
        self.assertFalse(np.isnan(levels).any())
        middle = levels[:, levels.shape[1] // 2]
        self.assertAlmostEqual(middle.max(), -20, delta=0.4)
        self.assertAlmostEqual(middle.argmax() / len(middle), 0.75, delta=0.01)

    def test_clicks_show_at_the_ends_whatever_the_sizes(self):
        clicks = np.zeros(32000)
        clicks[[0, 4000, -1]] = 0.9
        write_wav(self.folder / "a.wav", 8000, clicks)
        for settings in [], ["fft-size=8192", "window-size=128", "hop-size=32"]:
            texts, levels = self.draw("a.wav", *settings)
            self.assertIn("4", texts)
            row = levels[len(levels) // 2]
            self.assertFalse(np.isnan(row).any())
            loud = (np.flatnonzero(row > -45) + 0.5) / len(row) * 4
            self.assertEqual({round(second * 10) for second in loud}, {0, 5, 40})

    def test_excerpt_of_ten_hours_is_exact_and_has_no_edges(self):
        size = 36000 * 16000
        with open(self.folder / "long.wav", "wb") as file:
            file.write(wav_header(size))
            file.truncate(44 + size)
            file.seek(44 + 17995 * 16000)
            file.write(np.round(tone(1030, 8000, 20) * 32767).astype("<i2").tobytes())
        texts, levels = self.draw("long.wav", "--start", "5:00:00", "--end", "5:00:10")
        self.assertLessEqual({"5:00:00", "5:00:10"}, set(texts))
        np.testing.assert_allclose(levels.max(axis=0), -6, atol=1.5)
        self.assertLess(levels[:20].max(), -95)

    def test_mean_of_noise_is_the_same_short_and_long(self):
        noise = np.random.default_rng(1).normal(0, 0.1, 8000 * 300)
        for seconds in 2, 300:
            write_wav(self.folder / "a.wav", 8000, noise[: 8000 * seconds])
            _, levels = self.draw("a.wav", "view.pooling=mean", "scaling=density")
            mean = 10 * np.log10(np.mean(10 ** (levels / 10)))
            self.assertAlmostEqual(mean, 10 * np.log10(0.01 / 4000), delta=0.5)

    def write_deployment(self, starts, seconds):
        (self.folder / "site").mkdir()
        for start in starts:
            write_wav(self.folder / f"site/{start}.wav", 8000, tone(1000, 8000, seconds))

    def test_ends_of_a_deployments_runs_do_not_spread_a_tone(self):
        self.write_deployment([f"20240301_00{minute:02}00" for minute in range(60)], 0.5)
        _, levels = self.draw("site")
        np.testing.assert_allclose(levels.max(axis=0), -6, atol=0.5)
        self.assertLess(levels[: len(levels) // 2].max(), -90)

    def test_deployment_has_dates_and_a_gap(self):
        self.write_deployment(["20240229_235950", "20240301_000010"], 10)
        texts, levels = self.draw("site/")
        self.assertLessEqual({"site", "Time from 2024-02-29 (UTC)", "2024-03-01"}, set(texts))
        gap = np.flatnonzero(np.isnan(levels[0])) / levels.shape[1] * 30
        np.testing.assert_allclose([gap[0], gap[-1]], [10, 20], atol=0.2)

    def test_iq_has_two_sides(self):
        (0.1 * np.exp(-0.5j * np.pi * np.arange(50000))).astype("<c8").tofile(
            self.folder / "a.cf32"
        )
        texts, levels = self.draw("a.cf32", "--sample-rate", "200000", "center-frequency=1e8")
        self.assertLessEqual({"Frequency (MHz)", "99.95", "100.05"}, set(texts))
        self.assertAlmostEqual(levels[:, 100].argmax() / len(levels), 0.75, delta=0.01)

    def test_each_part_of_a_retuned_capture_has_its_own_axis(self):
        np.full(40000, 0.1, "<c8").tofile(self.folder / "a.sigmf-data")
        about = {
            "global": {"core:datatype": "cf32_le", "core:sample_rate": 20000},
            "captures": [
                {"core:sample_start": 0, "core:frequency": 100e6},
                {"core:sample_start": 20000, "core:frequency": 433e6},
            ],
        }
        (self.folder / "a.sigmf-meta").write_text(json.dumps(about))
        self.assertIn("retuned at 1 s", self.picture("a.sigmf-meta", "a.png", status=1))
        for part, center in ("--end", "100.000"), ("--start", "433.000"):
            texts, levels = self.draw("a.sigmf-meta", part, "1")
            self.assertIn(center, texts)
            self.assertAlmostEqual(levels[:, 100].argmax() / len(levels), 0.5, delta=0.01)

    def test_png_and_pdf_have_the_size(self):
        self.picture("a.wav", "a.PNG", "--size", "333x201")
        self.assertEqual(
            struct.unpack(">II", (self.folder / "a.PNG").read_bytes()[16:24]), (333, 201)
        )
        self.picture("a.wav", "a.pdf", *SMALL, "view.mode=spectrum")
        self.assertIn(b"/MediaBox [ 0 0 300 180 ]", (self.folder / "a.pdf").read_bytes())

    def decode_video(self, name, demuxer):
        """Returns the number of pictures, which are 64x48, and the sound at 48 kHz."""
        for track, raw in [
            ("video", "video/x-raw,format=I420"),
            ("audio", "audioconvert ! audio/x-raw,format=F32LE,layout=interleaved,channels=1"),
        ]:
            decode = f"filesrc location={name} ! {demuxer} name=d d.{track}_0 ! decodebin ! {raw}"
            self.execute("gst-launch-1.0", *decode.split(), "!", "filesink", f"location={track}")
        pictures = (self.folder / "video").stat().st_size / (64 * 48 * 3 // 2)
        return pictures, np.fromfile(self.folder / "audio", np.float32)

    def check_video(self, name, demuxer):
        """Both tracks are whole, and the sound is the tone."""
        write_wav(self.folder / "a.wav", 8000, *[tone(1000, 8000, 2, 0.1)] * 64)
        for _ in range(2):  # our own video is replaced
            part = ["--start", "0.5", "--end", "1.5"]
            self.picture("a.wav", name, "--size", "64x48", *part, "channel-mode=mix")
        pictures, sound = self.decode_video(name, demuxer)
        self.assertAlmostEqual(pictures, 30, delta=1)
        self.assertAlmostEqual(len(sound) / 48000, 1, delta=0.05)
        self.assertAlmostEqual(np.abs(np.fft.rfft(sound, 48000)).argmax(), 1000, delta=1)
        self.assertAlmostEqual(sound[12000:36000].std(), 0.1 / 2**0.5, delta=0.005)

    def test_video_of_a_deployment_has_short_silent_gaps(self):
        self.write_deployment(["20240301_000000", "20240301_010000", "20240302_000000"], 0.5)
        part = ["--start", "60", "--end", "48:00:00"]
        self.picture("site", "a.webm", "--size", "64x48", *part, "view.duration=1000000000")
        pictures, sound = self.decode_video("a.webm", "matroskademux")
        self.assertAlmostEqual(pictures, 60, delta=1)
        self.assertAlmostEqual(len(sound) / 48000, 2, delta=0.05)
        heard = [sound[start + 2000 :][:20000].std() > 0.1 for start in range(0, 96000, 24000)]
        self.assertEqual(heard, [True, False, False, True])

    def test_webm(self):
        self.check_video("a.webm", "matroskademux")

    @needs_elements("x264enc", "avenc_aac")
    def test_mp4(self):
        self.check_video("a.mp4", "qtdemux")
        video = (self.folder / "a.mp4").read_bytes()
        self.assertLess(video.index(b"moov"), video.index(b"mdat"))

    def test_refusals_name_the_cause_and_keep_every_file(self):
        self.picture("a.wav", "old.png", *SMALL)
        shutil.copy(self.folder / "a.wav", self.folder / "sound.png")
        (self.folder / "holiday.webm").write_bytes(b"\x1aE\xdf\xa3 someone's video")
        write_wav(self.folder / "empty.wav", 8000, [])
        write_wav(self.folder / "many.wav", 8000, *[[0.1]] * 64)
        write_wav(self.folder / "too-many.wav", 8000, *[[0.1]] * 257)
        before = {path.name: path.read_bytes() for path in self.folder.iterdir()}
        for arguments, status, words in [
            ("a.wav a.jpg", 1, ".png, .svg, .pdf, .mp4 or .webm"),
            ("a.wav old.png --size 10x10", 2, "from 16 to 8192"),
            ("a.wav a.webm --size 65x48", 2, "must be even"),
            ("a.wav old.png --start 1", 1, "after the input's end"),
            ("a.wav old.png view.mode=waterfall", 1, "write .mp4"),
            ("a.wav a.webm view.mode=overview", 1, "write .png"),
            ("a.wav old.png mel-bands=20 log=db mfcc=13", 1, "mfcc=0"),
            ("a.wav old.png fft-size=65536 padding=none", 1, "nothing to draw"),
            ("empty.wav old.png", 1, "holds no audio"),
            ("many.wav old.png --size 64x48", 1, "a height of at least 64"),
            ("too-many.wav old.png", 1, "channels=257. From 1 to 256"),
            ("missing.wav old.png", 1, "missing.wav"),
            ("a.wav nowhere/a.png", 1, "nowhere/a.png"),
            ("a.wav sound.png", 1, "it is kept"),
            ("a.wav holiday.webm", 1, "it is kept"),
            ("old.png old.png", 1, "it is kept"),
        ]:
            with self.subTest(arguments):
                self.assertIn(words, self.picture(*arguments.split(), status=status))
        self.assertEqual({path.name: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_only_our_own_pictures_are_replaced(self):
        ours = {}
        for ending in "png", "svg", "pdf":
            for size in "300x200", "200x100":
                light = ["view.theme=light", "view.mode=spectrum"]
                self.picture("a.wav", f"a.{ending}", "--size", size, *light)
            ours[ending] = (self.folder / f"a.{ending}").read_bytes()
        self.assertEqual(struct.unpack(">II", ours["png"][16:24]), (200, 100))
        mark = ours["png"][37 : ours["png"].index(b"IDAT") - 4]
        self.assertEqual(mark[-4:], struct.pack(">I", zlib.crc32(mark[:-4])))

        photo = "videotestsrc num-buffers=1 ! video/x-raw,format=RGB ! pngenc ! filesink location=b"
        self.execute("gst-launch-1.0", *photo.split())
        for name, contents in {
            "photo.png": (self.folder / "b").read_bytes(),
            "logo.svg": b'<?xml version="1.0"?>\n<svg width="1" height="1">\n</svg>',
            "poster.svg": b"<svg>" + ours["svg"] + b"</svg>",
            "drawing.pdf": ours["pdf"].replace(b"(gpuspectrogram)", b"(Inkscape)"),
            "paper.pdf": b"%PDF-1.4\n%\xd0\xd4\xc5\xd8\n" + ours["pdf"][15:],
        }.items():
            (self.folder / name).write_bytes(contents)
            self.assertIn("it is kept", self.picture("a.wav", name, status=1))
            self.assertEqual((self.folder / name).read_bytes(), contents)

    def test_a_failed_write_names_the_file_and_the_cause(self):
        self.picture("a.wav", "a.png", *SMALL)  # also fills GStreamer's and the fonts' caches
        before = {path.name: path.read_bytes() for path in self.folder.iterdir()}
        for name in "a.png", "a.pdf", "a.webm":
            command = f"ulimit -f 1; exec gpuspectrogram picture --size 400x240 a.wav {name}"
            said = self.execute("bash", "-c", command, status=1, env={"LC_ALL": "C"})
            self.assertIn(f'Could not write "{name}": File too large', said)
        self.assertEqual({path.name: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_a_signal_leaves_no_draft(self):
        os.truncate(self.folder / "a.wav", 1 << 40)
        for number in signal.SIGHUP, signal.SIGTERM:
            command = "env", "--default-signal", "gpuspectrogram", "picture", "-q", "a.wav", "a.png"
            with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
                while process.poll() is None and len(os.listdir(self.folder)) < 2:
                    time.sleep(0.005)
                process.send_signal(number)
            self.assertEqual(process.returncode, -number)
            self.assertEqual(os.listdir(self.folder), ["a.wav"])

    def test_the_window_fits_a_folder_of_short_files(self):
        self.write_deployment([f"20240301_{hour:02}0000" for hour in range(24)], 0.1)
        for settings in [], ["bands=octave"], ["max-frequency=1500"]:
            _, levels = self.draw("site", *settings)
            self.assertAlmostEqual(
                np.nanmax(levels), -6 - 3 * ("bands=octave" in settings), delta=1
            )
        for mode in "overview", "spectrum":
            self.assertNotIn("WARNING", self.picture("site", "a.png", f"view.mode={mode}"))

    def test_a_few_files_that_are_too_short_are_told(self):
        self.write_deployment([f"20240301_{hour:02}0000" for hour in range(3)], 2)
        write_wav(self.folder / "site/20240301_040000.wav", 8000, tone(1000, 8000, 0.01))
        self.assertIn("4 stretches of unbroken audio, 1 had", self.picture("site", "a.png", *SMALL))

    def test_a_pipe_that_ends_before_the_start(self):
        command = "cat a.wav | gpuspectrogram picture --start 1.1 --end 5 - a.png"
        self.assertRegex(self.execute("bash", "-c", command, status=1), "--start")

    def test_gallery_can_be_made_again(self):
        self.execute(sys.executable, SOURCE / "tools/make-gallery", ".")
        page = (SOURCE / "docs/pictures.md").read_text("utf-8")
        shown = re.findall(r"^!\[.*\(images/(.+?)\)", page, re.M)
        self.assertGreater(len(shown), 3)
        for name in shown:
            ratio = (self.folder / name).stat().st_size / (
                SOURCE / "docs/images" / name
            ).stat().st_size
            self.assertAlmostEqual(ratio, 1, delta=0.5, msg=name)


class Players(Case):
    def setUp(self):
        super().setUp()
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))

    def list_buffers(self, *pipeline):
        """The start and the length, in seconds, of each buffer that a fakesink reports."""
        output = self.execute("gst-launch-1.0", "-v", *pipeline)
        found = re.findall(r"chain .* pts: 0:00:([\d.]+), duration: 0:00:([\d.]+)", output)
        return np.array(found, float)

    def test_one_frame_a_batch_gives_a_visualiser_every_frame_on_its_own(self):
        for source in "recordingsrc location=a.wav", "filesrc location=a.wav ! wavparse":
            pipeline = f"{source} ! gpuspectrogram batch-frames=1 hop-size=200 padding=zero"
            buffers = self.list_buffers(*pipeline.split(), "!", "fakesink", "silent=false")
            np.testing.assert_allclose(buffers, [(k / 40, 1 / 40) for k in range(41)], atol=1e-6)

    @unittest.skipUnless(importlib.util.find_spec("gi"), "PyGObject is not installed")
    def test_visualiser_draws_thirty_lines_for_a_second(self):
        example = SOURCE / "pipelines/examples/visualiser.py"
        output = self.execute(sys.executable, example, "a.wav", "fakesink sync=true")
        lines = [line for line in output.splitlines() if line]
        self.assertAlmostEqual(len(lines), 30, delta=1)
        self.assertEqual(
            {line.index(max(line)) // 2 for line in lines[1:-1]}, {7}
        )  # the band of 1 kHz

    def test_playbin_shows_the_waterfall(self):
        buffers = self.list_buffers(
            "playbin",
            f"uri={(self.folder / 'a.wav').as_uri()}",
            "flags=audio+vis+soft-volume",
            "vis-plugin=gpuspectrogram padding=zero ! spectrogramview",
            "audio-sink=fakesink",
            "video-sink=capsfilter caps=video/x-raw,width=64 ! fakesink silent=false",
        )
        np.testing.assert_allclose(buffers[:30, 0], np.arange(30) / 30, atol=1e-6)

    @needs_elements("x264enc", "hlssink2")
    def test_the_manuals_hls_pipeline_writes_a_playlist(self):
        page = (SOURCE / "docs/applications.md").read_text("utf-8").replace("\\\n", " ")
        command = re.search(r"^gst-launch-1.0 .*hlssink2.*", page, re.M)[0]
        command = command.replace("autoaudiosrc", "audiotestsrc is-live=true")
        words = re.sub(r"width=\d+", "width=64", command).split()
        playlist, pieces = self.folder / "live.m3u8", []
        deadline = time.monotonic() + 60

        # It is stopped from outside, since hlssink2 of GStreamer 1.22 can hang at a stream's end.
        with subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL) as stream:
            while len(pieces) < 2 and stream.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
                if playlist.exists():
                    pieces = re.findall(r"^\S+\.ts$", playlist.read_text(), re.M)
            stream.kill()
        self.assertGreaterEqual(len(pieces), 2)
        for piece in pieces:
            self.assertEqual(set((self.folder / piece).read_bytes()[::188]), {0x47})  # MPEG-TS


if __name__ == "__main__":
    unittest.main()
