"""Turns spectra that arrive piece by piece back into audio."""

import math
import threading
from typing import Any, cast

import numpy as np

from . import _engine
from ._core import Core, read_length
from ._libraries import NUMPY, Library, find_library
from ._stream import IN_NUMPY, Place


class InverseStream:
    """Turns spectra that arrive piece by piece into audio. `Analyzer.inverse_stream` makes one.

    >>> stream = Analyzer(16000, output="complex", fft_size=512).inverse_stream()
    >>> stream.push(np.zeros((10, 257), "complex64")).shape
    (1280,)

    Joined, the results equal that of `Analyzer.inverse` on all the frames: to the bit on the same
    back end, except on `cufft`. Chunks of PyTorch or CuPy that are on a GPU stay there, and a push
    does not wait.
    """

    def __init__(self, core: Core) -> None:
        _engine.check_inverse(core.handle)
        self._core = core
        self._lock = threading.Lock()
        self._handle: _engine.InverseStreamHandle | None = None
        self._rows: tuple[int, ...] = ()
        self._traits: object = None  # of the latest chunk
        self._is_running = False
        self._home = IN_NUMPY  # of what the stream holds
        self._place = IN_NUMPY  # of the latest chunk, and so of the results

    def push(self, z: Any) -> Any:
        """Adds `[..., frames, bins]`, and returns the `[..., samples]` that are complete.

        Chunks may differ only in their frames, of which there may be none. If the work fails, on
        the GPU or for lack of memory, the audio ends.
        """
        library = find_library(z)
        library.check_readable(z, "z")
        z = library.adopt(z)
        self._core.check_spectra(z.shape, z.dtype, library.is_complex(z))
        rows, frames = tuple(z.shape)[:-2], z.shape[-2]
        traits = library, getattr(z, "device", None), rows
        with self._lock:
            if not self._is_running or traits != self._traits:
                self._prepare(library, z, rows)
                self._traits = traits
            y = self._push(z, (frames, False, -1))
            self._is_running = True
        return y

    def finish(self, length: int | None = None) -> Any:
        """Ends the audio, and returns its last samples. The next chunk starts new audio.

        Args:
            length: The samples of each row in all, as for `Analyzer.inverse`. It cannot be less
                than the stream has given.
        """
        chunk = 0, True, -1 if length is None else read_length(length)
        with self._lock:
            if self._handle is None:
                self._open(self._rows, 0, self._home)
            y = self._push(None, chunk)
            self._is_running = False
        return y

    def _prepare(self, library: Library, z: Any, rows: tuple[int, ...]) -> None:
        if self._is_running and rows != self._rows:
            raise ValueError(f"The stream has rows {self._rows}, but this chunk has {rows}.")
        place = Place.of(library, z)
        if not self._is_running:
            home = place.choose_home(self._core)
            if self._handle is None or (rows, home.device) != (self._rows, self._home.device):
                self._open(rows, z.shape[-2], home)
            self._home = home
        self._place = place

    def _open(self, rows: tuple[int, ...], frames: int, home: Place) -> None:
        # Without rows, a stream of one row of zeros tells the lengths.
        count, device = math.prod(rows), cast(int, home.device)
        self._handle = _engine.new_inverse_stream(self._core.handle, count or 1, frames, device)
        self._rows = rows

    def _push(self, z: Any, chunk: tuple[int, bool, int]) -> Any:
        handle, place = cast("_engine.InverseStreamHandle", self._handle), self._place
        samples = _engine.count_pushed_samples(handle, chunk)
        has_rows = 0 not in self._rows
        reads_in_place = place.device == self._home.device and has_rows
        library, like, _ = place if reads_in_place else self._home
        if not has_rows:
            z = library.from_numpy(np.zeros((chunk[0], self._core.inverse_bins), "complex64"), like)
        elif z is not None and not reads_in_place:
            z = library.from_numpy(NUMPY.pack(place.library.to_numpy(z), -1, "complex64"), like)
        y = library.allocate(like, (*self._rows, samples) if has_rows else (samples,), "float32")
        call = handle, chunk, library.find_stream(like)[0], library.export(y)
        try:
            try:
                cause = _engine.push_spectra(*call, library.export(z) if chunk[0] else None)
            except BufferError:
                cause = _engine.push_spectra(
                    *call, library.export(library.pack(z, -1, "complex64"))
                )
        except (MemoryError, RuntimeError):
            # The engine's stream cannot go on, so the next chunk makes a new one.
            self._handle, self._is_running = None, False
            raise
        self._core.warn_of_fall_back(cause)
        if reads_in_place:
            return y
        array = library.to_numpy(y) if has_rows else np.empty((*self._rows, samples), "float32")
        return place.library.from_numpy(array, place.like)
