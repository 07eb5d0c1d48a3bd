"""The two kinds of array that `gpuspectrogram.signal` takes, and how it cuts them into tiles."""

import contextlib
import functools
import itertools
import math
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from ._core import refuse_mask
from ._libraries import NUMPY, Library, find_library

# A tile has all the rows as long as that leaves it so many segments of each.
_LEAST_SEGMENTS = 64

# The CPU transforms segments side by side, so even long ones do not come alone.
_LEAST_TILE_SEGMENTS = 8


class Arrays:
    """NumPy's. `xp` is the library's namespace."""

    xp: ModuleType = np
    library: Library = NUMPY

    # What cannot be done in one call is done in tiles of about so many samples. These stay
    # in the processor's cache.
    tile_samples = 1 << 19

    # Whether a call looks at some samples first, to see if they need a gain.
    expects_gain = True

    def use_device(self, x: Any) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def find_address(self, x: Any) -> int:
        return int(x.__array_interface__["data"][0])

    def view(self, x: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
        """An array that starts where `x` does, and may reach beyond it."""
        return np.lib.stride_tricks.as_strided(x, shape, strides)

    def join(self, x: Any, y: Any) -> tuple[Any, bool]:
        """Returns both as one view `[..., 2, samples]`, and whether `y` comes first in that.

        Raises BufferError if there is no such view.
        """
        distance = self.find_address(y) - self.find_address(x)
        if (x.dtype, x.shape, x.strides) != (y.dtype, y.shape, y.strides) or distance % x.itemsize:
            raise BufferError
        shape = *x.shape[:-1], 2, x.shape[-1]
        strides = *x.strides[:-1], abs(distance), x.strides[-1]
        return self.view(y if distance < 0 else x, shape, strides), distance < 0

    def cut(self, rows: tuple[int, ...], count: int, size: int) -> Iterator[tuple[slice, ...]]:
        """Indices of the tiles of an array `[*rows, count]` of segments of `size` samples."""
        most = max(self.tile_samples // size, _LEAST_TILE_SEGMENTS)
        step = min(most, max(most // math.prod(rows), _LEAST_SEGMENTS))
        slices: list[list[slice]] = []
        for length in count, *reversed(rows):
            slices.insert(0, [slice(i, min(i + step, length)) for i in range(0, length, step)])
            step = most = most // min(step, length)
        return itertools.product(*slices)


class _CupyArrays(Arrays):
    tile_samples = 1 << 26
    expects_gain = False

    def __init__(self) -> None:
        from ._cupy import LIBRARY

        self.xp, self.library = sys.modules["cupy"], LIBRARY

    def use_device(self, x: Any) -> Any:
        return x.device

    def find_address(self, x: Any) -> int:
        return int(x.data.ptr)

    def view(self, x: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
        if min(strides) < 0:
            raise BufferError
        size = x.itemsize + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
        memory = self.xp.cuda.UnownedMemory(x.data.ptr, size, x, x.device.id)
        return self.xp.ndarray(shape, x.dtype, self.xp.cuda.MemoryPointer(memory, 0), strides)


ON_HOST = Arrays()
_find_cupy_arrays = functools.cache(_CupyArrays)


def find_arrays(*given: Any) -> Arrays:
    """CuPy's if any of these is one of its arrays."""
    cupy = sys.modules.get("cupy")
    is_cupy = cupy is not None and any(isinstance(each, cupy.ndarray) for each in given)
    return _find_cupy_arrays() if is_cupy else ON_HOST


def adopt(x: Any, name: str) -> Any:
    """Keeps CuPy's arrays, and as in SciPy makes NumPy's of all else."""
    if type(x) is not np.ndarray and find_arrays(x) is ON_HOST:
        refuse_mask(x, name)
        find_library(x).check_readable(x, name)
        x = np.asarray(x)
    if x.dtype.kind not in "biufc":
        raise TypeError(f"{name} must be an array of numbers, not of {x.dtype}.")
    return x


def move_axis(x: Any, source: int, destination: int) -> Any:
    """As `moveaxis`, which takes as long as a short analysis."""
    order = list(range(x.ndim))
    moved = order.pop(source)
    order.insert(range(x.ndim)[destination], moved)
    return x.transpose(order)
