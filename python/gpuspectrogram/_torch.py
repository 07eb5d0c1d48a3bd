"""PyTorch's tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from ._core import SAMPLE_TYPES, choose_sample_type
from ._libraries import Library

# The private call takes a thirtieth of the public one's time, which shows with short clips.
_get_stream: Callable[[int], int] = getattr(
    torch._C,
    "_cuda_getCurrentRawStream",
    lambda device: torch.cuda.current_stream(device).cuda_stream,
)

_TYPES = {name: getattr(torch, name) for name in (*SAMPLE_TYPES, "float16")}


def refuse_gradient(x: Any) -> None:
    if x.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            "gpuspectrogram computes no gradients, but the input requires one. "
            "Pass x.detach(), or call it under torch.no_grad()."
        )


class Torch(Library):
    def adopt(self, x: Any) -> Any:
        if x.requires_grad:
            refuse_gradient(x)
            x = x.detach()
        if not (x.is_cuda or x.is_cpu):
            raise ValueError(f"The tensor is on {x.device}. Move it to the CPU or an NVIDIA GPU.")
        # DLPack cannot say that a view is conjugated or negated.
        return x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x

    def is_complex(self, x: Any) -> bool:
        return bool(x.is_complex())

    def export(self, x: Any) -> object:
        return to_dlpack(x)

    def find_stream(self, x: Any) -> tuple[int, bool]:
        stream = _get_stream(x.get_device()) if x.is_cuda else 0
        # The default stream cannot be captured.
        return stream, stream != 0 and torch.cuda.is_current_stream_capturing()

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: str, zeroed: bool) -> Any:
        return (like.new_zeros if zeroed else like.new_empty)(shape, dtype=_TYPES[dtype])

    def pack(self, x: Any, channel_axis: int) -> Any:
        moved = x if channel_axis < 0 else x.movedim(channel_axis, -1)
        dtype = choose_sample_type(str(x.dtype).removeprefix("torch."))
        return self.allocate(x, moved.shape, dtype, False).copy_(moved)

    def to_numpy(self, x: Any) -> Any:
        return self.pack(x, -1).cpu().numpy()

    def from_numpy(self, array: Any, like: Any) -> Any:
        tensor = torch.from_numpy(array)
        return tensor.to(like.device) if isinstance(like, torch.Tensor) else tensor


LIBRARY = Torch()
