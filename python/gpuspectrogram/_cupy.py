"""CuPy's arrays."""

import contextlib
from collections.abc import Iterator
from typing import Any

import cupy

from ._core import choose_sample_type
from ._libraries import Library


class Cupy(Library):
    move_axes = staticmethod(cupy.moveaxis)

    def adopt(self, x: Any) -> Any:
        return x

    def shares_gpu(self, x: Any, lengths: Any) -> bool:
        is_there = isinstance(lengths, cupy.ndarray) and lengths.device.id == x.device.id
        return is_there and lengths.dtype.kind in "iu"

    def spread(self, lengths: Any, rows: tuple[int, ...]) -> Any:
        if lengths.shape == rows and lengths.dtype.char == "l" and lengths.flags.c_contiguous:
            return lengths
        with self._make_temporaries(lengths):
            return cupy.broadcast_to(lengths, rows).astype("int64", order="C", copy=False)

    def export(self, x: Any) -> object:
        # We work on the current stream, so CuPy need not order another after it.
        return x.__dlpack__(stream=-1)

    def find_device(self, x: Any) -> int:
        return int(x.device.id)

    def find_stream(self, x: Any) -> tuple[int, bool]:
        stream = cupy.cuda.get_current_stream(x.device.id)
        return stream.ptr, stream.ptr != 0 and stream.is_capturing()

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with like.device:
            return cupy.empty(shape, dtype)

    @contextlib.contextmanager
    def _make_temporaries(self, like: Any) -> Iterator[None]:
        """CuPy's pool would give a graph's temporary arrays to others, which each launch of the
        graph would then overwrite. Memory that is taken on the stream belongs to the graph."""
        with like.device:
            if self.find_stream(like)[1]:
                with cupy.cuda.using_allocator(cupy.cuda.malloc_async):
                    yield
            else:
                yield

    def lend_workspace(self, like: Any, size: int) -> object:
        with self._make_temporaries(like):
            return self.export(cupy.empty(size, "uint8"))

    def pack(self, x: Any, channel_axis: int, dtype: str | None = None) -> Any:
        moved = x if channel_axis < 0 else cupy.moveaxis(x, channel_axis, -1)
        with self._make_temporaries(x):
            return moved.astype(dtype or choose_sample_type(x.dtype.name), order="C")

    def to_numpy(self, x: Any) -> Any:
        return x.get()

    def from_numpy(self, array: Any, like: Any) -> Any:
        if not isinstance(like, cupy.ndarray):
            return array
        with like.device:
            return cupy.asarray(array)


LIBRARY = Cupy()
