"""The package on NumPy arrays, and all that is the same for every library."""

import copy
import doctest
import multiprocessing
import pickle
import re
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import typing
import unittest
import warnings
from pathlib import Path
from unittest import mock

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, ArrayCases, Case, noise, power


class Numpy(ArrayCases, Case):
    def put(self, array):
        return array

    def get(self, array):
        self.assertIs(type(array), np.ndarray)
        return array

    def test_odd_memory(self):
        x = noise(3, 900)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), "float32", offset=1).reshape(x.shape)
        records = np.zeros(x.shape, [("flag", "u1"), ("value", "f4")])
        records["value"] = x
        for view in [
            x[::-1, ::-1],
            np.broadcast_to(x[0], (4, 900)),
            np.broadcast_to(x[:, :1], (3, 900)),
            x.astype(">f4"),
            unaligned,
            records["value"],
        ]:
            self.assert_close(gs.compute(view, RATE, **SMALL), power(view))
        mixed = gs.compute(np.broadcast_to(x[0], (2, 900)), RATE, channel_axis=0, **SMALL)
        self.assert_close(mixed, power(x[0]))
        self.assert_close(gs.compute(x[0].tolist(), RATE, **SMALL), power(x[0]))

    def test_input_is_not_copied(self):
        x = noise(200_000, 2)
        x.flags.writeable = False
        analyzer = gs.Analyzer(RATE, average=0, backend="cpu")
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        analyzer(x.T), analyzer(x, channel_axis=1), analyzer(x[::2, 1])
        self.assertLess(tracemalloc.get_traced_memory()[1], x.nbytes / 20)

    def test_more_clips_than_one_group_holds(self):
        x = noise(2, 13000)
        windows = np.lib.stride_tricks.sliding_window_view(power(x), 5, axis=1).swapaxes(2, 3)
        self.assert_close(gs.compute(x, RATE, **SMALL, clip_frames=5, clip_step=1), windows)


class Interface(Case):
    def test_wrong_settings_are_named(self):
        for error, message, settings in [
            (TypeError, "Did you mean mel_bands", {"mel_band": 80}),
            (TypeError, "fft_size takes text", {"fft_size": {}}),
            (ValueError, "fft_size=1.5 is not valid", {"fft_size": 1.5}),
            (ValueError, "preset=wisper is not valid. Use none, librosa", {"preset": "wisper"}),
            (ValueError, "max_frequency=9000", {"max_frequency": 9000}),
            (ValueError, "clip_normalize=loud is not valid", {"clip_normalize": "loud"}),
            (ValueError, "clip_step=3 needs", {"clip_step": 3}),
            (TypeError, "n_fft. Use fft_size", {"n_fft": 400}),
            (TypeError, "nperseg. Use window_size", {"nperseg": 400}),
            (TypeError, "noverlap. Use hop_size, which is", {"noverlap": 100}),
            (TypeError, "center. Use padding", {"center": True}),
            (TypeError, "dither. See gpuspectrogram.Settings", {"dither": 0}),
            (ValueError, "log=2 is not valid. Use 'none', 'db'", {"log": 2}),
            (ValueError, "padding=True is not valid", {"padding": True}),
            (ValueError, "output=1 is not valid", {"output": np.int64(1)}),
            (ValueError, "preemphasis=True is not valid", {"preemphasis": True}),
            (ValueError, "fft_size=None .* no off", {"fft_size": None}),
            (ValueError, "log_floor=None .* no off", {"log_floor": None}),
            (ValueError, "as window_values", {"window": np.ones(8)}),
            (ValueError, "window_values has 8", {"window_values": np.ones(8), "window_size": 9}),
            (ValueError, "filterbank has masked", {"filterbank": np.ma.masked_all((3, 513))}),
            (ValueError, "threads=-1", {"threads": -1}),
            (ValueError, "hop_size does not take an array", {"hop_size": [1, 2]}),
            (ValueError, "filterbank", {"filterbank": np.ones((3, 7))}),
            (ValueError, "filterbank", {"filterbank": np.full((3, 513), np.nan)}),
            (ValueError, "calibration", {"calibration": [1, 2, 3]}),
            (ValueError, "no-fft-size.csv", {"calibration": Path("no-fft-size.csv")}),
        ]:
            with self.subTest(settings), self.assertRaisesRegex(error, message):
                gs.compute(noise(2000), RATE, **settings)

    def test_wrong_input_is_named(self):
        x = noise(2, 500)
        for error, message, arguments in [
            (ValueError, "sample_rate=0", {"sample_rate": 0}),
            (ValueError, "sample_rate=nan", {"sample_rate": float("nan")}),
            (TypeError, "int64 have no agreed full scale", {"x": np.arange(2000)}),
            (TypeError, "use from_file", {"x": "talk.wav"}),
            (ValueError, "no axis left", {"x": np.float32(1)}),
            (ValueError, "channel_axis=2", {"channel_axis": 2}),
            (ValueError, "channels=500", {"channel_axis": 1}),
            (ValueError, "channel_mode=separate", {"channel_axis": 0, "channel_mode": "separate"}),
            (ValueError, "no channel_axis says", {"channel_mode": "mix"}),
            (ValueError, "x has masked", {"x": np.ma.masked_less(x, 0)}),
            (ValueError, "x has masked", {"x": list(np.ma.masked_less(x, 0))}),
            (ValueError, "lengths has masked", {"lengths": np.ma.masked_less([1, 9], 5)}),
            (ValueError, "input=real", {"x": x + 1j, "input": "real"}),
            (ValueError, "mel_bands", {"x": x + 1j, "mel_bands": 8}),
            (ValueError, "each row has 500", {"lengths": [1, 501]}),
            (ValueError, "each row has 500", {"lengths": [-1, 5]}),
            (ValueError, "lengths has shape", {"lengths": [1, 2, 3]}),
            (TypeError, "whole numbers", {"lengths": [1.0, 0.5]}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                gs.compute(**{"x": x, "sample_rate": RATE} | arguments)

    def test_channels_are_not_taken_for_samples(self):
        analyzer = gs.Analyzer(RATE, preset="whisper")
        for shape in (16000, 2), (16000, 1), (3, 4000, 6), (256, 2), (1024, 16):
            for call in analyzer, analyzer.stream().push:
                self.assertRaisesRegex(ValueError, "channel_axis=-1", call, noise(*shape))
        self.assertRaisesRegex(ValueError, "channel_axis=-1", analyzer, noise(9000, 256))

    def test_many_streams_in_short_chunks(self):
        stream, x = gs.Analyzer(RATE, **SMALL).stream(), noise(600, 128)
        pieces = [stream.push(chunk) for chunk in np.split(x, 4, axis=1)]
        self.assert_close(np.concatenate(pieces, axis=1), power(x))

    def test_lengths_show_that_a_tiny_chunk_is_meant(self):
        stream = gs.Analyzer(RATE, **SMALL).stream()
        self.assertEqual(stream.push(noise(1024, 8), lengths=[8] * 1024)[0].shape, (1024, 0, 65))

    def test_a_stream_starts_anew_after_a_failure(self):
        stream, x = gs.Analyzer(RATE, **SMALL).stream(), noise(2, 500)
        stream.push(x, lengths=[100, 50])
        with mock.patch.object(gs._engine, "push", side_effect=MemoryError):
            self.assertRaises(MemoryError, stream.push, x, ends=False)
        self.assert_close(stream.push(x), power(x))

    def test_short_rows_are_still_taken(self):
        x = noise(3000, 128)
        self.assert_close(gs.compute(x, RATE, **SMALL), power(x))
        analyzer = gs.Analyzer(RATE, **SMALL)
        self.assertEqual(analyzer(x[:, :2, None], channel_axis=-1).shape, (3000, 0, 65))
        self.assertEqual(analyzer(x[:, :2], lengths=[2] * 3000)[0].shape, (3000, 0, 65))
        stream = analyzer.stream()
        stream.push(x[:40, :127])
        self.assert_close(stream.push(x[:40, 127:]), power(x[:40]))

    def test_what_needs_no_mixing_and_no_mask_is_taken(self):
        x = noise(900)
        self.assert_close(gs.compute(x, RATE, **SMALL, channel_mode="mix"), power(x))
        self.assert_close(gs.compute(np.ma.masked_invalid(x), RATE, **SMALL), power(x))

    def test_true_is_not_taken_for_an_earlier_1(self):
        gs.compute(noise(900), RATE, **MEL, mfcc=1)
        self.assertRaisesRegex(ValueError, "mfcc=True", gs.compute, [0.0], RATE, **MEL, mfcc=True)

    def test_none_turns_a_presets_step_off(self):
        vocoder = gs.Analyzer(22050, preset="hifigan", max_frequency=None)
        self.assertEqual(vocoder.settings["max_frequency"], 11025)
        x = noise(900)
        steps = "rate input_gain window_size remove_dc preemphasis min_frequency mel_bands log"
        off = dict.fromkeys([*steps.split(), "window_symmetric"])
        self.assert_close(
            gs.compute(x, 8000, preset="kaldi", window="hann", **SMALL, **off), power(x)
        )
        self.assertEqual(len(gs.compute(x, RATE, preset="welch", average=None)), 6)

    def test_every_off_is_a_value_that_the_engine_takes(self):
        off = dict.fromkeys(gs._settings.OFF)
        x = noise(2000)
        frames = np.lib.stride_tricks.sliding_window_view(x, 1024)[::256]
        self.assert_close(gs.compute(x, RATE, **off), np.abs(np.fft.rfft(frames)) ** 2)

    def test_an_analyzers_settings_make_its_twin(self):
        x = noise(2, 3000)
        for preset in "none", "whisper", "welch":
            analyzer = gs.Analyzer(RATE, preset=preset)
            twin = gs.Analyzer(RATE, **analyzer.settings)
            for axis in None, 0:
                self.assert_close(twin(x, channel_axis=axis), analyzer(x, channel_axis=axis), 0)

    def test_audio_frames_are_whispers_attention_mask(self):
        whisper = gs.Analyzer(RATE, preset="whisper", pad_to_multiple=480000, clip_frames=3000)
        lengths = np.array([[0, 1, 160, 161], [176000, 479999, 480000, 480001]])
        # transformers keeps every 160th value of the samples' mask.
        expected = (np.arange(0, 960000, 160) < lengths[..., None]).sum(axis=-1)
        self.assertEqual(whisper.count_audio_frames(lengths).tolist(), expected.tolist())
        self.assertIs(whisper.count_audio_frames(161), 2)
        self.assertEqual(whisper.count_audio_frames([]).shape, (0,))
        self.assertEqual(gs.Analyzer(48000, **whisper.settings).count_audio_frames(48000), 100)
        self.assertEqual(gs.Analyzer(RATE, preset="kaldi").count_audio_frames(RATE), 98)
        self.assertRaisesRegex(ValueError, "-1 samples", whisper.count_audio_frames, [5, -1])
        self.assertRaisesRegex(TypeError, "whole numbers", whisper.count_audio_frames, [0.5])

    def test_lengths_may_leave_out_inner_axes(self):
        x = noise(2, 3, 500)
        y, frames = gs.compute(x, RATE, lengths=np.array([500, 200]), **SMALL)
        self.assertEqual(frames.tolist(), [10, 2])
        self.assert_close(y[1, :, :2], power(x[1, :, :200]))

    def test_an_analyzer_describes_itself(self):
        analyzer = gs.Analyzer(8000, preset="torchaudio", mel_bands=np.int64(0), backend="cpu")
        self.assertEqual(
            repr(analyzer), "Analyzer(8000, preset='torchaudio', mel_bands=0, backend='cpu')"
        )
        self.assertEqual(analyzer.settings["hop_size"], 200)
        self.assertEqual(analyzer.frequencies.tolist(), list(range(0, 4001, 20)))
        self.assertIsNone(analyzer.backend)
        self.assertEqual(len(analyzer(noise(999))), analyzer.count_frames(999))
        self.assertEqual(analyzer.backend, "cpu")
        self.assertIsNone(gs.Analyzer(RATE, **MEL, mfcc=3).frequencies)

    def test_the_typed_settings_are_up_to_date(self):
        remedy = "run tools/write-python-settings"
        types = gs.Settings.__annotations__
        self.assertEqual(list(types), list(gs.Analyzer(RATE).settings), remedy)
        for name, optional in types.items():
            kind = typing.get_args(optional)[0] if name in gs._settings.OFF else optional
            if typing.get_origin(kind) is typing.Literal:
                *words, last = typing.get_args(kind)
                with self.assertRaisesRegex(
                    ValueError, f"Use {', '.join(words)} or {last}", msg=remedy
                ):
                    gs.Analyzer(RATE, **{name: "?"})

    def test_settings_that_only_suit_iq(self):
        analyzer = gs.Analyzer(RATE, **SMALL, min_frequency=-250, max_frequency=125)
        self.assertEqual(analyzer.frequencies.tolist(), [-250, -125, 0, 125])
        x = noise(500) * 1j
        self.assert_close(analyzer(x), power(x)[:, 62:66])
        self.assertRaisesRegex(ValueError, "min_frequency", analyzer, x.imag)
        upwards = gs.Analyzer(RATE, **SMALL, min_frequency=-250, max_frequency=None)
        self.assert_close(upwards(x), power(x)[:, 62:])
        for highest, bins in (125, 66), (-250, 63), (None, 128):
            downwards = gs.Analyzer(RATE, **SMALL, min_frequency=None, max_frequency=highest)
            self.assert_close(downwards(x), power(x)[:, :bins])

    def test_doubtful_settings_warn(self):
        with self.assertWarnsRegex(UserWarning, "clip_normalize=ast is meant for .* log=ln"):
            gs.Analyzer(RATE, preset="whisper", clip_normalize="ast")
        with self.assertWarnsRegex(UserWarning, "mel"):
            gs.Analyzer(RATE, **SMALL, mel_bands=200)

    def test_a_changed_table_is_seen(self):
        x, matrix = noise(500), np.eye(65)
        for gain in 1, 2:
            matrix *= gain
            self.assert_close(gs.compute(x, RATE, **SMALL, filterbank=matrix), gain * power(x))
        with tempfile.TemporaryDirectory() as folder:
            for gain in 1, 2:
                np.save(f"{folder}/m.npy", gain * np.eye(65))
                y = gs.compute(x, RATE, **SMALL, filterbank=f"{folder}/m.npy")
                self.assert_close(y, gain * power(x))

    def test_a_stream_refuses_another_kind_of_chunk(self):
        stream = gs.Analyzer(RATE, **SMALL).stream(channel_axis=-1)
        self.assertEqual(stream.finish().shape, (0, 65))
        x = noise(300, 2)
        self.assert_close(stream.push(x), power(x.mean(axis=1)))
        self.assertRaisesRegex(
            ValueError, "this chunk has float32.* 3 ch", stream.push, noise(9, 3)
        )
        stream.finish()
        self.assert_close(stream.push(x[:, :1] * 1j), power(x[:, 0] * 1j))

    def test_the_examples_in_docstrings(self):
        runner = doctest.DocTestRunner(verbose=False)
        for name in gs.__all__:
            for test in doctest.DocTestFinder().find(
                getattr(gs, name), globs=vars(gs) | {"np": np}
            ):
                runner.run(test)
        self.assertEqual(runner.failures, 0)
        self.assertGreater(runner.tries, 3)

    def test_the_manual_gives_what_whispers_encoder_takes(self):
        guide = (Path(__file__).resolve().parents[2] / "docs/models.md").read_text()
        example = re.search(r"^```python\n(.*?)^```", guide, re.M | re.S)[1]
        names = {}
        exec(example, names)
        x = names["samples"]
        logs = gs.compute(np.pad(x, [(0, 0), (0, 480000 - x.shape[1])]), RATE, preset="whisper")
        floored = np.maximum(logs, logs.max(axis=(1, 2), keepdims=True) - 8)
        self.assert_close(names["features"], (floored.swapaxes(1, 2) + 4) / 4)


class Processes(Case):
    def test_pickles_and_copies(self):
        analyzer = gs.Analyzer(RATE, **SMALL, filterbank=noise(4, 65), clip_frames=3)
        x = noise(900)
        for twin in pickle.loads(pickle.dumps(analyzer)), copy.deepcopy(analyzer):
            np.testing.assert_array_equal(twin(x), analyzer(x))

    def test_a_table_travels_without_its_file(self):
        x, matrix = noise(900), noise(4, 65)
        with tempfile.TemporaryDirectory() as folder:
            bank, mean, curve = (Path(folder, name) for name in ("b.npy", "m.npy", "c.csv"))
            np.save(bank, matrix)
            np.save(mean, np.arange(4))
            curve.write_text("0,10\n8000,10\n")
            clip = {"clip_normalize": "mean-std", "clip_mean": mean, "clip_std": 2}
            analyzer = gs.Analyzer(RATE, **SMALL, filterbank=bank, calibration=curve, **clip)
            calibrated = gs.Analyzer(RATE, **SMALL, calibration=curve)
            np.save(bank, 2 * matrix)
            twin = copy.deepcopy(analyzer)
        self.assertEqual(analyzer.settings["filterbank"], str(bank))
        for each in analyzer, twin, pickle.loads(pickle.dumps(analyzer)):
            self.assert_close(each(x), (power(x) / 10 @ matrix.T - np.arange(4)) / 2)
        self.assert_close(calibrated(x * 1j), power(x * 1j) / 10)

    def test_a_window_of_ones_own_travels(self):
        x, window = noise(900), np.linspace(0.1, 1, 100)
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(x, (70, 0)), 100)[::30]
        sizes = {"fft_size": 100, "hop_size": 30, "padding": "causal"}
        analyzer = gs.Analyzer(RATE, **sizes, window=None, window_values=window)
        remade = gs.Analyzer(RATE, **analyzer.settings)
        for each in analyzer, remade, pickle.loads(pickle.dumps(analyzer)):
            self.assert_close(each(x), abs(np.fft.rfft(frames * window)) ** 2)

    def test_workers(self):
        analyzer, x = gs.Analyzer(RATE, **SMALL), noise(8, 100_000)
        analyzer(x)
        for method in "fork", "spawn":
            with multiprocessing.get_context(method).Pool(1) as pool:
                self.assert_close(pool.apply_async(analyzer, [x]).get(60), power(x))

    def test_a_forked_child_goes_on_with_the_same_analyzer(self):
        analyzer, x = gs.Analyzer(RATE, **SMALL), noise(8, 100_000)
        expected = analyzer(x)
        child = multiprocessing.get_context("fork").Process(
            target=lambda: self.assert_close(analyzer(x), expected), daemon=True
        )
        child.start()
        child.join(60)
        self.assertEqual(child.exitcode, 0)

    def test_a_gpu_that_cannot_be_used_is_one_warning(self):
        # The C API's own test has the causes. Here a stand-in reports one.
        analyzer, x = gs.Analyzer(RATE, **SMALL), noise(900)
        for question, call in (
            ("get_fall_back", analyzer),
            ("get_stream_fall_back", gs.Analyzer(RATE, **SMALL).stream().push),
        ):
            with (
                mock.patch.object(gs._engine, question, return_value="The driver is too old."),
                warnings.catch_warnings(record=True, action="always") as caught,
            ):
                self.assert_close(call(x), power(x))
                call(x)
            said = [str(warning.message) for warning in caught]
            self.assertEqual(said, ["The driver is too old. The CPU takes over."])

    def test_other_threads_run_meanwhile(self):
        analyzer, x = gs.Analyzer(RATE, hop_size=16, average=0, backend="cpu"), noise(2_000_000)
        analyzer(x[:2000])
        # With so long an interval, another thread gets the GIL only if it is given up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)
        go, ran = threading.Event(), []
        thread = threading.Thread(target=lambda: ran.append(go.wait()))
        thread.start()
        go.set()
        for _ in range(50):
            if not ran:
                analyzer(x)
        self.assertTrue(ran)
        thread.join()

    def test_arrays_load_no_framework_and_no_ffmpeg(self):
        script = """if True:
            import sys, gpuspectrogram as gs
            gs.compute([0.0] * 2000, 8000, backend="cpu")
            print(*sys.modules, open("/proc/self/maps").read())"""
        loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
        self.assertIn("_engine.abi3.so", loaded)
        self.assertNotRegex(loaded, r"libgstreamer|libavformat|libcuda\.| (torch|jax|cupy|xarray) ")


if __name__ == "__main__":
    unittest.main()
