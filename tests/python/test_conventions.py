"""What to_netcdf saves passes the CF checker, but for dB as a unit, and loses nothing."""

import json
import re
import unittest
import warnings

import gpuspectrogram as gs
import numpy as np
import xarray
from compliance_checker.runner import CheckSuite
from test_files import RELEASE, Files

DECIBELS = re.compile(r'units for \w+, "dB[^"]*" are not recognized by UDUNITS')


class Conventions(Files):
    @classmethod
    def setUpClass(cls):
        cls.suite = CheckSuite()
        cls.suite.load_all_available_checkers()

    def find_faults(self, path):
        """Even the checker's mildest remarks count."""
        with self.suite.load_dataset(str(path)) as dataset, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results, errors = self.suite.run_all(dataset, ["cf:1.8"])["cf:1.8"]
        self.assertEqual(errors, {})
        failed = [result for result in results if result.value[0] < result.value[1]]
        said = [text for result in failed for text in result.msgs]
        return [text for text in said if not DECIBELS.fullmatch(text)]

    def check(self, result, **keywords):
        before = result.copy()
        result.to_netcdf(path := self.folder / "saved.nc", **keywords)
        xarray.testing.assert_identical(result, before)
        self.assertEqual(self.find_faults(path), [])
        saved = xarray.load_dataarray(path, decode_timedelta=False)
        values = saved.values @ [1, 1j] if "part" in saved.dims else saved.values
        np.testing.assert_array_equal(values, result.values)
        self.assertEqual(len(saved.coords), len(result.coords))
        return saved

    def test_the_checker_finds_faults_in_what_xarray_alone_saves(self):
        result = gs.from_file(self.write_noise("a.wav", 2000)[0], as_xarray=True)
        result.to_dataset().to_netcdf(self.folder / "plain.nc")
        self.assertGreater(len(self.find_faults(self.folder / "plain.nc")), 3)

    def test_every_kind_of_result(self):
        for source in "a.wav", "20240501_120000.wav":
            path, _ = self.write_noise(source, 3000)
            for settings in [
                {},
                {"scaling": "density"},
                {"scaling": "density", "output": "magnitude"},
                {"scaling": "full-scale", "log": "ln", "average": 0},
                {"scaling": "band", "log": "db", "weighting": "a", "unit_reference": "20 µPa"},
                {"scaling": "density", "log": "db", "bands": "octave", "min_frequency": 200},
                {"average_time": 10**8, "average_mode": "max", "channel_mode": "mix"},
                {"mel_bands": 8, "log": "db", "output_format": "float16"},
                {"mel_bands": 8, "log": "ln", "mfcc": 4},
                {"filterbank": np.ones((2, 129))},
                {"clip_frames": 5, "clip_layout": "bins-frames"},
                {"input": "iq", "center_frequency": 1e8},
                {"output": "complex"},
                {"output": "cross", "scaling": "density", "average": 4},
                {"output": "coherence", "average": 4},
            ]:
                with self.subTest(source=source, settings=str(settings)[:90]):
                    self.check(gs.from_file(path, as_xarray=True, fft_size=256, **settings))

    def test_stored_results_and_selections(self):
        self.write_noise("f/20240501_235920.wav", 70_000, 1, rate=1000)
        self.write_noise("f/20240502_000500.wav", 10_000, 1, rate=1000)
        for name in "a.npy", "b.csv":
            levels = gs.load(self.command("levels", self.folder / "f", name), memory_map=True)
            saved = self.check(levels)
        self.assertEqual(saved.dims, levels.dims)
        np.testing.assert_array_equal(saved.time, levels.time)
        np.testing.assert_array_equal(saved.broadband, levels.broadband)
        self.check(levels, format="NETCDF3_CLASSIC")
        self.check(levels.isel(channel=0).sel(frequency=slice(10, 20)))
        self.check(levels.median("time", keep_attrs=True))
        self.assertEqual(self.check(levels[[0, 0, 1]]).dims[0], "row")
        for path in sorted(RELEASE.rglob("*.npy")):
            with self.subTest(path.name):
                self.check(gs.load(path))

    def test_what_is_worked_out_from_a_result(self):
        self.write_noise("f/20240501_120000.wav", 200_000, 1, rate=1000)
        levels = gs.load(self.command("levels", self.folder / "f", "a.npy"))[..., :9]
        for index, derived in enumerate([
            levels.astype(float),
            levels.where(levels > -40).fillna(0).clip(-50),
            10 * np.log10((10 ** (levels / 10)).mean("time")),
            levels.idxmax("frequency"),
            levels.resample(time="2min").max(),
        ]):  # fmt: skip
            with self.subTest(index):
                self.check(derived)
        levels.broadband.to_netcdf(path := self.folder / "broadband.nc")
        self.assertEqual(self.find_faults(path), [])
        np.testing.assert_array_equal(xarray.load_dataarray(path), levels.broadband)

    def test_complex_values_stay_whole_if_asked(self):
        result = gs.from_file(self.write_noise("a.wav", 2000)[0], as_xarray=True, output="complex")
        result.to_netcdf(path := self.folder / "saved.nc", auto_complex=True)
        np.testing.assert_array_equal(xarray.load_dataarray(path, auto_complex=True), result)

    def test_a_retuned_radio(self):
        np.ones(4000, "<c8").tofile(self.folder / "a.sigmf-data")
        captures = [{"core:sample_start": 2000 * i, "core:frequency": 1e8 + i} for i in (0, 1)]
        meta = {"global": {"core:datatype": "cf32_le", "core:sample_rate": 16000}}
        (path := self.folder / "a.sigmf-meta").write_text(json.dumps(meta | {"captures": captures}))
        with self.assertWarnsRegex(UserWarning, "retuned"):
            result = gs.from_file(path, as_xarray=True, scaling="density")
        self.assertIn("center_frequency", self.check(result).coords)

    def test_results_without_rows_or_times(self):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.check(gs.from_file(self.write_noise("a.wav", 9)[0], as_xarray=True))
        path = self.command("features", self.write_noise("a.wav", 2000)[0], "a.npy")
        about = json.loads(path.with_suffix(".json").read_text())
        about["runs"][0] |= {"start_time": None, "start_time_ns": None}
        path.with_suffix(".json").write_text(json.dumps(about))
        self.assertEqual(self.check(gs.load(path)).dims[0], "row")


if __name__ == "__main__":
    unittest.main()
