"""PyTorch's tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from . import _torch_gradients
from ._core import SAMPLE_TYPES, choose_sample_type
from ._libraries import Library

# The private call takes a thirtieth of the public one's time, which shows with short clips.
_get_stream: Callable[[int], int] = getattr(
    torch._C,
    "_cuda_getCurrentRawStream",
    lambda device: torch.cuda.current_stream(device).cuda_stream,
)

_TYPES = {name: getattr(torch, name) for name in (*SAMPLE_TYPES, "int64")}
_LENGTH_TYPES = torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8
_BEFORE_DISPATCH = torch._C.DispatchKey.PreDispatch


class Torch(Library):
    track_analysis = staticmethod(_torch_gradients.track_analysis)
    track_inverse = staticmethod(_torch_gradients.track_inverse)
    move_axes = staticmethod(torch.movedim)

    def is_opaque(self, x: Any) -> bool:
        # The first is PyTorch's own test for a tensor whose memory a kernel must not read.
        return bool(
            torch._C._dispatch_isTensorSubclassLike(x)
            or torch._C._are_functorch_transforms_active()
            or torch._C._dispatch_tls_is_dispatch_key_included(_BEFORE_DISPATCH)
            or torch._C._is_tracing()
            or x.is_nested
        )

    def check_readable(self, value: Any, name: str) -> None:
        if not isinstance(value, torch.Tensor):
            return
        if _torch_gradients.wants_gradient(value):
            raise RuntimeError(
                f"{name} requires a gradient, but streams and settings have no gradients. Pass "
                f"{name}.detach()."
            )
        # torch.compile ends its graph where values are read, so those are plain by then.
        if not torch.compiler.is_dynamo_compiling() and self.is_opaque(value):
            raise RuntimeError(
                f"{name} must be a plain tensor, outside of any trace or transform. Those can "
                "hold only the calls of an Analyzer that was made before."
            )

    def adopt(self, x: Any) -> Any:
        if not (x.is_cuda or x.is_cpu):
            raise ValueError(f"The tensor is on {x.device}. Move it to the CPU or an NVIDIA GPU.")
        # DLPack cannot say that a view is conjugated or negated.
        return x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x

    def is_complex(self, x: Any) -> bool:
        return bool(x.is_complex())

    def shares_gpu(self, x: Any, lengths: Any) -> bool:
        is_there = x.is_cuda and isinstance(lengths, torch.Tensor) and lengths.device == x.device
        return bool(is_there and lengths.dtype in _LENGTH_TYPES)

    def spread(self, lengths: Any, rows: tuple[int, ...]) -> Any:
        if lengths.shape != rows:
            lengths = lengths.expand(rows)
        return lengths.long().contiguous()

    def export(self, x: Any) -> object:
        return to_dlpack(x)

    def find_device(self, x: Any) -> int:
        return int(x.get_device())

    def find_stream(self, x: Any) -> tuple[int, bool]:
        stream = _get_stream(x.get_device()) if x.is_cuda else 0
        # The default stream cannot be captured.
        return stream, stream != 0 and torch.cuda.is_current_stream_capturing()

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        # PyTorch reads the size more quickly from a keyword.
        return like.new_empty(size=shape, dtype=_TYPES[dtype])

    def make_room(self, like: Any, error: MemoryError, may_retry: bool) -> None:
        """Our tables and cuFFT's plans come straight from CUDA, but PyTorch's cache may hold all
        the memory. Programs that search for a batch size look for PyTorch's error and words."""
        if not (like.is_cuda or "GPU is out of memory" in str(error)):
            raise error
        if not may_retry or self.find_stream(like)[1]:
            raise torch.cuda.OutOfMemoryError(f"CUDA out of memory. {error}") from None
        torch.cuda.empty_cache()

    def pack(self, x: Any, channel_axis: int, dtype: str | None = None) -> Any:
        moved = x.detach() if channel_axis < 0 else x.detach().movedim(channel_axis, -1)
        dtype = dtype or choose_sample_type(str(x.dtype).removeprefix("torch."))
        return self.allocate(x, moved.shape, dtype).copy_(moved)

    def to_numpy(self, x: Any) -> Any:
        return self.pack(x, -1).cpu().numpy()

    def from_numpy(self, array: Any, like: Any) -> Any:
        tensor = torch.from_numpy(array)
        return tensor.to(like.device) if isinstance(like, torch.Tensor) else tensor


LIBRARY = Torch()
