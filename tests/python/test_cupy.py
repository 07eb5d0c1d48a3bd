"""The package on CuPy's arrays."""

import unittest

import gpuspectrogram as gs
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


if __name__ == "__main__":
    if not cupy.cuda.is_available():
        skip_without_gpu("CuPy sees no GPU")
    unittest.main()
