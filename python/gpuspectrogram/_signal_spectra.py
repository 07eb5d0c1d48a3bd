"""Has the engine compute the spectra of SciPy's segments, or their mean.

Samples are the last axis. Where it can, one call reads them in place and writes the result. All
else goes tile by tile, so that no copy grows with the input.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._core import Core
from ._keywords import convert_settings
from ._signal_arrays import Arrays
from ._signal_ranges import (
    LEAST_AMPLITUDE,
    choose_gains,
    find_lost,
    is_any_lost,
    list_gains,
    scale_back,
    scale_back_and_check,
)
from ._signal_windows import Window

# What undoes the engine's scaling, for the types that it reads. Unsigned integers are copied
# instead, since the engine would take half of their range from them.
_FULL_SCALES = {np.dtype(name): 1.0 for name in ("f2", "f4", "f8", "c8", "c16")} | {
    np.dtype(name): 2.0 ** (8 * int(name[1]) - 1) for name in ("i1", "i2", "i4")
}

# In an array of more samples than this, the segments at the ends get tiles of their own.
_MOST_SAMPLES_COPIED_FOR_ENDS = 1 << 18

# A repair makes several copies, and so takes a tile in this many parts.
_REPAIRS_A_TILE = 8

# A slice of each axis of rows, and then of the segments.
Tile = tuple[slice, ...]


class Segments(NamedTuple):
    """How a signal is cut up and transformed."""

    window: Window
    hop: int
    fft_size: int
    detrending: str  # the engine's setting for that, or ""
    is_complex: bool
    is_one_sided: bool

    @property
    def size(self) -> int:
        return len(self.window.values)

    @property
    def bins(self) -> int:
        return self.fft_size // 2 + 1 if self.is_one_sided else self.fft_size

    def count(self, length: int) -> int:
        return (length - self.size) // self.hop + 1


class Ends(NamedTuple):
    """What lies beyond a signal: `reach` samples of SciPy's `boundary` at each end, then zeros."""

    boundary: str | None = None
    reach: int = 0


NO_ENDS = Ends()


@functools.lru_cache(maxsize=16)
def find_core(
    segments: Segments, output: str, gain: float, more: tuple[tuple[str, Any], ...] = ()
) -> Core:
    """The rate is always 1, since SciPy's `fs` only scales the result and its axes."""
    window = segments.window.values
    fft_size = max(segments.fft_size, 2)
    if segments.is_complex and fft_size % 2 == 0:
        # This moves every frequency by half the rate, which turns the engine's order into SciPy's.
        window = window.copy()
        window[1::2] *= -1
    doubles = segments.is_one_sided and output in ("power", "cross")
    settings = {
        "window_values": window,
        "window_align": "left",
        "hop_size": segments.hop,
        "fft_size": fft_size,
        "input": "iq" if segments.is_complex else "real",
        "input_gain": repr(gain),
        "output": output,
        "scaling": "density" if doubles else "none",
    }
    if segments.detrending:
        settings[segments.detrending] = True
    return Core(1, convert_settings(settings | dict(more)))


class _Types(NamedTuple):
    real: np.dtype[Any]  # of a result
    complex: np.dtype[Any]
    copied: np.dtype[Any]  # of samples that the engine cannot read in place
    is_wide: bool  # whether the result has more digits than the engine's
    needs_gain: bool  # whether the samples may be beyond the engine's range


@functools.cache
def _find_types(*samples: np.dtype[Any]) -> _Types:
    result = np.result_type(*samples, np.complex64)
    is_wide = result != np.complex64
    copied: np.dtype[Any] = np.dtype(np.complex128 if is_wide else np.complex64)
    if all(each.kind != "c" for each in samples):
        copied = np.finfo(copied).dtype
    needs_gain = is_wide and any(each.kind in "fc" or each.itemsize > 4 for each in samples)
    return _Types(np.finfo(result).dtype, result, copied, is_wide, needs_gain)


class Analysis:
    """One call on one signal or on a pair. `scale` multiplies each amplitude."""

    def __init__(
        self, arrays: Arrays, signals: Sequence[Any], segments: Segments, output: str, scale: float
    ) -> None:
        self.arrays, self.xp = arrays, arrays.xp
        self.signals, self.segments, self.output, self.scale = signals, segments, output, scale
        self.rows: tuple[int, ...] = signals[0].shape[:-1]
        self.types = _find_types(*[x.dtype for x in signals])
        self.degree = 2 if output in ("power", "cross") else 1
        self.dtype = self.types.complex if output in ("complex", "cross") else self.types.real

    def _run(self, x: Any, count: int, gain: float, **more: Any) -> Any:
        """Gives `count` of the engine's spectra for each row, or for a pair its three products.

        Raises BufferError if the engine cannot read `x` in place.
        """
        segments = self.segments
        if x.dtype not in _FULL_SCALES:
            raise BufferError
        core = find_core(segments, self.output, gain * _FULL_SCALES[x.dtype], tuple(more.items()))
        size = max(segments.fft_size, 2)
        channel_axis = x.ndim - 2 if self.output == "cross" else -1
        shape = *x.shape[:channel_axis], count, size if segments.is_complex else size // 2 + 1
        y = self.xp.empty(shape, np.complex64 if self.dtype.kind == "c" else np.float32)
        core.run_in_place(self.arrays.library, x, channel_axis, y)
        return y

    @property
    def _has_scipys_order(self) -> bool:
        segments, size = self.segments, self.segments.fft_size
        return size > 1 and (segments.is_one_sided or (segments.is_complex and size % 2 == 0))

    def _arrange(self, spectra: Any) -> Any:
        """From the engine's bins to SciPy's."""
        size = self.segments.fft_size
        if self._has_scipys_order:
            return spectra
        if size == 1:
            return spectra[..., :1]
        if self.segments.is_complex:
            return self.xp.roll(spectra, -(size // 2), axis=-1)
        return self.xp.concatenate([spectra, spectra[..., (size - 1) // 2 : 0 : -1].conj()], -1)

    def _cut(self, count: int) -> Iterator[Tile]:
        size = max(self.segments.fft_size, self.segments.hop) * len(self.signals)
        return self.arrays.cut(self.rows, count, size * (1 + self.segments.is_complex))

    def _find_span(self, tile: Tile) -> slice:
        hop = self.segments.hop
        return slice(tile[-1].start * hop, (tile[-1].stop - 1) * hop + self.segments.size)

    def _list_gains(self) -> Iterator[float]:
        if self.types.needs_gain:
            return list_gains(self.arrays, self.signals, self.scale)
        return iter([1.0 if self.types.is_wide else self.scale])

    # Each segment's spectrum.

    def _read(self, tile: Tile, ends: Ends) -> Any:
        """The samples under a tile: in place, or a copy if they reach beyond the signal."""
        x, span = self.signals[0][tile[:-1]], self._find_span(tile)
        start, stop, length = span.start - ends.reach, span.stop - ends.reach, x.shape[-1]
        if start >= 0 and stop <= length:
            return x[..., start:stop]

        pieces = {0: x}
        if ends.reach and ends.boundary != "zeros":
            for first, inwards in (-ends.reach, x), (length, x[..., ::-1]):
                end, piece = inwards[..., :1], inwards[..., 1 : ends.reach + 1]
                if ends.boundary == "odd":
                    piece = 2 * end.astype(self.types.copied) - piece
                elif ends.boundary == "constant":
                    piece = self.xp.broadcast_to(end, piece.shape)
                pieces[first] = piece[..., ::-1] if first < 0 else piece
        copy = self.xp.zeros((*x.shape[:-1], stop - start), self.types.copied)
        for first, piece in pieces.items():
            low, high = max(first, start), min(first + piece.shape[-1], stop)
            if low < high:
                copy[..., low - start : high - start] = piece[..., low - first : high - first]
        return copy

    def _cut_off_ends(self, count: int, ends: Ends) -> Iterator[Tile]:
        """Tiles, of which only short ones reach beyond the signal."""
        x, cuts = self.signals[0], []
        if x.size > _MOST_SAMPLES_COPIED_FOR_ENDS:
            cuts = [-(-ends.reach // self.segments.hop)]
            cuts += [self.segments.count(ends.reach + x.shape[-1])]
        for *rows, whole in self._cut(count):
            marks = sorted(
                {whole.start, whole.stop, *(c for c in cuts if whole.start < c < whole.stop)}
            )
            for start, stop in itertools.pairwise(marks):
                yield *rows, slice(start, stop)

    def _run_tile(self, samples: Any, gain: float) -> Any:
        count = self.segments.count(samples.shape[-1])
        try:
            return self._run(samples, count, gain)
        except BufferError:
            return self._run(samples.astype(self.types.copied, order="C"), count, gain)

    def _repair(self, samples: Any, out: Any, gain: float) -> None:
        """Analyses again each segment for which `gain` did not do."""
        least = math.prod([LEAST_AMPLITUDE * self.scale / gain] * self.degree)
        all_lost = self.xp.nonzero(find_lost(self.arrays, out, least))
        step = max(self.arrays.tile_samples // _REPAIRS_A_TILE // self.segments.fft_size, 1)
        for first in range(0, all_lost[0].size, step):
            *rows, numbers = lost = tuple(each[first : first + step] for each in all_lost)
            places = numbers[:, None] * self.segments.hop + self.xp.arange(self.segments.size)
            alone = samples[(*(row[:, None] for row in rows), places)].astype(self.types.copied)
            if not alone.any():
                continue
            gains = choose_gains(self.arrays, self.xp.abs(alone).max(axis=-1, keepdims=True))
            values = self._arrange(self._run_tile(alone * gains, 1.0))[:, 0]
            factors = [self.scale / gains] * self.degree
            repaired = self.xp.empty(values.shape, self.dtype)
            out[lost] = scale_back(self.arrays, values, factors, repaired)

    def _run_whole(self, count: int, ends: Ends, gain: float) -> Any:
        """Raises BufferError unless one call can do it all."""
        x, segments = self.signals[0], self.segments
        if ends.reach == 0 and count == segments.count(x.shape[-1]):
            return self._run(x, count, gain)
        if ends.boundary == "zeros":
            for multiple in segments.hop, 1:
                if count == segments.count(-(-x.shape[-1] // multiple) * multiple + 2 * ends.reach):
                    return self._run(x, count, gain, padding="zero", pad_to_multiple=multiple)
        raise BufferError

    def _list_tiles(self, count: int, ends: Ends, gain: float) -> tuple[list[Tile], Any]:
        """Also returns the first one's spectra. A lone tile may leave its ends to the engine."""
        tiles = list(self._cut(count))
        if len(tiles) == 1:
            with contextlib.suppress(BufferError):
                return tiles, self._run_whole(count, ends, gain)
        if ends != NO_ENDS or count > self.segments.count(self.signals[0].shape[-1]):
            tiles = list(self._cut_off_ends(count, ends))
        return tiles, self._run_tile(self._read(tiles[0], ends), gain)

    def _fill(self, y: Any, ends: Ends, gain: float) -> Callable[[], list[Tile]]:
        """Returns a function that lists the tiles for which `gain` may not have done."""
        tiles, values = self._list_tiles(y.shape[-2], ends, gain)
        are_whole = self.xp.ones((len(tiles), 1), bool) if self.types.needs_gain else None
        factors, least = [self.scale / gain] * self.degree, LEAST_AMPLITUDE**self.degree
        with np.errstate(all="ignore"):
            for index, tile in enumerate(tiles):
                if index > 0:
                    values = self._run_tile(self._read(tile, ends), gain)
                if are_whole is None:
                    scale_back(self.arrays, self._arrange(values), factors, y[tile])
                else:
                    scale_back_and_check(
                        self.arrays,
                        self._arrange(values),
                        factors,
                        y[tile],
                        least,
                        are_whole[index],
                    )
                # The next tile can then have the same memory.
                del values

        def list_doubtful() -> list[Tile]:
            verdicts = [] if are_whole is None else are_whole.tolist()
            return [
                tile for tile, (is_whole,) in zip(tiles, verdicts, strict=False) if not is_whole
            ]

        return list_doubtful

    def start_transform(self, count: int, ends: Ends = NO_ENDS) -> Callable[[], Any]:
        """Returns a function that gives `[..., count, bins]`, and waits for a GPU if it must."""
        if not self.types.is_wide and self._has_scipys_order:
            with contextlib.suppress(BufferError):
                whole = self._run_whole(count, ends, self.scale)
                return lambda: whole
        y = self.xp.empty((*self.rows, count, self.segments.bins), self.dtype)
        gains = self._list_gains()
        first_gain = next(gains)
        list_doubtful = self._fill(y, ends, first_gain)

        def finish() -> Any:
            gain, doubtful = first_gain, list_doubtful()
            if doubtful and (second_gain := next(gains, None)):
                gain, doubtful = second_gain, self._fill(y, ends, second_gain)()
            for tile in doubtful:
                with np.errstate(all="ignore"):
                    self._repair(self._read(tile, ends), y[tile], gain)
            return y

        return finish

    def transform_to_reals(self, count: int, convert: Callable[[Any], Any]) -> Any:
        """Returns `convert` of the complex spectra, without holding all of those."""
        y = self.xp.empty((*self.rows, count, self.segments.bins), self.types.real)
        for tile in self._cut(count):
            part = Analysis(self.arrays, [self._read(tile, NO_ENDS)], self.segments, "complex", 1.0)
            y[tile] = convert(part.start_transform(tile[-1].stop - tile[-1].start)())
        return y

    # The mean of the segments' spectra.

    def _average_in_place(self, gain: float) -> Any:
        if len(self.signals) == 1:
            return self._run(self.signals[0], 1, gain, average=0)
        pair, is_swapped = self.arrays.join(*self.signals)
        products = self._run(pair, 3, gain, average=0)
        return products[..., ::-1, :].conj() if is_swapped else products

    def _stack(self, tile: Tile) -> Any:
        """A copy `[..., signals, samples]`, in which zeros follow a signal that is too short."""
        span = self._find_span(tile)
        parts = [x[(*tile[:-1], span)] for x in self.signals]
        rows, length = parts[0].shape[:-1], span.stop - span.start
        if self.segments.is_complex:
            copy = self.xp.empty((*rows, length, len(parts)), self.types.copied).swapaxes(-1, -2)
        else:
            copy = self.xp.empty((*rows, len(parts), length), self.types.copied)
        for index, part in enumerate(parts):
            copy[..., index, : part.shape[-1]] = part
            copy[..., index, part.shape[-1] :] = 0
        return copy

    def _average_copies(self, count: int, gain: float, gains: Any = None) -> Any:
        total = None
        for tile in self._cut(count):
            copy = self._stack(tile)
            if gains is not None:
                copy *= gains[tile[:-1]]
            if self.output == "cross":
                mean = self._run(copy, 3, gain, average=0)
            else:
                mean = self._run(copy[..., 0, :], 1, gain, average=0)
            if total is None:
                shape = *self.rows, *mean.shape[-2:]
                total = self.xp.zeros(shape, np.result_type(mean.dtype, np.float64))
            total[tile[:-1]] += mean * ((tile[-1].stop - tile[-1].start) / count)
        return total

    def _measure_gains(self, count: int) -> Any:
        """Returns `[..., signals, 1]`."""
        peaks = self.xp.zeros((*self.rows, len(self.signals), 1))
        for tile in self._cut(count):
            so_far, found = peaks[tile[:-1]], self.xp.abs(self._stack(tile))
            self.xp.maximum(so_far, found.max(axis=-1, keepdims=True), out=so_far)
        return choose_gains(self.arrays, peaks)

    def _average(self, count: int) -> tuple[Any, list[Any]]:
        """Returns `[..., products, bins]`, and the gain of each of a product's two factors."""
        needs_gain = self.types.needs_gain
        with np.errstate(all="ignore") if needs_gain else contextlib.nullcontext():
            for gain in self._list_gains():
                try:
                    products = self._average_in_place(gain)
                except BufferError:
                    products = self._average_copies(count, gain)
                if not (needs_gain and is_any_lost(self.arrays, products, LEAST_AMPLITUDE**2)):
                    return products, [gain, gain]
            gains = self._measure_gains(count)
            return self._average_copies(count, 1.0, gains), [gains[..., 0, :], gains[..., -1, :]]

    def average(self, count: int) -> Any:
        """Returns the mean power of a signal, or the mean cross-spectrum of a pair."""
        products, gains = self._average(count)
        mean = self._arrange(products[..., products.shape[-2] // 2, :])
        if not self.types.is_wide:
            return mean.astype(self.dtype, copy=False)
        out = self.xp.empty(mean.shape, self.dtype)
        return scale_back(self.arrays, mean, [self.scale / gain for gain in gains], out)

    def find_coherence(self, count: int) -> Any:
        products, _ = self._average(count)
        # Magnitudes keep their range, where the square of a cross-spectrum would not.
        sizes = self.xp.abs(self._arrange(products)).astype(self.types.real, copy=False)
        return sizes[..., 1, :] / sizes[..., 0, :] * (sizes[..., 1, :] / sizes[..., 2, :])
