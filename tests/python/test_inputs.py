"""Arrays and bare samples through every interface, and the count of clipped samples."""

import importlib.util
import io
import json
import shutil
import sys
import unittest
from pathlib import Path

import gpuspectrogram as gs

sys.path.append(str(Path(__file__).parents[1] / "pipelines"))
from harness import BUILD, HAS_VIEW, Case, import_gst, np
from wav_files import write_wav

RATE = 1000


def draw(seconds, channels=2, share=0.01):
    """16-bit noise, and where it is clipped."""
    dice = np.random.default_rng(5)
    x = dice.integers(-32766, 32767, (round(seconds * RATE), channels)).astype("<i2")
    clipped = dice.random(x.shape) < share * np.arange(1, channels + 1)
    clipped[[0, -1]] = True
    x[clipped] = dice.choice([-32768, -32767, 32767], clipped.sum())
    return x, clipped


class Commands(Case):
    def command(self, line, status=0):
        return self.execute("gpuspectrogram", *line.split(), status=status)

    def launch(self, line):
        self.execute("gst-launch-1.0", "-q", *line.split())

    def write_samples(self, name, x):
        (self.folder / name).parent.mkdir(exist_ok=True)
        write_wav(self.folder / name, RATE, *x.T / 32768)


class Arrays(Commands):
    def test_every_interface_gives_the_numbers_of_the_array(self):
        x = np.ascontiguousarray(draw(3, 3)[0].T)
        path = self.folder / "a.npy"
        np.save(path, x)
        x.T.tofile(self.folder / "a.raw")
        rate, settings = 1953.125, {"fft_size": 64, "backend": "cpu"}
        expected = gs.compute(x, rate, **settings)
        for source in path, path.read_bytes(), io.BytesIO(path.read_bytes()):
            y = gs.from_file(source, sample_rate=rate, **settings)
            np.testing.assert_array_equal(y, expected)
        bare = {"raw_format": "ri16_le", "channels": 3, "sample_rate": rate}
        np.testing.assert_array_equal(
            gs.from_file(path.with_suffix(".raw"), **bare, **settings), expected
        )
        with self.assertRaisesRegex(ValueError, "set sample_rate"):
            gs.from_file(path)

        words = "fft-size=64 backend=cpu"
        self.command(f"features --sample-rate {rate} a.npy 1.npy {words}")
        self.command(
            f"features --sample-rate {rate} --raw-format ri16_le --channels 3 a.raw 2.npy {words}"
        )
        self.launch(
            f"recordingsrc location=a.npy sample-rate=1953 ! gpuspectrogram {words} ! "
            "spectrogramsink location=3.npy"
        )
        extract = f"{BUILD}/tests/api/extract a.npy 4.npy 0 0 sample-rate={rate} channels=3 {words}"
        self.execute(*extract.split())
        for name in "1234":
            y = np.load(self.folder / f"{name}.npy")
            np.testing.assert_array_equal(y.swapaxes(0, 1), expected)

        self.assertIn("set --sample-rate", self.command("features a.npy 5.npy", 1))
        self.assertIn("result of", self.command("levels --sample-rate 9 1.npy 5.npy", 1))
        self.assertIn("is kept", self.command("features --sample-rate 9 a.npy a.npy", 1))
        np.testing.assert_array_equal(np.load(path), x)

    def test_samples_that_are_too_faint_name_the_gain_that_they_need(self):
        strain = draw(9)[0] * (1e-21 / 32768)
        np.save(self.folder / "strain.npy", strain)
        np.save(self.folder / "silence.npy", 0 * strain)
        line = f"levels -q --sample-rate {RATE}"
        self.assertIn("input-gain by 1e+21", self.command(f"{line} strain.npy x.npy"))
        self.assertEqual(self.command(f"{line} strain.npy x.npy input-gain=1e21"), "")
        self.assertEqual(self.command(f"{line} silence.npy x.npy"), "")
        pipeline = (
            f"recordingsrc location=strain.npy sample-rate={RATE} ! gpuspectrogram ! fakesink"
        )
        self.assertIn("input-gain by 1e+21", self.execute("gst-launch-1.0", *pipeline.split()))

    def test_batch_never_takes_its_own_outputs(self):
        (self.folder / "in").mkdir()
        x = draw(2)[0]
        for name in "a.npy", "b.npy", "b.npy.npy":
            np.save(self.folder / "in" / name, x)
        for _ in range(2):
            self.assertIn("is kept", self.command("batch --sample-rate 1000 in in", 1))
            self.assertEqual(
                sorted(path.name for path in (self.folder / "in").glob("*.npy")),
                ["a.npy", "a.npy.npy", "b.npy", "b.npy.npy", "b.npy.npy.npy"],
            )
        np.testing.assert_array_equal(np.load(self.folder / "in/b.npy.npy"), x)

        self.write_samples("in/c.wav", x)
        self.assertNotIn("left out", self.command("batch in wavs"))
        x.tofile(self.folder / "in/d.pcm")
        bare = "--sample-rate 1000 --raw-format ri16_le --channels 2"
        self.assertIn("left out", self.command(f"batch {bare} in bare"))
        (of_wav,), (of_bare,) = (self.folder.glob(f"{name}/*.npy") for name in ("wavs", "bare"))
        self.assertEqual((of_wav.name, of_bare.name), ("c.wav.npy", "d.pcm.npy"))
        np.testing.assert_array_equal(np.load(of_bare), np.load(of_wav))

    @unittest.skipUnless(HAS_VIEW, "this build has no spectrogramview")
    def test_picture_tells_samples_from_results(self):
        x = draw(3, 1)[0]
        self.write_samples("in/a.wav", x)
        np.save(self.folder / "in/a.npy", x)
        self.command("picture --size 400x300 in/a.wav wav.png view.title=a")
        (self.folder / "in/a.wav").unlink()
        self.command("features --sample-rate 1000 in/a.npy in/result.npy")
        for source in "in/a.npy", "in":
            self.command(f"picture --size 400x300 --sample-rate 1000 {source} x.png view.title=a")
            self.assertEqual(*((self.folder / n).read_bytes() for n in ("x.png", "wav.png")))
        self.command("picture --size 400x300 in result.png")
        self.assertIn("set --sample-rate", self.command("picture in/a.npy y.png", 1))


@unittest.skipUnless(all(map(importlib.util.find_spec, ["xarray", "gi"])), "needs xarray and gi")
class Clipped(Commands):
    def counts(self, pattern):
        paths = sorted(self.folder.glob(pattern))
        return [json.loads(path.read_text()).get("clipped_samples") for path in paths]

    def count(self, source, **settings):
        y = gs.from_file(source, as_xarray=True, backend="cpu", **{"fft_size": 64} | settings)
        return y.attrs["clipped_samples"]

    def test_the_rule_of_each_format(self):
        """Each value gets a channel, and lies alone among zeros."""
        top24, top32 = 2**23 - 1, 2**31 - 1
        floats = [1, -1, 1 - 2**-23, 2**-15 - 1], [0.999, 1 - 2**-22, -0.5, 1e-9]
        rules = {
            "ru8": ([0, 1, 255], [2, 254, 127]),
            "ri8": ([-128, -127, 127], [126, -126, -1]),
            "ri16_le": ([-32768, -32767, 32767], [32766, -32766, 127, -128]),
            "ri24_le": ([top24, -top24, -top24 - 1, 0x7FFF00, 0x7FFFF0], [top24 - 1, 32767]),
            "ri32_le": ([top32, -top32 - 1, top24 << 8, 32767 << 16], [top32 - 256, top24]),
            "rf32_le": floats,
            "rf64_le": floats,
        }
        for datatype, (clipped, sound) in rules.items():
            kind, width = datatype[1], int(datatype[2:].removesuffix("_le")) // 8
            values = clipped + sound
            x = np.full((4999, len(values)), 128 * (kind == "u"), f"<{kind}{width + (width == 3)}")
            for channel, value in enumerate(values):
                x[[channel * 499, -1], channel] = value
            data = x.reshape(-1, 1).view("u1")[:, :width].tobytes()
            bare = {"raw_format": datatype, "channels": len(values), "sample_rate": RATE}
            with self.subTest(datatype):
                self.assertEqual(self.count(data, **bare), [2] * len(clipped) + [0] * len(sound))

    def test_floats_beyond_full_scale_leave_their_file_without_a_count(self):
        x = np.zeros((9000, 2))
        x[[10, 4500, 8500], 1] = 1
        x[[4100, 4400, 7900], [1, 0, 1]] = -1.5, 300, 1.01
        for dtype in "<f4", ">f4", "<f8", "<f2":
            np.save(self.folder / "volts.npy", x.astype(dtype))
            volts = gs.from_file(self.folder / "volts.npy", sample_rate=RATE, as_xarray=True)
            self.assertNotIn("clipped_samples", volts.attrs)
        self.launch(
            "recordingsrc location=volts.npy sample-rate=1000 ! gpuspectrogram backend=cpu "
            "fft-size=128 hop-size=50 ! spectrogramclip frames=20 step=20 ! "
            "spectrogramsink split-time=4000000000 location=part-%d.npy"
        )
        self.assertEqual(self.counts("part-*.json"), [[0, 1], None, [0, 1]])

    def test_each_sample_counts_once_whatever_the_settings(self):
        x, clipped = draw(20.123, share=0.3)
        self.write_samples("a.wav", x)
        for settings in (
            {"hop_size": 1},
            {"hop_size": 700, "padding": "none"},
            {"padding": "reflect", "pad_to_multiple": 7000, "drop_last_frame": True},
            {"rate": 441, "channel_mode": "mix", "input_gain": 0.1},
            {"average": 7},
            {"average": 0, "hop_size": 2},
            {"average_time": 3 * 10**9},
            {"average_time": 10**8, "rate": 1500},
            {"average_time": 10**7, "hop_size": 10, "padding": "zero"},
            {"clip_frames": 20, "clip_step": 7},
        ):
            with self.subTest(settings):
                self.assertEqual(self.count(self.folder / "a.wav", **settings), [*clipped.sum(0)])
        self.assertEqual(
            self.count(self.folder / "a.wav", start=1, end=2), [*clipped[1000:2000].sum(0)]
        )

    def test_pipelines_of_any_format_agree(self):
        x, clipped = draw(9)
        self.write_samples("a.wav", x)
        formats = "S16BE", "U16LE", "S24LE", "S24BE", "S24_32LE", "S32LE", "F32BE", "F64LE"
        caps = [f"format={name}" for name in formats] + ["layout=non-interleaved,format=S16LE"]
        self.launch(
            "recordingsrc location=a.wav ! tee name=t "
            + " ".join(
                f"t. ! queue ! audioconvert dithering=none ! audio/x-raw,{each} ! gpuspectrogram "
                f"backend=cpu ! queue ! spectrogramsink location={index}.npy"
                for index, each in enumerate(caps)
            )
            + " t. ! queue ! gpuspectrogram backend=cpu output=complex padding=zero ! tee name=z ! "
            "queue ! spectrogramsink location=9.npy z. ! queue ! gpuistft backend=cpu ! "
            "volume volume=0.1 ! gpuspectrogram backend=cpu ! spectrogramsink location=quiet.npy"
        )
        self.assertEqual(self.counts("?.json"), [[*clipped.sum(0)]] * 10)
        self.assertEqual(self.counts("quiet.json"), [[0, 0]])
        self.launch("spectrogramsrc location=0.npy ! spectrogramsink location=copy.npy")
        self.assertEqual(self.counts("copy.json"), [None])

    @unittest.skipUnless(shutil.which("ffmpeg"), "ffmpeg is not installed")
    def test_flac(self):
        x, clipped = draw(3)
        self.write_samples("a.wav", x)
        self.execute(*["ffmpeg", "-i", "a.wav", "16.flac", "-sample_fmt", "s32", "24.flac"])
        for name in "16.flac", "24.flac":
            self.assertEqual(self.count(self.folder / name), [*clipped.sum(0)])

    def test_split_files_of_a_pipeline_hold_their_own(self):
        x, clipped = draw(9.5)
        self.write_samples("a.wav", x)
        sink = "spectrogramsink split-time=4000000000 location={}-%d.npy"
        self.launch(
            "recordingsrc location=a.wav ! gpuspectrogram backend=cpu fft-size=128 hop-size=50 ! "
            f"tee name=t ! queue ! {sink.format('frames')} "
            f"t. ! queue ! spectrogramclip frames=30 step=20 ! {sink.format('clips')}"
        )
        expected = [[*part.sum(0)] for part in np.split(clipped, [4000, 8000])]
        self.assertEqual(self.counts("frames-*.json"), expected)
        self.assertEqual(self.counts("clips-*.json"), expected)

    def test_rows_that_a_seek_drops_do_not_count(self):
        x, clipped = draw(9)
        self.write_samples("a.wav", x)
        gst = import_gst()
        pipeline = gst.parse_launch(
            f"recordingsrc location={self.folder}/a.wav ! gpuspectrogram backend=cpu ! "
            f"spectrogramsink location={self.folder}/x.npy"
        )
        pipeline.set_state(gst.State.PAUSED)
        pipeline.get_state(60 * gst.SECOND)
        pipeline.seek_simple(gst.Format.TIME, gst.SeekFlags.FLUSH, 5 * gst.SECOND)
        pipeline.set_state(gst.State.PLAYING)
        pipeline.get_bus().timed_pop_filtered(60 * gst.SECOND, gst.MessageType.EOS)
        pipeline.set_state(gst.State.NULL)
        self.assertEqual(self.counts("x.json"), [[*clipped[5000:].sum(0)]])

    def test_shared_and_resumed_levels_hold_their_own(self):
        x, clipped = draw(100)
        self.write_samples("site/20240501_120000.wav", x[:25_000])
        self.write_samples("site/20240501_120025.wav", x[25_000:70_000])
        self.write_samples("site/20240501_120130.wav", x[70_000:])
        expected = [[*part.sum(0)] for part in np.split(clipped, [30_000, 60_000, 70_000])]
        for share in "--share 2/3", "":
            self.command(f"levels --interval 10 --split 30 {share} site days/ backend=cpu")
        self.assertEqual(self.counts("days/*.json"), expected)
        self.assertEqual(gs.load(self.folder / "days").clipped_samples, [*clipped.sum(0)])

        path = min(self.folder.glob("days/*.json"))
        path.write_text(path.read_text().replace("clipped_samples", "other"))
        self.assertNotIn("clipped_samples", gs.load(self.folder / "days").attrs)

    def test_files_that_share_a_launch(self):
        expected = []
        for index, seconds in enumerate((2, 0.01, 3)):
            x, clipped = draw(seconds)
            self.write_samples(f"in/{index}.wav", x)
            expected.append([*clipped.sum(0)])
        on_double = BUILD / "tests/pipelines/gpuspectrogram-on-double"
        self.execute(on_double, *["batch", "-j", "1", "in", "out", "backend=fused", "fft-size=256"])
        self.assertEqual(self.counts("out/*.json"), expected)


if __name__ == "__main__":
    unittest.main()
