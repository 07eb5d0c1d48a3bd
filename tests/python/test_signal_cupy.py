"""gpuspectrogram.signal on CuPy's arrays."""

import unittest
from unittest import mock

import numpy as np
from gpuspectrogram import _signal_windows, signal
from signal_cases import SignalCases, noise, scipy
from test_cupy import STALL, cupy, skip_without_gpu


class Cupy(SignalCases, unittest.TestCase):
    # CuPy compiles its kernels anew for each type and number of axes.
    rounds = SignalCases.rounds // 3

    def put(self, array):
        return cupy.asarray(array)

    def get(self, array):
        self.assertIsInstance(array, cupy.ndarray)
        return array.get()

    def test_float32_and_integers_do_not_wait(self):
        for dtype in "f4", "i2", "i4":
            x, y = (self.put((1000 * noise(9000, seed=seed)).astype(dtype)) for seed in range(2))

            def analyse(x=x, y=y):
                z = signal.stft(x, boundary="odd")[-1]
                return signal.spectrogram(x), signal.coherence(x, y), signal.istft(z)

            cupy.cuda.Device().synchronize()
            with self.subTest(dtype), cupy.cuda.Stream(non_blocking=True) as stream:
                analyse()
                cupy.RawKernel(STALL, "stall")((1,), (1,), ())
                results = analyse()
                self.assertFalse(stream.done)
                self.assert_near(self.get(results[-1][-1])[:9000], x.get())

    def test_long_signals_in_little_memory(self):
        """These lie more than 4 GB apart, and are several tiles long."""
        period = noise(2, 7 * 128 * 8)
        for dtype, size in ("f4", 1), ("f8", 1e-21):
            room = cupy.empty((2, (5 << 30) // np.dtype(dtype).itemsize), dtype)
            room[:, : 14000 * period.shape[1]] = cupy.tile(self.put(size * period), (1, 14000))
            x, y = room[:, : 14000 * period.shape[1]]
            short = np.tile(size * period, 2)[:, : period.shape[1] + 128]
            pool = cupy.cuda.MemoryPool()
            with self.subTest(dtype), cupy.cuda.using_allocator(pool.malloc):
                self.assert_near(
                    signal.coherence(y, x)[-1].get(), scipy.signal.coherence(*short)[-1], -1, 1e-3
                )
                self.assert_near(
                    signal.welch(x)[-1].get(), scipy.signal.welch(short[0])[-1], -1, 1e-3
                )
                power = signal.spectrogram(y)[-1]
                self.assertLess(pool.total_bytes(), power.nbytes + (300 << 20))
                start = 224 * (power.shape[1] - 50)
                expected = scipy.signal.spectrogram(y[start:].get().astype("f8"))[-1]
                self.assert_near(power[:, -50:].get(), expected, 0)
            del room, x, y, power
            cupy.get_default_memory_pool().free_all_blocks()

    def test_other_arguments_may_lie_elsewhere(self):
        x, y, window = noise(1000), noise(1000, seed=1), np.hanning(64)
        actual = signal.csd(x, self.put(y), window=self.put(window))[-1]
        self.assert_near(self.get(actual), scipy.signal.csd(x, y, window=window)[-1])

    def test_named_windows_without_scipy(self):
        x = noise(1000)
        expected = scipy.signal.spectrogram(x)[-1]
        _signal_windows._find_by_name.cache_clear()
        with mock.patch.object(_signal_windows, "find_spec", return_value=None) as find_spec:
            self.assert_near(self.ours("spectrogram", x), expected, 0)
        find_spec.assert_called_once_with("scipy")


if __name__ == "__main__":
    if not cupy.cuda.is_available():
        skip_without_gpu("CuPy sees no GPU")
    unittest.main()
