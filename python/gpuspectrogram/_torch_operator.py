"""The analysis as one of PyTorch's operators, for torch.compile and torch.export.

An operator takes no Python objects, so its analyzer goes as text: see `Analyzer._recipe`.
"""

import bisect
import functools
from typing import Any

import torch

from ._analyzer import Analyzer
from ._core import CLIPS_BINS_FRAMES, Axes, Core
from ._engine import get_shape
from ._torch import refuse_gradient


@functools.cache
def _restore(recipe: str) -> Analyzer:
    return Analyzer._from_recipe(recipe)


def _analyse(x: Any, lengths: Any, recipe: str, channel_axis: int | None) -> Any:
    analyzer = _restore(recipe)
    if lengths is None:
        return analyzer(x, channel_axis=channel_axis), torch.empty(
            0, dtype=torch.int64, device="cpu"
        )
    return analyzer(x, lengths=lengths, channel_axis=channel_axis)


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
    core = _restore(recipe)._choose_core(x.is_complex())
    axes = Axes.of(x.shape, channel_axis)
    if isinstance(axes.length, int) or core.has_clip_axis or core.get("average_time") != "0":
        row, dtype = core.describe(Axes((), int(axes.length), -1))
        shape = axes.rows + row
    else:
        dtype, order, _, _, _, bins, _ = get_shape(core.handle, 0)
        frames = _count_frames(core, axes.length)
        shape = axes.rows + ((bins, frames) if order == CLIPS_BINS_FRAMES else (frames, bins))
    counts = (
        torch.empty(0, dtype=torch.int64, device="cpu")
        if lengths is None
        else lengths.new_empty(lengths.shape, dtype=torch.int64)
    )
    return x.new_empty(shape, dtype=getattr(torch, dtype)), counts


_operator = torch.library.custom_op(
    "gpuspectrogram::analyse",
    _analyse,
    mutates_args=(),
    schema="(Tensor x, Tensor? lengths, str recipe, int? channel_axis) -> (Tensor, Tensor)",
)
_operator.register_fake(_describe)


def _make_recipe(sample_rate: int, settings: tuple[tuple[str, Any], ...]) -> str:
    return Analyzer(sample_rate, **dict(settings))._recipe


# The compiler runs this once, and keeps the result.
make_recipe = torch.compiler.assume_constant_result(_make_recipe)


def call(recipe: str, x: Any, lengths: Any, channel_axis: int | None) -> Any:
    refuse_gradient(x)
    if lengths is None:
        return _operator(x.detach(), None, recipe, channel_axis)[0]
    if not isinstance(lengths, torch.Tensor):
        lengths = torch.tensor(lengths, device="cpu")
    return _operator(x.detach(), lengths, recipe, channel_axis)
