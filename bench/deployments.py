"""The row that times `gpuspectrogram levels` on a hydrophone's files, against pypam."""

import datetime
import os
import shutil
import sys
from pathlib import Path

import numpy as np
from commands import our_command, peak_mib, run_process, write_pcm16
from numpy.typing import NDArray
from report import Report, Target, Timing
from rig import Rig
from workloads import BenchError, Workload

REPEATS = 3
FILE_MINUTES = 6
PEER_TIMEOUT = 3600
TOLERANCE_DB = 0.01
DEPLOYMENTS = [Workload("6 hours at 96k", 96000, 96000, 48000, format="S16LE", seconds=6 * 3600)]


def _make_folder(rig: Rig, name: str, minutes: int, file_minutes: int) -> None:
    """Files that follow each other without a gap, with SoundTrap's names. All are one file."""
    (rig.folder / name).mkdir()
    for minute in range(0, minutes, file_minutes):
        start = datetime.datetime(2024, 5, 1, 21, tzinfo=datetime.timezone.utc)
        start += datetime.timedelta(minutes=minute)
        os.link(rig.folder / "noise.wav", rig.folder / name / f"1234.{start:%y%m%d%H%M%S}.wav")


def _check_against_numpy(rig: Rig, workload: Workload, first_minute: NDArray[np.int16]) -> None:
    """The lowest millidecade bands are 1 Hz wide, so they are Welch's own bins."""
    window = np.hanning(workload.fft + 1)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(first_minute, workload.fft)[:: workload.hop]
    power = np.mean(np.abs(np.fft.rfft(frames / 32768 * window)[:, 10:400]) ** 2, axis=0)
    expected = 10 * np.log10(2 * power / (workload.rate * np.sum(window**2)))
    error = np.abs(np.load(rig.folder / "levels.npy")[0, 0, 10:400] - expected).max()
    if not error <= TOLERANCE_DB:
        raise BenchError(f"wrong result: off by {error:.2g} dB")


def _time_pypam(rig: Rig, workload: Workload) -> list[Timing]:
    """Returns the time on the clock, and the CPU time."""
    python = os.environ.get("GPUSPECTROGRAM_PYPAM_PYTHON", sys.executable)
    script = str(Path(__file__).with_name("deployment_peer.py"))
    try:
        command = [python, script, "whole", str(workload.rate), "pypam.npy"]
        seconds = run_process(rig, command, PEER_TIMEOUT).output.split()[-2:]
    except BenchError as error:
        return [Timing("pypam", note=f"no peer: {str(error)[-60:]}")] * 2
    ours, theirs = np.load(rig.folder / "levels.npy")[:, 0], np.load(rig.folder / "pypam.npy")
    bands = slice(10, ours.shape[1] - 1)
    if (
        len(ours) != len(theirs)
        or not np.abs(ours[:, bands] - theirs[:, bands]).max() <= TOLERANCE_DB
    ):
        raise BenchError("wrong result: pypam's levels are not ours")
    return [Timing("pypam", [float(each)]) for each in seconds]


def levels_row(rig: Rig, report: Report, workload: Workload) -> None:
    file_minutes = min(FILE_MINUTES, max(round(workload.seconds / 600), 1))
    minutes = max(round(workload.seconds / 60 / file_minutes), 1) * file_minutes
    shape = 60 * file_minutes * workload.rate, 1
    samples = np.random.default_rng(0).integers(-3000, 3000, shape, np.int16)
    write_pcm16(rig.folder / "noise.wav", workload.rate, samples)
    try:
        _make_folder(rig, "whole", minutes, file_minutes)
        _make_folder(rig, "tenth", max(minutes // 10, 1), file_minutes)
        settings = "bands=millidecade average-align=inside backend=cpu"
        tenth, whole = (
            our_command(rig, f"levels {name} levels.npy {settings}") for name in ("tenth", "whole")
        )
        run_process(rig, tenth)  # the first run may also scan GStreamer's plugins
        least, most = peak_mib(rig, tenth), peak_mib(rig, whole)
        _check_against_numpy(rig, workload, samples[: 60 * workload.rate, 0])
        runs = [run_process(rig, whole) for _ in range(rig.repeats(REPEATS))]
        on_the_clock, on_the_cpu = _time_pypam(rig, workload)
        ours = Timing(workload.name, [run.seconds for run in runs], f"{most:.0f} MiB")
        report.compare(ours, on_the_clock, Target(at_least=15))
        ours = Timing(workload.name, [run.cpu_seconds for run in runs], "CPU time")
        report.compare(ours, on_the_cpu)
        report.amount(workload.name, "MiB more than a tenth takes", most - least, at_most=4)
    finally:
        (rig.folder / "noise.wav").unlink()
        for name in "whole", "tenth":
            shutil.rmtree(rig.folder / name, ignore_errors=True)
