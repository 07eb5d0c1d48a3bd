"""Opens the files that spectrogramsink and the command write; see docs/formats.md."""

import abc
import json
import os
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _engine

if TYPE_CHECKING:
    import xarray

_NANOSECONDS = 10**9
_BLOCK_BYTES = 4 << 20
_FOLLOW_THE_TUNING = ("center-frequency", "first-frequency", "last-frequency")
_NPY_MAGIC = b"\x93NUMPY"


class _Rows(abc.ABC):
    """Values that are fetched when they are indexed."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, source_shape: tuple[int, ...]) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        row_bytes = self.dtype.itemsize * int(np.prod(source_shape[1:]))
        self._block_rows = _BLOCK_BYTES // max(row_bytes, 1) + 1

    @abc.abstractmethod
    def _fill(self, first: int, block: NDArray[Any]) -> None: ...

    def read(self, first: int, end: int) -> NDArray[Any]:
        """Goes block by block, so that Ctrl-C is seen."""
        values = np.empty((end - first, *self.shape[1:]), self.dtype)
        for start in range(0, len(values), self._block_rows):
            self._fill(first + start, values[start : start + self._block_rows])
        return values

    def pick(self, key: tuple[Any, ...]) -> NDArray[Any]:
        """Takes a number, a slice or a list for each axis. Only what it picks is kept."""

        def pick_within_rows(block: NDArray[Any]) -> NDArray[Any]:
            for axis in reversed(range(1, block.ndim)):
                block = block[(slice(None),) * axis + (key[axis],)]
            return block

        wanted = key[0]
        rows = np.arange(*wanted.indices(self.shape[0])) if isinstance(wanted, slice) else wanted
        order = np.argsort(np.atleast_1d(rows), kind="stable")
        rows = np.atleast_1d(rows)[order]
        values = np.empty((len(rows), *pick_within_rows(self.read(0, 0)).shape[1:]), self.dtype)
        done = 0
        while done < len(rows):
            first = int(rows[done])
            end = int(np.searchsorted(rows, first + self._block_rows))
            block = pick_within_rows(self.read(first, int(rows[end - 1]) + 1))
            values[order[done:end]] = block[rows[done:end] - first]
            done = end
        return values if isinstance(wanted, slice) or np.ndim(wanted) else values[0, ...]


class _StoredRows(_Rows):
    def __init__(self, location: bytes) -> None:
        self._result, layout, text = _engine.open_result(location)
        self._lock = threading.Lock()
        self.description: dict[str, Any] = json.loads(text.decode(errors="replace"))
        value_type, _, *sizes, _ = layout
        size_of = dict(zip(("clips", "frames", "channels", "bins"), sizes, strict=True))
        shape = tuple(size_of[name] for name in self.description["dimensions"])
        super().__init__(shape, value_type, shape)

    def _fill(self, first: int, block: NDArray[Any]) -> None:
        with self._lock:
            _engine.read_result(self._result, first, len(block), block)


class _BroadbandRows(_Rows):
    """The broadband level of each row and channel. `unit` is None where there is no such level."""

    def __init__(self, spectra: "xarray.Variable", description: dict[str, Any]) -> None:
        super().__init__(spectra.shape[:2], np.float32, spectra.shape)
        self._spectra = spectra
        self._about = json.dumps({name: description.get(name) for name in ("settings", "clip")})
        self.unit = _engine.measure_broadband(self._about, b"", bytearray())
        has_halves = self.unit and description["settings"].get("output-format") == "float16"
        self._stored_type = np.float16 if has_halves else np.float32

    def _fill(self, first: int, block: NDArray[Any]) -> None:
        spectra = self._spectra[first : first + len(block)].values
        packed = np.ascontiguousarray(spectra, self._stored_type)
        _engine.measure_broadband(self._about, packed, block)


def _read_lazily(rows: _Rows) -> Any:
    """Wraps the rows as xarray's own readers of files do."""
    xarray = import_xarray()
    indexing = xarray.core.indexing

    def index(_: object, key: Any) -> Any:
        if not isinstance(key, indexing.VectorizedIndexer):
            return rows.pick(key.tuple)
        outer = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, rows.shape, outer, rows.pick)

    members = {
        "shape": rows.shape,
        "dtype": rows.dtype,
        "__getitem__": index,
        "__deepcopy__": lambda self, _: self,
        "__reduce__": lambda _: (indexing.NumpyIndexingAdapter, (rows.read(0, rows.shape[0]),)),
    }
    return indexing.LazilyIndexedArray(type("Rows", (xarray.backends.BackendArray,), members)())


def _measure_step(description: dict[str, Any]) -> float:
    """The nanoseconds from one row to the next."""
    clip = description.get("clip")
    return float(description["frame_period"] * _NANOSECONDS * (clip["step"] if clip else 1))


def _label_rows(description: dict[str, Any], rows: int) -> dict[str, Any]:
    """The coordinates along the first axis."""
    key = "first_clip" if description.get("clip") else "first_frame"
    runs = description["runs"]
    firsts = np.minimum(np.array([run[key] for run in runs], np.int64), rows)
    lengths = np.diff(firsts, append=rows)

    def spread(of_runs: Any, dtype: Any = float) -> NDArray[Any]:
        return np.repeat(np.array(of_runs, dtype), lengths)

    offsets = np.arange(rows, dtype=float)
    offsets -= spread(firsts)
    offsets *= spread([_measure_step(run if "settings" in run else description) for run in runs])
    # A pipeline stamps whole nanoseconds, but at other rates than its own a sample may be shorter.
    if not runs or isinstance(description["settings"]["rate"], int):
        np.rint(offsets, out=offsets)
    seconds = spread([run.get("running_time_ns", run["start_time_ns"]) for run in runs])
    seconds += offsets
    seconds /= _NANOSECONDS

    labels: dict[str, Any] = {"time": ("time", seconds, {"units": "s"})}
    dates = np.array([run.get("start_utc_ns", "NaT") for run in runs], object).astype("M8[ns]")
    if rows and not np.isnat(dates[lengths > 0]).any():
        utc = spread(dates, dates.dtype)
        utc += np.rint(offsets, out=offsets).astype("m8[ns]")
        # Version 3 of netCDF has no integers of 64 bits.
        epoch = np.datetime_as_string(utc[0], "D")
        encoding = {"units": f"seconds since {epoch}", "dtype": "float64"}
        labels = {"time": ("time", utc, {}, encoding), "elapsed": labels["time"]}
    audio = [run.get("audio_seconds") for run in runs]
    if rows and any(length is not None for length in audio):
        labels["audio_seconds"] = ("time", spread(audio), {"units": "s"})
    if len(set(tunings := _list_tunings(description))) > 1:
        labels["center_frequency"] = ("time", spread(tunings), {"units": "Hz"})
    return labels


def _list_tunings(description: dict[str, Any]) -> list[float]:
    """Each run's centre frequency."""
    usual = description.get("settings")
    return [run.get("settings", usual).get("center-frequency", 0) for run in description["runs"]]


def _changes_more_than_tuning(description: dict[str, Any]) -> bool:
    def describe(found: dict[str, Any]) -> list[Any]:
        settings = {k: v for k, v in found["settings"].items() if k not in _FOLLOW_THE_TUNING}
        return [settings, found.get("clip")]

    runs = description["runs"]
    return any("settings" in run and describe(run) != describe(description) for run in runs)


def _label_bins(description: dict[str, Any]) -> dict[str, Any]:
    hertz = {"units": "Hz"}
    frequencies = np.array(description["frequencies"], float)
    if len(set(_list_tunings(description))) > 1:
        frequencies -= description["settings"]["center-frequency"]
    labels = {"frequency": ("frequency", frequencies, hertz)}
    if description.get("edges"):
        lower, upper = np.array(description["edges"], float).T
        labels["lower_edge"] = ("frequency", lower, hertz)
        labels["upper_edge"] = ("frequency", upper, hertz)
    return labels


def _collect_attributes(description: dict[str, Any]) -> dict[str, Any]:
    """Flat, and only of the types that every version of netCDF has."""
    found = {"units": description.get("unit")}
    for name in ("frame_period", "complete", "incomplete_reason", "warnings", "product_version"):
        found[name] = description.get(name)
    found |= description.get("settings") or {}
    found |= {f"clip_{name}": value for name, value in (description.get("clip") or {}).items()}

    def convert(value: Any) -> Any:
        if isinstance(value, bool | list | dict):
            return json.dumps(value)
        return float(value) if isinstance(value, int) and abs(value) >= 2**31 else value

    attributes = {k.replace("-", "_"): convert(v) for k, v in found.items() if v not in (None, "")}
    if clipped := description.get("clipped_samples"):
        attributes["clipped_samples"] = list(map(convert, clipped))
    return attributes


def _is_npy(location: bytes) -> bool:
    with open(location, "rb") as file:
        return file.read(len(_NPY_MAGIC)) == _NPY_MAGIC


def _read_values(location: bytes, rows: _StoredRows, memory_map: bool) -> Any:
    is_file = not os.path.isdir(location)
    is_npy = is_file and _is_npy(location)
    if memory_map and is_npy and rows.description["complete"] and rows.shape[0]:
        return np.load(os.fsdecode(location), mmap_mode="r")
    if memory_map:
        return _read_lazily(rows)
    values = rows.read(0, rows.shape[0])
    return values.astype(np.float32, copy=False) if is_file and not is_npy else values


def load(path: str | os.PathLike[str], *, memory_map: bool = False) -> "xarray.DataArray":
    """Opens a result of the command or of spectrogramsink, with its times, frequencies and units.

    The dimensions are `time`, `channel` and `frequency`. Clips have `frame` too, and values without
    a frequency, such as MFCCs, lie along `bin`. `time` is each row's start: in UTC where the
    recording tells that, and otherwise in seconds. The settings, each channel's `clipped_samples`
    and any warnings about the audio are in `attrs`.
    If a radio was retuned, `frequency` counts from each row's `center_frequency`.

    Where the values add up to a level, the coordinate `broadband` has that for each row and
    channel. `to_netcdf` saves the result by the CF conventions. A result that is not complete gives
    a warning.

    Args:
        path: A .npy or CSV file, with its JSON file beside it. A folder of them is one result, in
            the order of their times.
        memory_map: Leaves the values on the disk until they are used, so that a selection from a
            long result reads only that.
    """
    location = os.fsencode(Path(path).absolute())
    rows = _StoredRows(location)
    description = rows.description
    if not description["complete"]:
        warnings.warn(f"{path} is not complete. {description['incomplete_reason']}", stacklevel=2)
    if _changes_more_than_tuning(description):
        warnings.warn(
            f"The settings change within {path}. Its unit and frequencies are those of its start.",
            stacklevel=2,
        )
    return label(_read_values(location, rows, memory_map), description, memory_map)


def import_xarray() -> Any:
    try:
        import xarray
    except ImportError as error:
        raise ImportError("A labelled result needs xarray: pip install xarray netCDF4") from error
    return xarray


def label(values: Any, description: dict[str, Any], is_lazy: bool = False) -> "xarray.DataArray":
    """Gives an array the times, frequencies and units in its JSON, and its broadband level."""
    make_variable = import_xarray().Variable
    from ._labelled import DataArray

    has_frequencies = bool(description.get("frequencies"))
    clip = description.get("clip")
    names = {"frames": "frame" if clip else "time", "clips": "time"}
    names["bins"] = "frequency" if has_frequencies else "bin"
    pairs = description.get("pairs")
    names["channels"] = "pair" if pairs else "channel"
    dimensions = [names[name] for name in description["dimensions"]]

    coordinates = _label_rows(description, values.shape[0])
    coordinates[names["channels"]] = np.arange(values.shape[1])
    if pairs:
        first, second = np.array(pairs, np.int32).T
        coordinates |= {"first_channel": ("pair", first), "second_channel": ("pair", second)}
    coordinates |= _label_bins(description) if has_frequencies else {}
    levels = _BroadbandRows(make_variable(dimensions, values), description)
    if levels.unit and not _changes_more_than_tuning(description):
        found = _read_lazily(levels) if is_lazy else levels.read(0, levels.shape[0])
        coordinates["broadband"] = (dimensions[:2], found, {"units": levels.unit})
    attributes = _collect_attributes(description)
    result = DataArray(values, coordinates, dimensions, "spectrogram", attributes)
    if values.dtype == np.float16:
        result.encoding["dtype"] = "float32"
    return result
