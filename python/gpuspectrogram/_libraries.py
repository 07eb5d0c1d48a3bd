"""What the package needs from an array library, and NumPy's answers.

Each framework has a module of its own, which is imported when one of its arrays first comes.
"""

import importlib
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import (
    Axes,
    Core,
    check_lengths,
    check_lengths_shape,
    choose_sample_type,
    count_each,
    read_lengths,
    refuse_mask,
)

if TYPE_CHECKING:
    from ._analyzer import Analyzer

HOST = -1  # in place of a CUDA device's number


class Library:
    """NumPy, and the base of the other libraries."""

    def adopt(self, x: Any) -> Any:
        """Returns the input as an array of this library, or refuses it."""
        if type(x) is np.ndarray and x.dtype.kind in "iufc":
            return x
        refuse_mask(x, "x")
        if isinstance(x, np.ndarray | list | tuple) or not hasattr(x, "__dlpack__"):
            array = np.asarray(x)
        else:
            array = np.from_dlpack(x)
        if array.dtype.kind not in "iufc":
            raise TypeError(
                f"The samples must be an array of numbers, not {type(x).__name__} of {array.dtype}."
                + (" For a file, use from_file." if array.dtype.kind in "SUO" else "")
            )
        return array

    def is_opaque(self, x: Any) -> bool:
        """Whether the library must see all that is done with `x`, as while it records a trace."""
        return False

    def check_readable(self, value: Any, name: str) -> None:
        """Refuses an array whose values alone would leave out something, such as a gradient."""

    def is_complex(self, x: Any) -> bool:
        return bool(x.dtype.kind == "c")

    def move_axes(self, x: Any, source: Any, destination: Any) -> Any:
        """As numpy.moveaxis. Gradients pass through it."""
        return np.moveaxis(x, source, destination)

    def analyse(self, core: Core, x: Any, axes: Axes, lengths: Any) -> Any:
        """Returns the result, and with `lengths` each row's frames too."""
        if lengths is None:
            return core.run(self, x, axes)
        if math.prod(axes.rows) == 0:
            return core.run(self, x, axes), self.count_frames(core.count_frames, lengths)

        owner, each, more_axes = self.place_lengths(x, axes, lengths)
        frames = owner.allocate(each, axes.rows, "int64")
        y = core.run(self, x, axes, owner.export(each), owner.export(frames))
        frames = frames[(...,) + (0,) * more_axes] if more_axes else frames
        return y, self.from_numpy(frames.copy(), lengths) if owner is NUMPY else frames

    def place_lengths(self, x: Any, axes: Axes, lengths: Any) -> tuple["Library", Any, int]:
        """Returns a library, its array of each row's length, and the axes that `lengths` lacks."""
        stays_on_gpu = self.shares_gpu(x, lengths)
        owner, given = (self, lengths) if stays_on_gpu else (NUMPY, read_lengths(lengths))
        # The engine checks the values of lengths that are on the GPU.
        if stays_on_gpu:
            check_lengths_shape(tuple(given.shape), axes)
        else:
            check_lengths(given, axes)
        more_axes = len(axes.rows) - given.ndim
        each = owner.spread(given[(...,) + (None,) * more_axes] if more_axes else given, axes.rows)
        return owner, each, more_axes

    def invert(self, core: Core, z: Any, length: int) -> Any:
        return core.invert(self, z, length)

    def track_analysis(
        self, analyzer: "Analyzer", x: Any, lengths: Any, channel_axis: int | None, result: Any
    ) -> Any:
        """Returns a call's result, which now leads back to `x` if that wants a gradient."""
        return result

    def track_inverse(self, analyzer: "Analyzer", z: Any, y: Any) -> Any:
        """Does the same for the inverse."""
        return y

    def shares_gpu(self, x: Any, lengths: Any) -> bool:
        """Whether `lengths` is an array of whole numbers on the GPU that holds `x`."""
        return False

    def spread(self, lengths: Any, rows: tuple[int, ...]) -> Any:
        """Returns a packed int64 for each row."""
        each = lengths if lengths.shape == rows else np.broadcast_to(lengths, rows)
        return np.array(each, np.int64, order="C")

    def count_frames(self, count: Callable[[int], int], lengths: Any) -> Any:
        """Returns `count` of each length, in an array that lies where they do."""
        return self.from_numpy(count_each(count, lengths), lengths)

    def export(self, x: Any) -> object:
        """Returns a DLPack capsule or a buffer. NumPy gives read-only arrays only as buffers."""
        return x

    def find_device(self, x: Any) -> int | None:
        """Where `x` lies, or None if the library lends its memory only to a compiled program."""
        return HOST

    def find_stream(self, x: Any) -> tuple[int, bool]:
        """The CUDA stream on which to work on `x`, and whether that is capturing a graph."""
        return 0, False

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        """Returns a new array on the device of `like`."""
        return np.empty(shape, dtype)

    def lend_workspace(self, like: Any, size: int) -> object:
        """Exports memory that is free again once the current stream has done the call's work."""
        return self.export(self.allocate(like, (size,), "uint8"))

    def make_room(self, like: Any, error: MemoryError, may_retry: bool) -> None:
        """Frees memory, so that a call that failed with `error` can be tried again, or raises."""
        raise error

    def pack(self, x: Any, channel_axis: int, dtype: str | None = None) -> Any:
        """Returns a copy that the engine can read, with the channels moved to the last axis."""
        moved = x if channel_axis < 0 else np.moveaxis(x, channel_axis, -1)
        return np.array(moved, dtype or choose_sample_type(x.dtype.name), order="C")

    def to_numpy(self, x: Any) -> Any:
        return x

    def from_numpy(self, array: Any, like: Any) -> Any:
        """Returns the array on the device of `like`, or on the host if that is not one of ours."""
        return array


NUMPY = Library()

_MODULES = {"torch": "_torch", "cupy": "_cupy", "jax": "_jax", "jaxlib": "_jax"}
_known: dict[type, Library] = {np.ndarray: NUMPY}


def find_library(x: Any) -> Library:
    library = _known.get(type(x))
    if library is None:
        packages = (base.__module__.partition(".")[0] for base in type(x).__mro__)
        module = next((_MODULES[name] for name in packages if name in _MODULES), None)
        library = importlib.import_module(f".{module}", __package__).LIBRARY if module else NUMPY
        _known[type(x)] = library
    return library
