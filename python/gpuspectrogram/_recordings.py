"""Analyses a file without holding its audio."""

import os
import warnings
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._core import CLIPS_BINS_FRAMES, FRAMES, Core, check_sample_rate, convert_settings
from ._settings import Settings

_BLOCK_BYTES = 4 << 20


def _pull(stream: "_engine.StreamHandle", shape: "_engine.Shape", core: Core) -> NDArray[Any]:
    """Returns what is ready, with the channels first."""
    dtype, order, clips, frames, channels, bins, _ = shape
    plane = (bins, frames) if order == CLIPS_BINS_FRAMES else (frames, bins)
    y = np.empty((frames, channels, bins) if order == FRAMES else (clips, channels, *plane), dtype)
    _engine.pull(stream, y)
    core.warn_of_fall_back(_engine.get_stream_fall_back(stream))
    return y.swapaxes(0, 1) if order == FRAMES or core.has_clip_axis else y[0]


def _join(pieces: list[NDArray[Any]], axis: int) -> NDArray[Any]:
    """Empties the list as it copies, so that the result takes little more than its own memory."""
    shape = list(pieces[0].shape)
    end = shape[axis] = sum(piece.shape[axis] for piece in pieces)
    y = np.empty(shape, pieces[0].dtype)
    while pieces:
        piece = pieces.pop().swapaxes(0, axis)
        y.swapaxes(0, axis)[end - len(piece) : end] = piece
        end -= len(piece)
    return y


def from_file(
    path: str | bytes | os.PathLike[Any],
    *,
    raw_format: str | None = None,
    sample_rate: int | None = None,
    **settings: Unpack[Settings],
) -> NDArray[Any]:
    """Analyses a recording, and returns a NumPy array of `[channels, frames, bins]`.

    With `clip_frames` the result is `[channels, clips, frames, bins]`. Presets for models mix the
    channels into one, and resample to the model's rate. An I/Q file sets `input` and
    `center_frequency` itself. A file that is cut short or damaged is read as far as it goes, with a
    warning. FFmpeg is loaded only for formats that need it, such as AAC and video.

    Args:
        path: A file, a pipe, or a folder of one recorder's files, whose gaps are left out.
        raw_format: For bare samples: "cu8", "cs8", "cs16", "cf32" or a SigMF datatype.
        sample_rate: For bare samples: their rate, in Hz.

    Raises:
        OSError: The file cannot be opened or read.
        ValueError: It holds no audio, or the settings do not suit it.
    """
    from . import _reader

    converted = convert_settings(settings)
    reader, sample_type, rate, channels, length, is_iq, centre = _reader.open(
        os.fsencode(path), raw_format, 0 if sample_rate is None else check_sample_rate(sample_rate)
    )
    if is_iq and converted.setdefault("input", b"iq") == b"iq":
        converted.setdefault("center_frequency", str(centre).encode())
    core = Core(rate, converted)
    core.warn(stacklevel=2)

    stream = _engine.new_stream(core.handle, sample_type, channels, length)
    room = np.empty(_BLOCK_BYTES, np.uint8)
    pieces: list[NDArray[Any]] = []
    while True:
        count, starts_run = _reader.read(reader, room)
        while warning := _reader.take_warning(reader):
            warnings.warn(warning, stacklevel=2)
        if count == 0 or (starts_run and pieces):
            pieces.append(_pull(stream, _engine.finish(stream), core))
        if count == 0:
            frames_last = not core.has_clip_axis and core.get("clip_layout") == "bins-frames"
            return _join(pieces, axis=2 if frames_last else 1)
        pieces.append(_pull(stream, _engine.push(stream, room, count), core))
