"""The programs and settings that the rows measure with."""

import contextlib
import functools
import importlib.util
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from report import Timing
from subjects import Server, Subject, open_subject
from workloads import WORKLOADS, BenchError, Workload

REST_SECONDS = 1
MIB = 1 << 20


@dataclass
class Rig:
    build: Path
    folder: Path
    on_gpu: bool
    use_torch: bool
    scale: float
    timeout: float
    properties: str
    once: bool = False
    seed: int = 1
    compiles: bool = True
    shows_kernels: bool = False
    cores: int = len(os.sched_getaffinity(0))
    _servers: dict[str, Server] = field(default_factory=dict)

    def scaled(self, workload: Workload) -> Workload:
        return replace(workload, seconds=workload.seconds * self.scale)

    def repeats(self, usual: int) -> int:
        return min(usual, 1) if self.once else usual

    def backend(self, name: str) -> str:
        return name if self.on_gpu else "cpu"

    def memory(self, kind: str) -> str:
        return kind if self.on_gpu else "plain"

    def program(self, name: str) -> Path:
        path = self.build / "bench" / f"bench-{name}"
        if not path.exists():
            raise BenchError(f"{path.name} is not built")
        return path

    def _server(self, key: str, command: list[str]) -> Server:
        return self._servers.setdefault(key, Server(command, self.timeout))

    def _torch_server(self, workload: Workload) -> Server:
        if not self.use_torch:
            raise BenchError("left out")
        if not importlib.util.find_spec("torch"):
            raise BenchError("PyTorch is not installed")
        script = str(Path(__file__).with_name("torch_peer.py"))
        device = "cuda" if self.on_gpu else "cpu"
        command = [sys.executable, script, device, json.dumps(vars(workload))]
        return self._server(f"torch {workload.name}", command)

    def _script_server(self, script: str, module: str) -> Server:
        """A peer in Python that needs `module`, and takes the device as its argument."""
        if not importlib.util.find_spec(module):
            raise BenchError(f"{module} is not installed")
        return self.python_server(script, script, "cuda" if self.on_gpu else "cpu")

    def python_server(self, key: str, script: str, device: str, least_timeout: float = 0) -> Server:
        command = [sys.executable, str(Path(__file__).with_name(script)), device]
        return self._servers.setdefault(key, Server(command, max(self.timeout, least_timeout)))

    def open(
        self, program: str, subject: str, workload: Workload, **options: Any
    ) -> contextlib.AbstractContextManager[Subject]:
        """`program` is torch, cupy, resampling, or the NAME of a built bench-NAME."""
        if program == "torch":
            server = self._torch_server(workload)
        elif program == "cupy":
            server = self._script_server("cupy_peer.py", "cupy" if self.on_gpu else "scipy")
        elif program == "resampling":
            if subject == "torchaudio" and not self.use_torch:
                raise BenchError("left out")
            server = self._script_server("resampling_peer.py", subject)
        else:
            server = self._server(program, [str(self.program(program))])
        return open_subject(server, subject, workload, self.folder, **options)

    def time_peer(
        self,
        name: str,
        subject: tuple[str, str],
        workload: Workload,
        repeats: int,
        count: int = 1,
        **options: Any,
    ) -> Timing:
        """A peer that cannot run costs only its own figure."""
        try:
            with self.open(*subject, workload, **options) as peer:
                return Timing(name, peer.times(self.repeats(repeats), self.repeats(count)))
        except BenchError as error:
            return Timing(name, note=f"no peer: {error}")

    def rest_gpu(self) -> None:
        """After a long spell at its power limit, a card keeps its clock down for a moment. That
        would slow whichever subject came next."""
        if self.on_gpu:
            time.sleep(REST_SECONDS)

    def prepare_torch(self, subjects: dict[Workload, list[str]]) -> None:
        """Compiles side by side. Whatever fails here is tried again, and reported, by its row."""

        def prepare(workload: Workload) -> None:
            for subject in subjects[workload]:
                self.time_peer("", ("torch", subject), workload, repeats=0)

        with ThreadPoolExecutor(max(len(subjects), 1)) as pool:
            list(pool.map(prepare, subjects))

    @functools.cached_property
    def copy_rate(self) -> tuple[float, str]:
        """Bytes a second that a copy within the GPU reads and writes, and the GPU's name."""
        workload = self.scaled(WORKLOADS[0])
        workload = replace(workload, seconds=2 * workload.seconds)
        kind = self.memory("device")
        options = {"memory": kind, "to": kind, "slot_bytes": 16 * MIB}
        with self.open("measure", "copy", workload, **options) as copy:
            return 2 * workload.input_bytes / min(copy.times(5, 4)), copy.variant

    def restart(self, program: str) -> None:
        """After some faults CUDA stays broken for the whole process."""
        if program in self._servers:
            self._servers[program].stop()

    def stop(self) -> None:
        for server in self._servers.values():
            server.stop()
