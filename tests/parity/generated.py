"""Comparisons that need no recording, because they make their own signals."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path

import numpy as np
from launch import allow_any_size, launch

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
from wav_files import write_wav

# Table 3 of IEC 61672-1: dB at each third-octave from 10 Hz to 20 kHz, rounded to 0.1 dB.
WEIGHTINGS = {
    "a": "-70.4 -63.4 -56.7 -50.5 -44.7 -39.4 -34.6 -30.2 -26.2 -22.5 -19.1 -16.1 -13.4 -10.9 -8.6 "
    "-6.6 -4.8 -3.2 -1.9 -0.8 0 0.6 1.0 1.2 1.3 1.2 1.0 0.5 -0.1 -1.1 -2.5 -4.3 -6.6 -9.3",
    "c": "-14.3 -11.2 -8.5 -6.2 -4.4 -3.0 -2.0 -1.3 -0.8 -0.5 -0.3 -0.2 -0.1 0 0 0 0 0 0 0 0 0 "
    "-0.1 -0.2 -0.3 -0.5 -0.8 -1.3 -2.0 -3.0 -4.4 -6.2 -8.5 -11.2",
}

RATE = 4000
FIRST_MINUTE = datetime(2024, 12, 31, 23, 57, tzinfo=timezone.utc)
# Each stretch of unbroken audio, as the seconds from FIRST_MINUTE at which its files start and
# end. Minute 1 has a gap in it, the year ends within a file, and minute 5 has no audio.
RUNS = [(20, 50, 75), (100, 170, 215, 290), (365, 430)]


@dataclass(frozen=True)
class Check:
    name: str
    needs: tuple[str, ...]
    measure: Callable[[str], float]  # the largest error in dB, on a back end
    limit: float


def weighting_error(backend: str, weighting: str) -> float:
    """The spectrum of an impulse is the weighting itself."""
    size, rate = 1 << 18, 48000
    with tempfile.TemporaryDirectory() as folder:
        np.eye(1, size, dtype="<f4").tofile(Path(folder, "in"))
        launch(
            f"filesrc location=in ! rawaudioparse pcm-format=f32le num-channels=1 "
            f"sample-rate={rate} ! gpuspectrogram backend={allow_any_size(backend)} "
            f"fft-size={size} window=rectangular weighting={weighting} log=db ! "
            "filesink location=out",
            folder,
        )
        levels = np.fromfile(Path(folder, "out"), "<f4")
    ours = np.interp(10 ** (np.arange(10, 44) / 10), np.fft.rfftfreq(size, 1 / rate), levels)
    return float(np.abs(ours - np.array(WEIGHTINGS[weighting].split(), float)).max())


def write_deployment(folder: Path) -> np.ndarray:
    """Noise whose level changes every second, so that a frame in the wrong minute shows."""
    random = np.random.default_rng(0)
    seconds = RUNS[-1][-1]
    loudness = np.repeat(10 ** random.uniform(2, 4.5, seconds), RATE)
    samples = (random.uniform(-1, 1, seconds * RATE) * loudness).astype("<i2")
    for run in RUNS:
        for start, end in zip(run, run[1:], strict=False):
            name = f"{FIRST_MINUTE + timedelta(seconds=start):%Y%m%d_%H%M%S}.wav"
            write_wav(folder / name, RATE, samples[start * RATE : end * RATE])
    return samples / 32768


def welch_minutes(samples: np.ndarray) -> dict[tuple[float, float], np.ndarray]:
    """Each minute's density in dB, by its UTC time and its seconds of audio."""
    import scipy.signal

    minutes = {}
    for minute in range(0, len(samples) // RATE, 60):
        pieces = [(max(run[0], minute), min(run[-1], minute + 60)) for run in RUNS]
        pieces = [(start, end) for start, end in pieces if start < end]
        if pieces:
            densities = [
                scipy.signal.welch(samples[start * RATE : end * RATE], RATE, nperseg=RATE)[1]
                for start, end in pieces
            ]
            frames = [2 * (end - start) - 1 for start, end in pieces]
            key = FIRST_MINUTE.timestamp() + minute, sum(end - start for start, end in pieces)
            minutes[key] = 10 * np.log10(np.average(densities, 0, frames))
    return minutes


def deployment_error(backend: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "files").mkdir()
        theirs = welch_minutes(write_deployment(Path(folder, "files")))
        launch(
            f"recordingsrc location=files ! gpuspectrogram "
            f"backend={allow_any_size(backend)} preset=welch fft-size={RATE} "
            "average-time=60000000000 average-align=inside log=db ! "
            "spectrogramsink location=out.npy",
            folder,
        )
        ours = np.load(Path(folder, "out.npy"))[:, 0]
        runs = json.loads(Path(folder, "out.json").read_text())["runs"]

    ends = [run["first_frame"] for run in runs[1:]] + [len(ours)]
    keys = [
        (run["start_utc_ns"] / 1e9 + 60 * row, run["audio_seconds"])
        for run, end in zip(runs, ends, strict=True)
        for row in range(end - run["first_frame"])
    ]
    if keys != list(theirs):
        raise ValueError(f"the rows' times and seconds are {keys}, not {list(theirs)}")
    return float(np.abs(ours - list(theirs.values())).max())


CHECKS = [
    Check("a-weighting", (), partial(weighting_error, weighting="a"), 0.051),
    Check("c-weighting", (), partial(weighting_error, weighting="c"), 0.051),
    Check("deployment", ("scipy",), deployment_error, 0.01),
]
