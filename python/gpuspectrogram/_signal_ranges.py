"""Brings float64 of any magnitude into the range of the engine's float32, and back.

A few samples choose a gain for the whole call, and the result shows where that did not do. Only
those parts are read again, and each of their rows gets a gain of its own. A GPU has to be waited
for to show its samples, so there a program's calls go without a gain until one has needed it.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ._signal_arrays import ON_HOST, Arrays

# A gain brings a peak to about 2 to this power. The faintest signal that float64 can carry on such
# an offset then still has a power within float32's range.
_PEAK_EXPONENT = 24
_LEAST_USUAL_EXPONENT = -14

# Each gain needs an analyzer of its own, so a call's gain comes in coarse steps.
_EXPONENT_STEP = 16

# The engine takes gains up to 1e300, and SciPy's scaling must still fit beside one.
_MOST_EXPONENT = 960

_PROBES = 64

# The shape of the kernel that widens spectra.
_VALUES_A_THREAD = 4
_BLOCK_THREADS = 256

# Fetching so many values from a GPU is quicker than starting the kernels that would check them.
_MOST_FETCHED_VALUES = 1 << 15

# What underflows in a spectrum whose peak has this amplitude is far below its rounding errors.
LEAST_AMPLITUDE = 2.0**-35


def _guess_gain(arrays: Arrays, signals: Sequence[Any], wanted: float) -> float:
    """From some samples of each signal's first row. On a GPU, this waits for them.

    It is `wanted` if that will do, since the result then needs no scaling back.
    """
    exponent = 0.0
    for x in signals:
        probes = x[(0,) * (x.ndim - 1) + (slice(None, None, x.shape[-1] // _PROBES + 1),)]
        exponent += math.frexp(np.abs(arrays.library.to_numpy(probes)).max())[1] / len(signals)
    if _LEAST_USUAL_EXPONENT < exponent + math.log2(wanted) < _PEAK_EXPONENT:
        return wanted
    exponent = _PEAK_EXPONENT - _EXPONENT_STEP * round(exponent / _EXPONENT_STEP)
    return math.exp2(min(max(exponent, -_MOST_EXPONENT), _MOST_EXPONENT))


def list_gains(arrays: Arrays, signals: Sequence[Any], wanted: float) -> Iterator[float]:
    """The gains to try for a whole call. Ask for a second only if the first did not do."""
    if arrays.expects_gain:
        yield _guess_gain(arrays, signals, wanted)
        return
    yield wanted
    if (gain := _guess_gain(arrays, signals, wanted)) != wanted:
        arrays.expects_gain = True
        yield gain


def choose_gains(arrays: Arrays, peaks: Any) -> Any:
    exponents = _PEAK_EXPONENT - arrays.xp.frexp(peaks.astype(np.float64))[1].astype(np.float64)
    return arrays.xp.exp2(arrays.xp.clip(exponents, -_MOST_EXPONENT, _MOST_EXPONENT))


def find_lost(arrays: Arrays, spectra: Any, least: float) -> Any:
    """Which spectra have overflowed or underflowed. Silence and NaN look the same."""
    peaks = arrays.xp.abs(spectra).max(axis=-1)
    return ~((peaks > least) & (peaks < math.inf))


def is_any_lost(arrays: Arrays, products: Any, least: float) -> bool:
    """Takes one signal's power, or a pair's three products, in its last but one axis."""
    if products.size <= _MOST_FETCHED_VALUES:
        arrays, products = ON_HOST, arrays.library.to_numpy(products)
    return bool(find_lost(arrays, products[..., ::2, :], least).any())


def scale_back(arrays: Arrays, values: Any, factors: list[Any], out: Any) -> Any:
    """Writes the product of all. That of the factors alone may be beyond a float's range."""
    if isinstance(factors[0], float) and 1e-300 < (product := math.prod(factors)) < 1e300:
        if product == 1:
            out[...] = values
            return out
        factors = [product]
    arrays.xp.multiply(values, factors[0], out=out, dtype=out.dtype)
    for factor in factors[1:]:
        out *= factor
    return out


@functools.cache
def _compile_widening(cupy: Any) -> Any:
    """On a GPU, one pass over the values takes half the time of CuPy's own operations.

    A thread loads all its values before it stores one, so that more loads are under way. The first
    blocks take the last values, which are still in the L2 cache.
    """
    return cupy.ElementwiseKernel(
        "raw T values, uint32 count, float64 factor, float32 least, uint32 bins",
        "raw U wide, raw bool is_whole",
        f"""
        const unsigned first =
            (gridDim.x - 1 - blockIdx.x) * blockDim.x * {_VALUES_A_THREAD} + threadIdx.x;
        T own[{_VALUES_A_THREAD}];
        for (unsigned k = 0; k < {_VALUES_A_THREAD}; k++)
            own[k] = values[min(first + k * blockDim.x, count - 1)];
        for (unsigned k = 0, at = first; k < {_VALUES_A_THREAD} && at < count; k++) {{
            wide[at] = U(own[k]) * factor;
            const float size = abs(own[k]);
            if (!isfinite(size) || (size <= least && at % bins == bins / 3))
                is_whole[0] = false;
            at += blockDim.x;
        }}
        """,
        "gpuspectrogram_widen",
    )


def scale_back_and_check(
    arrays: Arrays, spectra: Any, factors: list[float], out: Any, least: float, is_whole: Any
) -> None:
    """Also clears `is_whole[0]` if `find_lost` would find any. That is far quicker than asking it,
    but may clear it in error."""
    xp, bins, product = arrays.xp, spectra.shape[-1], math.prod(factors)
    if xp is not np and 1e-300 < product < 1e300:
        threads = -(-spectra.size // (_VALUES_A_THREAD * _BLOCK_THREADS)) * _BLOCK_THREADS
        arguments = spectra, spectra.size, product, least, bins, out, is_whole
        _compile_widening(xp)(*arguments, size=threads, block_size=_BLOCK_THREADS)
        return
    scale_back(arrays, spectra, factors, out)
    of_all = spectra.sum() if spectra.dtype.kind == "c" else spectra.max()
    is_whole[0] = (xp.abs(spectra[..., bins // 3]).min() > least) & (abs(of_all) < math.inf)
