"""Analyzers at any rate, and the times of their frames."""

import importlib.util
import pickle
import tempfile
import unittest
from fractions import Fraction
from pathlib import Path

import gpuspectrogram as gs
import numpy as np
from arrays import SMALL, Case, noise, power

RATES = list(map(Fraction, ["1953.125", "0.5", "1/3", "1e-5", "2.5e9", "1e-15", "1e15"]))
WINDOW_ENERGY = 128 * 3 / 8


class Rates(Case):
    def test_densities_frequencies_and_times(self):
        x = noise(2, 900)
        sides = np.r_[1, np.full(63, 2), 1]
        for exact in RATES:
            rate = float(exact)
            with self.subTest(rate):
                made = gs.Analyzer(rate, **SMALL, scaling="density")
                analyzer = pickle.loads(pickle.dumps(made))
                self.assert_close(analyzer(x), power(x) * sides / (rate * WINDOW_ENERGY))
                self.assertEqual((analyzer.sample_rate, analyzer.settings["rate"]), (rate, rate))
                np.testing.assert_allclose(analyzer.frequencies, np.arange(65) * rate / 128, 1e-15)
                times = [float((64 + 40 * frame) / exact) for frame in range(20)]
                np.testing.assert_allclose(analyzer.times(20), times, 2e-16)
                self.assert_close(analyzer.stream().push(x), analyzer(x))
                transform = gs.Analyzer(rate, **SMALL, output="complex", padding="reflect")
                self.assert_close(transform.inverse(transform(x), 900), x)

    def test_a_range_of_frequencies_at_ten_gigahertz(self):
        analyzer = gs.Analyzer(12.8e9, **SMALL, min_frequency=3e9, max_frequency=5e9)
        np.testing.assert_array_equal(analyzer.frequencies, np.arange(30, 51) * 1e8)
        self.assert_close(analyzer(noise(900)), power(noise(900))[:, 30:51])
        self.assertEqual(gs.Analyzer(12.8e9, max_frequency=None).frequencies[-1], 6.4e9)

    def test_mel_bands_and_weighting_follow_the_rate(self):
        """A whole rate with as many more bins has the same ones, and so the same tables."""
        x = np.zeros(2048, "float32")
        x[128] = 1
        for settings in (
            {"mel_bands": 12, "max_frequency": 900},
            {"bands": "octave", "scaling": "density", "min_frequency": 60, "max_frequency": 500},
            {"weighting": "a", "max_frequency": 900},
        ):
            flat = settings | {"window": "rectangular"}
            ours = gs.Analyzer(1953.125, fft_size=256, **flat)
            whole = gs.Analyzer(15625, fft_size=2048, **flat)
            np.testing.assert_allclose(ours.frequencies, whole.frequencies, 1e-12)
            scale = 64 if "scaling" in settings else 1
            self.assert_close(ours(x[:256]), whole(x) * scale)

    def test_intervals_start_at_their_nearest_sample(self):
        x = noise(3000)
        frames = power(x, fft_size=8, hop_size=1)
        for exact in RATES[:5]:
            interval = round(Fraction(7730, 100) / exact * 10**9)
            edges = [int(n * interval * exact / 10**9 + Fraction(1, 2)) for n in range(45)]
            rows = np.searchsorted(edges, 4 + np.arange(len(frames)), "right") - 1
            expected = np.array([frames[rows == row].mean(axis=0) for row in range(rows[-1] + 1)])
            analyzer = gs.Analyzer(float(exact), fft_size=8, hop_size=1, average_time=interval)
            with self.subTest(float(exact)):
                self.assert_close(analyzer(x), expected)
                self.assert_close(analyzer(x[None], lengths=[3000])[0][0], expected)
                stream = analyzer.stream()
                pieces = [*map(stream.push, np.array_split(x, 7)), stream.finish()]
                self.assert_close(np.concatenate(pieces), expected)

    def test_only_intervals_are_limited_to_73_years(self):
        x = noise(200_000)
        self.assertEqual(gs.compute(x, 1e-5, **SMALL).shape, (4997, 65))
        analyzer = gs.Analyzer(1e-5, **SMALL, average_time=8 * 10**15)
        self.assertRaisesRegex(ValueError, "73 years", analyzer, x)
        stream = analyzer.stream()
        stream.push(x[:20_000])
        self.assertRaisesRegex(ValueError, "73 years", stream.push, x[:4000])

    def test_any_rate_is_resampled(self):
        for rate, to in (1953.125, 1000), (1000, 1953.125), (1 / 3, 0.1), (1000 * np.pi, 2500):
            with self.subTest(rate=rate, to=to):
                x = np.sin(2 * np.pi * np.arange(20_000) * (to / 8 / rate))
                z = gs.compute(x, rate, rate=to, fft_size=64, hop_size=64, output="complex")
                np.testing.assert_allclose(z[5:-5, 8], -16j, atol=2e-4)
        self.assertRaisesRegex(ValueError, "0.5 Hz cannot be resampled", gs.Analyzer, 0.5, rate=8e3)

    def test_a_rate_that_is_whole_but_for_rounding_needs_no_resampler(self):
        analyzer = gs.Analyzer(1 / 1e-5, rate=100_000, resampler="none", **SMALL)
        self.assertNotEqual(analyzer.sample_rate, 100_000)
        self.assert_close(analyzer(noise(900)), power(noise(900)))

    @unittest.skipUnless(importlib.util.find_spec("xarray"), "needs xarray")
    def test_files_and_their_coordinates(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "20240501_000000.raw")
        x = noise(9000)
        x.tofile(path)
        for exact in RATES[:5]:
            with self.subTest(float(exact)):
                reading = {"raw_format": "rf32_le", "sample_rate": float(exact)}
                self.assert_close(gs.from_file(path, **reading, **SMALL)[0], power(x))
                y = gs.from_file(path, **reading, hop_size=41, as_xarray=True)
                offsets = [round(frame * 41 * 10**9 / exact) for frame in range(len(y))]
                utc = np.datetime64("2024-05-01", "ns") + np.array(offsets, "m8[ns]")
                np.testing.assert_array_equal(y.time, utc)
                np.testing.assert_allclose(y.elapsed, np.arange(len(y)) * float(41 / exact), 1e-14)
                np.testing.assert_allclose(y.frequency, np.arange(513) * float(exact) / 1024, 1e-14)


class Times(Case):
    def test_a_click_is_loudest_in_the_frame_of_its_time(self):
        for settings in [
            *({"padding": each} for each in ("none", "zero", "kaldi", "vocoder", "causal")),
            {"window_size": 51, "window_symmetric": True, "window_align": "left"},
            {"window_size": 50},
            {"rate": 500},
            {"average": 3},
        ]:
            with self.subTest(settings):
                analyzer = gs.Analyzer(1000, **SMALL, **settings)
                x = np.zeros(3000, "float32")
                x[round(analyzer.times(10)[9] * 1000)] = 1
                energy = analyzer(x).sum(axis=-1)
                self.assertEqual(energy.argmax(), 9)
                self.assertAlmostEqual(energy[8] / energy[9], energy[10] / energy[9], 4)

    def test_an_interval_has_its_centre(self):
        times = gs.Analyzer(1000, **SMALL, average_time=2 * 10**9).times(3)
        np.testing.assert_array_equal(times, [1, 3, 5])

    def test_what_has_no_times_is_refused(self):
        analyzer = gs.Analyzer(1000)
        self.assertEqual(analyzer.times(np.int64(0)).shape, (0,))
        self.assertRaisesRegex(ValueError, "-1 frames", analyzer.times, -1)
        self.assertRaisesRegex(TypeError, "their number", analyzer.times, [1, 2])
        self.assertRaisesRegex(ValueError, "average=0", gs.Analyzer(1000, average=0).times, 1)


if __name__ == "__main__":
    unittest.main()
