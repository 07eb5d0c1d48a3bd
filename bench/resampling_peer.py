"""Serves soxr's and torchaudio's resamplers (see subjects.py): resampling_peer.py DEVICE.

Only the resampling is timed. Its result is checked through the workload's analysis, in NumPy.
"""

import base64
import functools
import sys
import time
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
from subjects import serve
from workloads import Workload, analyse_probes, noise


class Session:
    def __init__(self, device: str) -> None:
        self.device = device
        self.resample: Callable[[], Any] | None = None
        self.read_clock: Callable[[], float] = time.process_time

    def open_soxr(self, workload: Workload, samples: Any) -> str:
        import soxr

        rates = workload.rate, workload.analysis_rate
        self.resample = functools.partial(soxr.resample, samples, *rates, quality="HQ")
        self.read_clock = time.process_time
        return str(soxr.__version__)

    def open_torchaudio(self, workload: Workload, samples: Any) -> str:
        """The transform keeps its filter, which functional.resample makes again for each call."""
        import torch
        import torchaudio

        def read_clock() -> float:
            if self.device == "cuda":
                torch.cuda.synchronize()
            return time.perf_counter()

        transform = torchaudio.transforms.Resample(workload.rate, workload.analysis_rate)
        tensor = torch.from_numpy(samples).to(self.device)
        self.resample = functools.partial(transform.to(self.device), tensor)
        self.read_clock = read_clock
        return str(torchaudio.__version__)

    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        workload = Workload(**{field.name: request[field.name] for field in fields(Workload)})
        opener = self.open_soxr if request["open"] == "soxr" else self.open_torchaudio
        version = opener(workload, np.resize(noise("F32LE"), workload.samples))
        assert self.resample
        output = self.resample()
        rows = analyse_probes(workload, lambda _, places: np.array(output[places].tolist()))
        probes = base64.b64encode(rows.astype("<f4").tobytes()).decode()
        return {"probes": probes, "variant": version}

    def run(self, count: int) -> list[float]:
        """The mean of `count` passes back to back."""
        assert self.resample
        start = self.read_clock()
        for _ in range(count):
            self.resample()
        return [(self.read_clock() - start) / count]

    def close(self) -> None:
        self.resample = None


if __name__ == "__main__":
    serve(lambda: Session(sys.argv[1]))
