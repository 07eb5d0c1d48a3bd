"""The package on JAX's arrays. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import functools
import gc
import math
import os
import unittest
from unittest import mock

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, ArrayCases, Case, noise, on_cpu, power, skip_without_gpu

# Other tests share the card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ["JAX_NUM_CPU_DEVICES"] = "4"

try:
    import jax
    from jax.sharding import AxisType, Mesh, NamedSharding
    from jax.sharding import PartitionSpec as P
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

    def test_new_lengths_compile_nothing(self):
        analyzer, x = gs.Analyzer(RATE, **MEL), noise(3, 900)
        compilations = []
        jax.monitoring.register_event_duration_secs_listener(
            lambda event, *_, **__: "compile" in event and compilations.append(event)
        )

        def plain(x, lengths):
            return analyzer(x, lengths=lengths)

        for call in plain, jax.jit(plain), jax.vmap(plain):
            for index, lengths in enumerate([[900, 1, 300], [0, 899, 500], [77, 78, 900]]):
                compilations.clear()
                y, frames = call(self.put(x), self.put(np.array(lengths)))
                self.assertEqual(bool(compilations), index == 0)
                expected, counts = on_cpu(x, lengths=lengths, **MEL)
                self.assert_close(self.get(y), expected, 1e-4)
                self.assertEqual(frames.tolist(), counts.tolist())

    def test_an_offset_goes_round_the_resampler(self):
        with jax.enable_x64():
            super().test_an_offset_goes_round_the_resampler()

    def test_an_offset_is_resampled_alike_however_it_is_cut(self):
        # JAX's chunks pass through host memory, where auto may choose the other back end.
        with jax.enable_x64():
            super().test_an_offset_is_resampled_alike_however_it_is_cut(PLATFORM)

    def test_traced_lengths_are_checked(self):
        call = jax.jit(lambda x, lengths: gs.compute(x, RATE, lengths=lengths, **SMALL)[0])
        for lengths, message in ([901, 5], "each row has 900"), ([1, 2, 3], "lengths has shape"):
            with self.assertRaisesRegex(Exception, message):
                call(self.put(noise(2, 900)), np.array(lengths)).block_until_ready()

    def test_a_setting_refuses_a_gradient_and_one_may_pass_by(self):
        x = self.put(noise(900))
        with self.assertRaises(jax.errors.ConcretizationTypeError):
            jax.grad(lambda gain: gs.compute(x, RATE, input_gain=gain).sum())(1.0)
        slope = jax.grad(lambda gain: (gain * gs.compute(x, RATE, **SMALL)).sum())(1.0)
        self.assert_close(np.asarray(slope), power(noise(900)).sum())

    def test_only_the_latest_analyzers_are_kept(self):
        def count_cores():
            gc.collect()
            return sum(type(each) is gs._core.Core for each in gc.get_objects())

        def use_new_analyzer():
            analyzer = gs.Analyzer(RATE, **SMALL)
            jax.block_until_ready(jax.vmap(lambda x, n: analyzer(x, lengths=n))(x, lengths))

        x, lengths = self.put(noise(1, 200)), self.put(np.array([150]))
        use_new_analyzer()
        # A smaller cache fills sooner.
        small = functools.lru_cache(maxsize=3)(gs._jax._compile.__wrapped__)
        with mock.patch.object(gs._jax, "_compile", small):
            before = count_cores()
            for _ in range(8):
                use_new_analyzer()
            self.assertLessEqual(count_cores() - before, 3)

    def test_an_array_on_the_host_stays_there(self):
        y = gs.compute(jax.device_put(noise(900), jax.devices("cpu")[0]), RATE, **SMALL)
        self.assertEqual(y.device.platform, "cpu")
        self.assert_close(np.asarray(y), power(noise(900)))


class Sharded(Case):
    """On four devices of the host."""

    def count_rows(self, call, *arguments):
        """Returns the result, and the rows of each of the engine's runs."""
        rows, run = [], gs._engine.run

        def count_and_run(handle, samples, *rest):
            class Lent:
                def __dlpack__(self, **keywords):
                    return samples

            array = np.from_dlpack(Lent())
            rows.append(math.prod(array.shape[:-1]))
            return run(handle, array, *rest)

        with mock.patch.object(gs._engine, "run", count_and_run):
            return jax.block_until_ready(call(*arguments)), rows

    def test_each_device_analyses_its_own_rows(self):
        analyzer, x, lengths = gs.Analyzer(RATE, **SMALL), noise(8, 900), np.arange(8) * 120
        expected = analyzer(x, lengths=lengths)[0]

        def plain(x, lengths):
            return analyzer(x, lengths=lengths)[0]

        for kind in AxisType.Auto, AxisType.Explicit:
            mesh = Mesh(jax.devices("cpu"), ("rows",), axis_types=(kind,))
            rows = NamedSharding(mesh, P("rows"))
            manual = jax.shard_map(plain, mesh=mesh, in_specs=P("rows"), out_specs=P("rows"))
            calls = {"plain": plain, "jit": jax.jit(plain), "vmap": jax.jit(jax.vmap(plain))}
            for name, call in (calls | {"shard_map": manual}).items():
                with self.subTest(name, kind=kind), jax.default_device(jax.devices("cpu")[0]):
                    y, counts = self.count_rows(call, *jax.device_put((x, lengths), rows))
                    self.assertEqual(counts, [2] * 4)
                    self.assertTrue(y.sharding.is_equivalent_to(rows, 3))
                    self.assert_close(np.asarray(y), expected)

    def test_each_device_counts_its_own_frames(self):
        analyzer, lengths = gs.Analyzer(RATE, **SMALL), np.arange(8) * 120
        for kind in AxisType.Auto, AxisType.Explicit:
            rows = NamedSharding(Mesh(jax.devices("cpu"), ("rows",), axis_types=(kind,)), P("rows"))
            for transform in jax.jit, jax.vmap:
                frames = transform(analyzer.count_audio_frames)(jax.device_put(lengths, rows))
                self.assertTrue(frames.sharding.is_equivalent_to(rows, 1))
                self.assertEqual(frames.tolist(), analyzer.count_audio_frames(lengths).tolist())

    def test_a_gradient_inside_shard_map_is_summed_over_the_devices(self):
        analyzer, x, lengths = gs.Analyzer(RATE, **SMALL), noise(8, 900), np.arange(8) * 120
        mesh = Mesh(jax.devices("cpu"), ("rows",))
        for name, features in {
            "x": lambda x, lengths: analyzer(x),
            "lengths": lambda _, n: analyzer(jax.numpy.ones((len(n), 900)), lengths=n)[0],
            "frames": lambda x, lengths: analyzer(x, lengths=lengths)[1],
            "audio frames": lambda x, lengths: analyzer.count_audio_frames(lengths),
        }.items():

            def loss(gain, *batch, features=features):
                return jax.lax.psum((gain * features(*batch)).sum(), "rows")

            shard = functools.partial(jax.shard_map, mesh=mesh, out_specs=P())
            step = jax.jit(shard(jax.grad(loss), in_specs=(P(), P("rows"), P("rows"))))
            with self.subTest(name), jax.default_device(jax.devices("cpu")[0]):
                expected = np.asarray(features(x, lengths)).sum(dtype="float32")
                self.assert_close(np.asarray(step(1.0, x, lengths)), expected)
                with self.assertRaisesRegex(ValueError, "replicat"):
                    jax.jit(shard(features, in_specs=P("rows")))(x, lengths)

    def test_any_axis_may_be_sharded(self):
        x = noise(2, 6, 900)
        devices = np.reshape(jax.devices("cpu"), (2, 2))
        for kind in AxisType.Auto, AxisType.Explicit:
            mesh = Mesh(devices, ("a", "b"), axis_types=(kind, kind))
            for spec in P(), P("a", "b"), P(None, "b", "a"), P(None, None, ("a", "b")):
                for axis in None, 0, 1:

                    def call(x, axis=axis):
                        return gs.compute(x, RATE, channel_axis=axis, **SMALL)

                    with self.subTest(kind=kind, spec=spec, axis=axis):
                        placed = jax.device_put(x, NamedSharding(mesh, spec))
                        self.assert_close(np.asarray(call(placed)), call(x))
                        with jax.default_device(devices[0, 0]):
                            self.assert_close(np.asarray(jax.jit(call)(placed)), call(x))


if __name__ == "__main__":
    if PLATFORM == "gpu" and jax.default_backend() != "gpu":
        skip_without_gpu("JAX sees no GPU")
    unittest.main()
