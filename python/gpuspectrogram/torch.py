"""`torch.stft`, `torch.istft` and torchaudio's transforms, computed by gpuspectrogram.

    from gpuspectrogram.torch import MelSpectrogram  # in place of torchaudio.transforms

They have the originals' arguments, results and buffers, and need no torchaudio. The arithmetic is
float32, whatever the type of the result.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ._torch_fbank import fbank
from ._torch_gradients import wants_gradient
from ._torch_stft import check_sizes, convert_result, istft, stft, transform, transform_back

__all__ = [
    "MFCC",
    "InverseSpectrogram",
    "MelSpectrogram",
    "Spectrogram",
    "fbank",
    "istft",
    "stft",
]

_OUTPUTS: dict[float | None, str] = {None: "complex", 1: "magnitude", 2: "power"}


def _multiply(rows: Tensor, matrix: Tensor) -> Tensor:
    """Keeps the precision of `rows`, also under autocast."""
    matrix = matrix.to(rows.dtype)
    if rows.is_meta or not torch.is_autocast_enabled(rows.device.type):
        return rows @ matrix
    with torch.autocast(rows.device.type, enabled=False):
        return rows @ matrix


class _Windowed(torch.nn.Module):  # type: ignore[misc]
    """What a spectrogram and its inverse have in common."""

    window: Tensor

    def __init__(
        self,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        pad: int = 0,
        window_fn: Callable[..., Tensor] = torch.hann_window,
        normalized: bool | str = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool = True,
    ) -> None:
        super().__init__()
        self.n_fft, self.pad, self.normalized = n_fft, pad, normalized
        self.win_length = n_fft if win_length is None else win_length
        self.hop_length = self.win_length // 2 if hop_length is None else hop_length
        self.center, self.pad_mode, self.onesided = center, pad_mode, onesided
        self.register_buffer("window", window_fn(self.win_length, **wkwargs or {}))

    def __prepare_scriptable__(self) -> None:
        raise NotImplementedError("torch.jit.script is not supported. Use torch.export.")

    def _name_normalization(self) -> str:
        if isinstance(self.normalized, bool):
            return "window" if self.normalized else "none"
        if self.normalized not in ("window", "frame_length"):
            raise ValueError(
                f'normalized={self.normalized} is not True, False, "window" or "frame_length".'
            )
        return self.normalized


class InverseSpectrogram(_Windowed):
    """As `torchaudio.transforms.InverseSpectrogram`: `[..., bins, frames]` gives audio."""

    def forward(self, spectrogram: Tensor, length: int | None = None) -> Tensor:
        window, padded = self.window, None if length is None else length + 2 * self.pad
        sizes = check_sizes(self.n_fft, self.hop_length, self.win_length, window)
        scale = self._name_normalization()
        y = transform_back(spectrogram, window, sizes, self.center, scale, self.onesided, padded)
        return y[..., self.pad : -self.pad] if length is not None and self.pad > 0 else y


class Spectrogram(_Windowed):
    """As `torchaudio.transforms.Spectrogram`: `[..., samples]` gives `[..., bins, frames]`."""

    def __init__(
        self,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        pad: int = 0,
        window_fn: Callable[..., Tensor] = torch.hann_window,
        power: float | None = 2.0,
        normalized: bool | str = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool = True,
        return_complex: bool | None = None,
    ) -> None:
        frames = n_fft, win_length, hop_length, pad
        super().__init__(*frames, window_fn, normalized, wkwargs, center, pad_mode, onesided)
        self.power = power
        if return_complex is not None:
            warnings.warn("return_complex has no effect. Pass power=None.", stacklevel=2)

    def _analyse(self, x: Tensor, output: str, bank: Tensor | None = None, log: str = "") -> Tensor:
        window = self.window
        y = transform(
            torch.nn.functional.pad(x, (self.pad, self.pad)) if self.pad > 0 else x,
            window,
            check_sizes(self.n_fft, self.hop_length, self.win_length, window),
            self.center,
            self.pad_mode,
            self._name_normalization(),
            self.onesided,
            output,
            reads_window=not wants_gradient(window),
            bank=bank,
            log=log,
        )
        return convert_result(y, x, window)

    def forward(self, waveform: Tensor) -> Tensor:
        if self.power in _OUTPUTS:
            return self._analyse(waveform, _OUTPUTS[self.power]).mT
        return self._analyse(waveform, "magnitude").pow(self.power).mT


def _space_mel_edges(lowest: float, highest: float, count: int, scale: str) -> NDArray[np.float64]:
    ends = np.array([lowest, highest], np.float64)
    if scale == "htk":
        return np.geomspace(700 + ends[0], 700 + ends[1], count) - 700
    if scale != "slaney":
        raise ValueError(f'mel_scale={scale} is neither "htk" nor "slaney".')
    # Slaney's scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
    step = math.log(6.4) / 27
    first, last = np.minimum(ends, 1000) * 0.015 + np.log(np.maximum(ends, 1000) / 1000) / step
    mels = np.linspace(first, last, count)
    return np.asarray(np.minimum(mels, 15) / 0.015 * np.exp(np.maximum(mels - 15, 0) * step))


class MelScale(torch.nn.Module):  # type: ignore[misc]
    """The part `mel_scale` of a `MelSpectrogram`. Its buffer `fb` is `[bins, bands]`."""

    fb: Tensor

    def __init__(
        self,
        n_mels: int = 128,
        sample_rate: int = 16000,
        f_min: float = 0.0,
        f_max: float | None = None,
        n_stft: int = 201,
        norm: str | None = None,
        mel_scale: str = "htk",
    ) -> None:
        super().__init__()
        self.n_mels, self.sample_rate, self.n_stft = n_mels, sample_rate, n_stft
        self.f_min, self.f_max = f_min, float(sample_rate // 2) if f_max is None else f_max
        self.norm, self.mel_scale = norm, mel_scale
        if not f_min < self.f_max:
            raise ValueError(f"f_min={f_min} is not below f_max={self.f_max}.")
        if norm not in (None, "slaney"):
            raise ValueError(f'norm={norm} is neither None nor "slaney".')
        edges = _space_mel_edges(f_min, self.f_max, n_mels + 2, mel_scale)
        peaks = 2 / (edges[2:] - edges[:-2]) if norm else np.ones(n_mels)
        # torchaudio puts the last bin here even if the size or the rate is odd.
        hertz = np.linspace(0, sample_rate // 2, n_stft)
        bands = [np.interp(hertz, edges[k : k + 3], [0, peaks[k], 0]) for k in range(n_mels)]
        if not all(band.any() for band in bands):
            warnings.warn(f"With n_mels={n_mels}, a band holds no bin. Raise n_fft.", stacklevel=3)
        self.register_buffer(
            "fb", torch.tensor(np.stack(bands, 1), dtype=torch.get_default_dtype())
        )

    def forward(self, specgram: Tensor) -> Tensor:
        return _multiply(specgram.mT, self.fb).mT


class MelSpectrogram(torch.nn.Module):  # type: ignore[misc]
    """As `torchaudio.transforms.MelSpectrogram`: `[..., samples]` gives `[..., bands, frames]`."""

    def __init__(
        self,
        sample_rate: int = 16000,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        f_min: float = 0.0,
        f_max: float | None = None,
        pad: int = 0,
        n_mels: int = 128,
        window_fn: Callable[..., Tensor] = torch.hann_window,
        power: float = 2.0,
        normalized: bool = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool | None = None,
        norm: str | None = None,
        mel_scale: str = "htk",
    ) -> None:
        super().__init__()
        if onesided is not None:
            warnings.warn("onesided has no effect on a MelSpectrogram.", stacklevel=2)
        spectrogram = self.spectrogram = Spectrogram(
            n_fft,
            win_length,
            hop_length,
            pad,
            window_fn,
            power,
            normalized,
            wkwargs,
            center,
            pad_mode,
        )
        bins = n_fft // 2 + 1
        self.mel_scale = MelScale(n_mels, sample_rate, f_min, f_max, bins, norm, mel_scale)
        self.sample_rate, self.n_fft, self.n_mels = sample_rate, n_fft, n_mels
        self.win_length, self.hop_length = spectrogram.win_length, spectrogram.hop_length
        self.f_min, self.f_max = f_min, f_max
        self.pad, self.power, self.normalized = pad, power, normalized

    def _analyse_at_once(self, x: Tensor, log: str = "") -> Tensor | None:
        """Returns `[..., frames, bands]`, or None if the parts must run one after the other."""
        first, second = self.spectrogram, self.mel_scale
        if not (_is_untouched(first, Spectrogram) and _is_untouched(second, MelScale)):
            return None
        bank = second.fb
        fits = first.onesided and bank.ndim == 2 and bank.shape[0] == first.n_fft // 2 + 1
        if not fits or first.power not in (1, 2):
            return None
        if wants_gradient(bank) or wants_gradient(first.window):
            return None
        return first._analyse(x, _OUTPUTS[first.power], bank, log)

    def forward(self, waveform: Tensor) -> Tensor:
        y = self._analyse_at_once(waveform)
        return self.mel_scale(self.spectrogram(waveform)) if y is None else y.mT


def _is_untouched(part: torch.nn.Module, kind: type) -> bool:
    """A program may replace a part or hook into it, and then expects it to be called."""
    return not (part._forward_hooks or part._forward_pre_hooks) and type(part) is kind


class AmplitudeToDB(torch.nn.Module):  # type: ignore[misc]
    """The part `amplitude_to_DB` of an `MFCC`."""

    def __init__(self, stype: str = "power", top_db: float | None = None) -> None:
        super().__init__()
        self.stype, self.top_db = stype, top_db
        self.multiplier = 10.0 if stype == "power" else 20.0
        self.amin, self.ref_value, self.db_multiplier = 1e-10, 1.0, 0.0

    def _finish(self, logs: Tensor, unit: float) -> Tensor:
        """Takes `unit` times the logarithms to base 10."""
        y = logs if unit == self.multiplier else logs * (self.multiplier / unit)
        y = y - self.multiplier * self.db_multiplier if self.db_multiplier else y
        if self.top_db is None:
            return y
        # As in torchaudio, the axis before the last two shares one peak, even if it is the batch.
        return torch.maximum(y, y.amax((-3, -2, -1)[-y.ndim :], True) - self.top_db)

    def forward(self, x: Tensor) -> Tensor:
        return self._finish(x.clamp(min=self.amin).log10(), 1)


class MFCC(torch.nn.Module):  # type: ignore[misc]
    """As `torchaudio.transforms.MFCC`: `[..., samples]` gives `[..., n_mfcc, frames]`."""

    dct_mat: Tensor

    def __init__(
        self,
        sample_rate: int = 16000,
        n_mfcc: int = 40,
        dct_type: int = 2,
        norm: str | None = "ortho",
        log_mels: bool = False,
        melkwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if dct_type != 2 or norm not in (None, "ortho"):
            raise ValueError(f'dct_type={dct_type} must be 2, and norm={norm} None or "ortho".')
        self.sample_rate, self.n_mfcc, self.dct_type = sample_rate, n_mfcc, dct_type
        self.norm, self.log_mels, self.top_db = norm, log_mels, 80.0
        self.amplitude_to_DB = AmplitudeToDB("power", self.top_db)
        self.MelSpectrogram = MelSpectrogram(sample_rate, **melkwargs or {})
        bands = self.MelSpectrogram.n_mels
        if n_mfcc > bands:
            raise ValueError(f"n_mfcc={n_mfcc} is more than n_mels={bands}.")
        orders = np.arange(n_mfcc)
        cosines = np.cos(np.outer(np.arange(bands) + 0.5, orders) * math.pi / bands)
        weights = np.sqrt(np.where(orders, 2, 1) / bands) if norm else 2
        matrix = torch.tensor(cosines * weights, dtype=torch.get_default_dtype())
        self.register_buffer("dct_mat", matrix)

    def _take_logs(self, x: Tensor) -> Tensor:
        """Returns `[..., frames, bands]`."""
        mel, decibels = self.MelSpectrogram, self.amplitude_to_DB
        may_fuse = _is_untouched(mel, MelSpectrogram)
        if self.log_mels:
            log = "log=ln log_floor=1e-6 log_floor_mode=add"
            y = mel._analyse_at_once(x, log) if may_fuse else None
            return (mel(x) + 1e-6).log().mT if y is None else y
        if may_fuse and _is_untouched(decibels, AmplitudeToDB) and decibels.amin == 1e-10:
            y = mel._analyse_at_once(x, "log=db log_floor=1e-10")
            if y is not None:
                return decibels._finish(y, 10 if mel.spectrogram.power == 2 else 20)
        return decibels(mel(x)).mT

    def forward(self, waveform: Tensor) -> Tensor:
        return _multiply(self._take_logs(waveform), self.dct_mat).mT
