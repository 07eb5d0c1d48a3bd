"""The rows that draw their cases from the seed, or read them from cases/."""

import importlib.util
from dataclasses import replace
from pathlib import Path

from commands import time_cuda_start
from processes import time_features, write_wav
from report import Report, Target, Timing
from rig import MIB, Rig
from sweep import (
    MEAN_LEAD,
    MOST_STREAM_MEGABYTES,
    MOST_WORKSPACE_MEGABYTES,
    Result,
    Sweep,
    average_leads,
    print_summary,
)
from sweep_cases import LONG_SIGNAL, SHORT_SIGNAL, Dice, draw_cases, read_cases
from workloads import BenchError, Workload, of_size

CASES = Path(__file__).with_name("cases")

# Only the names of these count, which --match chooses from.
DRAWN = replace(of_size(1024), name="drawn calls")
WORKS = {
    DRAWN.name: "analysis",
    "drawn pairs": "pairs",
    "drawn inverses": "inverse",
    "drawn gradients": "gradient",
}
DRAWS = [replace(DRAWN, name=name) for name in WORKS]
LISTS = [replace(DRAWN, name=path.stem) for path in sorted(CASES.glob("*.txt"))]
CHANNELS = replace(DRAWN, name="drawn recordings")
SIGNALS = [replace(DRAWN, name=f"signal, {place}") for place in ("GPU", "one core", "short")]

DRAWN_CALLS = 100
DRAWN_RECORDINGS = 12
REPEATS = 3
# SciPy's coherence of a long signal takes minutes.
SCIPY_SECONDS = 600
# NumPy checks an average in reasonable time if its transforms have no more points than this.
MOST_POINTS_AVERAGED = 20_000_000


def _report_call(report: Report, name: str, result: Result) -> None:
    if result.fault:
        report.fail(name, f"{result.fault}; {result.case}")
        return
    ours = Timing(name, [result.ours], "; ".join(filter(None, [result.backend, result.case])))
    if result.workspace is not None:
        report.amount(name, "workspace, MB", result.workspace, at_most=MOST_WORKSPACE_MEGABYTES)
    peer = Timing(min(result.peers, key=result.peers.__getitem__), [result.peer], result.note)
    report.compare(ours, peer, Target(at_least=round(result.peer / result.limit, 2)))
    if result.megabytes is not None:
        report.amount(name, "memory, MB", result.megabytes, at_most=MOST_STREAM_MEGABYTES)


def sweep_row(rig: Rig, report: Report, workload: Workload) -> None:
    name = workload.name
    # Only the analysis may resample, for which its peer needs torchaudio.
    usual = "torchaudio" if WORKS.get(name, "analysis") == "analysis" else "torch"
    peer = "flashmel" if name == "flashmel" else usual
    can_run = rig.use_torch and (rig.on_gpu or peer != "flashmel")
    if not can_run or not importlib.util.find_spec(peer):
        report.compare(Timing(name), Timing(peer, note=f"no peer: no {peer}"), Target(at_least=1))
        return
    if name in WORKS:
        cases = draw_cases(rig.seed, DRAWN_CALLS, WORKS[name])
    else:
        cases = read_cases(CASES / f"{name}.txt")
    results = []
    for result in Sweep(rig.on_gpu, rig.scale, rig.timeout).measure(cases):
        results.append(result)
        _report_call(report, f"{name} {len(results)}", result)
    if name == DRAWN.name and (means := average_leads(results)):
        print_summary(results)
        report.amount(name, "geometric mean lead", means[0], at_least=MEAN_LEAD)


def signal_row(rig: Rig, report: Report, workload: Workload) -> None:
    wants_gpu, is_short = workload.name.endswith("GPU"), workload.name.endswith("short")
    on_gpu = wants_gpu and rig.on_gpu
    report.judges = on_gpu == wants_gpu
    peer = "cupy" if on_gpu else "scipy"
    if not importlib.util.find_spec(peer):
        missing = Timing(peer, note=f"no peer: no {peer}")
        report.compare(Timing(workload.name), missing, Target(at_least=1))
        return
    samples = SHORT_SIGNAL if is_short else LONG_SIGNAL
    cases = {
        f"{function} f{bits}": f"work=signal function={function} samples={samples} type=float{bits}"
        for function in ("spectrogram", "welch", "coherence")
        for bits in (32, 64)
    }
    sweep = Sweep(on_gpu, 1 if is_short else rig.scale, max(rig.timeout, SCIPY_SECONDS))
    for name, result in zip(cases, sweep.measure(list(cases.values())), strict=True):
        _report_call(report, name, result)


def _draw_recording(dice: Dice) -> Workload:
    channels = dice.choice([1, 2, 4, 8, 16, 32, 64])
    rate = dice.choice([16000, 48000, 96000, 192000])
    fft = dice.choice([256, 512, 1024, 2048, 4096, dice.size(64, 16384, smooth=True)])
    hop = fft // dice.choice([2, 4])
    longest = MOST_POINTS_AVERAGED // (fft * channels)
    average = dice.spread(max(longest // 30, 8), longest)
    sample_format = dice.choice(["S16LE", "F32LE"])
    seconds = dice.spread(3e7, 2e8) / (rate * channels)
    name = f"{channels} x {sample_format[:3]}, fft {fft}"
    return Workload(name, rate, fft, hop, 0, channels, sample_format, average, seconds)


def _time_recording(rig: Rig, report: Report, workload: Workload, cuda_start: float) -> None:
    repeats, pinned = rig.repeats(REPEATS), rig.memory("pinned")
    options = {"backend": rig.backend("gpu"), "memory": pinned, "properties": rig.properties}
    with rig.open("measure", "element", workload, **options) as element:
        note = f"element, {element.variant}; {workload.settings}"
        ours = Timing(workload.name, element.times(repeats), note)
    options = {"memory": pinned, "to": rig.memory("device")}
    with rig.open("measure", "copy", workload, slot_bytes=16 * MIB, **options) as upload:
        report.compare(ours, Timing("PCIe limit", upload.times(repeats)), Target(at_most=2))

    write_wav(rig.folder / "input.wav", workload)
    on_gpu, on_cpu = (time_features(rig, workload, rig.backend(each))[0] for each in ("gpu", "cpu"))
    (rig.folder / "input.wav").unlink()
    ours = Timing(workload.name, [on_gpu], f"command; CUDA's start takes {cuda_start * 1e3:.0f}")
    report.compare(ours, Timing("backend=cpu", [on_cpu]))


def channels_row(rig: Rig, report: Report, workload: Workload) -> None:
    dice, cuda_start = Dice(rig.seed), time_cuda_start(rig)
    for _ in range(rig.repeats(DRAWN_RECORDINGS)):
        recording = rig.scaled(_draw_recording(dice))
        try:
            _time_recording(rig, report, recording, cuda_start)
        except BenchError as error:
            report.fail(recording.name, str(error))
            rig.restart("measure")
