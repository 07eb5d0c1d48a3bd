"""Seeded random settings, with their values and gradients from PyTorch in float64.

The formulas are those of docs/settings.md.
"""

import functools
import warnings
from typing import NamedTuple

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, noise, skip_without_gpu
from tensors import DEVICE, FIRST_SEED, ROUNDS, torch

try:
    from scipy.fft import dct
    from scipy.signal import get_window
except ImportError:
    skip_without_gpu("SciPy is not installed")

DOUBLE = getattr(gs._core._engine, "double", None)  # on_double.py sets it
ON_CPU = DEVICE == "cpu" and not DOUBLE
SIZES = 32, 64, 128, 256, 400, 512, 1024, 2048, 30, 150, 151, 77
PADDINGS = "none", "zero", "reflect", "kaldi", "vocoder", "causal"
WINDOWS = {
    "hann": "hann",
    "hamming": "hamming",
    "blackman": "blackman",
    "kaiser": ("kaiser", 8.6),
    "tukey": ("tukey", 0.25),
    "rectangular": "boxcar",
    "povey": "hann",
}

# Settings that have no gradient, by the word that the refusal must hold.
WITHOUT_GRADIENT = {
    "rate": {"rate": 8000},
    "average": {"average": 4},
    "average_time": {"average_time": 10**8},
    "output_format": {"output_format": "float16", "log": "db"},
    "clip_frames": {"clip_frames": 4},
    "clip_normalize": {"clip_normalize": "per-band"},
    "clip_layout": {"clip_layout": "bins-frames"},
}


class Trial(NamedTuple):
    """`gradient` is that of the sum of `weights` times `result`, in PyTorch's convention."""

    settings: dict
    keywords: dict  # of the call
    given: np.ndarray
    result: np.ndarray
    weights: np.ndarray
    gradient: np.ndarray


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def draw_framing(random, least_overlap):
    size = pick(random, *SIZES)
    window = pick(random, size, int(random.integers(size // 3, size)))
    longest_hop = int(window / least_overlap)
    settings = {
        "fft_size": size,
        "window_size": window,
        "hop_size": pick(random, window // 4, int(random.integers(window // 8 + 1, longest_hop))),
        "window_align": pick(random, "center", "left"),
        "padding": pick(random, *PADDINGS),
        "pad_to_multiple": pick(random, 0, 0, 0, 333),
        "drop_last_frame": pick(random, False, False, True),
        "input_gain": pick(random, 1, -0.3, 32768),
        "backend": pick(random, "auto", "auto", "cufft"),
        "batch_frames": pick(random, 0, 0, 7),
    }
    if random.random() < 0.2:
        return settings | {"window_values": random.uniform(0.1, 1, window)}
    shape = {"window": pick(random, *WINDOWS), "window_symmetric": pick(random, False, True)}
    return settings | shape


def draw_analysis(random):
    s = draw_framing(random, least_overlap=0.8) | {
        "remove_dc": pick(random, False, False, True),
        "preemphasis": pick(random, 0, 0, 0.9),
        "preemphasis_mode": pick(random, "frame", "stream"),
        "output": pick(random, "complex", "magnitude", "magnitude", "power", "power"),
        "min_frequency": pick(random, 0, 0, 611),
        "max_frequency": pick(random, 0, 0, 6011),
    }
    if s["output"] == "complex":
        return s
    s["scaling"] = pick(random, "none", "none", "density", "spectrum", "full-scale", "band")
    if s["output"] == "magnitude" and random.random() < 0.6:
        s["power_floor_mode"] = pick(random, "add", "clamp")
    bins, bands = s["fft_size"] // 2 + 1, int(random.integers(2, s["fft_size"] // 16 + 3))
    match pick(random, "bins", "mel", "mel", "filterbank"):
        case "mel":
            s["mel_bands"], s["mel_scale"] = bands, pick(random, "slaney", "htk", "kaldi")
            s["mel_normalize"] = pick(random, False, True)
        case "filterbank":
            s["filterbank"] = np.maximum(random.uniform(-1, 1, (bands, bins)), 0)
    if random.random() < 0.7:
        s["log"] = pick(random, "db", "log10", "ln")
        s["log_floor_mode"] = pick(random, "add", "clamp")
        if ("mel_bands" in s or "filterbank" in s) and random.random() < 0.4:
            s["mfcc"] = int(random.integers(1, bands + 1))
    return s


def make_window(s):
    if "window_values" in s:
        return torch.from_numpy(s["window_values"])
    window = get_window(WINDOWS[s["window"]], s["window_size"], not s["window_symmetric"])
    return torch.from_numpy(np.abs(window) ** 0.85 if s["window"] == "povey" else window)


def find_span(s):
    return s["fft_size"] if s["window_align"] == "center" else s["window_size"]


def find_lead(s):
    """The samples of padding before a run."""
    span, hop = find_span(s), s["hop_size"]
    leads = {"kaldi": span // 2 - hop // 2, "vocoder": max(span - hop, 0) // 2}
    return (leads | {"none": 0, "causal": span - hop}).get(s["padding"], span // 2)


def count_frames(s, length):
    hop = s["hop_size"]
    padded = 1 + (length + 2 * find_lead(s) - find_span(s)) // hop
    frames = {"kaldi": (length + hop // 2) // hop, "causal": length // hop}.get(
        s["padding"], padded
    )
    return max(frames - s["drop_last_frame"], 0) if length else 0


def find_positions(s, frames):
    """The place in the run of each sample under each frame's window."""
    first = (find_span(s) - s["window_size"]) // 2 - find_lead(s)
    return first + s["hop_size"] * torch.arange(frames)[:, None] + torch.arange(s["window_size"])


def cut_frames(s, x):
    x = torch.nn.functional.pad(x, (0, -len(x) % (s["pad_to_multiple"] or 1)))
    if s["preemphasis_mode"] == "stream":
        x = x - s["preemphasis"] * torch.nn.functional.pad(x, (1, 0))[:-1]
    length = len(x)
    at = find_positions(s, count_frames(s, length))
    if s["padding"] in ("reflect", "vocoder"):
        at = at % max(2 * length - 2, 1)
        at = torch.minimum(at, 2 * length - 2 - at)
    elif s["padding"] == "kaldi":
        at = at % max(2 * length, 1)
        at = torch.minimum(at, 2 * length - 1 - at)
    return torch.nn.functional.pad(x, (0, 1))[at.where((at >= 0) & (at < length), length)]


def make_mel_bank(s, frequencies):
    def to_mel(f):
        if s["mel_scale"] != "slaney":
            return 1127 * np.log1p(f / 700)
        return np.where(f < 1000, 3 * f / 200, 15 + 27 * np.log(f.clip(1) / 1000) / np.log(6.4))

    def to_hertz(mel):
        if s["mel_scale"] != "slaney":
            return 700 * np.expm1(mel / 1127)
        return np.where(mel < 15, 200 * mel / 3, 1000 * 6.4 ** ((mel - 15) / 27))

    ends = to_mel(np.array([s["min_frequency"], s["max_frequency"] or RATE / 2]))
    edges = to_hertz(np.linspace(*ends, s["mel_bands"] + 2))
    warp = to_mel if s["mel_scale"] == "kaldi" else np.asarray
    corners = np.lib.stride_tricks.sliding_window_view(warp(edges), 3)
    bank = np.stack([np.interp(warp(frequencies), each, [0, 1, 0]) for each in corners])
    return bank * (2 / (edges[2:] - edges[:-2]))[:, None] if s["mel_normalize"] else bank


def apply_floor(s, name, values):
    """Also chooses the floor. It lies among the lower values, so that it acts, and far from each,
    since the gradient jumps there."""
    every = np.sort(values.detach().numpy(), axis=None)
    every = every[every > 1e-6 * every.max(initial=0)]
    lower = every[len(every) // 10 : len(every) // 3 + 2]
    s[name] = 1e-3
    if len(lower) > 1 and (gaps := lower[1:] / lower[:-1]).max() > 1.001:
        s[name] = float(lower[gaps.argmax()] * gaps.max() ** 0.5)
    return values + s[name] if s[f"{name}_mode"] == "add" else values.clamp(min=s[name])


def find_scale(s, window):
    density = 2 / (RATE * (window**2).sum())
    spectrum = 2 / window.sum() ** 2
    scales = {"density": density, "spectrum": spectrum, "full-scale": 2 * spectrum}
    scale = (scales | {"band": density * RATE / s["fft_size"]})[s["scaling"]]
    is_edge = 2 * torch.arange(s["fft_size"] // 2 + 1) % s["fft_size"] == 0
    return torch.where(is_edge, scale / 2, scale)


def analyse_frames(s, frames):
    if s["remove_dc"]:
        frames = frames - frames.mean(-1, keepdim=True)
    if s["preemphasis_mode"] == "frame":
        frames = frames - s["preemphasis"] * torch.cat([frames[:, :1], frames[:, :-1]], -1)
    window, size = make_window(s), s["fft_size"]
    offset = (find_span(s) - s["window_size"]) // 2
    z = torch.fft.rfft(torch.nn.functional.pad(frames * window, (offset, 0)), size)
    frequencies = np.arange(size // 2 + 1) * RATE / size
    is_kept = (frequencies >= s["min_frequency"]) & (frequencies <= (s["max_frequency"] or RATE))
    if s["output"] == "complex":
        return z[:, is_kept]

    y = (z if s["scaling"] == "none" else z * find_scale(s, window).sqrt()).abs()
    if s["output"] == "power":
        y = y**2
    elif "power_floor_mode" in s:
        y = apply_floor(s, "power_floor", y**2).sqrt()
    if "mel_bands" in s:
        y = y @ torch.from_numpy(make_mel_bank(s, frequencies)).T
    elif "filterbank" in s:
        y = y @ torch.from_numpy(s["filterbank"] * is_kept).T
    else:
        y = y[:, is_kept]
    if "log" in s:
        decibels = 10 if s["output"] == "power" else 20
        factor = {"ln": np.log(10), "log10": 1, "db": decibels}[s["log"]]
        y = factor * apply_floor(s, "log_floor", y).log10()
    if "mfcc" in s:
        y = y @ torch.from_numpy(dct(np.eye(y.shape[-1]), norm="ortho")[:, : s["mfcc"]])
    return y


def analyse(s, x, lengths):
    """`x` is [rows, samples], and its first row is whole."""
    rows = [cut_frames(s, s["input_gain"] * row[:n]) for row, n in zip(x, lengths, strict=True)]
    results = analyse_frames(s, torch.cat(rows)).split([len(row) for row in rows])
    return torch.nn.utils.rnn.pad_sequence(results, batch_first=True)


def invert(s, z, length):
    window, offset = make_window(s), (find_span(s) - s["window_size"]) // 2
    frames = torch.fft.irfft(z, s["fft_size"])[..., offset : offset + len(window)] * window
    at = find_positions(s, z.shape[-2]).flatten()
    at = at.where((at >= 0) & (at < length), length)
    sums = frames.new_zeros(len(z), length + 1).index_add(1, at, frames.flatten(1))[:, :-1]
    squares = window**2
    envelope = window.new_zeros(length + 1).index_add(0, at, squares.repeat(z.shape[-2]))[:-1]
    peak = max(squares[phase :: s["hop_size"]].sum() for phase in range(s["hop_size"]))
    return sums / envelope.where(envelope >= 1e-10 * peak, torch.inf) / s["input_gain"]


def draw_values(random, shape, is_complex):
    values = random.standard_normal((*shape, 2), np.float32)
    return values.view(np.complex64)[..., 0] if is_complex else values[..., 0].copy()


def differentiate(random, settings, keywords, given, function):
    exact = torch.from_numpy(given.astype(np.result_type(given, np.float64))).requires_grad_()
    result = function(exact)
    weights = draw_values(random, result.shape, result.is_complex())
    (gradient,) = torch.autograd.grad(result, exact, torch.from_numpy(weights).to(result.dtype))
    return Trial(settings, keywords, given, result.detach().numpy(), weights, gradient.numpy())


def make_analysis_trial(seed):
    random = np.random.default_rng(seed)
    s = draw_analysis(random)
    rows = int(random.integers(1, 5))
    length = s["fft_size"] + int(s["hop_size"] * random.uniform(2, 20))
    lengths, keywords, shape = [length] * rows, {}, [rows, length]
    if random.random() < 0.4:
        # The short ones are mirrored more than once.
        others = [pick(random, 0, 5, length // 9, length // 2, length - 1) for _ in range(rows - 1)]
        lengths = keywords["lengths"] = [length, *others]
    if (axis := pick(random, None, None, None, 0, 1, 2)) is not None:
        keywords["channel_axis"] = axis
        shape.insert(axis, int(random.integers(1, 4)))

    def function(x):
        return analyse(s, x if axis is None else x.mean(axis), lengths)

    return differentiate(random, s, keywords, draw_values(random, shape, False), function)


def make_inverse_trial(seed):
    random = np.random.default_rng(seed)
    s = draw_framing(random, least_overlap=1.7) | {"output": "complex"}
    frames = int(random.integers(3, 30))
    shape = int(random.integers(1, 4)), frames, s["fft_size"] // 2 + 1
    keywords = {}
    if random.random() < 0.7:
        length = keywords["length"] = int(frames * s["hop_size"] * random.uniform(0.5, 2))
    else:
        length = next(n for n in range(1, 10**6) if count_frames(s, n) >= frames)
    z = draw_values(random, shape, True)
    return differentiate(random, s, keywords, z, lambda z: invert(s, z, length))


def assert_near(actual, expected, tolerance=1e-5):
    """The error is relative, in the L2 norm."""
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    error, size = np.linalg.norm(actual - expected), np.linalg.norm(expected)
    assert error <= tolerance * size, f"an error of {error:.3g} in a norm of {size:.3g}"


class TrialCases:
    """A subclass of this and of Case has `differentiate`. That takes a function of the framework's
    arrays, and NumPy's for its input and the weights. It returns the result and the gradient."""

    def check_trials(self, make_trial, call):
        for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
            trial = make_trial(seed)
            settings = trial.settings | ({"backend": "cpu"} if ON_CPU else {})
            with (
                self.subTest(GPUSPECTROGRAM_TEST_SEED=seed),
                warnings.catch_warnings(action="ignore"),
            ):
                analyzer = gs.Analyzer(RATE, **settings)
                function = functools.partial(call, analyzer, **trial.keywords)
                result, gradient = self.differentiate(function, trial.given, trial.weights)
                assert_near(result, trial.result)
                assert_near(gradient, trial.gradient, 2e-5)
                self.assertEqual(analyzer.backend == "cpu", ON_CPU)
                again = self.differentiate(function, trial.given, trial.weights)[1]
                self.assertEqual(again.tobytes(), gradient.tobytes())

    def test_analysis_with_random_settings(self):
        def call(analyzer, x, **keywords):
            result = analyzer(x, **keywords)
            return result[0] if "lengths" in keywords else result

        self.check_trials(make_analysis_trial, call)

    def test_inverse_with_random_settings(self):
        self.check_trials(make_inverse_trial, gs.Analyzer.inverse)

    def test_levels_that_are_linear_in_the_power(self):
        x, weights = noise(2, 3000), noise(2, 72, 65, seed=1)
        plain = gs.Analyzer(RATE, **SMALL)
        for settings in [
            {"weighting": "a"},
            {"calibration": [[0, -10], [8000, 10]]},
            {"bands": "octave", "min_frequency": 400, "scaling": "band"},
        ]:
            with self.subTest(settings):
                analyzer = gs.Analyzer(RATE, **SMALL, **settings)
                # Other tests hold these values to their formulas, so they can tell the matrix.
                long = noise(30000).astype("float64")
                matrix = np.linalg.lstsq(plain(long).astype("float64"), analyzer(long))[0]
                kept = weights[..., : matrix.shape[1]].copy()
                expected = self.differentiate(plain, x, (kept @ matrix.T).astype("float32"))[1]
                assert_near(self.differentiate(analyzer, x, kept)[1], expected)

    def test_silence_has_a_gradient_of_zero(self):
        for settings in SMALL | {"output": "magnitude"}, MEL | {"output": "magnitude"}, MEL:
            analyzer, x = gs.Analyzer(RATE, **settings), np.zeros(900, "float32")
            gradient = self.differentiate(analyzer, x, np.ones_like(analyzer(x)))[1]
            self.assertEqual(gradient.tolist(), x.tolist())

    def test_empty_input(self):
        analyzer = gs.Analyzer(RATE, **SMALL, output="complex")
        for function, given in [
            *((analyzer, noise(*shape)) for shape in [(0,), (2, 0), (0, 900), (2, 127)]),
            (analyzer.inverse, np.ones((0, 3, 65), "complex64")),
            (functools.partial(analyzer.inverse, length=9), np.ones((2, 0, 65), "complex64")),
            (functools.partial(analyzer.inverse, length=0), np.ones((2, 3, 65), "complex64")),
        ]:
            gradient = self.differentiate(function, given, np.ones_like(function(given)))[1]
            np.testing.assert_array_equal(gradient, np.zeros_like(given), strict=True)

    def test_other_settings_are_refused_by_name(self):
        for name, settings in WITHOUT_GRADIENT.items():
            with self.subTest(name), self.assertRaisesRegex(ValueError, f"gradient.*{name}"):
                self.differentiate(gs.Analyzer(RATE, **SMALL, **settings), noise(900), None)
        with self.assertRaisesRegex(ValueError, "gradient.*input=iq"):
            self.differentiate(gs.Analyzer(RATE, **SMALL), noise(900, dtype="complex64"), None)
