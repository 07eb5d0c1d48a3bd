"""Analyses a recording without holding its audio."""

import functools
import io
import json
import os
import warnings
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._core import CLIPS_BINS_FRAMES, FRAMES
from ._keywords import (
    check_sample_rate,
    convert_settings,
    convert_value,
    read_table_files,
    write_recipe,
)
from ._load import import_xarray, label
from ._settings import Settings

if TYPE_CHECKING:
    import xarray

Source = str | os.PathLike[Any] | bytes | bytearray | memoryview | IO[bytes] | io.IOBase

# How the extension lays the values out: as in a file, or with a plane for each channel or each bin.
_ONE_PLANE, _BY_CHANNEL, _BY_BIN = range(3)
_BLOCK_BYTES = 1 << 16
_LATEST_SECONDS = 9e9
# With these values, the clip settings would only make copies of the frames.
_NO_CLIPS = b"0", b"none", b"frames-bins"


class Options(Settings, total=False):
    """The keywords of `from_file`."""

    start: float | None
    end: float | None
    time_format: str | None
    utc_offset: float | None
    raw_format: str | None
    channels: int | None
    sample_rate: float | None


class _Input(NamedTuple):
    name: bytes
    contents: memoryview | Callable[[int, int], bytes] | None = None
    size: int = -1


class _Values:
    """Lends NumPy the memory that `owner` keeps."""

    def __init__(self, owner: object, address: int, shape: tuple[int, ...], dtype: str) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": np.dtype(dtype).str,
        }


def _measure(file: Any) -> tuple[int, int] | None:
    """Returns the file's position and the bytes after it, or None if it can only be read on."""
    # A member of a streamed tar file raises when it is asked. A GzipFile says yes even on a pipe.
    try:
        if not (file.seekable() and getattr(file, "fileobj", file).seekable()):
            return None
        first = file.tell()
    except (AttributeError, OSError):
        return None
    file.seek(0, os.SEEK_END)
    return first, max(file.tell() - first, 0)


def _read(file: Any, size: int) -> bytes:
    if (data := file.read(size)) is None:
        raise BlockingIOError("The file does not wait for its data. Open it in blocking mode.")
    return bytes(data)


def _describe_file_object(file: Any) -> _Input:
    """The recording starts at the file's position. Its name tells its ending and its time."""
    if isinstance(file, io.TextIOBase):
        raise TypeError('The file is open as text. Open it with "rb".')
    name = getattr(file, "name", None)
    name = os.fsencode(name) if isinstance(name, str | bytes | os.PathLike) and name else b"<file>"
    if not (extent := _measure(file)):
        return _Input(name, lambda offset, size: _read(file, size))
    first, length = extent

    # The latest blocks are kept, since each step back makes a compressed file start again.
    @functools.lru_cache(maxsize=16)
    def read_block(index: int) -> bytes:
        file.seek(first + index * _BLOCK_BYTES)
        block = b""
        while len(block) < _BLOCK_BYTES and (more := _read(file, _BLOCK_BYTES - len(block))):
            block += more
        return block

    def read(offset: int, size: int) -> bytes:
        index, skipped = divmod(offset, _BLOCK_BYTES)
        return read_block(index)[skipped : skipped + size]

    return _Input(name, read, length)


def _describe_source(source: Source) -> _Input:
    if isinstance(source, str | os.PathLike):
        return _Input(os.fsencode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return _Input(b"<bytes>", memoryview(source))
    if hasattr(source, "read"):
        return _describe_file_object(source)
    raise TypeError(
        f"from_file takes a path, bytes or a binary file object, not {type(source).__name__}. "
        "For an array of samples, use compute."
    )


def _to_nanoseconds(name: str, seconds: Any) -> int:
    if isinstance(seconds, str | bytes) or not 0 <= seconds < _LATEST_SECONDS:
        raise ValueError(f"{name}={seconds!r} is not a number of seconds from 0 on.")
    return round(float(seconds) * 1e9)


def _convert_part(start: float | None, end: float | None) -> tuple[int, int]:
    """An end of 0 is the recording's."""
    first = 0 if start is None else _to_nanoseconds("start", start)
    last = 0 if end is None else _to_nanoseconds("end", end)
    if end is not None and last <= first:
        raise ValueError(f"end={end} must lie after start={start or 0}.")
    return first, last


def _convert(settings: Settings, as_xarray: bool, **reading: Any) -> dict[str, Any]:
    # Any clip setting asks the extractor for clips, so those that are off are left out.
    off = {name for name, value in settings.items() if value is None and name.startswith("clip_")}
    converted = {k: v for k, v in convert_settings(settings).items() if k not in off}
    converted |= {name: convert_value(name, v) for name, v in reading.items() if v is not None}
    clip = {name: value for name, value in converted.items() if name.startswith("clip_")}
    if not as_xarray and all(isinstance(v, bytes) and v in _NO_CLIPS for v in clip.values()):
        return {name: value for name, value in converted.items() if name not in clip}
    # The caller holds all the rows anyway, so a clip may be as large as they are.
    return converted | {"clip_memory_limit": b"max"} if clip else converted


@functools.lru_cache(maxsize=4)
def _list_idle(recipe: str, files: tuple[bytes, ...]) -> list["_engine.ExtractorHandle"]:
    """The extractors for one of the latest sets of settings that no thread is using."""
    return []


def _choose_planes(extractor: "_engine.ExtractorHandle") -> tuple[int, bool]:
    """Also tells whether the result has an axis of clips. Clips of whole runs are joined."""
    has_clip_axis = _engine.get_extractor_setting(extractor, "clip_frames") != "0"
    has_frames_last = _engine.get_extractor_setting(extractor, "clip_layout") == "bins-frames"
    return _BY_BIN if has_frames_last and not has_clip_axis else _BY_CHANNEL, has_clip_axis


def _arrange(shape: "_engine.Shape", planes: int, has_clip_axis: bool) -> tuple[int, ...]:
    _, order, clips, frames, channels, bins, all_frames = shape
    if planes != _ONE_PLANE and not has_clip_axis:
        return (channels, bins, all_frames) if planes == _BY_BIN else (channels, all_frames, bins)
    if order == FRAMES:
        return frames, channels, bins
    plane = (bins, frames) if order == CLIPS_BINS_FRAMES else (frames, bins)
    return (clips, channels, *plane) if planes == _ONE_PLANE else (channels, clips, *plane)


@overload
def from_file(
    path: Source, *, as_xarray: Literal[False] = False, **options: Unpack[Options]
) -> NDArray[Any]: ...
@overload
def from_file(
    path: Source, *, as_xarray: Literal[True], **options: Unpack[Options]
) -> "xarray.DataArray": ...
def from_file(
    path: Source,
    *,
    as_xarray: bool = False,
    start: float | None = None,
    end: float | None = None,
    time_format: str | None = None,
    utc_offset: float | None = None,
    raw_format: str | None = None,
    channels: int | None = None,
    sample_rate: float | None = None,
    **settings: Unpack[Settings],
) -> Any:
    """Analyses a recording, and returns a NumPy array of `[channels, frames, bins]`.

    With `clip_frames` the result is `[channels, clips, frames, bins]`. Presets for models mix the
    channels into one, and resample to the model's rate. An I/Q file sets `input` and
    `center_frequency` itself. A file that is cut short or damaged is read as far as it goes, with a
    warning. The numbers and the warnings are those of `gpuspectrogram features`.

    Args:
        path: A file, a pipe, or a folder of one recorder's files, whose gaps are left out.
            Or a file's bytes, or a binary file object, which is read from its position on.
        as_xarray: Returns what `load` gives, with the rows' times, and so with the gaps.
        start: Where to begin, in seconds from the recording's start.
        end: Where to stop, in the same seconds.
        time_format: How a file's name tells its start, such as "%Y-%m-%d_%Hh%M".
        utc_offset: The hours by which times that name no zone are ahead of UTC.
        raw_format: For bare samples: "cu8", "cs8", "cs16", "cf32" or a SigMF datatype.
        channels: How many the bare samples have, or a .npy file whose shape leaves doubt.
        sample_rate: The input's true rate in Hz, whatever it states. `rate` resamples.

    Raises:
        OSError: The file cannot be opened or read.
        ValueError: It holds no audio, or the settings do not suit it.
    """
    part = _convert_part(start, end)
    converted = _convert(
        settings,
        as_xarray,
        time_format=time_format,
        utc_offset=utc_offset,
        raw_format=raw_format,
        channels=channels,
        sample_rate=None if sample_rate is None else check_sample_rate(sample_rate),
    )
    recording = _describe_source(path)
    if as_xarray:
        import_xarray()

    idle = _list_idle(write_recipe(0, converted), read_table_files(converted))
    try:
        extractor = idle.pop()
    except IndexError:
        extractor = _engine.new_extractor(converted)
    planes, has_clip_axis = (_ONE_PLANE, True) if as_xarray else _choose_planes(extractor)
    noted: list[tuple[str, type[Warning]]] = []
    try:
        owner, address, shape, text = _engine.extract(extractor, *recording, *part, planes, noted)
    finally:
        idle.append(extractor)
        for message, category in noted:
            warnings.warn(message, category, stacklevel=2)
    y = np.asarray(_Values(owner, address, _arrange(shape, planes, has_clip_axis), shape[0]))
    return label(y, json.loads(text)) if text else y
