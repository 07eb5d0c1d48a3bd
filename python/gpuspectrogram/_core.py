"""One analyzer of the C API, and the shape of its results."""

import base64
import contextlib
import difflib
import json
import math
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._settings import Settings, Table

if TYPE_CHECKING:
    from ._libraries import Library

os.register_at_fork(
    before=_engine.before_fork,
    after_in_parent=_engine.after_fork_in_parent,
    after_in_child=_engine.after_fork_in_child,
)

KEYWORDS = list(Settings.__annotations__)
TABLES = {name for name, kind in Settings.__annotations__.items() if kind == Table}
SAMPLE_TYPES = ("uint8", "int8", "int16", "int32", "float32", "float64", "complex64", "complex128")

# The values of GpuSpectrogramOrder.
FRAMES, CLIPS, CLIPS_BINS_FRAMES = range(3)

# A CUDA graph refers to its analyzer's tables, and nothing tells us when the graph is gone.
_captured: set["Core"] = set()


def convert_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns each value as text in bytes or as a matrix of its own. None leaves a setting out."""
    converted: dict[str, Any] = {}
    for name, value in settings.items():
        if name not in KEYWORDS:
            guesses = difflib.get_close_matches(name, KEYWORDS, 1)
            hint = f"Did you mean {guesses[0]}?" if guesses else "See gpuspectrogram.Settings."
            raise TypeError(f"There is no setting named {name}. {hint}")
        if value is not None:
            converted[name] = convert_value(name, value)
    return converted


def write_recipe(sample_rate: int, settings: dict[str, Any]) -> str:
    """All that is needed to make an analyzer again, as text."""
    encoded = {
        name: os.fsdecode(value)
        if isinstance(value, bytes)
        else [value.shape, base64.b64encode(value.astype("<f8").tobytes()).decode()]
        for name, value in settings.items()
    }
    return json.dumps([sample_rate, encoded])


def _read_file(path: bytes) -> bytes:
    """Nothing for what is no regular file: the analyzer says if that is a fault."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            return Path(os.fsdecode(path)).read_bytes()
    return b""


def read_table_files(settings: dict[str, Any]) -> tuple[bytes, ...]:
    """What the files hold that converted settings name. With the recipe, it tells them apart."""
    return tuple(_read_file(v) for k, v in settings.items() if k in TABLES and isinstance(v, bytes))


def _fetch(value: Any) -> NDArray[Any]:
    """PyTorch and CuPy refuse to give NumPy what is on a GPU, but they give a list."""
    is_foreign = hasattr(value, "tolist") and not isinstance(value, np.ndarray)
    return np.asarray(value.tolist() if is_foreign else value)


def convert_value(name: str, value: Any) -> Any:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    array = _fetch(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} takes text, a real number or an array of them, not {value!r}.")
    if array.ndim > 0:
        return np.array(array, np.float64, order="C", ndmin=2)
    number = array.item()
    return str(int(number) if isinstance(number, bool) or number % 1 == 0 else number).encode()


def check_sample_rate(sample_rate: Any) -> int:
    if not 1 <= sample_rate < 2**31 or sample_rate % 1 != 0:
        raise ValueError(f"sample_rate={sample_rate} is not a whole number of Hz above 0.")
    return int(sample_rate)


def choose_sample_type(name: str) -> str:
    """The type that samples are converted to if the engine cannot read theirs."""
    if name in SAMPLE_TYPES:
        return name
    if "float" in name:
        return "float64" if name == "float128" else "float32"
    if "complex" in name:
        return "complex128" if name == "complex256" else "complex64"
    raise TypeError(
        f"Samples of type {name} have no agreed full scale. Convert them to one of "
        f"{', '.join(SAMPLE_TYPES)}."
    )


class Axes(NamedTuple):
    """What an input's axes are."""

    rows: tuple[int, ...]
    length: int
    channel_axis: int  # counted from the front; -1 is none

    @staticmethod
    def of(shape: Sequence[int], channel_axis: int | None) -> "Axes":
        shape = tuple(shape)
        if len(shape) < (1 if channel_axis is None else 2):
            raise ValueError(f"An input of shape {shape} has no axis left for its samples.")
        if channel_axis is None:
            return Axes(shape[:-1], shape[-1], -1)
        if not -len(shape) <= channel_axis < len(shape):
            raise ValueError(f"channel_axis={channel_axis} is no axis of shape {shape}.")
        rest = list(shape)
        del rest[channel_axis]
        return Axes(tuple(rest[:-1]), rest[-1], operator.index(channel_axis) % len(shape))


class Core:
    """`settings` come from `convert_settings`."""

    def __init__(self, sample_rate: int, settings: dict[str, Any]) -> None:
        self.sample_rate = sample_rate
        self.settings = settings
        self.handle = _engine.new_analyzer(sample_rate, settings)
        self._latest_result: tuple[Axes | None, tuple[tuple[int, ...], str]] = None, ((), "")
        self._has_fallen_back = False
        self.has_clip_axis = self.get("clip_frames") != "0"

    def get(self, keyword: str) -> str:
        return _engine.get_setting(self.handle, keyword)

    def warn(self, stacklevel: int) -> None:
        if message := _engine.get_warning(self.handle):
            warnings.warn(message, stacklevel=stacklevel + 1)

    def warn_of_fall_back(self, cause: str | None) -> None:
        """Says once why the CPU does the work of a GPU that is there."""
        if cause and not self._has_fallen_back:
            self._has_fallen_back = True
            warnings.warn(f"{cause} The CPU takes over.", RuntimeWarning, stacklevel=1)

    def count_frames(self, length: int) -> int:
        return _engine.get_shape(self.handle, length)[-1]

    def describe_row(self, shape: "_engine.Shape") -> tuple[tuple[int, ...], str]:
        """The shape and type of the result of one signal, with its channels mixed."""
        value_type, order, clips, frames, _, bins, _ = shape
        plane = (bins, frames) if order == CLIPS_BINS_FRAMES else (frames, bins)
        return ((clips, *plane) if self.has_clip_axis else plane), value_type

    def describe(self, axes: Axes) -> tuple[tuple[int, ...], str]:
        """The shape and type of a call's result."""
        latest_axes, result = self._latest_result
        if axes != latest_axes:
            row, value_type = self.describe_row(_engine.get_shape(self.handle, axes.length))
            result = axes.rows + row, value_type
            self._latest_result = axes, result
        return result

    def run(self, library: "Library", x: Any, axes: Axes, lengths: list[int] | None) -> Any:
        """Analyses an array of a library whose arrays can be written to."""
        shape, value_type = self.describe(axes)
        y = library.allocate(x, shape, value_type, lengths is not None)
        try:
            self._fill(library, x, axes.channel_axis, lengths, y)
        except BufferError:
            packed = library.pack(x, axes.channel_axis)
            self._fill(library, packed, -1 if axes.channel_axis < 0 else x.ndim - 1, lengths, y)
        self.warn_of_fall_back(_engine.get_fall_back(self.handle))
        return y

    def _fill(
        self, library: "Library", x: Any, channel_axis: int, lengths: list[int] | None, y: Any
    ) -> None:
        stream, is_capturing = library.find_stream(x)
        if is_capturing:
            _captured.add(self)
        call = (self.handle, library.export(x), channel_axis, lengths, library.export(y), stream)
        size = _engine.run(*call, None)
        while size:
            size = _engine.run(*call, library.export(library.allocate(x, (size,), "uint8", False)))


def check_lengths(lengths: Any, axes: Axes) -> list[int]:
    """Returns one length for each row, in order."""
    array = _fetch(lengths)
    if math.prod(axes.rows) == 0:
        return []
    if array.dtype.kind not in "iu":
        raise TypeError(f"lengths must be whole numbers of samples, not {array.dtype}.")
    if array.shape != axes.rows[: array.ndim] or (array.ndim == 0 and axes.rows):
        raise ValueError(f"lengths has shape {array.shape}, but the rows have {axes.rows}.")
    if array.min() < 0 or array.max() > axes.length:
        raise ValueError(
            f"lengths run from {array.min()} to {array.max()}, "
            f"but each row has {axes.length} samples."
        )
    flat: list[int] = array.ravel().repeat(math.prod(axes.rows) // array.size).tolist()
    return flat
