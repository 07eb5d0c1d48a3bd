"""Analyses audio that arrives piece by piece."""

import math
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _engine
from ._core import MOST_CHANNELS_IN_CHUNK, Axes, Core
from ._libraries import NUMPY, find_library

if TYPE_CHECKING:
    from ._analyzer import Analyzer


class Stream:
    """Analyses audio that arrives piece by piece. `Analyzer.stream` makes one.

    >>> stream = Analyzer(16000, preset="kaldi").stream()
    >>> stream.push(np.zeros(1600, "float32")).shape
    (8, 23)

    Joined along their frames, or their clips, the results equal that of one call on all the audio.
    Chunks that are on a GPU pass through host memory, so each call then waits for the GPU.
    """

    def __init__(self, analyzer: "Analyzer", channel_axis: int | None) -> None:
        self._analyzer = analyzer
        self._channel_axis = channel_axis
        self._lock = threading.Lock()
        self._core: Core | None = None
        self._handles: list[_engine.StreamHandle] = []
        self._rows: tuple[int, ...] = ()
        self._kind = ""  # of the chunks so far, in words
        self._is_running = False
        self._like: Any = np.empty(0)  # tells the library and the device of the results

    def push(self, chunk: Any) -> Any:
        """Adds `[..., samples]`, and returns the frames that are ready, of which there may be none.

        Chunks may differ in length, but not in their type or their other axes.
        """
        library = find_library(chunk)
        library.check_readable(chunk, "chunk")
        chunk = library.adopt(chunk)
        axes = Axes.of(chunk.shape, self._channel_axis)
        samples = NUMPY.pack(library.to_numpy(chunk), axes.channel_axis)
        channels = 1 if axes.channel_axis < 0 else samples.shape[-1]
        with self._lock:
            self._prepare(axes, channels, samples.dtype)
            self._like = library.from_numpy(np.empty(0, np.float32), chunk)
            rows = samples.reshape(len(self._handles), axes.length * channels)
            shapes = [
                _engine.push(handle, row, axes.length)
                for handle, row in zip(self._handles, rows, strict=True)
            ]
            return self._pull(shapes)

    def finish(self) -> Any:
        """Ends the audio, and returns its last frames. The next chunk starts new audio."""
        with self._lock:
            self._is_running = False
            return self._pull([_engine.finish(handle) for handle in self._handles])

    def _prepare(self, axes: Axes, channels: int, dtype: np.dtype[Any]) -> None:
        rows = axes.rows
        kind = f"{dtype} with rows {rows} and {channels} channel(s)"
        if kind != self._kind:
            if self._is_running:
                raise ValueError(f"The stream has {self._kind}, but this chunk has {kind}.")
            is_complex = dtype.kind == "c"
            core = self._analyzer._prepare(axes, is_complex, False, MOST_CHANNELS_IN_CHUNK)
            sample_type = np.finfo(dtype).dtype.name if is_complex else dtype.name
            self._handles = [
                _engine.new_stream(core.handle, sample_type, channels * (1 + is_complex), 0)
                for _ in range(math.prod(rows))
            ]
            self._core, self._rows, self._kind = core, rows, kind
        self._is_running = True

    def _pull(self, shapes: list["_engine.Shape"]) -> Any:
        core = self._core or self._analyzer._choose_core(False)
        row, dtype = core.describe_row(shapes[0] if shapes else _engine.get_shape(core.handle, 0))
        y = np.empty((math.prod(self._rows), *row), dtype)
        for index, handle in enumerate(self._handles):
            _engine.pull(handle, y[index])
            core.warn_of_fall_back(_engine.get_stream_fall_back(handle))
        return find_library(self._like).from_numpy(y.reshape(self._rows + row), self._like)
