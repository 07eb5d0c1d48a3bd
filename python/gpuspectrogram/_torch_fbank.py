"""Translates the arguments of `torchaudio.compliance.kaldi.fbank`."""

from typing import Any

import torch
from torch import Tensor

from ._analyzer import compute
from ._torch_stft import convert_result
from ._torch_windowed import choose_backend

_FLOOR = 2.0**-23
_WINDOWS = {
    "povey": "povey",
    "hanning": "hann",
    "hamming": "hamming",
    "blackman": "blackman",
    "rectangular": "rectangular",
}


def _dither_frames(samples: Tensor, span: int, hop: int, snip_edges: bool, dither: float) -> Tensor:
    """Each frame gets noise of its own, so they are laid end to end."""
    if snip_edges:
        frames = samples.unfold(0, span, hop)
    else:
        length, mirrored = samples.shape[0], samples.flip(0)
        extended = torch.cat([mirrored, samples, mirrored])[length + hop // 2 - span // 2 :]
        frames = extended.unfold(0, span, hop)[: (length + hop // 2) // hop]
    noise = torch.randn(frames.shape, dtype=frames.dtype, device=frames.device)
    return noise.mul_(dither).add_(frames).flatten()


def _measure_energy(power: Tensor, size: int) -> Tensor:
    """By Parseval's theorem. The inner bins count twice, for their negative frequencies."""
    return (power.sum(1, True) + power[:, 1 : (size + 1) // 2].sum(1, True)) / size


def fbank(
    waveform: Tensor,
    blackman_coeff: float = 0.42,
    channel: int = -1,
    dither: float = 0.0,
    energy_floor: float = 1.0,
    frame_length: float = 25.0,
    frame_shift: float = 10.0,
    high_freq: float = 0.0,
    htk_compat: bool = False,
    low_freq: float = 20.0,
    min_duration: float = 0.0,
    num_mel_bins: int = 23,
    preemphasis_coefficient: float = 0.97,
    raw_energy: bool = True,
    remove_dc_offset: bool = True,
    round_to_power_of_two: bool = True,
    sample_frequency: float = 16000.0,
    snip_edges: bool = True,
    subtract_mean: bool = False,
    use_energy: bool = False,
    use_log_fbank: bool = True,
    use_power: bool = True,
    vtln_high: float = -500.0,
    vtln_low: float = 100.0,
    vtln_warp: float = 1.0,
    window_type: str = "povey",
) -> Tensor:
    """As `torchaudio.compliance.kaldi.fbank`: one of `[channels, samples]` gives `[frames, bands]`.

    For a whole batch in one call, use an `Analyzer` with `preset="kaldi"`.
    """
    if vtln_warp != 1:
        raise NotImplementedError(f"vtln_warp={vtln_warp} is not supported. Leave it at 1.")
    if window_type == "blackman" and blackman_coeff != 0.42:
        raise NotImplementedError(f"blackman_coeff={blackman_coeff} is not supported. Use 0.42.")
    if window_type not in _WINDOWS:
        raise ValueError(f"window_type={window_type} is none of {', '.join(_WINDOWS)}.")
    if waveform.ndim != 2 or not waveform.is_floating_point():
        raise ValueError(
            f"waveform must be [channels, samples] of floats, not {tuple(waveform.shape)} of "
            f"{waveform.dtype}."
        )
    samples = waveform[max(channel, 0)]
    span, hop = (int(sample_frequency * time * 0.001) for time in (frame_length, frame_shift))
    if not 2 <= span <= samples.shape[0] or hop < 1:
        raise ValueError(
            f"frame_length and frame_shift are {span} and {hop} samples. They must be at least 2 "
            f"and 1, and a frame must fit the waveform's {samples.shape[0]}."
        )
    highest = high_freq if high_freq > 0 else sample_frequency / 2 + high_freq
    if num_mel_bins < 1 or highest <= low_freq:
        raise ValueError(
            f"num_mel_bins={num_mel_bins}, low_freq={low_freq} and high_freq={high_freq} leave no "
            "band."
        )
    if samples.shape[0] < min_duration * sample_frequency:
        return waveform.new_empty(0)

    size = 2
    while size < span:
        size *= 2
    size = size if round_to_power_of_two else span
    padding = "none" if snip_edges else "kaldi"
    if dither:
        samples, hop, padding = _dither_frames(samples, span, hop, snip_edges, dither), span, "none"
    rate: Any = sample_frequency
    frames: dict[str, Any] = {
        "fft_size": size,
        "window_size": span,
        "hop_size": hop,
        "window_align": "left",
        "padding": padding,
        "remove_dc": bool(remove_dc_offset),
        **choose_backend(samples),
    }
    shaping: dict[str, Any] = {
        "preemphasis": preemphasis_coefficient,
        "window": _WINDOWS[window_type],
        "window_symmetric": True,
    }
    y = compute(
        samples,
        rate,
        **frames,
        **shaping,
        output="power" if use_power else "magnitude",
        min_frequency=low_freq,
        max_frequency=highest,
        mel_bands=num_mel_bins,
        mel_scale="kaldi",
        mel_normalize=False,
        log="ln" if use_log_fbank else "none",
        log_floor=_FLOOR,
    )
    if use_energy:
        shaping = {"window": "rectangular"} if raw_energy else shaping
        energy = _measure_energy(compute(samples, rate, **frames, **shaping), size)
        energy = energy.clamp(min=max(_FLOOR, energy_floor)).log()
        y = torch.cat([y, energy] if htk_compat else [energy, y], 1)
    return convert_result(y - y.mean(0) if subtract_mean else y, waveform)
