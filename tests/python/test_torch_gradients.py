"""The inverse and gradients in PyTorch. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import functools
import gc
import unittest
from unittest import mock

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, Case, noise
from tensors import DEVICE, torch
from test_torch import RECORDERS
from trials import TrialCases, assert_near

COMPLEX = SMALL | {"output": "complex", "padding": "reflect"}

# Fused sizes with and without bands, a size with separate steps, and cuFFT.
KINDS = [
    MEL | {"fft_size": 1024, "hop_size": 256, "output": "magnitude"},
    SMALL | {"output": "magnitude"},
    MEL | {"fft_size": 150, "mfcc": 5, "remove_dc": True},
    MEL | {"backend": "cufft"},
]


def put(array):
    return torch.from_numpy(array).to(DEVICE)


def get(tensor):
    return tensor.detach().cpu().resolve_conj().numpy()


def find_gradient(loss, x, *rest):
    leaf = x.detach().requires_grad_()
    return torch.autograd.grad(loss(leaf, *rest), leaf)[0]


class Loss(torch.nn.Module):
    """Goes to spectra, back to samples, and on to features."""

    def __init__(self, settings=MEL):
        super().__init__()
        self.features = gs.Analyzer(RATE, **settings)
        sizes = {
            key: settings[key] for key in ("fft_size", "hop_size", "backend") if key in settings
        }
        self.transform = gs.Analyzer(RATE, **COMPLEX | sizes)

    def forward(self, x, lengths=None):
        z = self.transform(x)
        y = self.transform.inverse(z * z.abs(), x.shape[-1])
        features = self.features(y) if lengths is None else self.features(y, lengths=lengths)[0]
        return features.square().mean()


class Tensors(Case):
    def setUp(self):
        torch.compiler.reset()

    def assert_near(self, actual, expected, tolerance=1e-5):
        self.assertEqual((actual.dtype, actual.device), (expected.dtype, expected.device))
        assert_near(get(actual), get(expected), tolerance)

    def assert_same(self, actual, expected):
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)


class Values(TrialCases, Tensors):
    def differentiate(self, function, given, weights):
        x = put(given).requires_grad_()
        y = function(x)
        return get(y), get(torch.autograd.grad(y, x, put(weights))[0])

    def test_equals_stft_and_istft(self):
        x = put(noise(3, 5000))
        for size, hop, width in (1024, 256, 1024), (512, 50, 240), (150, 41, 101):
            sizes = {"fft_size": size, "hop_size": hop, "window_size": width}
            analyzer = gs.Analyzer(RATE, **COMPLEX | sizes)
            arguments = size, hop, width, torch.hann_window(width, dtype=torch.float64)

            def loss(x, forward, inverse):
                z = forward(x)
                return inverse(z * z.abs()).square().sum()

            expected = find_gradient(
                loss,
                x.cpu().double(),
                lambda x, given=arguments: torch.stft(x, *given, return_complex=True),
                lambda z, given=arguments: torch.istft(z, *given),
            )
            assert_near(get(find_gradient(loss, x, analyzer, analyzer.inverse)), get(expected))

    def test_any_strides_of_the_samples(self):
        analyzer, x = gs.Analyzer(RATE, **MEL), put(noise(6, 3, 600))
        for name, (view, axes) in {
            "gaps": (x[..., ::2], [None, 0, 1]),
            "rows in parts": (x[:3, :2], [None, 1]),
            "rows in many parts": (x[:, :2], [None]),
            "samples first": (x.mT.contiguous().mT, [None, 0, 1]),
            "channels last": (x.mT, [2]),
            "channels that overlap": (x[0].unfold(1, 3, 1), [2]),
            "expanded": (x[:1].expand(2, -1, -1), [None, 0]),
        }.items():
            for axis in axes:

                def loss(x, axis=axis):
                    return analyzer(x, channel_axis=axis).square().sum()

                with self.subTest(name, axis=axis):
                    packed = view.contiguous() if axis is None else view.mean(axis)
                    expected = find_gradient(loss, packed, None)
                    if axis is not None:
                        expected = expected.unsqueeze(axis).expand(view.shape) / view.shape[axis]
                    self.assert_near(find_gradient(loss, view), expected, 1e-4)

    def test_any_strides_of_the_gradient_that_comes_back(self):
        transform, x = gs.Analyzer(RATE, **COMPLEX), put(noise(2, 900))
        for function, given in [
            (gs.Analyzer(RATE, **MEL), x),
            (transform, x),
            (transform.inverse, transform(x)),
        ]:
            y = function(given := given.detach().requires_grad_())
            values = y.detach()
            for weights in [
                values.flatten()[5].expand(y.shape),
                values.mT.contiguous().mT,
                values.conj(),
                (values * 1j).conj().imag.to(y.dtype),
            ]:
                packed = torch.empty_like(values).copy_(weights)
                found, expected = (
                    torch.autograd.grad(y, given, each, retain_graph=True)[0]
                    for each in (weights, packed)
                )
                self.assertTrue(expected.any())
                self.assert_same(found, expected)

    def test_a_gradient_has_the_type_of_its_input(self):
        analyzer, transform = gs.Analyzer(RATE, **MEL), gs.Analyzer(RATE, **COMPLEX)
        for dtype in torch.float16, torch.bfloat16, torch.float64:
            x = put(noise(2, 900)).to(dtype)
            found, expected = (
                find_gradient(lambda x: analyzer(x).sum(), y) for y in (x, x.float())
            )
            self.assertEqual(found.dtype, dtype)
            self.assert_near(found.float(), expected, max(torch.finfo(dtype).eps, 1e-4))
        z = transform(x).to(torch.complex128)
        found, expected = (
            find_gradient(lambda z: transform.inverse(z).square().sum(), y) for y in (z, z.cfloat())
        )
        self.assert_same(found, expected.cdouble())


class Autograd(Tensors):
    def test_only_the_input_is_saved(self):
        x, saved = put(noise(2, 900)).requires_grad_(), []
        transform = gs.Analyzer(RATE, **COMPLEX)
        with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: x):
            y = gs.compute(x, RATE, **MEL)
            transform.inverse(transform(x))
        self.assertEqual([each.data_ptr() for each in saved], [x.data_ptr()] * 2)
        self.assertFalse([each for each in vars(y.grad_fn).values() if torch.is_tensor(each)])

    def test_retain_graph_and_changes_in_place(self):
        analyzer, x, lengths = gs.Analyzer(RATE, **MEL), put(noise(2, 900)), [900, 300]
        expected = find_gradient(lambda x: 2 * analyzer(x, lengths=lengths)[0].sum(), x)
        samples = x.requires_grad_().clone()
        loss = analyzer(samples, lengths=lengths)[0].mul_(2).sum()
        lengths[1] = 900
        for _ in range(2):
            self.assert_same(torch.autograd.grad(loss, x, retain_graph=True)[0], expected)
        samples.zero_()
        self.assertRaisesRegex(RuntimeError, "modified by an inplace operation", loss.backward)

    def test_autocast_and_checkpoints_change_nothing(self):
        from torch.utils.checkpoint import checkpoint

        loss, x = Loss(), put(noise(2, 900))
        expected = find_gradient(loss, x)
        with torch.autocast(DEVICE, torch.bfloat16):
            self.assert_same(find_gradient(loss, x), expected)
        for is_reentrant in False, True:
            leaf = x.detach().requires_grad_()
            checkpoint(loss, leaf, use_reentrant=is_reentrant).backward()
            self.assert_same(leaf.grad, expected)

    def test_a_setting_is_refused_only_where_a_gradient_is_wanted(self):
        analyzer, x = gs.Analyzer(RATE, **SMALL, average=4), put(noise(900)).requires_grad_()
        for mode in torch.no_grad, torch.inference_mode:
            with mode():
                self.assertFalse(analyzer(x).requires_grad)
        compiled = torch.compile(analyzer.__call__, backend="aot_eager", fullgraph=True)
        self.assert_same(compiled(x.detach()), analyzer(x.detach()))
        self.assertRaisesRegex(Exception, "gradient.*average=4", compiled, x)

    def test_complex_output_and_the_inverse_have_every_derivative(self):
        transform, x = gs.Analyzer(RATE, **COMPLEX), put(noise(2, 900))
        arguments = 128, 40, 128, torch.hann_window(128, dtype=torch.float64, device=DEVICE)

        def ours(x):
            return transform.inverse(transform(x).square()).square().sum()

        def theirs(x):
            z = torch.stft(x.double(), *arguments, return_complex=True)
            return torch.istft(z.square(), *arguments).square().sum().float()

        def penalise(loss, x):
            return torch.autograd.grad(loss(x), x, create_graph=True)[0].square().sum()

        def push_dual(loss):
            with torch.autograd.forward_ad.dual_level():
                y = loss(torch.autograd.forward_ad.make_dual(x, x.flip(0)))
                return torch.autograd.forward_ad.unpack_dual(y).tangent

        for name, derive in {
            "a penalty": lambda loss: find_gradient(functools.partial(penalise, loss), x),
            "dual": push_dual,
            "jvp of grad": lambda loss: torch.func.jvp(torch.func.grad(loss), (x,), (x.flip(0),))[
                1
            ],
        }.items():
            with self.subTest(name):
                self.assert_near(derive(ours), derive(theirs), 1e-4)

    def test_other_output_refuses_other_derivatives(self):
        analyzer, x = gs.Analyzer(RATE, **MEL), put(noise(2, 900)).requires_grad_()
        (gradient,) = torch.autograd.grad(analyzer(x).sum(), x, create_graph=True)
        self.assert_same(gradient, find_gradient(lambda x: analyzer(x).sum(), x))
        with self.assertRaisesRegex(NotImplementedError, "second derivative"):
            gradient.square().sum().backward()
        with self.assertRaisesRegex(NotImplementedError, "Forward-mode"):
            torch.func.jvp(analyzer, (x.detach(),), (x.detach(),))

    def test_a_gradient_finds_the_axis_of_the_samples(self):
        analyzer, x = gs.Analyzer(1953.125, **MEL), put(noise(3, 2, 900))

        def sum_up(**axes):
            return lambda x: analyzer(x, **axes).sum()

        for before, after in (None, None), (1, -1):
            expected = find_gradient(sum_up(channel_axis=before), x)
            loss = sum_up(axis=0, channel_axis=after)
            moved = x.movedim(2, 0).contiguous()
            compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)
            for function in loss, compiled, torch.fx.symbolic_trace(loss):
                self.assert_near(find_gradient(function, moved).movedim(0, 2), expected)
            self.assert_near(torch.func.grad(loss)(moved).movedim(0, 2), expected)

    def test_transforms_of_functions(self):
        loss, x, lengths = Loss(), put(noise(3, 2, 900)), put(np.array([900, 0, 333]))
        grad, vmap = torch.func.grad, torch.vmap
        expected = torch.stack([find_gradient(loss, each) for each in x])
        self.assert_near(grad(loss)(x[0]), expected[0])
        self.assert_near(vmap(grad(loss), 1)(x.swapaxes(0, 1)), expected)
        self.assert_near(grad(lambda x: vmap(loss)(x).sum())(x), expected)
        self.assert_near(find_gradient(lambda x: vmap(loss)(x).sum(), x), expected)
        each = [find_gradient(loss, row, n) for row, n in zip(x[:, 0], lengths, strict=True)]
        self.assert_near(vmap(grad(loss))(x[:, 0], lengths), torch.stack(each))

        def mix(x):
            return loss.features(x[:, :200], channel_axis=0)[2]

        jacobian = torch.autograd.functional.jacobian(mix, x[0])
        self.assert_near(torch.func.jacrev(mix)(x[0]), jacobian)
        self.assert_near(torch.autograd.functional.jacobian(mix, x[0], vectorize=True), jacobian)

    def test_a_recorded_program(self):
        loss, x = Loss(), put(noise(2, 900, seed=1))
        for name, record in RECORDERS.items():
            with self.subTest(name):
                program = record(loss, put(noise(2, 900)))
                self.assert_near(find_gradient(program, x), find_gradient(loss, x))

    def test_one_compiled_graph_serves_every_length(self):
        for padding in "reflect", "none", "kaldi", "causal":
            torch.compiler.reset()
            transform = gs.Analyzer(RATE, **COMPLEX | {"padding": padding, "window": "hamming"})

            def loss(x, transform=transform):
                y = transform.inverse(transform(x) * 2)
                return (y * torch.arange(y.shape[-1], device=DEVICE)).square().mean()

            compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)
            with self.subTest(padding), torch._dynamo.config.patch(error_on_recompile=True):
                for length in 900, 1399, 1400, 2999:
                    x = put(noise(3, length))
                    self.assert_near(find_gradient(compiled, x), find_gradient(loss, x))

    def test_inductor(self):
        loss, lengths = Loss(), put(np.array([900, 300]))

        def mixed(x):
            y = gs.compute(x.mT.tanh(), RATE, channel_axis=2, **MEL)
            return y.mT.square().sum() + loss(x[:, 0].float(), lengths)

        x = put(noise(2, 3, 900, dtype="float64"))
        found = find_gradient(torch.compile(mixed, fullgraph=True), x)
        self.assert_near(found, find_gradient(mixed, x), 1e-4)

    def test_inductor_copies_no_complex_numbers(self):
        """On a GPU it pads rows, and cannot compile such a copy. Here it pads on the CPU too."""
        from torch._inductor.utils import run_and_get_code

        transform, x = gs.Analyzer(RATE, **COMPLEX), put(noise(2, 900))

        def loss(x):
            z = transform(x)
            return transform.inverse(z + z.flip(0), 900).square().sum()

        with torch._inductor.config.patch(disable_padding_cpu=False):
            found, sources = run_and_get_code(find_gradient, torch.compile(loss, fullgraph=True), x)
        self.assertEqual(["complex<float>" in source for source in sources], [False, False])
        self.assert_near(found, find_gradient(loss, x), 1e-4)

    def test_the_operators_describe_themselves_rightly(self):
        transform, x = gs.Analyzer(RATE, **COMPLEX), put(noise(2, 3, 900)).requires_grad_()
        z, recipe = transform(x).detach().requires_grad_(), transform._recipe
        operators = torch.ops.gpuspectrogram
        for operator, arguments in [
            (operators.take_gradient, (x.detach(), None, z[:, 0].detach(), recipe, 1)),
            (operators.invert, (z, None, recipe)),
            (operators.take_inverse_gradient, (x, 23, recipe)),
        ]:
            with self.subTest(operator):
                torch.library.opcheck(operator.default, arguments)

    def test_the_layout_of_torch_stft_needs_no_copy(self):
        transform, x = gs.Analyzer(RATE, **COMPLEX), put(noise(2, 900))
        z = torch.stft(x, 128, 40, window=torch.hann_window(128).to(x), return_complex=True)
        with mock.patch.object(gs._torch.Torch, "pack", side_effect=AssertionError("a copy")):
            self.assert_near(transform.inverse(z.mT, 900), x)
            find_gradient(lambda z: transform.inverse(z.mT).square().sum(), z)


@unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
class Cuda(Tensors):
    def find_expected(self, settings, x, *lengths):
        on_host = Loss(settings | {"backend": "cpu"})
        return find_gradient(on_host, x.cpu(), *lengths).cuda()

    def test_works_on_the_current_stream_and_does_not_wait(self):
        source, lengths = put(noise(8, 6000)), [6000, 0, 100, 3000] * 2
        for settings in KINDS:
            loss, x = Loss(settings), torch.zeros_like(source)
            expected = self.find_expected(settings, source, lengths)
            for stream in torch.cuda.Stream(), torch.cuda.default_stream():
                torch.cuda.synchronize()
                with self.subTest(settings, stream=stream), torch.cuda.stream(stream):
                    # The second round finds all its memory in PyTorch's cache.
                    for _ in range(2):
                        find_gradient(loss, x.copy_(source.flip(0)), lengths)
                    torch.cuda._sleep(1_000_000_000)
                    gradient = find_gradient(loss, x.copy_(source), lengths)
                    self.assertFalse(stream.query())
                    self.assert_near(gradient, expected, 1e-3)

    def test_the_way_back_does_not_wait_for_lengths_on_the_gpu(self):
        x, lengths = put(noise(2, 6000)).requires_grad_(), [6000, 3000]
        value = Loss()(x, put(np.array(lengths)))
        torch.autograd.grad(value, x, retain_graph=True)
        torch.cuda._sleep(1_000_000_000)
        (gradient,) = torch.autograd.grad(value, x)
        self.assertFalse(torch.cuda.current_stream().query())
        self.assert_near(gradient, self.find_expected(MEL, x, lengths), 1e-3)

    def check_graph(self, settings, warms_up):
        loss, x, lengths = Loss(settings), put(noise(4, 6000)), put(np.full(4, 6000))
        # PyTorch's own operations must have run before they are captured.
        find_gradient(loss if warms_up else Loss(settings), x, lengths)
        gc.collect()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            gradient = find_gradient(loss, x, lengths)
        del loss
        gc.collect()
        for seed, each in (1, [6000, 0, 100, 3000]), (2, [2000, 6000, 5999, 4000]):
            x.copy_(put(noise(4, 6000, seed=seed)))
            lengths.copy_(torch.tensor(each))
            graph.replay()
            self.assert_near(gradient, self.find_expected(settings, x, each), 1e-3)

    def test_cuda_graph(self):
        for settings in KINDS:
            for warms_up in True, False:
                with self.subTest(settings, warms_up=warms_up):
                    self.check_graph(settings, warms_up)

    def test_graphs_that_pytorch_makes(self):
        analyzer = gs.Analyzer(RATE, **KINDS[0])

        def loss(x):
            return analyzer(x * 2).square().mean()

        example = put(noise(4, 6000)).requires_grad_()
        for name, graphed in {
            "callables": torch.cuda.make_graphed_callables(loss, (example,)),
            "compiled": torch.compile(loss, mode="reduce-overhead", fullgraph=True),
        }.items():
            with self.subTest(name):
                for seed in range(5):
                    x = put(noise(4, 6000, seed=seed))
                    self.assert_near(find_gradient(graphed, x), find_gradient(loss, x))

    def test_a_long_batch_needs_little_memory_and_gives_the_same_bits(self):
        x = put(noise(64, 160_000)).requires_grad_()
        for settings in KINDS:
            with self.subTest(settings):
                y = gs.compute(x, RATE, **settings)
                weights = torch.ones_like(y)
                before = torch.cuda.memory_allocated()
                torch.cuda.reset_peak_memory_stats()
                (gradient,) = torch.autograd.grad(y, x, weights, retain_graph=True)
                self.assertLess(torch.cuda.max_memory_allocated() - before - x.nbytes, 100 << 20)
                self.assert_same(torch.autograd.grad(y, x, weights)[0], gradient)
                on_host = gs.Analyzer(RATE, **settings | {"backend": "cpu"})
                last = find_gradient(lambda x, analyzer: analyzer(x).sum(), x[-1].cpu(), on_host)
                self.assert_near(gradient[-1].cpu(), last, 1e-3)


if __name__ == "__main__":
    unittest.main()
