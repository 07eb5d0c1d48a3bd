"""The row that times `recordingsrc` on one WAV file against `wavparse`, as whole processes, and on
the same samples in .npy files against NumPy."""

import time
from dataclasses import replace

import numpy as np
from commands import peak_mib, run_process
from processes import write_wav
from report import NO_TARGET, Report, Target, Timing
from rig import Rig
from workloads import WORKLOADS, Workload

REPEATS = 7
HEADER_BYTES = 44
OURS = "recordingsrc location=input.wav"
PEER = "filesrc location=input.wav ! wavparse"
HOUR_OF_WAV = [replace(WORKLOADS[0], name="48 kHz S16 stereo", format="S16LE", channels=2)]


def _launch(source: str) -> list[str]:
    return f"gst-launch-1.0 -q {source} ! fakesink".split()


def _check(rig: Rig, source: str) -> None:
    compare = f"cmp --ignore-initial=0:{HEADER_BYTES} - input.wav"
    run_process(rig, ["sh", "-c", f"gst-launch-1.0 -q {source} ! fdsink | {compare}"])


def _time_arrays(rig: Rig, report: Report, workload: Workload) -> None:
    values = np.memmap(rig.folder / "input.wav", "<i2", "r", HEADER_BYTES)
    samples = values.reshape(-1, workload.channels)
    path = rig.folder / "input.npy"
    source = f"recordingsrc location={path.name} sample-rate={workload.rate}"
    layouts = {"[samples, channels]": samples, "[channels, samples]": samples.T}
    for layout, array in layouts.items():
        np.save(path, np.ascontiguousarray(array))
        _check(rig, source)
        ours, of_wav, peer = [], [], []
        for _ in range(rig.repeats(REPEATS)):
            ours.append(run_process(rig, _launch(source)).cpu_seconds)
            of_wav.append(run_process(rig, _launch(OURS)).cpu_seconds)
            start = time.process_time()
            np.load(path)
            peer.append(time.process_time() - start)
        timing = Timing(layout, ours, f"CPU time, {peak_mib(rig, _launch(source)):.0f} MiB")
        report.compare(timing, Timing("the WAV file", of_wav), NO_TARGET)
        report.compare(timing, Timing("numpy.load", peer), NO_TARGET)
    path.unlink()


def reading_row(rig: Rig, report: Report, workload: Workload) -> None:
    path = rig.folder / "input.wav"
    write_wav(path, replace(workload, seconds=workload.seconds / 10))
    run_process(rig, _launch(OURS))  # GStreamer may have to build its registry first
    tenth_mib = peak_mib(rig, _launch(OURS))
    write_wav(path, workload)
    for source in (OURS, PEER):
        _check(rig, source)
    rounds = [
        [run_process(rig, _launch(source)) for source in (OURS, PEER)]
        for _ in range(rig.repeats(REPEATS))
    ]
    whole_mib, peer_mib = (peak_mib(rig, _launch(source)) for source in (OURS, PEER))

    ours, peer = zip(*rounds, strict=True)
    report.compare(
        Timing(workload.name, [run.seconds for run in ours], f"{whole_mib:.0f} MiB"),
        Timing("wavparse", [run.seconds for run in peer], f"{peer_mib:.0f} MiB"),
        Target(at_least=1),
    )
    report.compare(
        Timing(workload.name, [run.cpu_seconds for run in ours], "CPU time"),
        Timing("wavparse", [run.cpu_seconds for run in peer]),
        Target(at_least=1),
    )
    report.amount(workload.name, "MiB more than for a tenth", whole_mib - tenth_mib, at_most=1)
    _time_arrays(rig, report, workload)
    path.unlink()
