"""Reads windows and filterbanks out of PyTorch's tensors, and notices when they change.

An analyzer takes its tables from the host, so reading one from a GPU waits for that GPU. We do it
once, and then mark the tensor's storage as copy-on-write. PyTorch takes that mark off before any
write, and copies nothing, since no other storage shares the memory. A tensor's version would not
do: it misses writes through `.data`, and tensors that are made in inference mode have none.
"""

import contextlib
import threading
import weakref
from dataclasses import dataclass
from typing import Any

import torch

from ._torch import LIBRARY
from ._torch_gradients import wants_gradient

# A window that serves this many calls unchanged is taken to be one that the program keeps.
_USES_WHEN_KEPT = 8


@dataclass(slots=True, eq=False)
class _Reading:
    values: bytes | None = None
    copy: Any = None  # on the tensor's device
    uses: int = 0


_on_host: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()
_on_gpu: weakref.WeakKeyDictionary[Any, dict[object, _Reading]] = weakref.WeakKeyDictionary()
_latest_by_size: dict[object, _Reading] = {}
_captured: set[_Reading] = set()
_marking = threading.Lock()


def _unwrap(table: Any) -> Any:
    """torch.func wraps each tensor that is made inside a function that it differentiates."""
    while torch._C._functorch.is_gradtrackingtensor(table) and not wants_gradient(table):
        table = torch._C._functorch.get_unwrapped(table)
    return table


def is_traced(table: Any) -> bool:
    """Whether the tensor has no values yet, or may have others when a recorded program runs."""
    if torch.compiler.is_compiling():
        return True
    if table is None:
        return False
    if torch._C._are_functorch_transforms_active():
        return bool(torch._C._dispatch_isTensorSubclassLike(_unwrap(table)))
    return LIBRARY.is_opaque(table)


def _is_on_host(table: Any) -> bool:
    return bool(table.is_cpu)


def _is_capturing(table: Any) -> bool:
    return LIBRARY.find_stream(table)[1]


def _fetch(table: Any) -> bytes:
    with torch._C._DisableFuncTorch():
        return bytes(table.float().numpy(force=True).tobytes())


def _find_reading(table: Any) -> _Reading:
    storage = table.untyped_storage()
    views = _on_gpu.get(storage)
    if views is None or not torch._C._is_cow_tensor(table):
        views = _on_gpu[storage] = {}
        # Memory that another library owns cannot be marked, and so always counts as changed.
        with _marking, torch._C._DisableFuncTorch(), contextlib.suppress(RuntimeError):
            torch._lazy_clone(table.detach())
    view = table.storage_offset(), table.shape, table.stride(), table.dtype
    return views.get(view) or views.setdefault(view, _Reading())


def is_worth_reading(window: Any) -> bool:
    """Whether to read a window that could also be applied where it lies, if more slowly.

    A program that builds its window for each call must not wait in each. So if the last window of
    this size was not kept, we read the next only once it has shown that it is.
    """
    if _is_on_host(window):
        return True
    reading = _find_reading(_unwrap(window))
    reading.uses += 1
    if reading.values is not None:
        return True
    size = window.shape, window.device
    latest = _latest_by_size.get(size)
    if _is_capturing(window) or (latest and max(latest.uses, reading.uses) < _USES_WHEN_KEPT):
        return False
    _latest_by_size[size] = reading
    return True


def read_table(table: Any) -> bytes:
    """The values in float32. While they are the same, so is the object, which knows its hash."""
    table = _unwrap(table)
    if _is_on_host(table):
        values, storage = _fetch(table), table.untyped_storage()
        if (known := _on_host.get(storage)) == values:
            return known
        _on_host[storage] = values
        return values
    reading, is_capturing = _find_reading(table), _is_capturing(table)
    if reading.values is None:
        if is_capturing:
            raise RuntimeError(
                "A window or a filterbank cannot be read while a CUDA graph is captured. Make it "
                "before the capture, and call with it once."
            )
        with torch._C._DisableFuncTorch():
            reading.copy = table.detach().clone()
        reading.values = _fetch(reading.copy)
    elif is_capturing:
        _captured.add(reading)
        torch._assert_async(
            (table == reading.copy).all(),
            "A window or a filterbank has changed since its CUDA graph was captured.",
        )
    return reading.values
