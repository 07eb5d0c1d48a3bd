"""The benchmark's results, as a table and as JSON. Both grow as the results come."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

COLUMNS = "{:8} {:20} {:>10}  {:26} {:>10} {:>7} {:>8} {:6} {}"
VERDICTS = {True: "met", False: "MISSED", None: ""}


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: list[float] = field(default_factory=list)
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Target:
    """Bounds the peer's time over ours from below, or ours over the peer's from above."""

    at_least: float | None = None
    at_most: float | None = None

    def ratio(self, ours: float, peer: float) -> float:
        return peer / ours if self.at_most is None else ours / peer

    def is_met(self, ratio: float) -> bool | None:
        if self.at_most is not None:
            return ratio <= self.at_most
        return None if self.at_least is None else ratio >= self.at_least

    def __str__(self) -> str:
        if self.at_most is not None:
            return f"<= {self.at_most:g}"
        return "" if self.at_least is None else f">= {self.at_least:g}"


NO_TARGET = Target()


def _milliseconds(timing: Timing) -> str:
    return f"{timing.median * 1000:.4g}" if timing.seconds else "-"


def _summary(timing: Timing) -> dict[str, Any]:
    summary: dict[str, Any] = {"name": timing.name, "note": timing.note}
    if timing.seconds:
        times = {"median": timing.median, "min": min(timing.seconds), "max": max(timing.seconds)}
        summary |= {f"{name}_ms": seconds * 1000 for name, seconds in times.items()}
    return summary


class Report:
    def __init__(self, path: Path, machine: dict[str, Any]) -> None:
        self.row = ""
        self.judges = True
        self._path = path
        self._machine = machine
        self._without_peer = 0
        self._results: list[dict[str, Any]] = []
        print(", ".join(f"{name}: {value}" for name, value in machine.items()))
        header = "row", "case", "ours, ms", "against", "ms", "ratio", "target", "", "notes"
        print(COLUMNS.format(*header), flush=True)

    def _add(self, cells: list[str], result: dict[str, Any]) -> None:
        verdict = "FAILED" if "error" in result else VERDICTS[result["met"]]
        print(COLUMNS.format(self.row, *cells[:-1], verdict, cells[-1]).rstrip(), flush=True)
        self._results.append({"row": self.row, "case": cells[0]} | result)
        document = {"machine": self._machine, "results": self._results}
        self._path.write_text(json.dumps(document, indent=1) + "\n")

    def _judge(self, target: Target, value: float) -> bool | None:
        return target.is_met(value) if self.judges else None

    def compare(self, ours: Timing, peer: Timing, target: Target = NO_TARGET) -> None:
        """A peer without times was not available, and its note says why."""
        ratio = target.ratio(ours.median, peer.median) if peer.seconds else None
        met = None if ratio is None else self._judge(target, ratio)
        self._without_peer += ratio is None and target != NO_TARGET
        shown = "-" if ratio is None else f"{ratio:.2f}"
        notes = "; ".join(filter(None, [ours.note, peer.note]))
        self._add(
            [ours.name, _milliseconds(ours), peer.name, _milliseconds(peer), shown]
            + [str(target), notes],
            {"ours": _summary(ours), "peer": _summary(peer), "ratio": ratio}
            | {"target": asdict(target), "met": met},
        )

    def amount(self, case: str, what: str, value: float, **bound: float) -> None:
        target = Target(**bound)
        self._add(
            [case, "", what, "", f"{value:.1f}", str(target), ""],
            {
                "what": what,
                "value": value,
                "target": asdict(target),
                "met": self._judge(target, value),
            },
        )

    def fail(self, case: str, cause: str) -> None:
        self._add([case, "-", "", "", "", "", cause], {"error": cause, "met": None})

    def finish(self, require_peers: bool) -> int:
        """The exit status. A missed target is a result, not a failure."""
        verdicts = [result["met"] for result in self._results]
        failed = sum("error" in result for result in self._results)
        print(f"{verdicts.count(True)} met, {verdicts.count(False)} missed, {failed} failed")
        if self._without_peer:
            print(f"{self._without_peer} targets were not measured, for want of their peer")
        print(f"written to {self._path}")
        return 1 if failed or (require_peers and self._without_peer) else 0
