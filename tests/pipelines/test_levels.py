"""gpuspectrogram levels and pipelines/psd: deployments, the clock, and I/Q files."""

import csv
import datetime
import json
import shutil
import unittest

import effort
from harness import BUILD, SOURCE, Case, np, tone
from wav_files import write_wav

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
        self.command("levels site x.npy average-align=inside")
        self.command("levels site x.csv average-align=inside")
        levels, about = self.load("x")
        minutes = np.split(self.noise, [40 * RATE, 100 * RATE, 130 * RATE])
        np.testing.assert_allclose(levels[:, 0], [welch(each) for each in minutes], atol=0.01)
        self.assertTrue(about["complete"])

        with (self.folder / "x.csv").open() as file:
            header, *rows = csv.reader(file)
        self.assertEqual([float(name) for name in header[4:-1]], about["frequencies"])
        np.testing.assert_array_equal(np.float32([row[4:-1] for row in rows]), levels[:, 0])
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


class Survey(Levels):
    """Short intervals, on random rates, starts, gaps and drift."""

    NOON = datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.timezone.utc)

    def rounds(self):
        first = effort.first_seed(0)
        for seed in range(first, first + effort.rounds(25)):
            yield seed, np.random.default_rng(seed)

    def write_site(self, rate, files):
        """Each file is its start in seconds after noon, and its samples."""
        shutil.rmtree(self.folder / "site", ignore_errors=True)
        (self.folder / "site").mkdir()
        for start, samples in files:
            time = self.NOON + datetime.timedelta(seconds=int(start))
            write_wav(self.folder / f"site/{time:%Y%m%d_%H%M%S}.wav", rate, samples)

    def survey(self, interval, arguments=""):
        """Returns each row's interval, counted from 1970, its audio's seconds and its power."""
        self.command(f"levels --interval {interval} site x.npy scaling=band log=none {arguments}")
        power, about = self.load("x")
        self.assertTrue(about["complete"])
        runs = about["runs"]
        counts = np.diff([run["first_frame"] for run in runs] + [len(power)])
        firsts = [run["start_utc_ns"] // round(interval * 1e9) for run in runs]
        numbers = np.concatenate([a + np.arange(n) for a, n in zip(firsts, counts, strict=True)])
        seconds = np.repeat([run["audio_seconds"] for run in runs], counts)
        return numbers, seconds, power[:, 0].sum(axis=1, dtype=float)

    def to_sample(self, number, interval, rate, start):
        """The sample nearest to an interval's start, in a run from `start` ns after noon."""
        time = number * round(interval * 1e9) - int(self.NOON.timestamp()) * 10**9 - start
        return (time * rate + 10**9 // 2) // 10**9

    def expect_rows(self, interval, rate, runs):
        """Works the rows out in float64. Each run is its start in ns after noon, and samples."""
        size = min(rate, int(interval * rate / 2))
        window, rows = np.hanning(size + 1)[:-1], {}
        length = round(interval * 1000) * rate / 1000
        hop = next((n for n in range(size // 4, size // 16, -1) if length % n == 0), size // 4)
        shares, ticks = length % hop != 0, max(2, 2 ** np.ceil(np.log2(8192 / length)))
        for start, samples in runs:
            frames = np.lib.stride_tricks.sliding_window_view(samples, size)[::hop]
            frames = frames - frames.mean(axis=1, keepdims=True)
            powers = np.sum((frames * window) ** 2, axis=1) / np.sum(window**2)
            centres = size // 2 + hop * np.arange(len(frames))
            number = (int(self.NOON.timestamp()) * 10**9 + start) // round(interval * 1e9)
            while (first := max(self.to_sample(number, interval, rate, start), 0)) < len(samples):
                end = min(self.to_sample(number + 1, interval, rate, start), len(samples))
                weights = 1.0 * ((centres >= first) & (centres < end))
                audio = end - first
                if shares:
                    edge = self.to_sample(number, interval, rate * 10**6, start) / 10**6
                    edges = np.floor((edge + np.array([[0], [length]])) * ticks + 0.501) / ticks
                    audio = np.ptp(np.clip([edge, edge + length], 0, len(samples)))
                    weights = np.diff(np.clip((edges - centres + hop // 2) / hop, 0, 1), axis=0)[0]
                if not weights.any():
                    weights[np.abs(centres - first).argmin()] = 1
                if end > first:
                    sums = audio / rate, weights @ powers, weights.sum()
                    rows[number] = rows.get(number, 0) + np.array(sums)
                number += 1
        seconds, powers, weights = np.transpose(list(rows.values()))
        return list(rows), seconds, powers / weights

    def test_every_interval_with_audio_gets_its_row(self):
        for seed, random in self.rounds():
            rate = int(random.choice([1000, 1001, 4410, 8000, 11025]))
            interval = float(random.choice([0.1, 0.125, 0.7, 1, 1, 2.5, 7]))
            skipped = int(random.integers(0, 2) * random.integers(0, rate // 5)) * 5 * 10**6 // rate
            files, start = [], random.integers(0, 60)
            for _ in range(3):
                count = int(random.uniform(2.5, 9) * rate)
                loudness = np.repeat(random.uniform(0, 1, count // 100 + 1) ** 4, 100)[:count]
                files.append(
                    (start, np.round(random.uniform(-9000, 9000, count) * loudness) / 32768)
                )
                start += count // rate + random.integers(4, 12)
            with self.subTest(seed=seed, rate=rate, interval=interval):
                self.write_site(rate, files)
                runs = [(int(start) * 10**9, samples) for start, samples in files]
                first = (skipped * rate + 500000) // 10**6
                runs[0] = runs[0][0] + (first * 10**9 + rate // 2) // rate, runs[0][1][first:]
                numbers, seconds, power = self.survey(interval, f"--start {skipped / 1e6:.6f}")
                expected = self.expect_rows(interval, rate, runs)
                self.assertEqual(numbers.tolist(), expected[0])
                np.testing.assert_allclose(seconds, expected[1], atol=1e-3)  # as the JSON keeps it
                np.testing.assert_allclose(power, expected[2], rtol=1e-4)

    def test_the_rows_hold_a_bangs_energy_wherever_it_falls_and_however_the_clock_drifts(self):
        for seed, random in self.rounds():
            rate = int(random.choice([1000, 1009, 4410, 8000, 11025]))
            interval = float(random.choice([0.1, 0.125, 0.2, 0.7, 1, 1, 4]))
            seconds_in_a_file = 10 + random.choice([0, 0.4, -0.4])
            samples = np.zeros(8 * round(seconds_in_a_file * rate))
            bang = np.round(random.uniform(-9000, 9000, rate // 100)) / 32768
            bang = np.ravel([bang, -bang], "F")
            samples[random.integers(9 * rate, 65 * rate) :][: len(bang)] = bang
            with self.subTest(seed=seed, rate=rate, interval=interval):
                self.write_site(rate, zip(range(0, 80, 10), np.split(samples, 8), strict=True))
                numbers, seconds, power = self.survey(interval)
                self.assertEqual(set(np.diff(numbers)), {1})
                # The JSON takes a last row that is a fraction of a sample off for a whole one.
                slack = 1e-3 if round(interval * 1000) * rate % 1000 else 1e-6
                self.assertAlmostEqual(seconds.sum(), len(samples) / rate, delta=slack)
                self.assertAlmostEqual(len(numbers) * interval, 80, delta=2 + interval)
                ratio = np.sum(power * seconds) / (np.sum(bang**2) / rate)
                self.assertAlmostEqual(10 * np.log10(ratio), 0, delta=0.01)

    def test_every_row_weighs_a_bang_alike_at_a_rate_that_eight_does_not_divide(self):
        for rate, seconds_in_a_file in (1050, 10), (1050, 10.4), (1050, 9.6), (11025, 10.4):
            with self.subTest(rate=rate, seconds_in_a_file=seconds_in_a_file):
                samples = np.zeros(8 * round(seconds_in_a_file * rate))
                samples[2 * rate : -2 * rate : 4 * rate + 17] = 0.5
                self.write_site(rate, zip(range(0, 80, 10), np.split(samples, 8), strict=True))
                _, seconds, power = self.survey(1, "remove-dc=false")
                heard = np.flatnonzero(power)
                firsts = heard[np.diff(heard, prepend=-9) > 1]
                energies = np.add.reduceat(power * seconds, firsts)
                np.testing.assert_allclose(10 * np.log10(energies * rate / 0.25), 0, atol=0.01)

    def test_every_row_is_right_where_no_hop_divides_the_interval(self):
        for rate, interval in (44100, 0.125), (11025, 0.1), (1009, 1), (1001, 0.1):
            with self.subTest(rate=rate, interval=interval):
                length = interval * rate
                places = np.round(length * (3 + 3.013 * np.arange(150))).astype(int)
                bangs = np.zeros(places[-1] + round(4 * length))
                bangs[places] = 0.5
                self.write_site(rate, [(0, bangs)])
                arguments = f"remove-dc=false fft-size={int(length)}"
                _, seconds, power = self.survey(interval, arguments)
                firsts = (places / length - 0.5).astype(int)
                energies = np.add.reduceat(power * seconds, firsts)
                np.testing.assert_allclose(10 * np.log10(energies * rate / 0.25), 0, atol=0.01)

                self.write_site(rate, [(0, tone(rate / 5, rate, len(bangs) / rate))])
                power = self.survey(interval, arguments)[2]
                np.testing.assert_allclose(10 * np.log10(power / 0.125), 0, atol=0.001)

    def test_rows_weigh_a_bang_alike_at_a_fractional_rate(self):
        samples = np.zeros(50000, "<f4")
        samples[1000:-1000:601] = 1
        samples.tofile(self.folder / "a.raw")
        self.command(
            "levels --interval 0.1 --raw-format rf32_le --sample-rate 1953.125 a.raw x.npy "
            "scaling=band log=none remove-dc=false fft-size=128"
        )
        power, about = self.load("x")
        self.assertEqual(about["runs"][0]["audio_seconds"], 0.1)
        firsts = (np.flatnonzero(samples) / 195.3125 - 0.5).astype(int)
        energies = np.add.reduceat(power.sum(axis=(1, 2)), firsts)
        np.testing.assert_allclose(10 * np.log10(energies * 195.3125), 0, atol=0.01)

    def test_remove_dc_takes_only_the_lowest_bins_of_a_one_sided_bang(self):
        samples = np.zeros(6 * 8000)
        samples[28000:28160] = 0.5
        self.write_site(8000, [(0, samples)])
        above = []
        for setting, loss in ("true", 160 / 4000), ("false", 0):
            _, seconds, power = self.survey(1, f"remove-dc={setting}")
            self.assertAlmostEqual(power @ seconds * 8000 / 40, 1 - loss, delta=1e-3)
            above.append(self.load("x")[0][..., 4:].sum())
        self.assertAlmostEqual(10 * np.log10(above[0] / above[1]), 0, delta=0.01)

    def test_a_bang_that_is_a_fifth_of_a_second_inside_stays_in_its_second(self):
        for offset in 0.2, 0.37, 0.5, 0.79:
            samples = np.zeros(6 * 8000)
            samples[round((3 + offset) * 8000) :][:80] = tone(1000, 8000, 0.01)
            self.write_site(8000, [(0, samples)])
            power = self.survey(1)[2]
            self.assertAlmostEqual(
                10 * np.log10(power[3] * 8000 / np.sum(samples**2)), 0, delta=0.1
            )

    def test_mirrored_ends_keep_a_bang_at_the_very_start(self):
        samples = np.zeros(5 * 8000)
        samples[160:240] = tone(1000, 8000, 0.01)
        self.write_site(8000, [(0, samples)])
        _, seconds, power = self.survey(1, "padding=kaldi")
        self.assertAlmostEqual(
            10 * np.log10(power @ seconds * 8000 / np.sum(samples**2)), 0, delta=0.01
        )

    def test_a_mirrored_end_keeps_a_bang_to_3_db_wherever_the_last_hop_is_cut(self):
        for cut, most in (0, 0.01), (62, 3.02), (90, 3.02):
            samples = np.zeros(5000 + cut)
            samples[-1] = 0.5
            self.write_site(1000, [(0, samples)])
            _, seconds, power = self.survey(1, "padding=kaldi remove-dc=false")
            self.assertAlmostEqual(10 * np.log10(power @ seconds * 4000), 0, delta=most)

    def test_quiet_noise_has_its_level_without_a_floor_being_set(self):
        noise = np.round(np.random.default_rng(1).normal(0, 10**-3.5 * 32768, 48000)) / 32768
        write_wav(self.folder / "a.wav", 48000, noise)
        self.command("features a.wav x.npy preset=welch log=db")
        self.assertAlmostEqual(np.median(self.load("x")[0]), -113.8, delta=0.1)


class Losses(Levels):
    def test_files_that_are_shorter_than_a_window_are_told_and_recorded(self):
        (self.folder / "site").mkdir()
        for minute, seconds in enumerate([3, 0.1, 0.2]):
            write_wav(
                self.folder / f"site/20240501_120{minute}00.wav",
                RATE,
                np.ones(int(seconds * RATE)) / 4,
            )
        said = self.command("levels site x.npy")
        (warning,) = self.load("x")[1]["warnings"]
        self.assertRegex(warning, "Of 3 .*, 2 had too few samples .* 300 ms")
        self.assertIn(warning, said)

        self.command("levels site x.npy padding=reflect remove-dc=false scaling=band log=none")
        np.testing.assert_allclose(self.load("x")[0].sum(axis=(1, 2)), [1 / 16] * 3, rtol=1e-5)

    def test_a_start_past_the_end_is_named_as_the_cause(self):
        write_wav(self.folder / "a.wav", RATE, np.zeros(3 * RATE))
        self.assertIn("starts after the audio's end", self.command("levels --start 9 a.wav x.npy"))

    def test_a_sample_that_is_not_finite_is_told_and_recorded(self):
        for value, place, settings, time in [
            (np.nan, 2500, "fft-size=100 hop-size=10", 2410),
            (np.nan, 5999, "fft-size=100 hop-size=10", 5900),
            (np.nan, 0, "fft-size=100 hop-size=10 output=complex", 0),
            (
                np.inf,
                2500,
                "fft-size=100 hop-size=25 mel-bands=8 log=db output-format=float16",
                2425,
            ),
            (np.nan, 2500, "fft-size=100 average-time=1e9", 2000),
        ]:
            samples = np.ones(6000, "<f4")
            samples[place] = value
            samples.tofile(self.folder / "a.raw")
            said = self.command(
                f"features --raw-format rf32_le --sample-rate {RATE} a.raw x.npy {settings}"
            )
            (warning,) = self.load("x")[1]["warnings"]
            self.assertRegex(warning, f"NaN.* starts {time} ms in")
            self.assertIn(warning, said)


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
                self.execute(PSD, "a.wav", "psd.npy", "0", "average-align=inside")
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

    def test_each_capture_has_its_own_frequencies(self):
        (self.folder / "in").mkdir()
        np.tile(np.exp(2j * np.pi * np.arange(16) / 16), 3000).astype("<c8").tofile(
            self.folder / "in/a.sigmf-data"
        )
        tunings = [100e6, 433e6, 100e6]
        captures = [
            {"core:sample_start": 16000 * i, "core:frequency": hz} for i, hz in enumerate(tunings)
        ]
        meta = {"global": {"core:datatype": "cf32_le", "core:sample_rate": 16000}}
        (self.folder / "in/a.sigmf-meta").write_text(json.dumps(meta | {"captures": captures}))
        (self.folder / "curve.csv").write_text("Hz,dB\n200e6,0\n300e6,-20\n")
        settings = "average=0 scaling=spectrum log=db calibration=curve.csv"
        for line, stem, expected in [
            ("features in/a.sigmf-meta x.npy", "x", tunings),
            ("features --start 1.5 in/a.sigmf-meta x.npy", "x", tunings[1:]),
            ("batch in out", "out/a.sigmf-meta", tunings),
        ]:
            self.assertIn("retuned", self.command(f"{line} {settings}"))
            spectra, about = self.load(stem)
            listed = [(about | run)["settings"]["center-frequency"] for run in about["runs"]]
            self.assertEqual(listed, expected)
            levels = [20 * (hz > 300e6) for hz in expected]
            np.testing.assert_allclose(spectra[:, 0].max(axis=1), levels, atol=0.01)
        self.assertIn("one header", self.command("levels in/a.sigmf-meta x.csv", status=1))
        self.assertEqual(len((self.folder / "x.csv").read_text().splitlines()), 2)


if __name__ == "__main__":
    unittest.main()
