"""Rates that are no whole number below 2^31, from recordings to results and pictures."""

import csv
import json
import struct
import unittest
import xml.etree.ElementTree as ET
from fractions import Fraction

from harness import BUILD, HAS_VIEW, Case, np

COMMAND = BUILD / "cli/gpuspectrogram"
MAY_2024 = 1714521600 * 10**9


def noise(length):
    return np.random.default_rng(1).uniform(-1, 1, length).astype("<f4")


def density(samples, rate, size, hop):
    window = np.hanning(size + 1)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), size)[::hop]
    power = np.abs(np.fft.rfft(frames * window)) ** 2
    power[:, 1 : (size + 1) // 2] *= 2
    return power / (rate * np.sum(window**2))


class Rates(Case):
    def command(self, line, status=0):
        return self.execute(COMMAND, *line.split(), status=status)

    def launch(self, line, status=0):
        return self.execute("gst-launch-1.0", "-q", *line.split(), status=status)

    def load(self, stem):
        about = json.loads((self.folder / f"{stem}.json").read_text("utf-8"))
        self.assertTrue(about["complete"])
        return np.load(self.folder / f"{stem}.npy")[:, 0], about

    def read_csv(self, name):
        with (self.folder / name).open() as file:
            return list(csv.reader(file))

    def read_texts(self, name):
        return [text for text in ET.parse(self.folder / name).getroot().itertext() if text.strip()]

    def write_sigmf(self, rate, samples):
        samples.tofile(self.folder / "a.sigmf-data")
        about = {
            "global": {"core:datatype": "rf32_le", "core:sample_rate": rate},
            "captures": [{"core:sample_start": 0, "core:datetime": "2024-05-01T00:00:00Z"}],
        }
        (self.folder / "a.sigmf-meta").write_text(json.dumps(about))

    def test_features_have_the_exact_density_frequencies_and_times(self):
        x = noise(640)
        for exact in map(Fraction, ["1953.125", "0.5", "1/3", "1e-5", "2.5e9"]):
            rate = float(exact)
            with self.subTest(rate):
                self.write_sigmf(rate, x)
                settings = "fft-size=64 hop-size=30 scaling=density"
                self.assertEqual(self.command(f"features -q a.sigmf-meta x.npy {settings}"), "")
                values, about = self.load("x")
                expected = density(x, rate, 64, 30)
                np.testing.assert_allclose(values, expected, atol=1e-5 * expected.max())
                self.assertEqual(about["settings"]["rate"], rate)
                self.assertEqual(about["frame_period"], float(30 / exact))
                hertz = np.arange(33) * rate / 64
                np.testing.assert_allclose(about["frequencies"], hertz, rtol=1e-14)

                bare = f"--raw-format rf32_le --sample-rate {exact} a.sigmf-data"
                self.command(f"levels {bare} y.csv {settings} average=1 remove-dc=false log=none")
                header, *rows = self.read_csv("y.csv")
                np.testing.assert_allclose(np.float64(header[4:-1]), hertz, rtol=1e-9)
                np.testing.assert_array_equal(np.float32([row[4:-1] for row in rows]), values)
                times = [float(frame * 30 / exact) for frame in range(len(values))]
                found = [float(row[1]) for row in rows]
                np.testing.assert_allclose(found, times, rtol=1e-14)

    def test_decades_bring_no_drift(self):
        """At 1e-5 Hz a sample lasts 100,000 s, though no double is 1e-5."""
        self.write_sigmf(1e-5, noise(20_000))
        self.command("features --start 900000000 a.sigmf-meta x.npy fft-size=16")
        (run,) = self.load("x")[1]["runs"]
        self.assertEqual(run["start_utc_ns"], MAY_2024 + 9 * 10**17)

    def test_levels_follow_the_clock(self):
        x = noise(10**5)
        self.write_sigmf(195.3125, x)
        self.command("levels a.sigmf-meta x.npy remove-dc=false log=none")
        values, about = self.load("x")
        self.assertEqual(about["settings"]["fft-size"], 195)
        frames = density(x, 195.3125, 195, about["settings"]["hop-size"])
        centres = 97 + about["settings"]["hop-size"] * np.arange(len(frames))
        edges = np.minimum(np.floor(np.arange(10) * 60 * 195.3125 + 0.5), len(x))
        minutes = np.searchsorted(edges, centres, "right") - 1
        expected = [frames[minutes == minute].mean(axis=0) for minute in range(9)]
        np.testing.assert_allclose(values, expected, rtol=1e-4)

        self.command("levels a.sigmf-meta x.csv")
        _, *rows = self.read_csv("x.csv")
        self.assertEqual([row[0] for row in rows], [f"2024-05-01T00:0{n}:00Z" for n in range(9)])
        np.testing.assert_allclose([float(row[2]) for row in rows], np.diff(edges) / 195.3125)

        self.command("levels --split 2:00 a.sigmf-meta parts/ remove-dc=false log=none")
        parts = [np.load(path)[:, 0] for path in sorted(self.folder.glob("parts/*.npy"))]
        np.testing.assert_array_equal(np.concatenate(parts), values)

    def test_levels_ask_for_a_size_where_a_second_makes_no_window(self):
        for rate, advice in (0.5, "fft-size=256 --interval 1024"), (2.5e9, "fft-size=1048576"):
            self.write_sigmf(rate, noise(2000))
            self.assertIn("fft-size", self.command("levels a.sigmf-meta x.npy", status=1))
            self.command(f"levels a.sigmf-meta x.npy {advice}")

    def test_a_batch_tells_near_rates_apart(self):
        (self.folder / "in").mkdir()
        noise(4000).tofile(self.folder / "in/a.cf32")
        for rate in 1953.125, 1953.25:
            self.command(f"batch --sample-rate {rate} in out")
            self.assertEqual(self.load("out/a.cf32")[1]["settings"]["input-rate"], rate)

    def test_a_header_s_fraction_is_kept_and_can_be_resampled(self):
        """The rate is that of the first Macintosh."""
        rate = 0x56EE8BA3 / 65536
        samples = np.sin(2 * np.pi * 1000 * np.arange(22000) / rate) * 2**14
        data = samples.round().astype(">i2").tobytes()
        aiff = b"AIFFCOMM" + struct.pack(">IHIHHQ", 18, 1, 22000, 16, 0x400D, 0x56EE8BA3 << 33)
        aiff += b"SSND" + struct.pack(">IQ", len(data) + 8, 0) + data
        caf = b"caff\0\1\0\0desc" + struct.pack(">qd4s5I", 32, rate, b"lpcm", 0, 2, 1, 1, 16)
        caf += b"data" + struct.pack(">qI", len(data) + 4, 0) + data
        files = {"a.aiff": b"FORM" + struct.pack(">I", len(aiff)) + aiff, "a.caf": caf}
        fields = f"sample_rate -r {rate}\nchannel_count -i 1\nsample_n_bytes -i 2\n"
        sphere = f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 10\nend_head\n"
        files["a.sph"] = sphere.encode().ljust(1024) + data
        for name, contents in files.items():
            (self.folder / name).write_bytes(contents)
            self.command(
                f"features {name} x.npy rate=48000 fft-size=480 hop-size=480 output=complex"
            )
            values, about = self.load("x")
            self.assertEqual(about["settings"]["input-rate"], rate)
            # Each hop holds ten periods. At 22255 Hz, the phase would move by 0.1.
            np.testing.assert_allclose(values[1:-1, 10], -60j, atol=0.01)

    def test_compressed_audio_keeps_its_header_s_fraction(self):
        common = struct.pack(">IHIHHQ", 24, 1, 100, 16, 0x4009, 15625 << 50) + b"ima4\0\0"
        aiff = b"AIFCCOMM" + common + b"SSND" + struct.pack(">IQ", 3408, 0) + bytes(3400)
        (self.folder / "a.aifc").write_bytes(b"FORM" + struct.pack(">I", len(aiff)) + aiff)
        self.command("features a.aifc x.npy")
        self.assertEqual(self.load("x")[1]["settings"]["rate"], 1953.125)

    def test_a_rate_out_of_range_is_refused(self):
        self.write_sigmf(1000, noise(2000))
        for rate in "1e-20", "2e15", "-1", "1/0", "0/0", "1/2/3", "nan":
            message = self.command(f"features --sample-rate={rate} a.sigmf-meta x.npy", status=2)
            self.assertIn("from 1e-15 to 1e+15", message)

    def test_too_long_a_recording_is_refused(self):
        self.write_sigmf(1e-5, noise(30_000))
        self.assertIn("73 years", self.command("features a.sigmf-meta x.npy", status=1))
        self.assertFalse((self.folder / "x.npy").exists())
        piped = (
            f"cat a.sigmf-data | {COMMAND} features --raw-format rf32_le --sample-rate 1e-5 - x.npy"
        )
        self.assertIn("73 years", self.execute("sh", "-c", piped, status=1))

    def test_a_pipeline_rounds_a_recording_s_rate_only_a_little(self):
        line = "recordingsrc location=a.sigmf-meta ! audio/x-raw,rate=1953 ! fakesink"
        self.write_sigmf(1953.125, noise(2000))
        self.assertIn("is rounded to 1953 Hz", self.execute("gst-launch-1.0", *line.split()))
        for rate in 2.5, 0.1, 2.5e9:
            self.write_sigmf(rate, noise(2000))
            self.assertIn("rates are whole", self.launch(line, status=255))

    def test_a_result_passes_through_a_pipeline_with_its_rate(self):
        for rate in 2.5, 2.5e9:
            self.write_sigmf(rate, noise(2000))
            self.command("features a.sigmf-meta x.npy fft-size=64 output=complex")
            self.launch("spectrogramsrc location=x.npy ! spectrogramsink location=y.npy")
            (before, stated), (after, restated) = self.load("x"), self.load("y")
            np.testing.assert_array_equal(after, before)
            for member in "settings", "frequencies", "frame_period", "runs":
                self.assertEqual(restated[member], stated[member])
            inverse = "spectrogramsrc location=x.npy ! gpuistft ! fakesink async=false"
            self.assertIn("are whole", self.launch(inverse, status=1))

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_a_picture_has_the_true_axes_or_is_refused(self):
        for rate, labels in [
            (1e-4, ["0.00005", "Frequency (Hz)", "2024-12", "Date (UTC)"]),
            (2.5e9, ["1.2", "Frequency (GHz)", "00:00:00.0000006", "Time on 2024-05-01 (UTC)"]),
        ]:
            self.write_sigmf(rate, noise(2000))
            self.command("features a.sigmf-meta x.npy fft-size=64")
            for source in "x.npy x.svg", "a.sigmf-meta x.svg fft-size=64 padding=none":
                self.command(f"picture --size 700x320 {source}")
                texts = self.read_texts("x.svg")
                # Each axis's last tick stands before its name.
                frequency = texts.index(labels[1])
                self.assertEqual(texts[frequency - 1 : frequency + 1] + texts[-2:], labels)
        self.write_sigmf(1e13, noise(2000))
        self.command("features a.sigmf-meta x.npy fft-size=64")
        self.assertIn("a nanosecond apart", self.command("picture x.npy y.png", status=1))
        for source in "a.sigmf-meta", "--sample-rate 1953.125 a.sigmf-meta":
            self.assertIn("rates are whole", self.command(f"picture {source} y.webm", status=1))

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_a_recording_is_drawn_as_its_exact_result_is(self):
        (self.folder / "in").mkdir()
        (self.folder / "tmp").mkdir()
        self.write_sigmf(2.5, noise(5000))
        for ending in "meta", "data":
            (self.folder / f"a.sigmf-{ending}").rename(self.folder / f"in/a.sigmf-{ending}")
        settings = "fft-size=64 hop-size=16 average=1 padding=none scaling=density"
        self.command(f"features in x.npy {settings}")
        command = f"TMPDIR=tmp {COMMAND} picture --size 400x300"
        self.execute("sh", "-c", f"{command} x.npy x.png view.title=")
        for source in "in", "in/a.sigmf-meta":
            said = self.execute("sh", "-c", f"{command} {source} y.png view.title= {settings}")
            self.assertNotIn("WARNING", said)
            self.assertEqual(*((self.folder / name).read_bytes() for name in ("x.png", "y.png")))

        piped = f"cat in/a.sigmf-data | {command} --raw-format rf32_le --sample-rate 2.5"
        self.execute("sh", "-c", f"{piped} --start 10:00 --end 15:00 - y.svg")
        times = [text for text in self.read_texts("y.svg") if ":" in text and text[0].isdigit()]
        self.assertEqual((times[0], times[-1]), ("10:00", "15:00"))
        said = self.execute("sh", "-c", f"{piped} - y.svg fft-size=8192 padding=none", status=1)
        self.assertEqual(said.count("WARNING"), 1)
        self.assertEqual(list(self.folder.glob("tmp/*")), [])


if __name__ == "__main__":
    unittest.main()
