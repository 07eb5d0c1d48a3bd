"""The broadband level in CSV and in load, against the mean square of the samples."""

import contextlib
import copy
import csv
import importlib.util
import io
import pickle
import re
import subprocess
import unittest
from pathlib import Path

import gpuspectrogram as gs
import numpy as np
from test_files import Files
from wav_files import write_wav

RATE = 8000


@unittest.skipUnless(importlib.util.find_spec("xarray"), "needs xarray")
class Broadband(Files):
    def setUp(self):
        """The first channel has two tones between bins, and the second is silent."""
        super().setUp()
        phases = 2 * np.pi * np.arange(2 * RATE) / RATE
        sound = 0.4 * np.sin(100.3 * phases) + 0.3 * np.sin(1000.6 * phases)
        self.source = self.folder / "samples.npy"
        np.save(self.source, np.stack([sound, 0 * sound], axis=1).astype("<f4"))

    def analyse(self, **settings):
        settings = {"fft_size": RATE, "backend": "cpu"} | settings
        return gs.from_file(self.source, sample_rate=RATE, as_xarray=True, **settings)

    def store(self, name, **settings):
        path, _ = self.write_noise("a.wav", 2 * RATE, rate=RATE)
        return self.command("levels", path, name, **{"fft_size": 500, "average": 1} | settings)

    def test_each_scaling_adds_up_to_the_mean_square(self):
        np.save(window := self.folder / "window.npy", 3 * np.kaiser(5000, 9))
        windows = {}, {"window": "flat-top"}, {"window": "kaiser", "window_size": 3000}
        for scaling in "density", "band", "spectrum", "full-scale":
            expected = 0.125 * (2 if scaling == "full-scale" else 1)
            for bands in "none", "octave", "third-octave", "millidecade":
                for shape in *windows, {"window_values": window}:
                    with self.subTest(scaling=scaling, bands=bands, **shape):
                        levels = self.analyse(scaling=scaling, bands=bands, **shape).broadband
                        self.assertEqual(levels.dims, ("time", "channel"))
                        np.testing.assert_allclose(levels[:, 0], expected, rtol=1e-4)
                        self.assertFalse(levels[:, 1].any())

    def test_it_has_the_form_of_the_values(self):
        decibels = 10 * np.log10(0.125)
        for settings, unit, expected, silence in [
            ({"log": "db"}, "dB", decibels, -300),
            ({"log": "db", "scaling": "full-scale"}, "dBFS", 10 * np.log10(0.25), -300),
            ({"log": "ln", "average": 0}, "ln(power)", np.log(0.125), np.log(1e-30)),
            ({"log": "log10"}, "log10(power)", decibels / 10, -30),
            ({"output": "magnitude"}, "magnitude", 0.125**0.5, 0),
            ({"output": "magnitude", "log": "db"}, "dB", decibels, -600),
            ({"log": "db", "log_floor": 1e-5}, "dB", decibels, -50),
            ({"log": "db", "log_floor": 1e-5, "log_floor_mode": "add"}, "dB", decibels, -50),
            ({"log": "db", "output_format": "float16", "log_floor": 2e-5}, "dB", decibels, -46.99),
            ({"log": "db", "min_frequency": 500}, "dB", 10 * np.log10(0.045), -300),
            # IEC 61672-1 has -19.1 dB at 100 Hz.
            ({"log": "db", "weighting": "a"}, "dB(A)", 10 * np.log10(0.045 + 0.08 / 81.3), -300),
        ]:
            with self.subTest(**settings):
                levels = self.analyse(**{"scaling": "density"} | settings).broadband
                self.assertEqual(levels.attrs["units"], unit)
                np.testing.assert_allclose(levels[0], [expected, silence], rtol=1e-3)

    def test_iq_and_what_is_not_a_number(self):
        np.save(self.source, np.r_[0.5 * np.exp(-1j * np.arange(900)), [np.nan] * 99].astype("<c8"))
        with self.assertWarnsRegex(UserWarning, "NaN"):
            levels = self.analyse(fft_size=333, hop_size=333, scaling="spectrum", log="db")
        np.testing.assert_allclose(levels.broadband[:, 0], [-6.0206, -6.0206, np.nan], atol=1e-3)

    def test_it_is_left_out_where_it_has_no_meaning(self):
        np.save(self.source, np.random.default_rng(1).uniform(-1, 1, (2 * RATE, 2)))
        for settings in [
            {"scaling": "none"},
            {"average": 2, "average_mode": "max"},
            {"output": "magnitude", "average": 2},
            {"output": "magnitude", "power_floor": 1e-9},
            {"mel_bands": 20},
            {"mel_bands": 20, "log": "db", "mfcc": 5},
            {"filterbank": np.ones((2, RATE // 2 + 1))},
            {"output": "complex", "scaling": "none"},
            {"output": "cross"},
            {"output": "coherence", "average": 0},
            {"clip_frames": 2},
        ]:
            with self.subTest(str(settings)[:60]):
                self.assertNotIn("broadband", self.analyse(**{"scaling": "band"} | settings).coords)
        self.assertNotIn("broadband", self.store("c.csv", scaling="none").read_text())

    def test_csv_has_it_last_and_opens_without_it(self):
        for more in {}, {"output_format": "float16"}:
            path = self.store("a.csv", scaling="density", log="db", **more)
            header, *lines = csv.reader(path.read_text().splitlines())
            self.assertEqual(header[-2:], ["4000", "broadband"])
            table, levels = np.array([line[4:] for line in lines], np.float32), gs.load(path)
            np.testing.assert_array_equal(levels.broadband.values.ravel(), table[:, -1])
            expected = 10 * np.log10(16 * np.sum(10 ** (table[:, :-1] / 10), axis=1))
            np.testing.assert_allclose(table[:, -1], expected, atol=1e-4)

        lines = [header, *lines]
        for text in (
            "\n".join(",".join(line[:-1]) for line in lines),
            "\r\n".join('"' + '";"'.join(line).replace(".", ",") + '";' for line in lines),
        ):
            path.write_text(text)
            self.assertTrue(gs.load(path).identical(levels))
        del lines[2][9]
        path.write_text("\n".join(map(",".join, lines)))
        self.assertRaisesRegex(ValueError, "line 3 must hold .* 252 numbers", gs.load, path)

    def test_the_guides_l10_and_l90(self):
        """A tone at 1 kHz is at 80 dB for a fifth of the time, at 50 dB as long, and else at 60."""
        guide = (Path(__file__).parents[2] / "docs/measuring.md").read_text("utf-8")
        command = re.search(r"^gpuspectrogram levels --interval 1 .*?[^\\]$", guide, re.M | re.S)[0]
        code = next(
            b for b in re.findall(r"^```python\n(.*?)^```", guide, re.M | re.S) if "L10" in b
        )
        levels = np.repeat([50, 60, 80, 60], np.array([10, 10, 10, 20]) * RATE)
        tone = 2**0.5 * np.sin(np.pi / 4 * np.arange(len(levels))) * 10 ** (levels / 20 - 6)
        write_wav(self.folder / "street.wav", RATE, (tone * 2**31).astype("<i4"))
        subprocess.run(command, shell=True, cwd=self.folder, check=True, capture_output=True)
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(io.StringIO()) as said:
            exec(code, {})
        self.assertEqual(said.getvalue(), "L10 80.0, L90 50.0 and Leq 73.1 dB(A)\n")

    def test_a_mapped_result_gives_it_on_demand(self):
        for name in "b.npy", "b.csv":
            path = self.store(name, scaling="band", bands="octave", min_frequency=100)
            whole, mapped = gs.load(path), gs.load(path, memory_map=True)
            self.assertFalse(mapped.broadband.variable._in_memory)
            picked = mapped.broadband[[7, 2], 1]
            np.testing.assert_array_equal(picked, whole.broadband[[7, 2], 1])
            for other in copy.deepcopy(mapped), pickle.loads(pickle.dumps(mapped)):
                self.assertTrue(other.identical(whole))


if __name__ == "__main__":
    unittest.main()
