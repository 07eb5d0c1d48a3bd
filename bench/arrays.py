"""The rows of the Python package: calls on PyTorch's tensors, and on excerpts of a file."""

import importlib.util
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from report import NO_TARGET, Report, Target, Timing
from rig import Rig
from workloads import BenchError, Workload

# Here a workload's channels are its clips.
CLIP = Workload("a clip of 10 s", 16000, 400, 160, mel=80, seconds=10)
CLIPS = replace(CLIP, name="64 clips of 10 s", channels=64)
KALDI = replace(CLIPS, name="64 clips, kaldi")
SHORT = replace(CLIP, name="a clip of 1 s", seconds=1)
HOUR = replace(CLIP, name="an hour", seconds=3600)
GPU_ARRAYS = [CLIPS, KALDI, SHORT, HOUR]
CPU_ARRAYS = [CLIP]

SPEED_UPS = {CLIPS.name: 5, KALDI.name: 100, SHORT.name: 4, CLIP.name: 4}


# An excerpt lasts `seconds`, and its file 360 times as long.
EXCERPTS = [
    replace(CLIP, name="1 s of 16k FLAC", seconds=1),
    replace(CLIP, name="10 s of 16k FLAC"),
    Workload("5 s of 44.1k stereo FLAC", 44100, 2048, 512, mel=128, seconds=5, channels=2),
]


def _time_calls(rig: Rig, name: str, place: str, workload: Workload) -> dict[str, list[float]]:
    """`place` is the script's first argument."""
    script = Path(__file__).with_name(name)
    result = subprocess.run(
        [sys.executable, script, place, json.dumps(vars(workload))],
        capture_output=True,
        text=True,
        timeout=rig.timeout,
        check=False,
    )
    if result.returncode != 0:
        raise BenchError((result.stderr.strip() or f"{name} ended").splitlines()[-1])
    seconds: dict[str, list[float]] = json.loads(result.stdout.splitlines()[-1])
    return seconds


def arrays_row(rig: Rig, report: Report, workload: Workload) -> None:
    name = "kaldi.fbank" if workload.name == KALDI.name else "MelSpectrogram and a log"
    speed_up = SPEED_UPS.get(workload.name)
    target = Target(at_least=speed_up) if speed_up else NO_TARGET
    if not rig.use_torch or not importlib.util.find_spec("torchaudio"):
        report.compare(Timing(workload.name), Timing(name, note="no peer: no torchaudio"), target)
        return

    on_gpu = rig.on_gpu and workload.name != CLIP.name
    seconds = _time_calls(rig, "array_calls.py", "cuda" if on_gpu else "cpu", workload)
    note = "each call waited for" if on_gpu else "CPU time"
    report.compare(
        Timing(workload.name, seconds["ours"], note), Timing(name, seconds["peer"]), target
    )
    if "peer back to back" not in seconds:
        return
    queued = Timing(workload.name, seconds["back to back"], "calls back to back")
    report.compare(queued, Timing(name, seconds["peer back to back"]))
    if workload.name == HOUR.name:
        report.compare(queued, Timing("our kernel alone", seconds["kernels"]), Target(at_most=1.1))


def excerpt_row(rig: Rig, report: Report, workload: Workload) -> None:
    name, target = "soundfile + an analyzer", Target(at_most=2)
    if not importlib.util.find_spec("soundfile"):
        report.compare(Timing(workload.name), Timing(name, note="no peer: no soundfile"), target)
        return
    seconds = _time_calls(rig, "excerpt_calls.py", str(rig.folder), workload)
    report.compare(Timing(workload.name, seconds["ours"]), Timing(name, seconds["peer"]), target)
