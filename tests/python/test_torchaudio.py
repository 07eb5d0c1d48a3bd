"""gpuspectrogram.torch beside torchaudio in float64, on seeded random calls."""

import inspect
import unittest
import warnings
from functools import partial

import gpuspectrogram.torch as gt
from tensors import DEVICE, TensorCase, draw_frames, draw_window_function, noise, torch, widen
from torchaudio import transforms
from torchaudio.compliance import kaldi

MODULES = "Spectrogram", "InverseSpectrogram", "MelSpectrogram", "MFCC"


def draw_spectrogram(dice):
    return draw_frames(dice) | {
        "pad": dice.choice([0, 0, 37]),
        "window_fn": draw_window_function(dice),
        "normalized": dice.choice([False, False, True, "window", "frame_length"]),
        "center": dice.random() < 0.7,
        "pad_mode": dice.choice(["reflect", "reflect", "constant", "replicate"]),
    }


def draw_mel(dice):
    call = draw_spectrogram(dice)
    return call | {
        "n_mels": dice.randint(4, min(call["n_fft"] // 4, 128)),
        "f_min": dice.choice([0, 20, 1300.5]),
        "f_max": dice.choice([None, 3800, 9000]),
        "power": dice.choice([2.0, 2.0, 1, 1.5]),
        "norm": dice.choice([None, "slaney"]),
        "mel_scale": dice.choice(["htk", "slaney"]),
    }


def draw_audio(dice):
    """It fades by 100 dB, so that the floors and top_db act."""
    x = noise(*dice.choice([(), (1,), (3,), (2, 2)]), dice.randint(1024, 4000))
    return x * torch.logspace(0, -dice.choice([0, 5]), x.numel(), device=DEVICE).view(x.shape)


def describe(module):
    """The public attributes of a module and its parts."""
    return {
        (part_name, name): value
        for part_name, part in module.named_modules()
        for name, value in vars(part).items()
        if not name.startswith("_")
    }


class Torchaudio(TensorCase):
    def make_both(self, name, **call):
        ours, theirs = (getattr(source, name)(**call).to(DEVICE) for source in (gt, transforms))
        self.assertEqual(describe(ours), describe(theirs))
        self.assertEqual(list(ours.state_dict()), list(theirs.state_dict()))
        for our_buffer, their_buffer in zip(ours.buffers(), theirs.buffers(), strict=True):
            self.assertEqual(our_buffer.dtype, their_buffer.dtype)
            self.assert_close(our_buffer, their_buffer, 1e-4)
        # torchaudio works its tables out in float32, which would hide our own error.
        ours.load_state_dict(theirs.state_dict())
        return ours, theirs.double()

    def test_signatures(self):
        pairs = [(getattr(gt, name), getattr(transforms, name)) for name in MODULES]
        pairs += [(ours.forward, theirs.forward) for ours, theirs in pairs]
        for pair in *pairs, (gt.fbank, kaldi.fbank):
            ours, theirs = (inspect.signature(each).parameters.values() for each in pair)
            self.assertEqual(*([(each.name, each.default) for each in f] for f in (ours, theirs)))

    def test_defaults(self):
        x = noise(2, 4000)
        for name in "Spectrogram", "MelSpectrogram", "MFCC":
            ours, theirs = (getattr(source, name)().to(DEVICE) for source in (gt, transforms))
            y, expected = ours(x), theirs(x)
            self.assert_close(y, expected, 1e-4)
            self.assertEqual((y.dtype, y.stride()), (expected.dtype, expected.stride()))
        self.assert_close(gt.fbank(x), kaldi.fbank(x), 1e-4)

    def test_spectrogram(self):
        def check(dice):
            call = draw_spectrogram(dice) | {"onesided": dice.random() < 0.8}
            pair = self.make_both("Spectrogram", power=dice.choice([None, 1, 2.0, 3]), **call)
            self.assert_same_with_gradient(*pair, draw_audio(dice))

        self.for_each_seed(check)

    def test_inverse_spectrogram(self):
        def check(dice):
            call = draw_spectrogram(dice) | {"onesided": dice.random() < 0.8, "center": True}
            x = draw_audio(dice)
            z = transforms.Spectrogram(power=None, **call).to(DEVICE)(x)
            length = dice.choice([None, x.shape[-1] - call["hop_length"]])
            pair = self.make_both("InverseSpectrogram", **call)
            changed = z * noise(*z.shape)
            self.assert_same_with_gradient(*(partial(f, length=length) for f in pair), changed)

        self.for_each_seed(check)

    def test_mel_spectrogram(self):
        def check(dice):
            rate = dice.choice([8000, 11025, 16000, 44100])
            pair = self.make_both("MelSpectrogram", sample_rate=rate, **draw_mel(dice))
            self.assert_same_with_gradient(*pair, draw_audio(dice))

        self.for_each_seed(check)

    def test_mfcc(self):
        def check(dice):
            mel = draw_mel(dice)
            call = {"norm": dice.choice(["ortho", None]), "log_mels": dice.random() < 0.4}
            pair = self.make_both(
                "MFCC", n_mfcc=dice.randint(1, mel["n_mels"]), melkwargs=mel, **call
            )
            # The gradient of a log is large and uncertain in a narrow band that is nearly empty.
            self.assert_same_with_gradient(*pair, draw_audio(dice), 1e-4, 1e-2)

        self.for_each_seed(check)

    def check_fbank(self, dice):
        switches = "htk_compat raw_energy remove_dc_offset snip_edges subtract_mean use_energy"
        switches += " use_log_fbank use_power"
        rate = dice.choice([8000, 16000.0, 22050, 44100])
        call = {name: dice.random() < 0.5 for name in switches.split()} | {
            "channel": dice.choice([-1, 0, 1]),
            "dither": dice.choice([0, 0, 0.5]),
            "energy_floor": dice.choice([0, 1.0, 400]),
            "frame_length": dice.choice([25.0, 20, 32]),
            "frame_shift": dice.choice([10.0, 12.5, 40]),
            "high_freq": dice.choice([0, -400, 3500]),
            "low_freq": dice.choice([20, 0, 125.5]),
            "min_duration": dice.choice([0] * 9 + [2]),
            "num_mel_bins": dice.choice([4, 23, 40]),
            "preemphasis_coefficient": dice.choice([0.97, 0, 0.5]),
            "round_to_power_of_two": rate > 16000 or dice.random() < 0.7,
            "sample_frequency": rate,
            "window_type": dice.choice(["povey", "hanning", "hamming", "blackman", "rectangular"]),
        }
        # The dither is the same only for samples of the same type.
        x = widen(noise(2, dice.randint(4000, 9000)) + 0.3) * dice.choice([1, 32768])

        def run(function, samples):
            torch.manual_seed(0)
            return function(samples, **call)

        ours, theirs = partial(run, gt.fbank), partial(run, kaldi.fbank)
        self.assertEqual(ours(x).dtype, torch.float64)
        if call["min_duration"]:
            self.assertEqual(ours(x).shape, theirs(x).shape)
        else:
            self.assert_same_with_gradient(ours, theirs, x, 1e-4, 1e-2)

    def test_fbank(self):
        self.for_each_seed(self.check_fbank)


if __name__ == "__main__":
    # Both warn of mel bands that hold no bin.
    warnings.simplefilter("ignore")
    unittest.main(warnings=False)
