"""gpuspectrogram.signal on NumPy's arrays."""

import contextlib
import inspect
import re
import tempfile
import tracemalloc
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from gpuspectrogram import _signal_spectra, signal
from gpuspectrogram._core import Core, _engine
from gpuspectrogram._libraries import NUMPY
from signal_cases import SignalCases, noise, scipy


def measure_peak(function, *arrays, **keywords):
    """The most bytes that NumPy holds during the call, beside its results."""
    function(*(x[..., :3000] for x in arrays), **keywords)
    tracemalloc.start()
    try:
        results = function(*arrays, **keywords)
        return tracemalloc.get_traced_memory()[1] - sum(each.nbytes for each in results)
    finally:
        tracemalloc.stop()


class Numpy(SignalCases, unittest.TestCase):
    def put(self, array):
        return array

    def get(self, array):
        self.assertIs(type(array), np.ndarray)
        return array

    def test_signatures(self):
        def describe(function):
            parameters = inspect.signature(function).parameters.values()
            return [(p.name, p.kind, str(p.default).replace("_periodic", "")) for p in parameters]

        for name in signal.__all__:
            self.assertEqual(*(describe(getattr(each, name)) for each in (signal, scipy.signal)))

    def test_what_we_cannot_do_is_refused_by_name(self):
        x = noise(1000)
        for word, refused in {
            "median": lambda: signal.welch(x, average="median"),
            "detrend": lambda: signal.spectrogram(x, detrend=lambda a: a),
            "complex window": lambda: signal.stft(x, window=np.ones(256, complex)),
            "nfft=2000000": lambda: signal.csd(x, -x, nfft=2_000_000),
            "nperseg=2000000": lambda: signal.periodogram(np.zeros(2_000_000)),
            "noverlap": lambda: signal.istft(signal.stft(x)[-1], noverlap=-1),
        }.items():
            self.assertRaisesRegex(NotImplementedError, word, refused)

    def test_wrong_arguments(self):
        x = noise(1000)
        for word, keywords in {
            "fs": {"fs": 0},
            "Trend": {"detrend": "square"},
            "scaling": {"scaling": "power"},
            "window": {"window": "absent"},
            "finite": {"window": np.full(256, np.nan)},
            "sums to zero": {"window": np.tile([1, -1], 128), "scaling": "spectrum"},
            "nperseg": {"nperseg": -1},
            "noverlap": {"noverlap": 256},
            "nfft": {"nfft": 255},
        }.items():
            for function in signal.spectrogram, signal.stft, signal.welch:
                self.assertRaisesRegex(ValueError, word, function, x, **keywords)
        self.assertRaises(IndexError, signal.welch, x, axis=1)
        self.assertRaisesRegex(ValueError, "masked", signal.welch, np.ma.masked_less(x, 0))
        self.assertRaisesRegex(TypeError, "numbers", signal.welch, ["a", "b"])

    def test_lists_and_unusual_storage(self):
        x = (1000 * noise(1000)).astype("i2")
        unaligned = np.frombuffer(b"\0" + x.astype("f4").tobytes(), "f4", offset=1)
        for given in x.tolist(), x.astype(">i2"), x.astype(">f8"), x.astype("g"), unaligned:
            for name in "welch", "stft":
                actual = getattr(signal, name)(given)[-1]
                expected = getattr(scipy.signal, name)(np.asarray(given))[-1]
                self.assertEqual(actual.dtype, expected.dtype)
                self.assert_near(actual, expected, 0)

    def test_windows(self):
        x, window = noise(1000), np.hanning(256)
        self.check("welch", x, window=("general_cosine", [1, 0.5]))
        self.assert_near(signal.welch(x, window="hann_symmetric")[1], signal.welch(x, 1, window)[1])
        window[:100] = 1e20
        self.check("welch", x, window=window)

    def test_memory_maps_are_not_copied(self):
        self.use_small_tiles(1 << 14)
        for dtype in "f4", "f8", ">i2", "u1", "c16":
            with self.subTest(dtype), tempfile.TemporaryFile() as file:
                x = np.memmap(file, dtype, "w+", shape=(2, 1 << 20))
                x[0], x[1] = np.abs(30 * noise(2, 1 << 20))
                keywords = {"return_onesided": dtype != "c16"}
                peaks = [
                    measure_peak(signal.spectrogram, x, **keywords),
                    measure_peak(signal.spectrogram, x[0, ::-1], mode="phase", **keywords),
                    measure_peak(signal.stft, x, boundary="odd", **keywords),
                    measure_peak(signal.welch, x, detrend=False),
                    measure_peak(signal.coherence, x[0], x[1, ::-1]),
                    measure_peak(signal.istft, x[0].reshape(16, -1)),
                ]
                self.assertLess(max(peaks), 1 << 20, peaks)

    def test_common_calls_copy_nothing(self):
        x, y = (noise(1 << 18, seed=seed).astype("f4") for seed in range(2))
        peaks = [measure_peak(f, x) for f in (signal.spectrogram, signal.stft, signal.welch)]
        peaks += [measure_peak(signal.csd, x, y), measure_peak(signal.csd, y, x)]
        self.assertLess(max(peaks), x.nbytes / 10, peaks)

    def test_the_readmes_changed_import(self):
        readme = (Path(__file__).resolve().parents[2] / "README.md").read_text()
        example = re.search(r"^from gpuspectrogram import signal.*?(?=^```)", readme, re.M | re.S)
        x, names = noise(9000), {"np": np}
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            np.save("run.npy", x)
            exec(example[0], names)
        self.assert_near(names["density"], scipy.signal.welch(x, 1953.125, nperseg=4096)[1])

    def test_threads_with_more_settings_than_are_kept(self):
        x = noise(2000)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda size: self.check("welch", x, nperseg=size), range(20, 100)))
        self.assertLessEqual(_signal_spectra.find_core.cache_info().currsize, 16)


class OnDouble(SignalCases, unittest.TestCase):
    """Under on_double.py, arrays that travel as capsules lie on the GPU."""

    put, get, rounds = Numpy.put, Numpy.get, Numpy.rounds // 2

    def setUp(self):
        self.enterContext(mock.patch.object(NUMPY, "export", lambda x: x.__dlpack__()))

    def test_the_kernels_do_the_work(self):
        core = Core(1, {"fft_size": b"64", "hop_size": b"64"})
        core.run_in_place(NUMPY, noise(64), -1, np.empty(33, "f4"))
        self.assertEqual(_engine.get_backend(core.handle), "fused")


if __name__ == "__main__":
    unittest.main(defaultTest="Numpy")
