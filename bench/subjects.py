"""Talks to the programs that serve subjects, with one line of JSON each way.

    {"open": NAME, ...}  sets up and runs once  -> {"probes": base64 floats, "variant": text}
    {"run": COUNT}       measures               -> {"seconds": [...], "host_bytes", "device_bytes"}
    {}                   closes                 -> {}

Any reply may be {"error": text}. A program lives on from subject to subject, so CUDA starts once.
"""

import base64
import contextlib
import json
import os
import select
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from workloads import BenchError, Workload, check, noise


class PeerSession(Protocol):
    def open(self, request: dict[str, Any]) -> dict[str, Any]: ...
    def run(self, count: int) -> list[float]: ...
    def close(self) -> None: ...


def _answer(session: PeerSession, request: dict[str, Any]) -> dict[str, Any]:
    try:
        if "run" in request:
            return {"seconds": session.run(request["run"])}
        session.close()
        return session.open(request) if "open" in request else {}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def serve(make_session: Callable[[], PeerSession]) -> None:
    """The other end, for a peer in Python. What its library prints goes to standard error."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    session = make_session()
    for line in sys.stdin:
        print(json.dumps(_answer(session, json.loads(line))), file=replies, flush=True)


class Server:
    """Starts its program when needed, and again after a crash or a hang."""

    def __init__(self, command: list[str], timeout: float) -> None:
        self._command = command
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self) -> subprocess.Popen[bytes]:
        if not self._process:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe)
        return self._process

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        process = self.start()
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        answered = select.select([process.stdout], [], [], self._timeout)[0]
        line = process.stdout.readline() if answered else b""
        if not line.startswith(b"{"):
            self.stop()
            cause = f"ended ({process.returncode})" if answered else "did not answer in time"
            raise BenchError(f"{Path(self._command[0]).name} {cause}")
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise BenchError(reply["error"])
        return reply

    def close_subject(self) -> None:
        if self._process:
            self.ask({})


@dataclass(frozen=True)
class Subject:
    server: Server
    variant: str

    def run(self, count: int = 1) -> dict[str, Any]:
        return self.server.ask({"run": count})

    def times(self, repeats: int, count: int = 1) -> list[float]:
        return [seconds for _ in range(repeats) for seconds in self.run(count)["seconds"]]


def _noise_file(folder: Path, sample_format: str) -> Path:
    path = folder / f"noise.{sample_format}"
    if not path.exists():
        noise(sample_format).tofile(path)
    return path


@contextlib.contextmanager
def open_subject(
    server: Server, name: str, workload: Workload, folder: Path, **options: Any
) -> Iterator[Subject]:
    """A subject that is warm, and whose result was right. Mere copies have no result."""
    request = {
        "open": name,
        "noise": str(_noise_file(folder, workload.format)),
        "samples": workload.samples,
        "settings": workload.settings,
        "probes": workload.probes,
    }
    try:
        reply = server.ask(request | vars(workload) | options)
        if name != "copy":
            check(workload, base64.b64decode(reply["probes"]), options.get("slack", 1))
        yield Subject(server, reply["variant"])
    finally:
        server.close_subject()
