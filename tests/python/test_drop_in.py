"""gpuspectrogram.torch beside PyTorch. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import contextlib
import copy
import inspect
import io
import pickle
import subprocess
import sys
import unittest
import warnings
from functools import partial
from unittest import mock

from tensors import (
    DEVICE,
    TensorCase,
    differentiate,
    draw_frames,
    draw_window_function,
    noise,
    torch,
    widen,
)

# isort: split
import gpuspectrogram.torch as gt
from gpuspectrogram import _torch_tables

SMALL = {"n_fft": 128, "hop_length": 32}
MEL = SMALL | {"n_mels": 12}
our_stft = partial(gt.stft, **SMALL, return_complex=True)
their_stft = partial(torch.stft, **SMALL, return_complex=True)


def hann():
    return torch.hann_window(128, device=DEVICE)


def compute_mel(module, x):
    """What a MelSpectrogram's buffers should give now."""
    window, bank = (each.to(x.dtype) for each in (module.spectrogram.window, module.mel_scale.fb))
    return bank.T @ their_stft(x, window=window).abs().square()


class Everything(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.forth = gt.Spectrogram(**SMALL, power=None, normalized=True)
        self.back = gt.InverseSpectrogram(**SMALL, normalized=True)
        self.mel = gt.MelSpectrogram(**MEL)
        self.mfcc = gt.MFCC(n_mfcc=6, melkwargs=MEL)

    def forward(self, x):
        x = self.back(self.forth(x).roll(1, -2), x.shape[-1])
        z = our_stft(x, window=self.forth.window).roll(1, -1)
        x = gt.istft(z, **SMALL, window=self.back.window, length=x.shape[-1])
        return torch.cat([self.mel(x).sqrt(), self.mfcc(x)], -2)


class Functions(TensorCase):
    def test_stft_has_the_originals_signature(self):
        ours, theirs = (inspect.signature(f).parameters.values() for f in (gt.stft, torch.stft))
        self.assertEqual(*([(each.name, each.default) for each in f] for f in (ours, theirs)))

    def check_stft(self, dice):
        call = draw_frames(dice) | {
            "center": dice.random() < 0.7,
            "pad_mode": dice.choice(["reflect", "reflect", "constant", "replicate", "circular"]),
            "normalized": dice.random() < 0.3,
            "onesided": dice.choice([None, None, True, False]),
            "return_complex": dice.random() < 0.8,
        }
        if not call["center"] and (call["n_fft"] - call["win_length"]) % 2 == 0:
            call["align_to_window"] = dice.choice([None, False, True])
        if dice.random() < 0.2:
            del call["hop_length"]
        window = draw_window_function(dice)(call["win_length"]).to(dice.choice([DEVICE, "cpu"]))
        window = dice.choice([None, window, window, window])
        exact_window = None if window is None else widen(window).to(DEVICE)
        ours = partial(gt.stft, window=window, **call)
        theirs = partial(torch.stft, window=exact_window, **call)
        shape = *dice.choice([(), (1,), (3,)]), call["n_fft"] + dice.randint(0, 2000)
        self.assert_same_with_gradient(ours, theirs, noise(*shape))
        if not call["onesided"]:
            iq = noise(*shape, dtype=torch.complex64)
            self.assert_close(ours(iq), theirs(widen(iq)))

    def test_stft(self):
        self.for_each_seed(self.check_stft)

    def check_istft(self, dice):
        call = draw_frames(dice) | {"normalized": dice.random() < 0.3}
        size, span, frames = call["n_fft"], call["win_length"], dice.randint(5, 30)
        window = draw_window_function(dice)(span).to(DEVICE)
        # Without centring, PyTorch refuses a window that leaves the first sample out.
        call["center"] = bool(span < size or window[0] == 0 or dice.random() < 0.6)
        usual = (frames - 1) * call["hop_length"]
        call["length"] = dice.choice([None, dice.randint(1, usual), usual + span // 4])
        bins = dice.choice([size // 2 + 1] * 4 + [size])
        call["onesided"] = dice.choice([None, bins < size])
        z = noise(*dice.choice([(), (1,), (3,)]), bins, frames, dtype=torch.complex64)
        # cuFFT's result is undefined unless the bins at DC and half the rate are real.
        z.imag[..., [0, size // 2], :] = 0
        self.assert_same_with_gradient(
            partial(gt.istft, window=window, **call),
            partial(torch.istft, window=widen(window), **call),
            z,
        )

    def test_istft(self):
        self.for_each_seed(self.check_istft)

    def test_istft_without_a_window_and_past_the_last_frame(self):
        z = their_stft(noise(2, 500))
        for call in SMALL | {"win_length": 100}, SMALL | {"length": 900}:
            self.assert_close(gt.istft(z, **call), torch.istft(z, **call))

    def test_types_and_strides_are_the_originals(self):
        for samples, weights in (torch.float32,) * 2, (torch.float64,) * 2, (torch.float32, float):
            x, window = noise(2, 500, dtype=samples), hann().to(weights)
            z, expected = our_stft(x, window=window), their_stft(x, window=window)
            self.assertEqual((z.dtype, z.stride()), (expected.dtype, expected.stride()))
            y = gt.istft(z, **SMALL, window=window, length=500)
            self.assertEqual(y.dtype, window.dtype)
            self.assert_close(y, x)

    def test_many_rows_that_are_shorter_than_the_window(self):
        x = noise(2000, 100)
        self.assert_close(our_stft(x), their_stft(x))

    def test_a_window_gets_its_gradient(self):
        x = noise(2, 500)
        self.assert_same_with_gradient(
            lambda window: our_stft(x, window=window, normalized=True),
            lambda window: their_stft(widen(x), window=window, normalized=True),
            hann(),
        )

    def test_refusals_name_the_argument(self):
        x, z = noise(2, 500), noise(2, 65, 9, dtype=torch.complex64)
        for words, call in [
            ("return_complex", lambda: gt.stft(x, 128)),
            ("hop_length=0", lambda: our_stft(x, hop_length=0)),
            ("win_length=129", lambda: our_stft(x, win_length=129)),
            ("win_length is 128", lambda: our_stft(x, window=hann()[1:])),
            ("complex window", lambda: our_stft(x, window=hann() * 1j)),
            ("align_to_window", lambda: our_stft(x, align_to_window=True)),
            ("onesided=False", lambda: our_stft(x * 1j, onesided=True)),
            ("int16", lambda: our_stft(x.short())),
            ("64 samples.*needs 65", lambda: our_stft(x[:, :64])),
            ("127 samples.*needs 128", lambda: our_stft(x[:, :127], center=False)),
            ("return_complex=True", lambda: gt.istft(z, 128, return_complex=True)),
            ("must be complex", lambda: gt.istft(z.abs(), 128)),
            ("9 bins", lambda: gt.istft(z.mT, 128)),
            ("hop", lambda: gt.istft(z, 128, 128, window=hann())),
            ("window.detach", lambda: gt.istft(z, 128, window=hann().requires_grad_())),
            ("normalized=both", lambda: gt.Spectrogram(normalized="both")(x)),
            ("mel_scale=bark", lambda: gt.MelSpectrogram(mel_scale="bark")),
            ("n_mfcc=13", lambda: gt.MFCC(n_mfcc=13, melkwargs=MEL)),
            ("torch.jit.script", lambda: torch.jit.script(gt.MFCC())),
            ("vtln_warp", lambda: gt.fbank(x, vtln_warp=1.1)),
            ("blackman_coeff", lambda: gt.fbank(x, 0.4, window_type="blackman")),
            ("frame_length", lambda: gt.fbank(x[:, :399])),
            ("channels, samples", lambda: gt.fbank(x[0])),
        ]:
            with self.subTest(words):
                self.assertRaisesRegex((RuntimeError, ValueError), words, call)


class Modules(TensorCase):
    def test_values_and_gradients_follow_the_buffers(self):
        mel = gt.MelSpectrogram(**MEL).to(DEVICE)
        self.assert_same_with_gradient(mel, partial(compute_mel, mel), noise(3, 900))
        state = {name: noise(*value.shape) for name, value in mel.state_dict().items()}
        mel.load_state_dict(state)
        self.assertTrue(torch.equal(mel.mel_scale.fb, state["mel_scale.fb"]))
        self.assert_same_with_gradient(mel, partial(compute_mel, mel), noise(3, 900))

    def test_they_follow_to_and_can_be_copied(self):
        module, x = Everything(), noise(2, 900)
        module.back.window.sqrt_()
        expected = module(x.cpu()).to(DEVICE)
        module.to(DEVICE)
        self.assert_close(module(x), expected, 1e-4)
        for twin in copy.deepcopy(module), pickle.loads(pickle.dumps(module)):
            self.assert_close(twin(x), expected, 1e-4)
        self.assertEqual(module.double()(x.double()).dtype, torch.float64)
        self.assertEqual(module.mel.half()(x.half()).dtype, torch.float16)
        self.assertEqual(module.to("meta")(x.to("meta")).shape, expected.shape)

    def test_fbank_is_the_same_on_every_device(self):
        x = noise(1, 4000)
        expected = gt.fbank(x.cpu(), use_energy=True, snip_edges=False).to(DEVICE)
        compiled = torch.compile(gt.fbank, backend="aot_eager", fullgraph=True)
        for function in gt.fbank, compiled:
            self.assert_close(function(x, use_energy=True, snip_edges=False), expected)

    def test_parts_may_be_trained_replaced_or_hooked(self):
        mel, x = gt.MelSpectrogram(**MEL).to(DEVICE), noise(2, 900)
        for part, name in (mel.mel_scale, "fb"), (mel.spectrogram, "window"):
            table = getattr(part, name).requires_grad_()
            gradients = [torch.autograd.grad(y.sum(), table) for y in (mel(x), compute_mel(mel, x))]
            self.assert_close(gradients[0][0], gradients[1][0])
            table.requires_grad_(False)
        with mel.spectrogram.register_forward_hook(lambda part, inputs, y: 2 * y):
            self.assert_close(mel(x), 2 * compute_mel(mel, x))
        mel.mel_scale = torch.nn.Identity()
        self.assert_close(mel(x), mel.spectrogram(x))

    def test_autocast_changes_nothing(self):
        module, x = Everything().to(DEVICE), noise(2, 900).bfloat16()
        expected = module(x.float())
        with torch.autocast(DEVICE, torch.bfloat16):
            y = module(x)
        self.assertEqual(y.dtype, torch.float32)
        self.assert_close(y, expected)

    def test_torch_func(self):
        mel, x = gt.MelSpectrogram(**MEL).to(DEVICE), noise(3, 896)

        def there_and_back(row):
            return gt.istft(our_stft(row, window=hann()), 128, window=hann())

        expected = torch.autograd.grad(mel(x.requires_grad_()).sum(), x)[0]
        x, gradient = x.detach(), torch.func.grad(lambda row: mel(there_and_back(row)).sum())
        for place in contextlib.nullcontext, as_on_a_gpu:
            with place():
                self.assert_close(torch.vmap(gradient)(x), expected)
                self.assert_close(torch.func.jvp(there_and_back, (x,), (2 * x,))[1], 2 * x)
        exported = torch.export.export(mel, (x,)).module()
        self.assertRaisesRegex(RuntimeError, "Forward-mode", torch.func.jvp, exported, (x,), (x,))

    def check_recording(self, module, recorded, lengths):
        """It must follow a later change of any buffer."""
        for length, buffer in zip(lengths, module.buffers(), strict=False):
            buffer.data.mul_(noise(*buffer.shape).abs() + 1)
            pairs = zip(
                *(differentiate(f, noise(2, length)) for f in (recorded, module)), strict=True
            )
            for actual, expected in pairs:
                self.assert_close(actual, expected, 1e-3)

    def test_compiles_to_one_graph(self):
        module = Everything().to(DEVICE)
        backend = "inductor" if DEVICE == "cuda" else "aot_eager"
        compiled = torch.compile(module, backend=backend, fullgraph=True, dynamic=True)
        self.check_recording(module, compiled, [900])
        with torch.compiler.set_stance("fail_on_recompile"):
            self.check_recording(module, compiled, range(1000, 1700, 100))

    def test_exports_and_traces(self):
        module, x = Everything().to(DEVICE), noise(2, 900)
        self.check_recording(module, torch.export.export(module, (x,)).module(), [900] * 4)
        traced, saved = torch.jit.trace(module, x), io.BytesIO()
        self.check_recording(module, traced, range(1000, 1400, 100))
        torch.jit.save(traced, saved)
        self.assert_close(torch.jit.load(io.BytesIO(saved.getvalue()))(x), module(x))


@contextlib.contextmanager
def as_on_a_gpu():
    """Yields a mock that counts the reads, each of which would wait for a GPU."""
    with (
        mock.patch.object(_torch_tables, "_is_on_host", return_value=False),
        mock.patch.object(_torch_tables, "_fetch", wraps=_torch_tables._fetch) as fetch,
        mock.patch.dict(_torch_tables._latest_by_size, clear=True),
    ):
        yield fetch


class Windows(TensorCase):
    def check_changes(self):
        x, window, other = noise(2, 900), hann(), noise(128)
        mel = gt.MelSpectrogram(**MEL).to(DEVICE)
        mel.spectrogram.window = window
        for change in [
            lambda: window.add_(0.1),
            lambda: window.data.mul_(2),
            lambda: window[5:9].fill_(0),
            lambda: torch.add(window, 1, out=window.detach()),
            lambda: torch.from_dlpack(window).mul_(3),
            lambda: mel.mel_scale.fb.data.add_(1),
            lambda: setattr(window, "data", other),
        ]:
            for _ in range(10):
                self.assert_close(our_stft(x, window=window), their_stft(x, window=window))
                self.assert_close(mel(x), compute_mel(mel, x))
            change()
        self.assert_close(mel(x), compute_mel(mel, x))

    def test_every_change_is_seen(self):
        for place in contextlib.nullcontext, as_on_a_gpu:
            for mode in contextlib.nullcontext, torch.inference_mode:
                with self.subTest(place=place, mode=mode), place(), mode():
                    self.check_changes()

    def test_views_and_borrowed_memory(self):
        x, both = noise(900), noise(256)
        owner = noise(128)
        with as_on_a_gpu():
            for window in [both[:128], both[128:], both[::2], torch.from_dlpack(owner)] * 20:
                self.assert_close(our_stft(x, window=window), their_stft(x, window=window))
            module = gt.Spectrogram(**SMALL, power=None, window_fn=lambda size: window)
            module(x)
            owner.mul_(2)
            self.assert_close(module(x), their_stft(x, window=window))

    def test_a_kept_window_is_read_once_and_stays_where_it_is(self):
        x, window = noise(900), hann()
        address = window.data_ptr()
        with as_on_a_gpu() as reads:
            results = [our_stft(x, window=window.to(x)[:]) for _ in range(20)]
            gt.istft(results[0], 128, window=window)
        self.assertEqual(reads.call_count, 1)
        self.assertTrue(torch.equal(results[0], results[-1]))
        self.assertEqual(window.add_(1).data_ptr(), address)

    def test_windows_that_are_built_anew_are_not_read(self):
        x = noise(2, 900)
        with as_on_a_gpu() as reads:
            for step in range(20):
                window = hann() + step
                self.assert_same_with_gradient(
                    partial(our_stft, window=window), partial(their_stft, window=widen(window)), x
                )
                our_stft(x, window=window)
            self.assertEqual(reads.call_count, 1)
            for _ in range(20):
                our_stft(x, window=window)
            self.assertEqual(reads.call_count, 2)

    def test_an_unread_window_serves_every_call(self):
        with mock.patch("gpuspectrogram._torch_stft.is_worth_reading", return_value=False):
            self.for_each_seed(Functions().check_stft)


@unittest.skipUnless(DEVICE == "cuda", "it needs a GPU")
class OnTheGpu(TensorCase):
    def test_no_call_waits(self):
        module, x = Everything().cuda(), noise(2, 900).requires_grad_()

        def step():
            y = module(x).sum() + our_stft(x, window=hann()).abs().sum() + gt.fbank(x).sum()
            y.backward()

        for _ in range(10):
            step()
        torch.cuda.synchronize()
        torch.cuda._sleep(2_000_000_000)
        for _ in range(3):
            step()
        self.assertFalse(torch.cuda.current_stream().query())

    def test_a_captured_step(self):
        module, x = Everything().cuda(), noise(2, 900)

        def step():
            samples = x.detach().requires_grad_()
            y = module(samples).sum() + our_stft(samples, window=hann()).abs().sum()
            return torch.autograd.grad(y, samples)[0]

        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            gradient = step()
        x.copy_(noise(2, 900, seed=1))
        graph.replay()
        self.assert_close(gradient, step(), 1e-3)

    def test_a_graph_does_not_go_on_with_a_changed_window(self):
        program = """
import torch, gpuspectrogram.torch as gt
module, x, graph = gt.Spectrogram().cuda(), torch.ones(900).cuda(), torch.cuda.CUDAGraph()
module(x)
with torch.cuda.graph(graph):
    y = module(x)
module.window.mul_(2)
graph.replay()
torch.cuda.synchronize()
"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(b"device-side assert", done.stderr)

    def test_reduced_overhead(self):
        module = Everything().cuda()

        def function(x):
            return module(gt.istft(our_stft(x, window=hann()), 128, window=hann()))

        compiled = torch.compile(function, mode="reduce-overhead", fullgraph=True)
        for seed in range(6):
            module.mel.mel_scale.fb.mul_(1.5)
            x = noise(2, 896, seed=seed)
            pairs = zip(differentiate(compiled, x), differentiate(function, x), strict=True)
            for actual, expected in pairs:
                self.assert_close(actual, expected, 1e-3)


if __name__ == "__main__":
    # PyTorch warns of what these tests do on purpose, such as leaving the window out.
    warnings.simplefilter("ignore")
    unittest.main(warnings=False)
