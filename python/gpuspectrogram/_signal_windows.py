"""The windows of `gpuspectrogram.signal`."""

import functools
import math
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._signal_arrays import Arrays, adopt, find_arrays

LONGEST_TRANSFORM = 1 << 20


@dataclass(frozen=True, eq=False)
class Window:
    """The squares of `values` add up to 1. Times `norm`, they are the window that was given."""

    values: NDArray[np.float64]
    norm: float
    total: float  # of `values`

    def find_scale(self, is_density: bool, fs: float) -> float:
        """What SciPy's scaling multiplies the amplitudes by that `values` give."""
        if is_density:
            return 1 / math.sqrt(fs)
        if self.total == 0:
            raise ValueError('The window sums to zero, so scaling="spectrum" is not defined.')
        return 1 / self.total


def refuse_long_transform(name: str, size: int) -> None:
    if size > LONGEST_TRANSFORM:
        raise NotImplementedError(
            f"{name}={size} is not supported: a transform has at most {LONGEST_TRANSFORM} points. "
            "Use welch with a smaller nperseg, or SciPy."
        )


def is_named(window: Any) -> bool:
    return isinstance(window, str | tuple)


@functools.lru_cache(maxsize=8)
def _find_by_contents(contents: bytes) -> Window:
    values = np.frombuffer(contents)
    peak = float(np.abs(values).max())
    if not 0 < peak < math.inf:
        raise ValueError("The window must be finite, and not zero everywhere.")
    norm = peak * math.sqrt(np.square(values / peak).sum())
    return Window(values / norm, norm, float(values.sum()) / norm)


@functools.lru_cache(maxsize=8)
def _find_by_name(window: Any, size: int, arrays: Arrays) -> Window:
    """A program on CuPy may lack SciPy, and then has its windows from CuPy, as it had before."""
    refuse_long_transform("nperseg", size)
    name, *parameters = (window,) if isinstance(window, str) else window
    is_periodic = True
    if isinstance(name, str):
        # Only SciPy 1.17 and later know these endings.
        is_periodic = not name.endswith("_symmetric")
        name = name.removesuffix("_periodic" if is_periodic else "_symmetric")
    uses_cupy = arrays.xp is not np and not find_spec("scipy")
    windows = import_module(f"{'cupyx.' * uses_cupy}scipy.signal.windows")
    window = (name, *parameters) if parameters else name
    return read_values(windows.get_window(window, size, is_periodic))


def find_named(window: Any, size: int, arrays: Arrays) -> Window:
    try:
        hash(window)
    except TypeError:
        # A parameter is a list, as for general_cosine.
        return _find_by_name.__wrapped__(window, size, arrays)
    return _find_by_name(window, size, arrays)


def read_values(window: Any) -> Window:
    """An array may have changed since the last call, so its contents are compared."""
    values = adopt(window, "window")
    if values.ndim != 1:
        raise ValueError("window must be 1-D")
    if values.size == 0:
        raise ValueError("nperseg must be a positive integer")
    if values.dtype.kind == "c":
        raise NotImplementedError("A complex window is not supported.")
    refuse_long_transform("nperseg", values.size)
    values = find_arrays(values).library.to_numpy(values)
    return _find_by_contents(values.astype(np.float64, copy=False).tobytes())
