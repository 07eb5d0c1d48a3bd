"""Analyses whole arrays."""

import functools
import json
import os
import sys
from collections.abc import Mapping
from typing import Any, Unpack, cast, overload

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._core import (
    MOST_CHANNELS,
    PAIRED_OUTPUTS,
    Axes,
    Core,
    place_samples,
    put_pairs_first,
    read_length,
)
from ._inverse_stream import InverseStream
from ._keywords import (
    KEYWORDS,
    TABLES,
    check_sample_rate,
    convert_settings,
    read_recipe,
    read_table_files,
    write_recipe,
)
from ._libraries import Library, find_library
from ._settings import Settings
from ._stream import Stream
from ._torch_import import is_torch_loaded

_PLAIN_TYPES = str, int, float, type(None)


def _needs_operator(x: Any, lengths: Any = None) -> bool:
    """Whether `x` is PyTorch's, and is more than its memory: traced, transformed or a wrapper."""
    if type(x) is np.ndarray or not is_torch_loaded():
        return False
    torch = sys.modules["torch"]
    if not isinstance(x, torch.Tensor):
        return isinstance(x, torch.fx.Proxy)
    if torch.compiler.is_compiling():
        return True
    is_opaque = find_library(x).is_opaque
    return is_opaque(x) or (isinstance(lengths, torch.Tensor) and is_opaque(lengths))


def _is_recorded_size(length: Any) -> bool:
    """Whether `length` may be a tensor's size, which changes from run to run of a program."""
    if not is_torch_loaded():
        return False
    torch = sys.modules["torch"]
    if isinstance(length, torch.Tensor):
        return bool(torch.jit.is_tracing() and length.ndim == 0)
    is_compiling = torch.compiler.is_dynamo_compiling()
    return isinstance(length, torch.SymInt) or (is_compiling and isinstance(length, int))


class Analyzer:
    """Turns arrays of audio at `sample_rate` Hz into spectrograms.

    >>> analyzer = Analyzer(16000, preset="kaldi", mel_bands=80)
    >>> analyzer(np.zeros((4, 16000), "float32")).shape
    (4, 98, 80)

    `Settings` lists the settings. One that names a file also takes an array, and None turns one
    off. A wrong name raises TypeError, and a wrong value ValueError.

    Threads may share an analyzer. It can be pickled, and used in forked processes. A setting's file
    is read once, and its table travels with every copy.
    """

    def __init__(self, sample_rate: float, **settings: Unpack[Settings]) -> None:
        self._set_up(check_sample_rate(sample_rate), convert_settings(settings))
        self._latest.warn(stacklevel=2)

    def _set_up(self, sample_rate: float, settings: dict[str, Any]) -> None:
        self._sample_rate = sample_rate
        self._settings = self._fixed_settings = settings
        self._cores: dict[bool, Core] = {}
        try:
            self._latest = self._choose_core(is_complex=False)
        except ValueError as refusal:
            # Negative frequencies, for one, are right if the input turns out to be complex.
            try:
                self._latest = self._choose_core(is_complex=True)
            except ValueError:
                raise refusal from None
        self._channel_mode = (
            self._latest.get("channel_mode") if "channel_mode" in settings else None
        )
        self._has_pairs, self._pair_swap = self._latest.has_pairs, self._latest.pair_swap
        # A file may change or vanish, so from here on its table stands in its place.
        files = [k for k, v in settings.items() if k in TABLES and isinstance(v, bytes) and v]
        self._fixed_settings = settings | {name: self._latest.get_table(name) for name in files}
        self._recipe = write_recipe(sample_rate, self._fixed_settings)

    @classmethod
    def _from_recipe(cls, recipe: str) -> "Analyzer":
        analyzer = cls.__new__(cls)
        analyzer.__setstate__(recipe)
        return analyzer

    def __getstate__(self) -> str:
        return self._recipe

    def __setstate__(self, recipe: str) -> None:
        self._set_up(*read_recipe(recipe))

    def __repr__(self) -> str:
        words = [str(self._sample_rate)] + [
            f"{name}={_read_value(value)!r}" if isinstance(value, bytes) else f"{name}=<array>"
            for name, value in self._settings.items()
        ]
        return f"Analyzer({', '.join(words)})"

    def _choose_core(self, is_complex: bool) -> Core:
        core = self._cores.get(is_complex)
        if core is None:
            output = self._fixed_settings.get("output")
            has_pairs = isinstance(output, bytes) and os.fsdecode(output) in PAIRED_OUTPUTS
            settings = {"channel_mode": b"separate" if has_pairs else b"mix"} | self._fixed_settings
            if is_complex and settings.setdefault("input", b"iq") == b"real":
                raise ValueError("The input is complex, but input=real is set.")
            core = self._cores[is_complex] = Core(self._sample_rate, settings)
        return core

    def _check_mixing(self, channel_axis: int | None) -> None:
        if self._has_pairs and channel_axis is None:
            raise ValueError(
                "Cross-spectra and coherence compare channels. Pass channel_axis to say which axis "
                "holds them."
            )
        if channel_axis is not None and self._channel_mode == "separate" and not self._has_pairs:
            raise ValueError(
                "channel_axis mixes the channels, but channel_mode=separate is set. "
                "Without channel_axis, each row is analysed on its own."
            )

    def _prepare(
        self, axes: Axes, is_complex: bool, has_lengths: bool, most_channels: int = MOST_CHANNELS
    ) -> Core:
        """Refuses input whose axes cannot be meant as they would be taken."""
        if self._channel_mode == "mix" and axes.channel_axis < 0 and axes.rows:
            raise ValueError(
                "channel_mode=mix is set, but no channel_axis says which axis holds the channels. "
                "Pass one, or leave channel_mode out to analyse each row on its own."
            )
        core = self._choose_core(is_complex)
        if not has_lengths and isinstance(axes.length, int):
            core.refuse_channels_as_samples(axes, most_channels)
        return core

    @overload
    def __call__(
        self,
        x: Any,
        *,
        axis: int | None = None,
        lengths: None = None,
        channel_axis: int | None = None,
    ) -> Any: ...
    @overload
    def __call__(
        self, x: Any, *, axis: int | None = None, lengths: Any, channel_axis: int | None = None
    ) -> tuple[Any, Any]: ...
    def __call__(
        self,
        x: Any,
        *,
        axis: int | None = None,
        lengths: Any = None,
        channel_axis: int | None = None,
    ) -> Any:
        """Analyses each row of `x`: `[..., samples]` gives `[..., frames, bins]`.

        With `clip_frames` the result is `[..., clips, frames, bins]`. It is of the input's library
        and on its device. On a GPU, the work joins the library's current stream, and the call does
        not wait for it. PyTorch and JAX can take the gradient with respect to `x`.

        Samples are read where they lie. Only these are copied first: bfloat16, a foreign byte
        order, unaligned or reversed samples, complex samples with gaps between them, and channels
        to mix that are neither interleaved nor each packed. JAX also copies what `axis` moves.

        Masked values are refused. So is a shape that looks like `[samples, channels]`, unless
        `channel_axis` says which axis holds the channels.

        Args:
            x: A NumPy, PyTorch, CuPy or JAX array. Integers are scaled so that their full scale
                is 1, and complex numbers are I/Q.
            axis: The axis of the samples, by default the last but for `channel_axis`. The other
                axes keep their order, in front of the frames.
            lengths: The samples of each row, if the rest is padding. Each row is then analysed as
                if it were alone, with zeros after its frames, and the result is `(y, frames)`.
                `frames` lies where `lengths` does. Checking `lengths` on a GPU waits for it.
            channel_axis: An axis of channels to mix. Cross-spectra and coherence pair them instead,
                and give `[..., pairs, frames, bins]`, as a transposed view.
        """
        if _needs_operator(x, lengths):
            from ._torch_operator import analyse, lend

            result = analyse(lend(self), x, lengths, channel_axis, axis)
            return put_pairs_first(result, self._pair_swap)
        library = find_library(x)
        if axis is not None:
            x, channel_axis = place_samples(library.move_axes, library.adopt(x), axis, channel_axis)
        result = self._analyse(library, x, lengths, channel_axis)
        result = library.track_analysis(self, x, lengths, channel_axis, result)
        return put_pairs_first(result, self._pair_swap)

    def _analyse(self, library: Library, x: Any, lengths: Any, channel_axis: int | None) -> Any:
        x = library.adopt(x)
        self._check_mixing(channel_axis)
        axes = Axes.of(x.shape, channel_axis)
        core = self._latest = self._prepare(axes, library.is_complex(x), lengths is not None)
        return library.analyse(core, x, axes, lengths)

    def inverse(self, z: Any, length: int | None = None) -> Any:
        """Turns spectra back into audio: `[..., frames, bins]` gives `[..., length]`, in float32.

        >>> analyzer = Analyzer(16000, output="complex", padding="reflect")
        >>> analyzer.inverse(analyzer(np.zeros((4, 16000), "float32")), 16000).shape
        (4, 16000)

        The result is of the input's library and on its device, as that of a call is, and PyTorch
        and JAX can take its gradient. Spectra are copied first unless they are packed complex64.
        For those of `torch.stft`, pass `z.mT`, which is packed.

        Args:
            z: Complex spectra, as this analyzer gives them with `output="complex"`.
            length: The samples of each row, at the analysis rate. Those that no frame reaches are
                zeros. The default is the fewest that give so many frames.
        """
        if _needs_operator(z):
            from ._torch_operator import invert, lend

            return invert(z, length, lend(self))
        library = find_library(z)
        return library.track_inverse(self, z, self._invert(library, z, length))

    def _invert(self, library: Library, z: Any, length: int | None) -> Any:
        z = library.adopt(z)
        core = self._latest = self._choose_core(is_complex=False)
        shape = z.shape
        core.check_spectra(shape, z.dtype, library.is_complex(z))
        if length is None:
            return library.invert(core, z, _engine.count_samples(core.handle, shape[-2]))
        return library.invert(core, z, read_length(length))

    def stream(self, *, axis: int | None = None, channel_axis: int | None = None) -> Stream:
        """Returns a stream, for audio that arrives piece by piece. Its axes are as in a call."""
        self._check_mixing(channel_axis)
        return Stream(self, axis, channel_axis)

    def inverse_stream(self) -> InverseStream:
        """Returns a stream that does what `inverse` does, for frames that arrive piece by piece."""
        return InverseStream(self._choose_core(is_complex=False))

    def count_frames(self, samples: int) -> int:
        """The frames that a row of so many samples gives."""
        if _is_recorded_size(samples):
            return self._count_for_size(samples, only_audio=False)
        return self._latest.count_frames(samples)

    def _count_for_size(self, length: Any, only_audio: bool) -> int:
        from ._torch_operator import count_for_size

        return cast(int, count_for_size(length, self._recipe, only_audio))

    def count_audio_frames(self, lengths: Any) -> Any:
        """The frames of each row that hold audio, and not the zeros of `pad_to_multiple`.

        >>> whisper = Analyzer(16000, preset="whisper", pad_to_multiple=480000)
        >>> whisper.count_audio_frames([8000, 161])
        array([50,  2])

        A model's attention mask is 1 for these. One length gives a number, a list gives a NumPy
        array, and an array gives one of its library, on its device.
        """
        if _needs_operator(lengths):
            from ._torch_operator import count_audio_frames

            return count_audio_frames(lengths, self._recipe)
        if _is_recorded_size(lengths):
            return self._count_for_size(lengths, only_audio=True)
        frames = find_library(lengths).count_frames(self._latest.count_audio_frames, lengths)
        return int(frames) if isinstance(lengths, int | np.integer) else frames

    def times(self, frames: int) -> NDArray[np.float64]:
        """The centre of the window of each of so many frames, in seconds from the first sample.

        >>> Analyzer(0.5, fft_size=4, hop_size=2).times(3)
        array([ 4.,  8., 12.])

        An average has the centre of a whole group of frames, or of its interval.
        """
        if not isinstance(frames, int | np.integer):
            raise TypeError(f"frames must be their number, such as y.shape[-2], not {frames!r}.")
        if frames < 0:
            raise ValueError(f"A row cannot have {frames} frames.")
        if self._latest.get("average") == "0":
            raise ValueError("With average=0 a frame stands for all the samples, and has no time.")
        times = np.empty(frames)
        _engine.get_times(self._latest.handle, times)
        return times

    @property
    def sample_rate(self) -> float:
        """The rate of the input, in Hz."""
        return self._sample_rate

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every setting, after the preset and the defaults."""
        given = {k: v for k, v in self._settings.items() if k in TABLES}
        tables = {k: _read_value(v) if isinstance(v, bytes) else v.copy() for k, v in given.items()}
        values = {name: _read_value(self._latest.get(name)) for name in KEYWORDS}
        return values | tables | {"channel_mode": self._channel_mode}

    @property
    def frequencies(self) -> NDArray[np.float64] | None:
        """Each bin's frequency or each band's centre, in Hz. None for MFCCs and a filterbank.

        For I/Q, set `input="iq"`, or read this after a call with complex input.
        """
        handle = self._latest.handle
        *_, bins, _ = self._latest.measure(0)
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


# The types count too, since True equals 1 but is refused where 1 is taken.
@functools.lru_cache(maxsize=16, typed=True)
def _find_by_values(sample_rate: float, /, **settings: Any) -> Analyzer:
    return Analyzer(sample_rate, **settings)


@functools.lru_cache(maxsize=16)
def _find_by_contents(recipe: str, files: tuple[bytes, ...]) -> Analyzer:
    analyzer = Analyzer._from_recipe(recipe)
    analyzer._latest.warn(stacklevel=4)
    return analyzer


def find_analyzer(sample_rate: float, settings: Mapping[str, Any]) -> Analyzer:
    """An array or a file may have changed since the last call, so its contents are compared."""
    rate = check_sample_rate(sample_rate)
    if TABLES.isdisjoint(settings) and all(isinstance(v, _PLAIN_TYPES) for v in settings.values()):
        return _find_by_values(rate, **settings)
    converted = convert_settings(settings)
    return _find_by_contents(write_recipe(rate, converted), read_table_files(converted))


@overload
def compute(
    x: Any,
    sample_rate: float,
    *,
    axis: int | None = None,
    lengths: None = None,
    channel_axis: int | None = None,
    **settings: Unpack[Settings],
) -> Any: ...
@overload
def compute(
    x: Any,
    sample_rate: float,
    *,
    axis: int | None = None,
    lengths: Any,
    channel_axis: int | None = None,
    **settings: Unpack[Settings],
) -> tuple[Any, Any]: ...
def compute(
    x: Any,
    sample_rate: float,
    *,
    axis: int | None = None,
    lengths: Any = None,
    channel_axis: int | None = None,
    **settings: Unpack[Settings],
) -> Any:
    """Does `Analyzer(sample_rate, **settings)(x, axis=..., lengths=..., channel_axis=...)`.

    >>> compute(np.zeros(16000, "float32"), 16000, preset="whisper").shape
    (100, 80)

    The latest analyzers are kept, so repeated calls cost little more than an analyzer's.
    """
    if _needs_operator(x) and sys.modules["torch"].compiler.is_dynamo_compiling():
        from ._torch_compile import find_recipe
        from ._torch_operator import analyse

        recipe, pair_swap = find_recipe(sample_rate, settings)
        return put_pairs_first(analyse(recipe, x, lengths, channel_axis, axis), pair_swap)
    return find_analyzer(sample_rate, settings)(
        x, axis=axis, lengths=lengths, channel_axis=channel_axis
    )
