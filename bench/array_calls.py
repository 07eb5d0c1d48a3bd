"""Times the Python package and torchaudio on tensors: array_calls.py DEVICE WORKLOAD.

It checks that the two agree, and prints one line of JSON: the seconds of each subject's calls.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import gpuspectrogram as gs
import torch
import torchaudio
from workloads import LOG_FLOOR, Workload

Step = Callable[[], Any]

TURNS = 7
TURN_SECONDS = 0.03
BACK_TO_BACK = 20


def open_log_mel(workload: Workload, x: Any) -> tuple[Step, Step]:
    fft, hop, mel = workload.fft, workload.hop, workload.mel
    analyzer = gs.Analyzer(
        workload.rate,
        preset="torchaudio",
        fft_size=fft,
        hop_size=hop,
        mel_bands=mel,
        log="log10",
        threads=1,
        backend="auto" if x.is_cuda else "cpu",
    )
    transform = torchaudio.transforms.MelSpectrogram(workload.rate, fft, hop_length=hop, n_mels=mel)
    transform.to(x.device)
    return lambda: analyzer(x), lambda: transform(x).clamp(min=LOG_FLOOR).log10().mT


def open_kaldi(workload: Workload, x: Any) -> tuple[Step, Step]:
    analyzer = gs.Analyzer(workload.rate, preset="kaldi", mel_bands=workload.mel, input_gain=1)
    fbank = torchaudio.compliance.kaldi.fbank
    return (
        lambda: analyzer(x),
        lambda: torch.stack([fbank(row[None], num_mel_bins=workload.mel) for row in x]),
    )


def time_each_call(step: Step, on_gpu: bool) -> float:
    """The mean of some calls, each of which is waited for. On the CPU it is CPU time."""
    clock = time.perf_counter if on_gpu else time.process_time
    start, calls = clock(), 0
    while calls == 0 or clock() - start < TURN_SECONDS:
        step()
        if on_gpu:
            torch.cuda.synchronize()
        calls += 1
    return (clock() - start) / calls


def time_back_to_back(step: Step) -> float:
    def repeat() -> None:
        for _ in range(BACK_TO_BACK):
            step()

    return time_each_call(repeat, on_gpu=True) / BACK_TO_BACK


def time_kernels(step: Step) -> list[float]:
    """What the GPU spends on each call, as its profiler tells."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(BACK_TO_BACK):
            step()
        torch.cuda.synchronize()
    kernels = [event for event in profile.key_averages() if "fused_kernel" in event.key]
    return [event.device_time_total / BACK_TO_BACK / 1e6 for event in kernels]


def main() -> None:
    device, workload = sys.argv[1], Workload(**json.loads(sys.argv[2]))
    torch.set_num_threads(1)
    torch.manual_seed(0)
    x = torch.rand(workload.channels, workload.samples, device=device) * 2 - 1
    ours, peer = (open_kaldi if "kaldi" in workload.name else open_log_mel)(workload, x)
    # A narrow band in a deep valley of the noise is no better than float32 allows.
    error = (ours() - peer()).square().mean().sqrt().item()
    if not error < 1e-3:
        sys.exit(f"wrong result: it is off by {error:.2g}")

    seconds: dict[str, list[float]] = {"ours": [], "peer": []}
    for _ in range(TURNS):
        seconds["ours"].append(time_each_call(ours, x.is_cuda))
        seconds["peer"].append(time_each_call(peer, x.is_cuda))
    if x.is_cuda:
        seconds["back to back"] = [time_back_to_back(ours) for _ in range(TURNS)]
        if "kaldi" not in workload.name:
            seconds["peer back to back"] = [time_back_to_back(peer) for _ in range(TURNS)]
        seconds["kernels"] = time_kernels(ours) if workload.seconds > 60 else []
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
