"""The package on JAX's arrays. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import os
import unittest

import gpuspectrogram as gs
import numpy as np
from arrays import RATE, SMALL, ArrayCases, Case, noise, power, skip_without_gpu

# Other tests share the card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

try:
    import jax
except ImportError:
    skip_without_gpu("JAX is not installed")

PLATFORM = "cpu" if os.environ.get("GPUSPECTROGRAM_TEST_DEVICE") == "cpu" else "gpu"


class Jax(ArrayCases, Case):
    has_float64 = False

    def put(self, array):
        return jax.device_put(array, jax.devices(PLATFORM)[0])

    def get(self, array):
        self.assertEqual(array.device.platform, PLATFORM)
        return np.asarray(array)

    def test_inside_jit_and_vmap(self):
        x = noise(3, 900)
        for size in 128, 150:
            analyzer = gs.Analyzer(RATE, fft_size=size, hop_size=40)
            for transform in jax.jit, jax.vmap:
                y = transform(lambda x, analyzer=analyzer: analyzer(x * 2) + 1)(self.put(x))
                self.assert_close(self.get(y), power(x * 2, fft_size=size) + 1)

    def test_a_gradient_is_refused(self):
        x = self.put(noise(900))
        with self.assertRaisesRegex(RuntimeError, "no gradients"):
            jax.grad(lambda x: gs.compute(x, RATE, **SMALL).sum())(x)
        slope = jax.grad(lambda gain: (gain * gs.compute(x, RATE, **SMALL)).sum())(1.0)
        self.assert_close(np.asarray(slope), power(noise(900)).sum())

    def test_an_array_on_the_host_stays_there(self):
        y = gs.compute(jax.device_put(noise(900), jax.devices("cpu")[0]), RATE, **SMALL)
        self.assertEqual(y.device.platform, "cpu")
        self.assert_close(np.asarray(y), power(noise(900)))


if __name__ == "__main__":
    if PLATFORM == "gpu" and jax.default_backend() != "gpu":
        skip_without_gpu("JAX sees no GPU")
    unittest.main()
