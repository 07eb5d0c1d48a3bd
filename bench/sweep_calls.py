"""Checks and times the sweep's cases (see subjects.py): sweep_calls.py DEVICE."""

import functools
import math
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import gpuspectrogram as gs
import numpy as np
import torch
from eager_peer import FULL_SCALES, Eager, Tensor
from subjects import serve
from sweep_cases import Case, lead_over_eager

Step = Callable[[], Any]

DEVICE = sys.argv[1]
TIMING_SECONDS = 0.02
ROWS_CHECKED_ALONE = 5


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def time_calls(step: Step) -> float:
    """The median of at least three calls after a first, each of which is waited for."""
    step()
    wait()
    times: list[float] = []
    while len(times) < 3 or sum(times) < TIMING_SECONDS:
        start = time.perf_counter()
        step()
        wait()
        times.append(time.perf_counter() - start)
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
    """The same memory as an array of the library. On the CPU, NumPy stands in for CuPy."""
    if library == "torch":
        return tensor
    if library == "cupy" and tensor.is_cuda:
        import cupy

        return cupy.from_dlpack(tensor)
    return tensor.numpy()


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


class Trial:
    """One case, with its samples and its analyzer."""

    def __init__(self, case: Case) -> None:
        self.case = case
        torch.manual_seed(0)
        random = np.random.default_rng(0)
        self.x, self.channel_axis = draw_noise(case)
        keywords: dict[str, Any] = {"input": "iq"} if self.x.is_complex() else {}
        keywords |= case.settings
        if "filterbank" in keywords:
            shape = keywords["filterbank"], keywords["fft_size"] // 2 + 1
            keywords["filterbank"] = random.random(shape)
        self.analyzer = gs.Analyzer(case.sample_rate, **keywords)
        self.settings = self.analyzer.settings

        self.lengths = given = None
        if case.lengths:
            self.lengths = random.integers(case.samples // 2, case.samples + 1, case.rows).tolist()
            given = self.lengths
        self.peer_lengths = given
        if case.lengths == "tensor":
            self.peer_lengths = torch.tensor(given, device=DEVICE)
            given = hand_over(self.peer_lengths, case.library)
        x = hand_over(self.x, case.library)
        self.ours = functools.partial(
            self.analyzer, x, lengths=given, channel_axis=self.channel_axis
        )

    def analyse(self) -> Tensor:
        y = self.ours()[0] if self.lengths else self.ours()
        return y if isinstance(y, torch.Tensor) else torch.from_dlpack(y)

    def open_eager(self, exact: bool) -> Eager:
        return Eager(self.settings, self.case.sample_rate, DEVICE, exact)

    def check(self, y: Tensor) -> str:
        """Checks all of the result, or with `lengths` some rows from the first to the last."""
        reference = self.open_eager(exact=True)
        x = reference.read(self.x, self.channel_axis)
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

    def open_peer(self) -> Step:
        eager = self.open_eager(exact=False)

        def step() -> Tensor:
            y = eager(eager.read(self.x, self.channel_axis))
            return eager.mask(y, self.peer_lengths, self.case.samples) if self.lengths else y

        return step

    def count_bytes(self, y: Tensor) -> float:
        share = statistics.fmean(self.lengths) / self.case.samples if self.lengths else 1
        return float(self.x.nbytes * share + y.nbytes)


class Session:
    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        case = Case.parse(request["open"]).scaled(request["scale"])
        trial = Trial(case)
        y = trial.analyse()
        reply = {"backend": trial.analyzer.backend, "lead": lead_over_eager(case, trial.settings)}
        reply["floor"] = trial.count_bytes(y) / measure_copy_rate()
        reply["fault"] = "" if request["alone"] else trial.check(y)
        del y
        self.ours = trial.ours
        reply["ours"] = time_calls(trial.ours)
        reply["peer"] = 0 if request["alone"] else time_calls(trial.open_peer())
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
