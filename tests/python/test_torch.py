"""The package on PyTorch's tensors. With GPUSPECTROGRAM_TEST_DEVICE=cpu it needs no GPU."""

import gc
import os
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, ArrayCases, Case, noise, on_cpu, power, skip_without_gpu

try:
    import torch
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx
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


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.analyzer = gs.Analyzer(RATE, **SMALL)

    def forward(self, x):
        return self.analyzer(x * 2) + 1


def trace(model, x):
    if not hasattr(torch.jit, "trace"):
        raise unittest.SkipTest("this PyTorch has no torch.jit.trace")
    return torch.jit.trace(model, (x,))


# Each takes a model and an example, and returns a program.
RECORDERS = {
    "trace": trace,
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "strict export": lambda model, x: torch.export.export(model, (x,), strict=True).module(),
    "decomposed": lambda model, x: torch.export.export(model, (x,)).run_decompositions().module(),
    "make_fx": lambda model, x: make_fx(model)(x),
    "make_fx before dispatch": lambda model, x: make_fx(model, pre_dispatch=True)(x),
    "symbolic make_fx": lambda model, x: make_fx(model, tracing_mode="symbolic")(x),
    "symbolic_trace": lambda model, x: torch.fx.symbolic_trace(model),
    "compile": lambda model, x: torch.compile(model, backend="aot_eager"),
    "functionalize": lambda model, x: torch.func.functionalize(model),
}


class Transforms(Tensors):
    def setUp(self):
        torch.compiler.reset()
        self.analyzer = gs.Analyzer(RATE, **SMALL)

    def test_a_recorded_program_analyses_new_input_and_gives_its_gradient(self):
        x = self.put(noise(2, 900, seed=1)).requires_grad_()
        (expected,) = torch.autograd.grad(Model()(x).sum(), x)
        for name, record in RECORDERS.items():
            with self.subTest(name):
                program = record(Model(), self.put(noise(2, 900)))
                self.assert_close(
                    self.get(program(x.detach())), power(2 * noise(2, 900, seed=1)) + 1
                )
                self.assertTrue(torch.equal(torch.autograd.grad(program(x).sum(), x)[0], expected))

    def test_streams_and_settings_refuse_a_gradient(self):
        x = self.put(noise(2, 900))
        matrix = self.put(noise(3, 65)).requires_grad_()
        for name, attempt in {
            "stream": lambda: self.analyzer.stream().push(torch.nn.Parameter(x)),
            "table": lambda: gs.compute(x, RATE, **SMALL, filterbank=matrix),
            "setting": lambda: gs.compute(x, RATE, input_gain=matrix[0, 0]),
        }.items():
            with self.subTest(name), self.assertRaisesRegex(RuntimeError, "no gradients"):
                attempt()

    def test_a_trace_runs_inside_a_compiled_function(self):
        x = self.put(noise(2, 900))
        traced = trace(Model(), x)
        compiled = torch.compile(lambda x: traced(x) - 1, backend="aot_eager")
        with warnings.catch_warnings(record=True, action="always") as caught:
            self.assert_close(self.get(compiled(x)), power(2 * noise(2, 900)))
        self.assertNotIn("gpuspectrogram", " ".join(str(each.message) for each in caught))

    def test_a_gradient_may_pass_by(self):
        x = self.put(noise(900))
        slope = torch.func.grad(lambda gain: (gain * self.analyzer(x)).sum())(x.new_ones(()))
        self.assert_close(self.get(slope), power(noise(900)).sum())

    def test_vmap(self):
        x, lengths = noise(3, 2, 900), np.array([900, 0, 300])
        y = torch.vmap(self.analyzer, in_dims=1)(self.put(x))
        self.assert_close(self.get(y), power(x.swapaxes(0, 1)))
        y = torch.vmap(lambda x: self.analyzer(x, channel_axis=0))(self.put(x))
        self.assert_close(self.get(y), power(x.mean(axis=1)))

        def call(x, lengths):
            y, frames = self.analyzer(x, lengths=lengths)
            return y, frames, self.analyzer.count_audio_frames(lengths)

        for axis, rows in (0, x[:, 0]), (None, x[0, 0]):
            y, *counts = torch.vmap(call, (axis, 0))(self.put(rows), self.put(lengths))
            expected, frames = self.analyzer(np.broadcast_to(rows, (3, 900)), lengths=lengths)
            self.assert_close(self.get(y), expected)
            self.assertEqual([each.tolist() for each in counts], [frames.tolist()] * 2)

    def test_tensors_without_values_give_the_shape(self):
        y, frames = self.analyzer(torch.empty(3, 900, device="meta"), lengths=[1, 200, 900])
        self.assertEqual((y.device.type, y.shape), ("meta", (3, 20, 65)))
        self.assertEqual(frames.tolist(), [0, 2, 20])
        with FakeTensorMode():
            fake = torch.empty(3, 900, device=DEVICE)
            self.assertEqual(self.analyzer(fake).shape, (3, 20, 65))
        self.assertEqual(self.analyzer(fake).shape, (3, 20, 65))
        with self.assertRaisesRegex(ValueError, "meta device"):
            self.analyzer(self.put(noise(3, 900)), lengths=frames.to("meta"))
        with self.assertRaisesRegex(ValueError, "channel_axis=-1"):
            self.analyzer(torch.empty(900, 2, device="meta"))

    def test_a_subclass_stays_one(self):
        class Audio(torch.Tensor):
            pass

        y = self.analyzer(self.put(noise(900)).as_subclass(Audio))
        self.assertIs(type(y), Audio)
        self.assert_close(self.get(y), power(noise(900)))

    def test_the_analyzer_sees_an_eager_call_and_the_compiler_stays_unloaded(self):
        script = """import sys, torch, gpuspectrogram as gs
class Audio(torch.Tensor): pass
x = torch.ones(2, 900, dtype=torch.complex64)
for call in lambda f: f(x.as_subclass(Audio)), lambda f: torch.func.functionalize(f)(x):
    analyzer = gs.Analyzer(16000, fft_size=128, backend="cpu")
    call(analyzer)
    assert (len(analyzer.frequencies), analyzer.backend) == (128, "cpu")
assert "torch._dynamo" not in sys.modules"""
        subprocess.run([sys.executable, "-c", script], check=True)

    def test_the_operators_are_defined_however_the_imports_go(self):
        for name, imports in {
            "an old kind of finder, and a reload": """
class Old:
    def find_module(self, name, path=None): pass
sys.meta_path.insert(0, Old())
import gpuspectrogram as gs
importlib.reload(gs)
assert sum("gpuspectrogram" in repr(each) for each in sys.meta_path) == 1
import torch""",
            "a lazy torch, and a second import": """
spec = importlib.util.find_spec("torch")
class Lazy(type(sys)):
    def __getattr__(self, name):
        self.__class__ = type(sys)
        spec.loader.exec_module(self)
        return getattr(self, name)
torch = sys.modules["torch"] = importlib.util.module_from_spec(spec)
torch.__class__ = Lazy
import gpuspectrogram as gs
gs.compute([0.0] * 2000, 16000)
assert "torch._C" not in sys.modules
torch.ops.gpuspectrogram.analyse
for name in [name for name in sys.modules if name.startswith("gpuspectrogram")]:
    del sys.modules[name]
import gpuspectrogram as gs""",
        }.items():
            script = f"""import importlib.util, sys{imports}
torch.ops.gpuspectrogram.analyse
assert "gpuspectrogram" not in repr(sys.meta_path)
assert gs.compute(torch.empty(1024, device="meta"), 16000).shape == (1, 513)"""
            with self.subTest(name):
                subprocess.run([sys.executable, "-c", script], check=True)

    def test_counts_follow_a_size(self):
        for settings in [
            MEL | {"pad_to_multiple": 700, "rate": 11025, "average": 3},
            MEL | {"rate": 7812.5},
            SMALL | {"pad_to_multiple": 700},
            MEL,
        ]:

            class Counts(Model):
                def forward(self, x):
                    one, length = x.new_ones(()), x.shape[-1]
                    frames = self.analyzer.count_frames(length)
                    return one * frames, one * self.analyzer.count_audio_frames(length)

            torch.compiler.reset()
            model, example = Counts(), torch.zeros(900)
            model.analyzer = gs.Analyzer(RATE, **settings)
            for name, program in {
                "compile": torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True),
                "make_fx": make_fx(model, tracing_mode="symbolic")(example),
                "trace": trace(model, example),
            }.items():
                with self.subTest(name, **settings):
                    for x in map(torch.zeros, [900, *range(1360, 1445), 2999]):
                        self.assertEqual(program(x), model(x))

    def test_other_kinds_of_tensor_are_refused(self):
        x = self.put(noise(2, 900))
        for tensor in [
            x.to_sparse(),
            torch.nested.nested_tensor(list(x)),
            torch.nested.nested_tensor(list(x), layout=torch.jagged),
            torch.masked.masked_tensor(x, x > 0),
        ]:
            with self.assertRaisesRegex(
                (NotImplementedError, TypeError), "gpuspectrogram.+analyse"
            ):
                self.analyzer(tensor)

    def test_a_distributed_tensor_is_refused(self):
        from torch.distributed.tensor import DTensor, Shard, init_device_mesh
        from torch.testing._internal.distributed.fake_pg import FakeStore

        torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
        self.addCleanup(torch.distributed.destroy_process_group)
        x = DTensor.from_local(torch.ones(2, 900), init_device_mesh("cpu", (2,)), [Shard(0)])
        self.assertRaisesRegex(NotImplementedError, "sharding strategy", self.analyzer, x)

    def test_a_stream_is_not_recorded(self):
        x = self.put(noise(900))
        for record in RECORDERS["make_fx"], trace:
            with self.assertRaisesRegex(RuntimeError, "chunk must be a plain tensor"):
                record(lambda x: self.analyzer.stream().push(x), x)
        compiled = torch.compile(lambda x: self.analyzer.stream().push(x * 2), backend="eager")
        self.assert_close(self.get(compiled(x)), power(2 * noise(900)))

    def test_audio_frames_are_recorded(self):
        analyzer = gs.Analyzer(RATE, **MEL, pad_to_multiple=4000)

        class Mask(torch.nn.Module):
            def forward(self, lengths):
                return analyzer.count_audio_frames(lengths)

        for name, record in RECORDERS.items():
            with self.subTest(name):
                program = record(Mask(), self.put(np.array([1, 2])))
                self.assertEqual(program(self.put(np.array([41, 3000]))).tolist(), [2, 75])

    def test_compute_compiles_for_each_rate_and_setting(self):
        def model(x, rate, hop, gain):
            curve = [[0, 0], [100, gain]]
            return gs.compute(
                x, rate, preset="kaldi", hop_size=hop, input_gain=gain, calibration=curve
            )

        x = self.put(noise(2, 3000))
        for dynamic in None, True:
            torch.compiler.reset()
            compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=dynamic)
            for values in (16000, 160, 1.0), (8000, 160, 1.0), (22050, 80, 2.5), (7812.5, 90, 3.5):
                self.assert_close(self.get(compiled(x, *values)), self.get(model(x, *values)))

    def test_compiled_compute_takes_a_path_and_names_a_wrong_setting(self):
        x = noise(900)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        compiled = torch.compile(
            lambda x, path: gs.compute(x, RATE, **SMALL, filterbank=path), backend="eager"
        )
        for gain in 1, 2:
            np.save(folder / f"{gain}.npy", gain * np.eye(65))
            y = compiled(self.put(x), folder / f"{gain}.npy")
            self.assert_close(self.get(y), gain * power(x))
        self.assertRaisesRegex(
            ValueError, "^filterbank=none.npy", compiled, self.put(x), "none.npy"
        )

    def test_a_trace_follows_lengths_that_are_sizes(self):
        x = self.put(noise(2, 900))
        traced = trace(lambda x: self.analyzer(x, lengths=[x.shape[1], 200]), x[:, :300])
        self.assertEqual(traced(x)[1].tolist(), [20, 2])

    def test_compiled_compute_sees_a_new_array(self):
        x = noise(900)
        compiled = torch.compile(
            lambda x, matrix: gs.compute(x, RATE, **SMALL, filterbank=matrix), backend="eager"
        )
        for convert in np.asarray, self.put:
            for matrix in noise(3, 65), noise(3, 65, seed=1):
                y = compiled(self.put(x), convert(matrix))
                self.assert_close(self.get(y), power(x) @ matrix.T)

    def test_a_saved_program_runs_in_a_new_process_without_its_tables_file(self):
        x, matrix, model = noise(900), noise(3, 65), Model()
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        np.save(folder / "bank.npy", matrix)
        model.analyzer = gs.Analyzer(RATE, **SMALL, filterbank=folder / "bank.npy")
        (folder / "bank.npy").unlink()
        example = (torch.zeros(900),)
        trace(model, *example).save(folder / "trace.pt")
        torch.export.save(torch.export.export(model, example), folder / "export.pt2")
        torch.save(torch.from_numpy(x), folder / "x.pt")
        for imports in [
            "import torch, gpuspectrogram",
            # Libraries such as transformers look for PyTorch before they import it.
            "import gpuspectrogram, importlib.util as u; u.find_spec('torch'); import torch",
        ]:
            script = f"""{imports}; import sys
assert "torch._dynamo" not in sys.modules
programs = torch.jit.load("trace.pt"), torch.export.load("export.pt2").module()
torch.save([program(torch.load("x.pt")) for program in programs], "y.pt")"""
            subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
            for y in torch.load(folder / "y.pt"):
                self.assert_close(y.numpy(), power(2 * x) @ matrix.T + 1)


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

    def test_a_stream_does_not_wait_and_may_change_its_cuda_stream(self):
        x = noise(40, 3000)
        first, second, third = self.put(x).split(1000, 1)
        stream, other = gs.Analyzer(RATE, **MEL).stream(), torch.cuda.Stream()
        pieces = [stream.push(first)]
        torch.cuda.synchronize()
        with torch.cuda.stream(other):
            torch.cuda._sleep(400_000_000)
            pieces.append(stream.push(second))
        self.assertFalse(other.query())
        with torch.cuda.stream(torch.cuda.Stream()):
            pieces += [stream.push(third), stream.finish()]
        torch.cuda.synchronize()
        self.assert_close(self.get(torch.cat(pieces, 1)), on_cpu(x, **MEL), 1e-4)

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

    def check_changing_lengths(self, analyzer, call, device):
        x = noise(3, 3000)
        for each in [3000, 900, 0], [100, 3000, 2000], [700, 800, 900], [1, 0, 3000], [0, 999, 50]:
            y, frames = call(self.put(x), torch.tensor(each, device=device))
            expected, counts = analyzer(x, lengths=each)
            self.assertEqual(frames.tolist(), counts.tolist())
            self.assert_close(self.get(y), expected, 1e-4)

    def test_lengths_in_a_cuda_graph(self):
        for settings in SMALL, SMALL | {"average": 5}, SMALL | {"clip_frames": 8}:
            analyzer, x = gs.Analyzer(RATE, **settings), self.put(noise(3, 3000))
            lengths = torch.zeros(3, dtype=torch.int32, device="cuda")
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                result = analyzer(x, lengths=lengths)

            def replay(_, new, lengths=lengths, graph=graph, result=result):
                lengths.copy_(new)
                graph.replay()
                return result

            with self.subTest(settings):
                self.check_changing_lengths(analyzer, replay, "cuda")
                y, frames = replay(x, torch.tensor([3001, 3000, -1]))
                self.assertEqual((frames < 0).tolist(), [True, False, True])
                self.assertEqual(y.isnan().flatten(1).all(1).tolist(), [True, False, True])

    def test_lengths_with_reduced_overhead(self):
        analyzer = gs.Analyzer(RATE, **SMALL)
        for device in "cuda", "cpu":
            with self.subTest(device):
                torch.compiler.reset()
                compiled = torch.compile(
                    lambda x, n: analyzer(x * 1, lengths=n), mode="reduce-overhead", fullgraph=True
                )
                self.check_changing_lengths(analyzer, compiled, device)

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
