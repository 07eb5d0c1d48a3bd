"""Stand-ins for the spectral functions of `scipy.signal` and `cupyx.scipy.signal`.

    from gpuspectrogram import signal  # was: from scipy import signal

    f, t, power = signal.spectrogram(x, fs=1953.125)

They have the arguments, layouts and types of SciPy 1.17, and give CuPy's arrays for CuPy's. The
arithmetic is float32, whatever the result's type. What they cannot do raises NotImplementedError.
A masked array, an `fs` that is not positive, and a window that would give NaN raise ValueError.
"""

import functools
import math
import sys
import warnings
from typing import Any

import numpy as np

from ._signal_arrays import Arrays, adopt, find_arrays, move_axis
from ._signal_inverse import has_holes, invert
from ._signal_spectra import Analysis, Ends, Segments
from ._signal_windows import Window, find_named, is_named, read_values, refuse_long_transform

__all__ = ["coherence", "csd", "istft", "periodogram", "spectrogram", "stft", "welch"]

_USUAL_SIZE = 256
_MODES = ["psd", "complex", "magnitude", "angle", "phase"]
_BOUNDARIES = ["even", "odd", "constant", "zeros", None]

# Programs and tests match SciPy's messages, so those that have one there begin as it does.


def _warn(message: str) -> None:
    """Blames the first caller that is not of this module."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals is globals():
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _read_rate(fs: Any) -> float:
    if not 0 < (rate := float(fs)) < math.inf:
        raise ValueError(f"fs={fs} must be a positive number.")
    return rate


def _read_detrend(detrend: Any) -> str:
    if callable(detrend):
        raise NotImplementedError(
            'A function for detrend is not supported. Use "constant", "linear" or False.'
        )
    if detrend and detrend not in ("constant", "c", "linear", "l"):
        raise ValueError("Trend type must be 'linear' or 'constant'.")
    return "" if not detrend else "remove_dc" if detrend[0] == "c" else "remove_trend"


def _is_density(scaling: Any, word: str = "density") -> bool:
    if scaling not in ("spectrum", word):
        raise ValueError(f"Parameter {scaling=} not in {['spectrum', word]}!")
    return bool(scaling == word)


def _read_window(
    arrays: Arrays, window: Any, nperseg: Any, length: int, is_averaged: bool = False
) -> Window:
    size = None if nperseg is None else int(nperseg)
    if size is not None and size < 1:
        start = f"Parameter nperseg={size} is not" if is_averaged else "nperseg must be"
        raise ValueError(f"{start} a positive integer!")
    if is_named(window):
        size = size or _USUAL_SIZE
        if size > length:
            _warn(
                f"nperseg={size} is greater than signal length max(len(x), len(y)) = {length}, "
                f"using nperseg = {length}"
                if is_averaged
                else f"nperseg = {size} is greater than input length  = {length}, "
                f"using nperseg = {length}"
            )
        return find_named(window, min(size, length), arrays)
    found = read_values(window)
    if len(found.values) > length:
        raise ValueError("window is longer than input signal")
    if size not in (None, len(found.values)):
        raise ValueError("value specified for nperseg is different from length of window")
    return found


def _read_sizes(size: int, noverlap: Any, nfft: Any) -> tuple[int, int]:
    """Returns the hop and the transform's size."""
    fft_size = size if nfft is None else int(nfft)
    if fft_size < size:
        raise ValueError("nfft must be greater than or equal to nperseg.")
    refuse_long_transform("nfft", fft_size)
    hop = size - (size // 2 if noverlap is None else int(noverlap))
    if hop < 1:
        raise ValueError("noverlap must be less than nperseg.")
    return hop, fft_size


def _read_segments(
    window: Window, noverlap: Any, nfft: Any, detrend: Any, is_complex: bool, is_one_sided: Any
) -> Segments:
    sizes = _read_sizes(len(window.values), noverlap, nfft)
    is_one_sided = bool(is_one_sided) and not is_complex
    return Segments(window, *sizes, _read_detrend(detrend), is_complex, is_one_sided)


def _list_frequencies(arrays: Arrays, segments: Segments, fs: float) -> Any:
    fft = arrays.xp.fft
    return (fft.rfftfreq if segments.is_one_sided else fft.fftfreq)(segments.fft_size, 1 / fs)


def _transform(
    x: Any,
    fs: Any,
    window: Any,
    nperseg: Any,
    noverlap: Any,
    nfft: Any,
    detrend: Any,
    return_onesided: Any,
    is_density: bool,
    axis: Any,
    mode: str,
    boundary: str | None = None,
    padded: Any = False,
    usual_overlap: int = 2,
) -> tuple[Any, Any, Any]:
    """What `spectrogram` and `stft` share. `usual_overlap` divides the window's size."""
    x, fs, axis = adopt(x, "x"), _read_rate(fs), int(axis)
    arrays = find_arrays(x)
    xp = arrays.xp
    with arrays.use_device(x):
        if x.size == 0:
            return xp.empty(x.shape), xp.empty(x.shape), xp.empty(x.shape)
        x = move_axis(x, axis, -1)
        found = _read_window(arrays, window, nperseg, x.shape[-1])
        size, is_complex = len(found.values), x.dtype.kind == "c"
        noverlap = size // usual_overlap if noverlap is None else noverlap
        segments = _read_segments(found, noverlap, nfft, detrend, is_complex, return_onesided)
        if is_complex and return_onesided:
            _warn("Input data is complex, switching to return_onesided=False")

        ends = Ends(boundary, 0 if boundary is None else size // 2)
        length = x.shape[-1] + 2 * ends.reach
        length += (size - length) % segments.hop % size if padded else 0
        count, scale = segments.count(length), abs(found.find_scale(is_density, fs))
        output = {"psd": "power", "magnitude": "magnitude"}.get(mode, "complex")
        analysis = Analysis(arrays, [x], segments, output, scale)
        to_reals = {"angle": xp.angle, "phase": lambda z: xp.unwrap(xp.angle(z))}.get(mode)
        finish = (
            functools.partial(analysis.transform_to_reals, count, to_reals)
            if to_reals
            else analysis.start_transform(count, ends)
        )

        # A GPU makes the spectra meanwhile.
        frequencies = _list_frequencies(arrays, segments, fs)
        times = xp.arange(size / 2, size / 2 + count * segments.hop, segments.hop)
        times /= fs
        if boundary is not None:
            times -= size / 2 / fs
        return frequencies, times, move_axis(finish(), -1, axis % x.ndim)


def spectrogram(
    x: Any,
    fs: float = 1.0,
    window: Any = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> tuple[Any, Any, Any]:
    """As `scipy.signal.spectrogram`: the frequencies, the times, and each segment's spectrum."""
    if mode not in _MODES:
        raise ValueError(f"unknown value for mode {mode}, must be one of {_MODES}")
    arguments = fs, window, nperseg, noverlap, nfft, detrend, return_onesided
    return _transform(x, *arguments, _is_density(scaling), axis, mode, usual_overlap=8)


def stft(
    x: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> tuple[Any, Any, Any]:
    """As `scipy.signal.stft`: the frequencies, the times, and each segment's complex spectrum."""
    if boundary not in _BOUNDARIES:
        raise ValueError(f"Unknown boundary option '{boundary}', must be one of: {_BOUNDARIES}")
    arguments = fs, window, nperseg, noverlap, nfft, detrend, return_onesided
    return _transform(x, *arguments, _is_density(scaling, "psd"), axis, "complex", boundary, padded)


def istft(
    Zxx: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
) -> tuple[Any, Any]:
    """As `scipy.signal.istft`: the times, and the signal whose `stft` is nearest to `Zxx`."""
    z, fs = adopt(Zxx, "Zxx"), _read_rate(fs)
    if z.ndim < 2:
        raise ValueError("Input stft must be at least 2d!")
    time_axis, freq_axis = range(z.ndim)[int(time_axis)], range(z.ndim)[int(freq_axis)]
    if time_axis == freq_axis:
        raise ValueError("Must specify differing time and frequency axes!")
    time_axis -= freq_axis < time_axis
    z = move_axis(move_axis(z, freq_axis, -1), time_axis, -2)
    count, bins = z.shape[-2:]

    usual_size = 2 * (bins - 1) if input_onesided else bins
    size = usual_size if nperseg is None else int(nperseg)
    if size < 1:
        raise ValueError("nperseg must be a positive integer")
    if nfft is None:
        nfft = size if input_onesided and size == usual_size + 1 else usual_size
    hop, fft_size = _read_sizes(size, noverlap, nfft)
    if hop > size or fft_size < 2 or count == 0:
        raise NotImplementedError(
            "istft does not support a negative noverlap, nfft=1, or an input without segments."
        )
    arrays = find_arrays(z)
    with arrays.use_device(z):
        found = find_named(window, size, arrays) if is_named(window) else read_values(window)
        if len(found.values) != size:
            raise ValueError(f"window must have length of {size}")
        scale = found.find_scale(_is_density(scaling, "psd"), fs)
        segments = Segments(found, hop, fft_size, "", False, bool(input_onesided))
        reach = size // 2 if boundary else 0
        if has_holes(segments, count, reach):
            cause = "" if boundary else " Possibly due to missing boundary"
            _warn(f"NOLA condition failed, STFT may not be invertible.{cause}")
        y = invert(arrays, z, segments, scale)
        y = move_axis(y[..., reach : y.shape[-1] - reach], -1, time_axis)
        times = arrays.xp.arange(y.shape[0], dtype=np.float64)
        times /= fs
        return times, y


def _line_up(arrays: Arrays, signals: list[Any], axis: int) -> list[Any]:
    """Gives the signals one library, the same rows, and their samples in the last axis."""
    signals = [move_axis(arrays.xp.asarray(x), axis, -1) for x in signals]
    if signals[0].shape[:-1] == signals[-1].shape[:-1]:
        return signals
    try:
        rows = np.broadcast_shapes(*(x.shape[:-1] for x in signals))
    except ValueError:
        raise ValueError("x and y cannot be broadcast together.") from None
    return [arrays.xp.broadcast_to(x, (*rows, x.shape[-1])) for x in signals]


def _average(
    signals: list[Any],
    fs: Any,
    window: Any,
    nperseg: Any,
    noverlap: Any,
    nfft: Any,
    detrend: Any,
    return_onesided: Any,
    scaling: Any,
    axis: Any,
    average: Any,
    gives_coherence: bool = False,
) -> tuple[Any, Any]:
    """Welch's method on one signal or on a pair."""
    axis, arrays = int(axis), find_arrays(*signals)
    with arrays.use_device(next(x for x in signals if isinstance(x, arrays.xp.ndarray))):
        if len(signals) == 1 and signals[0].size == 0:
            return arrays.xp.empty(signals[0].shape), arrays.xp.empty(signals[0].shape)
        signals = _line_up(arrays, signals, axis)
        x, y = signals[0], signals[-1]
        if x.size == 0 or y.size == 0:
            empty = arrays.xp.empty((*x.shape[:-1], min(x.shape[-1], y.shape[-1])))
            return move_axis(empty, -1, axis), move_axis(empty, -1, axis)

        length, is_complex = max(x.shape[-1], y.shape[-1]), "c" in (x.dtype.kind, y.dtype.kind)
        found = _read_window(arrays, window, nperseg, length, is_averaged=True)
        segments = _read_segments(found, noverlap, nfft, detrend, is_complex, return_onesided)
        count, fs = segments.count(length), _read_rate(fs)
        scale = abs(found.find_scale(_is_density(scaling), fs))
        if count > 1 and average == "median":
            raise NotImplementedError('average="median" is not supported. Use "mean", or SciPy.')
        if count > 1 and average != "mean":
            raise ValueError(f"Parameter {average=} must be 'median' or 'mean'!")
        output = "power" if len(signals) == 1 else "cross"
        analysis = Analysis(arrays, signals, segments, output, 1.0 if gives_coherence else scale)
        mean = analysis.find_coherence(count) if gives_coherence else analysis.average(count)
        return _list_frequencies(arrays, segments, fs), move_axis(mean, -1, axis)


def welch(
    x: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Any, Any]:
    """As `scipy.signal.welch`: the frequencies, and the mean of the segments' power spectra."""
    arguments = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling
    return _average([adopt(x, "x")], *arguments, axis, average)


def periodogram(
    x: Any,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> tuple[Any, Any]:
    """As `scipy.signal.periodogram`: the frequencies, and the power spectrum of one segment."""
    x, size = adopt(x, "x"), None
    if x.size:
        size = x.shape[axis] if nfft is None else min(int(nfft), x.shape[axis])
        x = x[(slice(None),) * (axis % x.ndim) + (slice(size),)]
        if getattr(window, "size", size) != size:
            raise ValueError(
                "the size of the window must be the same size of the input on the specified axis"
            )
    window = "boxcar" if window is None else window
    return welch(x, fs, window, size, 0, nfft, detrend, return_onesided, scaling, axis)


def csd(
    x: Any,
    y: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Any, Any]:
    """As `scipy.signal.csd`: the frequencies, and the mean of `conj(X) * Y` over the segments."""
    signals = [adopt(x, "x")] if y is x else [adopt(x, "x"), adopt(y, "y")]
    arguments = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling
    return _average(signals, *arguments, axis, average)


def coherence(
    x: Any,
    y: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    axis: int = -1,
) -> tuple[Any, Any]:
    """As `scipy.signal.coherence`: the frequencies, and the magnitude-squared coherence."""
    x, y = adopt(x, "x"), adopt(y, "y")
    arguments = fs, window, nperseg, noverlap, nfft, detrend, True, "density", axis, "mean"
    if x.shape[axis] == y.shape[axis]:
        return _average([x, y], *arguments, gives_coherence=True)
    # SciPy then takes each signal's power over its own length.
    (f, of_x), (_, of_y), (_, cross) = (_average(each, *arguments) for each in ([x], [y], [x, y]))
    return f, abs(cross) / of_x * (abs(cross) / of_y)
