"""The package on PyTorch's tensors. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import gc
import os
import unittest

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, ArrayCases, Case, noise, on_cpu, power, skip_without_gpu

try:
    import torch
except ImportError:
    skip_without_gpu("PyTorch is not installed")

DEVICE = os.environ.get("GPUSPECTROGRAM_TEST_DEVICE", "cuda")
MIB = 1 << 20

# A fused size, cuFFT, and steps that need workspace.
KINDS = [
    MEL,
    MEL | {"fft_size": 150},
    MEL | {"rate": 8000, "mfcc": 5, "average": 30, "batch_frames": 20},
    MEL | {"clip_normalize": "whisper", "clip_frames": 16},
]


class Tensors(Case):
    def put(self, array):
        return torch.from_numpy(array).to(DEVICE)

    def get(self, array):
        self.assertEqual(array.device.type, DEVICE)
        return array.cpu().numpy()


class Spectra(torch.utils.data.Dataset):
    def __init__(self):
        self.analyzer = gs.Analyzer(RATE, **SMALL)

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.analyzer(torch.from_numpy(noise(900, seed=index)))


class Torch(ArrayCases, Tensors):
    def test_bfloat16_and_expanded_tensors(self):
        x = self.put(noise(900)).bfloat16()
        expected = power(self.get(x.float()))
        self.assert_close(self.get(gs.compute(x, RATE, **SMALL)), expected)
        y = gs.compute(x.float().expand(2, 2, -1), RATE, channel_axis=1, **SMALL)
        self.assert_close(self.get(y), np.stack([expected] * 2))

    def test_frames_lie_where_lengths_do(self):
        lengths = self.put(np.array([900, 200]))
        _, frames = gs.compute(self.put(noise(2, 900)), RATE, lengths=lengths, **SMALL)
        self.assertEqual(self.get(frames).tolist(), [20, 2])

    def test_a_gradient_is_refused(self):
        x = self.put(noise(900)).requires_grad_()
        self.assertRaisesRegex(RuntimeError, "no gradients", gs.compute, x, RATE)
        compiled = torch.compile(lambda x: gs.compute(x, RATE), backend="eager")
        self.assertRaisesRegex(RuntimeError, "no gradients", compiled, x)
        with torch.no_grad():
            self.assert_close(self.get(gs.compute(x, RATE, **SMALL)), power(noise(900)))

    def test_data_loader_workers(self):
        data = Spectra()
        data.analyzer(self.put(noise(900)))
        for method in "fork", "spawn":
            loader = torch.utils.data.DataLoader(
                data, 2, num_workers=1, multiprocessing_context=method
            )
            expected = np.stack([power(noise(900, seed=index)) for index in range(2)])
            self.assert_close(next(iter(loader)).numpy(), expected)

    def test_compiles_to_one_graph_for_every_length(self):
        for settings in [
            MEL,
            MEL | {"padding": "kaldi", "rate": 11025, "average": 3, "drop_last_frame": True},
            MEL | {"pad_to_multiple": 700, "clip_layout": "bins-frames"},
        ]:
            torch.compiler.reset()
            analyzer, graphs = gs.Analyzer(RATE, **settings), []

            def backend(graph, _, graphs=graphs):
                graphs.append(graph)
                return graph

            def model(x, analyzer=analyzer):
                y = analyzer(x * 2)
                return y, torch.ones(y.shape)

            compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
            for length in 900, 1399, 1400, 1401, 2999:
                y, ones = compiled(self.put(noise(3, length)))
                self.assert_close(self.get(y), on_cpu(noise(3, length) * 2, **settings), 1e-4)
                self.assertEqual(ones.shape, y.shape)
            self.assertEqual(len(graphs), 1)

    def test_export(self):
        analyzer = gs.Analyzer(RATE, **SMALL)

        class Model(torch.nn.Module):
            def forward(self, x):
                return analyzer(x)

        exported = torch.export.export(Model(), (self.put(noise(900)),)).module()
        x = noise(900, seed=1)
        self.assert_close(self.get(exported(self.put(x))), power(x))

    def test_inductor_with_compute_and_lengths(self):
        def model(x, lengths):
            y, frames = gs.compute(x + 1, RATE, lengths=lengths, **MEL)
            return y * 2, frames

        x, lengths = self.put(noise(2, 900)), torch.tensor([900, 300])
        y, frames = torch.compile(model, fullgraph=True)(x, lengths)
        self.assert_close(self.get(y), self.get(model(x, lengths)[0]))
        self.assertEqual(frames.tolist(), [23, 8])


@unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
class Cuda(Tensors):
    def test_works_on_the_current_stream_and_does_not_wait(self):
        source = self.put(noise(40, 3000))
        for settings in KINDS:
            analyzer, x = gs.Analyzer(RATE, **settings), torch.zeros_like(source)
            for stream in torch.cuda.Stream(), torch.cuda.default_stream():
                with self.subTest(settings, stream=stream), torch.cuda.stream(stream):
                    torch.cuda.synchronize()
                    analyzer(x.zero_())
                    torch.cuda._sleep(400_000_000)
                    y = analyzer(x.copy_(source))
                    self.assertFalse(stream.query())
                    self.assert_close(self.get(y), on_cpu(noise(40, 3000), **settings), 1e-4)

    def check_graph(self, settings, warms_up):
        analyzer, x = gs.Analyzer(RATE, **settings), self.put(noise(40, 3000))
        if warms_up:
            analyzer(x)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = analyzer(x)
        del analyzer
        gc.collect()
        for seed in 1, 2:
            x.copy_(self.put(noise(40, 3000, seed=seed)))
            graph.replay()
            self.assert_close(self.get(y), on_cpu(noise(40, 3000, seed=seed), **settings), 1e-4)

    def test_cuda_graph(self):
        for settings in KINDS:
            with self.subTest(settings):
                self.check_graph(settings, warms_up=True)

    def test_cuda_graph_without_a_call_before(self):
        for settings in KINDS:
            with self.subTest(settings):
                self.check_graph(settings, warms_up=False)

    def test_compiled_with_cuda_graphs(self):
        analyzer = gs.Analyzer(RATE, **KINDS[3])
        compiled = torch.compile(lambda x: analyzer(x * 1), backend="cudagraphs", fullgraph=True)
        for seed in range(4):
            y = compiled(self.put(noise(4, 3000, seed=seed)))
            self.assert_close(self.get(y), on_cpu(noise(4, 3000, seed=seed), **KINDS[3]), 1e-4)

    def test_long_input_needs_little_more_than_itself_and_its_output(self):
        x = torch.rand(110_000_000, dtype=torch.float64, device="cuda") - 0.5
        head = x[:100_000].cpu().numpy()
        for settings in [
            {"preset": "whisper"},
            {"fft_size": 1000, "mel_bands": 64, "log": "ln", "mfcc": 13},
            {"preset": "whisper", "rate": 22050, "clip_frames": 100, "clip_normalize": "whisper"},
            {"preset": "welch", "fft_size": 1000},
            {"preset": "welch", "fft_size": 4096},
        ]:
            with self.subTest(settings):
                before = torch.cuda.memory_allocated()
                torch.cuda.reset_peak_memory_stats()
                y = gs.compute(x, RATE, **settings)
                self.assertLess(torch.cuda.max_memory_allocated() - before - y.nbytes, 100 * MIB)
                if settings.get("preset") == "welch":
                    self.assert_close(
                        self.get(y)[:, 2:-1], np.full_like(self.get(y)[:, 2:-1], 1 / 96000), 0.05
                    )
                else:
                    self.assert_close(self.get(y[:3]), on_cpu(head, **settings)[:3], 1e-4)
                del y

    def test_the_cpu_back_end_refuses_a_tensor_on_the_gpu(self):
        with self.assertRaisesRegex(ValueError, "backend=cpu cannot read"):
            gs.compute(self.put(noise(2000)), RATE, backend="cpu")

    def test_host_memory_through_the_gpu(self):
        x = noise(3000, 3)
        for array in x.T, torch.from_numpy(x).pin_memory().T, x.T.copy():
            analyzer = gs.Analyzer(RATE, **SMALL, backend="gpu")
            self.assert_close(np.asarray(analyzer(array)), power(x.T))
            self.assertEqual(analyzer.backend, "fused")


if __name__ == "__main__":
    if DEVICE == "cuda" and not torch.cuda.is_available():
        skip_without_gpu("PyTorch sees no GPU")
    unittest.main()
