"""The rows of the benchmark. Each function measures one workload and reports its lines."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from archives import CPU_ARCHIVES, GPU_ARCHIVES, archive_row, batch_row
from arrays import CPU_ARRAYS, EXCERPTS, GPU_ARRAYS, arrays_row, excerpt_row
from deployments import DEPLOYMENTS, levels_row
from one_core import cpu_row, sevens_row, soxr_row
from processes import AUTO_WORKLOADS, auto_row, process_row
from reading import HOUR_OF_WAV, reading_row
from report import NO_TARGET, Report, Target, Timing
from rig import MIB, Rig
from sweep_rows import CHANNELS, DRAWS, LISTS, SIGNALS, channels_row, signal_row, sweep_row
from training import INVERSES, LOSSES, ONE_CORE, training_row
from workloads import (
    ARRAY,
    IQ,
    IQ_AVERAGED,
    RESAMPLED,
    SPEECH,
    SPEECH_STEPS,
    WORKLOADS,
    Workload,
    of_size,
)

REPEATS = 5
DEVICE_PASSES = 20
DEVICE_MEMORY_LIMIT = 8192 * MIB
LIVE_BLOCKS = 300
LIVE_PAUSE_US = 1000

# For an H200, on which PyTorch comes closest.
LEADS_OVER_COMPILED = {"power": 4, "long": 3.7, "music": 5, "whisper": 6.6}

# On a GPU, PyTorch convolves in TF32 by default, which keeps three digits.
TORCHAUDIO_SLACK = 10


def _time_on_device(rig: Rig, workload: Workload, backend: str) -> Timing:
    options = {
        "backend": rig.backend(backend),
        "memory": rig.memory("device"),
        "memory_limit": DEVICE_MEMORY_LIMIT,
    }
    with rig.open("measure", "analyzer", workload, **options) as ours:
        seconds = ours.times(rig.repeats(REPEATS), rig.repeats(DEVICE_PASSES))
        return Timing(workload.name, seconds, ours.variant)


def _memory_floor(rig: Rig, workload: Workload) -> Timing:
    rate = rig.copy_rate[0]
    seconds = (workload.input_bytes + workload.output_bytes) / rate
    return Timing(f"memory floor, {rate / 1e9:.0f} GB/s", [seconds])


def _time_beside_compiled(rig: Rig, workload: Workload, backend: str) -> tuple[Timing, Timing]:
    rig.rest_gpu()
    ours = _time_on_device(rig, workload, backend)
    rig.rest_gpu()
    return ours, rig.time_peer(
        "torch.compile", ("torch", "device"), workload, REPEATS, DEVICE_PASSES
    )


def device_row(rig: Rig, report: Report, workload: Workload) -> None:
    ours, compiled = _time_beside_compiled(rig, workload, "fused")
    report.compare(ours, compiled, Target(at_least=LEADS_OVER_COMPILED[workload.name]))
    target = Target(at_least=0.7) if workload.name == "power" else NO_TARGET
    report.compare(replace(ours, note=""), _memory_floor(rig, workload), target)
    if not workload.mel:
        peer = rig.time_peer("cuFFTDx", ("cufftdx", "cufftdx"), workload, REPEATS, DEVICE_PASSES)
        report.compare(replace(ours, note=""), peer)


def cufft_row(rig: Rig, report: Report, workload: Workload) -> None:
    report.compare(*_time_beside_compiled(rig, workload, "cufft"), Target(at_least=1))


def _compare_on_device(
    rig: Rig, report: Report, workload: Workload, base: Workload, most_cost: float
) -> None:
    peer = replace(_time_on_device(rig, rig.scaled(base), "fused"), note="")
    report.compare(_time_on_device(rig, workload, "fused"), peer, Target(at_most=most_cost))


def sizes_row(rig: Rig, report: Report, workload: Workload) -> None:
    _compare_on_device(rig, report, workload, of_size(1024), most_cost=1.6)


def planned_row(rig: Rig, report: Report, workload: Workload) -> None:
    _compare_on_device(rig, report, workload, of_size(1024), most_cost=2.5)


def speech_row(rig: Rig, report: Report, workload: Workload) -> None:
    _compare_on_device(rig, report, workload, SPEECH, most_cost=1.25)


def averages_row(rig: Rig, report: Report, workload: Workload) -> None:
    averaged = replace(workload, name=f"{workload.name}, average=16", average=16)
    _compare_on_device(rig, report, averaged, of_size(workload.fft), most_cost=1)


def formats_row(rig: Rig, report: Report, workload: Workload) -> None:
    plain = _time_on_device(rig, workload, "fused")
    for variant in (
        replace(workload, name=f"{workload.name}, odd hop", hop=workload.hop + 1),
        replace(workload, name=f"{workload.name}, S16 stereo", format="S16LE", channels=2),
    ):
        share = variant.frames * variant.channels / workload.frames
        peer = Timing("as many F32 mono frames", [plain.median * share])
        report.compare(_time_on_device(rig, variant, "fused"), peer, Target(at_most=1.25))


def resample_row(rig: Rig, report: Report, workload: Workload) -> None:
    """Our times include the analysis, and torchaudio's does not."""
    sharp = _time_on_device(rig, workload, "fused")
    hours = workload.seconds / 3600
    report.amount(workload.name, "hq, ms for an hour", sharp.median * 1000 / hours, at_most=5)

    short = replace(workload, resampler="torchaudio")
    subject = "resampling", "torchaudio"
    peer = rig.time_peer(
        "torchaudio's Resample", subject, short, REPEATS, DEVICE_PASSES, slack=TORCHAUDIO_SLACK
    )
    report.compare(_time_on_device(rig, short, "fused"), peer)

    # No interface resamples without analysing. This analysis reads every sample and does little.
    bare = replace(short, name=f"{short.name}, fft 256", fft=256, hop=256, mel=0, average=16)
    report.compare(_time_on_device(rig, bare, "fused"), peer, Target(at_least=2))


def _element_options(rig: Rig, backend: str, memory: str) -> dict[str, Any]:
    return {
        "backend": rig.backend(backend),
        "memory": rig.memory(memory),
        "properties": rig.properties,
    }


def _time_element(rig: Rig, workload: Workload, backend: str, memory: str) -> Timing:
    with rig.open("measure", "element", workload, **_element_options(rig, backend, memory)) as ours:
        return Timing(workload.name, ours.times(REPEATS), ours.variant)


def element_row(rig: Rig, report: Report, workload: Workload) -> None:
    ours = _time_element(rig, workload, "gpu", "plain")
    peer = rig.time_peer("torch.stft, host to host", ("torch", "stft"), workload, repeats=2)
    report.compare(ours, peer, Target(at_least=8))
    on_cpu = _time_element(rig, workload, "cpu", "plain")
    report.compare(ours, Timing("backend=cpu", on_cpu.seconds))


def iq_row(rig: Rig, report: Report, workload: Workload) -> None:
    if workload.average == 1:
        ours = _time_on_device(rig, workload, "fused")
        peer = rig.time_peer("CuPy's spectrogram", ("cupy", "device"), workload, REPEATS, 3)
        report.compare(ours, peer, Target(at_least=10))
        report.compare(replace(ours, note=""), _memory_floor(rig, workload))
        return
    ours = _time_element(rig, workload, "gpu", "plain")
    report.compare(ours, Timing("1 GS/s", [workload.samples / 1e9]), Target(at_least=1))
    report.compare(ours, replace(_time_element(rig, workload, "cpu", "plain"), name="backend=cpu"))


def pinned_row(rig: Rig, report: Report, workload: Workload) -> None:
    ours = _time_element(rig, workload, "gpu", "pinned")
    peer = rig.time_peer("torch.compile, pinned", ("torch", "pinned"), workload, REPEATS)
    report.compare(ours, peer, Target(at_least=1.15))
    report.compare(ours, rig.time_peer("PCIe limit", ("torch", "copy"), workload, REPEATS))


def length_row(rig: Rig, report: Report, workload: Workload) -> None:
    options = _element_options(rig, "gpu", "plain")
    with rig.open("measure", "element", workload, **options) as ours:
        short = [ours.run() for _ in range(3)]
        long = ours.run(10)
    expected = Timing("10 times one length", [10 * run["seconds"][0] for run in short])
    report.compare(Timing(workload.name, long["seconds"]), expected, Target(at_most=1.1))
    for place in ("host", "device"):
        growth = (long[f"{place}_bytes"] - short[-1][f"{place}_bytes"]) / MIB
        report.amount(workload.name, f"{place} memory growth, MiB", growth, at_most=4)


def _with_p99(timing: Timing) -> Timing:
    if not timing.seconds:
        return timing
    return replace(timing, note=f"p99 {statistics.quantiles(timing.seconds, n=100)[-1] * 1e3:.3f}")


def _time_live(rig: Rig, workload: Workload, backend: str) -> Timing:
    warm_up = replace(workload, seconds=(workload.fft + 31 * workload.hop) / workload.rate)
    options = _element_options(rig, backend, "plain")
    options["properties"] += " max-latency=0"
    with rig.open("measure", "live", warm_up, pause_us=LIVE_PAUSE_US, **options) as ours:
        return _with_p99(Timing(workload.name, ours.times(1, LIVE_BLOCKS)))


def live_row(rig: Rig, report: Report, workload: Workload) -> None:
    ours = _time_live(rig, workload, "gpu")
    block = replace(workload, seconds=0)
    peer = rig.time_peer(
        "torch.stft, one block", ("torch", "stft"), block, 1, LIVE_BLOCKS, pause_us=LIVE_PAUSE_US
    )
    report.compare(ours, _with_p99(peer), Target(at_most=0.5))
    report.compare(ours, replace(_time_live(rig, workload, "cpu"), name="backend=cpu"))


def copy_row(rig: Rig, report: Report, workload: Workload) -> None:
    def time_copy(name: str, slot_mib: int, threads: int) -> Timing:
        options = {"to": rig.memory("pinned"), "slot_bytes": slot_mib * MIB, "threads": threads}
        with rig.open("measure", "copy", workload, **options) as copy:
            seconds = copy.times(3)
        return Timing(name, seconds, f"{workload.input_bytes / min(seconds) / 1e9:.1f} GB/s")

    alone = time_copy("one thread", 16, 1)
    for slot_mib, threads in (2, 0), (16, 0), (16, 4), (16, 8), (16, 16):
        report.compare(time_copy(f"{slot_mib} MiB, threads={threads}", slot_mib, threads), alone)


@dataclass(frozen=True)
class Row:
    summary: str
    measure: Callable[[Rig, Report, Workload], None]
    workloads: list[Workload]
    torch_subject: str = ""  # one that needs preparing
    uses_gpu: bool = True


COMPILED_SIZES = [
    of_size(fft)
    for fft in (16, 32, 64, 128, 256, 320, 400, 480, 512, 640, 800, 882, 960, 1200, 1764, 1920)
    + (2048, 2400, 4096, 4800, 8192, 16384, 32768)
]
PLANNED_SIZES = [of_size(fft) for fft in (70, 160, 1000, 2560, 4410, 9604, 12150, 16000, 48000)]
CUFFT_SIZES = [of_size(fft) for fft in (1000, 2560, 65536)]

ROWS = {
    "device": Row("data on the GPU through the C API, fused", device_row, WORKLOADS, "device"),
    "cufft": Row("data on the GPU, through cuFFT", cufft_row, CUFFT_SIZES, "device"),
    "sizes": Row("data on the GPU, each size with a compiled shape", sizes_row, COMPILED_SIZES),
    "planned": Row("data on the GPU, sizes of the planned kernel", planned_row, PLANNED_SIZES),
    "speech": Row(
        "the cost of a short window, remove-dc and pre-emphasis", speech_row, SPEECH_STEPS
    ),
    "averages": Row("the cost of an average", averages_row, [of_size(1024), of_size(4096)]),
    "formats": Row("the cost of an odd hop and of S16 stereo", formats_row, WORKLOADS),
    "resample": Row("resampling with data on the GPU", resample_row, RESAMPLED),
    "arrays": Row("the Python package on the GPU", arrays_row, GPU_ARRAYS),
    "loss": Row("losses with their gradient, on the GPU", training_row, LOSSES),
    "inverse": Row("the inverse on the GPU, also with its gradient", training_row, INVERSES),
    "sweep": Row("the Python package on drawn and listed cases", sweep_row, [*DRAWS, *LISTS]),
    "signal": Row("gpuspectrogram.signal, on the GPU and on one core", signal_row, SIGNALS),
    "channels": Row("the element and the command on drawn cases", channels_row, [CHANNELS]),
    "element": Row("appsrc to a sink, from ordinary memory", element_row, WORKLOADS),
    "pinned": Row("appsrc to a sink, from pinned memory", pinned_row, WORKLOADS, "pinned"),
    "iq": Row("I/Q on the GPU, and cs16 through the element", iq_row, [IQ, IQ_AVERAGED]),
    "length": Row("time and memory at ten times the length", length_row, WORKLOADS[:1]),
    "live": Row("the latency of one frame", live_row, WORKLOADS),
    "copy": Row("the host's copy into pinned slots", copy_row, WORKLOADS[:1]),
    "process": Row("a whole gst-launch-1.0 on a WAV file", process_row, [WORKLOADS[0], ARRAY]),
    "auto": Row("backend=auto on one WAV file, against cpu and gpu", auto_row, AUTO_WORKLOADS),
    "archive": Row("a large batch on the GPU, against the CPU", archive_row, GPU_ARCHIVES),
    "batch": Row("a batch of clips on the CPU", batch_row, CPU_ARCHIVES, uses_gpu=False),
    "array": Row("the Python package on one core", arrays_row, CPU_ARRAYS, uses_gpu=False),
    "training": Row("the inverse and losses on one core", training_row, ONE_CORE, uses_gpu=False),
    "excerpt": Row("from_file on a part of a long file", excerpt_row, EXCERPTS, uses_gpu=False),
    "reading": Row("recordingsrc on WAV and .npy files", reading_row, HOUR_OF_WAV, uses_gpu=False),
    "levels": Row("a deployment to millidecade minutes", levels_row, DEPLOYMENTS, uses_gpu=False),
    "cpu": Row("backend=cpu on one core", cpu_row, WORKLOADS, uses_gpu=False),
    "sevens": Row("factors of 7 on one core", sevens_row, [of_size(882)], uses_gpu=False),
    "soxr": Row("resampling on one core", soxr_row, RESAMPLED, uses_gpu=False),
}
