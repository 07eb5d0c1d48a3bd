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
from torch._functorch.utils import enable_single_level_autograd_function
from torch._subclasses import FakeTensor

from . import _torch_gradients as gradients
from ._analyzer import Analyzer
from ._core import (
    Axes,
    Core,
    check_lengths,
    check_lengths_shape,
    place_samples,
    read_length,
    read_lengths,
)
from ._engine import count_samples, get_resampling_ratio
from ._torch import LIBRARY

if not hasattr(torch.library, "register_fake"):
    raise ImportError(f"gpuspectrogram needs PyTorch 2.4 or later, not {torch.__version__}.")

_SYMBOLS = torch.SymInt, torch.fx.Proxy
_lent: weakref.WeakValueDictionary[str, Analyzer] = weakref.WeakValueDictionary()
_rebuild = functools.lru_cache(maxsize=64)(Analyzer._from_recipe)


def lend(analyzer: Analyzer) -> str:
    """Returns the recipe, and lets the operator use this very analyzer, which so sees the call."""
    if not torch.compiler.is_compiling():
        _lent[analyzer._recipe] = analyzer
    return analyzer._recipe


def _restore(recipe: str) -> Analyzer:
    return _lent.get(recipe) or _rebuild(recipe)


def _make_no_frames(x: Any) -> Any:
    """The second result of a call without lengths."""
    return x.new_empty(0, dtype=torch.int64)


def _analyse(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> Any:
    y = _restore(recipe)._analyse(LIBRARY, x, lengths, channel_axis)
    return (y, _make_no_frames(x)) if lengths is None else (y[0], y[1].contiguous())


def _track_analysis(result: Any, x: Any, lengths: Any, recipe: str, axis: int | None) -> Any:
    if lengths is None:
        return gradients.track_analysis(_restore(recipe), x, None, axis, result[0]), result[1]
    return gradients.track_analysis(_restore(recipe), x, lengths, axis, result)


def _take_gradient(x: Any, lengths: Any, y_gradient: Any, recipe: str, axis: int | None) -> Any:
    gradient = gradients.compute_gradient(_restore(recipe), x, lengths, y_gradient, axis)
    # An operator must not return a view.
    return gradient if axis is None else gradient.clone(memory_format=torch.contiguous_format)


def _describe_gradient(x: Any, *_: Any) -> Any:
    return x.new_empty(x.shape, dtype=torch.float32)


def _track_gradient(
    result: Any, x: Any, lengths: Any, y_gradient: Any, recipe: str, axis: int | None
) -> Any:
    return gradients.track_gradient(_restore(recipe), x, lengths, y_gradient, axis, result)


def _invert(z: Any, length: int | None, recipe: str) -> Any:
    return _restore(recipe)._invert(LIBRARY, z, length)


def _describe_inverse(z: Any, length: Any, recipe: str) -> Any:
    core = _restore(recipe)._choose_core(is_complex=False)
    core.check_spectra(z.shape, z.dtype, z.is_complex())
    if length is None:
        # Each frame takes one more hop, but for the first few of a padded run.
        frames, hop, many = z.shape[-2], int(core.get("hop_size")), 1 << 24
        length = (frames - many) * hop + count_samples(core.handle, many)
        length = torch.sym_max(length, 1) * torch.sym_min(frames, 1)
    elif isinstance(length, int):
        read_length(length)
    return z.new_empty((*z.shape[:-2], length), dtype=torch.float32)


def _track_inverse(result: Any, z: Any, length: Any, recipe: str) -> Any:
    return gradients.track_inverse(_restore(recipe), z, result)


def _take_inverse_gradient(y_gradient: Any, frames: int, recipe: str) -> Any:
    return gradients.compute_inverse_gradient(_restore(recipe), y_gradient, frames)


def _describe_inverse_gradient(y_gradient: Any, frames: Any, recipe: str) -> Any:
    bins = _restore(recipe)._choose_core(is_complex=False).inverse_bins
    return y_gradient.new_empty((*y_gradient.shape[:-1], frames, bins), dtype=torch.complex64)


def _track_inverse_gradient(result: Any, y_gradient: Any, frames: Any, recipe: str) -> Any:
    return gradients.track_inverse_gradient(_restore(recipe), y_gradient, result)


def _run_and_track(operator: Any, track: Callable[..., Any], *arguments: Any) -> Any:
    """As part of the operator, this serves each later run of a recorded program too. Under
    torch.func it runs once for each transform, as it does for PyTorch's own operators."""
    with torch._C._AutoDispatchBelowAutograd():
        result = operator(*arguments)
    with enable_single_level_autograd_function():
        return track(result, *arguments)


def _count_frames(core: Core, length: Any, only_audio: bool = False) -> Any:
    """The counts of `Core` as a formula, so that one compiled graph serves every length."""
    if isinstance(length, int) or core.get("average_time") != "0":
        return (core.count_audio_frames if only_audio else core.count_frames)(int(length))
    hop, multiple, average = (
        int(core.get(name)) for name in ("hop_size", "pad_to_multiple", "average")
    )
    rate = float(core.get("rate"))
    start = int(core.get("fft_size")) + 2 * hop

    def find_offset(count: Callable[[Core, int], int], multiple: int) -> int:
        """For n samples, a count is (n + offset) // hop. The engine shows where that steps up."""
        plain = Core(rate, core.settings | {"pad_to_multiple": b"%d" % multiple, "average": b"1"})
        more, lengths = count(plain, start) + 1, range(start, start + hop + 1)
        return more * hop - start - bisect.bisect_left(lengths, more, key=lambda n: count(plain, n))

    up, down = get_resampling_ratio(core.handle)
    samples = (length * up + down - 1) // down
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
    channels = int(axes.channels) if core.has_pairs else 1
    if isinstance(axes.length, int) or core.has_clip_axis or core.get("average_time") != "0":
        row, dtype = core.describe(Axes((), int(axes.length), -1, channels))
    else:
        empty = core.measure(0, channels)
        row, dtype = core.describe_row((*empty[:3], _count_frames(core, axes.length), *empty[4:]))
    shape = axes.rows + row
    counts = _make_no_frames(x) if lengths is None else _describe_counts(lengths, recipe)
    if lengths is not None and not (lengths.is_meta or isinstance(lengths, FakeTensor)):
        # Only x is without values, so the counts must be true ones.
        check_lengths(read_lengths(lengths), axes)
        counts = LIBRARY.count_frames(core.count_frames, lengths)
    return x.new_empty(shape, dtype=getattr(torch, dtype)), counts


def _lead(info: Any, batch_axes: Any, *tensors: Any) -> list[Any]:
    """Under torch.vmap, the batch becomes the first axis of the rows."""

    def lead(tensor: Any, axis: int | None) -> Any:
        if axis is not None:
            return tensor.movedim(axis, 0)
        return None if tensor is None else tensor.expand(info.batch_size, *tensor.shape)

    return list(map(lead, tensors, batch_axes))


def _follow_channels(batch: Any, channel_axis: int | None) -> int | None:
    axes = Axes.of(batch.shape[1:], channel_axis)
    return None if channel_axis is None else axes.channel_axis + 1


def _analyse_batch(
    info: Any, batch_axes: Any, x: Any, lengths: Any, recipe: str, channel_axis: int | None
) -> Any:
    x, lengths = _lead(info, batch_axes, x, lengths)
    result = _operator(x, lengths, recipe, _follow_channels(x, channel_axis))
    return result, (0, None if lengths is None else 0)


def _take_batch_gradient(info: Any, batch_axes: Any, *arguments: Any) -> Any:
    *tensors, recipe, channel_axis = arguments
    x, lengths, y_gradient = _lead(info, batch_axes, *tensors)
    return take_gradient(x, lengths, y_gradient, recipe, _follow_channels(x, channel_axis)), 0


def _invert_batch(info: Any, batch_axes: Any, z: Any, length: Any, recipe: str) -> Any:
    (z,) = _lead(info, batch_axes, z)
    core = _restore(recipe)._choose_core(is_complex=False)
    core.check_spectra(z.shape[1:], z.dtype, z.is_complex())
    return invert(z, length, recipe), 0


def _take_batch_inverse_gradient(info: Any, batch_axes: Any, y_gradient: Any, *rest: Any) -> Any:
    return take_inverse_gradient(*_lead(info, batch_axes, y_gradient), *rest), 0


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


def _find_tags(*names: str) -> tuple[Any, ...]:
    """A PyTorch that lacks one of our tags behaves as if it were given."""
    return tuple(getattr(torch.Tag, name) for name in names if hasattr(torch.Tag, name))


def _define(
    signature: str,
    kernel: Any,
    describe: Any,
    batch: Any = None,
    track: Any = None,
    tags: tuple[str, ...] = (),
) -> None:
    """Any strides will do. If torch.compile had to copy complex numbers, it would fail on a GPU."""
    name = signature.partition("(")[0]
    _library.define(signature, tags=_find_tags("pt2_compliant_tag", "flexible_layout", *tags))
    for device in "CPU", "CUDA":
        _library.impl(name, _as_kernel(kernel), device)
    torch.library.register_fake(f"gpuspectrogram::{name}", describe, lib=_library)
    # PyTorch 2.4 takes no rule for vmap, and calls the operator for one row after the other.
    if batch and hasattr(torch.library, "register_vmap"):
        torch.library.register_vmap(f"gpuspectrogram::{name}", batch, lib=_library)
    if track:
        packet, _, overload = name.partition(".")
        operator = getattr(getattr(torch.ops.gpuspectrogram, packet), overload or "default")
        tracked = functools.partial(_run_and_track, operator, track)
        _library.impl(name, _as_kernel(tracked), "Autograd")


# If the package is imported anew, the operators of its first import still serve.
if not hasattr(torch.ops.gpuspectrogram, "analyse"):
    _library = torch.library.Library("gpuspectrogram", "DEF")
    for _overload, _tags in ("", ()), (".host_lengths", ("cudagraph_unsafe",)):
        _define(
            f"analyse{_overload}(Tensor x, Tensor? lengths, str recipe, int? channel_axis)"
            " -> (Tensor, Tensor)",
            _analyse,
            _describe,
            _analyse_batch,
            _track_analysis,
            _tags,
        )
        _define(
            f"take_gradient{_overload}(Tensor x, Tensor? lengths, Tensor y_gradient, str recipe,"
            " int? channel_axis) -> Tensor",
            _take_gradient,
            _describe_gradient,
            _take_batch_gradient,
            _track_gradient,
            _tags,
        )
    _define(
        "invert(Tensor z, SymInt? length, str recipe) -> Tensor",
        _invert,
        _describe_inverse,
        _invert_batch,
        _track_inverse,
    )
    # In torch.jit.trace a size is a tensor, of which the overload above would make a constant.
    _library.define("invert.traced(Tensor z, Tensor length, str recipe) -> Tensor")
    _library.impl(
        "invert.traced",
        lambda z, length, recipe: invert(z, read_length(length), recipe),
        "CompositeImplicitAutograd",
    )
    _define(
        "take_inverse_gradient(Tensor y_gradient, SymInt frames, str recipe) -> Tensor",
        _take_inverse_gradient,
        _describe_inverse_gradient,
        _take_batch_inverse_gradient,
        _track_inverse_gradient,
    )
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
_operators = torch.ops.gpuspectrogram
count_audio_frames = _operators.count_audio_frames.default
take_inverse_gradient = _operators.take_inverse_gradient.default


def _choose_overload(packet: Any, x: Any, lengths: Any) -> Any:
    """A CUDA graph would not read lengths on the host anew, so those go to an overload that
    torch.compile leaves out of its graphs."""
    apart = torch.is_tensor(x) and torch.is_tensor(lengths) and x.is_cuda and not lengths.is_cuda
    return packet.host_lengths if apart else packet.default


def _operator(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> Any:
    return _choose_overload(_operators.analyse, x, lengths)(x, lengths, recipe, channel_axis)


def take_gradient(x: Any, lengths: Any, *rest: Any) -> Any:
    return _choose_overload(_operators.take_gradient, x, lengths)(x, lengths, *rest)


def invert(z: Any, length: Any, recipe: str) -> Any:
    if torch.is_tensor(length) and torch.jit.is_tracing():
        return _operators.invert.traced(z, length, recipe)
    if not (length is None or type(length) is int or isinstance(length, _SYMBOLS)):
        length = read_length(length)
    return _operators.invert.default(z, length, recipe)


def count_for_size(length: Any, recipe: str, only_audio: bool) -> Any:
    """A recorded program follows sizes, so both numbers travel as those of empty tensors."""
    samples = torch.empty(length, 0, device="cpu")
    return torch.ops.gpuspectrogram.count_as_size(samples, recipe, only_audio).shape[0]


def analyse(
    recipe: str, x: Any, lengths: Any, channel_axis: int | None, axis: int | None = None
) -> Any:
    if axis is not None:
        x, channel_axis = place_samples(torch.movedim, x, axis, channel_axis)
    if lengths is None:
        return _operator(x, None, recipe, channel_axis)[0]
    if isinstance(lengths, (list, tuple)) and any(torch.is_tensor(each) for each in lengths):
        # In a trace, sizes are tensors, of which torch.tensor would make constants.
        lengths = torch.stack([torch.as_tensor(each) for each in lengths])
    elif not isinstance(lengths, (torch.Tensor, torch.fx.Proxy)):
        lengths = torch.tensor(lengths, device="cpu")
    return _operator(x, lengths, recipe, channel_axis)
