"""JAX's arrays.

JAX lends its stream and its memory only to the operations of a compiled program. So the analysis is
one such operation, a buffer callback, which also works inside the user's own `jax.jit`.
"""

import functools
import math
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from . import _engine
from ._core import Axes, Core, choose_sample_type
from ._libraries import Library

_HOST = -1

# Room to align the workspace in, since XLA promises less.
_ALIGNMENT = 256


def _find_device(x: Any) -> int:
    """The number of the CUDA device. A traced array is taken to be on the default one."""
    if isinstance(x, jax.core.Tracer):
        device = jax.config.jax_default_device or jax.local_devices()[0]
        device = jax.local_devices(backend=device)[0] if isinstance(device, str) else device
    else:
        device = min(x.devices(), key=lambda candidate: candidate.id)
    return int(device.local_hardware_id) if device.platform == "gpu" else _HOST


def _count_workspace(core: Core, x: Any, axes: Axes, lengths: list[int] | None, device: int) -> int:
    if device == _HOST:
        return 0
    is_complex = x.dtype.kind == "c"
    sample_type = np.finfo(x.dtype).dtype.name if is_complex else x.dtype.name
    channels = (1 if axes.channel_axis < 0 else x.shape[axes.channel_axis]) * (1 + is_complex)
    lengths = lengths or [axes.length] * math.prod(axes.rows)
    return _engine.get_workspace_size(core.handle, sample_type, channels, lengths, device)


def _refuse_gradient(primals: Any, tangents: Any) -> Any:
    raise RuntimeError(
        "gpuspectrogram computes no gradients, but JAX asks for one. Pass jax.lax.stop_gradient(x)."
    )


def _trace(core: Core, axes: Axes, lengths: tuple[int, ...] | None, device: int, x: Any) -> Any:
    x = x.astype(choose_sample_type(x.dtype.name))
    if axes.channel_axis >= 0 and (x.dtype.kind == "c" or axes.channel_axis < x.ndim - 2):
        x = jax.numpy.moveaxis(x, axes.channel_axis, -1)
        axes = axes._replace(channel_axis=x.ndim - 1)
    shape, dtype = core.describe(axes)
    if math.prod(shape) == 0:
        return jax.numpy.zeros(shape, dtype)

    rows = None if lengths is None else list(lengths)

    def fill(context: Any, results: Any, samples: Any, *zeros: Any) -> None:
        y, workspace = (result.__dlpack__() for result in results)
        is_on_gpu = samples.__dlpack_device__()[0] != 1
        stream = context.stream if is_on_gpu else 0
        samples = samples.__dlpack__()
        if _engine.run(core.handle, samples, axes.channel_axis, rows, y, stream, workspace):
            raise RuntimeError(
                "Compile this call under jax.default_device() of the GPU it runs on."
            )

    size = _count_workspace(core, x, axes, rows, device) + _ALIGNMENT
    results = jax.ShapeDtypeStruct(shape, dtype), jax.ShapeDtypeStruct((size,), "uint8")
    zeros = () if lengths is None else (jax.numpy.zeros(shape, dtype),)
    operation = buffer_callback(
        fill, results, vmap_method="sequential", input_output_aliases={1: 0} if zeros else None
    )
    analyse = jax.custom_jvp(lambda samples: operation(samples, *zeros)[0])
    analyse.defjvp(_refuse_gradient)
    return analyse(x)


@functools.lru_cache(maxsize=64)
def _compile(core: Core, axes: Axes, lengths: tuple[int, ...] | None, device: int) -> Any:
    return jax.jit(functools.partial(_trace, core, axes, lengths, device))


class Jax(Library):
    def adopt(self, x: Any) -> Any:
        return x

    def analyse(self, core: Core, x: Any, axes: Axes, lengths: list[int] | None) -> Any:
        return _compile(core, axes, None if lengths is None else tuple(lengths), _find_device(x))(x)

    def to_numpy(self, x: Any) -> Any:
        return np.asarray(x)

    def from_numpy(self, array: Any, like: Any) -> Any:
        is_placed = isinstance(like, jax.Array) and len(like.devices()) == 1
        return jax.device_put(array, like.device if is_placed else None)


LIBRARY = Jax()
