"""Counts test cases in what test programs print. As a program, it sums up Meson's test logs."""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

SKIP_STATUS = 77


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


def _check_cases(output: str) -> Tally:
    tally = Tally()
    for row in re.findall(r"^\d+%: Checks: (\d+), Failures: (\d+), Errors: (\d+)", output, re.M):
        cases, failures, errors = map(int, row)
        tally += Tally(cases - failures - errors, failures + errors)
    return tally


def _tap_cases(output: str) -> Tally:
    passed = re.findall(r"^ok \d+.*", output, re.M)
    skipped = sum("# skip" in line.lower() for line in passed)
    return Tally(len(passed) - skipped, len(re.findall(r"^not ok\b", output, re.M)), skipped)


def _unittest_cases(output: str) -> Tally:
    match = re.search(r"^Ran (\d+) tests? in .*\n\n((?:OK|FAILED).*)", output, re.M)
    if not match:
        return Tally()
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", match[2])}
    failed = counts.get("failures", 0) + counts.get("errors", 0)
    skipped = counts.get("skipped", 0)
    return Tally(max(int(match[1]) - failed - skipped, 0), failed, skipped)


def count_cases(output: str, status: int) -> Tally:
    """One program's cases. It counts as one case if it lists none, and a bad exit always fails."""
    cases = _check_cases(output) + _tap_cases(output) + _unittest_cases(output)
    if status == SKIP_STATUS:
        return Tally(cases.passed, cases.failed, max(cases.skipped, 1))
    if status != 0:
        return Tally(cases.passed, max(cases.failed, 1), cases.skipped)
    return cases if cases != Tally() else Tally(passed=1)


def count_meson_log(path: Path) -> Tally:
    tally = Tally()
    for line in path.read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        status = {"OK": 0, "EXPECTEDFAIL": 0, "SKIP": SKIP_STATUS}.get(test["result"], 1)
        tally += count_cases(f"{test.get('stdout', '')}\n{test.get('stderr', '')}", status)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path, help="testlog.json files")
    parser.add_argument("--failed", type=int, default=0, help="failures that no log holds")
    options = parser.parse_args()
    total = sum(map(count_meson_log, options.logs), Tally(failed=options.failed))
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
