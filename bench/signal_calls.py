"""Checks and times `gpuspectrogram.signal` (see subjects.py): signal_calls.py DEVICE.

With cuda, the peer is cupyx.scipy.signal. With cpu it is SciPy, and both have one core and
count its time.
"""

import functools
import importlib
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

ON_GPU = sys.argv[1] == "cuda"
if not ON_GPU:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

from gpuspectrogram import signal
from subjects import serve
from sweep_cases import Case, choose_signal_lead

xp = importlib.import_module("cupy" if ON_GPU else "numpy")
peer = importlib.import_module("cupyx.scipy.signal" if ON_GPU else "scipy.signal")
clock = time.perf_counter if ON_GPU else time.process_time

TIMING_SECONDS = 0.1
# A call on the CPU that takes longer than this is timed only once.
LONG_SECONDS = 3
TOLERANCE = 1e-4


def time_call(step: Callable[[], Any]) -> tuple[float, Any]:
    start = clock()
    result = step()[-1]
    if ON_GPU:
        xp.cuda.Device().synchronize()
    return clock() - start, result


def time_calls(step: Callable[[], Any]) -> tuple[float, Any]:
    """The median of at least three calls after a first, and the first one's result."""
    seconds, result = time_call(step)
    if seconds > LONG_SECONDS and not ON_GPU:
        return seconds, result
    times: list[float] = []
    while len(times) < 3 or sum(times) < TIMING_SECONDS:
        times.append(time_call(step)[0])
    return statistics.median(times), result


def draw_noise(case: Case, seed: int) -> Any:
    random = xp.random.default_rng(seed)
    shape = (case.samples, case.rows) if case.layout == "time-major" else (case.rows, case.samples)
    x = random.standard_normal(shape, "float32")
    if "complex" in case.type:
        x = x + 1j * random.standard_normal(shape, "float32")
    x = (1000 * x).astype(case.type)
    x = x.T if case.layout == "time-major" else x
    return x[0] if case.rows == 1 else x


def find_fault(y: Any, expected: Any) -> str:
    if (y.shape, y.dtype) != (expected.shape, expected.dtype):
        return f"it is {y.dtype} of {y.shape}, not {expected.dtype} of {expected.shape}"
    error = float(xp.abs(y - expected).max() / xp.abs(expected).max())
    return "" if error <= TOLERANCE else f"a value is off by {error:.2g} of the largest"


class Session:
    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        case = Case.parse(request["open"]).scaled(request["scale"])
        name = case.settings.pop("function")
        arrays = [draw_noise(case, 0)]
        if name in ("csd", "coherence"):
            arrays.append(draw_noise(case, 1))
            arrays[1] += arrays[0]
        if name == "istft":
            arrays = [signal.stft(arrays[0], **case.settings)[-1]]
        ours, theirs = (
            functools.partial(getattr(module, name), *arrays, case.sample_rate, **case.settings)
            for module in (signal, peer)
        )
        seconds, y = time_calls(ours)
        reply: dict[str, Any] = {"ours": seconds, "lead": choose_signal_lead(case, ON_GPU)}
        if not request["alone"]:
            seconds, expected = time_calls(theirs)
            reply |= {"peers": {peer.__name__: seconds}, "fault": find_fault(y, expected)}
        return reply

    def run(self, count: int) -> list[float]:
        """The kernels are not profiled, since that takes PyTorch."""
        return []

    def close(self) -> None:
        if ON_GPU:
            xp.fft.config.get_plan_cache().clear()
            xp.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    # Complex input brings a warning.
    warnings.simplefilter("ignore", UserWarning)
    serve(Session)
