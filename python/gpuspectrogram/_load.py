"""Opens the files that spectrogramsink and the command write; see docs/formats.md."""

import json
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import xarray

_NANOSECONDS = 10**9
_CSV_LABELS = 4  # utc, time, audio_seconds and channel
_FOLLOW_THE_TUNING = ("center-frequency", "first-frequency", "last-frequency")


def _read_description(path: Path) -> dict[str, Any]:
    json_path = path.with_suffix(".json") if path.suffix == ".npy" else Path(f"{path}.json")
    try:
        description = json.loads(json_path.read_bytes())
    except FileNotFoundError:
        path.stat()
        raise FileNotFoundError(
            f"{path} has no {json_path.name} beside it, which holds its times and frequencies."
        ) from None
    except ValueError as error:
        raise ValueError(f"{json_path} is not valid JSON: {error}") from None
    if not isinstance(description, dict) or description.get("format") != "gpuspectrogram":
        raise ValueError(f"{json_path} was not written by gpuspectrogram.")
    if description.get("format_version") != 1:
        raise ValueError(f"{json_path} is of a newer format. Update gpuspectrogram.")
    return description


def _read_values(path: Path, description: dict[str, Any], memory_map: bool) -> NDArray[Any]:
    with path.open("rb") as file:
        is_csv = file.read(4) == b"utc,"
    if not is_csv:
        values: NDArray[Any] = np.load(path, mmap_mode="r" if memory_map else None)
        return values

    settings = description["settings"] or {"channels": 0, "bins": 0}
    channels, bins = settings["channels"], settings["bins"]
    with path.open(encoding="ascii") as file:
        # A file that is still growing may end within a line, or within a frame.
        rows = (line.split(",")[_CSV_LABELS:] for line in file if line.endswith("\n"))
        next(rows, None)
        lines = [np.array(row, np.float32) for row in rows]
    frames = len(lines) // max(channels, 1)
    return np.array(lines[: frames * channels], np.float32).reshape(frames, channels, bins)


def _measure_step(description: dict[str, Any]) -> float:
    """The nanoseconds from one row to the next."""
    clip = description.get("clip")
    return float(description["frame_period"] * _NANOSECONDS * (clip["step"] if clip else 1))


def _label_rows(description: dict[str, Any], rows: int) -> dict[str, Any]:
    """The coordinates along the first axis."""
    key = "first_clip" if description.get("clip") else "first_frame"
    runs = [run for run in description["runs"] if run[key] < rows]
    seconds, audio, tuning = np.full((3, rows), np.nan)
    tunings = _list_tunings(description)
    utc = np.full(rows, np.datetime64("NaT", "ns"))
    ends = [*(run[key] for run in runs[1:]), rows]
    for run, end, centre in zip(runs, ends, tunings, strict=False):
        place = slice(run[key], end)
        tuning[place] = centre
        offsets = np.rint(np.arange(end - run[key]) * _measure_step(description | run))
        start = run.get("running_time_ns", run["start_time_ns"])
        if start is not None:
            seconds[place] = (start + offsets) / _NANOSECONDS
        if "start_utc_ns" in run:
            utc[place] = (run["start_utc_ns"] + offsets.astype(np.int64)).astype("datetime64[ns]")
        audio[place] = run.get("audio_seconds", np.nan)

    if rows and not np.isnat(utc).any():
        # Version 3 of netCDF has no integers of 64 bits.
        epoch = np.datetime_as_string(utc[0], "D")
        encoding = {"units": f"seconds since {epoch}", "dtype": "float64"}
        labels = {"time": ("time", utc, {}, encoding), "elapsed": ("time", seconds, {"units": "s"})}
    else:
        labels = {"time": ("time", seconds, {"units": "s"})}
    if not np.isnan(audio).all():
        labels["audio_seconds"] = ("time", audio, {"units": "s"})
    if len(set(tunings)) > 1:
        labels["center_frequency"] = ("time", tuning, {"units": "Hz"})
    return labels


def _list_tunings(description: dict[str, Any]) -> list[float]:
    """Each run's centre frequency."""
    runs = (description | run for run in description["runs"])
    return [run["settings"].get("center-frequency", 0) for run in runs]


def _differs_in_more_than_tuning(description: dict[str, Any], run: dict[str, Any]) -> bool:
    def describe(found: dict[str, Any]) -> list[Any]:
        settings = {k: v for k, v in found["settings"].items() if k not in _FOLLOW_THE_TUNING}
        return [settings, found.get("clip")]

    return "settings" in run and describe(run) != describe(description)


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
    found = {"units": description["unit"]}
    for name in ("frame_period", "complete", "incomplete_reason", "warnings", "product_version"):
        found[name] = description.get(name)
    found |= description["settings"] or {}
    found |= {f"clip_{name}": value for name, value in (description.get("clip") or {}).items()}

    def convert(value: Any) -> Any:
        if isinstance(value, bool | list | dict):
            return json.dumps(value)
        return float(value) if isinstance(value, int) and abs(value) >= 2**31 else value

    return {k.replace("-", "_"): convert(v) for k, v in found.items() if v not in (None, "")}


def load(path: str | os.PathLike[str], *, memory_map: bool = False) -> "xarray.DataArray":
    """Opens a result of the command or of spectrogramsink, with its times, frequencies and units.

    The dimensions are `time`, `channel` and `frequency`. Clips have `frame` too, and values without
    a frequency, such as MFCCs, lie along `bin`. `time` is each row's start: in UTC where the
    recording tells that, and otherwise in seconds. The settings, and any warnings about the audio,
    are in `attrs`. If a radio was retuned, `frequency` counts from each row's `center_frequency`.

    `to_netcdf` saves the result; complex values need its `auto_complex=True`. A result that is not
    complete gives a warning.

    Args:
        path: A .npy or CSV file, with its JSON file beside it.
        memory_map: Leaves a .npy file's values on the disk until they are used.
    """
    path = Path(path)
    description = _read_description(path)
    values = _read_values(path, description, memory_map)
    if not description["complete"]:
        reason = description.get("incomplete_reason", "It is still growing, or was interrupted.")
        warnings.warn(f"{path} is not complete. {reason}", stacklevel=2)
    if any(_differs_in_more_than_tuning(description, run) for run in description["runs"]):
        warnings.warn(
            f"The settings change within {path}. Its unit and frequencies are those of its start.",
            stacklevel=2,
        )
    if values.ndim != len(names := description["dimensions"]):
        raise ValueError(f"{path} has {values.ndim} axes, but its JSON file names {names}.")
    return label(values, description)


def import_xarray() -> Any:
    try:
        import xarray
    except ImportError as error:
        raise ImportError("A labelled result needs xarray: pip install xarray netCDF4") from error
    return xarray


def label(values: NDArray[Any], description: dict[str, Any]) -> "xarray.DataArray":
    """Gives an array the times, frequencies and units in its JSON."""
    has_frequencies = bool(description["frequencies"])
    clip = description.get("clip")
    names = {"frames": "frame" if clip else "time", "clips": "time", "channels": "channel"}
    names["bins"] = "frequency" if has_frequencies else "bin"
    dimensions = [names[name] for name in description["dimensions"]]

    coordinates = _label_rows(description, len(values))
    coordinates["channel"] = np.arange(values.shape[1])
    coordinates |= _label_bins(description) if has_frequencies else {}
    result: xarray.DataArray = import_xarray().DataArray(
        values, coordinates, dimensions, "spectrogram", _collect_attributes(description)
    )
    if values.dtype == np.float16:
        result.encoding["dtype"] = "float32"
    return result
