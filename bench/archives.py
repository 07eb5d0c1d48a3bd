"""The rows that time `gpuspectrogram batch` on an archive of short clips, as a whole process."""

import contextlib
import os
import shutil
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from commands import Finished, our_command, run_process, time_cuda_start, write_pcm16
from report import Report, Target, Timing
from rig import Rig
from workloads import LOG_FLOOR, BenchError, Doubles, Workload, mel_matrix

REPEATS = 3
DISTINCT_CLIPS = 4  # the rest of an archive are links to these
WHISPER = Workload("whisper", 16000, 400, 160, mel=80)
CHECKED_BANDS = 75  # those below 7 kHz, where the signal ends
TOLERANCE = 0.02  # in log10, which leaves room for the rounding to 16 bits


@dataclass(frozen=True)
class Archive(Workload):
    """`seconds` is the length of all its clips together."""

    clip_seconds: int = 11
    ending: str = "flac"

    @property
    def clips(self) -> int:
        return max(round(self.seconds / self.clip_seconds), 1)


def _archive(name: str, clips: int, seconds: int, rate: int = 16000, channels: int = 1) -> Archive:
    ending = "flac" if "FLAC" in name else "wav"
    whole = Archive(name, rate, WHISPER.fft, WHISPER.hop, channels=channels, ending=ending)
    return replace(whole, seconds=clips * seconds, clip_seconds=seconds)


CPU_ARCHIVES: list[Workload] = [
    _archive("FLAC 16k mono", 1000, 11),
    _archive("FLAC 44.1k stereo", 300, 11, 44100, 2),
    _archive("WAV of 1 s", 5000, 1),
    _archive("WAV of 4 s", 2000, 4),
]
GPU_ARCHIVES: list[Workload] = [_archive("30,000 FLAC 16k", 30000, 11)]


def _signal(number: int, seconds: int, rate: int) -> Doubles:
    """Noise that falls off towards 7 kHz, as speech does. It is the same sound at every rate."""
    hertz = np.arange(7000 * seconds) / seconds
    phases = np.random.default_rng(number).uniform(0, 2 * np.pi, len(hertz))
    spectrum = np.exp(1j * phases) / (1 + hertz / 300) * 2e-3 / np.sqrt(seconds)
    return np.fft.irfft(spectrum, rate * seconds, norm="forward")


@contextlib.contextmanager
def _made(rig: Rig, archive: Archive) -> Iterator[None]:
    folder = rig.folder / "clips"
    folder.mkdir()
    try:
        for number in range(archive.clips):
            path = folder / f"{number}.{archive.ending}"
            if number >= DISTINCT_CLIPS:
                os.link(path.with_stem(str(number % DISTINCT_CLIPS)), path)
                continue
            # The channels differ, and their mean is the signal.
            middle, side = (_signal(number + n, archive.clip_seconds, archive.rate) for n in (0, 9))
            channels = [middle] if archive.channels == 1 else [middle + side, middle - side]
            samples = np.round(np.stack(channels, axis=1) * 32768).astype(np.int16)
            write_pcm16(path.with_suffix(".wav"), archive.rate, samples)
            if archive.ending == "flac":
                encode = f"filesrc location=clips/{number}.wav ! wavparse ! flacenc ! filesink"
                run_process(rig, f"gst-launch-1.0 {encode} location=clips/{path.name}".split())
                path.with_suffix(".wav").unlink()
        yield
    finally:
        shutil.rmtree(folder)
        shutil.rmtree(rig.folder / "features", ignore_errors=True)


def _check(rig: Rig, archive: Archive) -> None:
    """Compares the first and the last clip's features with NumPy's, away from the clip's ends."""
    for number in 0, archive.clips - 1:
        signal = _signal(number % DISTINCT_CLIPS, archive.clip_seconds, WHISPER.rate)
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(signal, 200), 400)[:-1:160]
        power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
        expected = np.log10(np.maximum(power @ mel_matrix(WHISPER), LOG_FLOOR))
        found = np.load(rig.folder / "features" / f"{number}.{archive.ending}.npy")[:, 0]
        if found.shape != expected.shape:
            raise BenchError(f"wrong result: shape {found.shape}, not {expected.shape}")
        error = np.sqrt(np.mean((found - expected)[3:-3, :CHECKED_BANDS] ** 2, axis=1)).max()
        if not error <= TOLERANCE:
            raise BenchError(f"wrong result: clip {number} is off by {error:.2g}")


def _run_checked(rig: Rig, archive: Archive, command: list[str]) -> Finished:
    shutil.rmtree(rig.folder / "features", ignore_errors=True)
    finished = run_process(rig, command)
    _check(rig, archive)
    return finished


def _run_batch(rig: Rig, archive: Archive, backend: str) -> Finished:
    line = f"batch --quiet clips features preset=whisper backend={rig.backend(backend)}"
    finished = _run_checked(rig, archive, our_command(rig, line))
    if not finished.output.startswith(f"{archive.clips} written"):
        raise BenchError(f"wrong result: {finished.output}")
    return finished


def _time_decoding(rig: Rig, archive: Archive) -> float:
    finished = run_process(rig, [str(rig.program("decode")), "clips"])
    if int(finished.output) != archive.clips * archive.clip_seconds * archive.rate:
        raise BenchError(f"libsndfile decoded {finished.output} samples")
    return finished.cpu_seconds


def _time_torchaudio(rig: Rig, archive: Archive) -> float:
    if not rig.use_torch:
        raise BenchError("left out")
    command = [
        sys.executable,
        str(Path(__file__).with_name("archive_peer.py")),
        "clips",
        "features",
    ]
    return float(_run_checked(rig, archive, command).output)


def batch_row(rig: Rig, report: Report, archive: Workload) -> None:
    assert isinstance(archive, Archive)
    name, time_peer, target = {
        "flac": ("libsndfile's decoding", _time_decoding, Target(at_most=1.6)),
        "wav": ("soundfile + torchaudio", _time_torchaudio, Target(at_least=4)),
    }[archive.ending]
    ours, peer = Timing(archive.name, note=f"CPU time, {archive.clips} files"), Timing(name)
    with _made(rig, archive):
        for _ in range(rig.repeats(REPEATS)):
            ours.seconds.append(_run_batch(rig, archive, "cpu").cpu_seconds)
            try:
                peer.seconds.append(time_peer(rig, archive))
            except BenchError as error:
                peer = Timing(name, note=f"no peer: {error}")
    report.compare(ours, peer, target)


def archive_row(rig: Rig, report: Report, archive: Workload) -> None:
    assert isinstance(archive, Archive)
    rig.stop()
    runs: dict[str, list[Finished]] = {"gpu": [], "cpu": []}
    with _made(rig, archive):
        for backend in ("gpu", "cpu", "cpu", "gpu"):
            runs[backend].append(_run_batch(rig, archive, backend))
    start = statistics.median(time_cuda_start(rig) for _ in range(rig.repeats(REPEATS)))

    ours = Timing(archive.name, [run.cpu_seconds for run in runs["gpu"]], "CPU time")
    peer = Timing("backend=cpu", [run.cpu_seconds for run in runs["cpu"]])
    report.compare(ours, peer, Target(at_most=1))
    report.compare(
        Timing(
            archive.name,
            [run.seconds - start for run in runs["gpu"]],
            f"wall time less CUDA's start, {start * 1e3:.0f} ms",
        ),
        replace(peer, seconds=[run.seconds for run in runs["cpu"]]),
        Target(at_most=1),
    )
