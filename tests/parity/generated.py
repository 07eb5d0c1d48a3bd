"""Comparisons that need no recording, because they make their own signals."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from launch import allow_any_size, launch

# Table 3 of IEC 61672-1: dB at each third-octave from 10 Hz to 20 kHz, rounded to 0.1 dB.
WEIGHTINGS = {
    "a": "-70.4 -63.4 -56.7 -50.5 -44.7 -39.4 -34.6 -30.2 -26.2 -22.5 -19.1 -16.1 -13.4 -10.9 -8.6 "
    "-6.6 -4.8 -3.2 -1.9 -0.8 0 0.6 1.0 1.2 1.3 1.2 1.0 0.5 -0.1 -1.1 -2.5 -4.3 -6.6 -9.3",
    "c": "-14.3 -11.2 -8.5 -6.2 -4.4 -3.0 -2.0 -1.3 -0.8 -0.5 -0.3 -0.2 -0.1 0 0 0 0 0 0 0 0 0 "
    "-0.1 -0.2 -0.3 -0.5 -0.8 -1.3 -2.0 -3.0 -4.4 -6.2 -8.5 -11.2",
}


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


CHECKS = [
    Check("a-weighting", (), partial(weighting_error, weighting="a"), 0.051),
    Check("c-weighting", (), partial(weighting_error, weighting="c"), 0.051),
]
