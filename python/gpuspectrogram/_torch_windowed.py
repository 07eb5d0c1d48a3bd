"""The analysis and the inverse, for a window and a filterbank that are PyTorch's tensors.

`sizes` are those of the transform, the hop and the window. `words` are further settings as text,
such as "padding=reflect output=power", and `normalized=` with one of torchaudio's words or none.
A filterbank is `[bins, bands]`.

In a trace the tables go to operators, which read them each time they run. Saved programs hold the
operators' names and arguments, so those must not change.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.functional import pad

from ._analyzer import Analyzer, compute
from ._core import Axes
from ._torch import LIBRARY
from ._torch_gradients import compute_gradient, compute_inverse_gradient
from ._torch_tables import is_traced, read_table

# No setting that is used here depends on the rate.
_RATE = 16000


def choose_backend(x: Tensor) -> dict[str, Any]:
    """A tensor on the host stays there, and gets as many threads as PyTorch would give it."""
    if x.is_cuda:
        return {}
    # The compiler cannot trace the question.
    threads = 0 if torch.compiler.is_dynamo_compiling() else torch.get_num_threads()
    return {"backend": "cpu", "threads": threads}


@functools.lru_cache(maxsize=128)
def _make_analyzer(
    window: bytes | None, bank: bytes | None, sizes: tuple[int, ...], words: str, **running: Any
) -> Analyzer:
    size, hop, span = sizes
    settings: dict[str, Any] = dict(word.split("=") for word in words.split())
    values = np.ones(span) if window is None else np.frombuffer(window, np.float32).astype(float)
    energies = {"none": 1, "frame_length": size, "window": float(values @ values)}
    energy = energies[settings.pop("normalized")]
    if bank is not None:
        settings["filterbank"] = np.frombuffer(bank, np.float32).reshape(size // 2 + 1, -1).T
    settings |= {"fft_size": size, "hop_size": hop, "window_values": values}
    return Analyzer(_RATE, input_gain=(energy or 1) ** -0.5, **settings, **running)


def _find_analyzer(x: Tensor, window: Any, bank: Any, sizes: Sequence[int], words: str) -> Analyzer:
    window = None if window is None else read_table(window)
    bank = None if bank is None else read_table(bank)
    return _make_analyzer(window, bank, tuple(sizes), words, **choose_backend(x))


def _refuse_tangents() -> None:
    """PyTorch would take an operator's derivative for zero."""
    if forward_ad._current_level >= 0:
        raise NotImplementedError("Forward-mode differentiation needs a window that is not traced.")


def _operator(name: str) -> Any:
    # A CUDA graph would keep the tables, so torch.compile must leave these out of its graphs.
    tag = getattr(torch.Tag, "cudagraph_unsafe", None)
    tags = {"tags": (tag,)} if tag else {}
    return torch.library.custom_op(f"gpuspectrogram::{name}", mutates_args=(), **tags)


@_operator("analyse_windowed")  # type: ignore[untyped-decorator]
def _analyse(
    x: Tensor, window: Tensor | None, bank: Tensor | None, sizes: Sequence[int], words: str
) -> Tensor:
    _refuse_tangents()
    analyzer = _find_analyzer(x, window, bank, sizes, words)
    core = analyzer._choose_core(x.is_complex())
    return LIBRARY.analyse(core, LIBRARY.adopt(x), Axes.of(x.shape, None), None)


def _describe_analysis(x: Tensor, window: Any, bank: Any, sizes: Sequence[int], words: str) -> Any:
    size, hop, _ = sizes
    padded = x.shape[-1] + (0 if "padding=none" in words else size // 2 * 2)
    bins = size if x.is_complex() else size // 2 + 1
    shape = *x.shape[:-1], 1 + (padded - size) // hop, bins if bank is None else bank.shape[1]
    return x.new_empty(shape, dtype=torch.complex64 if "output=complex" in words else torch.float32)


@_operator("take_windowed_gradient")  # type: ignore[untyped-decorator]
def _take_gradient(
    y_gradient: Tensor,
    x: Tensor,
    window: Tensor | None,
    bank: Tensor | None,
    sizes: Sequence[int],
    words: str,
) -> Tensor:
    analyzer = _find_analyzer(x, window, bank, sizes, words)
    return compute_gradient(analyzer, x, None, y_gradient, None)


def _keep_analysis(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    if inputs[0].is_complex():
        raise NotImplementedError("There is no gradient for complex samples.")
    ctx.save_for_backward(*inputs[:3])
    ctx.settings = inputs[3:]


def _step_back(ctx: Any, y_gradient: Tensor) -> tuple[Any, ...]:
    return _take_gradient(y_gradient, *ctx.saved_tensors, *ctx.settings), *[None] * 4


# torch.jit.trace would make a constant of a length, so it travels as the size of an empty tensor.
@_operator("invert_windowed")  # type: ignore[untyped-decorator]
def _invert(
    z: Tensor, samples: Tensor, window: Tensor | None, sizes: Sequence[int], words: str
) -> Tensor:
    _refuse_tangents()
    return _find_analyzer(z, window, None, sizes, words)._invert(LIBRARY, z, len(samples))


@_operator("take_windowed_inverse_gradient")  # type: ignore[untyped-decorator]
def _take_inverse_gradient(
    y_gradient: Tensor, window: Tensor | None, frames: int, sizes: Sequence[int], words: str
) -> Tensor:
    analyzer = _find_analyzer(y_gradient, window, None, sizes, words)
    return compute_inverse_gradient(analyzer, y_gradient, frames)


def _describe_inverse_gradient(y: Tensor, window: Any, frames: int, sizes: Any, words: str) -> Any:
    return y.new_empty((*y.shape[:-1], frames, sizes[0] // 2 + 1), dtype=torch.complex64)


def _keep_inverse(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[2])
    ctx.settings = inputs[0].shape[-2], *inputs[3:]


def _step_back_through_inverse(ctx: Any, y_gradient: Tensor) -> tuple[Any, ...]:
    return _take_inverse_gradient(y_gradient, *ctx.saved_tensors, *ctx.settings), *[None] * 4


_analyse.register_fake(_describe_analysis)
_analyse.register_autograd(_step_back, setup_context=_keep_analysis)
_take_gradient.register_fake(lambda _, x, *rest: x.new_empty(x.shape, dtype=torch.float32))
_invert.register_fake(
    lambda z, samples, *rest: z.new_empty((*z.shape[:-2], samples.shape[0]), dtype=torch.float32)
)
_invert.register_autograd(_step_back_through_inverse, setup_context=_keep_inverse)
_take_inverse_gradient.register_fake(_describe_inverse_gradient)


def analyse(x: Tensor, window: Any, bank: Any, sizes: tuple[int, ...], words: str) -> Tensor:
    if is_traced(window) or (bank is not None and is_traced(bank)):
        return _analyse(x, window, bank, sizes, words)
    analyzer = _find_analyzer(x, window, bank, sizes, words)
    # An analyzer would take many rows that are shorter than its window for channels.
    return analyzer(x) if x.shape[-1] >= sizes[2] else analyzer(x.unsqueeze(-2)).squeeze(-3)


def invert(z: Tensor, length: int, window: Any, sizes: tuple[int, ...], words: str) -> Tensor:
    if is_traced(window):
        return _invert(z, z.new_empty((length, 0), dtype=torch.uint8), window, sizes, words)
    return _find_analyzer(z, window, None, sizes, words).inverse(z, length)


def analyse_with_unread_window(
    x: Tensor, window: Tensor, sizes: tuple[int, ...], output: str, normalized: str
) -> Tensor:
    """PyTorch multiplies the frames of `x` by the window, and so gives that its gradient too."""
    size, hop, span = sizes
    if normalized != "none":
        window = window / (window.norm() if normalized == "window" else size**0.5)
    window = pad(window.to(x.device, torch.float32), ((size - span) // 2, (size - span + 1) // 2))
    frames = (x.unfold(-1, size, hop) * window).flatten(-2)
    settings: dict[str, Any] = {"fft_size": size, "hop_size": size, "output": output}
    return compute(frames, _RATE, window="rectangular", **settings, **choose_backend(x))
