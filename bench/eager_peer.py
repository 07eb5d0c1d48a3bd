"""An analyzer's work in eager PyTorch. In float32 it is the peer, and in float64 the reference.

The peer takes the short cuts that its user would: torchaudio's shorter filter for resampling,
equal groups of frames for `average_time`, and for `lengths` a mask over the whole batch's result.
"""

import math
from types import SimpleNamespace
from typing import Any

import scipy.fft
import scipy.signal
import scipy.special
import torch
from torch.nn.functional import pad

Tensor = Any

HQ_CUTOFF, HQ_HALF_WIDTH, HQ_BETA = 0.956872, 97, 13.04
# The height of a CUDA grid.
MOST_ROWS_TO_REFLECT = 65535
FULL_SCALES = {torch.int8: 2**7, torch.int16: 2**15, torch.int32: 2**31}


def resample_hq(x: Tensor, rate: int, new_rate: int) -> Tensor:
    """The formula of engine/plan/resampling.c, as a matrix that turns one block into another."""
    periods = -(-512 * math.gcd(rate, new_rate) // rate)
    block, new_block = (periods * each // math.gcd(rate, new_rate) for each in (rate, new_rate))
    low = min(rate, new_rate)
    side = HQ_HALF_WIDTH * rate // low + 1
    inputs = torch.arange(-side, block + side).double()[:, None]
    times = (torch.arange(new_block).double() / new_rate - inputs / rate) * low
    inside = 1 - (times / HQ_HALF_WIDTH) ** 2
    window = (HQ_BETA * inside.clamp(min=0).sqrt()).i0() / scipy.special.i0(HQ_BETA)
    matrix = (inside >= 0) * window * torch.sinc(HQ_CUTOFF * times) * HQ_CUTOFF * low / rate
    blocks = pad(x, (side, side + block)).unfold(-1, block + 2 * side, block)
    return (blocks.contiguous() @ matrix.to(x)).flatten(1)[:, : -(-x.shape[1] * new_rate // rate)]


def mel_matrix(s: SimpleNamespace, hertz: Tensor) -> Tensor:
    step = math.log(6.4) / 27

    def to_mel(f: Tensor) -> Tensor:
        slaney = torch.where(f < 1000, f * 3 / 200, 15 + (f / 1000).log() / step)
        return slaney if s.mel_scale == "slaney" else (f / 700).log1p()

    low, high = to_mel(hertz.new_tensor([s.min_frequency, s.max_frequency])).tolist()
    mels = torch.linspace(low, high, s.mel_bands + 2, dtype=hertz.dtype, device=hertz.device)
    slaney = torch.where(mels < 15, mels * 200 / 3, 1000 * ((mels - 15) * step).exp())
    edges = slaney if s.mel_scale == "slaney" else 700 * mels.expm1()
    at, corners = (to_mel(hertz), mels) if s.mel_scale == "kaldi" else (hertz, edges)
    rising = (at[:, None] - corners[:-2]) / corners.diff()[:-1]
    falling = (corners[2:] - at[:, None]) / corners.diff()[1:]
    triangles = torch.minimum(rising, falling).clamp(min=0)
    return triangles * 2 / (edges[2:] - edges[:-2]) if s.mel_normalize else triangles


def band_matrix(s: SimpleNamespace, hertz: Tensor) -> Tensor:
    """Each bin counts with the share of its width that lies in the band."""
    steps = torch.arange(8000).to(hertz)
    if s.bands == "millidecade":
        edges = torch.cat([steps[:435] - 0.5, 10 ** (steps[2638:] / 1000)])
    elif s.bands == "octave":
        edges = 1000 * 10 ** (0.3 * (steps[:30] - 6.5))
    else:
        edges = 1000 * 10 ** (0.1 * (steps[:90] - 20.5))
    edges = edges[edges <= s.rate / 2]
    width = s.rate / s.fft_size
    covered = ((edges - hertz[:, None]) / width + 0.5).clamp(0, 1).diff()
    return covered if s.scaling == "band" else covered * width / edges.diff()


def dct_matrix(bands: int, count: int) -> Tensor:
    return torch.from_numpy(
        scipy.fft.dct(torch.eye(bands).double().numpy(), norm="ortho")[:, :count]
    )


class Eager:
    """`settings` are an analyzer's, after its preset. A call takes `[rows, samples]`."""

    def __init__(self, settings: dict[str, Any], sample_rate: int, device: Any, exact: bool):
        s = self.s = SimpleNamespace(**settings)
        self.sample_rate, self.exact = sample_rate, exact
        self.dtype = torch.float64 if exact else torch.float32
        self.span = s.fft_size if s.window_align == "center" else s.window_size
        self.margin = (self.span - s.window_size) // 2
        self.lead = {
            "none": 0,
            "kaldi": self.span // 2 - s.hop_size // 2,
            "vocoder": max(self.span - s.hop_size, 0) // 2,
        }.get(s.padding, self.span // 2)

        name = "hann" if s.window == "povey" else s.window
        shape = (name, s.window_parameter) if name in ("kaiser", "tukey") else name
        window = torch.from_numpy(
            scipy.signal.get_window(shape, s.window_size, fftbins=not s.window_symmetric)
        )
        window = window**0.85 if s.window == "povey" else window
        hertz = torch.fft.rfftfreq(s.fft_size, 1 / s.rate, dtype=torch.float64, device=device)
        scale = None
        if s.scaling != "none":
            per_bin = {"density": s.rate, "band": s.fft_size}[s.scaling] * window.square().sum()
            bins = torch.arange(s.fft_size if s.input == "iq" else len(hertz))
            scale = (1 + (s.input == "real") * (2 * bins % s.fft_size != 0)).double() / per_bin
        bank = None
        if s.mel_bands or s.bands != "none":
            bank = mel_matrix(s, hertz) if s.mel_bands else band_matrix(s, hertz)
        elif s.filterbank is not None:
            bank = torch.from_numpy(s.filterbank).T.contiguous()
        if bank is not None and scale is not None:
            bank, scale = bank * scale.to(bank)[:, None], None
        cepstra = s.mfcc or s.clip_mfcc
        dct = dct_matrix(s.mel_bands, cepstra) if cepstra else None
        if not self._treats_frames():
            window = pad(window, (self.margin, self.span - s.window_size - self.margin))
        self.window, self.scale, self.bank, self.dct = (
            None if table is None else table.to(device, self.dtype)
            for table in (window * s.input_gain, scale, bank, dct)
        )
        if s.rate != sample_rate:
            from torchaudio.transforms import Resample

            self.resample = Resample(sample_rate, s.rate).to(device, self.dtype)

    def _treats_frames(self) -> bool:
        return bool(self.s.remove_dc or (self.s.preemphasis and self.s.preemphasis_mode == "frame"))

    def read(self, x: Tensor, channel_axis: int | None) -> Tensor:
        full_scale = FULL_SCALES.get(x.dtype)
        x = x.to(self.dtype.to_complex() if x.is_complex() else self.dtype)
        if channel_axis is not None:
            x = torch.view_as_complex(x) if self.s.input == "iq" else x.mean(channel_axis)
        # Frames are far quicker to read from rows whose samples lie side by side.
        x = x if x.stride(1) == 1 else x.contiguous()
        return x / full_scale if full_scale else x

    def _frame(self, x: Tensor) -> Tensor:
        s = self.s
        if s.preemphasis and s.preemphasis_mode == "stream":
            x = torch.cat([x[:, :1], torch.sub(x[:, 1:], x[:, :-1], alpha=s.preemphasis)], 1)
        if s.padding == "kaldi":
            count = (x.shape[1] + s.hop_size // 2) // s.hop_size
            x = torch.cat([x[:, : self.lead].flip(1), x, x[:, -self.span :].flip(1)], 1)
            x = x[:, : (count - 1) * s.hop_size + self.span]
        elif self.lead and s.padding != "zero" and len(x) > MOST_ROWS_TO_REFLECT:
            x = torch.cat(
                [x[:, 1 : self.lead + 1].flip(1), x, x[:, -self.lead - 1 : -1].flip(1)], 1
            )
        elif self.lead:
            x = pad(x, (self.lead, self.lead), "constant" if s.padding == "zero" else "reflect")
        frames = x.unfold(1, self.span, s.hop_size)
        frames = frames[:, :-1] if s.drop_last_frame else frames
        if not self._treats_frames():
            return frames * self.window
        frames = frames[..., self.margin : self.margin + s.window_size]
        if s.remove_dc:
            frames = frames - frames.mean(2, keepdim=True)
        if s.preemphasis and s.preemphasis_mode == "frame":
            before = torch.cat([frames[..., :1], frames[..., :-1]], 2)
            frames = torch.sub(frames, before, alpha=s.preemphasis)
        frames = frames * self.window
        return pad(frames, (self.margin, 0)) if self.margin and s.output == "complex" else frames

    def _transform(self, frames: Tensor) -> Tensor:
        fft, size = torch.fft.fft if self.s.input == "iq" else torch.fft.rfft, self.s.fft_size
        if not self.exact:
            return fft(frames, size)
        # For all frames at once, cuFFT's workspace would not fit at some sizes.
        parts = frames.flatten(0, 1).split((1 << 26) // size)
        return torch.cat([fft(part, size) for part in parts]).unflatten(0, frames.shape[:2])

    def _average_by_clock(self, y: Tensor, samples: int) -> Tensor:
        s = self.s
        interval = s.average_time * s.rate / 1e9
        starts = torch.arange(y.shape[1], device=y.device) * s.hop_size - self.lead
        centres = (starts.double() + self.margin + s.window_size / 2).clamp(0, samples - 1)
        counts = (centres / interval).long().bincount()
        frames = y.transpose(0, 1).contiguous()
        rows = torch.segment_reduce(frames, s.average_mode, lengths=counts)
        # The last frame stands in for an interval that has samples but no frame's centre.
        if samples > len(counts) * interval:
            rows = torch.cat([rows, frames[-1:]])
        return rows.transpose(0, 1)

    def _average(self, y: Tensor, samples: int) -> Tensor:
        s, frames = self.s, y.shape[1]
        if s.average_time and self.exact:
            return self._average_by_clock(y, samples)
        count = round(s.average_time * s.rate / 1e9 / s.hop_size) or s.average or frames
        combine = torch.mean if s.average_mode == "mean" else torch.amax
        if count >= frames:
            return combine(y, 1, keepdim=True)
        whole = frames - frames % count
        rows = combine(y[:, :whole].unflatten(1, (-1, count)), 2)
        return torch.cat([rows, combine(y[:, whole:], 1, True)], 1) if whole < frames else rows

    def _normalize(self, y: Tensor, frames: int) -> Tensor:
        """Takes clips of equally many real frames, and pads each to `frames`."""

        def fill(y: Tensor, value: float) -> Tensor:
            missing = frames - y.shape[-2]
            return pad(y, (0, 0, 0, missing), value=value) if missing else y

        match self.s.clip_normalize:
            case "whisper":
                return (fill(y, -10).maximum(y.amax((-2, -1), keepdim=True) - 8) + 4) / 4
            case "top-db":
                return fill(y, -math.inf).maximum(y.amax((-2, -1), keepdim=True) - 80)
            case "ast":
                return (fill(y, 0) + 4.2677393) / (2 * 4.5689974)
            case "per-band":
                std, mean = torch.std_mean(y, -2, keepdim=True, correction=int(y.shape[-2] > 1))
                return fill((y - mean) / (std + 1e-5), 0)
        return fill(y, 0)

    def _cut_clips(self, y: Tensor) -> Tensor:
        frames, size = y.shape[1], self.s.clip_frames
        if not size:
            return self._normalize(y, frames)
        whole = frames - frames % size
        parts = y[:, :whole].unflatten(1, (whole // size, size)), y[:, None, whole:]
        clips = [self._normalize(part, size) for part in parts if part.numel()]
        return torch.cat(clips, 1) if len(clips) > 1 else clips[0]

    def spectra(self, x: Tensor) -> Tensor:
        s = self.s
        y = self._transform(self._frame(x))
        if s.output != "complex":
            y = y.abs()
        if s.output == "power":
            y = y.square()
        elif s.power_floor:
            y = (y.square() + s.power_floor).sqrt()
        return y

    def __call__(self, x: Tensor) -> Tensor:
        s = self.s
        if s.rate != self.sample_rate:
            is_hq = self.exact and s.resampler == "hq"
            x = resample_hq(x, self.sample_rate, s.rate) if is_hq else self.resample(x)
        if s.pad_to_multiple and x.shape[1] % s.pad_to_multiple:
            x = pad(x, (0, -x.shape[1] % s.pad_to_multiple))
        return self.finish(self.spectra(x), x.shape[1])

    def finish(self, y: Tensor, samples: int) -> Tensor:
        """Takes the spectra of so many samples to the result."""
        s = self.s
        # A mean is taken as early as it can be, where it saves the most.
        averages = s.average != 1 or s.average_time
        if averages and s.average_mode == "mean":
            y = self._average(y, samples)
        y = y if self.bank is None else y @ self.bank
        if averages and s.average_mode == "max":
            y = self._average(y, samples)
        y = y if self.scale is None else y * self.scale
        y = torch.fft.fftshift(y, -1) if s.input == "iq" else y

        if s.log != "none":
            y = y + s.log_floor if s.log_floor_mode == "add" else y.clamp(min=s.log_floor)
            y = y.log() if s.log == "ln" else y.log10()
            y = y * (10 if s.output == "power" else 20) if s.log == "db" else y
        y = y @ self.dct if s.mfcc else y
        y = self._cut_clips(y)
        y = y @ self.dct if s.clip_mfcc else y
        y = y.half() if s.output_format == "float16" and not self.exact else y
        return y.mT.contiguous() if s.clip_layout == "bins-frames" else y

    def pair(self, x: Tensor, by_matrix: bool) -> Tensor:
        """Takes `[rows, channels, samples]` to the averaged cross-spectra or coherence of pairs.

        Many pairs are quicker as a matrix product, and few as products of their own.
        """
        s, (rows, channels, _) = self.s, x.shape
        z = self._transform(self._frame(self.read(x.flatten(0, 1), None)))
        z = z.unflatten(0, (rows, channels))
        if s.reference_channel < 0:
            first, second = torch.triu_indices(channels, channels).tolist()
        else:
            first, second = [s.reference_channel] * channels, list(range(channels))
        wanted = len(first)
        if s.output == "coherence" and s.reference_channel >= 0:
            first, second = first + second, second * 2

        def multiply(groups: Tensor) -> Tensor:
            """Takes `[rows, channels, groups, frames, bins]`."""
            if not by_matrix:
                pairs = zip(first, second, strict=True)
                products = [
                    torch.linalg.vecdot(groups[:, i], groups[:, j], dim=2) for i, j in pairs
                ]
                return torch.stack(products, 1) / groups.shape[3]
            lines = groups.permute(0, 2, 4, 1, 3).contiguous()
            # The conjugate of the transpose is one that cuBLAS takes without a copy.
            return (lines @ lines.mH)[..., second, first].movedim(3, 1) / groups.shape[3]

        count = min(s.average or z.shape[2], z.shape[2])
        whole = z.shape[2] - z.shape[2] % count
        parts = z[:, :, :whole].unflatten(2, (-1, count)), z[:, :, None, whole:]
        y = torch.cat([multiply(part) for part in parts if part.numel()], 2)
        y = y if self.bank is None else y @ self.bank.to(y.dtype)
        y = y if self.scale is None else y * self.scale
        if s.output == "cross":
            return y
        own = {i: row for row, i in enumerate(first) if i == second[row]}
        kept = [
            row for row in range(wanted) if first[row] != second[row] or s.reference_channel >= 0
        ]
        powers = (y.real[:, [own[side[row]] for row in kept]] for side in (first, second))
        return y[:, kept].abs().square() / math.prod(powers)

    def mask(self, y: Tensor, lengths: Any, samples: int) -> Tensor:
        """Clears about as much of each row as lies beyond its length."""
        axis = 2 if self.s.clip_layout == "bins-frames" and not self.s.clip_frames else 1
        count = y.shape[axis]
        kept = torch.as_tensor(lengths, device=y.device) * count // samples
        shape = [len(y)] + [count if each == axis else 1 for each in range(1, y.ndim)]
        return y.masked_fill_((torch.arange(count, device=y.device) > kept[:, None]).view(shape), 0)
