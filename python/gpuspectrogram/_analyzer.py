"""Analyses whole arrays."""

import base64
import functools
import json
import os
import sys
from collections.abc import Mapping
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._core import (
    KEYWORDS,
    TABLES,
    Axes,
    Core,
    check_lengths,
    check_sample_rate,
    convert_settings,
    read_table_files,
    write_recipe,
)
from ._libraries import find_library
from ._settings import Settings
from ._stream import Stream

_PLAIN_TYPES = str, int, float, type(None)


def _is_being_compiled(x: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(x, torch.Tensor):
        return False
    return bool(torch.compiler.is_compiling() or torch.jit.is_tracing())


class Analyzer:
    """Turns arrays of audio at `sample_rate` Hz into spectrograms.

    >>> analyzer = Analyzer(16000, preset="kaldi", mel_bands=80)
    >>> analyzer(np.zeros((4, 16000), "float32")).shape
    (4, 98, 80)

    `Settings` lists the settings. One that names a file also takes an array. A wrong name raises
    TypeError, and a wrong value ValueError.

    Threads may share an analyzer. It can be pickled, and used in forked processes.
    """

    def __init__(self, sample_rate: int, **settings: Unpack[Settings]) -> None:
        self._set_up(check_sample_rate(sample_rate), convert_settings(settings))
        self._latest.warn(stacklevel=2)

    def _set_up(self, sample_rate: int, settings: dict[str, Any]) -> None:
        self._sample_rate = sample_rate
        self._settings = settings
        self._cores: dict[bool, Core] = {}
        try:
            self._latest = self._choose_core(is_complex=False)
        except ValueError as refusal:
            # Negative frequencies, for one, are right if the input turns out to be complex.
            try:
                self._latest = self._choose_core(is_complex=True)
            except ValueError:
                raise refusal from None
        self._recipe = write_recipe(sample_rate, settings)

    @classmethod
    def _from_recipe(cls, recipe: str) -> "Analyzer":
        analyzer = cls.__new__(cls)
        analyzer.__setstate__(recipe)
        return analyzer

    def __getstate__(self) -> str:
        return self._recipe

    def __setstate__(self, recipe: str) -> None:
        sample_rate, encoded = json.loads(recipe)
        settings = {
            name: os.fsencode(value)
            if isinstance(value, str)
            else np.frombuffer(base64.b64decode(value[1]), "<f8").astype(float).reshape(value[0])
            for name, value in encoded.items()
        }
        self._set_up(sample_rate, settings)

    def __repr__(self) -> str:
        words = [str(self._sample_rate)] + [
            f"{name}={_read_value(value)!r}" if isinstance(value, bytes) else f"{name}=<array>"
            for name, value in self._settings.items()
        ]
        return f"Analyzer({', '.join(words)})"

    def _choose_core(self, is_complex: bool) -> Core:
        core = self._cores.get(is_complex)
        if core is None:
            settings = {"channel_mode": b"mix"} | self._settings
            if is_complex and settings.setdefault("input", b"iq") == b"real":
                raise ValueError("The input is complex, but input=real is set.")
            core = self._cores[is_complex] = Core(self._sample_rate, settings)
        return core

    def _check_mixing(self, channel_axis: int | None) -> None:
        if channel_axis is not None and self._latest.get("channel_mode") == "separate":
            raise ValueError(
                "channel_axis mixes the channels, but channel_mode=separate is set. "
                "Without channel_axis, each row is analysed on its own."
            )

    @overload
    def __call__(self, x: Any, *, lengths: None = None, channel_axis: int | None = None) -> Any: ...
    @overload
    def __call__(
        self, x: Any, *, lengths: Any, channel_axis: int | None = None
    ) -> tuple[Any, Any]: ...
    def __call__(self, x: Any, *, lengths: Any = None, channel_axis: int | None = None) -> Any:
        """Analyses each row of `x`: `[..., samples]` gives `[..., frames, bins]`.

        With `clip_frames` the result is `[..., clips, frames, bins]`. It is of the input's library
        and on its device. On a GPU, the work joins the library's current stream, and the call does
        not wait for it. There are no gradients.

        Args:
            x: A NumPy, PyTorch, CuPy or JAX array. Integers are scaled so that their full scale
                is 1, and complex numbers are I/Q.
            lengths: The samples of each row, if the rest is padding. Each row is then analysed as
                if it were alone, with zeros after its frames, and the result is `(y, frames)`.
                `frames` lies where `lengths` does. Reading `lengths` from a GPU waits for it.
            channel_axis: An axis of channels to mix. The samples are the last of the other axes.
        """
        if _is_being_compiled(x):
            from ._torch_operator import call

            return call(self._recipe, x, lengths, channel_axis)

        library = find_library(x)
        x = library.adopt(x)
        self._check_mixing(channel_axis)
        axes = Axes.of(x.shape, channel_axis)
        core = self._latest = self._choose_core(library.is_complex(x))
        if lengths is None:
            return library.analyse(core, x, axes, None)

        each_length = check_lengths(lengths, axes)
        y = library.analyse(core, x, axes, each_length)
        frames = np.array([core.count_frames(length) for length in each_length], np.int64)
        shape = tuple(np.shape(lengths))
        frames = frames.reshape(*shape, -1)[..., 0].copy() if frames.size else np.zeros(shape, int)
        return y, library.from_numpy(frames, lengths)

    def stream(self, *, channel_axis: int | None = None) -> Stream:
        """Returns a stream, for audio that arrives piece by piece."""
        self._check_mixing(channel_axis)
        return Stream(self._choose_core, channel_axis)

    def count_frames(self, samples: int) -> int:
        """The frames that a row of so many samples gives."""
        return self._latest.count_frames(samples)

    @property
    def sample_rate(self) -> int:
        """The rate of the input, in Hz."""
        return self._sample_rate

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every setting, after the preset and the defaults."""
        arrays = {k: v.copy() for k, v in self._settings.items() if not isinstance(v, bytes)}
        return {name: _read_value(self._latest.get(name)) for name in KEYWORDS} | arrays

    @property
    def frequencies(self) -> NDArray[np.float64] | None:
        """Each bin's frequency or each band's centre, in Hz. None for MFCCs and a filterbank.

        For I/Q, set `input="iq"`, or read this after a call with complex input.
        """
        handle = self._latest.handle
        *_, bins, _ = _engine.get_shape(handle, 0)
        centres = np.array([_engine.get_frequency(handle, index) for index in range(bins)])
        return None if np.isnan(centres[0]) else centres

    @property
    def backend(self) -> str | None:
        """The back end of the latest call: "fused", "cufft" or "cpu"."""
        return _engine.get_backend(self._latest.handle)


def _read_value(text: str | bytes) -> Any:
    word = os.fsdecode(text)
    try:
        return json.loads(word)
    except ValueError:
        return word or None


@functools.lru_cache(maxsize=16)
def _find_by_values(sample_rate: int, settings: tuple[tuple[str, Any], ...]) -> Analyzer:
    return Analyzer(sample_rate, **dict(settings))


@functools.lru_cache(maxsize=16)
def _find_by_contents(recipe: str, files: tuple[bytes, ...]) -> Analyzer:
    analyzer = Analyzer._from_recipe(recipe)
    analyzer._latest.warn(stacklevel=4)
    return analyzer


def _find_analyzer(sample_rate: int, settings: Mapping[str, Any]) -> Analyzer:
    """An array or a file may have changed since the last call, so its contents are compared."""
    rate, items = check_sample_rate(sample_rate), tuple(settings.items())
    if TABLES.isdisjoint(settings) and all(isinstance(v, _PLAIN_TYPES) for _, v in items):
        return _find_by_values(rate, items)
    converted = convert_settings(settings)
    return _find_by_contents(write_recipe(rate, converted), read_table_files(converted))


@overload
def compute(
    x: Any,
    sample_rate: int,
    *,
    lengths: None = None,
    channel_axis: int | None = None,
    **settings: Unpack[Settings],
) -> Any: ...
@overload
def compute(
    x: Any,
    sample_rate: int,
    *,
    lengths: Any,
    channel_axis: int | None = None,
    **settings: Unpack[Settings],
) -> tuple[Any, Any]: ...
def compute(
    x: Any,
    sample_rate: int,
    *,
    lengths: Any = None,
    channel_axis: int | None = None,
    **settings: Unpack[Settings],
) -> Any:
    """Does `Analyzer(sample_rate, **settings)(x, lengths=lengths, channel_axis=channel_axis)`.

    >>> compute(np.zeros(16000, "float32"), 16000, preset="whisper").shape
    (100, 80)

    The latest analyzers are kept, so repeated calls cost little more than an analyzer's.
    """
    if _is_being_compiled(x):
        from ._torch_operator import call, make_recipe

        return call(make_recipe(sample_rate, tuple(settings.items())), x, lengths, channel_axis)
    return _find_analyzer(sample_rate, settings)(x, lengths=lengths, channel_axis=channel_axis)
