"""The rows on one core, in CPU time: backend=cpu against a tuned FFTW loop, soxr and itself."""

import contextlib
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from report import NO_TARGET, Report, Target, Timing
from rig import MIB, Rig
from subjects import Subject
from workloads import BenchError, Workload, of_size

TURNS = 5
JOB_BYTES = 4 * MIB
PLANNING_MS = 5000

# soxr's filter is close to `hq`, but not the same at the top of the band or at a signal's ends.
SOXR_SLACK = 10


def _take_turns(
    name: str, ours: Subject, peer_name: str, peer: Subject | BenchError
) -> tuple[Timing, Timing]:
    """A busy spell on the machine then slows both sides."""
    if isinstance(peer, BenchError):
        absent = Timing(peer_name, note=f"no peer: {peer}")
        return Timing(name, ours.times(TURNS), ours.variant), absent
    timings = Timing(name, [], ours.variant), Timing(peer_name, [], peer.variant)
    for _ in range(TURNS):
        for timing, subject in zip(timings, (ours, peer), strict=True):
            timing.seconds.extend(subject.times(1))
    return timings


def _open_peer(
    stack: contextlib.ExitStack, open_subject: Callable[[], AbstractContextManager[Subject]]
) -> Subject | BenchError:
    try:
        return stack.enter_context(open_subject())
    except BenchError as error:
        return error


def soxr_row(rig: Rig, report: Report, workload: Workload) -> None:
    """Both sides end with our analysis, so the ratio passes 1 where our resampler is quicker."""
    options = {"backend": "cpu", "clock": "cpu", "properties": "threads=1"}
    resampled = replace(workload, rate=workload.analysis_rate, resample_to=0)
    with rig.open("measure", "element", resampled, **options) as analysis:
        rest = min(analysis.times(TURNS))
    with contextlib.ExitStack() as stack:
        soxr = _open_peer(stack, lambda: rig.open("resampling", "soxr", workload, slack=SOXR_SLACK))
        element = stack.enter_context(rig.open("measure", "element", workload, **options))
        ours, peer = _take_turns(workload.name, element, "soxr HQ, and our analysis", soxr)
    ours = replace(ours, note=f"the analysis takes {rest * 1000:.3g} ms")
    report.compare(
        ours, replace(peer, seconds=[s + rest for s in peer.seconds]), Target(at_least=1)
    )


def _cpu_options(rig: Rig, workload: Workload) -> dict[str, Any]:
    return {
        "clock": "cpu",
        "job_frames": JOB_BYTES // (4 * max(workload.bins, workload.hop)),
        "planning_ms": round(PLANNING_MS * rig.scale),
        "memory_limit": 256 * MIB,
        "threads": 1,
        "properties": "threads=1",
    }


def sevens_row(rig: Rig, report: Report, workload: Workload) -> None:
    """A size with factors of 7 against size 1024, with the widest vectors and with SSE2."""
    base = replace(of_size(1024), seconds=workload.seconds)
    for backend in ("cpu", "sse2") if platform.machine() == "x86_64" else ("cpu",):
        with contextlib.ExitStack() as stack:
            ours, peer = (
                stack.enter_context(
                    rig.open("measure", "backend", each, backend=backend, **_cpu_options(rig, each))
                )
                for each in (workload, base)
            )
            report.compare(*_take_turns(workload.name, ours, base.name, peer), Target(at_most=1.3))


def cpu_row(rig: Rig, report: Report, workload: Workload) -> None:
    options = _cpu_options(rig, workload)
    with contextlib.ExitStack() as stack:
        fftw = _open_peer(stack, lambda: rig.open("fftw", "fftw", workload, **options))

        def measure(suffix: str, subject: str, backend: str, target: Target = NO_TARGET) -> str:
            with rig.open("measure", subject, workload, backend=backend, **options) as ours:
                timings = _take_turns(workload.name + suffix, ours, "FFTW loop", fftw)
                report.compare(*timings, target)
                return ours.variant

        if measure("", "backend", "cpu", Target(at_least=1.5)).startswith("avx512"):
            measure(", AVX2", "backend", "avx2")
        measure(", element", "element", "cpu", Target(at_least=2))
