"""One analyzer of the C API, and the shape of its results."""

import contextlib
import functools
import math
import operator
import os
import sys
import warnings
from array import array as packed_array
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _engine

if TYPE_CHECKING:
    from ._libraries import Library

os.register_at_fork(
    before=_engine.before_fork,
    after_in_parent=_engine.after_fork_in_parent,
    after_in_child=_engine.after_fork_in_child,
)

# NVIDIA's wheels for CUDA 12 and for CUDA 13 put cuFFT in these folders.
_engine.set_cufft_folders(
    *(
        os.fsencode(os.path.abspath(folder))
        for entry in sys.path
        for name in ("cufft", "cu13")
        if os.path.isdir(folder := f"{entry or os.curdir}/nvidia/{name}/lib")
    )
)

_REAL_TYPES = ("uint8", "int8", "uint16", "int16", "int32", "float16", "float32", "float64")
SAMPLE_TYPES = (*_REAL_TYPES, "complex64", "complex128")

PAIRED_OUTPUTS = "cross", "coherence"
# A result of more values is allocated only once the engine has accepted its pairs.
_LARGE_RESULT = 1 << 24

# The values of GpuSpectrogramOrder.
FRAMES, CLIPS, CLIPS_BINS_FRAMES = range(3)

# A last axis looks like channels if it is this short, and the axis before it is far longer.
# Many streams in short chunks are common, so for a chunk it must be shorter still.
MOST_CHANNELS = 256
MOST_CHANNELS_IN_CHUNK = 16
_SAMPLES_PER_CHANNEL = 16

# A workspace gets so many more bytes to be aligned in, since an allocator may promise less.
WORKSPACE_ALIGNMENT = 256

_LONG_LIST = 100
_MOST_SAMPLES = 1 << 44

# A CUDA graph refers to its analyzer's tables, and nothing tells us when the graph is gone.
_captured: set["Core"] = set()


def refuse_mask(value: Any, name: str) -> None:
    """NumPy drops a mask when it converts a masked array, or a list of them."""
    if isinstance(value, list | tuple):
        if value and not isinstance(value[0], int | float):
            for row in value:
                refuse_mask(row, name)
    elif hasattr(value, "filled") and np.ma.is_masked(value):
        raise ValueError(
            f"{name} has masked values, and the mask would be ignored. Pass {name}.filled(0), or "
            "whatever should stand in their place."
        )


def fetch(value: Any, name: str) -> NDArray[Any]:
    """PyTorch and CuPy refuse to give NumPy what is on a GPU, but they give a list."""
    refuse_mask(value, name)
    is_foreign = hasattr(value, "tolist") and not isinstance(value, np.ndarray)
    return np.asarray(value.tolist() if is_foreign else value)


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


def describe_samples(dtype: np.dtype[Any], channels: int) -> tuple[str, int]:
    """The engine's sample type and channels. To it, a complex channel is two real ones."""
    if dtype.kind == "c":
        return np.finfo(dtype).dtype.name, 2 * channels
    return dtype.name, channels


class Axes(NamedTuple):
    """What an input's axes are."""

    rows: tuple[int, ...]
    length: int
    channel_axis: int  # counted from the front; -1 is none
    channels: int = 1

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
        channels = rest.pop(channel_axis)
        return Axes(tuple(rest[:-1]), rest[-1], operator.index(channel_axis) % len(shape), channels)


def place_samples(
    move: Callable[[Any, Any, Any], Any], x: Any, axis: int, channel_axis: int | None
) -> tuple[Any, int | None]:
    """Returns `x` with its samples where `Axes` looks for them, and the new `channel_axis`.

    `move` does what numpy.moveaxis does.
    """
    # torch.compile may have made symbols of the two numbers.
    axis = operator.index(axis)
    channel_axis = None if channel_axis is None else operator.index(channel_axis)
    # A graph of torch.fx does not know the number of axes.
    if isinstance(x.ndim, int):
        rank = x.ndim
        if not -rank <= axis < rank:
            raise ValueError(f"axis={axis} is no axis of shape {tuple(x.shape)}.")
        channels = Axes.of(x.shape, channel_axis).channel_axis
        if axis % rank == channels:
            raise ValueError(f"axis={axis} and channel_axis={channel_axis} are the same axis.")
        if axis % rank == rank - (2 if channels == rank - 1 else 1):
            return x, channel_axis
    if channel_axis is None:
        return move(x, axis, -1), None
    return move(x, (axis, channel_axis), (-2, -1)), -1


class Core:
    """`settings` come from `_keywords.convert_settings`."""

    def __init__(self, sample_rate: float, settings: dict[str, Any]) -> None:
        self.sample_rate = sample_rate
        self.settings = settings
        self.handle = _engine.new_analyzer(sample_rate, settings)
        self._latest_result: tuple[Axes | None, tuple[tuple[int, ...], str]] = None, ((), "")
        self._latest_workspaces: dict[str, tuple[object, int]] = {}
        self._has_fallen_back = False
        self.has_clip_axis = self.get("clip_frames") != "0"
        self.is_linear = self.get("output") == "complex"
        self.has_pairs = self.get("output") in PAIRED_OUTPUTS

    def get(self, keyword: str) -> str:
        return _engine.get_setting(self.handle, keyword)

    def get_table(self, keyword: str) -> NDArray[np.float64]:
        values, rows = _engine.get_array(self.handle, keyword)
        return np.array(memoryview(values).cast("d")).reshape(rows, -1)

    def warn(self, stacklevel: int) -> None:
        if message := _engine.get_warning(self.handle):
            warnings.warn(message, stacklevel=stacklevel + 1)

    def warn_of_fall_back(self, cause: str | None) -> None:
        """Says once why the CPU does the work of a GPU that is there."""
        if cause and not self._has_fallen_back:
            self._has_fallen_back = True
            warnings.warn(f"{cause} The CPU takes over.", RuntimeWarning, stacklevel=1)

    def count_frames(self, length: int) -> int:
        return self.measure(length)[-1]

    def count_audio_frames(self, length: int) -> int:
        return _engine.count_audio_frames(self.handle, length)

    def refuse_channels_as_samples(self, axes: Axes, most_channels: int) -> None:
        """Many rows that are each shorter than a window are surely `[samples, channels]`."""
        if (
            0 < axes.length <= most_channels
            and axes.channel_axis < 0
            and axes.rows
            and axes.rows[-1] > _SAMPLES_PER_CHANNEL * axes.length
            and axes.length * float(self.get("rate"))
            < int(self.get("window_size")) * self.sample_rate
        ):
            raise ValueError(
                f"The axis of the samples has only {axes.length}, which beside {axes.rows[-1]} "
                "rows looks like channels. For [samples, channels], pass channel_axis=-1 to mix "
                "them, or axis=-2 to keep them apart. If the rows are really so short, pass "
                "x[..., None] with channel_axis=-1."
            )

    def measure(self, length: int, channels: int = 1) -> "_engine.Shape":
        """The engine's shape of one signal's result. I and Q count as one channel."""
        if not self.has_pairs:
            return _engine.get_shape(self.handle, length, 1)
        return _engine.get_shape(self.handle, length, channels << (self.get("input") == "iq"))

    def describe_row(self, shape: "_engine.Shape") -> tuple[tuple[int, ...], str]:
        """The shape and type of the result of one signal, as the engine lays it out."""
        value_type, order, clips, frames, channels, bins, _ = shape
        pairs = (channels,) if self.has_pairs else ()
        if order == FRAMES:
            return (frames, *pairs, bins), value_type
        clip = (*pairs, bins, frames) if order == CLIPS_BINS_FRAMES else (*pairs, frames, bins)
        return ((clips, *clip) if self.has_clip_axis else clip), value_type

    def describe(self, axes: Axes) -> tuple[tuple[int, ...], str]:
        """The shape and type of a call's result."""
        latest_axes, result = self._latest_result
        if axes != latest_axes:
            row, value_type = self.describe_row(self.measure(axes.length, axes.channels))
            result = axes.rows + row, value_type
            self._latest_result = axes, result
        return result

    @functools.cached_property
    def pair_swap(self) -> tuple[int, int] | None:
        """The two axes of the engine's result that change places, so that pairs come first."""
        if not self.has_pairs:
            return None
        if self.has_clip_axis:
            return -4, -3
        return (-3, -2) if self.measure(0)[1] == FRAMES else None

    @functools.cached_property
    def inverse_bins(self) -> int:
        """The bins that the inverse takes. Refuses settings that have no inverse."""
        _engine.check_inverse(self.handle)
        return self.measure(0)[5]

    def require_linear(self, what: str) -> None:
        if not self.is_linear:
            raise NotImplementedError(
                f'{what} needs output="complex". Take the magnitudes, and all that follows them, '
                "with your framework's own operations."
            )

    def check_spectra(self, shape: Sequence[int], dtype: object, is_complex: bool) -> None:
        bins = self.inverse_bins
        if not is_complex:
            raise TypeError(f"The inverse takes complex spectra, not an array of {dtype}.")
        if len(shape) < 2 or shape[-1] != bins:
            is_swapped = len(shape) > 1 and shape[-2] == bins
            raise ValueError(
                f"The inverse takes [..., frames, {bins}], but the spectra have shape "
                f"{tuple(shape)}." + (" Pass z.swapaxes(-1, -2)." if is_swapped else "")
            )

    def run(
        self, library: "Library", x: Any, axes: Axes, lengths: object = None, frames: object = None
    ) -> Any:
        """Analyses an array of a library whose arrays can be written to.

        `lengths` and `frames` are as for `_engine.run`.
        """
        shape, dtype = self.describe(axes)
        if self.has_pairs and axes.length and math.prod(shape) > _LARGE_RESULT:
            # A call without samples refuses a matrix that passes memory_limit just as well.
            empty = x[..., :0, :] if axes.channel_axis == x.ndim - 1 else x[..., :0]
            self.run(library, empty, axes._replace(length=0))
        y = library.allocate(x, shape, dtype)
        rest = lengths, frames, library.export(y), None
        try:
            call = library.export(x), axes.channel_axis, *rest
            self._fill(library, x, "analysis", _engine.run, call)
        except BufferError:
            x = library.pack(x, axes.channel_axis)
            call = library.export(x), -1 if axes.channel_axis < 0 else x.ndim - 1, *rest
            self._fill(library, x, "analysis", _engine.run, call)
        return y

    def run_in_place(self, library: "Library", x: Any, channel_axis: int, y: Any) -> None:
        """Writes the C API's output to `y`, or raises BufferError if `x` must be packed."""
        call = library.export(x), channel_axis, None, None, library.export(y), None
        self._fill(library, x, "analysis", _engine.run, call)

    def take_gradient(
        self, library: "Library", x: Any, axes: Axes, lengths: object, y_gradient: Any
    ) -> Any:
        """Returns the gradient of `x` in float32, or raises BufferError if `x` must be packed.

        It is packed, with interleaved channels if `x` has those, and else one after the other.
        """
        gradient = library.allocate(x, x.shape, "float32")
        arrays = library.export(y_gradient), library.export(gradient)
        call = library.export(x), axes.channel_axis, lengths, None, *arrays
        self._fill(library, x, "gradient", _engine.run, call)
        return gradient

    def invert(self, library: "Library", z: Any, length: int) -> Any:
        y = library.allocate(z, (*tuple(z.shape)[:-2], length), "float32")
        rest = library.export(y), False
        try:
            self._fill(library, z, "inverse", _engine.invert, (library.export(z), *rest))
        except BufferError:
            z = library.pack(z, -1, "complex64")
            self._fill(library, z, "inverse", _engine.invert, (library.export(z), *rest))
        return y

    def take_inverse_gradient(self, library: "Library", y_gradient: Any, frames: int) -> Any:
        """`y_gradient` is packed."""
        shape = *tuple(y_gradient.shape)[:-1], frames, self.inverse_bins
        gradient = library.allocate(y_gradient, shape, "complex64")
        call = library.export(gradient), library.export(y_gradient), True
        self._fill(library, gradient, "inverse gradient", _engine.invert, call)
        return gradient

    def _fill(
        self,
        library: "Library",
        x: Any,
        task: str,
        function: Callable[..., int],
        call: tuple[object, ...],
        may_retry: bool = True,
    ) -> None:
        """Calls one of the engine's functions on the stream of `x`, with a workspace."""
        stream, is_capturing = library.find_stream(x)
        if is_capturing:
            _captured.add(self)
        # A call like the latest one needs the same workspace, which saves asking for its size.
        latest_kind, size = self._latest_workspaces.get(task, (None, 0))
        if size and latest_kind != (type(x), x.shape):
            size = 0
        try:
            while needed := function(
                self.handle, *call, stream, library.lend_workspace(x, size) if size else None
            ):
                size = needed + WORKSPACE_ALIGNMENT
                self._latest_workspaces[task] = (type(x), x.shape), size
        except MemoryError as error:
            library.make_room(x, error, may_retry)
            self._fill(library, x, task, function, call, may_retry=False)
        if cause := _engine.get_fall_back(self.handle):
            self.warn_of_fall_back(cause)


def put_pairs_first(result: Any, swap: tuple[int, int] | None) -> Any:
    """`result` may have counts of frames behind its array. `swap` is `Core.pair_swap`."""
    if swap is None:
        return result
    if isinstance(result, tuple):
        return result[0].swapaxes(*swap), result[1]
    return result.swapaxes(*swap)


def read_length(length: Any) -> int:
    """Checks the length that the inverse is to give."""
    try:
        samples = operator.index(None if isinstance(length, bool) else length)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"length must be one whole number of samples, not {length!r}.") from None
    if not 0 <= samples < _MOST_SAMPLES:
        raise ValueError(f"A row cannot have length={samples} samples.")
    return samples


def read_lengths(lengths: Any) -> NDArray[Any]:
    # This reads a long list in a third of NumPy's time.
    if type(lengths) is list and len(lengths) > _LONG_LIST and type(lengths[0]) is int:
        with contextlib.suppress(TypeError, OverflowError):
            return np.frombuffer(packed_array("q", lengths), np.int64)
    array = fetch(lengths, "lengths")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"lengths must be whole numbers of samples, not {array.dtype}.")
    return array


def check_lengths_shape(shape: tuple[int, ...], axes: Axes) -> None:
    if shape != axes.rows[: len(shape)] or (axes.rows and not shape):
        raise ValueError(f"lengths has shape {shape}, but the rows have {axes.rows}.")


def check_lengths(array: NDArray[Any], axes: Axes) -> None:
    if math.prod(axes.rows) == 0:
        return
    check_lengths_shape(array.shape, axes)
    if array.min() < 0 or array.max() > axes.length:
        raise ValueError(
            f"lengths run from {array.min()} to {array.max()}, "
            f"but each row has {axes.length} samples."
        )


def count_each(count: Callable[[int], int], lengths: Any) -> NDArray[np.int64]:
    """Returns `count` of each length, in their shape."""
    array = read_lengths(lengths)
    each = array.ravel().tolist()
    if min(each, default=0) < 0:
        raise ValueError(f"A row cannot have {min(each)} samples.")
    return np.array([count(length) for length in each], np.int64).reshape(array.shape)
