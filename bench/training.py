"""The rows of the losses that train vocoders and codecs, and of the inverse."""

import contextlib
import importlib.util
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from report import Report, Target, Timing
from rig import Rig
from sweep import KERNELS_SHOWN, print_kernels
from workloads import BenchError, Workload, of_size

MOST_SAVED_PERCENT = 25
COMPILING_SECONDS = 500


@dataclass(frozen=True)
class Task:
    """`work` is loss, inverse or inverse-gradient. `scales` holds each analyzer's keywords."""

    work: str
    rows: int
    samples: int
    rate: int
    scales: list[dict[str, Any]]
    lead: float
    on_one_core: bool = False
    most_over_floor: float | None = None


def _frames(fft: int, hop: int, window: int = 0) -> dict[str, Any]:
    return {"fft_size": fft, "hop_size": hop, "window_size": window or fft, "padding": "reflect"}


def _spectra(fft: int) -> list[dict[str, Any]]:
    return [_frames(fft, fft // 4) | {"output": "complex"}]


_LOG_MAGNITUDE = {"output": "magnitude", "log": "log10", "log_floor": 1e-5}
_SEVEN_MELS = [_frames(32 << k, 8 << k) | _LOG_MAGNITUDE | {"mel_bands": 5 << k} for k in range(7)]
_THREE_MAGNITUDES = [
    _frames(*sizes) | {"output": "magnitude", "power_floor": 1e-7, "power_floor_mode": "clamp"}
    for sizes in ((1024, 120, 600), (2048, 240, 1200), (512, 50, 240))
]
_SPEECH_MEL = _frames(512, 160, 400) | {"mel_bands": 80, "log": "ln"}

_LOSSES = {
    "HiFi-GAN": Task("loss", 16, 8192, 22050, [{"preset": "hifigan"}], 2),
    "DAC": Task("loss", 72, 16758, 44100, _SEVEN_MELS, 2),
    "BigVGAN": Task("loss", 32, 65536, 24000, _SEVEN_MELS, 2),
    "ParallelWaveGAN": Task("loss", 64, 16384, 24000, _THREE_MAGNITUDES, 2),
    "64 long clips": Task("loss", 64, 160000, 16000, [_SPEECH_MEL], 4),
}
_INVERSES = {
    "hour": Task("inverse", 1, 172_800_000, 48000, _spectra(1024), 5, most_over_floor=2),
    "32 x 441000": Task("inverse", 32, 441000, 44100, _spectra(4096), 5),
    "64 x 160000": Task("inverse", 64, 160000, 16000, _spectra(512), 5),
    "16 x 16384": Task("inverse", 16, 16384, 22050, _spectra(1024), 3),
}
_GRADIENTS = {
    f"{name}, grad": replace(task, work="inverse-gradient", lead=3, most_over_floor=None)
    for name, task in _INVERSES.items()
}
_ON_ONE_CORE = {
    f"{name}, CPU": replace((_LOSSES | _INVERSES)[name], lead=3, on_one_core=True)
    for name in ("64 x 160000", "16 x 16384", "HiFi-GAN", "64 long clips")
}
TASKS = _LOSSES | _INVERSES | _GRADIENTS | _ON_ONE_CORE

# Only the names of these count, which --match chooses from.
LOSSES, INVERSES, ONE_CORE = (
    [replace(of_size(1024), name=name) for name in tasks]
    for tasks in (_LOSSES, _INVERSES | _GRADIENTS, _ON_ONE_CORE)
)


def _can_run(rig: Rig) -> bool:
    return rig.use_torch and importlib.util.find_spec("torch") is not None


def _open(rig: Rig, name: str) -> Any:
    """Returns the task's own process, in which all is compiled. A second call costs nothing."""
    task = TASKS[name]
    device = "cuda" if rig.on_gpu and not task.on_one_core else "cpu"
    server = rig.python_server(name, "training_calls.py", device, COMPILING_SECONDS)
    if not server.is_running:
        server.ask({"open": vars(task), "scale": rig.scale, "compiles": rig.compiles})
    return server


def prepare_training(rig: Rig, names: list[str]) -> None:
    """Compiles side by side. Whatever fails here is tried again, and reported, by its row."""

    def prepare(name: str) -> None:
        try:
            _open(rig, name)
        except BenchError:
            rig.restart(name)

    if names and _can_run(rig):
        with ThreadPoolExecutor(rig.cores) as pool:
            list(pool.map(prepare, names))


def _find_quickest(name: str, variants: dict[str, Any]) -> tuple[Timing, float]:
    """Also returns the MiB that the quickest variant saves for its backward pass."""
    timings = [Timing(kind, each["seconds"]) for kind, each in variants.items() if each["seconds"]]
    best = min(timings, key=lambda timing: timing.median)
    notes = [f"{t.name} {t.median * 1e3:.4g}" for t in timings if len(variants) > 1]
    notes += [f"{kind} failed: {v['error']}" for kind, v in variants.items() if not v["seconds"]]
    return Timing(name, best.seconds, ", ".join(notes)), variants[best.name]["saved"] / 2**20


def training_row(rig: Rig, report: Report, workload: Workload) -> None:
    name, task = workload.name, TASKS[workload.name]
    target = Target(at_least=task.lead)
    if not _can_run(rig):
        report.compare(Timing(name), Timing("PyTorch", note="no peer: no PyTorch"), target)
        return
    with contextlib.ExitStack() as stack:
        stack.callback(rig.restart, name)
        request = {"run": KERNELS_SHOWN * rig.shows_kernels}
        (result,) = _open(rig, name).ask(request)["seconds"]

    ours, saved = _find_quickest(name, result["ours"])
    peer, peer_saved = _find_quickest("PyTorch", result["peer"])
    report.compare(ours, peer, target)
    if task.work == "inverse" and not task.on_one_core:
        floor = Timing("memory floor", [result["floor"]])
        report.compare(replace(ours, note=""), floor, Target(at_most=task.most_over_floor))
    if task.work == "loss" and not task.on_one_core:
        bound = {"at_most": MOST_SAVED_PERCENT} if result["has_bands"] else {}
        what = f"% saved: {saved:.1f} / {peer_saved:.1f} MiB"
        report.amount(name, what, 100 * saved / peer_saved, **bound)
    print_kernels(result["kernels"])
