"""The package's calls as operators of PyTorch, which its tracers and transforms can see.

An operator takes no Python objects, so its analyzer goes as text: see `Analyzer._recipe`. Saved
programs hold the operators' names and arguments, so those must not change.
"""

import bisect
import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses import FakeTensor

from ._analyzer import Analyzer
from ._core import CLIPS_BINS_FRAMES, Axes, Core, check_lengths, check_lengths_shape, read_lengths
from ._engine import get_shape
from ._torch import LIBRARY, refuse_gradient

if not hasattr(torch.library, "register_fake"):
    raise ImportError(f"gpuspectrogram needs PyTorch 2.4 or later, not {torch.__version__}.")

_lent: weakref.WeakValueDictionary[str, Analyzer] = weakref.WeakValueDictionary()
_rebuild = functools.lru_cache(maxsize=64)(Analyzer._from_recipe)


def lend(analyzer: Analyzer) -> str:
    """Returns the recipe, and lets the operator use this very analyzer, which so sees the call."""
    if not torch.compiler.is_compiling():
        _lent[analyzer._recipe] = analyzer
    return analyzer._recipe


def _restore(recipe: str) -> Analyzer:
    return _lent.get(recipe) or _rebuild(recipe)


def _make_no_frames() -> Any:
    """The second result of a call without lengths."""
    return torch.empty(0, dtype=torch.int64, device="cpu")


def _analyse(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> Any:
    result = _restore(recipe)._analyse(x, lengths, channel_axis)
    return (result, _make_no_frames()) if lengths is None else (result[0], result[1].contiguous())


def _check_gradient(overload: str, x: Any, *arguments: Any) -> Any:
    """As part of the operator, this also guards each later run of a recorded program."""
    refuse_gradient(x)
    with torch._C._AutoDispatchBelowAutograd():
        return getattr(torch.ops.gpuspectrogram.analyse, overload)(x, *arguments)


def _count_frames(core: Core, length: Any, only_audio: bool = False) -> Any:
    """The counts of `Core` as a formula, so that one compiled graph serves every length."""
    if isinstance(length, int) or core.get("average_time") != "0":
        return (core.count_audio_frames if only_audio else core.count_frames)(int(length))
    rate, hop, multiple, average = (
        int(core.get(name)) for name in ("rate", "hop_size", "pad_to_multiple", "average")
    )
    start = int(core.get("fft_size")) + 2 * hop

    def find_offset(count: Callable[[Core, int], int], multiple: int) -> int:
        """For n samples, a count is (n + offset) // hop. The engine shows where that steps up."""
        plain = Core(rate, core.settings | {"pad_to_multiple": b"%d" % multiple, "average": b"1"})
        more, lengths = count(plain, start) + 1, range(start, start + hop + 1)
        return more * hop - start - bisect.bisect_left(lengths, more, key=lambda n: count(plain, n))

    samples = (length * rate + core.sample_rate - 1) // core.sample_rate
    padded = (samples + multiple - 1) // multiple * multiple if multiple else samples
    frames = torch.sym_max((padded + find_offset(Core.count_frames, 0)) // hop, 0)
    if only_audio and multiple:
        audio = torch.sym_max((samples + find_offset(Core.count_audio_frames, 3 * start)) // hop, 1)
        # If no zeros were added, every frame counts.
        has_zeros = torch.sym_min(padded - samples, 1)
        frames = torch.sym_min(frames, audio + (1 - has_zeros) * frames)
    return (frames + average - 1) // average if average else torch.sym_min(frames, 1)


def _describe(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> tuple[Any, Any]:
    analyzer, axes = _restore(recipe), Axes.of(x.shape, channel_axis)
    analyzer._check_mixing(channel_axis)
    core = analyzer._prepare(axes, x.is_complex(), lengths is not None)
    if lengths is not None:
        check_lengths_shape(tuple(lengths.shape), axes)
        if lengths.device.type == "meta" != x.device.type:
            raise ValueError("lengths is on the meta device, so it has no values, but x is not.")
    if isinstance(axes.length, int) or core.has_clip_axis or core.get("average_time") != "0":
        row, dtype = core.describe(Axes((), int(axes.length), -1))
        shape = axes.rows + row
    else:
        dtype, order, _, _, _, bins, _ = get_shape(core.handle, 0)
        frames = _count_frames(core, axes.length)
        shape = axes.rows + ((bins, frames) if order == CLIPS_BINS_FRAMES else (frames, bins))
    counts = _make_no_frames() if lengths is None else _describe_counts(lengths, recipe)
    if lengths is not None and not (lengths.is_meta or isinstance(lengths, FakeTensor)):
        # Only x is without values, so the counts must be true ones.
        check_lengths(read_lengths(lengths), axes)
        counts = LIBRARY.count_frames(core.count_frames, lengths)
    return x.new_empty(shape, dtype=getattr(torch, dtype)), counts


def _analyse_batch(
    info: Any, batch_axes: Any, x: Any, lengths: Any, recipe: str, channel_axis: int | None
) -> Any:
    """Under torch.vmap, the batch becomes the first axis of the rows."""

    def lead(tensor: Any, axis: int | None) -> Any:
        return (
            tensor.expand(info.batch_size, *tensor.shape)
            if axis is None
            else tensor.movedim(axis, 0)
        )

    # In PyTorch 2.5, the operator would not notice a gradient from here.
    refuse_gradient(x)
    x = lead(x, batch_axes[0])
    axes = Axes.of(x.shape[1:], channel_axis)
    if channel_axis is not None:
        channel_axis = axes.channel_axis + 1
    if lengths is None:
        return _operator(x, None, recipe, channel_axis), (0, None)
    return _operator(x, lead(lengths, batch_axes[1]), recipe, channel_axis), (0, 0)


def _count_audio_frames(lengths: Any, recipe: str) -> Any:
    return LIBRARY.count_frames(_restore(recipe)._latest.count_audio_frames, lengths)


def _count_batch(info: Any, batch_axes: Any, lengths: Any, recipe: str) -> Any:
    return count_audio_frames(lengths, recipe), batch_axes[0]


def _describe_counts(lengths: Any, recipe: str) -> Any:
    return lengths.new_empty(lengths.shape, dtype=torch.int64)


def _count_as_size(samples: Any, recipe: str, only_audio: bool) -> Any:
    return samples.new_empty(
        _count_frames(_restore(recipe)._latest, samples.shape[0], only_audio), 0
    )


def _as_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compile must not trace into a kernel. It takes seconds to load, so we never do that."""
    hidden = torch._disable_dynamo(function)

    def kernel(*arguments: Any) -> Any:
        return (hidden if "torch._dynamo" in sys.modules else function)(*arguments)

    return kernel


def _define(
    signature: str, kernel: Any, describe: Any, batch: Any = None, tags: tuple[Any, ...] = ()
) -> None:
    name = signature.partition("(")[0]
    _library.define(signature, tags=(torch.Tag.pt2_compliant_tag, *tags))
    for device in "CPU", "CUDA":
        _library.impl(name, _as_kernel(kernel), device)
    torch.library.register_fake(f"gpuspectrogram::{name}", describe, lib=_library)
    # PyTorch 2.4 takes no rule for vmap, and calls the operator for one row after the other.
    if batch and hasattr(torch.library, "register_vmap"):
        torch.library.register_vmap(f"gpuspectrogram::{name}", batch, lib=_library)


# If the package is imported anew, the operators of its first import still serve.
if not hasattr(torch.ops.gpuspectrogram, "analyse"):
    _library = torch.library.Library("gpuspectrogram", "DEF")
    # Before PyTorch had this tag, any tensor on the host kept a whole program out of CUDA graphs.
    _no_graph = (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()
    _schema = "(Tensor x, Tensor? lengths, str recipe, int? channel_axis) -> (Tensor, Tensor)"
    for _name, _tags in ("analyse", ()), ("analyse.host_lengths", _no_graph):
        _define(
            _name + _schema,
            _analyse,
            _describe,
            _analyse_batch,
            _tags,
        )
        _guard = functools.partial(_check_gradient, _name.partition(".")[2] or "default")
        _library.impl(_name, _as_kernel(_guard), "Autograd")
    _define(
        "count_audio_frames(Tensor lengths, str recipe) -> Tensor",
        _count_audio_frames,
        _describe_counts,
        _count_batch,
    )
    _define(
        "count_as_size(Tensor samples, str recipe, bool only_audio) -> Tensor",
        _count_as_size,
        _count_as_size,
    )
_on_one_device = torch.ops.gpuspectrogram.analyse.default
_with_host_lengths = torch.ops.gpuspectrogram.analyse.host_lengths
count_audio_frames = torch.ops.gpuspectrogram.count_audio_frames.default


def _operator(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> Any:
    """A CUDA graph would not read lengths on the host anew, so those go to an overload that
    torch.compile leaves out of its graphs."""
    apart = torch.is_tensor(x) and torch.is_tensor(lengths) and x.is_cuda and not lengths.is_cuda
    return (_with_host_lengths if apart else _on_one_device)(x, lengths, recipe, channel_axis)


def count_for_size(length: Any, recipe: str, only_audio: bool) -> Any:
    """A recorded program follows sizes, so both numbers travel as those of empty tensors."""
    samples = torch.empty(length, 0, device="cpu")
    return torch.ops.gpuspectrogram.count_as_size(samples, recipe, only_audio).shape[0]


def analyse(recipe: str, x: Any, lengths: Any, channel_axis: int | None) -> Any:
    if lengths is None:
        return _operator(x, None, recipe, channel_axis)[0]
    if isinstance(lengths, (list, tuple)) and any(torch.is_tensor(each) for each in lengths):
        # In a trace, sizes are tensors, of which torch.tensor would make constants.
        lengths = torch.stack([torch.as_tensor(each) for each in lengths])
    elif not isinstance(lengths, (torch.Tensor, torch.fx.Proxy)):
        lengths = torch.tensor(lengths, device="cpu")
    return _operator(x, lengths, recipe, channel_axis)
