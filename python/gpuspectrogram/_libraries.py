"""What the package needs from an array library, and NumPy's answers.

Each framework has a module of its own, which is imported when one of its arrays first comes.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import (
    Axes,
    Core,
    choose_sample_type,
    count_each,
    list_lengths,
    read_lengths,
    refuse_mask,
)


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

    def analyse(self, core: Core, x: Any, axes: Axes, lengths: Any) -> Any:
        each = None if lengths is None else list_lengths(read_lengths(lengths), axes)
        return core.run(self, x, axes, each)

    def count_frames(self, count: Callable[[int], int], lengths: Any) -> Any:
        """Returns `count` of each length, in an array that lies where they do."""
        return self.from_numpy(count_each(count, lengths), lengths)

    def export(self, x: Any) -> object:
        """Returns a DLPack capsule or a buffer. NumPy gives read-only arrays only as buffers."""
        return x

    def find_stream(self, x: Any) -> tuple[int, bool]:
        """The CUDA stream on which to work on `x`, and whether that is capturing a graph."""
        return 0, False

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: str, zeroed: bool) -> Any:
        """Returns a new array on the device of `like`."""
        return (np.zeros if zeroed else np.empty)(shape, dtype)

    def pack(self, x: Any, channel_axis: int) -> Any:
        """Returns a copy that the engine can read, with the channels moved to the last axis."""
        moved = x if channel_axis < 0 else np.moveaxis(x, channel_axis, -1)
        return np.array(moved, choose_sample_type(x.dtype.name), order="C")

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
