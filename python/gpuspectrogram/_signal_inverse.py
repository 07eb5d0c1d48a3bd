"""Has the engine turn the spectra of SciPy's segments back into a signal."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._signal_arrays import Arrays
from ._signal_ranges import choose_gains, scale_back
from ._signal_spectra import Segments, find_core
from ._signal_windows import Window

# SciPy does not divide by a sum of squared windows that is this small, and warns.
_LEAST_ENVELOPE = 1e-10


def _fold(window: Window, hop: int) -> NDArray[np.float64]:
    """The squares of the window, with a row for each hop."""
    return np.pad(window.values**2, (0, -len(window.values) % hop)).reshape(-1, hop)


def _count_overlaps(segments: Segments) -> int:
    """How many earlier segments reach into one."""
    return (segments.size - 1) // segments.hop


@functools.lru_cache(maxsize=16)
def _has_holes(window: Window, hop: int, count: int, reach: int) -> bool:
    sums = np.pad(_fold(window, hop), ((0, count - 1), (0, 0))).cumsum(axis=0)
    sums[count:] -= sums[:-count].copy()
    envelope = sums.ravel()[reach : len(window.values) + (count - 1) * hop - reach]
    return bool((envelope * window.norm**2 <= _LEAST_ENVELOPE).any())


def has_holes(segments: Segments, count: int, reach: int) -> bool:
    """Whether a sample has no weight, other than the first and the last `reach`."""
    # More segments than these only repeat the middle.
    count = min(count, 2 * _count_overlaps(segments) + 2)
    return _has_holes(segments.window, segments.hop, count, reach)


@functools.lru_cache(maxsize=8)
def _fill_holes(window: Window, hop: int) -> tuple[Window, list[int]]:
    """The engine refuses a window that gives some phases of the hop no weight.

    Returns one that gives them some, and those phases. It changes no other sample.
    """
    envelope = _fold(window, hop).sum(axis=0)
    # The engine rounds the window, so the holes are taken a little wider than it would.
    phases = np.flatnonzero(envelope < 1.001 * _LEAST_ENVELOPE * envelope.max())
    if phases.size == 0:
        return window, []
    values = window.values.copy()
    values[phases] = math.sqrt(envelope.max())
    return Window(values, window.norm, window.total), phases.tolist()


def _take_bins(arrays: Arrays, z: Any, bins: int) -> Any:
    """Leaves out the last bins or adds zeros, as an inverse FFT of another size does."""
    if z.shape[-1] >= bins:
        return z[..., :bins]
    return arrays.xp.pad(z, [(0, 0)] * (z.ndim - 1) + [(0, bins - z.shape[-1])])


def _invert_packed(arrays: Arrays, z: Any, segments: Segments, gain: float) -> Any:
    """`z` is complex64, with all of its bins."""
    if not segments.is_one_sided:
        # The real and the imaginary part of the signal each have a one-sided spectrum.
        half = segments.fft_size // 2 + 1
        mirrored = arrays.xp.concatenate([z[..., :1], z[..., :-half:-1]], -1).conj()
        parts = arrays.xp.stack([z[..., :half] + mirrored, (z[..., :half] - mirrored) * -1j])
        real, imaginary = _invert_packed(
            arrays, parts, segments._replace(is_one_sided=True), 2 * gain
        )
        y = real.astype(np.complex64)
        y.imag = imaginary
        return y
    window, holes = _fill_holes(segments.window, segments.hop)
    length = segments.size + (z.shape[-2] - 1) * segments.hop
    core = find_core(segments._replace(window=window), "complex", gain)
    y = core.invert(arrays.library, z, length)
    for phase in holes:
        y[..., phase :: segments.hop] = 0
    return y


def invert(arrays: Arrays, z: Any, segments: Segments, scale: float) -> Any:
    """From `[..., segments, bins]`, whose amplitudes were multiplied by `scale`."""
    xp, rows, count = arrays.xp, z.shape[:-2], z.shape[-2]
    is_ready = z.dtype == np.complex64 and z.flags.c_contiguous and z.shape[-1] == segments.bins
    if is_ready and segments.is_one_sided:
        return _invert_packed(arrays, z, segments, scale)

    dtype = np.result_type(z.dtype if z.dtype.kind in "fc" else np.float64, np.complex64)
    is_wide, hop = dtype != np.complex64, segments.hop
    length = segments.size + (count - 1) * hop
    y = xp.empty((*rows, length), np.finfo(dtype).dtype if segments.is_one_sided else dtype)
    for *tile, span in arrays.cut(rows, count, segments.fft_size) if y.size else ():
        first = max(span.start - _count_overlaps(segments), 0)
        part = _take_bins(arrays, z[(*tile, slice(first, span.stop))], segments.bins)
        packed, factor = xp.empty(part.shape, np.complex64), 1.0
        if is_wide:
            peaks = xp.abs(part).max(axis=-1)
            peaks = xp.where(xp.isfinite(peaks), peaks, 0).max(axis=-1, keepdims=True)
            gains = choose_gains(arrays, peaks)
            xp.multiply(part, gains[..., None], out=packed)
            factor = 1 / (scale * gains)
        else:
            packed[...] = part
        samples = _invert_packed(arrays, packed, segments, 1.0 if is_wide else scale)
        start, stop = span.start * hop, span.stop * hop if span.stop < count else length
        kept = samples[..., start - first * hop : stop - first * hop]
        scale_back(arrays, kept, [factor], y[(*tile, slice(start, stop))])
    return y
