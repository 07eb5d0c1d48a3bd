"""Translates the arguments of `torch.stft` and `torch.istft`, which torchaudio's modules share."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ._torch_gradients import wants_gradient
from ._torch_tables import is_traced, is_worth_reading
from ._torch_windowed import analyse, analyse_with_unread_window, invert

_PADDINGS = {"reflect": "reflect", "constant": "zero"}
_REAL_TYPES = {
    torch.complex32: torch.float16,
    torch.complex64: torch.float32,
    torch.complex128: torch.float64,
}
_COMPLEX_TYPES = {real: both for both, real in _REAL_TYPES.items()}


def check_sizes(n_fft: int, hop_length: Any, win_length: Any, window: Any) -> tuple[int, int, int]:
    hop = n_fft // 4 if hop_length is None else hop_length
    span = n_fft if win_length is None else win_length
    if hop < 1 or not 0 < span <= n_fft:
        raise RuntimeError(
            f"hop_length={hop} and win_length={span} must be above 0, and win_length at most "
            f"n_fft={n_fft}."
        )
    if window is not None:
        if window.shape != (span,):
            raise RuntimeError(f"window has shape {tuple(window.shape)}, but win_length is {span}.")
        if window.is_complex():
            raise NotImplementedError("A complex window is not supported.")
    return n_fft, hop, span


def convert_result(y: Tensor, source: Tensor, window: Any = None) -> Tensor:
    """Gives a result in float32 the precision that PyTorch's own would have."""
    dtype = source.dtype if window is None else torch.promote_types(source.dtype, window.dtype)
    dtype = _REAL_TYPES.get(dtype, dtype)
    if dtype == torch.float32:
        return y
    return y.to(_COMPLEX_TYPES.get(dtype, y.dtype) if y.is_complex() else dtype)


def _pad_rows(x: Tensor, before: int, after: int, mode: str) -> Tensor:
    return pad(x.reshape(-1, 1, x.shape[-1]), (before, after), mode).reshape(*x.shape[:-1], -1)


def _check_samples(x: Tensor, n_fft: int, center: bool, pad_mode: str) -> None:
    if x.ndim == 0 or not (x.is_floating_point() or x.is_complex()):
        raise RuntimeError(f"The input must be rows of floats, not {x.dtype} with {x.ndim} axes.")
    least = n_fft if not center else n_fft // 2 + 1 if pad_mode == "reflect" else 1
    if x.shape[-1] < least:
        raise RuntimeError(
            f"The input has {x.shape[-1]} samples, but n_fft={n_fft} with center={center} and "
            f"pad_mode={pad_mode} needs {least}."
        )


def transform(
    x: Tensor,
    window: Any,
    sizes: tuple[int, int, int],
    center: bool,
    pad_mode: str,
    normalized: str,
    onesided: bool,
    output: str,
    *,
    reads_window: bool,
    bank: Any = None,
    log: str = "",
) -> Tensor:
    """Returns `[..., frames, bins]` in float32. `bank` and `log` need `reads_window`."""
    n_fft, is_complex = sizes[0], x.is_complex()
    _check_samples(x, n_fft, center, pad_mode)
    if onesided and is_complex:
        raise RuntimeError("Complex input has no one-sided spectrum. Pass onesided=False.")
    if center and reads_window and pad_mode in _PADDINGS:
        padding = _PADDINGS[pad_mode]
    else:
        x, padding = _pad_rows(x, n_fft // 2, n_fft // 2, pad_mode) if center else x, "none"
    if reads_window:
        words = f"padding={padding} output={output} normalized={normalized} {log}"
        y = analyse(x, window, bank, sizes, words)
    else:
        y = analyse_with_unread_window(x, window, sizes, output, normalized)
    if is_complex:
        return torch.fft.ifftshift(y, -1)
    return y if onesided else torch.cat([y, y[..., 1 : (n_fft + 1) // 2].flip(-1).conj()], -1)


def transform_back(
    z: Tensor,
    window: Any,
    sizes: tuple[int, int, int],
    center: bool,
    normalized: str,
    onesided: bool | None,
    length: int | None,
) -> Tensor:
    """Takes `[..., bins, frames]`."""
    n_fft, hop, _ = sizes
    if z.ndim < 2 or not z.is_complex():
        raise RuntimeError(f"The input must be complex spectra, not {z.dtype} with {z.ndim} axes.")
    if window is not None and wants_gradient(window):
        raise NotImplementedError("The inverse has no gradient for window. Pass window.detach().")
    bins, frames = z.shape[-2:]
    onesided = bool(bins != n_fft) if onesided is None else onesided
    if bins != (n_fft // 2 + 1 if onesided else n_fft) or frames == 0:
        raise RuntimeError(
            f"Spectra of {bins} bins and {frames} frames do not fit n_fft={n_fft} with "
            f"onesided={onesided}."
        )
    if length is None:
        length = hop * (frames - 1) + (n_fft % 2 if center else n_fft)
    spectra = z.mT if onesided else z.mT[..., : n_fft // 2 + 1]
    words = f"padding={'zero' if center else 'none'} output=complex normalized={normalized}"
    return convert_result(invert(spectra, length, window, sizes, words), z, window)


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """As `torch.stft`: `[..., samples]` gives `[..., bins, frames]`.

    It is quickest with a window that is kept from call to call, or that lies on the host.
    """
    sizes = check_sizes(n_fft, hop_length, win_length, window)
    is_complex = input.is_complex()
    if return_complex is None and not is_complex:
        raise RuntimeError("stft needs return_complex=True or False for real input.")
    if center and align_to_window is not None:
        raise RuntimeError("align_to_window needs center=False.")
    if align_to_window:
        input = _pad_rows(input, (n_fft - sizes[2]) // 2, (n_fft - sizes[2] + 1) // 2, pad_mode)
    reads_window = window is None or (
        not (is_traced(window) or wants_gradient(window)) and is_worth_reading(window)
    )
    y = transform(
        input,
        window,
        sizes,
        center,
        pad_mode,
        "frame_length" if normalized else "none",
        not is_complex if onesided is None else onesided,
        "complex",
        reads_window=reads_window,
    )
    z = convert_result(y, input, window).mT
    return z if return_complex or return_complex is None else torch.view_as_real(z)


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """As `torch.istft`: `[..., bins, frames]` gives `[..., samples]`.

    A sample at either end that no window covers is 0, where PyTorch raises an error.
    """
    if return_complex:
        raise NotImplementedError("return_complex=True is not supported: the inverse gives audio.")
    sizes = check_sizes(n_fft, hop_length, win_length, window)
    scale = "frame_length" if normalized else "none"
    return transform_back(input, window, sizes, center, scale, onesided, length)
