"""Holds a pipeline, features, batch, C and from_file to each other: in their numbers, their JSON,
their warnings and their refusals, on random settings and awkward recordings."""

import base64
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from typing import NamedTuple

import gpuspectrogram as gs

sys.path.append(str(Path(__file__).parents[1] / "pipelines"))
import effort
from harness import BUILD, np
from wav_files import write_wav

try:
    import gi
    import xarray

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst
except (ImportError, ValueError) as error:
    raise unittest.SkipTest(error) from None

COMMAND = BUILD / "cli/gpuspectrogram"
FIRST_SEED = effort.first_seed(1)
ROUNDS = effort.rounds(60)
READING = "time-format", "utc-offset", "sample-rate", "raw-format", "channels"
RATE = 8000
LOUDEST = 32767 / 32768


class Job(NamedTuple):
    """Settings are named as in C. `implied` are those that a pipeline must be told as well."""

    path: Path
    settings: dict
    implied: dict = {}
    start: float = 0
    end: float = 0


class Answer(NamedTuple):
    warnings: list
    error: str | None = None
    values: np.ndarray | None = None
    about: dict | None = None


def neutral(message):
    """Takes each interface's own spelling out of a message."""
    # A sink cannot know why no audio has come.
    message = re.sub(
        r"the part starts after .*? gap\.", "the audio is shorter than one frame.", message
    )
    return re.sub(r"clip[-._]|--", "", message).replace("_", "-")


def load(path, messages, error=None):
    messages = sorted(map(neutral, messages))
    if error:
        return Answer(messages, neutral(error))
    about = json.loads(path.with_suffix(".json").read_text("utf-8"))
    about.pop("batch", None)
    about["warnings"] = sorted(map(neutral, about.get("warnings", [])))
    if not about["complete"]:
        about["incomplete_reason"] = neutral(about["incomplete_reason"])
    return Answer(messages, None, np.load(path), about)


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=120, check=False)
    lines = done.stderr.decode().splitlines()
    messages = [line.removeprefix("WARNING: ") for line in lines if line.startswith("WARNING: ")]
    error = lines[-1].removeprefix("gpuspectrogram: ") if done.returncode else None
    return done.stdout, messages, error, lines


def spell_for_command(job):
    return [
        f"--{name}={value}" if name in READING else f"{name.replace('clip-', 'clip.')}={value}"
        for name, value in job.settings.items()
    ]


def ask_features(job, folder):
    part = [f"--start={job.start}", *([f"--end={job.end}"] if job.end else [])]
    output = folder / "features.npy"
    _, messages, error, _ = run(
        COMMAND, "features", "-q", job.path, output, *part, *spell_for_command(job)
    )
    return load(output, messages, error)


def ask_batch(job, folder):
    (folder / "list").write_text(job.path.name, "utf-8")
    arguments = "--root", job.path.parent, folder / "list", folder / "batch"
    _, _, error, lines = run(COMMAND, "batch", "-q", *arguments, *spell_for_command(job))
    if error:
        return load(None, [], re.sub(r"^\[1/1\] FAILED .*? \(line 1\): ", "", error))
    line = json.loads((folder / "batch/manifest.jsonl").read_text("utf-8"))
    for message in line["warnings"]:
        assert any(printed.endswith(message) for printed in lines), (message, lines)
    return load(folder / "batch" / line["output"], line["warnings"])


def ask_c(job, folder):
    part = round(job.start * 1e9), round(job.end * 1e9)
    settings = [f"{name}={value}" for name, value in job.settings.items()]
    output = folder / "c.npy"
    rows, messages, error, _ = run(BUILD / "tests/api/extract", job.path, output, *part, *settings)
    answer = load(output, messages, error)
    assert error or answer.values.tobytes() == rows
    return answer


def ask_pipeline(job, folder):
    has_clips = any(name.startswith("clip-") for name in job.settings)
    clip = "spectrogramclip name=clip !" if has_clips else ""
    analysis = "recordingsrc name=source ! gpuspectrogram name=analysis"
    pipeline = Gst.parse_launch(f"{analysis} ! {clip} spectrogramsink name=sink")
    source = pipeline.get_by_name("source")
    source.props.location = str(job.path)
    pipeline.get_by_name("sink").props.location = str(folder / "pipeline.npy")
    for name, value in (job.implied | job.settings).items():
        element = "source" if name in READING else "clip" if "clip-" in name else "analysis"
        Gst.util_set_object_arg(
            pipeline.get_by_name(element), name.removeprefix("clip-"), str(value)
        )
    if job.start or job.end:
        source.set_state(Gst.State.READY)
        until = Gst.SeekType.SET if job.end else Gst.SeekType.NONE
        limits = Gst.SeekType.SET, round(job.start * 1e9), until, round(job.end * 1e9)
        source.send_event(Gst.Event.new_seek(1, Gst.Format.TIME, Gst.SeekFlags.FLUSH, *limits))

    pipeline.set_state(Gst.State.PLAYING)
    kinds, messages = Gst.MessageType, []
    wanted = kinds.EOS | kinds.ERROR | kinds.WARNING
    bus = pipeline.get_bus()
    while (message := bus.timed_pop_filtered(120 * Gst.SECOND, wanted)).type == kinds.WARNING:
        messages.append(message.parse_warning()[0].message)
    pipeline.set_state(Gst.State.NULL)
    error = message.parse_error()[0].message if message.type == kinds.ERROR else None
    return load(folder / "pipeline.npy", messages, error)


def ask_python(job, **options):
    settings = {name.replace("-", "_"): value for name, value in job.settings.items()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            y = gs.from_file(job.path, start=job.start, end=job.end or None, **settings, **options)
        except (ValueError, OSError) as error:
            return Answer([], neutral(str(error)))
    return Answer(sorted(neutral(str(each.message)) for each in caught), None, y)


def draw_noise(dice, seconds, channels=1, level=0.5):
    samples = np.random.default_rng(dice.getrandbits(32))
    return samples.uniform(-level, level, (channels, round(seconds * RATE)))


def draw_deployment(dice, folder):
    """Files that follow each other, drift against their names, overlap, and leave gaps."""
    (folder / "site").mkdir()
    second = dice.randrange(20)
    for _ in range(dice.randint(2, 5)):
        seconds = dice.choice([0.01, 1.3, 2, 2.6])
        write_wav(folder / f"site/20240501_1200{second:02}.wav", RATE, *draw_noise(dice, seconds))
        second += dice.choice([2, 2, 2, 7])
    if dice.random() < 0.3:
        (folder / f"site/20240501_1200{second:02}.wav").write_text("This is not audio. " * 9)
    return Job(folder / "site", {})


def draw_radio(dice, folder):
    """A capture that may be retuned, have lost samples, or hold a NaN."""
    samples = draw_noise(dice, 3).astype("<f4")
    if dice.random() < 0.3:
        samples[0, dice.randrange(samples.size)] = np.nan
    samples.tofile(folder / "a.sigmf-data")
    about = {"core:datatype": "cf32_le", "core:sample_rate": RATE}
    captures = [{"core:sample_start": 0, "core:global_index": 0, "core:frequency": 1e6}]
    for start in sorted(dice.sample(range(1, 3 * RATE // 2), dice.choice([0, 1, 3]))):
        change = dice.choice([{"core:frequency": start * 1e3}, {"core:global_index": 3 * start}])
        captures.append({"core:sample_start": start} | change)
    (folder / "a.sigmf-meta").write_text(json.dumps({"global": about, "captures": captures}))
    return Job(folder / "a.sigmf-meta", dice.choice([{}, {"input": "iq"}]), {"input": "iq"})


def draw_file(dice, folder):
    kind = dice.choice(["plain", "cut", "cancelling", "tiny", "quiet", "long", "bare", "encoded"])
    name, settings = dice.choice([
        ('é "a" 5%d', {}),
        ("20240501_120005", {}),
        ("20240501_120007", {"utc-offset": -3.5}),
        ("2024-05-01 12h00m03", {"time-format": "%Y-%m-%d %Hh%Mm%S"}),
    ])  # fmt: skip
    level = 2e-5 if kind == "quiet" else 1.1
    seconds = {"tiny": dice.choice([0, 0.004]), "long": 140}.get(kind, dice.uniform(0.5, 4))
    x = draw_noise(dice, seconds, dice.choice([1, 1, 2, 3]), level).clip(-LOUDEST, LOUDEST)
    path = folder / f"{name}.wav"
    write_wav(path, RATE, *([x[0], -x[0]] if kind == "cancelling" else x))
    if kind == "cancelling":
        settings = settings | {"channel-mode": "mix"}
    elif kind == "cut":
        os.truncate(path, path.stat().st_size * 2 // 3)
    elif kind == "bare":
        settings = settings | {"raw-format": "ri16_le", "sample-rate": 11025}
    elif kind == "encoded" and shutil.which("ffmpeg"):
        wav, path = path, path.with_suffix(dice.choice([".flac", ".ogg", ".m4a"]))
        subprocess.run(["ffmpeg", "-v", "error", "-i", wav, "-ac", "2", path], check=True)
    return Job(path, settings | ({"hop-size": 3000} if kind == "long" else {}))


def draw_settings(dice, folder):
    np.save(folder / "window.npy", np.linspace(0.1, 1, dice.choice([50, 64, 250])))
    choices = [
        [{"fft-size": 64}, {"fft-size": 250}, {"preset": "whisper"}, {"preset": "kaldi"}],
        [{}, {"padding": "zero"}, {"hop-size": 333}, {"pad-to-multiple": 7000}],
        [{}] * 4 + [{"padding": "causal"}],
        [{}] * 4 + [{"window-values": str(folder / "window.npy")}],
        [{}, {}, {"rate": 6000}, {"channel-mode": "mix"}],
        [{}, {"log": "db", "scaling": "density"}, {"log": "ln", "mel-bands": 40}],
        [{}, {}, {"average": 7}, {"average": 0}, *({"average-time": n * 10**8} for n in (3, 10))],
        [{}, {"average-align": "share"}],
        [{}] * 7 + [{"output": "complex"}, {"output-format": "float16"}, {"max-frequency": 7000}],
        [{}] * 4 + [
            {"clip-frames": 3},
            {"clip-frames": 20, "clip-step": 7, "clip-normalize": "top-db"},
            {"clip-frames": 2, "clip-step": 5, "clip-layout": "bins-frames"},
            {"clip-normalize": "per-band"},
        ],
    ]  # fmt: skip
    settings = {name: value for each in choices for name, value in dice.choice(each).items()}
    if dice.random() < 0.2:
        settings |= {"log": "none", "channel-mode": "separate", "output-format": "float32"}
        settings |= {"output": dice.choice(["cross", "coherence"])}
        settings |= dice.choice([{}, {"reference-channel": 0}])
        settings |= {} if "average-time" in settings else {"average": settings.get("average", 4)}
    return settings


def draw_job(dice, folder):
    job = dice.choices([draw_file, draw_deployment, draw_radio], [6, 2, 2])[0](dice, folder)
    start, end = dice.choice([(0, 0)] * 5 + [(0.25, 0), (0, 1.5), (0.30001, 9)])
    return job._replace(settings=draw_settings(dice, folder) | job.settings, start=start, end=end)


class Interfaces(unittest.TestCase):
    maxDiff = None

    def assert_equal_values(self, found, expected):
        """A long average is summed batch by batch, so it may differ by rounding."""
        self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
        scale = np.nanmax(np.abs(expected), initial=0)
        rounding = 2e-3 if expected.dtype == np.float16 else 1e-4
        np.testing.assert_allclose(found, expected, rtol=0, atol=rounding * scale)

    def assert_same(self, found, expected):
        self.assertEqual(found.error, expected.error)
        if not expected.error:
            self.assertEqual((found.warnings, found.about), (expected.warnings, expected.about))
            self.assert_equal_values(found.values, expected.values)

    def compare(self, job, folder):
        """Returns what they all say."""
        job = job._replace(settings=job.settings | {"backend": "cpu"})
        expected = ask_features(job, folder)
        askers = [ask_c, ask_pipeline]
        if job.path.is_file() and not job.start and not job.end:
            askers.append(ask_batch)
        for ask in askers:
            with self.subTest(ask.__name__, job=job):
                found = ask(job, folder)
                # The sink advises its own property, and a pipeline may meet another fault first.
                if ask is ask_pipeline and expected.error:
                    self.assertTrue(found.error)
                else:
                    self.assert_same(found, expected)
        with self.subTest("from_file", job=job):
            self.compare_python(job, folder, expected)
        return expected

    def compare_python(self, job, folder, expected):
        labelled = ask_python(job, as_xarray=True)
        if expected.error:
            self.assertEqual(labelled.error, expected.error)
            return
        self.assert_same(labelled, expected._replace(about=None))
        with warnings.catch_warnings(action="ignore"):
            loaded = gs.load(folder / "features.npy")
        for each in labelled.values, loaded:
            for name in "incomplete_reason", "warnings":
                each.attrs[name] = neutral(each.attrs.get(name, ""))
        xarray.testing.assert_identical(labelled.values.copy(data=loaded.values), loaded)

        values = expected.values.swapaxes(0, 1)
        if "clip" in expected.about and "clip-frames" not in job.settings:
            values = values.reshape(len(values), -1, values.shape[-1])
        self.assert_same(ask_python(job), Answer(expected.warnings, None, values))

    def test_random_settings_and_awkward_recordings(self):
        answers = []
        for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
            with self.subTest(seed=seed), tempfile.TemporaryDirectory() as name:
                answers.append(self.compare(draw_job(random.Random(seed), Path(name)), Path(name)))
        if ROUNDS >= 20:
            self.assertGreater(sum(not answer.error for answer in answers), ROUNDS // 2)
            self.assertTrue(any(answer.warnings for answer in answers))

    def test_a_retuned_capture_is_labelled_by_its_centre_frequencies(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.exp(2j * np.pi * np.arange(2 * RATE) / 8).astype("<c8").tofile(
                folder / "a.sigmf-data"
            )
            about = {"core:datatype": "cf32_le", "core:sample_rate": RATE}
            captures = [
                {"core:sample_start": i * RATE, "core:frequency": 10 ** (6 + i)} for i in (0, 1)
            ]
            path = folder / "a.sigmf-meta"
            path.write_text(json.dumps({"global": about, "captures": captures}))
            self.compare(Job(path, {"average": 0}, {"input": "iq"}), folder)
            with warnings.catch_warnings(action="error"):
                loaded = gs.load(folder / "features.npy")
        peaks = loaded.center_frequency + loaded.isel(channel=0).idxmax("frequency")
        self.assertEqual(peaks.values.tolist(), [1e6 + RATE / 8, 1e7 + RATE / 8])

    def compare_wav(self, name, channels, settings):
        with tempfile.TemporaryDirectory() as folder:
            write_wav(Path(folder, name), RATE, *channels)
            return self.compare(Job(Path(folder, name), settings), Path(folder))

    def test_rows_follow_the_clock_of_the_name(self):
        x, by_clock = draw_noise(random.Random(1), 30), {"average-time": 10 * 10**9}
        rows = self.compare_wav("20240501_120005.wav", x, by_clock)
        self.assertEqual(rows.values.shape, (4, 1, 513))
        clips = self.compare_wav("20240501_120005.wav", x, by_clock | {"clip-frames": 2})
        self.assert_equal_values(clips.values.reshape(4, 1, 513), rows.values)
        (run,) = clips.about["runs"]
        self.assertEqual((run["start_time"], run["start_utc"]), (-5, "2024-05-01T12:00:00Z"))

    def test_pairs_are_labelled_by_their_channels(self):
        x = draw_noise(random.Random(1), 1, 3)
        for settings, first, second in (
            ({"output": "cross"}, [0, 0, 0, 1, 1, 2], [0, 1, 2, 1, 2, 2]),
            ({"output": "coherence", "average": 9}, [0, 0, 1], [1, 2, 2]),
            ({"output": "coherence", "average": 0, "reference-channel": 2}, [2, 2, 2], [0, 1, 2]),
        ):
            with tempfile.TemporaryDirectory() as name:
                write_wav(Path(name, "a.wav"), RATE, *x)
                self.compare(Job(Path(name, "a.wav"), settings), Path(name))
                loaded = gs.load(Path(name, "features.npy"))
            self.assertEqual(loaded.dims, ("time", "pair", "frequency"))
            self.assertEqual(loaded.first_channel.values.tolist(), first)
            self.assertEqual(loaded.second_channel.values.tolist(), second)

    def test_a_matrix_past_the_memory_limit_is_refused(self):
        """The array's result would take 25 TB."""
        cause = "32896 pairs of channels with 2049 bins.*reference.channel.*max.frequency"
        settings = {"output": "cross", "fft-size": 4096}
        answer = self.compare_wav("a.wav", draw_noise(random.Random(1), 0.6, 256), settings)
        self.assertRegex(answer.error, cause)
        analyzer = gs.Analyzer(RATE, output="cross", fft_size=4096, hop_size=1, average=2)
        x = np.zeros((256, 100_000), np.int8)
        self.assertRaisesRegex(ValueError, cause, analyzer, x, channel_axis=0)
        self.assertRaisesRegex(ValueError, cause, analyzer, x.T, channel_axis=1)
        with self.assertRaisesRegex(ValueError, cause):
            analyzer.stream(channel_axis=0).push(x)

    def test_the_json_holds_the_exact_window(self):
        window = np.random.default_rng(1).uniform(-1, 1, 300)
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, window)
            settings = {"preset": "kaldi", "window-values": file.name}
            answer = self.compare_wav("a.wav", draw_noise(random.Random(1), 1), settings)
        stored = base64.b64decode(answer.about["settings"]["window-values-base64"])
        np.testing.assert_array_equal(np.frombuffer(stored, "<f8"), window)

    def test_a_silent_mix_and_an_empty_result_get_their_warnings(self):
        (x,) = draw_noise(random.Random(1), 1)
        (warning,) = self.compare_wav("a.wav", [x, -x], {"channel-mode": "mix"}).warnings
        self.assertIn("channels cancel", warning)
        (warning,) = self.compare_wav("a.wav", [x[:100]], {}).warnings
        self.assertIn("array is empty", warning)


if __name__ == "__main__":
    Gst.init([])
    unittest.main()
