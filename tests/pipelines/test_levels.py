"""gpuspectrogram levels and pipelines/psd: deployments, the clock, and I/Q files."""

import csv
import json
import unittest

from harness import BUILD, SOURCE, Case, np, tone, write_wav

COMMAND = BUILD / "cli/gpuspectrogram"
PSD = SOURCE / "pipelines/psd"
RATE = 1000


def welch(samples):
    """The mean density of one-second Hann windows that overlap by half, in dB."""
    window = np.hanning(RATE + 1)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(samples, RATE)[:: RATE // 2]
    frames = frames - frames.mean(axis=1, keepdims=True)
    power = np.mean(np.abs(np.fft.rfft(frames * window)) ** 2, axis=0)
    power[1:-1] *= 2
    return 10 * np.log10(power / (RATE * np.sum(window**2)))


class Levels(Case):
    def command(self, line, status=0):
        return self.execute(COMMAND, *line.split(), status=status)

    def load(self, stem):
        about = json.loads((self.folder / f"{stem}.json").read_text("utf-8"))
        return np.load(self.folder / f"{stem}.npy"), about


class Deployment(Levels):
    def setUp(self):
        """From 23:58:20 to 00:00:30 in two files, and then from 00:03:00 to 00:04:00."""
        super().setUp()
        self.noise = np.random.default_rng(1).integers(-9000, 9000, 190 * RATE) / 32768
        (self.folder / "site").mkdir()
        pieces = np.split(self.noise, [70 * RATE, 130 * RATE])
        starts = "20240501_235820", "20240501_235930", "20240502_000300"
        for start, piece in zip(starts, pieces, strict=True):
            write_wav(self.folder / f"site/{start}.wav", RATE, piece)

    def test_each_clock_minute_is_welchs_mean_with_its_time(self):
        self.command("levels site x.npy")
        self.command("levels site x.csv")
        levels, about = self.load("x")
        minutes = np.split(self.noise, [40 * RATE, 100 * RATE, 130 * RATE])
        np.testing.assert_allclose(levels[:, 0], [welch(each) for each in minutes], atol=0.01)
        self.assertTrue(about["complete"])

        with (self.folder / "x.csv").open() as file:
            header, *rows = csv.reader(file)
        self.assertEqual([float(name) for name in header[4:]], about["frequencies"])
        np.testing.assert_array_equal(np.float32([row[4:] for row in rows]), levels[:, 0])
        expected = [
            ["2024-05-01T23:58:00Z", "-20", "40"],
            ["2024-05-01T23:59:00Z", "40", "60"],
            ["2024-05-02T00:00:00Z", "100", "30"],
            ["2024-05-02T00:03:00Z", "280", "60"],
        ]
        self.assertEqual([row[:3] for row in rows], expected)
        listed = [[run["start_utc"], run["audio_seconds"]] for run in about["runs"]]
        self.assertEqual(listed, [[utc, float(seconds)] for utc, _, seconds in expected])

    def test_a_bad_file_is_reported_and_leaves_a_gap(self):
        (self.folder / "site/20240501_235930.wav").write_text("not audio\n" * 9)
        said = self.command("levels --utc-offset 2 --interval 2:00 site x.npy bands=octave")
        self.assertRegex(said, "WARNING: .*235930")
        _, about = self.load("x")
        self.assertFalse(about["complete"])
        listed = [(run["start_utc"], run["audio_seconds"]) for run in about["runs"]]
        self.assertEqual(listed, [("2024-05-01T21:58:00Z", 70), ("2024-05-01T22:02:00Z", 60)])
        np.testing.assert_allclose(about["edges"][0], [11.2202, 22.3872], rtol=1e-5)


class Psd(Levels):
    def test_levels_are_calibrated(self):
        rate, deviation = 2000, 1e-3
        noise = np.random.default_rng(1).normal(0, deviation, 150 * rate)
        write_wav(self.folder / "a.wav", rate, noise, tone(250, rate, 150), 10 * noise)
        self.execute(PSD, "a.wav", "psd.npy", "172")
        levels = self.load("psd")[0].astype(float) - 172
        self.assertEqual(levels.shape, (3, 3, 1001))
        density = 10 ** (levels / 10)
        np.testing.assert_allclose(density[:, 0].mean(axis=1), deviation**2 / 1000, rtol=0.03)
        np.testing.assert_allclose(density[:, 1].sum(axis=1), 0.5**2 / 2, rtol=1e-3)
        self.assertEqual(density[:, 1].argmax(axis=1).tolist(), [250] * 3)

    def test_a_burst_counts_in_its_own_minute(self):
        for rate, start, minute in (1000, 60.05, 1), (1000, 59.85, 0), (1001, 60.55, 1):
            with self.subTest(rate=rate, start=start):
                samples = np.zeros(120 * rate)
                samples[round(start * rate) :][: rate // 10] = tone(200, rate, 1)[: rate // 10]
                write_wav(self.folder / "a.wav", rate, samples)
                self.execute(PSD, "a.wav", "psd.npy")
                heard = self.load("psd")[0].max(axis=(1, 2)) > -200
                self.assertEqual(heard.tolist(), [minute == 0, minute == 1])

    def test_what_would_give_wrong_levels_is_refused(self):
        write_wav(self.folder / "a.wav", 2000000, tone(100, 2000000, 0.01))
        self.assertIn("not a number", self.execute(PSD, "a.wav", "x.npy", "loud", status=1))
        self.assertIn("-240 to 240", self.execute(PSD, "a.wav", "x.npy", "250", status=1))
        self.assertIn("fft-size=2000 ", self.execute(PSD, "a.wav", "x.npy", status=1))
        self.execute(PSD, "a.wav", "x.npy", "0", "fft-size=2000")
        self.assertEqual(self.load("x")[1]["frequencies"][1], 1000)


class Radio(Levels):
    def test_iq_files_set_their_own_input_and_centre(self):
        signal = 0.5 * np.exp(-2j * np.pi * 700e3 / 2048e3 * np.arange(8192))
        (self.folder / "in").mkdir()
        signal.astype("<c8").tofile(self.folder / "in/a.sigmf-data")
        signal.astype("<c8").tofile(self.folder / "b.cf32")
        (self.folder / "list").write_text("b.cf32")
        meta = {
            "global": {"core:datatype": "cf32_le", "core:sample_rate": 2048000},
            "captures": [{"core:sample_start": 0, "core:frequency": 100e6}],
        }
        (self.folder / "in/a.sigmf-meta").write_text(json.dumps(meta))
        for line, stem, expected in [
            ("features in/a.sigmf-meta x.npy", "x", 99.3e6),
            ("levels in/a.sigmf-data x.npy fft-size=2048", "x", 99.3e6),
            ("features in/a.sigmf-meta x.npy center-frequency=1e6", "x", 0.3e6),
            ("features --sample-rate 2048000 b.cf32 x.npy", "x", -0.7e6),
            ("batch --sample-rate 2048000 list out", "out/b.cf32", -0.7e6),
            ("batch --sample-rate 1024000 list out", "out/b.cf32", -0.35e6),
            ("batch in out", "out/a.sigmf-meta", 99.3e6),
        ]:
            self.command(line)
            spectra, about = self.load(stem)
            self.assertEqual(about["frequencies"][spectra[0, 0].argmax()], expected, line)


if __name__ == "__main__":
    unittest.main()
