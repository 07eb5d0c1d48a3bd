"""What the benchmark computes, and the float64 values that every result must match."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
# Gives one channel's samples at some positions.
Reader = Callable[[int, NDArray[np.int64]], Doubles]

# Every signal is this many values of noise, over and over. A prime, so no two frames are alike.
NOISE_PERIOD = 1_000_003
LOG_FLOOR = 1e-10
PREEMPHASIS = 0.97
LINEAR_TOLERANCE = 1e-5
LOG_TOLERANCE = 1e-4


class BenchError(Exception):
    """A measurement that could not be made, or a result that was wrong."""


@dataclass(frozen=True)
class Workload:
    name: str
    rate: int
    fft: int
    hop: int
    mel: int = 0
    channels: int = 1
    format: str = "F32LE"
    average: int = 1
    seconds: float = 3600
    iq: bool = False  # the channels are pairs of I and Q
    resample_to: int = 0
    resampler: str = "hq"
    window: int = 0  # where it is shorter than the FFT
    preemphasis: str = ""  # its mode; "frame" comes with Kaldi's other steps and its framing

    @property
    def analysis_rate(self) -> int:
        return self.resample_to or self.rate

    @property
    def signals(self) -> int:
        return self.channels // 2 if self.iq else self.channels

    @property
    def samples(self) -> int:
        return max(round(self.seconds * self.rate), -(-self.fft * self.rate // self.analysis_rate))

    @property
    def span(self) -> int:
        return self.window if self.preemphasis == "frame" else self.fft

    @property
    def frames(self) -> int:
        length = -(-self.samples * self.analysis_rate // self.rate)
        return 1 + (length - self.span) // self.hop

    @property
    def rows(self) -> int:
        return -(-self.frames // self.average)

    @property
    def bins(self) -> int:
        return self.mel or (self.fft if self.iq else self.fft // 2 + 1)

    @property
    def input_bytes(self) -> int:
        return self.samples * self.channels * noise(self.format).itemsize

    @property
    def output_bytes(self) -> int:
        return self.rows * self.signals * self.bins * 4

    @property
    def settings(self) -> str:
        text = f"fft-size={self.fft} hop-size={self.hop} average={self.average}"
        text += f" rate={self.resample_to} resampler={self.resampler}" if self.resample_to else ""
        text += " input=iq" if self.iq else ""
        text += f" window-size={self.window}" if self.window else ""
        if self.preemphasis:
            text += f" preemphasis={PREEMPHASIS} preemphasis-mode={self.preemphasis}"
            text += " remove-dc=true window-align=left" if self.preemphasis == "frame" else ""
        return f"{text} mel-bands={self.mel} log=log10" if self.mel else text

    @property
    def probes(self) -> list[int]:
        """The output rows that are checked: the first, the last and some between."""
        count = 2 if self.average > 1 else 16
        return sorted({(self.rows - 1) * i // (count - 1) for i in range(count)})


WORKLOADS = [
    Workload("power", 48000, 1024, 256),
    Workload("long", 48000, 4096, 1024),
    Workload("music", 44100, 2048, 512, mel=128),
    Workload("whisper", 16000, 400, 160, mel=80),
]
ARRAY = Workload("array", 192000, 4096, 256, channels=32, format="S16LE", average=750, seconds=120)
RESAMPLED = [
    Workload(f"{rate / 1000:g}k to 16k", rate, 400, 160, mel=80, resample_to=16000)
    for rate in (48000, 44100)
]
SPEECH = Workload("fft 512, 80 mel", 16000, 512, 160, mel=80)
# The steps and the numbers of bands of these presets, with this file's window and mel scale.
SPEECH_STEPS = [
    replace(SPEECH, name="a window of 400", window=400),
    replace(SPEECH, name="as kaldi", window=400, preemphasis="frame", mel=23),
    replace(SPEECH, name="as ast", window=400, preemphasis="frame", mel=128),
    replace(SPEECH, name="as nemo", window=400, preemphasis="stream"),
]
IQ = Workload("iq", 2_000_000, 4096, 1024, channels=2, seconds=30, iq=True)
IQ_AVERAGED = replace(IQ, name="cs16, averaged", format="S16LE", average=1000, seconds=120)


def of_size(fft: int) -> Workload:
    return Workload(f"fft {fft}", 48000, fft, fft // 4)


@functools.cache
def noise(sample_format: str) -> NDArray[np.float32 | np.int16]:
    values = np.random.default_rng(0).uniform(-1, 1, NOISE_PERIOD)
    stored: NDArray[np.float32 | np.int16] = (
        (values * 32767).astype("<i2") if sample_format == "S16LE" else values.astype("<f4")
    )
    return stored


def mel_matrix(workload: Workload) -> Doubles:
    """Slaney's normalised triangles, [bins][bands]."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(workload.analysis_rate / 2000) / step, workload.mel + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(workload.fft, 1 / workload.analysis_rate)[:, None]
    sides = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return np.asarray(np.maximum(sides, 0) * 2 / (high - low), np.float64)


def _read_noise(workload: Workload, channel: int, positions: NDArray[np.int64]) -> Doubles:
    places = (positions * workload.channels + channel) % NOISE_PERIOD
    return noise(workload.format)[places].astype(np.float64)


def _read_resampled(workload: Workload, channel: int, positions: NDArray[np.int64]) -> Doubles:
    """The formula of engine/plan/resampling.c, for `hq` and `torchaudio` to a lower rate."""
    ratio = workload.rate / workload.analysis_rate
    cutoff, half_width = (0.956872, 97) if workload.resampler == "hq" else (0.99, 6 / 0.99)
    side = int(half_width * ratio) + 1
    inputs = (positions * workload.rate // workload.analysis_rate)[:, None] + np.r_[
        -side : side + 1
    ]
    times = positions[:, None] - inputs / ratio
    u = np.minimum(np.abs(times) / half_width, 1)
    if workload.resampler == "hq":
        window = np.i0(13.04 * np.sqrt(1 - u**2)) / np.i0(13.04)
    else:
        window = np.cos(np.pi * u / 2) ** 2
    reached = (np.abs(times) <= half_width) & (inputs >= 0) & (inputs < workload.samples)
    weights = reached * window * np.sinc(cutoff * times) * cutoff / ratio
    return np.asarray(np.sum(weights * _read_noise(workload, channel, inputs), axis=1))


def _mean_power(workload: Workload, row: int, reader: Reader) -> Doubles:
    length = workload.window or workload.fft
    window = np.hanning(length + 1)[:-1] / (32768 if workload.format == "S16LE" else 1)
    first = row * workload.average
    frames = min(workload.average, workload.frames - first)
    positions = first * workload.hop + np.arange((frames - 1) * workload.hop + length)
    positions += (workload.span - length) // 2

    def read(channel: int) -> Doubles:
        samples = reader(channel, positions)
        if workload.preemphasis == "stream":
            return samples - PREEMPHASIS * reader(channel, positions - 1) * (positions > 0)
        return samples

    powers = []
    for signal in range(workload.signals):
        samples = read(2 * signal) + 1j * read(2 * signal + 1) if workload.iq else read(signal)
        framed = np.lib.stride_tricks.sliding_window_view(samples, length)[:: workload.hop]
        if workload.preemphasis == "frame":
            framed = framed - framed.mean(axis=1, keepdims=True)
            framed = framed - PREEMPHASIS * np.c_[framed[:, 0], framed[:, :-1]]
        if workload.iq:
            bins = np.fft.fftshift(np.fft.fft(framed * window, workload.fft), -1)
        else:
            bins = np.fft.rfft(framed * window, workload.fft)
        powers.append(np.mean(np.abs(bins) ** 2, axis=0))
    return np.array(powers)


def analyse_probes(workload: Workload, reader: Reader) -> Doubles:
    """The probed rows, from samples at the analysis rate."""
    power = np.array([_mean_power(workload, row, reader) for row in workload.probes])
    return np.log10(np.maximum(power @ mel_matrix(workload), LOG_FLOOR)) if workload.mel else power


@functools.cache
def _expected(workload: Workload) -> Doubles:
    read = _read_resampled if workload.resample_to else _read_noise
    return analyse_probes(workload, functools.partial(read, workload))


def check(workload: Workload, probed: bytes, slack: float = 1) -> None:
    """Raises unless `probed` holds the right float32 values of the workload's probed rows.

    `slack` multiplies the tolerance, for a peer whose method is not quite the same.
    """
    expected = _expected(workload)
    values = np.frombuffer(probed, "<f4")
    if values.size != expected.size:
        raise BenchError(f"wrong result: {values.size} values where {expected.size} were due")
    errors = np.linalg.norm(values.reshape(expected.shape) - expected, axis=-1)
    if workload.mel:
        errors, tolerance = errors / np.sqrt(workload.mel), LOG_TOLERANCE
    else:
        errors, tolerance = errors / np.linalg.norm(expected, axis=-1), LINEAR_TOLERANCE
    for row, error in zip(workload.probes, errors.max(axis=-1), strict=True):
        if not error <= slack * tolerance:
            raise BenchError(f"wrong result: row {row} is off by {error:.2g}")
