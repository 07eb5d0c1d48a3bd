"""What must hold for gpuspectrogram.signal on the arrays of each library, against SciPy."""

import itertools
import warnings
from unittest import mock

import effort
import numpy as np
from arrays import skip_without_gpu
from gpuspectrogram import _signal_arrays, _signal_spectra, signal

try:
    import scipy.signal
except ImportError:
    skip_without_gpu("SciPy is not installed")

FIRST_SEED = effort.first_seed(0)
TOLERANCE = 2e-5

# Before this, SciPy's averages warned of complex input, and padded a shorter signal wrongly.
IS_RECENT = np.lib.NumpyVersion(scipy.__version__) >= "1.16.2"

TYPES = (
    ["f4"] * 5
    + ["f8"] * 5
    + ["c8", "c16"] * 2
    + ["f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "?"]
)
WINDOWS = "hann", "boxcar", "flattop", "bartlett", ("kaiser", 7), ("tukey", 0.4), ("gaussian", 30)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def draw_values(random, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    x = random.standard_normal(shape) + 0.5
    if dtype.kind == "c":
        x = x + 1j * random.standard_normal(shape)
    return (x * pick(random, 1, 100, 1e-21 if np.finfo(dtype).bits == 64 else 0.01)).astype(dtype)


def widen(x):
    return x.astype(np.result_type(x, np.float64))


def call(function, arrays, keywords):
    """Also returns the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return function(*arrays, **keywords), [w for w in caught if w.category is UserWarning]


def draw_keywords(random, name, length):
    size = length if name == "periodogram" else pick(random, 256, 256, 64, 100, 33, 17, 9)
    choices = {
        "fs": (1953.125, 48000, 0.01, 2.5e9),
        "window": WINDOWS,
        "nfft": (size + 1, 2 * size, size + 30),
        "detrend": (False, "constant", "linear"),
    }
    if name == "periodogram":
        choices["nfft"] += (size // 2,)
    else:
        shorter = min(size, length)
        choices["noverlap"] = 0, shorter // 4, shorter * 3 // 4, -5
        choices["window"] += (random.uniform(0.1, 3, size),) * (size <= length)
    if name != "coherence":
        choices["return_onesided"] = True, False
        choices["scaling"] = "spectrum", "psd" if name == "stft" else "density"
    if name == "spectrogram":
        choices["mode"] = "complex", "magnitude", "angle", "phase"
    if name == "stft":
        choices |= {"boundary": ("even", "odd", "constant", None), "padded": (False,)}
    keywords = {key: pick(random, *each) for key, each in choices.items() if random.random() < 0.45}
    return keywords | ({} if name == "periodogram" or size == 256 else {"nperseg": size})


class SignalCases:
    """A subclass of this and of TestCase has `put` and `get`, as those of ArrayCases do."""

    rounds = effort.rounds(150)

    def assert_near(self, actual, expected, axis=-1, tolerance=TOLERANCE):
        """Each spectrum along `axis` by its own peak."""
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_array_equal(np.isfinite(actual), np.isfinite(expected))
        actual, expected = (np.where(np.isfinite(expected), a, 0) for a in (actual, expected))
        peaks = np.abs(expected).max(axis, keepdims=True)
        errors = np.abs(actual - expected) / np.where(peaks > 0, peaks, 1e-300)
        self.assertLess(errors.max(), tolerance)

    def ours(self, name, *arrays, **keywords):
        return self.get(getattr(signal, name)(*map(self.put, arrays), **keywords)[-1])

    def check(self, name, *arrays, **keywords):
        """For a call along the last axis."""
        with np.errstate(all="ignore"):
            expected = getattr(scipy.signal, name)(*map(widen, arrays), **keywords)[-1]
        axis = -2 if name in ("spectrogram", "stft") else -1
        self.assert_near(self.ours(name, *arrays, **keywords), expected, axis)

    def use_small_tiles(self, samples=3000):
        patches = [mock.patch.object(_signal_spectra, "_MOST_SAMPLES_COPIED_FOR_ENDS", 500)]
        for kind in _signal_arrays.Arrays, _signal_arrays._CupyArrays:
            patches.append(mock.patch.object(kind, "tile_samples", samples))
        for patch in patches:
            self.enterContext(patch)

    def compare(self, name, arrays, views, keywords):
        """Holds all but the values to SciPy's. Returns ours, and SciPy's in float64."""
        given = [view(self.put(x)) for x, view in zip(arrays, views, strict=True)]
        arrays = [view(x) for x, view in zip(arrays, views, strict=True)]
        actual, our_warnings = call(getattr(signal, name), given, keywords)
        actual = [self.get(each) for each in actual]
        exact, their_warnings = call(getattr(scipy.signal, name), map(widen, arrays), keywords)
        # SciPy cannot mirror or detrend booleans.
        arrays = [x.astype("u1") if x.dtype == bool and name != "istft" else x for x in arrays]
        with np.errstate(all="ignore"):
            usual = call(getattr(scipy.signal, name), arrays, keywords)[0]
        self.assertEqual([(a.shape, a.dtype) for a in actual], [(a.shape, a.dtype) for a in usual])
        for ours, theirs in zip(actual[:-1], exact[:-1], strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-14, atol=1e-14 * theirs.max())
        if IS_RECENT:
            self.assertEqual(*({str(w.message) for w in e} for e in (our_warnings, their_warnings)))
        self.assertLessEqual({w.filename for w in our_warnings}, {__file__})
        return actual[-1], exact[-1]

    def draw_signals(self, random, name):
        """Returns arrays, a function for each that gives the view to analyse, and the axis."""
        dtype, length = pick(random, *TYPES), pick(random, 200, 1024, 2000, 2601)
        rows = pick(random, (), (), (3,), (2, 3))
        axis = int(random.integers(-len(rows) - 1, len(rows) + 1))
        kinds = [(rows, length, dtype)]
        if name in ("csd", "coherence"):
            other_type = (
                pick(random, "c8", "c16") if "c" in dtype else pick(random, "f4", "f8", "i2")
            )
            other_length = length + 70 if IS_RECENT and length > 256 else length
            others = [(rows, length, other_type), (rows, other_length, dtype)]
            kinds.append(pick(random, *kinds * 4, *others, ((1,) * len(rows), length, dtype)))
        step = pick(random, 1, 1, 1, 1, 2, -1)
        index = (slice(None),) * (axis % (len(rows) + 1)) + (slice(None, None, step),)
        arrays = [
            np.moveaxis(draw_values(random, (*shape, n * abs(step)), kind), -1, axis).copy()
            for shape, n, kind in kinds
        ]
        return arrays, [lambda x: x[index]] * len(arrays), axis, length

    def check_drawn_call(self, seed):
        random = np.random.default_rng(seed)
        name = pick(random, "spectrogram", "stft", "welch", "periodogram", "csd", "coherence")
        arrays, views, axis, length = self.draw_signals(random, name)
        keywords = draw_keywords(random, name, length) | {"axis": axis}
        shapes = [(x.dtype, x.shape) for x in arrays]
        with self.subTest(name, seed=seed, arrays=shapes, **keywords):
            actual, exact = self.compare(name, arrays, views, keywords)
            bins, mode = axis % arrays[0].ndim, keywords.get("mode")
            if mode in ("angle", "phase"):
                # A faint bin's angle is only as good as its size allows.
                others = map(widen, [views[0](arrays[0])]), keywords | {"mode": "magnitude"}
                sizes = call(scipy.signal.spectrogram, *others)[0][-1]
                steps = np.abs(np.diff(actual, axis=bins)) if mode == "phase" else np.abs(actual)
                self.assertLess(steps.max(), np.pi + 1e-3)
                actual, exact = sizes * np.exp(1j * actual), sizes * np.exp(1j * exact)
            if name == "coherence":
                # Detrending may leave only rounding errors at 0 Hz.
                actual, exact = (np.delete(each, 0, bins) for each in (actual, exact))
            if name == "stft":
                # It may also leave nothing of a whole segment beyond the signal's end.
                bins = bins, -1
            self.assert_near(actual, exact, bins, 1e-3 if mode == "phase" else 5e-5)

    def test_a_12_bit_converter_in_unsigned_words(self):
        x = np.round(2048 + 3 * noise(20000)).astype(np.uint16)
        for detrend in "constant", "linear":
            with self.subTest(detrend):
                self.check("spectrogram", x, detrend=detrend)

    def test_drawn_calls(self):
        for seed in range(FIRST_SEED, FIRST_SEED + self.rounds):
            self.check_drawn_call(seed)

    def test_drawn_calls_in_small_tiles(self):
        self.use_small_tiles()
        for seed in range(FIRST_SEED + self.rounds, FIRST_SEED + 2 * self.rounds):
            self.check_drawn_call(seed)

    def check_drawn_inverse(self, seed):
        random = np.random.default_rng(seed)
        size, is_one_sided = pick(random, 256, 64, 100, 33), random.random() < 0.7
        nfft = pick(random, size, size, size + 1, 2 * size)
        bins = (nfft // 2 + 1 if is_one_sided else nfft) + pick(random, 0, 0, 0, 0, -3, 3)
        shape = *pick(random, (), (3,), (2, 3)), bins, pick(random, 2, 5, 40)
        z = draw_values(random, shape, pick(random, "c8", "c8", "c16", "c16", "f4", "i2"))
        axes = [int(axis) for axis in random.permutation(z.ndim)[:2] - pick(random, 0, z.ndim)]
        keywords = {
            "fs": pick(random, 1, 1953.125),
            "window": pick(random, "hann", "boxcar", ("kaiser", 4), random.uniform(0.1, 3, size)),
            "nperseg": size,
            "noverlap": pick(random, None, size * 3 // 4, size * 2 // 3),
            "nfft": nfft,
            "input_onesided": is_one_sided,
            "boundary": random.random() < 0.7,
            "scaling": pick(random, "spectrum", "psd"),
            "freq_axis": axes[0],
            "time_axis": axes[1],
        }
        packed = pick(random, z, z.swapaxes(-1, -2)).copy()
        last_axes = (-2, -1) if packed.shape == z.shape else (-1, -2)
        order = np.moveaxis(np.empty(range(z.ndim)), last_axes, axes).shape
        view = [lambda a: a.transpose(order)]
        with self.subTest(seed=seed, z=(z.dtype, z.shape), **keywords):
            self.assert_near(*self.compare("istft", [packed], view, keywords), None, 1e-4)

    def test_drawn_inverses(self):
        for seed in range(FIRST_SEED, FIRST_SEED + self.rounds // 2):
            if seed == FIRST_SEED + self.rounds // 4:
                self.use_small_tiles(1000)
            self.check_drawn_inverse(seed)

    def test_an_inverse_with_holes_warns_and_gives_the_rest(self):
        for dtype in "f4", "f8":
            z = scipy.signal.stft(noise(2, 900).astype(dtype), nperseg=64, noverlap=0)[-1]
            results = self.compare("istft", [z], [lambda a: a], {"noverlap": 0})
            self.assert_near(*results, tolerance=1e-3)
            self.assertFalse(results[0][:, 32::64].any())

    def test_float64_of_any_magnitude(self):
        x, y = noise(3000), noise(3000, seed=1) + noise(3000)
        coherence, z = scipy.signal.coherence(x, y)[-1], scipy.signal.stft(x)[-1]
        for size in 1e-300, 1e-140, 1e-21, 1e21, 1e140, 1e200, 1e300:
            with self.subTest(size):
                self.check("stft", size * x)
                self.check("spectrogram", size * (x + 1j * y), mode="magnitude", return_onesided=0)
                self.assert_near(self.ours("istft", size * z)[:3000], size * x)
                for other in size, 1, 1 / size:
                    self.assert_near(self.ours("coherence", size * x, other * y), coherence)
                self.check("csd", size * x, y / size)
                if 1e-150 < size < 1e150:
                    self.check("spectrogram", size * x)
                    self.check("welch", size * x, fs=4096)
        density = scipy.signal.welch(x)[-1]
        self.assert_near(self.ours("welch", 1e160 * x, fs=1e30), 1e290 * density)

    def test_a_call_that_expects_no_gain_starts_again_with_one(self):
        x = noise(3000)
        arrays = _signal_arrays.find_arrays(self.put(x))
        for name, size in itertools.product(("spectrogram", "stft", "welch"), (1, 1e-60, 1e60)):
            with self.subTest(name, size=size), mock.patch.object(arrays, "expects_gain", False):
                self.check(name, size * x)
                self.assertEqual(arrays.expects_gain, size != 1)

    def test_magnitudes_that_differ_within_one_array(self):
        rows = noise(4, 3000) * np.array([[1e-100], [1], [0], [1e100]])
        fading = noise(20000) * np.logspace(100, -100, 20000)
        burst = np.zeros(20000)
        burst[5001:5040] = 1e-30 * noise(39)
        for is_tiled in False, True:
            if is_tiled:
                self.use_small_tiles()
            for x in rows, rows[::-1], fading, burst, 1e70 * burst:
                with self.subTest(is_tiled=is_tiled, peak=x.max()):
                    self.check("spectrogram", x, window="hamming")
                    self.check("stft", x, window="hamming")
                    self.check("welch", x, window="hamming")
            self.check("csd", rows, rows[::-1] + rows[::-1, ::-1])

    def test_a_huge_offset_is_removed_before_rounding(self):
        for offset, size in (1e7, 1e-3), (1e100, 1e88), (-1e-21, 1e-30):
            x, y = (offset + size * noise(3000, seed=seed) for seed in range(2))
            for detrend in "constant", "linear":
                for name, arrays in ("spectrogram", [x]), ("welch", [x]), ("csd", [x, y]):
                    with self.subTest(name, offset=offset, detrend=detrend):
                        function = getattr(scipy.signal, name)
                        expected = function(*(a - offset for a in arrays), detrend=detrend)[-1]
                        self.assert_near(self.ours(name, *arrays, detrend=detrend), expected, 0)

    def test_nan_spoils_only_its_own_segments(self):
        for dtype, size in ("f4", 1), ("f8", 1e-60):
            x = (size * noise(2, 3000)).astype(dtype)
            x[0, 0] = x[0, 1500] = np.nan
            self.check("spectrogram", x)
            self.check("welch", x)
            z = scipy.signal.stft(x)[-1]
            self.assert_near(self.ours("istft", z)[:, 500:1200], x[:, 500:1200])

    def test_a_pair_in_one_array_in_either_order(self):
        x = noise(3000, 4).astype("f4")
        x[2:, 1:] += x[:-2, :1]
        pairs = {
            "rows": (x.T.copy(), lambda a: (a[0], a[3])),
            "stereo": (x[:, :2].copy(), lambda a: (a[:, 0], a[:, 1])),
            "columns": (x, lambda a: (a[:, 0], a[:, 3])),
            "overlapping": (x.T.copy(), lambda a: (a[0, 3:], a[0, :-3])),
            "blocks": (x.T.copy(), lambda a: (a[:2], a[2:])),
        }
        for kind, (array, split) in pairs.items():
            for order in 1, -1:
                with self.subTest(kind, order=order):
                    actual = self.get(signal.csd(*split(self.put(array))[::order])[-1])
                    self.assert_near(actual, scipy.signal.csd(*split(widen(array))[::order])[-1])

    def test_the_smallest_segments(self):
        x = noise(40)
        for size in 1, 2, 3:
            for samples in x, x + 1j * x[::-1]:
                keywords = {"nperseg": size, "window": "boxcar", "detrend": False}
                keywords["return_onesided"] = samples is x
                for name in "spectrogram", "welch", "stft":
                    with self.subTest(name, size=size, type=samples.dtype):
                        self.check(name, samples, **keywords)

    def test_empty_input(self):
        x = np.empty((3, 0))
        for name in "welch", "periodogram", "stft":
            self.assertEqual(self.ours(name, x).shape, (3, 0))
        self.assertEqual(self.ours("csd", x, np.ones(5)).shape, (3, 0))
