"""The names and types of the settings. tools/write-python-settings writes this file."""

# fmt: off
from os import PathLike
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

Table = str | PathLike[Any] | ArrayLike


class Settings(TypedDict, total=False):
    """The keywords of `Analyzer`, `compute` and `from_file`.

    One that is not given takes the preset's value, or else its default. None turns one off,
    whatever the preset.
    """

    preset: Literal["none", "librosa", "torchaudio", "scipy", "welch", "whisper", "kaldi", "ast",
        "nemo", "icefall", "vggish", "panns", "hifigan"] | None
    """Takes the defaults of the other analysis properties from a library or model. A property
    that you set wins, before or after this one."""

    rate: float | None
    """The sample rate of the analysis, in Hz. Input at another rate is resampled (0 = the
    input's)."""

    resampler: Literal["hq", "ffmpeg", "torchaudio", "none"] | None
    """The filter that converts the input to the rate property."""

    input: Literal["real", "iq"]
    """What the channels hold. I/Q gives a two-sided spectrum of fft-size bins, from the lowest
    frequency up."""

    center_frequency: float | None
    """In Hz: what the radio was tuned to, which is added to the axis of I/Q input."""

    input_gain: float | None
    """A linear factor for the samples, whose full scale is 1. To calibrate, give the physical
    value of full scale, such as pascals."""

    channel_mode: Literal["separate", "mix"] | None
    """Whether the channels are analysed one by one or mixed first."""

    fft_size: int
    """The transform's length in samples, odd and prime too. It gives fft-size / 2 + 1 bins."""

    window_size: int | None
    """The window's length in samples, at most fft-size (0 = fft-size)."""

    hop_size: int | None
    """Samples from one frame to the next, which may exceed the window (0 = the preset's, or a
    quarter of the window)."""

    window_align: Literal["center", "left"]
    """Where a window shorter than fft-size lies in its frame."""

    padding: Literal["none", "zero", "reflect", "kaldi", "vocoder", "causal"] | None
    """What the frames at the start and end of a run read beyond its samples."""

    pad_to_multiple: int | None
    """Appends zeros until a run's length is a multiple of this many samples; Whisper's 30 s are
    480000 (0 = off)."""

    drop_last_frame: bool | None
    """Leaves out the last frame of each run."""

    remove_dc: bool | None
    """Subtracts from the samples under each window their own mean."""

    remove_trend: bool | None
    """Subtracts from the samples under each window their least-squares line, and so their mean
    too."""

    preemphasis: float | None
    """The factor c in y[n] = x[n] - c * x[n-1], which lifts high frequencies (0 = off)."""

    preemphasis_mode: Literal["frame", "stream"]
    """Where pre-emphasis is applied."""

    window: Literal["hann", "hamming", "blackman", "blackman-harris", "flat-top", "kaiser",
        "tukey", "rectangular", "povey", "custom"] | None
    """The window's shape, as in scipy.signal.get_window."""

    window_parameter: float | None
    """Kaiser's beta, or the fraction of a Tukey window that tapers; other windows ignore it
    (negative = 8.6 for Kaiser, 0.25 for Tukey)."""

    window_symmetric: bool | None
    """Uses the symmetric form of the window instead of the periodic one."""

    window_values: Table | None
    """A .npy file with a vector, which is the window itself. Its length is window-size."""

    output: Literal["power", "magnitude", "complex", "cross", "coherence"]
    """What each bin holds. Complex output allows no later step but the frequency range."""

    reference_channel: int | None
    """With output=cross or coherence, pairs only this channel with every channel (-1 = all
    pairs)."""

    scaling: Literal["none", "density", "spectrum", "full-scale", "band"] | None
    """Turns power into a level that does not depend on the window or the FFT size."""

    power_floor: float | None
    """With output=magnitude, a floor for each bin's scaled power before its root is taken, as
    vocoders have (0 = off)."""

    power_floor_mode: Literal["add", "clamp"]
    """How power-floor is applied."""

    weighting: Literal["none", "a", "c"] | None
    """The frequency weighting of IEC 61672-1 that is applied to each bin."""

    calibration: Table | None
    """A CSV file of Hz and dB: the sensor's sensitivity, which is subtracted from each bin's
    level."""

    unit_reference: str | None
    """What 0 dB stands for after input-gain and calibration, such as 20 uPa. It only labels
    results and pictures."""

    min_frequency: float | None
    """In Hz: the lowest mel edge, or else the lowest centre of a bin or band that is kept. For
    I/Q it counts from center-frequency, and may be negative."""

    max_frequency: float | None
    """In Hz: the highest mel edge, or else the highest centre of a bin or band that is kept (0 =
    half the sample rate, unless min-frequency is negative)."""

    mel_bands: int | None
    """The number of triangular mel bands that replace the bins (0 = off)."""

    mel_scale: Literal["slaney", "htk", "kaldi"]
    """The formula that spaces and shapes the mel bands."""

    mel_normalize: bool | None
    """Gives each mel triangle an area of 1 over Hz, instead of a peak of 1."""

    bands: Literal["none", "octave", "third-octave", "millidecade"] | None
    """The standard bands that replace the bins. Use scaling=band for their levels."""

    filterbank: Table | None
    """A .npy file with a matrix [bands][bins], whose bands replace the bins."""

    average: int | None
    """The number of frames that make one output frame, before the log (0 = the whole run)."""

    average_time: int | None
    """In nanoseconds: makes one output frame of each such interval of the clock, which is UTC if
    the stream carries it. It takes the place of average (0 = off)."""

    average_align: Literal["center", "inside", "share"]
    """Which frames count for an interval of average-time."""

    average_mode: Literal["mean", "max"]
    """How averaged frames are combined."""

    log: Literal["none", "db", "log10", "ln"] | None
    """The logarithm taken of each value."""

    log_floor: float
    """Keeps the logarithm of silence finite. In the linear unit of the output, not in dB; at
    least 1.2e-38. With a scaling, the default is 1e-30."""

    log_floor_mode: Literal["clamp", "add"]
    """How log-floor is applied."""

    mfcc: int | None
    """The number of cepstral coefficients (orthonormal DCT-II) that replace the log mel bands;
    needs log, and mel-bands or a filterbank (0 = off)."""

    output_format: Literal["float32", "float16"]
    """The type of the output's numbers. All that comes before is computed in float32."""

    backend: Literal["auto", "gpu", "fused", "cufft", "cpu"]
    """What computes the spectra."""

    device: int
    """The number of the CUDA device."""

    threads: int | None
    """The most CPU threads for computing and copying (0 = choose)."""

    batch_frames: int | None
    """The most frames in one batch, counted before averaging (0 = choose)."""

    memory_limit: int
    """The most GPU memory to take besides the CUDA context, and likewise the most host memory,
    in bytes."""

    gpu_timeout: int | None
    """The longest wait for a batch before the GPU counts as hung, in ns (0 = no limit)."""

    clip_frames: int | None
    """Frames in a clip; a short last clip is padded (0 = the whole run, up to memory-limit)."""

    clip_step: int | None
    """Frames from one clip's start to the next (0 = frames)."""

    clip_normalize: Literal["none", "whisper", "ast", "per-band", "top-db", "mean-std"] | None
    """How each clip is padded and scaled."""

    clip_layout: Literal["frames-bins", "bins-frames"]
    """The order of a clip's dimensions."""

    clip_mfcc: int | None
    """The number of cepstral coefficients (orthonormal DCT-II) that replace the bands after
    normalising (0 = off)."""

    clip_mean: Table | None
    """What normalize=mean-std subtracts: a number, or a .npy file with one for each band."""

    clip_std: Table | None
    """What normalize=mean-std divides by: a number, or a .npy file with one for each band."""


# What None stands for. A setting that is not here has no off.
OFF = {
    "preset": b"none",
    "rate": b"0",
    "resampler": b"none",
    "center_frequency": b"0",
    "input_gain": b"1",
    "window_size": b"0",
    "hop_size": b"0",
    "padding": b"none",
    "pad_to_multiple": b"0",
    "drop_last_frame": b"false",
    "remove_dc": b"false",
    "remove_trend": b"false",
    "preemphasis": b"0",
    "window": b"rectangular",
    "window_parameter": b"-1",
    "window_symmetric": b"false",
    "window_values": b"",
    "reference_channel": b"-1",
    "scaling": b"none",
    "power_floor": b"0",
    "weighting": b"none",
    "calibration": b"",
    "unit_reference": b"",
    "min_frequency": b"min",
    "max_frequency": b"0",
    "mel_bands": b"0",
    "mel_normalize": b"false",
    "bands": b"none",
    "filterbank": b"",
    "average": b"1",
    "average_time": b"0",
    "log": b"none",
    "mfcc": b"0",
    "threads": b"0",
    "batch_frames": b"0",
    "gpu_timeout": b"0",
    "clip_frames": b"0",
    "clip_step": b"0",
    "clip_normalize": b"none",
    "clip_mfcc": b"0",
    "clip_mean": b"",
    "clip_std": b"",
}
