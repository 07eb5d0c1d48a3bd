"""Turns the user's keywords into settings of the C API, and those into text that can travel."""

import base64
import contextlib
import difflib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np

from ._core import fetch
from ._libraries import find_library
from ._settings import OFF, Settings, Table

_KINDS = Settings.__annotations__
KEYWORDS = list(_KINDS)
TABLES = {name for name, kind in _KINDS.items() if kind == Table | None}


def _list_words(kind: Any) -> tuple[str, ...]:
    """The words of a Literal, also of one that is optional."""
    literals = (each for each in (kind, *get_args(kind)) if get_origin(each) is Literal)
    return get_args(next(literals, None))


_WORDS = {name: words for name, kind in _KINDS.items() if (words := _list_words(kind))}
_SWITCHES = {name for name, kind in _KINDS.items() if kind == bool | None}

# What we have for the keywords of librosa, PyTorch, SciPy, Kaldi and transformers.
_OUR_NAMES = {
    theirs: ours
    for ours, names in {
        "sample_rate, or rate to resample": "sr fs sampling_rate samplerate sample_frequency",
        "fft_size": "n_fft nfft NFFT fft_length",
        "window_size, with fft_size at least as large": "nperseg win_length window_length",
        "window_size, in samples": "frame_length",
        "hop_size": "hop hop_length",
        "hop_size, in samples": "frame_shift frame_step",
        "hop_size, which is the window's size less the overlap": "noverlap overlap",
        "window, or window_values for an array": "window_fn window_type",
        "padding": "center pad pad_mode boundary snip_edges",
        "output": "power mode return_complex",
        "scaling": "normalized",
        "remove_dc": "remove_dc_offset",
        "remove_dc, or remove_trend for a line": "detrend",
        "preemphasis": "preemph preemphasis_coefficient",
        "min_frequency": "fmin f_min low_freq",
        "max_frequency": "fmax f_max high_freq",
        "mel_bands": "n_mels num_mels num_mel_bins feature_size",
        "mel_scale": "htk",
        "mel_normalize": "norm",
        "mfcc": "n_mfcc num_ceps",
        "log_floor": "amin eps mel_floor",
        'clip_normalize="top-db"': "top_db",
        "output_format": "dtype",
        "channel_axis for an array, or channel_mode for a file": "mono",
    }.items()
    for theirs in names.split()
}


def _suggest(name: str) -> str:
    if name in _OUR_NAMES:
        return f"Use {_OUR_NAMES[name]}."
    guesses = difflib.get_close_matches(name, KEYWORDS, 1, cutoff=0.8)
    return f"Did you mean {guesses[0]}?" if guesses else "See gpuspectrogram.Settings."


def convert_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns each value as text in bytes or as a matrix of its own."""
    converted: dict[str, Any] = {}
    for name, value in settings.items():
        if name not in _KINDS:
            raise TypeError(f"There is no setting named {name}. {_suggest(name)}")
        if value is None and name == "channel_mode":
            # An array's channel_axis then decides whether to mix, and for a file the preset does.
            continue
        if value is None and name == "window" and settings.get("window_values") is not None:
            continue
        if value is None and name not in OFF:
            raise ValueError(f"{name}=None would turn it off, but it has no off. Leave it out.")
        converted[name] = OFF[name] if value is None else convert_value(name, value)
    # Beside a negative min_frequency, a max_frequency of 0 would be the centre frequency.
    lowest = converted.get("min_frequency")
    if (
        settings.get("max_frequency", 0) is None
        and isinstance(lowest, bytes)
        and lowest[:1] == b"-"
    ):
        converted["max_frequency"] = b"max"
    return converted


def convert_value(name: str, value: Any) -> Any:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    find_library(value).check_readable(value, name)
    array = fetch(value, name)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} takes text, a real number or an array of them, not {value!r}.")
    if array.ndim > 0 and name == "window":
        raise ValueError("window takes a window's name. Pass an array as window_values.")
    if array.ndim > 0:
        return np.array(array, np.float64, order="C", ndmin=2)
    number = array.item()
    if name in _WORDS:
        *words, last = map(repr, _WORDS[name])
        raise ValueError(f"{name}={number} is not valid. Use {', '.join(words)} or {last}.")
    if isinstance(number, bool) and name not in _SWITCHES:
        raise ValueError(f"{name}={number} is not valid: {name} takes a value, and is no switch.")
    return str(int(number) if number % 1 == 0 else number).encode()


def check_sample_rate(sample_rate: Any) -> float:
    """A whole rate becomes an int."""
    if not 1e-15 <= sample_rate <= 1e15:
        raise ValueError(f"sample_rate={sample_rate} is not a number of Hz from 1e-15 to 1e15.")
    return int(sample_rate) if sample_rate % 1 == 0 else float(sample_rate)


def write_recipe(sample_rate: float, settings: dict[str, Any]) -> str:
    """All that is needed to make an analyzer again, as text."""
    encoded = {
        name: os.fsdecode(value)
        if isinstance(value, bytes)
        else [value.shape, base64.b64encode(memoryview(value)).decode()]
        for name, value in settings.items()
    }
    return json.dumps([sample_rate, encoded])


def read_recipe(recipe: str) -> tuple[float, dict[str, Any]]:
    sample_rate, encoded = json.loads(recipe)
    return sample_rate, {
        name: os.fsencode(value)
        if isinstance(value, str)
        else np.frombuffer(base64.b64decode(value[1])).copy().reshape(value[0])
        for name, value in encoded.items()
    }


def _read_file(path: bytes) -> bytes:
    """Nothing for what is no regular file: the analyzer says if that is a fault."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            return Path(os.fsdecode(path)).read_bytes()
    return b""


def read_table_files(settings: dict[str, Any]) -> tuple[bytes, ...]:
    """What the files hold that converted settings name. With the recipe, it tells them apart."""
    return tuple(_read_file(v) for k, v in settings.items() if k in TABLES and isinstance(v, bytes))
