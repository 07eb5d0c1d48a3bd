"""Serves PyTorch's subjects for one workload (see subjects.py): torch_peer.py DEVICE WORKLOAD.

Several of these start together and compile side by side, before anything is timed.
"""

import base64
import contextlib
import functools
import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

import torch
from subjects import serve
from workloads import LOG_FLOOR, NOISE_PERIOD, Workload, mel_matrix, noise

# Does the work once and returns [frames][bins], perhaps before the GPU has finished.
Step = Callable[[], Any]


class Peer:
    def __init__(self, device: str, workload: Workload) -> None:
        self.workload = workload
        self.device = device
        self.on_gpu = device == "cuda"
        self.window = torch.hann_window(workload.fft, dtype=torch.float64).float().to(device)
        self.mel = None
        if workload.mel:
            self.mel = torch.from_numpy(mel_matrix(workload)).float().to(device)
        self.compiled = torch.compile(self._unfolded, dynamic=False)

    def _finish(self, power: Any) -> Any:
        return power if self.mel is None else (power @ self.mel).clamp(min=LOG_FLOOR).log10()

    def _unfolded(self, samples: Any) -> Any:
        frames = samples.unfold(0, self.workload.fft, self.workload.hop) * self.window
        pairs = torch.view_as_real(torch.fft.rfft(frames))
        return self._finish(pairs[..., 0] ** 2 + pairs[..., 1] ** 2)

    def _stft(self, samples: Any) -> Any:
        fft, hop = self.workload.fft, self.workload.hop
        samples = samples.to(self.device)
        bins = torch.stft(samples, fft, hop, window=self.window, center=False, return_complex=True)
        return self._finish(bins.T.abs().square()).cpu()

    def _signal(self, device: str, samples: int) -> Any:
        period = torch.from_numpy(noise("F32LE")).to(device)
        return period.repeat(samples // NOISE_PERIOD + 1)[:samples].clone()

    @functools.cached_property
    def pinned(self) -> tuple[Any, Any]:
        workload = self.workload
        samples = torch.empty(workload.samples, pin_memory=self.on_gpu)
        samples.copy_(self._signal(self.device, workload.samples))
        return samples, torch.empty(workload.frames, workload.bins, pin_memory=self.on_gpu)

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def open_device(self) -> Step:
        return functools.partial(self.compiled, self._signal(self.device, self.workload.samples))

    def open_stft(self, samples: int) -> Step:
        return functools.partial(self._stft, self._signal("cpu", samples))

    def open_pinned(self) -> Step:
        samples, output = self.pinned
        return lambda: output.copy_(
            self.compiled(samples.to(self.device, non_blocking=True)), non_blocking=True
        )

    def open_copy(self) -> Step:
        """The workload's bytes up and down at once, with nothing computed."""
        samples, output = self.pinned
        uploaded = torch.empty_like(samples, device=self.device)
        computed = torch.empty_like(output, device=self.device)
        second_stream = torch.cuda.Stream() if self.on_gpu else None

        def step() -> Any:
            uploaded.copy_(samples, non_blocking=True)
            with torch.cuda.stream(second_stream) if self.on_gpu else contextlib.nullcontext():
                return output.copy_(computed, non_blocking=True)

        return step


class Session:
    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.step: Step | None = None
        self.pause = 0.0

    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        peer = self.peer
        openers: dict[str, Callable[[], Step]] = {
            "device": peer.open_device,
            "stft": lambda: peer.open_stft(request["samples"]),
            "pinned": peer.open_pinned,
            "copy": peer.open_copy,
        }
        self.step = openers[request["open"]]()
        self.pause = request.get("pause_us", 0) / 1e6
        output = self.step()
        peer.wait()
        probed = output[request["probes"]].cpu().numpy().tobytes()
        return {"probes": base64.b64encode(probed).decode(), "variant": torch.__version__}

    def run(self, count: int) -> list[float]:
        """The mean of `count` passes back to back, or with a pause, each one's time."""
        assert self.step
        times = []
        for passes in [1] * count if self.pause else [count]:
            time.sleep(self.pause)
            start = time.perf_counter()
            for _ in range(passes):
                output = self.step()
            # A live block is complete once it is on the host. Freeing a result is not timed.
            if not self.pause:
                self.peer.wait()
            times.append((time.perf_counter() - start) / passes)
            del output
        return times

    def close(self) -> None:
        self.step = None
        torch.cuda.empty_cache()


def main() -> None:
    warnings.filterwarnings("ignore", "Torchinductor does not support code generation for complex")
    torch.set_grad_enabled(False)
    serve(lambda: Session(Peer(sys.argv[1], Workload(**json.loads(sys.argv[2])))))


if __name__ == "__main__":
    main()
