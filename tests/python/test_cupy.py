"""The package on CuPy's arrays."""

import unittest

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, ArrayCases, Case, noise, on_cpu, power, skip_without_gpu

try:
    import cupy
except ImportError:
    skip_without_gpu("CuPy is not installed")

STALL = """extern "C" __global__ void stall () {
  for (long long start = clock64 (); clock64 () - start < 400000000;) {}
}"""


class Cupy(ArrayCases, Case):
    def put(self, array):
        return cupy.asarray(array)

    def get(self, array):
        self.assertIsInstance(array, cupy.ndarray)
        return array.get()

    def test_negative_strides(self):
        x = noise(3, 900)
        for view in (lambda a: a[::-1]), (lambda a: a[::-1, ::-1]):
            self.assert_close(
                self.get(gs.compute(view(self.put(x)), RATE, **SMALL)), power(view(x))
            )

    def test_works_on_the_current_stream_and_does_not_wait(self):
        settings = MEL | {"fft_size": 150}
        analyzer, source = gs.Analyzer(RATE, **settings), self.put(noise(4, 3000))
        for stream in (
            cupy.cuda.Stream(non_blocking=True),
            cupy.cuda.Stream.null,
            cupy.cuda.Stream.ptds,
        ):
            cupy.cuda.Device().synchronize()
            with self.subTest(stream), stream:
                x = cupy.zeros_like(source)
                analyzer(x)
                cupy.RawKernel(STALL, "stall")((1,), (1,), ())
                x.data.copy_from_device_async(source.data, x.nbytes, stream)
                y = analyzer(x)
                self.assertFalse(stream.done)
                self.assert_close(self.get(y), on_cpu(noise(4, 3000), **settings), 1e-4)

    def test_cuda_graph(self):
        analyzer, x = gs.Analyzer(RATE, **SMALL), self.put(noise(4, 3000))
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            analyzer(x)
            stream.begin_capture()
            y = analyzer(x)
            graph = stream.end_capture()
            x.set(noise(4, 3000, seed=1), stream)
            graph.launch(stream)
            self.assert_close(self.get(y), power(noise(4, 3000, seed=1)))

    def test_a_graph_leaves_later_arrays_alone(self):
        # Each of these needs a workspace. The reversed samples need a packed copy too.
        for settings in {"fft_size": 151}, {"rate": 11025}, {"clip_frames": 9}, {"mfcc": 4}:
            analyzer, x = gs.Analyzer(RATE, **MEL | settings), self.put(noise(4, 3000))
            lengths = self.put(np.array([3000, 5, 1000, 2000], "int32"))
            cupy.cuda.Device().synchronize()
            with self.subTest(settings), cupy.cuda.Stream(non_blocking=True) as stream:
                analyzer(x[:, ::-1], lengths=lengths)
                stream.begin_capture()
                y, frames = analyzer(x[:, ::-1], lengths=lengths)
                graph = stream.end_capture()
                later = [cupy.full(1 << bits, 7, "uint8") for bits in 3 * list(range(25, 4, -1))]
                for each in [700, 3000, 0, 1], [3000, 2999, 1500, 800]:
                    lengths.set(np.array(each, "int32"), stream)
                    graph.launch(stream)
                    expected, counts = gs.compute(
                        noise(4, 3000)[:, ::-1], RATE, lengths=each, **MEL | settings, backend="cpu"
                    )
                    self.assertEqual(self.get(frames).tolist(), counts.tolist())
                    self.assert_close(self.get(y)[[0, 1]], expected[[0, 1]], 1e-3)
                self.assertTrue(all(bool((array == 7).all()) for array in later))


if __name__ == "__main__":
    if not cupy.cuda.is_available():
        skip_without_gpu("CuPy sees no GPU")
    unittest.main()
