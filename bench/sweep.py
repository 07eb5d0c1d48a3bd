#!/usr/bin/env python3
"""Checks and times calls of the Python package beside eager PyTorch, on cases drawn from a seed.

It needs the package on PYTHONPATH, PyTorch, torchaudio and SciPy. The peer of `--work signal` is
cupyx.scipy.signal instead, or with `--no-gpu` SciPy on one core. Each line of the table ends with
its case, and a file of such cases can be timed again. See docs/performance.md.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

sys.dont_write_bytecode = True

from subjects import Server
from sweep_cases import DRAWERS, Case, draw_cases, read_cases
from workloads import BenchError

MOST_STREAM_MEGABYTES = 100
MOST_WORKSPACE_MEGABYTES = 256
LEAST_OVER_FLOOR = 1.3
MEAN_LEAD = 6
KERNELS_SHOWN = 8
COLUMNS = "{:>8} {:>8} {:>7} {:>7} {:>6} {:>6} {:6} {:6} | {}"


@dataclass
class Result:
    """Times are in seconds. `lead` and `allowance` are the target."""

    case: str
    ours: float = 0
    peers: dict[str, float] = field(default_factory=dict)
    floor: float = 0
    lead: float = 1
    allowance: float = 0
    megabytes: float | None = None  # that a stream holds
    workspace: float | None = None  # in MB, of a call for pairs
    backend: str = ""
    fault: str = ""
    kernels: list[tuple[float, int, str]] = field(default_factory=list)

    @property
    def peer(self) -> float:
        return min(self.peers.values(), default=0)

    @property
    def note(self) -> str:
        notes = [f"{name} {t * 1e3:.3f}" for name, t in self.peers.items() if len(self.peers) > 1]
        notes += [] if self.megabytes is None else [f"{self.megabytes:.0f} MB"]
        notes += [] if self.workspace is None else [f"workspace {self.workspace:.0f} MB"]
        return ", ".join(notes)

    @property
    def limit(self) -> float:
        return max(self.peer / self.lead + self.allowance, LEAST_OVER_FLOOR * self.floor)

    @property
    def excess(self) -> float:
        """Our time over its limit, or 0 without a peer."""
        return self.ours / self.limit if self.peer else 0

    @property
    def misses(self) -> bool:
        return (
            self.excess > 1
            or (self.megabytes or 0) > MOST_STREAM_MEGABYTES
            or (self.workspace or 0) > MOST_WORKSPACE_MEGABYTES
        )

    def __str__(self) -> str:
        limit = self.limit if self.peer else 0
        times = [f"{t * 1e3:.3f}" if t else "-" for t in (self.ours, self.peer, self.floor, limit)]
        ratios = [f"{r:.2f}" if r else "-" for r in (self.peer / (self.ours or 1), self.excess)]
        verdict = "FAILED" if self.fault else "MISSED" if self.misses else ""
        case = "  # ".join(filter(None, [self.case, self.fault or self.note]))
        return COLUMNS.format(*times, *ratios, self.backend or "-", verdict, case)


@dataclass(frozen=True)
class Sweep:
    on_gpu: bool
    scale: float
    timeout: float
    alone: bool = False
    kernels: str = "none"

    def _measure(self, server: Server, case: str) -> Result:
        result = Result(case)
        try:
            reply = server.ask({"open": case, "scale": self.scale, "alone": self.alone})
            result = Result(case, **reply)
            if self.kernels == "all" or (self.kernels == "missed" and result.misses):
                result.kernels = server.ask({"run": KERNELS_SHOWN})["seconds"]
        except BenchError as error:
            result.fault = " ".join(str(error).split())[:300]
        try:
            server.close_subject()
        except BenchError:
            server.stop()
        return result

    def measure(self, cases: list[str]) -> Iterator[Result]:
        """A process of its own makes the calls, so that a crash or a hang costs only one case."""
        folder, device = Path(__file__).parent, "cuda" if self.on_gpu else "cpu"
        usual, of_signal = (
            Server([sys.executable, str(folder / script), device], self.timeout)
            for script in ("sweep_calls.py", "signal_calls.py")
        )
        try:
            for case in cases:
                yield self._measure(of_signal if Case.parse(case).work == "signal" else usual, case)
        finally:
            usual.stop()
            of_signal.stop()


def average_leads(results: list[Result]) -> tuple[float, float] | None:
    """The geometric means of our lead over eager PyTorch, and of our excess at MEAN_LEAD."""
    counted = [
        replace(r, lead=MEAN_LEAD) for r in results if r.peer and r.allowance and not r.fault
    ]
    if not counted:
        return None
    mean = statistics.geometric_mean
    return mean(r.peer / r.ours for r in counted), mean(r.excess for r in counted)


def print_kernels(kernels: list[tuple[float, int, str]]) -> None:
    for seconds, count, name in kernels:
        print(f"{seconds * 1e3:17.3f} {count:5} x {name[:110]}", flush=True)


def print_summary(results: list[Result]) -> None:
    right = [result for result in results if not result.fault]
    compared = sorted((r for r in right if r.peer), key=lambda r: r.excess, reverse=True)
    missed = sum(result.misses for result in compared)
    print(f"{len(results)} cases: {missed} missed, {len(results) - len(right)} failed")
    if right:
        ours = statistics.geometric_mean(result.ours for result in right)
        print(f"geometric mean of our times: {ours * 1e3:.4f} ms")
    if compared and not average_leads(results):
        lead = statistics.geometric_mean(result.peer / result.ours for result in compared)
        print(f"geometric mean: {lead:.2f} times as fast as the peer")
    if means := average_leads(results):
        print(f"geometric mean: {means[0]:.2f} times as fast as eager PyTorch", end="; ")
        print(f"{means[1]:.2f} of the limit for {MEAN_LEAD} times")
    if compared:
        print("the ten worst:", *compared[:10], sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="cases to take in place of drawn ones")
    add("--seed", type=int, default=1, help="default: 1")
    add("--count", type=int, default=100, help="of the cases to draw; default: 100")
    add("--work", choices=DRAWERS, default="analysis", help="what to draw; default: analysis")
    add("--add", default="", metavar="WORDS", help="for each case, such as backend=cufft")
    add("--list", action="store_true", help="only print the cases")
    add("--kernels", choices=["none", "missed", "all"], default="none", help="show their times")
    add("--alone", action="store_true", help="leave out the check and the peer, to compare builds")
    add("--deadline", type=float, default=math.inf, metavar="S", help="start no case after this")
    add("--timeout", type=float, default=60, metavar="S", help="for each case; default: 60")
    add("--scale", type=float, default=1, help="multiplies each case's samples")
    add("--no-gpu", action="store_true", help="put the CPU in the GPU's place, as a dry run")
    options = parser.parse_args()
    cases = [case for path in options.files for case in read_cases(path)]
    cases = cases if options.files else draw_cases(options.seed, options.count, options.work)
    cases = [f"{case} {options.add}".strip() for case in cases]
    if options.list:
        print(*cases, sep="\n")
        return 0

    sweep = Sweep(
        not options.no_gpu, options.scale, options.timeout, options.alone, options.kernels
    )
    header = "ours, ms", "peer", "floor", "limit", "lead", "/limit", "", "", "case"
    print(COLUMNS.format(*header), flush=True)
    start, results = time.monotonic(), []
    for result in sweep.measure(cases):
        results.append(result)
        print(result, flush=True)
        print_kernels(result.kernels)
        if time.monotonic() - start > options.deadline:
            break
    print(f"took {time.monotonic() - start:.0f} s, and left out {len(cases) - len(results)} cases")
    print_summary(results)
    return int(any(result.fault for result in results))


if __name__ == "__main__":
    sys.exit(main())
