"""Analyses audio that arrives piece by piece."""

import math
import threading
from typing import TYPE_CHECKING, Any, NamedTuple, cast, overload

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._core import (
    MOST_CHANNELS_IN_CHUNK,
    Axes,
    Core,
    choose_sample_type,
    describe_samples,
    fetch,
    place_samples,
    put_pairs_first,
    read_lengths,
)
from ._libraries import HOST, NUMPY, Library, find_library

if TYPE_CHECKING:
    from ._analyzer import Analyzer


class Place(NamedTuple):
    """Where arrays lie. `like` is an empty one."""

    library: Library
    like: Any
    device: int | None

    @staticmethod
    def of(library: Library, x: Any) -> "Place":
        like = library.from_numpy(np.empty(0, np.float32), x)
        return Place(library, like, library.find_device(x))

    def choose_home(self, core: Core) -> "Place":
        """Where a stream of such arrays keeps what it holds, and computes."""
        stays = self.device not in (None, HOST) and core.get("backend") != "cpu"
        return self if stays else IN_NUMPY


IN_NUMPY = Place(NUMPY, np.empty(0), HOST)


def _spread(values: NDArray[Any], name: str, rows: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """Returns a packed value for each row."""
    if values.shape != rows[: values.ndim]:
        raise ValueError(f"{name} has shape {values.shape}, but the rows have {rows}.")
    each = np.empty(rows, dtype)
    each.T[...] = values.T
    return each


def _read_ends(ends: Any) -> NDArray[Any]:
    array = fetch(ends, "ends")
    if array.size and array.dtype.kind != "b":
        raise TypeError(f"ends must be True or False for each row, not {array.dtype}.")
    return array


class Stream:
    """Analyses audio that arrives piece by piece. `Analyzer.stream` makes one.

    >>> stream = Analyzer(16000, preset="kaldi").stream()
    >>> stream.push(np.zeros(1600, "float32")).shape
    (8, 23)

    Joined along their frames, or their clips, the results equal that of one call on all the audio.
    Chunks of PyTorch or CuPy that are on a GPU are analysed there, and a push does not wait.

    A stream holds memory of its own, not the library's: for each row a chunk and about three
    frames' samples, the totals of the open average, and the frames of the open clip.
    """

    def __init__(self, analyzer: "Analyzer", axis: int | None, channel_axis: int | None) -> None:
        self._analyzer = analyzer
        self._axis = axis
        self._channel_axis = channel_axis
        self._lock = threading.Lock()
        self._core: Core | None = None
        self._handle: _engine.StreamHandle | None = None
        self._rows: tuple[int, ...] = ()
        self._channels = 0
        self._kind = ""  # of the chunks so far, in words
        self._traits: object = None  # of the latest chunk
        self._is_running = False
        self._is_in_step = True  # all rows have had the same number of samples
        self._home = IN_NUMPY  # of what the stream holds
        self._place = IN_NUMPY  # of the latest chunk, and so of the results

    @overload
    def push(self, chunk: Any, *, lengths: None = None, ends: None = None) -> Any: ...
    @overload
    def push(
        self, chunk: Any, *, lengths: Any = None, ends: Any = None
    ) -> tuple[Any, NDArray[np.int64]]: ...
    def push(self, chunk: Any, *, lengths: Any = None, ends: Any = None) -> Any:
        """Adds `[..., samples]`, and returns the frames that are ready, of which there may be none.

        Chunks may differ in length, but not in their type or their other axes.

        With `lengths` or `ends`, each row goes its own way, and the result is `(y, counts)`.
        `counts` is a NumPy array of each row's frames, or with `clip_frames` its clips, and zeros
        follow those in `y`. Each later push then needs one of the two, until one ends all the rows.
        All rows of `y` are as long as the longest, so one row's `pad_to_multiple` makes it large.

        If the analysis fails, on the GPU or for lack of memory, the audio of every row ends. If
        only the result cannot be allocated, nothing changes, and the chunk can be pushed again.

        Args:
            chunk: A NumPy, PyTorch, CuPy or JAX array.
            lengths: The samples of each row, if the rest is padding. An idle row has 0.
            ends: True for each row whose audio ends with this chunk. The row gives its last
                frames, and its next chunk starts new audio.
        """
        library = find_library(chunk)
        library.check_readable(chunk, "chunk")
        chunk = library.adopt(chunk)
        channel_axis = self._channel_axis
        if self._axis is not None:
            chunk, channel_axis = place_samples(library.move_axes, chunk, self._axis, channel_axis)
        axes = Axes.of(chunk.shape, channel_axis)
        traits = library, chunk.dtype, getattr(chunk, "device", None), axes.rows, axes.channels
        is_plain = lengths is None and ends is None
        if lengths is not None:
            lengths = _spread(read_lengths(lengths), "lengths", axes.rows, "int64")
        if ends is not None:
            ends = _spread(_read_ends(ends), "ends", axes.rows, "bool")
        counts = None if is_plain else np.zeros(axes.rows, np.int64)
        with self._lock:
            if not self._is_running or traits != self._traits:
                self._prepare(library, chunk, axes, lengths is not None)
                self._traits = traits
            if is_plain:
                self._check_in_step()
            y = self._push(chunk, axes, lengths, ends, counts)
            y = put_pairs_first(y, self._analyzer._pair_swap)
            self._is_running = ends is None or not ends.all()
            self._is_in_step = is_plain or not self._is_running
        return y if is_plain else (y, counts)

    def finish(self) -> Any:
        """Ends the audio, and returns its last frames. The next chunk starts new audio."""
        with self._lock:
            self._check_in_step()
            self._is_running = False
            axes = Axes(self._rows, 0, -1, self._channels)
            y = self._push(None, axes, None, np.ones(self._rows, bool), None)
            return put_pairs_first(y, self._analyzer._pair_swap)

    def _check_in_step(self) -> None:
        if not self._is_in_step:
            raise ValueError(
                "The rows may be out of step, so the result needs each row's count of frames. "
                "Push with lengths or ends; push(chunk, ends=True) ends them all."
            )

    def _prepare(self, library: Library, chunk: Any, axes: Axes, has_lengths: bool) -> None:
        channels = axes.channels
        name = getattr(chunk.dtype, "name", None) or str(chunk.dtype).rpartition(".")[2]
        dtype = np.dtype(choose_sample_type(name))
        kind = f"{dtype} with rows {axes.rows} and {channels} channel(s)"
        if self._is_running and kind != self._kind:
            raise ValueError(f"The stream has {self._kind}, but this chunk has {kind}.")
        place = Place.of(library, chunk)
        if not self._is_running:
            is_complex = dtype.kind == "c"
            core = self._analyzer._prepare(axes, is_complex, has_lengths, MOST_CHANNELS_IN_CHUNK)
            home = place.choose_home(core)
            if (kind, home.device) != (self._kind, self._home.device):
                sample = *describe_samples(dtype, channels), channels * dtype.itemsize
                rows, device = math.prod(axes.rows), cast(int, home.device)
                self._handle = (
                    _engine.new_stream(core.handle, *sample, rows, axes.length, device)
                    if rows
                    else None
                )
            self._core, self._rows, self._kind, self._home = core, axes.rows, kind, home
            self._channels = channels
        self._place = place

    def _push(self, chunk: Any, axes: Axes, lengths: Any, ends: Any, counts: Any) -> Any:
        core = self._core or self._analyzer._choose_core(False)
        handle, place = self._handle, self._place
        if handle is None:
            shape, dtype = core.describe(axes._replace(length=0))
            return place.library.from_numpy(np.empty(shape, dtype), place.like)

        row, dtype = core.describe_row(_engine.get_push_shape(handle, axes.length, lengths, ends))
        reads_in_place = place.device == self._home.device
        library, like, device = place if reads_in_place else self._home
        if chunk is not None and not reads_in_place:
            copy = NUMPY.pack(place.library.to_numpy(chunk), -1)
            chunk = library.from_numpy(copy, like)
        if 0 <= axes.channel_axis <= len(axes.rows):
            chunk = library.pack(chunk, axes.channel_axis)
        y = library.allocate(like, axes.rows + row, dtype)
        stream = library.find_stream(like)[0]
        call = handle, axes.length, lengths, ends, counts, library.export(y), stream
        try:
            try:
                _engine.push(*call, library.export(chunk) if axes.length else None)
            except BufferError:
                _engine.push(*call, library.export(library.pack(chunk, -1)))
        except (MemoryError, RuntimeError):
            # The engine's stream cannot go on, so the next chunk makes a new one.
            self._handle, self._kind, self._is_running, self._is_in_step = None, "", False, True
            raise
        if device == HOST:
            core.warn_of_fall_back(_engine.get_stream_fall_back(handle))
        if reads_in_place:
            return y
        return place.library.from_numpy(library.to_numpy(y).astype(dtype, copy=False), place.like)
