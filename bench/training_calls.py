"""Checks and times one task of training.py (see subjects.py): training_calls.py DEVICE.

Opening it compiles, which other tasks' processes may do meanwhile. Running it checks and times.
"""

import functools
import itertools
import os
import time
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

# Each task's process would start a compiler for every core.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "3")

import gpuspectrogram as gs
import torch
from eager_peer import Tensor, mel_matrix
from subjects import serve
from sweep_calls import (
    DEVICE,
    Step,
    draw_spectra,
    find_gradient_fault,
    find_signal_fault,
    measure_copy_rate,
    profile_kernels,
    time_calls,
)
from torch.nn.functional import pad

Function = Callable[..., Tensor]

TURNS = 5

# The modes of torch.compile. The second replays CUDA graphs, which saves most of the host's time.
MODES = {"compiled": "default"} | ({"graphed": "reduce-overhead"} if DEVICE == "cuda" else {})
GRAPH_WARM_UPS = 3


def open_features(settings: dict[str, Any], dtype: Any) -> Function:
    """An analyzer's work as training programs write it, with torch.stft."""
    s = SimpleNamespace(**settings)
    window = torch.hann_window(s.window_size, dtype=dtype, device=DEVICE)
    hertz = torch.fft.rfftfreq(s.fft_size, 1 / s.rate, dtype=torch.float64, device=DEVICE)
    bank = mel_matrix(s, hertz).to(dtype) if s.mel_bands else None
    size, hop, is_centred = s.fft_size, s.hop_size, s.padding == "reflect"

    def compute(x: Tensor) -> Tensor:
        x = x if is_centred else pad(x, ((size - hop) // 2,) * 2, "reflect")
        z = torch.stft(x, size, hop, len(window), window, is_centred, return_complex=True).mT
        # The compiler fuses only arithmetic on real numbers.
        if s.power_floor or torch.compiler.is_compiling():
            y = torch.view_as_real(z).square().sum(-1)
            if s.power_floor:
                y = y + s.power_floor if s.power_floor_mode == "add" else y.clamp(s.power_floor)
            y = y.sqrt() if s.output == "magnitude" else y
        else:
            y = z.abs() if s.output == "magnitude" else z.abs().square()
        y = y if bank is None else y @ bank
        if s.log == "none":
            return y
        return y.clamp(s.log_floor).log() if s.log == "ln" else y.clamp(s.log_floor).log10()

    return compute


def compare_logs(y: Tensor, wanted: Tensor) -> Tensor:
    return (y - wanted).abs().mean()


def compare_magnitudes(y: Tensor, wanted: Tensor) -> Tensor:
    """Spectral convergence, and the distance of the logs."""
    convergence = torch.linalg.vector_norm(y - wanted) / torch.linalg.vector_norm(wanted)
    return convergence + compare_logs(y.log(), wanted.log())


def count_saved_bytes(step: Step) -> int:
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        step()
    return sum(sizes.values())


class Loss:
    """The distance between the features of two signals, with the gradient of the first."""

    output_gradient = None

    def __init__(self, analyzers: list[gs.Analyzer], rows: int, samples: int) -> None:
        self.analyzers = analyzers
        self.inputs = [torch.rand(rows, samples, device=DEVICE) * 2 - 1 for _ in range(2)]
        self.inputs[0].requires_grad_()

    def _add_up(self, scales: list[Any]) -> Function:
        compare = (
            compare_magnitudes if self.analyzers[0].settings["log"] == "none" else compare_logs
        )

        def loss(x: Tensor, wanted: Tensor) -> Tensor:
            first, *rest = [compare(scale(x), scale(wanted)) for scale in scales]
            return sum(rest, first)

        return loss

    def open_ours(self) -> Function:
        return self._add_up(self.analyzers)

    def open_peer(self, dtype: Any) -> Function:
        return self._add_up([open_features(each.settings, dtype) for each in self.analyzers])


class Inverse:
    def __init__(self, analyzer: gs.Analyzer, rows: int, samples: int, has_gradient: bool) -> None:
        self.analyzer, self.samples = analyzer, samples
        self.inputs = [draw_spectra(analyzer, rows, samples).requires_grad_(has_gradient)]
        self.output_gradient = torch.randn(rows, samples, device=DEVICE) if has_gradient else None

    def open_ours(self) -> Function:
        return lambda z: self.analyzer.inverse(z, self.samples)

    def open_peer(self, dtype: Any) -> Function:
        size, hop = (self.analyzer.settings[name] for name in ("fft_size", "hop_size"))
        window = torch.hann_window(size, dtype=dtype, device=DEVICE)
        return lambda z: torch.istft(z.mT, size, hop, window=window, length=self.samples)


def time_on_one_thread(step: Step) -> float:
    """PyTorch hands a GPU's backward pass to a thread of its own. Waking that and being woken can
    take longer than a whole loss, and a model pays for it once, whatever its losses."""
    with torch.autograd.set_multithreading_enabled(False):
        return time_calls(step)


def free_memory() -> None:
    """Other tasks' processes share the card."""
    if DEVICE == "cuda":
        torch.cuda.empty_cache()


class Session:
    def _step(self, function: Function, inputs: list[Tensor]) -> list[Tensor]:
        """Returns the result, and the first input's gradient if it wants one."""
        y = function(*inputs)
        if not inputs[0].requires_grad:
            return [y]
        given = self.work.output_gradient
        return [y, *torch.autograd.grad(y, inputs[0], None if given is None else given.to(y))]

    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        task, scale = SimpleNamespace(**request["open"]), request["scale"]
        rows = max(round(task.rows * scale), min(task.rows, 2))
        samples = max(round(task.samples * scale * task.rows / rows), 8192)
        running: dict[str, Any] = {"backend": "cpu", "threads": 1} if DEVICE == "cpu" else {}
        analyzers = [gs.Analyzer(task.rate, **each, **running) for each in task.scales]
        self.has_bands = bool(analyzers[0].settings["mel_bands"])
        self.work: Loss | Inverse = (
            Loss(analyzers, rows, samples)
            if task.work == "loss"
            else Inverse(analyzers[0], rows, samples, task.work == "inverse-gradient")
        )
        sides = {"ours": self.work.open_ours(), "peer": self.work.open_peer(torch.float32)}
        self.functions = {(side, "eager"): function for side, function in sides.items()}
        self.errors: dict[tuple[str, str], str] = {}
        for side, kind in itertools.product(sides, MODES if request["compiles"] else ()):
            compiled = torch.compile(sides[side], dynamic=False, mode=MODES[kind])
            try:
                for _ in range(GRAPH_WARM_UPS):
                    self._step(compiled, self.work.inputs)
                self.functions[side, kind] = compiled
            except Exception as error:
                self.errors[side, kind] = " ".join(str(error).split())[:200]
            free_memory()
        return {}

    def _check(self) -> None:
        exact = [
            x.detach().to(torch.promote_types(x.dtype, torch.float64)) for x in self.work.inputs
        ]
        exact[0].requires_grad_(self.work.inputs[0].requires_grad)
        expected = [each.detach() for each in self._step(self.work.open_peer(torch.float64), exact)]
        del exact
        is_loss = isinstance(self.work, Loss)
        finders = find_signal_fault, find_gradient_fault if is_loss else find_signal_fault
        for key, function in list(self.functions.items()):
            results = self._step(function, self.work.inputs)
            faults = [find(*pair) for find, *pair in zip(finders, results, expected, strict=False)]
            if fault := "; ".join(filter(None, faults)):
                if key[0] == "ours" or key[1] == "eager":
                    raise ValueError(f"{', '.join(key)}: {fault}")
                self.errors[key] = fault
                del self.functions[key]

    def run(self, count: int) -> list[Any]:
        """`count` is how many of our kernels to list."""
        self._check()
        free_memory()
        inputs = self.work.inputs
        steps = {key: functools.partial(self._step, f, inputs) for key, f in self.functions.items()}
        clock = time.perf_counter if DEVICE == "cuda" else time.process_time
        timers: dict[str, Callable[[Step], float]] = {
            "": functools.partial(time_calls, clock=clock)
        }
        if DEVICE == "cuda" and inputs[0].requires_grad:
            timers[" on one thread"] = time_on_one_thread
        turns = [
            {(key, way): timers[way](steps[key]) for way in timers for key in steps}
            for _ in range(TURNS)
        ]

        result: dict[str, Any] = {"ours": {}, "peer": {}, "has_bands": self.has_bands}
        for side, kind in self.functions:
            # A graph saves what its compiled function does, but hides that from the hooks.
            function = self.functions.get((side, "compiled" if kind == "graphed" else kind))
            function = function or self.functions[side, "eager"]
            saved = count_saved_bytes(functools.partial(function, *inputs))
            for way in timers:
                seconds = [turn[(side, kind), way] for turn in turns]
                result[side][kind + way] = {"seconds": seconds, "saved": saved}
        for (side, kind), error in self.errors.items():
            result[side][kind] = {"seconds": [], "error": error}
        ours = steps["ours", "eager"]
        result["floor"] = (inputs[0].nbytes + ours()[0].nbytes) / measure_copy_rate()
        result["kernels"] = profile_kernels(ours)[:count] if count else []
        return [result]

    def close(self) -> None:
        vars(self).clear()


if __name__ == "__main__":
    # Bands that are narrower than a bin bring a warning, and so do complex numbers in the compiler.
    warnings.simplefilter("ignore", UserWarning)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    serve(Session)
