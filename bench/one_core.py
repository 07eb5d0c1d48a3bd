"""The CPU row: backend=cpu against a tuned FFTW loop, in CPU time."""

import contextlib
from typing import Any

from report import NO_TARGET, Report, Target, Timing
from rig import MIB, Rig
from subjects import Subject
from workloads import BenchError, Workload

TURNS = 5
JOB_BYTES = 4 * MIB
PLANNING_MS = 5000


def _take_turns(name: str, ours: Subject, fftw: Subject | BenchError) -> tuple[Timing, Timing]:
    """A busy spell on the machine then slows both sides."""
    if isinstance(fftw, BenchError):
        peer = Timing("FFTW loop", note=f"no peer: {fftw}")
        return Timing(name, ours.times(TURNS), ours.variant), peer
    timings = Timing(name, [], ours.variant), Timing("FFTW loop", [], fftw.variant)
    for _ in range(TURNS):
        for timing, subject in zip(timings, (ours, fftw), strict=True):
            timing.seconds.extend(subject.times(1))
    return timings


def cpu_row(rig: Rig, report: Report, workload: Workload) -> None:
    options: dict[str, Any] = {
        "clock": "cpu",
        "job_frames": JOB_BYTES // (4 * max(workload.bins, workload.hop)),
        "planning_ms": round(PLANNING_MS * rig.scale),
        "memory_limit": 256 * MIB,
        "threads": 1,
        "properties": "threads=1",
    }
    with contextlib.ExitStack() as stack:
        fftw: Subject | BenchError
        try:
            fftw = stack.enter_context(rig.open("fftw", "fftw", workload, **options))
        except BenchError as error:
            fftw = error

        def measure(suffix: str, subject: str, backend: str, target: Target = NO_TARGET) -> str:
            with rig.open("measure", subject, workload, backend=backend, **options) as ours:
                report.compare(*_take_turns(workload.name + suffix, ours, fftw), target)
                return ours.variant

        if measure("", "backend", "cpu", Target(at_least=1.5)).startswith("avx512"):
            measure(", AVX2", "backend", "avx2")
        measure(", element", "element", "cpu")
