"""Stored results and folders of them, through spectrogramsrc and load."""

import json
import shutil
import subprocess
import unittest
import warnings

import gpuspectrogram as gs
import numpy as np
from test_files import RELEASE, Files

try:
    import gi
    import xarray

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst
except (ImportError, ValueError):
    raise unittest.SkipTest("needs xarray and PyGObject") from None

Gst.init(None)
SECOND = Gst.SECOND
NOON = np.datetime64("2024-05-01T12:00:00", "ns")
FRAMES = "fft-size=16 hop-size=250"  # four a second
LEVELS = f"fft-size=16 average-time={2 * SECOND}"


class Refused(Exception):
    pass


def play(description, seek=None):
    """Returns the samples that reach the pipeline's end, if it has no sink of its own."""
    has_sink = "spectrogramsink" in description
    pipeline = Gst.parse_launch(
        description + ("" if has_sink else " ! appsink name=end sync=false")
    )
    try:
        if pipeline.set_state(Gst.State.PAUSED) != Gst.StateChangeReturn.FAILURE and seek:
            pipeline.get_state(30 * SECOND)
            flags, at = Gst.SeekFlags.FLUSH | Gst.SeekFlags.ACCURATE, Gst.SeekType.SET
            start, stop = (round(seconds * SECOND) for seconds in seek)
            assert pipeline.seek(1, Gst.Format.TIME, flags, at, start, at, stop)
        samples = []
        if not has_sink:
            end = pipeline.get_by_name("end")
            end.set_property("wait-on-eos", False)
        pipeline.set_state(Gst.State.PLAYING)
        kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR
        message = pipeline.get_bus().timed_pop_filtered(30 * SECOND, kinds)
        if message.type == Gst.MessageType.ERROR:
            raise Refused(message.parse_error()[0].message)
        while not has_sink and (sample := end.emit("try-pull-sample", 0)):
            samples.append(sample)
        return samples
    finally:
        pipeline.set_state(Gst.State.NULL)


def get_meta(buffer, name, field):
    meta = buffer.get_custom_meta(f"GpuSpectrogram{name}Meta")
    return meta and meta.get_structure().get_value(field)


def list_rows(samples):
    """All that a stream tells of each row, however it is cut into buffers."""
    rows = []
    for sample in samples:
        buffer, fields = sample.get_buffer(), sample.get_caps().get_structure(0)
        is_clip = fields.has_name("other/tensors")
        count = 1 if is_clip else buffer.offset_end - buffer.offset
        data, step = buffer.extract_dup(0, buffer.get_size()), buffer.duration // count
        utc = buffer.get_reference_timestamp_meta(None)
        rows += [
            {
                "time": buffer.pts + k * step,
                "duration": step,
                "utc": utc and utc.timestamp + k * step,
                "starts_run": k == 0 and buffer.has_flags(Gst.BufferFlags.DISCONT),
                "audio_time": get_meta(buffer, "Average", "audio-time"),
                "audio_frames": get_meta(buffer, "Padding", "audio-frames"),
                "values": data[k * len(data) // count : (k + 1) * len(data) // count],
                "caps": sorted(fields.to_string().rstrip(";").split(", ")),
            }
            for k in range(count)
        ]
    return rows


def read_rows(path, seek=None):
    return list_rows(play(f'spectrogramsrc location="{path}"', seek))


def edit_json(path, change):
    description = json.loads(path.read_text())
    change(description)
    path.write_text(json.dumps(description))


class Stored(Files):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="error", category=UserWarning))
        self.write_noise("site/20240501_120001.wav", 7100, rate=1000)
        self.write_noise("site/20240501_120020.wav", 5100, rate=1000)
        self.out = self.folder / "out"
        self.out.mkdir()

    def analysis(self, settings):
        return f"recordingsrc location={self.folder}/site ! gpuspectrogram backend=cpu {settings}"

    def store(self, settings, name, sink=""):
        play(f"{self.analysis(settings)} ! spectrogramsink location={self.folder / name} {sink}")
        return self.folder / name

    def split(self, settings=FRAMES, ending="npy"):
        """The names' order is not that of the times."""
        self.store(settings, f"out/%d.{ending}", f"split-time={4 * SECOND} format={ending}")
        for old in list(self.out.iterdir()):
            old.rename(old.with_name(f"{9 - int(old.name[0])}{old.name[1:]}"))
        return self.out

    def batch(self, *settings):
        command = ["gpuspectrogram", "batch", "--quiet", self.folder / "site", self.out]
        subprocess.run([*command, "backend=cpu", *settings], check=True, capture_output=True)
        return self.out

    def assert_refused(self, path, pattern):
        self.assertRaisesRegex((ValueError, OSError), pattern, gs.load, path)
        self.assertRaisesRegex(Refused, pattern, read_rows, path)


class Streams(Stored):
    def test_a_file_and_a_folder_give_the_original_stream(self):
        clips = f"{FRAMES} pad-to-multiple=4000 ! spectrogramclip frames=6 step=4"
        for settings, ending in (
            (FRAMES, "npy"),
            (f"{FRAMES} log=db output-format=float16", "csv"),
            (f"{FRAMES} output=complex", "npy"),
            (LEVELS, "npy"),
            (LEVELS, "csv"),
            (f"{clips} layout=bins-frames", "npy"),
        ):
            with self.subTest(settings, ending=ending):
                shutil.rmtree(self.out)
                self.out.mkdir()
                original = list_rows(play(self.analysis(settings)))
                whole = self.store(settings, f"whole.{ending}", f"format={ending}")
                self.split(settings, ending)
                self.assertGreater(len(list(self.out.iterdir())), 6)
                self.assertEqual(read_rows(whole), original)
                self.assertEqual(read_rows(self.out), original)
                expected = gs.load(whole)
                self.assertTrue(gs.load(self.out).astype(expected.dtype).identical(expected))

    def test_clips_are_cut_as_from_the_audio(self):
        clip = "spectrogramclip frames=7 step=3"
        self.assertEqual(
            list_rows(play(f"spectrogramsrc location={self.split()} ! {clip}")),
            list_rows(play(f"{self.analysis(FRAMES)} ! {clip}")),
        )

    def test_the_sink_writes_every_releases_results_again(self):
        paths = [*RELEASE.parent.glob("0.*/*.npy"), *RELEASE.parent.glob("0.*/*.csv")]
        self.assertGreater(len(paths), 25)
        copy = self.folder / "copy.npy"
        for path in paths:
            with self.subTest(str(path)):
                play(f'spectrogramsrc location="{path}" ! spectrogramsink location={copy}')
                again, original = gs.load(copy), gs.load(path)
                again = again.drop_vars(set(again.coords) - set(original.coords))  # bands' edges
                xarray.testing.assert_allclose(again, original, rtol=1e-14, atol=0)
                newer = {"product_version": gs.__version__}
                self.assertEqual(again.attrs, original.attrs | newer)

    def test_seeks(self):
        for ending in "npy", "csv":
            shutil.rmtree(self.out)
            self.out.mkdir()
            rows = read_rows(self.split(ending=ending))
            for start, stop in (
                (0, 1),
                (2.9, 3.3),
                (3, 20.01),
                (10, 19.5),
                (10, 11),
                (24, 99),
                (50, 60),
            ):
                with self.subTest(ending, start=start):
                    part = [row for row in rows if start <= row["time"] / SECOND < stop]
                    expected = [row | {"starts_run": True} for row in part[:1]] + part[1:]
                    self.assertEqual(read_rows(self.out, (start, stop)), expected)

    def test_a_seek_into_an_interval_keeps_its_date(self):
        first = read_rows(self.split(LEVELS), (1.5, 4))[0]
        self.assertEqual((first["time"], first["duration"]), (1.5 * SECOND, 1.5 * SECOND))
        self.assertEqual(first["utc"], NOON.astype(int) + 2 * SECOND)

    def test_joined_intervals_are_the_same_rows(self):
        source = f"spectrogramsrc location={self.store(LEVELS, 'a.npy')} join-intervals=true"
        for seek in None, (1.5, 22):
            samples, rows = play(source, seek), read_rows(self.folder / "a.npy", seek)
            self.assertEqual(list_rows(samples), rows)
            self.assertLess(len(samples), len(rows))

    def test_csv_gives_back_every_bit(self):
        for settings in "input-gain=1e-9", "input-gain=1e4", "log=db", "input-gain=0 log=ln":
            array = gs.load(self.store(f"fft-size=256 hop-size=50 {settings}", "a.npy"))
            text = gs.load(
                self.store(f"fft-size=256 hop-size=50 {settings}", "a.csv", "format=csv")
            )
            self.assertEqual(text.values.tobytes(), array.values.tobytes())

    def test_a_later_file_plays_at_once(self):
        sample = play(f"spectrogramsrc location={self.split()}/8.npy")[0]
        segment, time = sample.get_segment(), sample.get_buffer().pts
        self.assertEqual(segment.to_stream_time(Gst.Format.TIME, time), 3 * SECOND)
        self.assertEqual(segment.to_running_time(Gst.Format.TIME, time), 0)

    def test_inputs_that_each_start_at_zero_follow_one_another(self):
        source = "audiotestsrc num-buffers=1 samplesperbuffer=1000 ! audio/x-raw,rate=1000 ! c."
        sink = f"spectrogramsink location={self.out}/%d.npy split=true"
        play(f"concat name=c ! gpuspectrogram backend=cpu {FRAMES} ! {sink} {source} {source}")
        rows = read_rows(self.out)
        self.assertEqual([row["time"] / SECOND for row in rows], list(np.arange(8) / 4))
        self.assertEqual([i for i, row in enumerate(rows) if row["starts_run"]], [0, 4])

    def test_settings_that_change_within_a_file_change_the_caps(self):
        path = self.store(FRAMES, "a.npy")

        def change(about):
            about["runs"][1] |= {name: about[name] for name in ("unit", "frame_period")}
            about["runs"][1]["settings"] = about["settings"] | {"window": "hamming"}

        edit_json(path.with_suffix(".json"), change)
        changed = ["window=(string)hamming" in row["caps"] for row in read_rows(path)]
        self.assertEqual(changed, [False] * 29 + [True] * 21)

    def test_caps_that_cannot_be_met_are_explained(self):
        with self.assertRaisesRegex(Refused, "takes bins=80, but gets 9. A stored result"):
            play(f"spectrogramsrc location={self.split()} ! audio/x-spectrogram,bins=80")

    def test_a_view_refuses_clips_by_name(self):
        caps = "audio/x-spectrogram"
        with self.assertRaisesRegex(Refused, "ast-clip.npy holds clips"):
            play(f"spectrogramsrc location={RELEASE}/ast-clip.npy ! {caps}")


class Folders(Stored):
    def test_other_files_are_passed_over(self):
        expected = gs.load(self.split())
        np.save(self.out / "filterbank.npy", np.ones((3, 9), "float32"))
        (self.out / "calibration.csv").write_text("10,-170\n")
        (self.out / "notes.json").write_text("{}")
        shutil.copy(self.out / "9.npy", self.out / ".9.npy.gpuspectrogram-draft")
        shutil.copy(self.out / "9.json", self.out / "left-by-a-kill.json")
        (self.out / "full-disk.npy").touch()
        (self.out / "later").mkdir()
        for name in "5.npy", "5.json":
            (self.out / name).rename(self.out / "later" / name)
        xarray.testing.assert_identical(gs.load(self.out), expected)

    def test_a_missing_file_is_a_gap(self):
        rows = read_rows(self.split())
        (self.out / "8.npy").unlink()
        kept = [row for row in rows if not 3 <= row["time"] / SECOND < 7]
        kept[12]["starts_run"] = True
        self.assertEqual(read_rows(self.out), kept)

    def test_results_of_a_batch_are_placed_by_their_dates(self):
        whole = self.store(FRAMES, "whole.npy")
        self.assertEqual(read_rows(self.batch(*FRAMES.split())), read_rows(whole))
        xarray.testing.assert_identical(gs.load(self.out), gs.load(whole))

    def test_batches_of_the_last_release(self):
        for folder in (RELEASE.parent / "0.2.0/batch").iterdir():
            with self.subTest(folder.name):
                parts = [gs.load(path) for path in sorted(folder.glob("*.npy"))]
                joined = gs.load(folder)
                np.testing.assert_array_equal(joined, np.concatenate(parts))
                np.testing.assert_array_equal(joined.time, np.concatenate([p.time for p in parts]))
                self.assertEqual(len(read_rows(folder)), len(joined))

    def test_recordings_that_meet_in_an_interval_each_keep_their_row(self):
        self.write_noise("site/20240501_120025.wav", 3000, rate=1000)
        levels = gs.load(self.batch(*LEVELS.split()))
        seconds = (levels.time.values - NOON) / np.timedelta64(1, "s")
        self.assertEqual(seconds.tolist(), [0, 2, 4, 6, 8, 20, 22, 24, 24, 26])
        np.testing.assert_array_equal(levels.elapsed, seconds - 1)
        self.assertAlmostEqual(float(levels.audio_seconds.sum()), 15.2)

    def test_two_rows_of_an_interval_in_one_file_delay_no_later_row(self):
        self.write_noise("site/20240501_120025.wav", 3000, rate=1000)
        folder, one = self.batch(*LEVELS.split()), self.folder / "one.npy"
        play(f"spectrogramsrc location={folder} ! spectrogramsink location={one}")
        self.assertEqual(read_rows(one), read_rows(folder))

    def test_a_small_overlap_delays_only_the_next_file(self):
        self.write_noise("site/20240501_120007.wav", 5100, rate=1000)
        frames = gs.load(self.batch(*FRAMES.split()))
        self.assertEqual(frames.elapsed[[28, 29, 50]].values.tolist(), [7, 7.25, 19])
        self.assertEqual(frames.time[29], NOON + 7 * SECOND)

    def test_a_clock_that_was_set_back_at_a_split(self):
        rows = read_rows(self.split())

        def set_back(about):
            del about["runs"][0]["start_utc"]
            about["runs"][0]["start_utc_ns"] -= 3 * SECOND

        for number in 7, 6, 5:
            edit_json(self.out / f"{number}.json", set_back)
        for row in rows[28:]:
            row["utc"] -= 3 * SECOND
        self.assertEqual(read_rows(self.out), rows)

    def test_a_retune_between_files(self):
        def retune(about):
            about["settings"]["center-frequency"] = 100

        edit_json(self.split() / "8.json", retune)
        tunings = gs.load(self.out).center_frequency.values.tolist()
        self.assertEqual(tunings, [0] * 12 + [100] * 16 + [0] * 22)

    def test_an_earlier_release_belongs_with_a_later_one(self):
        expected = gs.load(self.split())
        lacking = "weighting", "average-align", "input-rate", "calibration", "power-floor"
        edit_json(self.out / "8.json", lambda about: [about["settings"].pop(k) for k in lacking])
        xarray.testing.assert_identical(gs.load(self.out), expected)

    def test_results_that_do_not_belong_together(self):
        self.assert_refused(self.out, "out is a folder with no result")
        self.store(FRAMES, "out/a.npy")
        self.store(f"{FRAMES} window=hamming", "out/b.npy")
        self.assert_refused(self.out, "a.npy and .*b.npy .* window=hann and window=hamming")
        self.store(f"{FRAMES} channel-mode=mix", "out/b.npy")
        self.assert_refused(self.out, "channel-mode=separate and channel-mode=mix")
        self.store(FRAMES, "out/b.npy")
        self.assert_refused(self.out, "a.npy and .*b.npy cover the same time")

        def undate(about):
            for run in about["runs"]:
                del run["start_utc"], run["start_utc_ns"]

        edit_json(self.out / "a.json", undate)
        self.assert_refused(self.out, "only one of them has dates")
        edit_json(self.out / "b.json", undate)
        self.assert_refused(self.out, "have no dates")

    def test_a_copy_of_one_row_is_no_neighbour(self):
        for settings in "average=0", LEVELS:
            with self.subTest(settings):
                shutil.rmtree(self.out)
                self.out.mkdir()
                self.store(settings, "out/%d.npy", f"split-time={2 * SECOND}")
                self.assertEqual(len(gs.load(self.out)), len(list(self.out.glob("*.npy"))))
                for ending in "npy", "json":
                    shutil.copy(self.out / f"0.{ending}", self.out / f"copy.{ending}")
                self.assert_refused(self.out, "cover the same time")

    def test_a_lazy_result_reads_only_what_is_picked(self):
        whole = gs.load(self.split())
        lazy = gs.load(self.out, memory_map=True)
        for key in (
            {"time": 13},
            {"time": -1, "channel": 1, "frequency": 2},
            {"time": slice(40, 3, -7), "frequency": [5, 1]},
            {"time": [49, 0, 0, 20], "channel": 0},
            {"time": slice(0, 0)},
            {"time": xarray.DataArray([30, 2]), "frequency": xarray.DataArray([1, 7])},
        ):
            xarray.testing.assert_identical(lazy.isel(key).copy().load(), whole.isel(key))
        (self.out / "8.npy").unlink()
        xarray.testing.assert_identical(lazy[30:].load(), whole[30:])
        self.assertRaisesRegex(FileNotFoundError, "8.npy", lazy.load)


class Damage(Stored):
    def test_a_growing_file_gives_its_whole_rows(self):
        for ending, cut in ("npy", 5), ("csv", 200):
            path = self.store(FRAMES, f"out/a.{ending}", f"format={ending}")
            whole = gs.load(path)
            path.write_bytes(path.read_bytes()[:-cut])
            self.assert_refused(path, f"a.{ending} (is cut short|lacks lines)")
            described = next(self.out.glob("*.json"))
            edit_json(described, lambda about: about.update(complete=False))
            for location in path, self.out:
                with self.assertWarnsRegex(UserWarning, "is not complete"):
                    np.testing.assert_array_equal(gs.load(location, memory_map=True), whole[:-1])
            copy = self.folder / "copy.npy"
            play(f"spectrogramsrc location={self.out} ! spectrogramsink location={copy}")
            with self.assertWarnsRegex(UserWarning, f"a.{ending}: It is still growing"):
                xarray.testing.assert_equal(gs.load(copy), whole[:-1])
            path.unlink()
            described.unlink()

    def test_a_file_is_read_while_it_is_written(self):
        writer = Gst.parse_launch(
            "audiotestsrc is-live=true wave=white-noise samplesperbuffer=8 ! audio/x-raw,rate=8000"
            " ! gpuspectrogram backend=cpu fft-size=16 hop-size=8 max-latency=0"
            f" ! spectrogramsink location={self.out}/%d.npy split-time={SECOND // 20}"
        )
        self.addCleanup(writer.set_state, Gst.State.NULL)
        writer.set_state(Gst.State.PLAYING)
        seen = []
        with warnings.catch_warnings(action="ignore"):
            while not seen or len(seen[-1]) < 300:
                seen.append(gs.load(self.out).values)
            writer.set_state(Gst.State.NULL)
            whole = gs.load(self.out).values
        for values in seen:
            self.assertEqual(values.tobytes(), whole[: len(values)].tobytes())

    def test_foreign_and_damaged_files_are_named(self):
        array, described = self.split() / "8.npy", self.out / "8.json"
        values, text = array.read_bytes(), described.read_text()
        for path, contents, pattern in (
            (array, b"RIFF" + values, "8.npy is not a result"),
            (array, values.replace(b"<f4", b"<f8"), "8.npy is not a result"),
            (array, values.replace(b"2, 9)", b"9, 2)"), "8.npy has another shape"),
            (array, b"", "8.npy is cut short"),
            (described, text[:900], "8.json is not valid JSON"),
            (described, "", "8.json is not valid JSON"),
            (described, "[]", "8.json was not written by gpuspectrogram"),
            (described, text.replace('version": 1', 'version": 2'), "8.json is of a newer"),
            (described, text.replace('"first_frame": 0', '"first_frame": 3'), '"first_frame"'),
            (described, text.replace("T12:00", "T13:00"), '8.json is damaged: "start_utc_ns"'),
            (described, text.replace('"hop-size": 250', '"hop-size": 9'), '"frame_period"'),
        ):
            with self.subTest(pattern):
                path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
                self.assert_refused(array, pattern)
                self.assert_refused(self.out, pattern)
                array.write_bytes(values)
                described.write_text(text)
        described.unlink()
        self.assert_refused(self.out, "8.npy has no 8.json beside it")

    def test_the_unit_reference_is_kept(self):
        reference = '1 µPa, "%s"; =x'
        found = gs.from_file(self.folder / "site", as_xarray=True, unit_reference=reference)
        self.assertEqual(found.attrs["unit_reference"], reference)
        self.assertEqual(gs.Analyzer(8000, unit_reference="1 g").settings["unit_reference"], "1 g")
        stored = self.store(f'{FRAMES} unit-reference="1 µPa"', "a.npy")
        self.assertEqual(gs.load(stored).attrs["unit_reference"], "1 µPa")
        self.assertNotIn("unit_reference", gs.load(self.store(FRAMES, "b.npy")).attrs)

    def test_json_that_was_saved_again(self):
        path = self.store(LEVELS, "a.npy")
        expected, rows = gs.load(path), read_rows(path)
        text = path.with_suffix(".json").read_text()
        as_floats = json.loads(text, parse_int=float)
        as_integers = json.loads(
            text, parse_float=lambda t: int(t[:-2]) if t[-2:] == ".0" else float(t)
        )
        for saved in (
            text.replace("\n", "\r\n").encode("utf-8-sig"),
            text.encode("utf-16"),
            json.dumps(as_floats, sort_keys=True, indent=2).encode(),
            json.dumps(as_integers, separators=",:").encode(),
        ):
            path.with_suffix(".json").write_bytes(saved)
            xarray.testing.assert_identical(gs.load(path), expected)
            self.assertEqual(read_rows(path), rows)

    def test_csv_that_was_saved_again(self):
        path = self.store(FRAMES, "a.csv", "format=csv")
        expected, lines = gs.load(path), path.read_text().splitlines()
        for text in (
            "\ufeff" + "\r\n".join(lines),
            "\n\n".join(lines) + "\n,,,\n",
            "\r".join(lines).replace(",", "\t"),
            "\n".join(lines).replace(",", ";").replace(".", ","),
            "\n".join('"' + line.replace(",", '", "') + '"' for line in lines),
        ):
            path.write_text(text)
            xarray.testing.assert_identical(gs.load(path), expected)
        path.write_text("\n".join(lines[:3] + lines[5:]))
        self.assert_refused(path, "a.csv has another time or channel in line 4")
        path.write_text("\n".join([*lines[:6], lines[6] + "x", *lines[7:]]))
        self.assert_refused(path, "a.csv is damaged: line 7")
        path.write_text("\n".join(["Site 3", *lines]))
        self.assert_refused(path, "a.csv .* starts .* the columns utc,time")


if __name__ == "__main__":
    unittest.main()
