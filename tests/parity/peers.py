"""The libraries' own calls. Each takes float32 samples, [channels][samples], and the rate, and
gives values in the order in which the pipeline writes them. Each imports its own library."""

import re
import subprocess
from pathlib import Path

import numpy as np


def frames_first(spectra) -> np.ndarray:
    """[channels][bins][frames] to [frames][channels][bins]."""
    return np.moveaxis(np.asarray(spectra), -1, 0)


def librosa_load(file: Path):
    import librosa

    samples, rate = librosa.load(file)
    return samples[None], rate


def torchaudio_load(file: Path):
    import soundfile
    import torch
    from torchaudio.functional import resample

    samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
    return resample(torch.from_numpy(samples.T.copy()), rate, 16000).numpy(), 16000


def whisper_load(file: Path):
    """Whisper has ffmpeg decode, mix and resample to 16-bit samples."""
    conversion = ["-f", "s16le", "-ac", "1", "-ar", "16000", "-"]
    command = ["ffmpeg", "-nostdin", "-i", f"file:{file}", *conversion]
    data = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(data, "<i2")[None] / np.float32(32768), 16000


def librosa_mel(x, rate):
    import librosa

    return frames_first(librosa.feature.melspectrogram(y=x, sr=rate))


def librosa_stft(x, rate, **options):
    import librosa

    return frames_first(librosa.stft(x, **options))


def librosa_magnitude_db(x, rate):
    import librosa

    return librosa.amplitude_to_db(np.abs(librosa_stft(x, rate)), top_db=None)


def librosa_mel_db(x, rate):
    import librosa

    return librosa.power_to_db(librosa_mel(x.mean(0), rate))


def librosa_mfcc(x, rate):
    import librosa

    decibels = librosa.power_to_db(librosa.feature.melspectrogram(y=x, sr=rate), top_db=None)
    return frames_first(librosa.feature.mfcc(S=decibels))


def librosa_default_mfcc(x, rate):
    import librosa

    return librosa.feature.mfcc(y=x.mean(0), sr=rate).T


def torchaudio_default_mfcc(x, rate):
    return torchaudio_transform(x.mean(0), rate, lambda transforms, _: transforms.MFCC(rate))


def torch_stft(x, rate, hann):
    import torch

    window = torch.hann_window(1024) if hann else None
    return frames_first(torch.stft(torch.from_numpy(x), 1024, window=window, return_complex=True))


def torchaudio_transform(x, rate, make):
    import torch
    import torchaudio

    return frames_first(make(torchaudio.transforms, rate)(torch.from_numpy(x)))


def torchaudio_kaldi(x, rate, function="fbank", **options):
    import torch
    from torchaudio.compliance import kaldi

    return getattr(kaldi, function)(torch.from_numpy(x.mean(0)[None] * 32768), **options).numpy()


def scipy_spectrogram(x, rate, **options):
    import scipy.signal

    return frames_first(scipy.signal.spectrogram(x, rate, **options)[2])


def scipy_welch(x, rate, **options):
    import scipy.signal

    return scipy.signal.welch(x, rate, **options)[1]


def as_iq(x):
    """Makes I and Q of a recording. Q is I a sample later, so the two sides of the spectrum
    differ."""
    return np.stack([x[0], np.roll(x[0], 1)])


def scipy_iq(x, rate, function, **options):
    import scipy.signal

    spectra = getattr(scipy.signal, function)(
        x[0] + 1j * x[1], rate, return_onesided=False, **options
    )[-1]
    return np.fft.fftshift(spectra.T, -1)


def pypam_bands(x, rate, millidecades):
    """pypam also keeps a last band that half the rate cuts short."""
    import xarray
    from pypam import signal, utils

    if millidecades:
        edges, centres = utils.get_hybrid_millidecade_limits([0, rate / 2], rate, rate)
    else:
        edges, centres = utils.get_decidecade_limits([10, rate / 2], rate, rate)
    hertz, density, _ = signal.Signal(x.mean(0, dtype=np.float64), rate).spectrum(
        nfft=rate, db=False, overlap=0.5
    )
    spectrum = xarray.DataArray([density], {"id": [0], "frequency": hertz})
    return utils.spectra_ds_to_bands(spectrum, edges, centres, 1, db=False).values[0, :-1]


def librosa_chroma(x, rate):
    import librosa

    return frames_first(librosa.feature.chroma_stft(y=x, sr=rate, tuning=0, norm=None))


def librosa_chroma_filters(rate):
    import librosa

    return librosa.filters.chroma(sr=rate, n_fft=2048, tuning=0)


def whisper_extractor(x, rate, bands):
    from transformers import WhisperFeatureExtractor

    extractor = WhisperFeatureExtractor(feature_size=bands)
    return np.asarray(extractor(x.mean(0), sampling_rate=rate).input_features[0])


def whisper_extractor_numpy(x, rate, bands):
    """The extractor's path for machines without PyTorch, which transforms in float64. With 128
    bands, its two paths can differ from each other by more than the limit."""
    from transformers import WhisperFeatureExtractor

    clip = np.pad(x.mean(0), (0, 480000 - x.shape[1]))
    return WhisperFeatureExtractor(feature_size=bands)._np_extract_fbank_features(clip[None], "cpu")


def ast_extractor(x, rate):
    from transformers import ASTFeatureExtractor

    return np.asarray(ASTFeatureExtractor()(x.mean(0), sampling_rate=rate).input_values[0])


def nemo_formula(x, rate):
    """FilterbankFeatures as FastConformer models set it up, without dither or normalisation."""
    import torch
    from transformers.audio_utils import mel_filter_bank

    mono = torch.from_numpy(x.mean(0))
    emphasised = torch.cat([mono[:1], mono[1:] - 0.97 * mono[:-1]])
    window = torch.hann_window(400, periodic=False)
    bins = torch.stft(emphasised, 512, 160, 400, window, pad_mode="constant", return_complex=True)
    bank = mel_filter_bank(257, 80, 0, rate / 2, rate, norm="slaney", mel_scale="slaney")
    return np.log(bins.abs().square().numpy().T @ bank + 2**-24)[:-1]


def whisper_formula(x, rate, bands, filters: Path):
    """Whisper's steps in float64, with the mel filters that it ships."""
    audio = np.pad(x.mean(0, dtype=np.float64), (0, 480000 - x.shape[1]))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, 200, "reflect"), 400)[::160]
    power = np.abs(np.fft.rfft(frames[:-1] * np.hanning(401)[:-1])) ** 2
    logs = np.log10(np.maximum(np.load(filters)[f"mel_{bands}"] @ power.T, 1e-10))
    return (np.maximum(logs, logs.max() - 8) + 4) / 4


def kaldi_text(x, rate, archive: Path):
    """The one matrix in a Kaldi text archive."""
    return np.array(archive.read_text().partition("[")[2].partition("]")[0].split(), np.float64)


def gstreamer_spectrum(x, rate):
    """One message for each transform of 256 samples."""
    pipeline = (
        f"fdsrc ! rawaudioparse pcm-format=f32le num-channels=1 sample-rate={rate} ! "
        f"spectrum bands=129 threshold=-100 interval={256 * 10**9 // rate} ! fakesink"
    )
    report = subprocess.run(
        ["gst-launch-1.0", "-m", *pipeline.split()],
        input=x.mean(0).tobytes(),
        capture_output=True,
        check=True,
    ).stdout.decode()
    rows = re.findall(r"magnitude=\(float\)\{(.*?)\}", report)
    return np.array([row.split(",") for row in rows], np.float64)
