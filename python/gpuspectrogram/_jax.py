"""JAX's arrays.

JAX lends its stream and its memory only to the operations of a compiled program. So the analysis is
one such operation, a buffer callback, which also works inside the user's own `jax.jit`. The rows'
lengths are an operand of it, so that one program serves all lengths.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from . import _engine
from ._core import (
    WORKSPACE_ALIGNMENT,
    Axes,
    Core,
    check_lengths,
    check_lengths_shape,
    choose_sample_type,
    count_each,
    describe_samples,
    read_lengths,
)
from ._libraries import HOST, Library


def _find_device(x: Any) -> int:
    """The number of the CUDA device. A traced array is taken to be on the default one."""
    if isinstance(x, jax.core.Tracer):
        device = jax.config.jax_default_device or jax.local_devices()[0]
        device = jax.local_devices(backend=device)[0] if isinstance(device, str) else device
    else:
        device = min(x.sharding.addressable_devices, key=lambda candidate: candidate.id)
    return int(device.local_hardware_id) if device.platform == "gpu" else HOST


def _count_workspace(
    core: Core, x: Any, axes: Axes, has_lengths: bool, takes_gradient: bool, device: int
) -> int:
    if device == HOST:
        return 0
    sample_type, channels = describe_samples(x.dtype, axes.channels)
    is_planar = 0 <= axes.channel_axis < x.ndim - 1 and channels > 1 and axes.length > 1
    layout = sample_type, channels, x.dtype.itemsize if is_planar else 0
    rows = math.prod(axes.rows), axes.length, has_lengths
    return _engine.get_workspace_size(core.handle, *layout, *rows, takes_gradient, device)


def _call_engine(
    call: Callable[..., int], shape: tuple[int, ...], dtype: str, size: int, *operands: Any
) -> Any:
    """`call` gets the stream, a workspace of `size` bytes, the result and the operands."""

    def fill(context: Any, results: Any, *buffers: Any) -> None:
        stream = context.stream if buffers[0].__dlpack_device__()[0] != 1 else 0
        arrays = (None if each is None else each.__dlpack__() for each in (*results, *buffers))
        if call(stream, *arrays):
            raise RuntimeError(
                "Compile this call under jax.default_device() of the GPU it runs on."
            )

    workspace = jax.ShapeDtypeStruct((size + WORKSPACE_ALIGNMENT,), "uint8")
    return buffer_callback(fill, (workspace, jax.ShapeDtypeStruct(shape, dtype)))(*operands)[1]


def _analyse_share(
    core: Core, channel_axis: int | None, device: int, x: Any, lengths: Any, y_gradient: Any = None
) -> Any:
    """Analyses the rows that one device has, or takes their gradient."""
    axes, takes_gradient = Axes.of(x.shape, channel_axis), y_gradient is not None
    shape, dtype = (x.shape, "float32") if takes_gradient else core.describe(axes)
    if math.prod(shape) == 0 or (takes_gradient and y_gradient.size == 0):
        return jax.numpy.zeros(shape, dtype)

    def call(stream: int, workspace: Any, result: Any, x: Any, lengths: Any, given: Any) -> int:
        y, gradient = (given, result) if takes_gradient else (result, None)
        return _engine.run(
            core.handle, x, axes.channel_axis, lengths, None, y, gradient, stream, workspace
        )

    size = _count_workspace(core, x, axes, lengths is not None, takes_gradient, device)
    if lengths is not None:
        # JAX mostly has no int64, so each length goes as the two halves of one.
        low = lengths.astype("int32")
        high = low >> 31 if lengths.dtype.itemsize <= 4 else (lengths >> 32).astype("int32")
        lengths = jax.numpy.stack([low, high], axis=-1)
    return _call_engine(call, shape, dtype, size, x, lengths, y_gradient)


def _invert_share(
    core: Core, frames: int, length: int, takes_gradient: bool, device: int, given: Any
) -> Any:
    """Inverts the spectra that one device has, or takes the gradient of its samples to them."""
    rows = given.shape[: -1 if takes_gradient else -2]
    row, dtype = (
        ((frames, core.inverse_bins), "complex64") if takes_gradient else ((length,), "float32")
    )
    if given.size == 0 or 0 in row:
        return jax.numpy.zeros(rows + row, dtype)

    def call(stream: int, workspace: Any, result: Any, given: Any) -> int:
        spectra, samples = (result, given) if takes_gradient else (given, result)
        return _engine.invert(core.handle, spectra, samples, takes_gradient, stream, workspace)

    sizes = math.prod(rows), frames, length, takes_gradient
    size = 0 if device == HOST else _engine.get_inverse_workspace_size(core.handle, *sizes, device)
    return _call_engine(call, rows + row, dtype, size, given)


def _guess_shares(mesh: Any, rows: tuple[int, ...]) -> list[Any]:
    """While a program is traced, XLA has not yet decided where the rows lie. They are usually
    spread along their first axis, so each axis of the mesh takes the first that it divides."""
    shares: list[tuple[str, ...]] = [() for _ in rows]
    left = list(rows)
    for name, size in mesh.shape.items():
        axis = next((axis for axis, count in enumerate(left) if count % size == 0), None)
        if axis is not None and name not in mesh.manual_axes:
            shares[axis] += (name,)
            left[axis] //= size
    return [names or None for names in shares]


def _share_rows(
    work: Callable[..., Any], rows: tuple[int, ...], placing: Any, *operands: Any
) -> Any:
    """Lets each device work on whole rows. The rows are the first axes of each operand."""
    sharding = jax.typeof(operands[0]).sharding
    mesh = sharding.mesh
    free = set(mesh.axis_names) - set(mesh.manual_axes)
    if not free:
        return work(*operands)
    if AxisType.Explicit in mesh.axis_types:
        # A newer JAX, which has this call, gathers along an explicit axis only when it is asked to.
        if hasattr(jax.sharding, "reshard"):
            whole_rows = NamedSharding(mesh, PartitionSpec(*sharding.spec[: len(rows)]))
            operands = jax.sharding.reshard(operands, whole_rows)
        placing = sharding.spec if placing is None else placing
    shares = PartitionSpec(
        *(_guess_shares(mesh, rows) if placing is None else placing[: len(rows)])
    )
    # No names mean all but those that jax.vmap has taken.
    names = free if mesh.manual_axes else set()
    return jax.shard_map(
        work, mesh=mesh, in_specs=shares, out_specs=shares, axis_names=names, check_vma=False
    )(*operands)


def _find_varying_axes(x: Any) -> frozenset[str]:
    kind = jax.typeof(x)
    return frozenset(kind.mat.varying if hasattr(kind, "mat") else kind.vma)


def _vary_with(result: Any, *operands: Any) -> Any:
    """Inside jax.shard_map, JAX takes a callback's result to be the same on every device, and
    would leave the sum over the devices out of a gradient. This tells it otherwise."""
    for operand in jax.tree.leaves(operands):
        if names := tuple(_find_varying_axes(operand) - _find_varying_axes(result)):
            if hasattr(jax.lax, "pcast"):
                result = jax.lax.pcast(result, names, to="varying")
            else:
                result = jax.lax.pvary(result, names)
    return result


def _map_rows(work: Callable[..., Any], row_axes: int, placing: Any, *operands: Any) -> Any:
    """Does `work` on each device's rows, which are the first `row_axes` axes of the operands."""
    rows = operands[0].shape[:row_axes]
    mapped = jax.custom_batching.custom_vmap(
        lambda *operands: _share_rows(work, rows, placing, *operands)
    )

    def map_batch(size: int, are_batched: Any, *operands: Any) -> tuple[Any, bool]:
        """Under jax.vmap, the batch becomes the first axis of the rows."""
        batches = (
            each if is_batched or each is None else jax.lax.broadcast(each, (size,))
            for each, is_batched in zip(operands, are_batched, strict=True)
        )
        return jax.jit(functools.partial(_map_rows, work, row_axes + 1, None))(*batches), True

    mapped.def_vmap(map_batch)
    return _vary_with(mapped(*operands), *operands)


def _shard_like(gradient: Any, sharding: Any) -> Any:
    """On a mesh with explicit axes, a gradient must lie as its array does."""
    if AxisType.Explicit in sharding.mesh.axis_types and hasattr(jax.sharding, "reshard"):
        return jax.sharding.reshard(gradient, sharding)
    return gradient


@functools.lru_cache(maxsize=64)
def _compile(function: Callable[..., Any], *constants: Any) -> Any:
    """JAX never lets go of a static argument, but it frees a function's programs with it."""
    return jax.jit(functools.partial(function, *constants))


def _run(
    core: Core, channel_axis: int | None, device: int, placing: Any, x: Any, lengths: Any
) -> Any:
    """`channel_axis` counts from the end. `placing` has the mesh's axes for each of x, if known."""
    x = x.astype(choose_sample_type(x.dtype.name))
    if channel_axis is not None and (x.dtype.kind == "c" or channel_axis < -2):
        x, channel_axis = jax.numpy.moveaxis(x, channel_axis, -1), -1
    work = functools.partial(_analyse_share, core, channel_axis, device)
    on_rows = functools.partial(_map_rows, work, len(Axes.of(x.shape, channel_axis).rows), placing)

    @jax.custom_vjp  # type: ignore[untyped-decorator]
    def analyse(x: Any, lengths: Any) -> Any:
        return on_rows(x, lengths)

    @jax.custom_vjp  # type: ignore[untyped-decorator]
    def transpose(x: Any, lengths: Any, cotangent: Any) -> Any:
        # A complex cotangent of JAX is the conjugate of the gradient that the engine takes.
        gradient = on_rows(x, lengths, cotangent.conj()).astype(x.dtype)
        return _shard_like(gradient, jax.typeof(x).sharding)

    def analyse_and_keep(x: Any, lengths: Any) -> Any:
        _engine.check_gradient(core.handle)
        return analyse(x, lengths), (x, lengths)

    def transpose_again(lengths: Any, change: Any) -> Any:
        core.require_linear("A second derivative")
        return None, None, analyse(change, lengths)

    analyse.defvjp(analyse_and_keep, lambda kept, cotangent: (transpose(*kept, cotangent), None))
    transpose.defvjp(lambda x, n, cotangent: (transpose(x, n, cotangent), n), transpose_again)
    return analyse(_vary_with(x, lengths), lengths)


def _invert(core: Core, length: int, device: int, placing: Any, z: Any) -> Any:
    row_axes, frames, sharding = z.ndim - 2, z.shape[-2], jax.typeof(z).sharding

    def on_rows(takes_gradient: bool, given: Any) -> Any:
        work = functools.partial(_invert_share, core, frames, length, takes_gradient, device)
        return _map_rows(work, row_axes, placing, given)

    # The inverse is linear, so each of these two is the other's way back.
    invert = jax.custom_vjp(lambda z: on_rows(False, z))
    transpose = jax.custom_vjp(lambda y: _shard_like(on_rows(True, y).conj(), sharding))
    invert.defvjp(lambda z: (invert(z), None), lambda _, y: (transpose(y),))
    transpose.defvjp(lambda y: (transpose(y), None), lambda _, z: (invert(z),))
    return invert(z.astype("complex64"))


def _count_traced(count: Callable[[int], int], lengths: Any) -> Any:
    def count_share(share: Any) -> Any:
        return jax.pure_callback(
            lambda values: count_each(count, values).astype("int32"),
            jax.ShapeDtypeStruct(share.shape, "int32"),
            share,
        )

    return _map_rows(count_share, lengths.ndim, None, lengths)


def _find_placing(x: Any, channel_axis: int = -1) -> tuple[Any, ...] | None:
    if isinstance(x, jax.core.Tracer) or not isinstance(x.sharding, NamedSharding):
        return None
    return tuple(names for axis, names in enumerate(x.sharding.spec) if axis != channel_axis)


class Jax(Library):
    move_axes = staticmethod(jax.numpy.moveaxis)

    def adopt(self, x: Any) -> Any:
        return x

    def analyse(self, core: Core, x: Any, axes: Axes, lengths: Any) -> Any:
        channel_axis = None if axes.channel_axis < 0 else axes.channel_axis - x.ndim
        placing = _find_placing(x, axes.channel_axis)
        run = _compile(_run, core, channel_axis, _find_device(x), placing)
        if lengths is None:
            return run(x, None)
        if isinstance(lengths, jax.core.Tracer):
            check_lengths_shape(lengths.shape, axes)
            if lengths.dtype.kind not in "iu":
                raise TypeError(f"lengths must be whole numbers of samples, not {lengths.dtype}.")
            each = jax.lax.broadcast_in_dim(lengths, axes.rows, range(lengths.ndim))
        else:
            given = read_lengths(lengths)
            check_lengths(given, axes)
            each = given.ravel().repeat(math.prod(axes.rows) // max(given.size, 1))
            each = each.astype("int32").reshape(axes.rows)
        return run(x, each), self.count_frames(core.count_frames, lengths)

    def invert(self, core: Core, z: Any, length: int) -> Any:
        return _compile(_invert, core, length, _find_device(z), _find_placing(z))(z)

    def count_frames(self, count: Callable[[int], int], lengths: Any) -> Any:
        if isinstance(lengths, jax.core.Tracer):
            return _compile(_count_traced, count)(lengths)
        sharding = lengths.sharding if isinstance(lengths, jax.Array) else None
        return jax.device_put(count_each(count, lengths), sharding)

    def find_device(self, x: Any) -> None:
        return None

    def to_numpy(self, x: Any) -> Any:
        return np.asarray(x)

    def from_numpy(self, array: Any, like: Any) -> Any:
        is_placed = isinstance(like, jax.Array) and len(like.devices()) == 1
        return jax.device_put(array, like.device if is_placed else None)


LIBRARY = Jax()
