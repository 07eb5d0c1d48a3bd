"""Joins the package's results to PyTorch's autograd.

A result is computed first, by the engine or by an operator, and one of the functions here then only
gives it its place in the graph. So plain calls and operators share them. The inverse and complex
output are linear, and have every derivative. All else has one gradient, and refuses any other.
"""

from typing import Any

import torch
from torch.autograd import forward_ad

from . import _engine
from ._analyzer import Analyzer, _needs_operator
from ._core import Axes, read_lengths
from ._libraries import find_library


def wants_gradient(x: Any) -> bool:
    return bool(x.requires_grad and torch.is_grad_enabled()) or (
        forward_ad._current_level >= 0 and forward_ad.unpack_dual(x).tangent is not None
    )


def _is_watched(gradient: Any, x: Any = None) -> bool:
    """Whether a step back is itself differentiated or traced, and so must be an operator."""
    return torch.is_grad_enabled() or forward_ad._current_level >= 0 or _needs_operator(gradient, x)


def _pack_gradient(gradient: Any) -> Any:
    """DLPack can tell neither of a conjugated or negated view, nor of zeros that take no memory."""
    if gradient.is_conj() or gradient.is_neg() or gradient._is_zerotensor():
        return find_library(gradient).pack(gradient, -1)
    return gradient.contiguous()


def compute_gradient(
    analyzer: Analyzer, x: Any, lengths: Any, y_gradient: Any, channel_axis: int | None
) -> Any:
    """Returns the gradient of plain samples, in float32. Autograd converts it to their type."""
    library, core = find_library(x), analyzer._choose_core(is_complex=False)
    x, axes, y_gradient = (
        library.adopt(x),
        Axes.of(x.shape, channel_axis),
        _pack_gradient(y_gradient),
    )
    each = None
    if lengths is not None and x.numel():
        owner, each, _ = library.place_lengths(x, axes, lengths)
        each = owner.export(each)
    axis = axes.channel_axis
    try:
        gradient = core.take_gradient(library, x, axes, each, y_gradient)
        is_planar = axis >= 0 and x.stride(axis) != 1
    except BufferError:
        moved = axes._replace(channel_axis=-1 if axis < 0 else x.ndim - 1)
        gradient = core.take_gradient(library, library.pack(x, axis), moved, each, y_gradient)
        is_planar = False
    if axis < 0:
        return gradient
    plane = (x.shape[axis], axes.length) if is_planar else (axes.length, x.shape[axis])
    return gradient.view(axes.rows + plane).movedim(-2 if is_planar else -1, axis)


def compute_inverse_gradient(analyzer: Analyzer, y_gradient: Any, frames: int) -> Any:
    core = analyzer._choose_core(is_complex=False)
    return core.take_inverse_gradient(find_library(y_gradient), _pack_gradient(y_gradient), frames)


def _take_gradient(ctx: Any, x: Any, lengths: Any, y_gradient: Any) -> Any:
    if not _is_watched(y_gradient, x):
        return compute_gradient(ctx.analyzer, x, lengths, y_gradient, ctx.channel_axis)
    from ._torch_operator import lend, take_gradient

    return take_gradient(x, lengths, y_gradient, lend(ctx.analyzer), ctx.channel_axis)


def _take_inverse_gradient(ctx: Any, y_gradient: Any) -> Any:
    if not _is_watched(y_gradient):
        return compute_inverse_gradient(ctx.analyzer, y_gradient, ctx.frames)
    from ._torch_operator import lend, take_inverse_gradient

    return take_inverse_gradient(y_gradient, ctx.frames, lend(ctx.analyzer))


def _analyse_change(ctx: Any, change: Any, lengths: Any) -> Any:
    result = ctx.analyzer(change, lengths=lengths, channel_axis=ctx.channel_axis)
    return result if lengths is None else result[0]


def _require_linear(ctx: Any, what: str) -> None:
    ctx.analyzer._choose_core(is_complex=False).require_linear(what)


def _keep_call(ctx: Any, x: Any, lengths: Any, call: tuple[Any, ...]) -> Any:
    """The result comes in a tuple, where autograd does not take it for an input."""
    result, ctx.analyzer, ctx.channel_axis = call
    ctx.save_for_backward(x, lengths)
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(x, lengths)
    return result


class Analysis(torch.autograd.Function):  # type: ignore[misc]
    forward = staticmethod(_keep_call)

    @staticmethod
    def backward(ctx: Any, y_gradient: Any) -> Any:
        x, lengths = ctx.saved_tensors
        return _take_gradient(ctx, x, lengths, y_gradient), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: Any) -> Any:
        _require_linear(ctx, "Forward-mode differentiation")
        return _analyse_change(ctx, tangent, ctx.saved_tensors[1])


class AnalysisGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, y_gradient: Any, x: Any, lengths: Any, call: tuple[Any, ...]) -> Any:
        return _keep_call(ctx, x, lengths, call)

    @staticmethod
    def backward(ctx: Any, change: Any) -> Any:
        _require_linear(ctx, "A second derivative")
        return _analyse_change(ctx, change, ctx.saved_tensors[1]), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: Any) -> Any:
        _require_linear(ctx, "A second derivative")
        x, lengths = ctx.saved_tensors
        return _take_gradient(ctx, x, lengths, tangent)


def _keep_sizes(ctx: Any, source: Any, call: tuple[Any, ...]) -> Any:
    result, ctx.analyzer, ctx.frames, ctx.length = call
    return result


def _invert_change(ctx: Any, change: Any) -> Any:
    return ctx.analyzer.inverse(change, ctx.length)


class Inverse(torch.autograd.Function):  # type: ignore[misc]
    forward = staticmethod(_keep_sizes)
    backward = staticmethod(lambda ctx, gradient: (_take_inverse_gradient(ctx, gradient), None))
    jvp = staticmethod(lambda ctx, tangent, _: _invert_change(ctx, tangent))


class InverseGradient(torch.autograd.Function):  # type: ignore[misc]
    forward = staticmethod(_keep_sizes)
    backward = staticmethod(lambda ctx, change: (_invert_change(ctx, change), None))
    jvp = staticmethod(lambda ctx, tangent, _: _take_inverse_gradient(ctx, tangent))


# `Function.apply` first hands the call to torch.func's transforms, and takes as long as all the
# rest. Those transforms have been through our operators already, so we call the one beneath it.
_join_analysis, _join_gradient, _join_inverse, _join_inverse_gradient = (
    super(torch.autograd.Function, function).apply
    for function in (Analysis, AnalysisGradient, Inverse, InverseGradient)
)


def track_analysis(
    analyzer: Analyzer, x: Any, lengths: Any, channel_axis: int | None, result: Any
) -> Any:
    if not wants_gradient(x):
        return result
    _engine.check_gradient(analyzer._choose_core(x.is_complex()).handle)
    if lengths is None:
        return _join_analysis(x, None, (result, analyzer, channel_axis))
    if not isinstance(lengths, torch.Tensor):
        # This is a copy, since nothing would notice a later change of a list or an array.
        lengths = torch.from_numpy(read_lengths(lengths).astype("int64"))
    return _join_analysis(x, lengths, (result[0], analyzer, channel_axis)), result[1]


def track_gradient(
    analyzer: Analyzer, x: Any, lengths: Any, y_gradient: Any, channel_axis: int | None, result: Any
) -> Any:
    if not (wants_gradient(y_gradient) or wants_gradient(x)):
        return result
    return _join_gradient(y_gradient, x, lengths, (result, analyzer, channel_axis))


def track_inverse(analyzer: Analyzer, z: Any, y: Any) -> Any:
    return _join_inverse(z, (y, analyzer, z.shape[-2], y.shape[-1])) if wants_gradient(z) else y


def track_inverse_gradient(analyzer: Analyzer, y_gradient: Any, result: Any) -> Any:
    if not wants_gradient(y_gradient):
        return result
    call = result, analyzer, result.shape[-2], y_gradient.shape[-1]
    return _join_inverse_gradient(y_gradient, call)
