"""Each library call beside the pipeline that gives its numbers. docs/parity.md shows them."""

import importlib.metadata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import models
import numpy as np
import peers
from metrics import DEEP_LOG, LINEAR, LOG, NEAR, ROUNDED, TENSOR, WIDE_LOG, Metric

SPEECH_RATE = 16000
FILE_RATE = 44100


@dataclass(frozen=True)
class Recipe:
    name: str
    needs: tuple[str, ...]  # modules; the first is the peer
    compute: Callable[[np.ndarray, int], np.ndarray]
    pipeline: str  # gpuspectrogram's properties, and any elements after it
    metric: Metric
    rate: int | None = None  # None is the recording's own
    shortest: int = 513  # samples: on fewer, libraries refuse or shrink their windows
    longest: int | None = None  # samples: for peers that take one clip
    recording: Path | None = None  # the only one that it applies to
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray  # changes the samples for both sides
    filterbank: Callable[[int], np.ndarray] | None = None  # gives NAME.npy, for a rate

    # With this, each side reads a mono or stereo file at FILE_RATE itself, and resamples it. It
    # gives the library's samples and their rate.
    load: Callable[[Path], tuple[np.ndarray, int]] | None = None
    program: str | None = None  # one that `load` runs

    def expected(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """The peer's values as the pipeline writes them: flat, and complex ones in pairs."""
        values = np.ascontiguousarray(self.compute(samples, rate)).ravel()
        return values.view(values.real.dtype)


def version(module: str) -> str:
    packages = {"pypam": "lifewatch-pypam", "nemo": "nemo_toolkit"}
    return importlib.metadata.version(packages.get(module, module))


def whisper(name: str, needs: tuple[str, ...], compute, bands: int, layout: str) -> Recipe:
    return Recipe(
        name,
        needs,
        compute,
        f"preset=whisper mel-bands={bands} pad-to-multiple=480000 ! "
        f"spectrogramclip frames=3000 normalize=whisper layout={layout}",
        TENSOR,
        SPEECH_RATE,
        shortest=1,
        longest=480000,
    )


def librosa(name: str, compute, pipeline: str, metric: Metric) -> Recipe:
    return Recipe(name, ("librosa",), compute, pipeline, metric)


def torchaudio(name: str, make, pipeline: str, metric: Metric) -> Recipe:
    compute = partial(peers.torchaudio_transform, make=make)
    return Recipe(name, ("torchaudio",), compute, f"preset=torchaudio {pipeline}".strip(), metric)


def kaldi(name: str, pipeline: str, metric: Metric = LOG, **options) -> Recipe:
    compute = partial(peers.torchaudio_kaldi, **options)
    return Recipe(name, ("torchaudio",), compute, pipeline, metric, SPEECH_RATE)


def iq(name: str, function: str, pipeline: str, **options) -> Recipe:
    compute = partial(peers.scipy_iq, function=function, **options)
    return Recipe(name, ("scipy",), compute, pipeline, LINEAR, shortest=1024, prepare=peers.as_iq)


def pypam(name: str, bands: str) -> Recipe:
    return Recipe(
        name,
        ("pypam",),
        partial(peers.pypam_bands, millidecades=bands == "millidecade"),
        f"preset=welch channel-mode=mix remove-dc=false fft-size=48000 bands={bands}",
        LINEAR,
        48000,
        shortest=48000,
    )


PRESETS = [
    librosa("librosa", peers.librosa_mel, "preset=librosa", LINEAR),
    torchaudio("torchaudio", lambda transforms, rate: transforms.MelSpectrogram(rate), "", LINEAR),
    Recipe("scipy", ("scipy",), peers.scipy_spectrogram, "preset=scipy", LINEAR),
    Recipe("welch", ("scipy",), peers.scipy_welch, "preset=welch", LINEAR),
    whisper(
        "whisper",
        ("transformers",),
        lambda x, rate: peers.whisper_extractor(x, rate, 80).T,
        80,
        "frames-bins",
    ),
    kaldi("kaldi", "preset=kaldi"),
    Recipe(
        "ast",
        ("transformers", "torch"),
        peers.ast_extractor,
        "preset=ast ! spectrogramclip frames=1024 normalize=ast",
        LOG,
        SPEECH_RATE,
        longest=400 + 1023 * 160,
    ),
    Recipe("nemo", ("torch", "transformers"), peers.nemo_formula, "preset=nemo", LOG, SPEECH_RATE),
    Recipe("icefall", ("kaldi_native_fbank",), models.icefall, "preset=icefall", LOG, SPEECH_RATE),
    Recipe("vggish", ("torchvggish",), models.vggish, "preset=vggish", LOG, SPEECH_RATE),
    Recipe("panns", ("torchlibrosa",), models.panns, "preset=panns", WIDE_LOG, 32000),
    Recipe("hifigan", ("bigvgan",), models.hifigan, "preset=hifigan", WIDE_LOG, 22050),
]

PER_BAND = "! spectrogramclip normalize=per-band"

# These have fixtures too, as the presets do.
MODELS = [
    # At 60 dB down, the floor that HiFi-GAN adds to each bin's power shows in every band.
    Recipe(
        "hifigan-quiet",
        ("bigvgan",),
        lambda x, rate: models.hifigan(x / 1024, rate),
        "preset=hifigan input-gain=0.0009765625",
        LOG,
        22050,
    ),
    Recipe(
        "w2v-bert",
        ("transformers",),
        models.w2v_bert,
        f"preset=kaldi mel-bands=80 {PER_BAND}",
        LOG,
        SPEECH_RATE,
        shortest=1600,
    ),
    Recipe(
        "parakeet",
        ("transformers", "torch", "librosa"),
        models.parakeet,
        f"preset=nemo {PER_BAND}",
        LOG,
        SPEECH_RATE,
    ),
    Recipe(
        "nemo-2-4",
        ("nemo",),
        models.nemo_before_2_5,
        f"preset=nemo padding=reflect drop-last-frame=false {PER_BAND}",
        LOG,
        SPEECH_RATE,
    ),
    Recipe(
        "clap",
        ("transformers",),
        models.clap,
        "preset=panns rate=48000 hop-size=480 pad-to-multiple=480000",
        WIDE_LOG,
        48000,
        longest=480000,
    ),
    Recipe(
        "vocos",
        ("vocos",),
        models.vocos,
        "preset=torchaudio channel-mode=mix rate=24000 fft-size=1024 hop-size=256 mel-bands=100 "
        "output=magnitude log=ln log-floor=1e-7",
        WIDE_LOG,
        24000,
    ),
    Recipe(
        "ast-mean-std",
        ("transformers", "torch"),
        models.ast_with_statistics,
        "preset=ast ! spectrogramclip normalize=mean-std mean=-6.5 std=11",
        LOG,
        SPEECH_RATE,
    ),
    librosa(
        "librosa-default-mfcc",
        peers.librosa_default_mfcc,
        "preset=librosa channel-mode=mix log=db ! spectrogramclip normalize=top-db mfcc=20",
        WIDE_LOG,
    ),
    Recipe(
        "torchaudio-default-mfcc",
        ("torchaudio",),
        peers.torchaudio_default_mfcc,
        "preset=torchaudio channel-mode=mix log=db ! spectrogramclip normalize=top-db mfcc=40",
        WIDE_LOG,
    ),
]

WHISPER = next(recipe for recipe in PRESETS if recipe.name == "whisper")

OTHER_CALLS = [
    *MODELS,
    whisper(
        "whisper-128",
        ("transformers",),
        partial(peers.whisper_extractor_numpy, bands=128),
        128,
        "bins-frames",
    ),
    librosa(
        "librosa-stft", peers.librosa_stft, "fft-size=2048 padding=zero output=complex", LINEAR
    ),
    librosa(
        "librosa-uncentred",
        partial(peers.librosa_stft, n_fft=512, win_length=400, hop_length=160, center=False),
        "fft-size=512 window-size=400 hop-size=160 output=complex",
        LINEAR,
    ),
    librosa(
        "librosa-db",
        peers.librosa_magnitude_db,
        "fft-size=2048 padding=zero output=magnitude log=db log-floor=1e-5",
        DEEP_LOG,
    ),
    librosa(
        "librosa-mel-db",
        peers.librosa_mel_db,
        "preset=librosa channel-mode=mix log=db ! spectrogramclip normalize=top-db",
        LOG,
    ),
    librosa("librosa-mfcc", peers.librosa_mfcc, "preset=librosa log=db mfcc=20", DEEP_LOG),
    Recipe(
        "chroma",
        ("librosa",),
        peers.librosa_chroma,
        "preset=librosa filterbank=chroma.npy",
        LINEAR,
        filterbank=peers.librosa_chroma_filters,
    ),
    Recipe(
        "torch-stft",
        ("torch",),
        partial(peers.torch_stft, hann=False),
        "window=rectangular padding=reflect output=complex",
        LINEAR,
    ),
    Recipe(
        "torch-hann",
        ("torch",),
        partial(peers.torch_stft, hann=True),
        "padding=reflect output=complex",
        LINEAR,
    ),
    torchaudio(
        "torchaudio-power", lambda transforms, _: transforms.Spectrogram(), "mel-bands=0", LINEAR
    ),
    torchaudio(
        "torchaudio-mfcc",
        lambda transforms, rate: transforms.MFCC(rate, log_mels=True),
        "log=ln log-floor=1e-6 log-floor-mode=add mfcc=40",
        DEEP_LOG,
    ),
    Recipe(
        "scipy-spectrum",
        ("scipy",),
        partial(
            peers.scipy_spectrogram,
            window="hann",
            nperseg=512,
            noverlap=384,
            detrend=False,
            scaling="spectrum",
        ),
        "preset=scipy window=hann fft-size=512 hop-size=128 remove-dc=false scaling=spectrum",
        LINEAR,
    ),
    Recipe(
        "welch-padded",
        ("scipy",),
        partial(peers.scipy_welch, window=("kaiser", 12), nperseg=500, nfft=4096),
        "preset=welch window=kaiser window-parameter=12 window-size=500 fft-size=4096",
        LINEAR,
    ),
    iq("scipy-iq", "spectrogram", "preset=scipy input=iq"),
    iq(
        "welch-iq",
        "welch",
        "preset=welch input=iq fft-size=1024 remove-dc=false",
        nperseg=1024,
        detrend=False,
    ),
    pypam("millidecade", "millidecade"),
    pypam("decidecade", "third-octave"),
    kaldi(
        "kaldi-80",
        "preset=kaldi mel-bands=80 padding=kaldi max-frequency=7600",
        num_mel_bins=80,
        snip_edges=False,
        high_freq=-400,
    ),
    kaldi("kaldi-mfcc", "preset=kaldi mfcc=13", DEEP_LOG, function="mfcc", cepstral_lifter=0),
    Recipe(
        "librosa-load",
        ("librosa", "soxr"),
        lambda x, rate: np.log(np.maximum(peers.librosa_mel(x, rate), 1e-10)),
        "preset=librosa channel-mode=mix rate=22050 log=ln",
        LOG,
        load=peers.librosa_load,
    ),
    Recipe(
        "torchaudio-resample",
        ("torchaudio", "soundfile"),
        partial(peers.torchaudio_transform, make=lambda transforms, _: transforms.Spectrogram()),
        "preset=torchaudio mel-bands=0 rate=16000 resampler=torchaudio",
        LINEAR,
        load=peers.torchaudio_load,
    ),
    replace(
        WHISPER,
        name="whisper-ffmpeg",
        pipeline=WHISPER.pipeline.replace("mel-bands=80", "resampler=ffmpeg"),
        metric=ROUNDED,
        rate=None,
        longest=30 * FILE_RATE,
        load=peers.whisper_load,
        program="ffmpeg",
    ),
    Recipe(
        "spectrum",
        (),
        peers.gstreamer_spectrum,
        "channel-mode=mix fft-size=256 hop-size=256 window=hamming input-gain=0.00390625 log=db",
        NEAR,
        SPEECH_RATE,
        longest=5 * SPEECH_RATE,
    ),
]


def published(folder: Path) -> list[Recipe]:
    """Recipes for the values that Kaldi and Whisper themselves made."""
    filters = folder / "whisper/mel_filters.npz"
    archives = {
        "kaldi-own": ("test.txt", "preset=kaldi"),
        "kaldi-own-40": ("test-40-no-snip-edges.txt", "preset=kaldi mel-bands=40 padding=kaldi"),
    }
    return [
        whisper(
            f"whisper-own-{bands}",
            (),
            partial(peers.whisper_formula, bands=bands, filters=filters),
            bands,
            "bins-frames",
        )
        for bands in (80, 128)
    ] + [
        Recipe(
            name,
            (),
            partial(peers.kaldi_text, archive=folder / "kaldi" / archive),
            pipeline,
            LOG,
            SPEECH_RATE,
            recording=(folder / "kaldi/test.wav").resolve(),
        )
        for name, (archive, pipeline) in archives.items()
    ]
