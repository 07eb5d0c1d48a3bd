"""The package's calls as operators of PyTorch, which its tracers and transforms can see.

An operator takes no Python objects, so its analyzer goes as text: see `Analyzer._recipe`. Saved
programs hold the operators' names and arguments, so those must not change.
"""

import bisect
import functools
from typing import Any

import torch

from ._analyzer import Analyzer
from ._core import CLIPS_BINS_FRAMES, Axes, Core, check_lengths_shape
from ._engine import get_shape
from ._torch import LIBRARY, refuse_gradient


@functools.lru_cache(maxsize=64)
def _restore(recipe: str) -> Analyzer:
    return Analyzer._from_recipe(recipe)


def _make_no_frames() -> Any:
    """The second result of a call without lengths."""
    return torch.empty(0, dtype=torch.int64, device="cpu")


def _analyse(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> Any:
    result = _restore(recipe)._analyse(x, lengths, channel_axis)
    return (result, _make_no_frames()) if lengths is None else result


def _check_gradient(x: Any, *arguments: Any) -> Any:
    """As part of the operator, this also guards each later run of a recorded program."""
    refuse_gradient(x)
    with torch._C._AutoDispatchBelowAutograd():
        return _operator(x, *arguments)


def _count_frames(core: Core, length: Any) -> Any:
    """`Core.count_frames` as a formula, so that one compiled graph serves every length."""
    rate, hop, multiple, average = (
        int(core.get(name)) for name in ("rate", "hop_size", "pad_to_multiple", "average")
    )
    # A signal of n samples has (n + offset) // hop frames. The engine shows where that steps up.
    plain = Core(rate, core.settings | {"pad_to_multiple": b"0", "average": b"1"})
    start = int(core.get("fft_size")) + 2 * hop
    more = plain.count_frames(start) + 1
    step = start + bisect.bisect_left(range(start, start + hop + 1), more, key=plain.count_frames)
    offset = more * hop - step

    samples = (length * rate + core.sample_rate - 1) // core.sample_rate
    if multiple:
        samples = (samples + multiple - 1) // multiple * multiple
    frames = torch.sym_max((samples + offset) // hop, 0)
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


_library = torch.library.Library("gpuspectrogram", "DEF")
_library.define(
    "analyse(Tensor x, Tensor? lengths, str recipe, int? channel_axis) -> (Tensor, Tensor)",
    tags=torch.Tag.pt2_compliant_tag,
)
_library.define(
    "count_audio_frames(Tensor lengths, str recipe) -> Tensor", tags=torch.Tag.pt2_compliant_tag
)
_operator = torch.ops.gpuspectrogram.analyse.default
count_audio_frames = torch.ops.gpuspectrogram.count_audio_frames.default
# torch.compile must not trace into a kernel. Unlike its public twin, this does not load it yet.
_as_kernel = torch._disable_dynamo
for _device in "CPU", "CUDA":
    _library.impl(_operator, _as_kernel(_analyse), _device)
    _library.impl(count_audio_frames, _as_kernel(_count_audio_frames), _device)
_library.impl(_operator, _as_kernel(_check_gradient), "Autograd")
torch.library.register_fake(_operator, _describe, lib=_library)
torch.library.register_fake(count_audio_frames, _describe_counts, lib=_library)
torch.library.register_vmap(_operator, _analyse_batch, lib=_library)
torch.library.register_vmap(count_audio_frames, _count_batch, lib=_library)


def analyse(recipe: str, x: Any, lengths: Any, channel_axis: int | None) -> Any:
    if lengths is None:
        return _operator(x, None, recipe, channel_axis)[0]
    if isinstance(lengths, (list, tuple)) and any(torch.is_tensor(each) for each in lengths):
        # In a trace, sizes are tensors, of which torch.tensor would make constants.
        lengths = torch.stack([torch.as_tensor(each) for each in lengths])
    elif not isinstance(lengths, (torch.Tensor, torch.fx.Proxy)):
        lengths = torch.tensor(lengths, device="cpu")
    return _operator(x, lengths, recipe, channel_axis)
