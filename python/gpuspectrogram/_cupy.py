"""CuPy's arrays."""

from typing import Any

import cupy

from ._core import choose_sample_type
from ._libraries import Library


class Cupy(Library):
    def adopt(self, x: Any) -> Any:
        return x

    def export(self, x: Any) -> object:
        # We work on the current stream, so CuPy need not order another after it.
        return x.__dlpack__(stream=-1)

    def find_stream(self, x: Any) -> tuple[int, bool]:
        stream = cupy.cuda.get_current_stream(x.device.id)
        return stream.ptr, stream.ptr != 0 and stream.is_capturing()

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: str, zeroed: bool) -> Any:
        with like.device:
            return (cupy.zeros if zeroed else cupy.empty)(shape, dtype)

    def pack(self, x: Any, channel_axis: int) -> Any:
        moved = x if channel_axis < 0 else cupy.moveaxis(x, channel_axis, -1)
        with x.device:
            return moved.astype(choose_sample_type(x.dtype.name), order="C")

    def to_numpy(self, x: Any) -> Any:
        return x.get()

    def from_numpy(self, array: Any, like: Any) -> Any:
        if not isinstance(like, cupy.ndarray):
            return array
        with like.device:
            return cupy.asarray(array)


LIBRARY = Cupy()
