"""Runs whole processes for the rows that time them, and writes their input."""

import os
import subprocess
import sys
import tempfile
import time
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rig import Rig
from workloads import BenchError

# A process inherits the peak memory of the one that starts it, so a small one stands between.
PRINT_PEAK_KIB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@dataclass(frozen=True)
class Finished:
    seconds: float
    cpu_seconds: float
    output: str
    messages: str


def run_process(rig: Rig, command: list[str], timeout: float | None = None) -> Finished:
    # With a timeout of its own, Python would poll for the exit in steps of up to 50 ms.
    limited = ["timeout", "--verbose", "--signal=KILL", str(timeout or rig.timeout), *command]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(limited, cwd=rig.folder, stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        printed, messages = (file.read().decode(errors="replace") for file in (output, errors))
    if process.returncode != 0:
        raise BenchError(" ".join(messages.split())[-300:] or f"{command[0]} failed")
    return Finished(seconds, usage.ru_utime + usage.ru_stime, printed, messages)


def peak_mib(rig: Rig, command: list[str]) -> float:
    return (
        int(run_process(rig, [sys.executable, "-S", "-c", PRINT_PEAK_KIB, *command]).output) / 1024
    )


def our_command(rig: Rig, line: str) -> list[str]:
    """`line` is what follows `gpuspectrogram`."""
    program = rig.build / "cli" / "gpuspectrogram"
    return [str(program), *line.split(), *rig.properties.split()]


def time_cuda_start(rig: Rig) -> float:
    return run_process(rig, [str(rig.program("start-cuda"))]).seconds if rig.on_gpu else 0


def write_pcm16(path: Path, rate: int, samples: NDArray[np.int16]) -> None:
    """`samples` are [time][channels]."""
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
