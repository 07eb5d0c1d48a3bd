"""The rows that time a whole process on one WAV file, from its start to its exit."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
from commands import our_command, run_process
from report import Report, Target, Timing
from rig import Rig
from workloads import ARRAY, WORKLOADS, BenchError, Workload, check, noise

REPEATS = 3
AUTO_REPEATS = 5
AUTO_ALLOWANCE = 0.010
AUTO_WORKLOADS = [
    replace(WORKLOADS[2], name=f"music, {name}", seconds=seconds)
    for name, seconds in [("10 s", 10), ("10 minutes", 600), ("1 hour", 3600)]
] + [ARRAY]


def write_wav(path: Path, workload: Workload) -> None:
    period = noise(workload.format)
    encoding = 3 if workload.format == "F32LE" else 1
    block, size = workload.channels * period.itemsize, workload.input_bytes
    layout = workload.channels, workload.rate, workload.rate * block, block, 8 * period.itemsize
    with path.open("wb") as file:
        file.write(struct.pack("<4sI4s", b"RIFF", 36 + size, b"WAVE"))
        file.write(struct.pack("<4sIHHIIHH", b"fmt ", 16, encoding, *layout))
        file.write(struct.pack("<4sI", b"data", size))
        for done in range(0, size, period.nbytes):
            file.write(period.view(np.uint8)[: size - done].data)


def _launch(rest: str) -> list[str]:
    return f"gst-launch-1.0 -q filesrc location=input.wav ! wavparse ! {rest}".split()


def _check_element(rig: Rig, workload: Workload, element: str) -> None:
    run_process(rig, _launch(f"{element} ! filesink location=output.f32"))
    path = rig.folder / "output.f32"
    if path.stat().st_size != workload.output_bytes:
        raise BenchError(f"wrong result: {path.stat().st_size} bytes of {workload.output_bytes}")
    rows = np.memmap(path, "<f4", "r").reshape(workload.rows, -1)
    check(workload, rows[workload.probes].tobytes())
    path.unlink()


def process_row(rig: Rig, report: Report, workload: Workload) -> None:
    rig.stop()
    write_wav(rig.folder / "input.wav", workload)
    commands = {
        "bare": _launch("fakesink"),
        "start": [str(rig.program("start-cuda"))] if rig.on_gpu else ["true"],
    }
    for backend in ("gpu", "cpu"):
        element = f"gpuspectrogram backend={rig.backend(backend)} {workload.settings}"
        _check_element(rig, workload, f"{element} {rig.properties}")
        commands[backend] = _launch(f"{element} {rig.properties} ! fakesink")

    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rig.repeats(REPEATS)):
        for name, command in commands.items():
            seconds[name].append(run_process(rig, command).seconds)

    ours = Timing(workload.name, seconds["gpu"])
    bare, start = (Timing(name, seconds[name]).median for name in ("bare", "start"))
    least = Timing(
        "no element + CUDA's start", [bare + start], f"{bare * 1e3:.0f} + {start * 1e3:.0f}"
    )
    report.compare(ours, least, Target(at_most=1.3))
    report.compare(ours, Timing("backend=cpu", seconds["cpu"]))


def time_features(rig: Rig, workload: Workload, backend: str) -> tuple[float, str]:
    """Returns the seconds, and the back end that ran."""
    line = f"features input.wav output.npy {workload.settings} backend={backend}"
    finished = run_process(rig, our_command(rig, line))
    rows = np.load(rig.folder / "output.npy", mmap_mode="r")
    if len(rows) != workload.rows:
        raise BenchError(f"wrong result: {len(rows)} rows of {workload.rows}")
    check(workload, rows[workload.probes].tobytes())
    (rig.folder / "output.npy").unlink()
    return finished.seconds, finished.messages.partition("back end: ")[2].strip()


def auto_row(rig: Rig, report: Report, workload: Workload) -> None:
    rig.stop()
    write_wav(rig.folder / "input.wav", workload)
    seconds: dict[str, list[float]] = {"cpu": [], "gpu": [], "auto": []}
    for _ in range(rig.repeats(AUTO_REPEATS)):
        for backend, times in seconds.items():
            taken, chosen = time_features(rig, workload, rig.backend(backend))
            times.append(taken)
    (rig.folder / "input.wav").unlink()

    forced = [Timing(f"backend={name}", seconds[name]) for name in ("cpu", "gpu")]
    quicker, slower = sorted(forced, key=lambda timing: timing.median)
    ours = Timing(workload.name, seconds["auto"], f"auto chose {chosen}")
    limit = 1.15 + AUTO_ALLOWANCE / quicker.median
    report.compare(ours, quicker, Target(at_most=round(limit, 2)))
    report.compare(replace(ours, note=""), slower)
