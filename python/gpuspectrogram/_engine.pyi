"""The C API. A wrong setting raises ValueError, and samples that need a packed copy BufferError."""

from collections.abc import Callable
from typing import Any, NewType

AnalyzerHandle = NewType("AnalyzerHandle", object)
StreamHandle = NewType("StreamHandle", object)
InverseStreamHandle = NewType("InverseStreamHandle", object)
ExtractorHandle = NewType("ExtractorHandle", object)
ResultHandle = NewType("ResultHandle", object)

# The type of the values, a GpuSpectrogramOrder, clips, frames, channels, bins, the signal's frames.
Shape = tuple[str, int, int, int, int, int, int]

VERSION: str
SETTINGS: str  # their names, with spaces between

def set_cufft_folders(*folders: bytes) -> None: ...
def before_fork() -> None: ...
def after_fork_in_parent() -> None: ...
def after_fork_in_child() -> None: ...
def new_analyzer(sample_rate: float, settings: dict[str, Any], /) -> AnalyzerHandle:
    """A value is text as bytes, or a packed matrix of float64."""

def get_setting(analyzer: AnalyzerHandle, name: str, /) -> str: ...
def get_array(analyzer: AnalyzerHandle, name: str, /) -> tuple[bytes, int]:
    """Returns the float64 values of a setting's table, and the number of its rows."""

def get_warning(analyzer: AnalyzerHandle, /) -> str | None: ...
def get_backend(analyzer: AnalyzerHandle, /) -> str | None: ...
def get_fall_back(analyzer: AnalyzerHandle, /) -> str | None: ...
def get_frequency(analyzer: AnalyzerHandle, bin: int, /) -> float: ...
def get_times(analyzer: AnalyzerHandle, times: object, /) -> None:
    """Fills a packed array of float64 with the times of the first frames."""

def get_resampling_ratio(analyzer: AnalyzerHandle, /) -> tuple[int, int]: ...
def get_shape(analyzer: AnalyzerHandle, length: int, channels: int, /) -> Shape: ...
def count_audio_frames(analyzer: AnalyzerHandle, length: int, /) -> int: ...
def count_samples(analyzer: AnalyzerHandle, frames: int, /) -> int: ...
def check_gradient(analyzer: AnalyzerHandle, /) -> None: ...
def check_inverse(analyzer: AnalyzerHandle, /) -> None: ...
def run(
    analyzer: AnalyzerHandle,
    samples: object,
    channel_axis: int,
    lengths: object,
    frames: object,
    output: object,
    gradient: object,
    cuda_stream: int,
    workspace: object,
    /,
) -> int:
    """Returns 0, or without doing any work the bytes of workspace that it needs.

    Arrays are DLPack capsules or buffers. A `channel_axis` of -1 is none. `lengths` and `frames`
    are None, or hold a packed int64 for each row. Unless `gradient` is None, it gets the samples'
    gradient, as packed float32, and `output` holds the output's.
    """

def get_workspace_size(
    analyzer: AnalyzerHandle,
    sample_type: str,
    channels: int,
    planar_sample_bytes: int,
    rows: int,
    length: int,
    has_lengths: bool,
    takes_gradient: bool,
    device: int,
    /,
) -> int:
    """`planar_sample_bytes` is 0 where the channels are interleaved."""

def invert(
    analyzer: AnalyzerHandle,
    spectra: object,
    samples: object,
    takes_gradient: bool,
    cuda_stream: int,
    workspace: object,
    /,
) -> int:
    """Writes `samples`, or with `takes_gradient` reads them. It returns what `run` does."""

def get_inverse_workspace_size(
    analyzer: AnalyzerHandle,
    rows: int,
    frames: int,
    length: int,
    takes_gradient: bool,
    device: int,
    /,
) -> int: ...
def new_inverse_stream(
    analyzer: AnalyzerHandle, rows: int, expected_frames: int, device: int, /
) -> InverseStreamHandle: ...
def count_pushed_samples(stream: InverseStreamHandle, chunk: tuple[int, bool, int], /) -> int:
    """`chunk` has its frames, whether it ends the audio, and the audio's length or -1."""

def push_spectra(
    stream: InverseStreamHandle,
    chunk: tuple[int, bool, int],
    cuda_stream: int,
    samples: object,
    spectra: object,
    /,
) -> str | None:
    """Returns why the CPU does the work of a GPU, if it does."""

def new_stream(
    analyzer: AnalyzerHandle,
    sample_type: str,
    channels: int,
    sample_bytes: int,
    rows: int,
    expected_length: int,
    device: int,
    /,
) -> StreamHandle: ...
def get_push_shape(stream: StreamHandle, length: int, lengths: object, ends: object, /) -> Shape:
    """`lengths` and `ends` are None, or NumPy arrays of a packed int64 and bool for each row."""

def push(
    stream: StreamHandle,
    length: int,
    lengths: object,
    ends: object,
    counts: object,
    output: object,
    cuda_stream: int,
    samples: object,
    /,
) -> None:
    """`output` is packed, and has that shape for each row. Any channels are interleaved."""

def get_stream_fall_back(stream: StreamHandle, /) -> str | None: ...
def open_result(location: bytes, /) -> tuple[ResultHandle, Shape, bytes]:
    """Also returns the shape of all its rows, and its JSON text."""

def read_result(result: ResultHandle, first: int, count: int, values: object, /) -> None:
    """`values` is a packed array with room for the rows."""

def measure_broadband(description: str, spectra: object, levels: object, /) -> str | None:
    """Fills `levels` with one float32 for each of the packed spectra. Returns their unit."""

def new_extractor(settings: dict[str, Any], /) -> ExtractorHandle: ...
def get_extractor_setting(extractor: ExtractorHandle, name: str, /) -> str: ...
def extract(
    extractor: ExtractorHandle,
    location: bytes,
    contents: memoryview | Callable[[int, int], bytes] | None,
    size: int,
    start_ns: int,
    end_ns: int,
    planes: int,
    warnings: list[tuple[str, type[Warning]]],
    /,
) -> tuple[object, int, Shape, str | None]:
    """Returns the values' owner, their address, their shape and, for one plane, their JSON text.

    A function for `contents` takes an offset and a size. Warnings are appended to the list.
    """
