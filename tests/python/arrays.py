"""What must hold for the arrays of every library, against NumPy in float64."""

import itertools
import os
import pickle
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import gpuspectrogram as gs
import numpy as np

RATE = 16000
SMALL = {"fft_size": 128, "hop_size": 40}
MEL = SMALL | {"mel_bands": 10, "log": "log10", "padding": "reflect"}


def skip_without_gpu(reason):
    """It is a failure instead if a GPU is required, or if the test was told to do without one."""
    if os.environ.get("GPUSPECTROGRAM_REQUIRE_GPU") or os.environ.get("GPUSPECTROGRAM_TEST_DEVICE"):
        sys.exit(reason)
    raise unittest.SkipTest(reason)


def noise(*shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(dtype)


def spectra(x, fft_size=128, hop_size=40):
    """[..., frames, bins] with the default settings. Complex input gives both sides."""
    frames = np.lib.stride_tricks.sliding_window_view(x, fft_size, axis=-1)[..., ::hop_size, :]
    windowed = frames * np.hanning(fft_size + 1)[:-1]
    if np.iscomplexobj(x):
        return np.fft.fftshift(np.fft.fft(windowed), axes=-1)
    return np.fft.rfft(windowed)


def power(x, **sizes):
    return np.abs(spectra(x, **sizes)) ** 2


def on_cpu(x, **settings):
    """The CPU back end, which the other suites hold to the reference libraries."""
    return gs.compute(x, RATE, **settings | {"backend": "cpu"})


class Case(unittest.TestCase):
    def assert_close(self, actual, expected, tolerance=2e-5):
        self.assertEqual(actual.shape, expected.shape)
        scale = np.abs(expected).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


class ArrayCases:
    """A subclass of this and of Case has `put`, which makes its kind of array from NumPy's, and
    `get`, which reads one and checks its library and its device."""

    has_float64 = True

    def compute(self, x, **settings):
        return self.get(gs.compute(self.put(x), RATE, **settings))

    def test_an_offset_goes_round_the_resampler(self):
        x = np.random.default_rng(36).normal(0, 1e-3, 30_000)
        for rate, to in [(48000, 16000), (44100, 16000), (35467, 22050), (8000, 11025)]:
            with self.subTest(rate=rate):
                analyzer = gs.Analyzer(rate, rate=to, fft_size=512, remove_dc=True)
                expected = analyzer(x)
                shifted = self.put(x + 1e7)
                found = self.get(analyzer(shifted))
                self.assertLess(np.abs(found - expected)[2:-2].max(), 1e-4 * expected.max())
                # At the ends, the noise goes on at its level where it would have fallen to zero.
                np.testing.assert_allclose(found.sum(1), expected.sum(1), rtol=0.01)

    def test_an_offset_or_a_rumble_does_not_ring_at_a_resampled_start(self):
        hiss = np.random.default_rng(36).normal(0, 1e-4, 12000)
        analyzer = gs.Analyzer(48000, rate=16000, remove_dc=True, fft_size=400, hop_size=160)
        for slow in 0.1, 0.1 * np.cos(2 * np.pi * 10 * np.arange(12000) / 48000):
            x = ((hiss + slow) * 2**31).astype("int32")
            uncut = self.get(analyzer(self.put(x)))[10, 100:]
            cut = self.get(analyzer(self.put(x[4800:])))[0, 100:]
            self.assertLess(abs(cut - uncut).sum(), 0.002 * uncut.sum())

    def test_an_offset_is_resampled_alike_however_it_is_cut(self, backend="auto"):
        x = np.random.default_rng(36).normal(1e7, 1e-3, (2, 9000))
        for rate, resampler in [(48000, "hq"), (44100, "hq"), (35467, "hq"), (44100, "ffmpeg")]:
            with self.subTest(rate=rate, resampler=resampler):
                analyzer = gs.Analyzer(
                    rate,
                    rate=16000,
                    resampler=resampler,
                    remove_trend=True,
                    backend=backend,
                    **SMALL,
                )
                stream = analyzer.stream()
                parts = [stream.push(self.put(part.copy())) for part in np.array_split(x, 23, 1)]
                joined = np.concatenate([self.get(part) for part in (*parts, stream.finish())], 1)
                np.testing.assert_array_equal(joined, self.get(analyzer(self.put(x))))

    def test_pairs_take_the_place_of_channels(self):
        x = noise(2, 3, 1000)
        x[:, 2] += np.roll(x[:, 0], 3, -1)
        z = spectra(x)
        first, second = np.triu_indices(3)
        cross = z[:, first].conj() * z[:, second]
        mean = cross.mean(-2, keepdims=True)
        coherence = abs(mean[:, [1, 2, 4]]) ** 2 / (mean[:, [0, 0, 3]] * mean[:, [3, 5, 5]]).real
        for axis in 0, 1, 2:
            given, settings = np.moveaxis(x, 1, axis).copy(), SMALL | {"channel_axis": axis}
            y = self.compute(given, output="cross", **settings)
            self.assertEqual(y.dtype, np.complex64)
            self.assert_close(y, cross, 1e-5)
            y = self.compute(given, output="coherence", average=0, **settings)
            self.assert_close(y, coherence, 1e-5)

        settings = SMALL | {"output": "cross", "channel_axis": 1}
        y = self.compute(x, reference_channel=1, **settings)
        self.assert_close(y, z[:, 1:2].conj() * z)
        y = self.compute(x, clip_frames=11, **settings)
        self.assert_close(y, cross.reshape(2, 6, 2, 11, 65))
        y = self.compute(x, clip_layout="bins-frames", **settings)
        self.assert_close(y, cross.swapaxes(-1, -2))
        z = spectra(iq := x[:, :2] + 1j * x[:, 1:])
        y = self.compute(iq, reference_channel=0, **settings)
        self.assert_close(y, z[:, :1].conj() * z)

        analyzer = gs.Analyzer(RATE, output="cross", **SMALL)
        y, _ = analyzer(self.put(x), lengths=[1000, 500], channel_axis=1)
        self.assert_close(self.get(y), cross * (np.arange(22) < [[22], [10]])[:, None, :, None])
        stream = analyzer.stream(channel_axis=1)
        parts = [stream.push(self.put(x[..., at : at + 300].copy())) for at in range(0, 1000, 300)]
        joined = np.concatenate([self.get(part) for part in (*parts, stream.finish())], -2)
        self.assert_close(joined, cross)

    def test_remove_trend_leaves_what_a_fit_in_float64_does(self):
        slope = 1e3 if self.has_float64 else 1e-3
        x = noise(3, 2000, dtype="float64") + slope * np.arange(-500, 1500)
        frames = np.lib.stride_tricks.sliding_window_view(x, 128, axis=-1)[:, ::40]
        lines = np.linalg.qr(np.vander(np.arange(128.0), 2))[0]
        left = frames - frames @ lines @ lines.T
        expected = abs(np.fft.rfft(left * np.hanning(129)[:-1])) ** 2
        x = x if self.has_float64 else x.astype("float32")
        self.assert_close(self.compute(x, **SMALL, remove_trend=True), expected)

    def test_rows_are_signals_of_their_own(self):
        for shape in (1000,), (3, 1000), (2, 1, 35, 300):
            x = noise(*shape)
            y = self.compute(x, **SMALL)
            self.assertEqual(y.dtype, np.float32)
            self.assert_close(y, power(x))

    def test_a_preset_that_mixes_keeps_rows_apart(self):
        x = noise(2, 3000)
        y = self.compute(x, preset="whisper")
        for row in range(2):
            self.assert_close(y[row], on_cpu(x[row], preset="whisper"), 1e-4)

    def test_any_size_and_complex_output(self):
        x = noise(3, 2000)
        y = self.compute(x, fft_size=150, hop_size=41, output="complex")
        self.assertEqual(y.dtype, np.complex64)
        self.assert_close(y, spectra(x, 150, 41))

    def test_float16_output(self):
        x = noise(3, 2000)
        for settings in MEL, MEL | {"clip_frames": 20, "clip_normalize": "whisper"}:
            y = self.compute(x, **settings, output_format="float16")
            self.assertEqual(y.dtype, np.float16)
            self.assert_close(y, on_cpu(x, **settings), 2e-3)

    def test_sample_types(self):
        x = noise(2, 700, dtype="float64")
        scales = {"int8": 2**7, "int16": 2**15, "int32": 2**31, "float16": 1}
        for dtype, scale in (scales | ({"float64": 1} if self.has_float64 else {})).items():
            with self.subTest(dtype):
                stored = (x * scale).astype(dtype)
                self.assert_close(
                    self.compute(stored, **SMALL), power(stored.astype(float) / scale)
                )
        for dtype, silence in ("uint8", 2**7), ("uint16", 2**15):
            with self.subTest(dtype):
                stored = (x * (silence - 1) + silence).astype(dtype)
                self.assert_close(self.compute(stored, **SMALL), power(stored / silence - 1))

    def test_any_strides(self):
        views = {
            "every other sample": lambda a: a[:, ::2],
            "every third row, off the start": lambda a: a[::3, 1:],
            "transposed": lambda a: a.T,
            "a column": lambda a: a[:, 5],
        }
        for dtype, scale in ("float32", 1), ("int16", 2**15):
            x = (noise(301, 403) * scale).astype(dtype)
            for name, view in views.items():
                for size in 128, 150:
                    with self.subTest(name, dtype=dtype, size=size):
                        y = gs.compute(view(self.put(x)), RATE, fft_size=size, hop_size=40)
                        self.assert_close(self.get(y), power(view(x) / scale, fft_size=size))

    def test_channel_axis_mixes(self):
        x = noise(2, 3, 500)
        expected = power(x.mean(axis=1))
        for axis in 0, 1, 2, -1:
            with self.subTest(axis):
                moved = np.ascontiguousarray(np.moveaxis(x, 1, axis))
                self.assert_close(self.compute(moved, channel_axis=axis, **SMALL), expected)
        strided = gs.compute(self.put(x)[..., ::2], RATE, channel_axis=1, **SMALL)
        self.assert_close(self.get(strided), power(x.mean(axis=1)[:, ::2]))

    def test_complex_input_is_iq(self):
        x = (noise(2, 3, 600) + 1j * noise(2, 3, 600, seed=1)).astype("complex64")
        self.assert_close(self.compute(x, **SMALL), power(x))
        self.assert_close(self.compute(x, channel_axis=1, **SMALL), power(x.mean(axis=1)))
        y = gs.compute(self.put(x)[..., ::2].conj(), RATE, **SMALL)
        self.assert_close(self.get(y), power(x[..., ::2].conj()))

    def test_empty_input(self):
        for shape, expected in [
            ((0,), (0, 65)),
            ((3, 0), (3, 0, 65)),
            ((0, 1000), (0, 22, 65)),
            ((2, 127), (2, 0, 65)),
        ]:
            self.assertEqual(self.compute(noise(*shape), **SMALL).shape, expected)

    def check_lengths(self, **settings):
        x, lengths = noise(5, 2000), [2000, 0, 1, 777, 777]
        y, frames = gs.compute(self.put(x), RATE, lengths=lengths, **settings)
        y = self.get(y)
        self.assertEqual(y.shape, on_cpu(x, **settings).shape)
        counts = [gs.Analyzer(RATE, **settings).count_frames(length) for length in lengths]
        self.assertEqual(frames.tolist(), counts)
        for row, length in enumerate(lengths):
            alone = on_cpu(x[row, :length], **settings)
            expected = np.zeros_like(y[row])
            expected[tuple(map(slice, alone.shape))] = alone
            self.assert_close(y[row], expected, 1e-4)
            self.assertEqual(np.count_nonzero(y[row]), np.count_nonzero(alone))

    def test_lengths(self):
        self.check_lengths(**MEL)

    def test_audio_frames_lie_where_lengths_do(self):
        analyzer = gs.Analyzer(RATE, **MEL, pad_to_multiple=4000)
        frames = analyzer.count_audio_frames(self.put(np.array([41, 0, 3000], "int32")))
        self.assertEqual(self.get(frames).tolist(), [2, 0, 75])

    def test_lengths_with_clips(self):
        self.check_lengths(**MEL, clip_normalize="per-band")
        self.check_lengths(**MEL, clip_normalize="whisper", clip_layout="bins-frames")
        self.check_lengths(**MEL, clip_normalize="whisper", clip_frames=16)

    def test_clips(self):
        x = noise(3, 2000)
        frames = on_cpu(x, **MEL)
        self.assertEqual(frames.shape[1], 51)
        padded = np.pad(frames, [(0, 0), (0, 40), (0, 0)], constant_values=-10)
        for step, starts in (0, [0, 20, 40]), (15, [0, 15, 30, 45]), (30, [0, 30]):
            clips = np.stack([padded[:, start : start + 20] for start in starts], axis=1)
            floored = np.maximum(clips, clips.max(axis=(2, 3), keepdims=True) - 8)
            clip = {"clip_frames": 20, "clip_step": step, "clip_layout": "bins-frames"}
            y = self.compute(x, **MEL, **clip, clip_normalize="whisper")
            self.assert_close(y, (floored.swapaxes(2, 3) + 4) / 4, 1e-4)

    def test_clips_with_mean_std_and_mfcc(self):
        x, mean = noise(3, 2000), noise(10)
        clip = {"clip_normalize": "mean-std", "clip_mean": mean, "clip_std": 2.5, "clip_mfcc": 4}
        dct = np.cos(np.pi * np.outer(np.arange(10) + 0.5, np.arange(4)) / 10) * np.sqrt(
            [0.1] + [0.2] * 3
        )
        self.assert_close(
            self.compute(x, **MEL, **clip), (on_cpu(x, **MEL) - mean) / 2.5 @ dct, 1e-4
        )

    def test_an_average_may_be_longer_than_a_batch(self):
        x = noise(2, 9000)
        frames = power(x)
        for size in 128, 150:
            y = self.compute(x, fft_size=size, hop_size=40, average=0, batch_frames=50, log="ln")
            self.assert_close(y, np.log(power(x, fft_size=size).mean(axis=1, keepdims=True)))
        y = self.compute(x, **SMALL, average=120, average_mode="max", batch_frames=50)
        self.assert_close(y, np.stack([frames[:, :120].max(1), frames[:, 120:].max(1)], axis=1))

    def test_average_time(self):
        x = noise(2, 4000)
        y = self.compute(x, **SMALL, average_time=10**8, average_align="inside")
        rows = [power(x[:, start : start + 1600]).mean(axis=1) for start in (0, 1600, 3200)]
        self.assert_close(y, np.stack(rows, axis=1))

    def test_resampling(self):
        x = noise(2, 6000)
        y = gs.compute(self.put(x)[:, ::2], 44100, preset="kaldi")
        expected = gs.compute(x[:, ::2].copy(), 44100, preset="kaldi", backend="cpu")
        self.assertEqual(expected.shape, (2, 5, 23))
        self.assert_close(self.get(y), expected, 1e-4)

    def test_tables_as_arrays(self):
        x, matrix = noise(900), noise(12, 65, seed=1)
        self.assert_close(
            self.compute(x, **SMALL, filterbank=self.put(matrix)), power(x) @ matrix.T
        )
        gains = 10 ** (-np.interp(np.arange(65) * 125, [0, 8000], [-10, 10]) / 10)
        y = self.compute(x, **SMALL, calibration=[[0, -10], [8000, 10]])
        self.assert_close(y, power(x) * gains)

    def test_stream(self):
        x = noise(2, 3000)
        for settings, axis in [
            (MEL, 1),
            (MEL | {"average": 7}, 1),
            (MEL | {"clip_frames": 9, "clip_step": 4, "clip_normalize": "whisper"}, 1),
            (MEL | {"clip_frames": 4, "clip_step": 9}, 1),
            (MEL | {"clip_normalize": "per-band", "clip_layout": "bins-frames"}, 2),
        ]:
            stream = gs.Analyzer(RATE, **settings).stream()
            for _ in range(2):
                chunks = np.split(x, [1, 1, 170, 1500], axis=1)
                pieces = [stream.push(self.put(chunk)) for chunk in chunks] + [stream.finish()]
                y = np.concatenate([self.get(piece) for piece in pieces], axis)
                self.assert_close(y, on_cpu(x, **settings), 1e-4)

    def test_inverse_stream(self):
        x = noise(2, 3, 3010)
        analyzer = gs.Analyzer(RATE, **SMALL, output="complex", padding="reflect")
        z, stream = analyzer(x), analyzer.inverse_stream()
        self.assertEqual(stream.finish().shape, (0,))
        for rows, length in [(np.s_[:], 3010), (np.s_[0, 1], None), (np.s_[:0], 3010)]:
            chunks = [self.put(chunk) for chunk in np.split(z[rows], [1, 1, 3, 40], axis=-2)]
            pieces = [self.get(stream.push(chunk)) for chunk in chunks[:-2]]
            # A chunk may lie elsewhere than those before it, and have another precision.
            pieces += [stream.push(z[rows][..., 3:40, :].astype("complex128"))]
            self.assertRaisesRegex(ValueError, "has rows", stream.push, self.put(z[:1, :1]))
            self.assertRaisesRegex(TypeError, "complex", stream.push, self.put(x))
            self.assertRaisesRegex(ValueError, "has given", stream.finish, 5)
            pieces += [self.get(stream.push(chunks[-1])), self.get(stream.finish(length))]
            self.assert_close(np.concatenate(pieces, -1), x[rows][..., : length or 3000], 1e-6)
        with self.assertRaisesRegex(ValueError, "output=complex"):
            gs.Analyzer(RATE).inverse_stream()

    def test_rows_of_a_stream_come_and_go(self):
        x, settings = noise(2, 3, 1200), MEL | {"padding": "reflect"}
        stream = gs.Analyzer(RATE, **settings).stream()
        start = self.get(stream.push(self.put(x[..., :400])))
        ends = np.array([[True, False, False], [False] * 3])
        y, counts = stream.push(self.put(x[..., 400:800]), lengths=[400, 0], ends=ends)
        self.assertRaisesRegex(ValueError, "out of step", stream.push, self.put(x))
        self.assertRaisesRegex(ValueError, "out of step", stream.finish)
        self.assertRaisesRegex(TypeError, "True or False", stream.push, self.put(x), ends=[0, 1])
        self.assertRaisesRegex(ValueError, r"shape \(3,", stream.push, self.put(x), ends=ends[0])
        self.assertRaisesRegex(ValueError, "is 1201", stream.push, self.put(x), lengths=1201)
        # A chunk may lie elsewhere than those before it.
        last, last_counts = stream.push(x[..., 800:], ends=True)

        y = self.get(y)
        self.assertFalse(y[1].any() or counts[1].any())
        for row, pieces, samples in [
            ((0, 0), [start[0, 0], y[0, 0]], x[0, 0, :800]),
            ((0, 0), [last[0, 0, : last_counts[0, 0]]], x[0, 0, 800:]),
            ((0, 1), [start[0, 1], y[0, 1, : counts[0, 1]], last[0, 1]], x[0, 1]),
            ((1, 2), [start[1, 2], last[1, 2]], np.delete(x[1, 2], range(400, 800))),
        ]:
            with self.subTest(row):
                self.assert_close(np.concatenate(pieces), on_cpu(samples, **settings), 1e-4)
        self.assertEqual(stream.finish().shape[:3], (2, 3, 0))

    def test_intervals_at_a_fractional_rate_with_lengths(self):
        x, lengths = noise(2, 5000), [5000, 3333]
        for rate, interval in (np.pi * 1e-3, 10**14), (2.5e9, 125):
            settings = SMALL | {"average_time": interval}
            y, frames = gs.compute(
                self.put(x), rate, lengths=self.put(np.array(lengths)), **settings
            )
            for row, length in enumerate(lengths):
                expected = gs.compute(x[row, :length], rate, backend="cpu", **settings)
                self.assertEqual(frames.tolist()[row], np.ceil(length / (rate * interval / 1e9)))
                self.assert_close(self.get(y)[row, : len(expected)], expected)

    def test_any_axis_may_hold_the_samples(self):
        analyzer, x = gs.Analyzer(RATE / 3, **SMALL), noise(3, 2, 900)
        for order in itertools.permutations(range(3)):
            given, axis = self.put(x.transpose(order).copy()), order.index(2)
            rows = x if order.index(0) < order.index(1) else x.swapaxes(0, 1)
            for axes, expected in [
                ({"axis": axis}, rows),
                ({"axis": axis - 3, "channel_axis": order.index(1)}, x.mean(axis=1)),
            ]:
                with self.subTest(order=order, **axes):
                    self.assert_close(self.get(analyzer(given, **axes)), power(expected))
                    y = analyzer.stream(**axes).push(given)
                    self.assert_close(self.get(y), power(expected))
        y, frames = gs.compute(self.put(x[0].T.copy()), RATE, axis=0, lengths=[900, 128], **SMALL)
        self.assert_close(self.get(y)[:, 0], power(x[0])[:, 0])
        self.assertEqual(frames.tolist(), [20, 1])
        self.assertRaisesRegex(ValueError, "axis=3 is no axis", analyzer, given, axis=3)
        self.assertRaisesRegex(
            ValueError, "the same axis", analyzer, given, axis=2, channel_axis=-1
        )

    def test_a_stream_takes_every_layout(self):
        x = noise(3, 2, 900)
        for chunk, axis, expected in [
            (self.put(x), 1, x.mean(axis=1)),
            (self.put(x), 0, x.mean(axis=0)),
            (self.put(x).swapaxes(1, 2), -1, x.mean(axis=1)),
            (self.put(x).swapaxes(0, 1)[..., ::2], None, x.swapaxes(0, 1)[..., ::2]),
            (self.put(x)[1:, 1, 7:], None, x[1:, 1, 7:]),
            (self.put(x.astype("float16")), None, x.astype("float16").astype("float32")),
        ]:
            y = gs.Analyzer(RATE, **SMALL).stream(channel_axis=axis).push(chunk)
            self.assert_close(self.get(y), power(expected))
        y = gs.Analyzer(RATE, **SMALL, backend="cpu").stream().push(self.put(x))
        self.assert_close(self.get(y), power(x))
        self.assertEqual(gs.Analyzer(RATE, **SMALL).stream().push(self.put(x[:0])).shape[0], 0)

    def test_the_inverse_gives_the_samples_back(self):
        for shape, settings in [
            ((1000,), {"padding": "reflect"}),
            ((3, 1001), {"padding": "zero", "fft_size": 150, "input_gain": -7}),
            ((2, 1, 3, 999), {"padding": "kaldi", "window_size": 100, "window": "hamming"}),
            ((2, 6000), {"padding": "reflect", "fft_size": 1024, "hop_size": 256}),
        ]:
            analyzer, x = gs.Analyzer(RATE, **SMALL | settings, output="complex"), noise(*shape)
            y = self.get(analyzer.inverse(analyzer(self.put(x)), shape[-1]))
            self.assertEqual(y.dtype, np.float32)
            self.assert_close(y, x, 2e-6)

    def test_the_inverse_has_the_length_that_is_asked_for(self):
        analyzer, x = gs.Analyzer(RATE, **SMALL, output="complex", window="hamming"), noise(2, 900)
        z = analyzer(self.put(x))
        whole = np.pad(x[:, :888], [(0, 0), (0, 112)])
        for length, expected in (None, 888), (0, 0), (np.int16(50), 50), (1000, 1000):
            self.assert_close(self.get(analyzer.inverse(z, length)), whole[:, :expected])
        self.assertEqual(analyzer.inverse(z[:0]).shape, (0, 888))
        self.assertEqual(analyzer.inverse(z[:, :0]).shape, (2, 0))
        self.assertEqual(self.get(analyzer.inverse(z[:, :0], 2)).tolist(), [[0, 0]] * 2)

    def test_the_inverse_takes_any_strides_and_precision(self):
        analyzer = gs.Analyzer(RATE, **SMALL, output="complex", padding="reflect")
        z = noise(4, 2, 65, 130).view("complex64")
        for name, view in {
            "bins before frames": lambda z: z.swapaxes(-1, -2),
            "every other row": lambda z: z[::2],
            "rows swapped": lambda z: z.swapaxes(0, 1),
            "some frames": lambda z: z[..., 3:50:2, :],
            "conjugated": lambda z: z.conj(),
        }.items():
            with self.subTest(name):
                expected = self.get(analyzer.inverse(self.put(view(z).copy())))
                self.assert_close(self.get(analyzer.inverse(view(self.put(z)))), expected, 0)
        wide = analyzer.inverse(self.put(z.astype("complex128")))
        self.assert_close(self.get(wide), self.get(analyzer.inverse(self.put(z))), 0)

    def test_the_inverse_names_what_is_wrong(self):
        analyzer = gs.Analyzer(RATE, **SMALL, output="complex")
        z = analyzer(self.put(noise(2, 900)))
        self.assertRaisesRegex(TypeError, "complex spectra", analyzer.inverse, abs(z))
        self.assertRaisesRegex(ValueError, "Pass z.swapaxes", analyzer.inverse, z.swapaxes(1, 2))
        self.assertRaisesRegex(ValueError, r"frames, 65\], .* \(65,\)", analyzer.inverse, z[0, 0])
        self.assertRaisesRegex(ValueError, "length=-1", analyzer.inverse, z, -1)
        for length in 900.0, True, [900, 900]:
            self.assertRaisesRegex(TypeError, "one whole number", analyzer.inverse, z, length)
        for word, settings in {
            "output=complex": {"output": "power"},
            "remove_dc": {"remove_dc": True},
            "remove_trend": {"remove_trend": True},
            "hop_size=128": {"hop_size": 128},
            "min_frequency": {"min_frequency": 500},
        }.items():
            with self.assertRaisesRegex(ValueError, word):
                gs.Analyzer(RATE, **SMALL | {"output": "complex"} | settings).inverse(z)

    def test_threads_share_an_analyzer(self):
        analyzer = pickle.loads(pickle.dumps(gs.Analyzer(RATE, fft_size=150, hop_size=40)))
        signals = [noise(20000, seed=seed) for seed in range(16)]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda x: self.get(analyzer(self.put(x))), signals))
        for x, y in zip(signals, results, strict=True):
            self.assert_close(y, power(x, fft_size=150))
