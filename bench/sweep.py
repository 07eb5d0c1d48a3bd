#!/usr/bin/env python3
"""Checks and times calls of the Python package beside eager PyTorch, on cases drawn from a seed.

It needs the package on PYTHONPATH, PyTorch, torchaudio and SciPy. Each line of the table ends with
its case, and a file of such cases can be timed again. See docs/performance.md.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

sys.dont_write_bytecode = True

from subjects import Server
from sweep_cases import draw_cases, read_cases
from workloads import BenchError

CALL_SECONDS = 0.04e-3
LEAST_OVER_FLOOR = 1.3
MEAN_LEAD = 6
KERNELS_SHOWN = 8
COLUMNS = "{:>8} {:>8} {:>7} {:>7} {:>6} {:>6} {:6} {:6} | {}"


@dataclass
class Result:
    """Times are in seconds. `lead` is the target: how many times as fast as the peer to be."""

    case: str
    ours: float = 0
    peer: float = 0
    floor: float = 0
    lead: float = 1
    backend: str = ""
    fault: str = ""
    kernels: list[tuple[float, int, str]] = field(default_factory=list)

    def limit_for(self, lead: float) -> float:
        return max(self.peer / lead + CALL_SECONDS, LEAST_OVER_FLOOR * self.floor)

    @property
    def excess(self) -> float:
        """Our time over its limit, or 0 without a peer."""
        return self.ours / self.limit_for(self.lead) if self.peer else 0

    def __str__(self) -> str:
        limit = self.limit_for(self.lead) if self.peer else 0
        times = [f"{t * 1e3:.3f}" if t else "-" for t in (self.ours, self.peer, self.floor, limit)]
        ratios = [f"{r:.2f}" if r else "-" for r in (self.peer / (self.ours or 1), self.excess)]
        verdict = "FAILED" if self.fault else "MISSED" if self.excess > 1 else ""
        case = f"{self.case}  # {self.fault}" if self.fault else self.case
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
            if self.kernels == "all" or (self.kernels == "missed" and result.excess > 1):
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
        script = str(Path(__file__).with_name("sweep_calls.py"))
        server = Server([sys.executable, script, "cuda" if self.on_gpu else "cpu"], self.timeout)
        try:
            yield from (self._measure(server, case) for case in cases)
        finally:
            server.stop()


def print_summary(results: list[Result]) -> None:
    right = [result for result in results if not result.fault]
    compared = sorted((r for r in right if r.peer), key=lambda r: r.excess, reverse=True)
    missed = sum(result.excess > 1 for result in compared)
    print(f"{len(results)} cases: {missed} missed, {len(results) - len(right)} failed")
    if right:
        ours = statistics.geometric_mean(result.ours for result in right)
        print(f"geometric mean of our times: {ours * 1e3:.4f} ms")
    if compared:
        lead = statistics.geometric_mean(r.peer / r.ours for r in compared)
        excess = statistics.geometric_mean(r.ours / r.limit_for(MEAN_LEAD) for r in compared)
        print(f"geometric mean: {lead:.2f} times as fast as the peer", end="; ")
        print(f"{excess:.2f} of the limit for {MEAN_LEAD} times")
        print("the ten worst:", *compared[:10], sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="cases to take in place of drawn ones")
    add("--seed", type=int, default=1, help="default: 1")
    add("--count", type=int, default=100, help="of the cases to draw; default: 100")
    add("--list", action="store_true", help="only print the cases")
    add("--kernels", choices=["none", "missed", "all"], default="none", help="show their times")
    add("--alone", action="store_true", help="leave out the check and the peer, to compare builds")
    add("--deadline", type=float, default=math.inf, metavar="S", help="start no case after this")
    add("--timeout", type=float, default=60, metavar="S", help="for each case; default: 60")
    add("--scale", type=float, default=1, help="multiplies each case's samples")
    add("--no-gpu", action="store_true", help="put the CPU in the GPU's place, as a dry run")
    options = parser.parse_args()
    cases = [case for path in options.files for case in read_cases(path)]
    cases = cases if options.files else draw_cases(options.seed, options.count)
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
        kernels = [f"{t * 1e3:17.3f} {count:5} x {name[:110]}" for t, count, name in result.kernels]
        print(result, *kernels, sep="\n", flush=True)
        if time.monotonic() - start > options.deadline:
            break
    print(f"took {time.monotonic() - start:.0f} s, and left out {len(cases) - len(results)} cases")
    print_summary(results)
    return int(any(result.fault for result in results))


if __name__ == "__main__":
    sys.exit(main())
