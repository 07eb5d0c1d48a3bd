#!/usr/bin/env python3
"""Makes up the recordings that docs/measuring.md uses: make-recordings.py FOLDER [SCALE]

SCALE multiplies their lengths. At 1 they take 80 MB.
"""

import json
import sys
import wave
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]
random = np.random.default_rng(0)


def write_wav(path: Path, rate: int, samples: Signal) -> None:
    """The samples are a vector, or have a column for each channel."""
    with wave.open(str(path), "wb") as file:
        file.setparams((samples[0].size, 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32767).astype("<i2").tobytes())


def rumble(count: int, rate: int, corner_hz: float) -> Signal:
    """Noise of unit power that falls by 6 dB an octave above the corner."""
    hertz = np.fft.rfftfreq(count, 1 / rate)
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=count)) / np.hypot(corner_hz, hertz), count)
    return np.asarray(noise / noise.std())


def bump(seconds: Signal, centre: float, width: float) -> Signal:
    return np.asarray(1 / (1 + ((seconds - centre) / width) ** 2))


def make_street(folder: Path, scale: float) -> None:
    """Cars pass, and a fan hums at 500 Hz."""
    rate = 48000
    seconds = np.arange(round(max(120 * scale, 2) * rate)) / rate
    traffic = 0.002 + sum(0.02 * bump(seconds, time, 2) for time in (15, 42, 50, 88, 105))
    fan = 0.002 * np.sin(2 * np.pi * 500 * seconds)
    write_wav(folder / "street.wav", rate, traffic * rumble(len(seconds), rate, 200) + fan)


def make_deployment(folder: Path, scale: float) -> None:
    """Ten-minute files around midnight, of which one is missing. A ship passes, and fish sing."""
    rate, start = 4000, datetime(2024, 5, 1, 23)
    (folder / "deployment").mkdir(exist_ok=True)
    for minute in [*range(0, 70, 10), *range(80, 120, 10)]:
        seconds = 60 * minute + np.arange(round(600 * scale * rate)) / rate
        engine = sum(np.sin(2 * np.pi * 47 * k * seconds) / k for k in range(1, 9))
        ship = 0.03 * bump(seconds, 1800, 200) * (rumble(len(seconds), rate, 100) + engine / 4)
        chorus = np.sin(2 * np.pi * np.cumsum(600 + 500 * random.normal(size=len(seconds))) / rate)
        sea = 0.001 * rumble(len(seconds), rate, 30) + 0.002 * bump(seconds, 6000, 500) * chorus
        name = f"{start + timedelta(minutes=minute):%Y%m%d_%H%M%S}.wav"
        write_wav(folder / "deployment" / name, rate, sea + ship)
    (folder / "hydrophone.csv").write_text("Hz,dB re 1/µPa\n5,-178\n20,-172\n2000,-170\n", "utf-8")


def make_microphones(folder: Path, scale: float) -> None:
    """A pump reaches the second microphone 1.5 ms after the first. Each has a hiss of its own."""
    rate, delay = 16000, 24
    count = round(max(30 * scale, 4) * rate)
    pump = 0.05 * rumble(count + delay, rate, 500)
    heard = np.stack([pump[delay:], pump[:-delay]], axis=1)
    write_wav(folder / "microphones.wav", rate, heard + 0.02 * random.normal(size=heard.shape))


def make_capture(folder: Path, scale: float) -> None:
    """An FM station 700 kHz below the centre, and bursts of data 300 kHz above it."""
    rate = 2_400_000
    seconds = np.arange(round(rate * scale)) / rate
    station = np.exp(1j * (2 * np.pi * -700e3 * seconds + 15e3 * np.sin(2 * np.pi * 4 * seconds)))
    bits = np.sign(random.normal(size=1000))[(seconds * 200).astype(int) % 1000]
    data = np.exp(2j * np.pi * np.cumsum(300e3 + 40e3 * bits) / rate) * (seconds % 0.25 > 0.15)
    noise = random.normal(size=2 * len(seconds)).view(complex)
    samples = 0.3 * station + 0.05 * data + 0.01 * noise
    np.round(samples.view(float) * 32767).astype("<i2").tofile(folder / "capture.sigmf-data")
    description = {
        "global": {"core:datatype": "ci16_le", "core:sample_rate": rate, "core:version": "1.0.0"},
        "captures": [{"core:sample_start": 0, "core:frequency": 100e6}],
        "annotations": [],
    }
    (folder / "capture.sigmf-meta").write_text(json.dumps(description))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for make in make_street, make_deployment, make_capture, make_microphones:
        make(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) == 3 else 1)
