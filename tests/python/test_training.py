"""Holds the recipes of docs/training.md to their originals' formulas, in float64."""

import math
import re
import subprocess
import sys
import tempfile
import unittest
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gpuspectrogram as gs
from tensors import DEVICE, TensorCase, noise, torch, widen
from wav_files import write_wav

SOURCE = Path(__file__).resolve().parents[2]
pad = torch.nn.functional.pad


def read_examples(page):
    return re.findall(r"^```python\n(.*?)^```", (SOURCE / page).read_text(), re.M | re.S)


def hann(size):
    return torch.hann_window(size, dtype=torch.float64, device=DEVICE)


def stft(x, size, hop, span=None, **options):
    window = hann(span or size)
    return torch.stft(x, size, hop, len(window), window, return_complex=True, **options)


def triangles(edges, rate, size):
    hertz = torch.fft.rfftfreq(size, 1 / rate, dtype=torch.float64, device=DEVICE)
    edges = hertz.new_tensor(edges)[:, None]
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    weights = torch.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    return weights.clamp(min=0), high - low


def librosa_mel(rate, size, bands):
    top = 15 + 27 * math.log(rate / 2000, 6.4)
    mels = [top * k / (bands + 1) for k in range(bands + 2)]
    edges = [200 * mel / 3 if mel < 15 else 1000 * 6.4 ** ((mel - 15) / 27) for mel in mels]
    weights, widths = triangles(edges, rate, size)
    return 2 * weights / widths


def overlap_add(frames, hop):
    """Takes [rows, size, frames]."""
    _, size, count = frames.shape
    length = size + (count - 1) * hop
    return torch.nn.functional.fold(frames, (1, length), (1, size), stride=(1, hop))[:, 0, 0]


def vocoder_magnitudes(x, floor):
    z = stft(pad(x, (384, 384), "reflect"), 1024, 256, center=False)
    return (z.real**2 + z.imag**2 + floor).sqrt()


def vocoder_loss(y, target, floor):
    bank = librosa_mel(22050, 1024, 80)
    a, b = ((bank @ vocoder_magnitudes(x, floor)).clamp(min=1e-5).log() for x in (y, target))
    return 45 * (a - b).abs().mean()


def dac_loss(y, target):
    total = 0
    sizes = 32, 64, 128, 256, 512, 1024, 2048
    for size, bands in zip(sizes, (5, 10, 20, 40, 80, 160, 320), strict=True):
        bank = librosa_mel(44100, size, bands)
        a, b = ((bank @ stft(x, size, size // 4).abs()).clamp(min=1e-5) for x in (y, target))
        total += (a.log10() - b.log10()).abs().mean()
    return 15 * total


def parallel_wavegan_loss(y, target):
    convergence = distance = 0
    for sizes in zip((1024, 2048, 512), (120, 240, 50), (600, 1200, 240), strict=True):
        spectra = stft(y, *sizes), stft(target, *sizes)
        a, b = ((z.real**2 + z.imag**2).clamp(min=1e-7).sqrt() for z in spectra)
        convergence += torch.linalg.vector_norm(b - a) / torch.linalg.vector_norm(b)
        distance += (b.log() - a.log()).abs().mean()
    return convergence / 3 + distance / 3


def audio(length, seed=0):
    """Its rows are loud, near the floors, and under them."""
    return noise(3, length, seed=seed) * torch.tensor([[0.3], [3e-5], [1e-7]], device=DEVICE)


def spectra(*shape):
    z = noise(*shape, dtype=torch.complex64)
    # cuFFT's result is undefined unless the bins at DC and half the rate are real.
    z.imag[..., [0, -1]] = 0
    return z


class Recipes(TensorCase):
    @classmethod
    def setUpClass(cls):
        # None of the manual's examples may bring a warning.
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            names = {}
            exec("".join(read_examples("docs/training.md")), names)
        cls.manual = SimpleNamespace(**names)

    def test_the_changed_import_gives_a_gradient(self):
        self.assertGreater(self.manual.audio.grad.norm(), 0)

    def test_losses(self):
        for name, original in {
            "hifigan": partial(vocoder_loss, floor=1e-9),
            "vits": partial(vocoder_loss, floor=1e-6),
            "dac": dac_loss,
            "parallel_wavegan": parallel_wavegan_loss,
        }.items():
            ours = getattr(self.manual, f"{name}_loss")
            y, target = audio(8192), audio(8192, seed=1)
            for rows in slice(0, 1), slice(0, 3):
                with self.subTest(name, rows=rows):
                    self.assert_same_with_gradient(
                        partial(ours, target=target[rows]),
                        partial(original, target=widen(target[rows])),
                        y[rows],
                        gradient_tolerance=1e-2,
                    )

    def test_the_spectrogram_of_vits(self):
        for x in audio(8000).split(1):
            expected = vocoder_magnitudes(widen(x), 1e-6)
            self.assert_close(self.manual.vits_spectrogram(x).mT, expected)

    def test_vocos(self):
        edges = [700 * ((1 + 12000 / 700) ** (k / 101) - 1) for k in range(102)]
        x = audio(8000) / 10
        mel = triangles(edges, 24000, 1024)[0] @ vocoder_magnitudes(widen(x), 0)
        self.assert_close(self.manual.vocos_mel(x).mT, mel.clamp(min=1e-7).log())

        def original(z):
            window = hann(1024)[:, None]
            y = overlap_add(torch.fft.irfft(z.mT, dim=1) * window, 256)
            envelope = overlap_add(window.square().expand(1, -1, z.shape[1]), 256)
            return y[:, 384:-384] / envelope[:, 384:-384]

        self.assert_same_with_gradient(self.manual.vocos_synthesis, original, spectra(2, 20, 513))

    def test_demucs(self):
        def analysis(x):
            frames = math.ceil(x.shape[-1] / 1024)
            x = pad(x, (1536, 1536 + frames * 1024 - x.shape[-1]), "reflect")
            return stft(x[0], 4096, 1024, normalized=True)[None, :, :-1, 2 : 2 + frames].mT

        def synthesis(z, length):
            padded = 1024 * math.ceil(length / 1024) + 2 * 1536
            z = pad(z[0].mT, (2, 2, 0, 1))
            y = torch.istft(z, 4096, 1024, window=hann(4096), normalized=True, length=padded)
            return y[None, :, 1536 : 1536 + length]

        for length, frames in (10240, 10), (10241, 11):
            self.assert_same_with_gradient(
                self.manual.demucs_analysis, analysis, noise(1, 2, length)
            )
            pair = (partial(f, length=length) for f in (self.manual.demucs_synthesis, synthesis))
            self.assert_same_with_gradient(*pair, spectra(1, 2, frames, 2048))

    def test_deepfilternet(self):
        def model(z):
            return z * z.abs().tanh()

        def original(x):
            phases = torch.arange(0.5, 960, dtype=torch.float64, device=DEVICE) * math.pi / 960
            window = (math.pi / 2 * phases.sin() ** 2).sin()
            z = torch.fft.rfft(pad(x, (480, 960)).unfold(-1, 960, 480) * window) * 2 * 480 / 960**2
            frames = torch.fft.irfft(model(z), norm="forward") * window
            return overlap_add(frames.mT, 480)[:, 480 : 480 + x.shape[-1]]

        for length in 4800, 5279:
            ours = partial(self.manual.deepfilter_enhance, model=model)
            self.assert_same_with_gradient(ours, original, noise(2, length))


class Examples(TensorCase):
    def test_the_fitted_waveform_has_the_recordings_spectrogram(self):
        seconds = torch.arange(8000) / 16000
        glide = sum(torch.sin(math.tau * k * (200 + 300 * seconds) * seconds) for k in range(1, 6))
        samples = 3000 * glide + 30 * noise(8000).cpu()
        with tempfile.TemporaryDirectory() as folder:
            paths = [str(Path(folder, name)) for name in ("glide.wav", "fitted.wav")]
            write_wav(paths[0], 16000, samples.short().numpy())
            example = SOURCE / "pipelines/examples/fit-waveform.py"
            subprocess.run([sys.executable, example, *paths], check=True)
            mel = {"fft_size": 512, "padding": "reflect", "mel_bands": 40, "output": "magnitude"}
            wanted, fitted = (torch.from_numpy(gs.from_file(path, **mel)) for path in paths)
        self.assert_close(fitted, wanted, 0.1)


if __name__ == "__main__":
    unittest.main()
