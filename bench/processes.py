"""The whole-process row: gst-launch-1.0 on a WAV file, from its start to its exit."""

import struct
import subprocess
import time
from pathlib import Path

import numpy as np
from report import Report, Target, Timing
from rig import Rig
from workloads import BenchError, Workload, check, noise

REPEATS = 3


def _write_wav(path: Path, workload: Workload) -> None:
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


def _time_process(rig: Rig, command: list[str]) -> float:
    # With a timeout of its own, Python would poll for the exit in steps of up to 50 ms.
    limited = ["timeout", "--verbose", "--signal=KILL", str(rig.timeout), *command]
    start = time.perf_counter()
    done = subprocess.run(limited, cwd=rig.folder, capture_output=True, check=False)
    if done.returncode != 0:
        message = " ".join(done.stderr.decode(errors="replace").split())
        raise BenchError(message or f"{command[0]} ended ({done.returncode})")
    return time.perf_counter() - start


def _launch(rest: str) -> list[str]:
    return f"gst-launch-1.0 -q filesrc location=input.wav ! wavparse ! {rest}".split()


def _check_element(rig: Rig, workload: Workload, element: str) -> None:
    _time_process(rig, _launch(f"{element} ! filesink location=output.f32"))
    path = rig.folder / "output.f32"
    if path.stat().st_size != workload.output_bytes:
        raise BenchError(f"wrong result: {path.stat().st_size} bytes of {workload.output_bytes}")
    rows = np.memmap(path, "<f4", "r").reshape(workload.rows, -1)
    check(workload, rows[workload.probes].tobytes())
    path.unlink()


def process_row(rig: Rig, report: Report, workload: Workload) -> None:
    rig.stop()
    _write_wav(rig.folder / "input.wav", workload)
    commands = {
        "bare": _launch("fakesink"),
        "start": [str(rig.program("start-cuda"))] if rig.on_gpu else ["true"],
    }
    for backend in ("gpu", "cpu"):
        element = f"gpuspectrogram backend={rig.backend(backend)} {workload.settings}"
        _check_element(rig, workload, f"{element} {rig.properties}")
        commands[backend] = _launch(f"{element} {rig.properties} ! fakesink")

    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(REPEATS):
        for name, command in commands.items():
            seconds[name].append(_time_process(rig, command))

    ours = Timing(workload.name, seconds["gpu"])
    bare, start = (Timing(name, seconds[name]).median for name in ("bare", "start"))
    least = Timing(
        "no element + CUDA's start", [bare + start], f"{bare * 1e3:.0f} + {start * 1e3:.0f}"
    )
    report.compare(ours, least, Target(at_most=1.3))
    report.compare(ours, Timing("backend=cpu", seconds["cpu"]))
