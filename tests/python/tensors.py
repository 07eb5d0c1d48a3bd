"""What the tests of gpuspectrogram.torch and of the training recipes share."""

import os
import random
import unittest

import effort
from arrays import skip_without_gpu

try:
    import torch
except ImportError:
    skip_without_gpu("PyTorch is not installed")

DEVICE = os.environ.get("GPUSPECTROGRAM_TEST_DEVICE", "cuda")
FIRST_SEED = effort.first_seed(1)
ROUNDS = effort.rounds(60)

if DEVICE == "cuda" and not torch.cuda.is_available():
    skip_without_gpu("PyTorch sees no GPU")


def noise(*shape, dtype=torch.float32, seed=0):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed)).to(DEVICE)


def widen(x):
    return x.detach().to(torch.promote_types(x.dtype, torch.float64))


def differentiate(function, x):
    """The result, and the gradient of a fixed random sum of it."""
    x = x.detach().requires_grad_()
    y = function(x)
    weights = noise(*y.shape, dtype=torch.complex64 if y.is_complex() else torch.float32, seed=7)
    return y.detach(), torch.autograd.grad(y, x, weights.to(y.dtype))[0]


def draw_frames(dice):
    """The keywords that torch and torchaudio share."""
    size = dice.choice([16, 64, 150, 255, 256, 400, 509, 512, 1024])
    span = dice.choice([size, size, dice.randint(size // 2, size)])
    return {"n_fft": size, "win_length": span, "hop_length": dice.randint(span // 8, span // 2)}


def draw_window_function(dice):
    def uneven(size):
        return torch.linspace(0.3, 1.7, size)

    return dice.choice([torch.hann_window, torch.hamming_window, uneven])


class TensorCase(unittest.TestCase):
    def for_each_seed(self, check):
        for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
            with self.subTest(GPUSPECTROGRAM_TEST_SEED=seed):
                check(random.Random(seed))

    def assert_close(self, actual, expected, tolerance=1e-5):
        """By the L2 norm."""
        self.assertEqual((actual.shape, actual.device), (expected.shape, expected.device))
        self.assertEqual(actual.is_complex(), expected.is_complex())
        error, norm = (widen(each).norm().item() for each in (actual - expected, expected))
        self.assertLessEqual(error, tolerance * norm)

    def assert_same_with_gradient(self, ours, exact, x, tolerance=1e-5, gradient_tolerance=1e-4):
        """`exact` gets `x` in float64."""
        y, gradient = differentiate(ours, x)
        expected, expected_gradient = differentiate(exact, widen(x))
        self.assert_close(y, expected, tolerance)
        self.assert_close(gradient, expected_gradient, gradient_tolerance)
