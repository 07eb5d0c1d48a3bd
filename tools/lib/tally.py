"""Counts the cases that test programs report in TAP. As a program, it sums up Meson's test logs.

Meson reads the same TAP, but it counts programs, it lets a missing plan pass, and a GPU host may
not have it.
"""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path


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


def count_cases(tap: str, ended_well: bool) -> Tally:
    """One program's cases. At least one fails if it ended badly, or has no plan that they meet.

    A program that skips as a whole, with `1..0 # SKIP`, counts as one skipped case.
    """
    failed = len(re.findall(r"^not ok\b", tap, re.M))
    skipped = len(re.findall(r"^ok\b[^#\n]*# *(?i:skip)", tap, re.M))
    passed = len(re.findall(r"^ok\b", tap, re.M)) - skipped
    cases = passed + failed + skipped
    plans = re.findall(r"^1\.\.(\d+)( *# *(?i:skip))?", tap, re.M)
    planned, skips_all = plans[0] if len(plans) == 1 else (-1, "")
    meets_plan = int(planned) == cases and (cases == 0) == bool(skips_all)
    if not (ended_well and meets_plan) or re.search(r"^Bail out!", tap, re.M):
        return Tally(passed, max(failed, 1), skipped)
    return Tally(passed, failed, skipped) if cases else Tally(skipped=1)


def without_passes(output: str) -> str:
    return "\n".join(line for line in output.splitlines() if not line.startswith("ok "))


def count_meson_log(path: Path) -> Tally:
    """Also prints the TAP of each failed program, of which Meson shows only standard error."""
    total = Tally()
    for line in path.read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        ended_well = test["result"] in ("OK", "SKIP")
        tally = count_cases(test["stdout"], ended_well)
        if tally.failed:
            cause = "its plan is missing, empty or not met" if ended_well else test["result"]
            print(f"---- {test['name']}: {cause}\n{without_passes(test['stdout'])[-4000:]}")
        total += tally
    return total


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
