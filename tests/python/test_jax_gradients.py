"""The inverse and gradients in JAX. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import functools
import unittest
from unittest import mock

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, Case, noise, skip_without_gpu
from tensors import torch
from test_jax import PLATFORM, AxisType, Mesh, NamedSharding, P, jax
from trials import DOUBLE, TrialCases, assert_near

FEATURES = gs.Analyzer(RATE, **MEL)
TRANSFORM = gs.Analyzer(RATE, **SMALL, output="complex", padding="reflect")


def put(array):
    return jax.device_put(array, jax.devices(PLATFORM)[0])


def loss(x, lengths=None):
    """Goes to spectra, back to samples, and on to features, in either framework."""
    z = TRANSFORM(x)
    y = TRANSFORM.inverse(z * z * (1 + 2j), x.shape[-1])
    return ((FEATURES(y) if lengths is None else FEATURES(y, lengths=lengths)[0]) ** 2).sum()


def find_expected(function, x, *rest):
    """PyTorch's gradient, which test_torch_gradients.py holds to float64."""
    leaf = torch.from_numpy(x).requires_grad_()
    return torch.autograd.grad(function(leaf, *rest), leaf)[0].numpy()


class Values(TrialCases, Case):
    def setUp(self):
        if DOUBLE:
            self.enterContext(mock.patch("gpuspectrogram._jax._find_device", return_value=0))

    def differentiate(self, function, given, weights):
        # JAX's complex cotangents are the conjugates of PyTorch's gradients.
        y, pull_back = jax.vjp(function, put(given))
        return np.asarray(y), np.asarray(pull_back(put(weights.conj()))[0]).conj()


class Transforms(Case):
    def test_jit_vmap_scan_and_checkpoint(self):
        x, lengths, grad = noise(3, 900), np.array([900, 0, 333]), jax.grad
        expected = find_expected(loss, x, lengths)
        for name, function in {
            "grad": grad(loss),
            "jit of grad": jax.jit(grad(loss)),
            "grad of jit": grad(jax.jit(loss)),
            "vmap of grad": jax.vmap(grad(loss)),
            "grad of vmap": grad(lambda *batch: jax.vmap(loss)(*batch).sum()),
            "scan": grad(lambda *batch: jax.lax.map(lambda row: loss(*row), batch).sum()),
            "checkpoint": grad(jax.checkpoint(loss)),
        }.items():
            with self.subTest(name):
                assert_near(np.asarray(function(put(x), put(lengths))), expected, 1e-4)

    def test_a_gradient_finds_the_axis_of_the_samples(self):
        analyzer, x = gs.Analyzer(1953.125, **MEL), noise(900, 3, 2)

        def total(x):
            return analyzer(x, axis=0, channel_axis=1).sum()

        assert_near(np.asarray(jax.jit(jax.grad(total))(put(x))), find_expected(total, x), 1e-4)

    def test_a_jacobian(self):
        def mix(x):
            return FEATURES(x, channel_axis=0)[2]

        expected = torch.autograd.functional.jacobian(mix, torch.from_numpy(noise(2, 200)))
        assert_near(np.asarray(jax.jacrev(mix)(put(noise(2, 200)))), expected.numpy(), 1e-4)

    def test_only_the_input_is_saved(self):
        x = put(noise(2, 900))
        for function, shapes in (FEATURES, [x.shape]), (TRANSFORM.inverse, []):
            _, pull_back = jax.vjp(function, x if shapes else TRANSFORM(x))
            self.assertEqual([each.shape for each in jax.tree.leaves(pull_back)], shapes)

    def test_a_gradient_has_the_type_of_its_input(self):
        self.addCleanup(jax.config.update, "jax_enable_x64", False)
        jax.config.update("jax_enable_x64", True)
        for dtype in "float16", "bfloat16", "float64":
            x = put(noise(2, 900)).astype(dtype)
            gradient = jax.grad(lambda x: FEATURES(x).sum())(x)
            self.assertEqual(gradient.dtype, x.dtype)
            expected = find_expected(lambda x: FEATURES(x).sum(), np.array(x, "float32"))
            tolerance = max(float(jax.numpy.finfo(dtype).eps), 1e-4)
            assert_near(np.asarray(gradient, "float32"), expected, tolerance)
        z = TRANSFORM(x).astype("complex128")
        self.assertEqual(jax.grad(lambda z: TRANSFORM.inverse(z).sum())(z).dtype, z.dtype)

    def test_a_setting_is_refused_only_where_a_gradient_is_wanted(self):
        analyzer, x = gs.Analyzer(RATE, **SMALL, average=4), put(noise(900))
        scaled = jax.jit(lambda gain, x: (gain * analyzer(x)).sum())
        assert_near(np.asarray(jax.grad(scaled)(1.0, x)), np.asarray(analyzer(x).sum()))
        self.assertRaisesRegex(ValueError, "gradient.*average=4", jax.grad(scaled, 1), 1.0, x)

    def test_only_complex_output_and_the_inverse_have_a_second_derivative(self):
        def squared(x):
            return (TRANSFORM.inverse(TRANSFORM(x) ** 2) ** 2).sum()

        def penalise_in_torch(x):
            return (torch.autograd.grad(squared(x), x, create_graph=True)[0] ** 2).sum()

        def penalise(function, x):
            return (jax.grad(function)(x) ** 2).sum()

        x, second = noise(2, 900), jax.grad(penalise, 1)
        assert_near(np.asarray(second(squared, put(x))), find_expected(penalise_in_torch, x), 1e-4)
        self.assertRaisesRegex(NotImplementedError, "second derivative", second, loss, put(x))
        self.assertRaisesRegex(TypeError, "forward-mode", jax.jvp, loss, (put(x),), (put(x),))

    def test_sharded_rows(self):
        x, lengths, devices = noise(8, 900), np.arange(8) * 120, jax.devices("cpu")
        expected = find_expected(loss, x, lengths)
        for kind in AxisType.Auto, AxisType.Explicit:
            mesh = Mesh(devices, ("rows",), axis_types=(kind,))
            rows = NamedSharding(mesh, P("rows"))
            shard = functools.partial(jax.shard_map, mesh=mesh, in_specs=P("rows"))
            summed = shard(lambda *batch: jax.lax.psum(loss(*batch), "rows"), out_specs=P())
            for name, function in {
                "jit": jax.jit(jax.grad(loss)),
                "inside shard_map": jax.jit(shard(jax.grad(loss), out_specs=P("rows"))),
                "outside shard_map": jax.jit(jax.grad(summed)),
            }.items():
                with self.subTest(name, kind=kind), jax.default_device(devices[0]):
                    gradient = function(*jax.device_put((x, lengths), rows))
                    self.assertTrue(gradient.sharding.is_equivalent_to(rows, 2))
                    assert_near(np.asarray(gradient), expected, 1e-4)


if __name__ == "__main__":
    if PLATFORM == "gpu" and jax.default_backend() != "gpu":
        skip_without_gpu("JAX sees no GPU")
    unittest.main()
