"""from_file and load, against the command, and against the files of release 0.1.0."""

import gzip
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpuspectrogram as gs
import numpy as np
from arrays import MEL, RATE, SMALL, Case, noise, power
from wav_files import write_wav

RELEASE = Path(__file__).resolve().parents[1] / "compatibility/0.1.0"


class Files(Case):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write_noise(self, name, length, channels=2, rate=RATE):
        """Returns the file and its samples as [channels, samples]."""
        stored = (noise(length, channels) * 32767).astype("<i2")
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        write_wav(path, rate, *stored.T)
        return path, stored.T / 32768

    def command(self, subcommand, source, name, **settings):
        words = [
            f"{key.replace('clip_', 'clip.').replace('_', '-')}={value}"
            for key, value in (settings | {"backend": "cpu"}).items()
        ]
        output = self.folder / name
        subprocess.run(
            ["gpuspectrogram", subcommand, "--quiet", source, output, *words], check=True
        )
        return output


class FromFile(Files):
    def test_channels_come_first(self):
        # This is more than one block of the reader's.
        path, x = self.write_noise('a "b" é.wav', 1_100_000)
        y = gs.from_file(path, fft_size=128, hop_size=5000)
        self.assertTrue(y.flags.c_contiguous)
        self.assert_close(y, power(x, hop_size=5000))

    def test_none_turns_a_presets_step_off(self):
        path, x = self.write_noise("a.wav", 3000)
        off = dict.fromkeys(["mel_bands", "log", "padding", "drop_last_frame", "clip_frames"])
        y = gs.from_file(path, preset="whisper", **SMALL, **off)
        self.assert_close(y, power(x.mean(axis=0, keepdims=True)))
        self.assertEqual(gs.from_file(path, as_xarray=True, **SMALL, **off).shape, (72, 2, 65))

    def test_none_is_no_lower_limit_for_iq(self):
        x = (noise(500) + 1j * noise(500, seed=1)).astype("complex64")
        options = SMALL | {"raw_format": "cf32", "sample_rate": RATE}
        y = gs.from_file(x.tobytes(), **options, min_frequency=None, max_frequency=125)
        self.assert_close(y[0], power(x)[:, :66])

    def test_takes_an_analyzers_settings(self):
        path, _ = self.write_noise("a.wav", 3000)
        for preset in "none", "whisper":
            y = gs.from_file(path, **gs.Analyzer(RATE, preset=preset).settings)
            self.assert_close(y, gs.from_file(path, preset=preset), 0)

    def test_equals_the_command(self):
        path, _ = self.write_noise("a.wav", 20000, rate=44100)
        for settings, from_command in [
            ({"preset": "whisper"}, lambda y: y.swapaxes(0, 1)),
            (MEL | {"clip_frames": 60, "clip_normalize": "whisper"}, lambda y: y.swapaxes(0, 1)),
            (MEL | {"clip_layout": "bins-frames"}, lambda y: y[0]),
        ]:
            expected = from_command(np.load(self.command("features", path, "a.npy", **settings)))
            np.testing.assert_array_equal(gs.from_file(path, backend="cpu", **settings), expected)

    def test_bare_iq(self):
        x = (noise(900) + 1j * noise(900, seed=1)).astype("<c8")
        x.tofile(self.folder / "radio.cf32")
        y = gs.from_file(self.folder / "radio.cf32", sample_rate=48000, **SMALL)
        self.assert_close(y[0], power(x))

    def test_no_frame_spans_a_gap_in_a_folder(self):
        _, x = self.write_noise("f/20240501_120000.wav", 1000)
        self.write_noise("f/20240501_130000.wav", 1000)
        self.assert_close(gs.from_file(self.folder / "f", **SMALL), np.hstack([power(x)] * 2))

    def test_bytes_and_file_objects(self):
        path, x = self.write_noise("a.wav", 3000)
        data = path.read_bytes()
        inside = io.BytesIO(b"junk" + data)
        inside.seek(4)
        pipe = self.open_pipe(data)
        with path.open("rb") as file:
            zipped = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data)))
            for source in data, bytearray(data), memoryview(data), inside, file, pipe, zipped:
                self.assert_close(gs.from_file(source, **SMALL), power(x))

    def open_pipe(self, data):
        reader, writer = os.pipe()
        os.write(writer, data)
        os.close(writer)
        return self.enterContext(open(reader, "rb", buffering=0))

    def test_file_objects_that_only_seem_to_seek(self):
        path, x = self.write_noise("a.wav", 3000)
        zipped = gzip.GzipFile(fileobj=self.open_pipe(gzip.compress(path.read_bytes())))
        self.assert_close(gs.from_file(zipped, **SMALL), power(x))
        with tarfile.open(self.folder / "shard.tar", "w") as shard:
            shard.add(path, "a.wav")
        with tarfile.open(self.folder / "shard.tar", "r|") as shard:
            self.assert_close(gs.from_file(shard.extractfile(shard.next()), **SMALL), power(x))

    def test_a_file_object_of_many_blocks_that_reads_short(self):
        class Halting(io.BytesIO):
            def read(self, size):
                return super().read(min(size, 7001))

        path, x = self.write_noise("a.wav", 400_000)
        y = gs.from_file(Halting(path.read_bytes()), fft_size=128, hop_size=5000)
        self.assert_close(y, power(x, hop_size=5000))

    def test_a_pipe_that_ends_inside_a_sample(self):
        path, x = self.write_noise("a.wav", 3000)
        for missing in 1, 2, 3:
            with self.assertWarnsRegex(UserWarning, "cut"):
                y = gs.from_file(self.open_pipe(path.read_bytes()[: -4000 - missing]), **SMALL)
            self.assert_close(y, power(x[:, :1999]))

    def test_a_file_objects_name_tells_its_time_and_its_ending(self):
        path, _ = self.write_noise("20240501_120000.wav", 3000)
        with path.open("rb") as file:
            first = gs.from_file(file, as_xarray=True, utc_offset=2).time[0]
        self.assertEqual(first, np.datetime64("2024-05-01T10:00"))
        np.ones(2000, "<c8").tofile(self.folder / "a.cf32")
        with (self.folder / "a.cf32").open("rb") as file:
            self.assertEqual(gs.from_file(file, sample_rate=2.4e6).shape, (1, 4, 1024))

    def test_sources_that_make_no_sense(self):
        class Failing(io.BytesIO):
            def read(self, size):
                raise ConnectionError("mine")

        self.assertRaisesRegex(ConnectionError, "mine", gs.from_file, Failing(b"x" * 99))
        reader, writer = os.pipe2(os.O_NONBLOCK)
        with open(reader, "rb") as idle, open(writer, "wb"):
            self.assertRaisesRegex(BlockingIOError, "blocking mode", gs.from_file, idle)
        self.assertRaisesRegex(TypeError, '"rb"', gs.from_file, io.StringIO("x"))
        self.assertRaisesRegex(TypeError, "compute", gs.from_file, np.zeros(9))
        self.assertRaisesRegex(ValueError, "is empty", gs.from_file, b"")
        self.assertRaisesRegex(ValueError, "<bytes>", gs.from_file, b"talk.mp3")

    def test_excerpts(self):
        path, x = self.write_noise("a.wav", 3 * RATE)
        for start, end in (0.5, 1.25), (None, 1), (2, None), (2.5, 99):
            part = x[:, round((start or 0) * RATE) : round((end or 3) * RATE)]
            self.assert_close(gs.from_file(path, start=start, end=end, **SMALL), power(part))
        for wrong in {"start": -1}, {"end": 0}, {"start": 2, "end": 1}, {"start": np.nan}:
            self.assertRaisesRegex(ValueError, "start|end", gs.from_file, path, **wrong)

    def test_clips_of_whole_runs_are_joined(self):
        _, first = self.write_noise("f/20240501_120000.wav", 1000)
        _, second = self.write_noise("f/20240501_130000.wav", 1500)
        y = gs.from_file(self.folder / "f", clip_layout="bins-frames", **SMALL)
        self.assert_close(y, np.hstack([power(first), power(second)]).swapaxes(1, 2))

    def test_a_table_that_has_changed_is_read_again(self):
        path, x = self.write_noise("a.wav", 1000)
        for weight in 1, 3:
            np.save(self.folder / "bank.npy", np.full((1, 65), weight, float))
            y = gs.from_file(path, filterbank=self.folder / "bank.npy", **SMALL)
            self.assert_close(y, weight * power(x).sum(axis=-1, keepdims=True))

    def test_threads_and_formats_take_turns(self):
        files = [
            self.write_noise(f"{n}.wav", 900 * n, n % 3 + 1, 8000 * n) for n in range(1, 8)
        ] * 9
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda file: gs.from_file(file[0], **SMALL), files)
            for (_, x), y in zip(files, results, strict=True):
                self.assert_close(y, power(x))

    def assert_interrupted(self, function, *arguments, **settings):
        """Without the signal, none of these calls would end within the suite's time limit."""
        timer = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            timer.start()
            function(*arguments, **settings)

    def test_ctrl_c(self):
        path, x = self.write_noise("a.wav", 3000)
        heavy = {"fft_size": 1 << 18, "hop_size": 1, "average": 0, "backend": "cpu"}
        os.mkfifo(self.folder / "pipe")
        self.assert_interrupted(gs.from_file, self.folder / "pipe", **SMALL)
        with open(self.folder / "pipe", "r+b", buffering=0) as stalled:
            stalled.write(path.read_bytes()[:5000])
            self.assert_interrupted(gs.from_file, self.folder / "pipe", **SMALL)
        self.assert_close(gs.from_file(path, **SMALL), power(x))
        self.assert_interrupted(gs.from_file, path, pad_to_multiple=1 << 30, **heavy)
        self.assert_interrupted(gs.compute, x, RATE, pad_to_multiple=1 << 30, **heavy)

    def test_bad_files(self):
        self.assertRaisesRegex(
            FileNotFoundError, "gone.wav", gs.from_file, self.folder / "gone.wav"
        )
        path, x = self.write_noise("a.wav", 1000)
        path.write_bytes(path.read_bytes()[:-2000])
        with self.assertWarnsRegex(UserWarning, "a.wav"):
            self.assert_close(gs.from_file(path, **SMALL), power(x[:, :500]))
        path.write_text("This is not audio. " * 50)
        self.assertRaisesRegex(ValueError, "a.wav", gs.from_file, path)

    def write_m4a(self):
        path, x = self.write_noise("a.wav", 3000)
        package = Path(gs.__file__).parent
        modules = [*package.glob("*ffmpeg*.so"), *package.parents[1].glob("io/ffmpeg/*.so")]
        if not modules or not shutil.which("ffmpeg"):
            self.skipTest("needs ffmpeg, and a build with its module")
        m4a = self.folder / "a.m4a"
        subprocess.run(["ffmpeg", "-v", "error", "-i", path, "-c:a", "alac", m4a], check=True)
        return path, m4a, x

    def test_ffmpeg_is_loaded_only_when_needed_and_gstreamer_never(self):
        path, m4a, x = self.write_m4a()
        script = """if True:
            import sys, gpuspectrogram as gs
            for path in sys.argv[1:]:
                gs.from_file(path, backend="cpu")
                maps = open("/proc/self/maps").read()
                print("libavformat" in maps, "libgstreamer" in maps)"""
        loaded = subprocess.check_output([sys.executable, "-c", script, path, m4a], text=True)
        self.assertEqual(loaded.splitlines(), ["False False", "True False"])
        self.assert_close(gs.from_file(m4a, **SMALL), power(x))

    def test_a_child_reads_though_it_is_forked_while_a_thread_loads_ffmpeg_or_decodes(self):
        script = """if True:
            import os, signal, sys, threading, gpuspectrogram as gs
            def read():
                return gs.from_file(sys.argv[1], backend="cpu", fft_size=64).size
            def read_on():
                while not done:
                    read()
            done = False
            thread = threading.Thread(target=read_on)
            thread.start()
            children = []
            for _ in range(24):
                if not (child := os.fork()):
                    signal.alarm(20)
                    os._exit(0 if read() > 0 else 1)
                children.append(child)
            done = True
            thread.join()
            print(*(os.waitpid(child, 0)[1] for child in children))"""
        path, m4a, _ = self.write_m4a()
        # With that variable, GLib would take fewer locks than it does for users.
        env = {name: value for name, value in os.environ.items() if name != "G_SLICE"}
        for recording in m4a, path:
            command = [sys.executable, "-c", script, recording]
            self.assertEqual(subprocess.check_output(command, env=env).split(), [b"0"] * 24)


class Load(Files):
    def setUp(self):
        super().setUp()
        try:
            import xarray
        except ImportError:
            self.skipTest("needs xarray")
        self.xarray = xarray

    def load(self, path):
        """Also checks that netCDF keeps all of it."""
        result = gs.load(path)
        result.to_netcdf(self.folder / "saved.nc")
        saved = self.xarray.load_dataarray(self.folder / "saved.nc", decode_timedelta=False)
        np.testing.assert_array_equal(saved, result)
        saved = saved if "time" in saved.dims else saved.rename(elapsed="time")
        self.assertIn(result.attrs["units"], saved.attrs.pop("long_name"))
        saved.attrs |= {"axis": saved.attrs.pop("bin_axis"), "units": result.attrs["units"]}
        self.assertEqual((saved.dims, set(saved.attrs)), (result.dims, set(result.attrs)))
        for name, value in result.attrs.items():
            np.testing.assert_array_equal(saved.attrs[name], value, name)
        for name in result.coords:
            error = np.abs(saved[name].values - result[name].values).astype(float)
            self.assertLess(error.max(initial=0), 1000 if saved[name].dtype.kind == "M" else 1e-9)
        return result

    def test_levels_of_a_deployment(self):
        self.write_noise("f/20240501_235920.wav", 70_000, 1, rate=1000)
        self.write_noise("f/20240502_000500.wav", 10_000, 1, rate=1000)
        results = [
            self.load(self.command("levels", self.folder / "f", name, bands="octave"))
            for name in ("a.npy", "b.csv")
        ]
        for levels in results:
            self.assertEqual(levels.dims, ("time", "channel", "frequency"))
            minutes = ["2024-05-01T23:59", "2024-05-02T00:00", "2024-05-02T00:05"]
            np.testing.assert_array_equal(levels.time, np.array(minutes, "datetime64[ns]"))
            self.assertEqual(levels.audio_seconds.values.tolist(), [40, 30, 10])
            self.assertEqual(levels.attrs["units"], "dB/Hz")
            self.assertAlmostEqual(float(levels.frequency[0]), 10**1.2)
            self.assertAlmostEqual(float(levels.upper_edge[0]), 10**1.35)
            np.testing.assert_array_equal(levels, np.load(self.folder / "a.npy"))

    def test_clips_of_cepstra(self):
        path, _ = self.write_noise("a.wav", 2000)
        clip = {"clip_frames": 20, "clip_step": 16, "clip_layout": "bins-frames"}
        clips = self.load(self.command("features", path, "a.npy", **MEL, mfcc=4, **clip))
        self.assertEqual(dict(clips.sizes), {"time": 3, "channel": 2, "bin": 4, "frame": 20})
        np.testing.assert_allclose(clips.time, [0, 0.04, 0.08])

    def test_files_of_the_first_release(self):
        arrays = sorted(RELEASE.rglob("*.npy"))
        self.assertTrue(arrays)
        for path in arrays:
            with self.subTest(path.name):
                description = json.loads(path.with_suffix(".json").read_text())
                result = gs.load(path) if np.iscomplexobj(np.load(path)) else self.load(path)
                np.testing.assert_array_equal(result, np.load(path))
                self.assertEqual(result.attrs["units"], description["unit"])
                self.assertEqual(result.time[0], description["runs"][0]["start_time"])
                if description["frequencies"]:
                    self.assertEqual(result.frequency.values.tolist(), description["frequencies"])

    def test_what_is_not_whole(self):
        path, _ = self.write_noise("a.wav", 2000)
        array = self.command("features", path, "a.npy")
        described = array.with_suffix(".json")
        description = json.loads(described.read_text())
        description["runs"].append({"first_frame": 99, "start_time": None, "start_time_ns": None})
        described.write_text(json.dumps(description | {"complete": False}))
        with self.assertWarnsRegex(UserWarning, "not complete"):
            self.assertEqual(gs.load(array, memory_map=True).shape, (4, 2, 513))
        described.write_text("{}")
        self.assertRaisesRegex(ValueError, "not written by gpuspectrogram", gs.load, array)
        described.unlink()
        self.assertRaisesRegex(FileNotFoundError, "no a.json beside it", gs.load, array)


if __name__ == "__main__":
    unittest.main()
