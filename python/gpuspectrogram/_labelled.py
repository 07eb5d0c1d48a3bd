"""The class of a labelled result, which saves itself by the CF conventions. It needs xarray."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray

_CHUNK_BYTES = 1 << 20

# UDUNITS knows no other linear unit of ours. Values count in the unit that input-gain gives them.
_PER_HERTZ = "power/Hz"

_LONG_NAMES = {
    "time": "start of the row",
    "elapsed": "start of the row in the stream",
    "audio_seconds": "length of the audio in the row",
    "center_frequency": "frequency that the radio was tuned to",
    "channel": "channel",
    "pair": "pair of channels",
    "first_channel": "first channel of the pair",
    "second_channel": "second channel of the pair",
    "frequency": "centre frequency",
    "lower_edge": "lower edge of the band",
    "upper_edge": "upper edge of the band",
    "broadband": "broadband level",
}


def _is_ordered(times: Any) -> bool:
    return bool((times == times).all() and (times[1:] > times[:-1]).all())


def _name_rows(dataset: Any) -> tuple[Any, str]:
    """In CF, only dates are a time, and a dimension's own coordinate has no gaps or repeats."""
    name = "time"
    if name in dataset.coords and dataset[name].dtype.kind != "M":
        name = "elapsed"
        dataset = dataset.rename(time=name)
    if name in dataset.indexes and not _is_ordered(dataset[name].values):
        return dataset.reset_index(name).rename_dims({name: "row"}), "row"
    return dataset, name


def _split_complex(array: Any) -> Any:
    """CF has no complex numbers. The parts' dimension is not called "complex", since netCDF4 1.7
    then crashes when it reads the chunked variable with auto_complex."""
    values = np.ascontiguousarray(array.values)
    parts = values.view(values.real.dtype).reshape(*array.shape, 2)
    return xarray.DataArray(parts, array.coords, (*array.dims, "part"), array.name, array.attrs)


def _describe(name: str, variable: Any, reference: str | None) -> None:
    """Gives a variable a long name, and a unit that UDUNITS knows, unless that is dB."""
    long_name = _LONG_NAMES.get(name, name)
    unit = variable.attrs.get("units")
    # CF has its own meaning for the name of this setting.
    if variable.attrs.get("axis", "T") != "T":
        variable.attrs["bin_axis"] = variable.attrs.pop("axis")
    if variable.dtype.kind == "M":
        variable.attrs |= {"standard_name": "time", "axis": "T"}
        variable.encoding.setdefault("dtype", "float64")
    elif unit and unit not in ("s", "Hz", "1"):
        long_name += f" in {unit}" + (f" re {reference}" if reference else "")
        if not unit.startswith("dB"):
            variable.attrs["units"] = "Hz-1" if unit == _PER_HERTZ else "1"
    variable.attrs.setdefault("long_name", long_name)


def _follow_conventions(array: Any) -> Any:
    from . import __version__

    name = array.name or "spectrogram"
    # A coordinate that is saved by itself, such as the broadband level, is among its own.
    dataset, rows = _name_rows(array.drop_vars(name, errors="ignore").to_dataset(name=name).copy())
    for key, variable in dataset.variables.items():
        _describe(key, variable, array.attrs.get("unit_reference"))
        if key in dataset.dims:
            variable.encoding["_FillValue"] = None
        if variable.dtype == np.int64:
            variable.encoding["dtype"] = "int32"
        # Without this, the unlimited dimension would give each row a chunk of its own.
        if variable.dims[:1] == (rows,) and variable.size:
            count = min(_CHUNK_BYTES * variable.shape[0] // variable.nbytes + 1, variable.shape[0])
            variable.encoding["chunksizes"] = (count, *variable.shape[1:])
    # As the record dimension, time may come first.
    dataset.encoding["unlimited_dims"] = {rows} & set(dataset[name].dims[:1])
    history = f"{np.datetime64('now')}Z saved by gpuspectrogram {__version__}"
    return dataset.assign_attrs(Conventions="CF-1.8", title=name, history=history)


def _keep_class(method: Callable[..., Any]) -> Callable[..., Any]:
    """For those of xarray's methods that give its own class, whatever they are called on."""

    @functools.wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        result = method(*arguments, **keywords)
        if type(result) is xarray.DataArray:
            result.__class__ = DataArray
        return result

    return call


class DataArray(xarray.DataArray):  # type: ignore[misc]
    """xarray's own class has no way to give a file the global attributes that CF asks for."""

    __slots__ = ()

    def to_netcdf(self, *arguments: Any, **keywords: Any) -> Any:
        """As xarray's, but by the CF conventions, unless complex values are to stay whole."""
        is_complex = self.dtype.kind == "c"
        if is_complex and keywords.get("auto_complex"):
            return super().to_netcdf(*arguments, **keywords)
        dataset = _follow_conventions(_split_complex(self) if is_complex else self)
        return dataset.to_netcdf(*arguments, **keywords)


for _name in (
    *("__array_ufunc__", "astype", "where", "clip", "fillna", "isnull", "notnull", "isin"),
    *("idxmax", "idxmin", "dot", "ffill", "bfill", "interpolate_na", "combine_first"),
):
    setattr(DataArray, _name, _keep_class(getattr(xarray.DataArray, _name)))
