"""The feature extractors that models ship with, called as in peers.py."""

import importlib.metadata
import importlib.util
import sys
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np


def icefall(x, rate):
    """With the options that sherpa-onnx sets."""
    import kaldi_native_fbank as knf

    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.snip_edges = False
    options.mel_opts.num_bins = 80
    options.mel_opts.high_freq = -400
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(rate, x.mean(0).tolist())
    bank.input_finished()
    return np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])


def vggish(x, rate):
    """What waveform_to_examples() cuts into examples of 96 frames."""
    from torchvggish import mel_features, vggish_params

    return mel_features.log_mel_spectrogram(
        x.mean(0),
        audio_sample_rate=rate,
        log_offset=vggish_params.LOG_OFFSET,
        window_length_secs=vggish_params.STFT_WINDOW_LENGTH_SECONDS,
        hop_length_secs=vggish_params.STFT_HOP_LENGTH_SECONDS,
        num_mel_bins=vggish_params.NUM_MEL_BINS,
        lower_edge_hertz=vggish_params.MEL_MIN_HZ,
        upper_edge_hertz=vggish_params.MEL_MAX_HZ,
    )


@cache
def panns_layers(rate):
    """The first two layers of Cnn14."""
    import torch
    from torchlibrosa.stft import LogmelFilterBank, Spectrogram

    return torch.nn.Sequential(
        Spectrogram(n_fft=1024, hop_length=320, win_length=1024),
        LogmelFilterBank(sr=rate, n_fft=1024, n_mels=64, fmin=50, fmax=14000, top_db=None),
    )


def panns(x, rate):
    import torch

    return panns_layers(rate)(torch.from_numpy(x.mean(0)[None])).numpy()


def hifigan(x, rate):
    """NVIDIA's BigVGAN package carries HiFi-GAN's function."""
    import torch
    from bigvgan.meldataset import mel_spectrogram

    mono = torch.from_numpy(x.mean(0)[None])
    return mel_spectrogram(mono, 1024, 80, rate, 256, 1024, 0, 8000)[0].numpy().T


def vocos(x, rate):
    import torch
    from vocos.feature_extractors import MelSpectrogramFeatures

    return MelSpectrogramFeatures()(torch.from_numpy(x.mean(0)[None]))[0].numpy().T


def w2v_bert(x, rate):
    """The extractor stacks pairs of frames, and pads an odd number of them."""
    from transformers import SeamlessM4TFeatureExtractor

    pairs = SeamlessM4TFeatureExtractor()(x.mean(0), sampling_rate=rate).input_features[0]
    return pairs.reshape(-1, 80)[: 1 + (x.shape[1] - 400) // 160]


def parakeet(x, rate):
    """The frames that the attention mask keeps."""
    from transformers import ParakeetFeatureExtractor

    result = ParakeetFeatureExtractor()(x.mean(0), sampling_rate=rate, return_tensors="pt")
    return result.input_features[0][result.attention_mask[0].bool()].numpy()


def clap(x, rate):
    """As the checkpoint clap-htsat-unfused sets it up, but padded with zeros."""
    from transformers import ClapFeatureExtractor

    extractor = ClapFeatureExtractor(frequency_min=50, truncation="rand_trunc", padding="pad")
    return np.asarray(extractor(x.mean(0), sampling_rate=rate).input_features[0])


def ast_with_statistics(x, rate):
    """The extractor divides by twice its `std`."""
    from transformers import ASTFeatureExtractor

    extractor = ASTFeatureExtractor(mean=-6.5, std=5.5, max_length=1 + (x.shape[1] - 400) // 160)
    return np.asarray(extractor(x.mean(0), sampling_rate=rate).input_values[0])


@cache
def load_nemo_features():
    """Loads NeMo's own file alone, since importing it would need the whole training framework."""
    version = importlib.metadata.version("nemo_toolkit")
    if tuple(int(part) for part in version.split(".")[:2]) >= (2, 5):
        raise ImportError(f"this recipe is for NeMo before 2.5, not {version}")
    package = "nemo.collections.asr.parts.preprocessing"
    root = Path(importlib.util.find_spec("nemo").origin).parents[1]
    spec = importlib.util.spec_from_file_location(
        "nemo_features", root.joinpath(*package.split("."), "features.py")
    )
    module = importlib.util.module_from_spec(spec)
    unused = {
        name: mock.Mock() for name in (f"{package}.perturb", f"{package}.segment", "nemo.utils")
    }
    sys.modules.update(unused)
    spec.loader.exec_module(module)
    for name in unused:
        del sys.modules[name]
    return module


def nemo_before_2_5(x, rate):
    import torch

    extractor = load_nemo_features().FilterbankFeatures(
        rate, n_window_size=400, n_window_stride=160, n_fft=512, nfilt=80, pad_to=0
    )
    features, _ = extractor.eval()(torch.from_numpy(x.mean(0)[None]), torch.tensor([x.shape[1]]))
    return features[0].numpy().T
