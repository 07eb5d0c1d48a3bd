"""Checks and times the sweep's cases (see subjects.py): sweep_calls.py DEVICE."""

import ctypes
import functools
import math
import os
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gpuspectrogram as gs
import numpy as np
import torch
from eager_peer import FULL_SCALES, Eager, Tensor
from subjects import serve
from sweep_cases import Case, choose_target

Step = Callable[[], Any]

DEVICE = sys.argv[1]
TIMING_SECONDS = 0.02
ROWS_CHECKED_ALONE = 5
MOST_PAIRS_ONE_BY_ONE = 128


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def time_calls(step: Step, clock: Callable[[], float] = time.perf_counter) -> float:
    """The median of at least three calls after a first, each of which is waited for."""
    step()
    wait()
    times: list[float] = []
    while len(times) < 3 or sum(times) < TIMING_SECONDS:
        start = clock()
        step()
        wait()
        times.append(clock() - start)
    return statistics.median(times)


def profile_kernels(step: Step) -> list[tuple[float, int, str]]:
    """The seconds, launches and name of all that one call puts on the GPU, the longest first."""
    activity = getattr(torch.profiler.ProfilerActivity, DEVICE.upper())
    with torch.profiler.profile(activities=[activity]) as profile:
        step()
        wait()
    kernels = [
        (event.device_time_total / 1e6, event.count, re.sub(r"void |\(anon.*?::", "", event.key))
        for event in profile.key_averages()
        if event.device_type == torch.autograd.DeviceType.CUDA
    ]
    return sorted(kernels, reverse=True)


@functools.cache
def measure_copy_rate() -> float:
    """Bytes a second that a copy within the device reads and writes."""
    source = torch.zeros(1 << (28 if DEVICE == "cuda" else 20), device=DEVICE)
    return float(2 * source.nbytes / time_calls(functools.partial(source.clone().copy_, source)))


def measure_memory() -> int:
    """The bytes that the process holds on the host and the GPU, without those it has freed."""
    wait()
    ctypes.CDLL(None).malloc_trim(0)
    held = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    if DEVICE == "cuda":
        free, total = torch.cuda.mem_get_info()
        held += total - free - torch.cuda.memory_reserved() + torch.cuda.memory_allocated()
    return held


def draw_noise(case: Case) -> tuple[Tensor, int | None]:
    """Returns the samples and their axis of channels."""

    def draw(*shape: int) -> Tensor:
        dtype = getattr(torch, case.type)
        x = torch.empty(shape, dtype=dtype, device=DEVICE)
        if dtype in FULL_SCALES:
            return x.random_(-FULL_SCALES[dtype], FULL_SCALES[dtype])
        (torch.view_as_real(x) if x.is_complex() else x).uniform_(-1, 1)
        return x

    match case.layout:
        case "packed":
            return draw(case.rows, case.samples), None
        case "sliced":
            return draw(case.rows, case.samples + 101)[:, 37 : 37 + case.samples], None
        case "time-major":
            return draw(case.samples, case.rows).T, None
        case "interleaved":
            return draw(case.rows, case.samples, case.channels), 2
        case "planar":
            return draw(case.rows, case.channels, case.samples), 1
    raise ValueError(f"no such layout: {case.layout}")


def hand_over(tensor: Tensor, library: str) -> Any:
    """The same memory as an array of the library. In host memory, NumPy stands in for CuPy."""
    if library == "torch" or not isinstance(tensor, torch.Tensor):
        return tensor
    if library == "cupy" and tensor.is_cuda:
        import cupy

        return cupy.from_dlpack(tensor)
    return tensor.numpy()


def take_back(array: Any) -> Tensor:
    return array if isinstance(array, torch.Tensor) else torch.from_dlpack(array)


def find_fault(y: Tensor, expected: Tensor, settings: dict[str, Any]) -> str:
    """Compares each frame by its L2 norm, or by the usual frame's if that is larger."""
    if y.shape != expected.shape:
        return f"its shape is {list(y.shape)}, not {list(expected.shape)}"
    tolerance = 1e-4
    y = y.to(expected)
    if settings["mfcc"] or settings["clip_normalize"] != "none":
        # The log of a band in a deep valley of the noise is no better than this in float32.
        tolerance = 1e-2
    elif settings["log"] != "none":
        decibels = 10 if settings["output"] == "power" else 20
        unit = {"ln": 1, "log10": math.log(10), "db": math.log(10) / decibels}[settings["log"]]
        y, expected = (y * unit).exp_(), (expected * unit).exp_()
        tolerance = 2e-2 if settings["output_format"] == "float16" else tolerance
    axis = -2 if settings["clip_layout"] == "bins-frames" else -1
    norms, errors = (torch.linalg.vector_norm(each, dim=axis) for each in (expected, y - expected))
    error = (errors / norms.clamp(min=norms.mean())).max().item()
    return "" if error <= tolerance else f"a frame is off by {error:.2g}"


def find_signal_fault(y: Tensor, expected: Tensor) -> str:
    """Compares each row by its L2 norm."""
    if y.shape != expected.shape:
        return f"its shape is {list(y.shape)}, not {list(expected.shape)}"
    y, expected = (torch.atleast_2d(each.detach()).flatten(1) for each in (y, expected))
    norms, errors = (torch.linalg.vector_norm(each, dim=1) for each in (expected, y - expected))
    error = (errors / norms).max().item()
    return "" if error <= 1e-4 else f"a row is off by {error:.2g}"


def find_gradient_fault(gradient: Tensor, expected: Tensor) -> str:
    """Compares each row by its median error. In float32, the gradient of a log or a magnitude is
    far off in the few frames that have a bin near zero."""
    errors = (gradient - expected).abs().flatten(1).median(1).values
    error = (errors / expected.abs().flatten(1).mean(1)).max().item()
    return "" if error <= 1e-3 else f"a row's gradient is off by {error:.2g}"


def draw_spectra(analyzer: gs.Analyzer, rows: int, samples: int) -> Tensor:
    size = analyzer.settings["fft_size"]
    shape = rows, analyzer.count_frames(samples), size // 2 + 1
    z = torch.randn(shape, dtype=torch.complex64, device=DEVICE)
    # cuFFT's result is undefined unless the bins at DC and half the rate are real.
    z.imag[..., [0, -1] if size % 2 == 0 else [0]] = 0
    return z


class Call:
    """A case's call on a whole array, and its peers."""

    def __init__(self, case: Case) -> None:
        self.case = case
        torch.manual_seed(0)
        random = np.random.default_rng(0)
        x, self.channel_axis = draw_noise(case)
        self.x = x.cpu() if case.memory == "host" else x
        self.keywords: dict[str, Any] = {"input": "iq"} if x.is_complex() else {}
        self.keywords |= case.settings
        if "filterbank" in self.keywords:
            shape = self.keywords["filterbank"], self.keywords["fft_size"] // 2 + 1
            self.keywords["filterbank"] = random.random(shape)
        self.analyzer = gs.Analyzer(case.sample_rate, **self.keywords)
        self.settings = self.analyzer.settings

        self.lengths: list[int] = []
        if case.lengths:
            self.lengths = random.integers(case.samples // 2, case.samples + 1, case.rows).tolist()
        self.given_lengths: Any = self.lengths or None
        if case.lengths == "tensor":
            self.given_lengths = torch.tensor(self.lengths, device=self.x.device)

    def open_call(self, analyzer: gs.Analyzer) -> Step:
        x, lengths = (hand_over(each, self.case.library) for each in (self.x, self.given_lengths))
        return functools.partial(analyzer, x, lengths=lengths, channel_axis=self.channel_axis)

    def open_ours(self) -> Step:
        return self.open_call(self.analyzer)

    def analyse(self) -> Tensor:
        result = self.open_ours()()
        return take_back(result[0] if self.lengths else result)

    def check(self, y: Tensor) -> str:
        """Checks all of the result, or with `lengths` some rows from the first to the last."""
        reference = Eager(self.settings, self.case.sample_rate, DEVICE, exact=True)
        x, y = reference.read(self.x.to(DEVICE), self.channel_axis), y.to(DEVICE)
        if not self.lengths:
            return find_fault(y, reference(x), self.settings)
        for row in sorted(set(np.linspace(0, len(x) - 1, ROWS_CHECKED_ALONE, dtype=int).tolist())):
            expected = reference(x[row : row + 1, : self.lengths[row]])[0]
            filled = y[row][tuple(map(slice, expected.shape))]
            if fault := find_fault(filled, expected, self.settings):
                return f"in row {row}, {fault}"
            if y[row].count_nonzero() != filled.count_nonzero():
                return f"row {row} has more than zeros after its frames"
        return ""

    def describe(self, y: Tensor) -> dict[str, Any]:
        """The fields of the result that are not timed."""
        share = statistics.fmean(self.lengths) / self.case.samples if self.lengths else 1
        floor = (self.x.nbytes * share + y.nbytes) / measure_copy_rate()
        return {"floor": floor if self.case.memory == "device" else 0}

    def open_eager(self) -> Step:
        eager = Eager(self.settings, self.case.sample_rate, self.x.device, exact=False)

        def step() -> Tensor:
            y = eager(eager.read(self.x, self.channel_axis))
            return eager.mask(y, self.given_lengths, self.case.samples) if self.lengths else y

        return step

    def open_flashmel(self) -> Iterator[tuple[str, Step]]:
        """Its frames a block are tuned for a laptop, so half and twice as many are tried too.

        It compiles a kernel for each, which can take longer than the default --timeout.
        """
        import flashmel  # type: ignore[import-not-found]

        size, hop, bands = (self.settings[name] for name in ("fft_size", "hop_size", "mel_bands"))
        transform = flashmel.MelSpectrogram(self.case.sample_rate, size, None, hop, n_mels=bands)
        step = functools.partial(transform.to(DEVICE), self.x)
        usual = flashmel.transform._FPB_DEFAULTS[size]
        for frames in sorted({max(usual // 2, 1), usual, 2 * usual}):
            os.environ["FLASHMEL_FPB"] = str(frames)
            if fault := self.check(step().mT):
                raise ValueError(f"flashmel's result is wrong: {fault}")
            yield f"{frames} a block", step

    def open_copies(self, y: Tensor) -> Step:
        """The call's bytes up and down at once, from and to pinned memory."""
        (source, uploaded), (target, computed) = (
            (
                torch.empty(size, dtype=torch.uint8, pin_memory=DEVICE == "cuda"),
                torch.empty(size, dtype=torch.uint8, device=DEVICE),
            )
            for size in (self.x.nbytes, y.nbytes)
        )
        second_stream = torch.Stream(DEVICE)

        def step() -> None:
            uploaded.copy_(source, non_blocking=True)
            with second_stream:
                target.copy_(computed, non_blocking=True)

        return step

    def open_peers(self, y: Tensor) -> Iterator[tuple[str, Step]]:
        """The quickest of these counts."""
        match self.case.peer:
            case "eager":
                yield "eager", self.open_eager()
            case "flashmel":
                yield from self.open_flashmel()
            case "pcie":
                yield "pcie", self.open_copies(y)
            case "backends":
                for name in ["cpu", "gpu"] if DEVICE == "cuda" else ["cpu"]:
                    keywords: dict[str, Any] = self.keywords | {"backend": name}
                    yield name, self.open_call(gs.Analyzer(self.case.sample_rate, **keywords))


class Push(Call):
    """A stream's push. Its peer carries the samples that are left over, and knows no padding.

    It keeps a running sum for a mean, and only collects the frames of a whole signal's clip.
    """

    def _split(self) -> list[Tensor]:
        return [chunk.contiguous() for chunk in self.x.split(self.case.chunk, 1)]

    def open_ours(self) -> Step:
        chunk = hand_over(self._split()[0], self.case.library)
        return functools.partial(self.analyzer.stream().push, chunk)

    def analyse(self) -> Tensor:
        chunks = [hand_over(chunk, self.case.library) for chunk in self._split()]
        # What the libraries load for their first call is not the stream's.
        self.analyzer(chunks[0][:1])
        before = measure_memory()
        stream = self.analyzer.stream()
        for chunk in chunks:
            stream.push(chunk)
        self.megabytes = (measure_memory() - before) / 1e6
        stream.finish()
        pieces = [stream.push(chunk) for chunk in chunks] + [stream.finish()]
        return torch.cat([take_back(piece) for piece in pieces], 1)

    def describe(self, y: Tensor) -> dict[str, Any]:
        return {"megabytes": self.megabytes}

    def open_eager(self) -> Step:
        frames = self.settings | {"average": 1, "average_time": 0, "clip_normalize": "none"}
        eager = Eager(frames, self.case.sample_rate, self.x.device, exact=False)
        hop, chunk = eager.s.hop_size, self._split()[0]
        interval = self.settings["average_time"] * eager.s.rate / 1e9
        group = round(interval / hop) or self.settings["average"]
        tail = nothing = eager.read(chunk, None)[:, :0]
        skipped = summed = 0
        total: Tensor = 0
        clip: list[Tensor] = []

        def average(y: Tensor) -> Tensor:
            nonlocal total, summed
            means = []
            while summed + y.shape[1] >= group:
                means.append((total + y[:, : group - summed].sum(1)) / group)
                y, total, summed = y[:, group - summed :], 0, 0
            if y.shape[1]:
                total, summed = total + y.sum(1), summed + y.shape[1]
            return torch.stack(means, 1) if means else nothing

        def step() -> Tensor:
            nonlocal tail, skipped
            samples = torch.cat([tail, eager.read(chunk, None)], 1)
            y = (
                eager.spectra(samples[:, skipped:])
                if samples.shape[1] >= skipped + eager.span
                else nothing
            )
            used = skipped + y.shape[1] * hop
            tail, skipped = samples[:, used:], max(used - samples.shape[1], 0)
            y = y if group == 1 else average(y)
            y = eager.finish(y, 0) if y.shape[1] else y
            if self.settings["clip_normalize"] != "none":
                clip.append(y)
            return y

        return step


class Pairs(Call):
    """Averaged cross-spectra or coherence."""

    def _open_pairs(self, by_matrix: bool, exact: bool = False) -> Step:
        eager = Eager(self.settings, self.case.sample_rate, DEVICE, exact)
        return functools.partial(eager.pair, self.x.movedim(self.channel_axis, 1), by_matrix)

    def check(self, y: Tensor) -> str:
        return find_fault(y, self._open_pairs(by_matrix=True, exact=True)(), self.settings)

    def describe(self, y: Tensor) -> dict[str, Any]:
        if DEVICE == "cpu":
            return super().describe(y)
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated() + y.nbytes
        self.analyse()
        workspace = (torch.cuda.max_memory_allocated() - before) / 1e6
        return super().describe(y) | {"workspace": workspace}

    def open_peers(self, y: Tensor) -> Iterator[tuple[str, Step]]:
        yield "matmul", self._open_pairs(by_matrix=True)
        if y.shape[1] <= MOST_PAIRS_ONE_BY_ONE:
            yield "vecdot", self._open_pairs(by_matrix=False)


def differentiate(function: Callable[[Tensor], Tensor], x: Tensor, weights: Tensor) -> Tensor:
    """The gradient at `x`, where `weights` is that of the function's result."""
    with torch.enable_grad():
        x = x.detach().requires_grad_()
        y = function(x)
        return torch.autograd.grad(y, x, weights.to(y))[0]


class Gradient(Call):
    """The analysis, and then the gradient of its samples."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.weights = torch.randn_like(self.analyzer(self.x, channel_axis=self.channel_axis))

    def open_ours(self) -> Step:
        analyse = functools.partial(self.analyzer, channel_axis=self.channel_axis)
        return functools.partial(differentiate, analyse, self.x, self.weights)

    def open_eager(self, exact: bool = False) -> Step:
        eager = Eager(self.settings, self.case.sample_rate, DEVICE, exact)
        return functools.partial(
            differentiate, lambda x: eager(eager.read(x, self.channel_axis)), self.x, self.weights
        )

    def check(self, y: Tensor) -> str:
        return find_gradient_fault(y, self.open_eager(exact=True)())

    def describe(self, y: Tensor) -> dict[str, Any]:
        return {"floor": (3 * self.x.nbytes + 2 * self.weights.nbytes) / measure_copy_rate()}


class Inverse(Call):
    """The inverse of drawn spectra, perhaps with their gradient. Its peer is torch.istft."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.z = draw_spectra(self.analyzer, case.rows, case.samples)
        self.has_gradient = case.work == "inverse-gradient"

    def _open(self, invert: Callable[[Tensor], Tensor], z: Tensor) -> Step:
        if self.has_gradient:
            return functools.partial(differentiate, invert, z, self.x)
        return functools.partial(invert, z)

    def open_ours(self) -> Step:
        return self._open(lambda z: self.analyzer.inverse(z, self.case.samples), self.z)

    def open_eager(self, exact: bool = False) -> Step:
        z = self.z.to(torch.complex128) if exact else self.z
        sizes = [self.settings[name] for name in ("fft_size", "hop_size", "window_size")]
        make_window = getattr(torch, f"{self.settings['window']}_window")
        window = make_window(sizes[-1], dtype=z.real.dtype, device=DEVICE)
        return self._open(lambda z: torch.istft(z.mT, *sizes, window, length=self.case.samples), z)

    def check(self, y: Tensor) -> str:
        return find_signal_fault(y, self.open_eager(exact=True)())

    def describe(self, y: Tensor) -> dict[str, Any]:
        moved = (self.z.nbytes + self.x.nbytes) * (1 + self.has_gradient)
        return {"floor": moved / measure_copy_rate()}


CALLS = {
    "analysis": Call,
    "pairs": Pairs,
    "gradient": Gradient,
    "inverse": Inverse,
    "inverse-gradient": Inverse,
}


class Session:
    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        case = Case.parse(request["open"]).scaled(request["scale"])
        if DEVICE == "cpu":
            case.settings["backend"] = "cpu"
        call = Push(case) if case.chunk else CALLS[case.work](case)
        y = call.analyse()
        reply = call.describe(y)
        reply["lead"], reply["allowance"] = choose_target(case, call.settings)
        reply["fault"] = "" if request["alone"] else call.check(y)
        self.ours = call.open_ours()
        reply |= {"ours": time_calls(self.ours), "backend": call.analyzer.backend}
        if not request["alone"]:
            reply["peers"] = {name: time_calls(step) for name, step in call.open_peers(y)}
        return reply

    def run(self, count: int) -> list[Any]:
        return profile_kernels(self.ours)[:count]

    def close(self) -> None:
        """Fails if a fault has left CUDA broken."""
        vars(self).clear()
        wait()
        if "cupy" in sys.modules:
            sys.modules["cupy"].get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    # Bands that are narrower than a bin bring a warning, and so does each start of the profiler.
    warnings.simplefilter("ignore", UserWarning)
    torch.set_grad_enabled(False)
    if DEVICE == "cuda":
        # PyTorch keeps what it frees, and must leave room for CuPy and for cuFFT's plans.
        torch.cuda.set_per_process_memory_fraction(0.8)
    serve(Session)
