"""Runs checks on a GPU host, where a skip is a failure. Started by `run`, which sets $PACK.

stages:
  gpu        the tests in Meson's suite `gpu`, several at once
  audio      each packed recording through the element, against NumPy
  sanitizer  compute-sanitizer's memcheck and racecheck on the kernels; memcheck on the element
  parity     the presets against the reference libraries; it may skip those that the host lacks
  bench      the benchmark, with the machine to itself
  soak       full cards, long input and many streams, one at a time; not a default stage
  any other  the Meson suite of that name

Every program must report in TAP. One that prints no plan, or does not meet it, fails.
A stage may carry arguments for its programs, as in: run gpu 'bench --scale 0.5'
`run --shell COMMAND` runs one command in $PACK (build/, source/, audio/) with GStreamer set up.
"""

import argparse
import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from tally import Tally, count_cases, without_passes

PACK = Path(os.environ["PACK"])
DEFAULT_STAGES = ["gpu", "audio", "sanitizer", "parity", "bench"]


@dataclass(frozen=True)
class Job:
    name: str
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)
    folder: str = str(PACK)
    alone: bool = False
    may_skip: bool = False
    show_output: bool = False
    suites: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    job: Job
    output: str
    tally: Tally
    seconds: float

    def __str__(self) -> str:
        verdict = "FAIL" if self.tally.failed else "ok"
        return f"{verdict:4} {self.seconds:5.1f} s  {self.job.name}: {self.tally}"


def meson_tests(suite: str) -> list[Job]:
    text = (PACK / "tests.json").read_text().replace("@PACK@", json.dumps(str(PACK))[1:-1])
    return [Job(**test) for test in json.loads(text) if suite in test["suites"]]


def sanitizer_jobs() -> list[Job]:
    sanitizer = ["compute-sanitizer", "--error-exitcode", "9", "--print-limit", "10", "--tool"]
    program = ["build/tests/backends/check-backends", "--quick"]
    jobs = []
    for tool in "racecheck", "memcheck":
        for backend in "fused", "cufft":
            jobs += [
                Job(f"{tool}-{backend}", [*sanitizer, tool, *program, f"--backend={backend}"]),
                Job(
                    f"{tool}-synthesis-{backend}",
                    [*sanitizer, tool, "build/tests/api/test-synthesis"],
                    env={"GPUSPECTROGRAM_TEST_BACKEND": backend},
                ),
            ]
    return jobs + [
        Job(
            f"memcheck-property-{backend}",
            [*sanitizer, "memcheck", "build/tests/robustness/test-robustness", "-r", "/property"],
            env={"GPUSPECTROGRAM_TEST_BACKEND": backend, "GPUSPECTROGRAM_TEST_ROUNDS": "25"},
        )
        for backend in ("gpu", "cufft")
    ]


def parity_jobs() -> list[Job]:
    command = ["source/tests/parity/compare", "audio", "--saved=audio/saved"]
    if (PACK / "audio/reference/kaldi").is_dir():
        command.append("--published=audio/reference")
    return [
        Job(
            f"parity-{backend}", [*command, f"--backend={backend}"], may_skip=True, show_output=True
        )
        for backend in ("fused", "cufft")
    ]


def stage_jobs(stage: str, logs: Path) -> list[Job]:
    match stage:
        case "audio":
            return [Job(stage, ["source/tools/check-recordings", "audio"])]
        case "sanitizer":
            return sanitizer_jobs()
        case "parity":
            return parity_jobs()
        case "bench":
            command = ["source/tests/support/one-case", "source/bench/run", "--skip=cpu"]
            command += ["--require-peers", f"--json={logs}/bench.json"]
            return [Job(stage, command, alone=True, show_output=True)]
        case "soak":
            return [replace(job, show_output=True) for job in meson_tests(stage)]
        case _:
            return meson_tests(stage)


def read_back(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def run_job(job: Job, seconds: float, deadline: float) -> Outcome:
    start = time.monotonic()
    seconds = min(seconds, deadline - start)
    status, note = 1, "not started: the deadline has passed"
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        if seconds > 0:
            try:
                status = wait_for(job, out.fileno(), errors.fileno(), seconds)
                note = f"exit status {status}"
            except (OSError, subprocess.TimeoutExpired) as error:
                note = f"failed: {error}"
        tap = read_back(out)
        output = f"{read_back(errors)}{tap}[{note}]"
    tally = count_cases(tap, status == 0)
    if not job.may_skip:
        tally = replace(tally, failed=tally.failed + tally.skipped, skipped=0)
    return Outcome(job, output, tally, time.monotonic() - start)


def wait_for(job: Job, out: int, errors: int, seconds: float) -> int:
    env = os.environ | job.env
    # Meson adds to these, but lists only what it adds.
    for name in job.env.keys() & {"PATH", "LD_LIBRARY_PATH"}:
        env[name] += f":{os.environ[name]}"
    process = subprocess.Popen(
        job.command,
        cwd=job.folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=out,
        stderr=errors,
        start_new_session=True,
    )
    try:
        return process.wait(seconds)
    finally:
        # Children that outlive a test would keep their GPU memory.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_jobs(
    jobs: list[tuple[str, Job]], width: int, options: argparse.Namespace, deadline: float
) -> list[Outcome]:
    outcomes = []
    with ThreadPoolExecutor(width) as pool:
        stages = {pool.submit(run_job, job, options.timeout, deadline): s for s, job in jobs}
        for future in as_completed(stages):
            outcome = future.result()
            with (options.logs / f"{stages[future]}.log").open("a") as log:
                print(f"==== {outcome}\n$ {shlex.join(outcome.job.command)}", file=log)
                print(outcome.output, file=log)
            print(f"{outcome.output}\n{outcome}" if outcome.job.show_output else outcome)
            outcomes.append(outcome)
    return outcomes


def print_summary(outcomes: list[Outcome], logs: Path) -> Tally:
    failures = [outcome for outcome in outcomes if outcome.tally.failed]
    for outcome in failures:
        room = max(6000 // len(failures), 300)
        print(f"\n---- {outcome.job.name}\n{without_passes(outcome.output)[-room:]}")
    total = sum((outcome.tally for outcome in outcomes), Tally())
    print(f"\nlogs: {logs}\n{total}")
    return total


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("stages", nargs="*", default=DEFAULT_STAGES, help="default: the first five")
    add("--logs", type=Path, default="gpu-logs", help="gets one file a stage; default: gpu-logs")
    add("--match", default="", metavar="REGEX", help="only the jobs whose name matches")
    add("--jobs", type=int, default=max((os.cpu_count() or 1) // 2, 1), help="jobs at once")
    add("--timeout", type=float, default=300, metavar="S", help="for each job; default: 300")
    add("--deadline", type=float, default=86400, metavar="S", help="for the whole run")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    options.logs = options.logs.resolve()
    options.logs.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + options.deadline

    jobs = []
    for stage, *arguments in map(shlex.split, options.stages):
        found = [replace(j, command=j.command + arguments) for j in stage_jobs(stage, options.logs)]
        if not found:
            sys.exit(f"this pack has nothing to run for `{stage}`")
        (options.logs / f"{stage}.log").write_text("")
        jobs += [(stage, job) for job in found if re.search(options.match, job.name)]
    if not jobs:
        sys.exit(f"no job matches `{options.match}`")

    outcomes = run_jobs([j for j in jobs if not j[1].alone], options.jobs, options, deadline)
    outcomes += run_jobs([j for j in jobs if j[1].alone], 1, options, deadline)
    return 1 if print_summary(outcomes, options.logs).failed else 0


if __name__ == "__main__":
    sys.exit(main())
