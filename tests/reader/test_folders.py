"""Start times, and folders as deployments."""

import itertools
import random
import re
import struct
import unittest
from datetime import datetime, timezone

from recordings import F32, Case, noise, np
from wav_files import chunk, wav

SECOND = 10**9
RATE = 1000


def utc(text):
    return round(datetime.fromisoformat(text + "+00:00").timestamp() * 1000) * 10**6


def guano(time):
    return chunk(b"guan", f"GUANO|Version: 1.0\r\nMake: Any\r\nTimestamp: {time}\r\n".encode())


def comment(zone, more=""):
    return f"Recorded at 21:00:00 24/02/2021 ({zone}) by AudioMoth 24A04F085FDF2793 at 4.2V.{more}"


def audiomoth(zone, more=""):
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment(zone, more).encode() + bytes(9)))


def wamd(time, expansion=1, serial="S4A01"):
    fields = {0: b"\1\0", 2: serial.encode(), 5: time.encode(), 15: struct.pack("<H", expansion)}
    return chunk(b"wamd", b"".join(struct.pack("<HI", n, len(v)) + v for n, v in fields.items()))


def bext(text, since_midnight=0):
    return chunk(b"bext", bytes(320) + text + struct.pack("<Q", since_midnight) + bytes(256))


class Times(Case):
    def start_of(self, name, before=b"", after=b"", **request):
        answer = self.read(self.write(name, wav(noise(9), RATE, before, after)), **request)
        self.assert_whole(answer)
        return answer.runs[0].get("utc")

    def test_metadata_comes_before_the_name_and_a_zone_before_the_offset(self):
        for metadata, expected in [
            (guano("2012-03-29T03:58:01+04:00"), "2012-03-28T23:58:01"),
            (guano("2012-03-29T03:58:01.25Z"), "2012-03-29T03:58:01.250"),
            (guano("2012-03-29 03:58:01-5:00"), "2012-03-29T08:58:01"),
            (guano("2012-03-29T03:58:01"), "2012-03-29T01:58:01"),
            (guano("never"), "1999-01-01T10:00:00"),
            (audiomoth("UTC"), "2021-02-24T21:00:00"),
            (audiomoth("UTC+1"), "2021-02-24T20:00:00"),
            (audiomoth("UTC-3:30"), "2021-02-25T00:30:00"),
            (audiomoth("UTC") + guano("2021-02-24T21:00:00"), "2021-02-24T21:00:00"),
            (bext(b"2020-05-0607:08:09"), "2020-05-06T05:08:09"),
            (bext(b"2020:05:0607.08.09", 25689 * RATE + 500), "2020-05-06T05:08:09.500"),
            (bext(b"2020-05-0607:08:09", 3600 * RATE), "2020-05-06T05:08:09"),
            (wamd("2016-05-06 17:53:04+10:00"), "2016-05-06T07:53:04"),
            (wamd("2016-05-06 17:53:04.250"), "2016-05-06T15:53:04.250"),
            (bext(bytes(18)), "1999-01-01T10:00:00"),
        ]:
            for place in ("before", "after"):
                with self.subTest(expected, place=place):
                    start = self.start_of("19990101_120000.wav", utc_offset=2, **{place: metadata})
                    self.assertEqual(start, utc(expected))

    def test_names(self):
        for name, time_format, expected in [
            ("MARS_20220902_235900.wav", None, "2022-09-02T23:59:00"),
            ("site4-20220902T235900Z.wav", None, "2022-09-02T23:59:00"),
            ("67416073.230115120000.wav", None, "2023-01-15T12:00:00"),
            ("20221302_235900.wav", None, None),
            ("123230115120000.wav", None, None),
            ("20220902_235900/take.wav", None, None),
            ("a 02-Sep-2022 23h59.wav", "%d-%b-%Y %Hh%M", "2022-09-02T23:59:00"),
            ("2024.060_010203.75.wav", "%Y.%j_%H%M%S.%f", "2024-02-29T01:02:03.750"),
            ("2022-09-02 9.05\u202fPM.wav", "%Y-%m-%d %I.%M %p", "2022-09-02T21:05:00"),
            ("2022-09-02 AM 12.05.wav", "%Y-%m-%d %p %I.%M", "2022-09-02T00:05:00"),
            ("2022-09-02 11.59 pm.wav", "%Y-%m-%d %H.%M", "2022-09-02T23:59:00"),
            ("20220902_120000_AM.wav", "%Y%m%d_%H%M%S", "2022-09-02T12:00:00"),
            ("20220902_120000_AM.wav", "%Y%m%d_%I%M%S", "2022-09-02T00:00:00"),
            ("Recording 2022-09-02 at 10.15.30\u202fPM.wav", None, "2022-09-02T22:15:30"),
            ("2022-09-02 at 9.15.30 p.m..wav", None, "2022-09-02T21:15:30"),
            ("2022-09-02 9.15 PM +0200.wav", None, "2022-09-02T19:15:00"),
            ("2022-09-02_12-15-30_AM.wav", None, "2022-09-02T00:15:30"),
            ("20220902_101530PM.wav", None, "2022-09-02T22:15:30"),
            ("20220902_101530_PM01.wav", None, "2022-09-02T10:15:30"),
            ("20220902_130000_AM.wav", None, "2022-09-02T13:00:00"),
            ("2022-09-02 9.15.30.wav", None, None),
            ("x1662163140.wav", "%s", "2022-09-02T23:59:00"),
            ("02September2022_235900.wav", None, "2022-09-02T23:59:00"),
            ("2022-Sept-02 23.59.00.wav", None, "2022-09-02T23:59:00"),
            ("02Separate2022_235900.wav", None, None),
            ("2022-9-2 9.5.wav", "%Y-%m-%d %H.%M", "2022-09-02T09:05:00"),
            ("631298C4.WAV", "%X", "2022-09-02T23:59:00"),
            ("20220902/2359+0130.wav", "%Y%m%d/%H%M%z", "2022-09-02T22:29:00"),
        ]:
            with self.subTest(name):
                self.assertEqual(
                    self.start_of(name, time_format=time_format), expected and utc(expected)
                )

    def test_the_usual_ways_to_write_a_time(self):
        for name in [
            "20240501120000",
            "20240501-120000",
            "S3_0+1_20240501$120000",
            "2024-05-01_12-00-00",
            "2024_05_01_12_00_00",
            "2024-05-01-12-00-00",
            "2024.05.01.12.00.00",
            "2024-05-01T12:00:00",
            "2024-05-01_120000",
            "2024-05-01_12h00m00s",
            "2024-05-01_12-00",
            "20240501T1200",
            "240501120000",
            "01May2024_120000",
            "01 MAY 2024 12.00.00",
            "2024-May-01_12-00-00",
            "2024-05-01/12-00-00",
            "2024/05/01/12h00m00s",
            "20240501_120000_01",
            "20240501_120000-01",
            "20240501_120000-0001",
            "20240501T120000-01",
            "20240501_120000-1300",
            "20240501_120000-0230_Hz",
            "20240501_120000+0115",
            "20240501_120000-1000 Hz",
            "20240501_120000+10.1213-075.0015",
            "20240501_120000_433.92MHz",
            "20240501_120000.433.92MHz",
            "20240501_120000_250 kHz",
            "2024-05-01 12.00.00 PM",
            "20240501_120000_250k",
            "20240501_120000_130000",
            "20240501_120000Zoo",
            "20240501_120000_ESTUARY",
            "20240501_120000_WEST",
            "20240501_120000+1",
            "20240501_120000-2000",
            "20240501_120000.20240502",
            "Take 2024-05-01 at 12.00.00",
        ]:
            with self.subTest(name):
                start = self.start_of(name + ".wav", utc_offset=2)
                self.assertEqual(start, utc("2024-05-01T10:00:00"))

    def test_a_names_zone_and_fraction(self):
        for name, fraction in [
            ("20240501T220000+1000_REC", ""),
            ("20240501_173000+05:30", ""),
            ("20240501T070000-0500", ""),
            ("20240501_070000-05:00", ""),
            ("SwiftOne_20240501_080000_-0400", ""),
            ("20240501_220000_+1000", ""),
            ("20240501_080000(-0400)", ""),
            ("2024-05-01 14.00.00 +0200", ""),
            ("20240501_130000(UTC+1)", ""),
            ("2024-05-01T17-30-00+05-30", ""),
            ("2024-05-01T17_45_00+05_45", ""),
            ("20240501T130000+01_30", ""),
            ("20240501T120000Z.1", ""),
            ("20240501_120000Z", ""),
            ("20240501_120000_UTC", ""),
            ("20240501_130000UTC+1", ""),
            ("2024-05-01_14-00-00_CEST", ""),
            ("2024-05-01 21.30.00 (ACST)", ""),
            ("20240501_140000_840", ".840"),
            ("20240501140000123", ".123"),
            ("20240501T120000123000Z", ".123"),
            ("2024-05-01T12-00-00-840Z", ".840"),
            ("20240501T220000.25+1000", ".250"),
        ]:
            with self.subTest(name):
                start = self.start_of(name + ".wav", utc_offset=2)
                self.assertEqual(start, utc("2024-05-01T12:00:00" + fraction))

    def test_numbers_are_no_times(self):
        for name in [
            "2002-101210-0001",
            "1272_121212_000012_000001",
            "20240501_0001",
            "240501_0113",
            "20240501_1200",
            "202405010002",
            "29990501120000",
            "000000000101",
            "1714564800123",
            "1714564800",
            "66322EC0",
            "20240501_145500000",
            "2024-05-01/101415",
            "2024-05-01/03-01-06-17",
            "03-01-06-01-02-01-12",
            "2024-05-01_12-00-75",
        ]:
            with self.subTest(name):
                self.assertIsNone(self.start_of(name + ".wav"))
        self.assertIsNone(self.start_of("20240501_120000.wav", time_format="none"))

    def test_the_order_of_the_sources(self):
        moth, named = audiomoth("UTC-5"), {"time_format": "%Y%m%d_%H%M%S"}
        for name, metadata, request, expected in [
            ("20210224_210100", moth, named, "2021-02-25T02:01:00"),
            ("20210224_210100", moth, named | {"utc_offset": 1}, "2021-02-24T20:01:00"),
            ("20210225_020000", moth, named, "2021-02-25T02:00:00"),
            ("20230101_120000", moth, named, "2023-01-01T12:00:00"),
            ("20230101_120000Z", moth, {}, "2021-02-25T02:00:00"),
            ("20210225_020000", moth, {}, "2021-02-25T02:00:00"),
            ("20210224_210000_840", moth, {}, "2021-02-25T02:00:00.840"),
            ("20230101_120000+01", guano("2020-01-01T00:00:00"), {}, "2023-01-01T11:00:00"),
            ("20230101_120000+01", guano("2023-01-01T12:00:00.5"), {}, "2023-01-01T11:00:00.5"),
            ("X_240501_120000", moth, {}, "2021-02-25T02:00:00"),
        ]:
            with self.subTest(name, **request):
                self.assertEqual(self.start_of(name + ".wav", metadata, **request), utc(expected))

    def test_a_start_that_is_in_doubt_is_told(self):
        moth = audiomoth("UTC")
        for name, metadata, request, warning, expected in [
            ("201105011200", b"", {}, "more than one way", None),
            ("X_240501_120000", b"", {}, '"%y%m%d_%H%M%S"', None),
            ("01-05-2024_12-00-00", b"", {}, '"%d-%m-%Y_%H-%M-%S"', None),
            ("20240501_120000_AM", b"", {}, '"%Y%m%d_%I%M%S"', None),
            ("20240501_070000-0500", b"", {}, "taken for a zone", "2024-05-01T12:00:00"),
            ("2024_05_01_05_00_00_PDT", b"", {}, "taken for a zone", "2024-05-01T12:00:00"),
            ("20240501_120000_CST", b"", {}, "may have a zone", "2024-05-01T12:00:00"),
            ("240501_220000.250+1000", b"", {}, '"%y%m%d_%H%M%S.%f%z"', None),
            ("20240501T120000-01", b"", {}, "may have a zone", "2024-05-01T12:00:00"),
            ("20240501_120000_+12", b"", {}, "may have a zone", "2024-05-01T12:00:00"),
            ("20240501_120000 UTC+5.5", b"", {}, "may have a zone", "2024-05-01T12:00:00"),
            ("20210224_210100", moth, {}, "60 s later", "2021-02-24T21:00:00"),
            ("take", moth, {"time_format": "%Y"}, "does not fit", "2021-02-24T21:00:00"),
            ("2022092_0905", b"", {"time_format": "%Y%m%d_%H%M"}, "does not fit", None),
            ("19700101_000100", b"", {}, "dated 1970", "1970-01-01T00:01:00"),
            ("19700101_000100", b"", {"utc_offset": 1}, "dated 1970", None),
        ]:
            with self.subTest(name, **request):
                path = self.write(name + ".wav", wav(noise(9), RATE, metadata))
                answer = self.read(path, **request)
                self.assert_whole(answer, warning)
                self.assertEqual(answer.runs[0].get("utc"), expected and utc(expected))

    def test_a_bad_format_is_refused(self):
        self.assertIn('has "%Q"', self.read("a.wav", time_format="%Y%Q").error)
        self.assertIn("needs a year", self.read("a.wav", time_format="%H%M").error)


class Folders(Case):
    def make(self, files):
        """`files` gives each name's seconds, or its bytes. Returns the folder and the samples."""
        folder = self.id().rpartition(".")[2] + str(len(list(self.folder.iterdir())))
        samples = []
        for name, content in files.items():
            data = content
            if not isinstance(content, bytes):
                samples.append(noise(round(content * RATE), seed=len(samples)))
                data = wav(samples[-1], RATE)
            self.write(f"{folder}/{name}", data)
        return folder, samples

    def assert_runs(self, answer, *runs):
        """Each run is its position and length in seconds, and its UTC."""
        self.assertIsNone(answer.error)
        found = [
            (run["position"] / RATE, run["count"] / RATE, run.get("utc")) for run in answer.runs
        ]
        self.assertEqual(found, [(at, length, time and utc(time)) for at, length, time in runs])

    def test_files_are_ordered_by_time_and_a_gap_keeps_its_length(self):
        folder, samples = self.make(
            {
                "z_20231231_235950.wav": 10.4,
                "day2/b_20240101_000000.WAV": 5,
                "a_20240101_000100.wav": 2,
                "notes.txt": b"Notes",
                "._a_20240101_000100.wav": b"A Mac's own file",
            }
        )
        (self.folder / folder / "day2/loop").symlink_to("..")
        answer = self.read(folder, measure=True)
        self.assert_runs(answer, (0, 15.4, "2023-12-31T23:59:50"), (70, 2, "2024-01-01T00:01:00"))
        self.assertEqual((answer.warnings, answer.length), ([], 72 * RATE))
        self.assert_same(answer.samples, np.concatenate(samples))

        answer = self.read(folder, spans=[[71000, 50], [10000, 1000], [30000, 10], [99000, 1]])
        self.assert_runs(
            answer,
            (71, 0.05, "2024-01-01T00:01:01"),
            (10, 1, "2024-01-01T00:00:00"),
            (70, 0.01, "2024-01-01T00:01:00"),
        )
        first, second, third = samples
        parts = [third[1000:1050], first[10000:], second[:600], third[:10]]
        self.assert_same(answer.samples, np.concatenate(parts))

    def test_utc_follows_a_drifting_clock_within_a_run(self):
        folder, _ = self.make({f"20240101_0000{10 * i:02}.wav": 9.6 for i in range(5)})
        answer = self.read(folder)
        self.assert_runs(
            answer, (0, 28.8, "2024-01-01T00:00:00"), (28.8, 19.2, "2024-01-01T00:00:30")
        )
        self.assertFalse(answer.runs[1]["starts_run"])

    def test_bad_files_are_reported_and_leave_gaps(self):
        folder, _ = self.make(
            {
                "20240101_000000.wav": 5,
                "20240101_000005.wav": b"",
                "20240101_000010.wav": wav(noise(5 * RATE), RATE)[: 44 + 4 * RATE],
                "20240101_000015.wav": 5,
                "test.wav": 1,
            }
        )
        answer = self.read(folder)
        self.assert_runs(
            answer,
            (0, 5, "2024-01-01T00:00:00"),
            (10, 2, "2024-01-01T00:00:10"),
            (15, 5, "2024-01-01T00:00:15"),
        )
        causes = ["000005.wav is empty", "test.wav has no start time", "000010.wav is cut short"]
        self.assertEqual(len(answer.warnings), len(causes))
        for cause, warning in zip(causes, answer.warnings, strict=True):
            self.assertIn(cause, warning)
        self.assertRegex(answer.shortfall, "000005.wav is empty.* 2 more")

    def test_time_that_two_files_share_is_read_once(self):
        folder, (first, _, third, last) = self.make(
            {
                "20240101_000000.wav": 10,
                "20240101_000002.wav": 3,
                "20240101_000007.wav": 5,
                "20240101_000012.wav": 1,
            }
        )
        answer = self.read(folder)
        self.assert_runs(answer, (0, 13, "2024-01-01T00:00:00"))
        self.assert_same(answer.samples, np.concatenate([first, third[3 * RATE :], last]))
        self.assertRegex(answer.shortfall, "000002.wav overlaps .*000000.wav, so its first 3.000 s")
        self.assertRegex(answer.warnings[1], "000007.wav overlaps .*000000.wav")

    def test_pieces_that_inherited_one_start_go_by_their_names(self):
        piece = wav(noise(RATE), RATE, audiomoth("UTC-5"))
        for first, time_format in itertools.product((0, 1), (None, "%Y%m%d_%H%M%S")):
            folder, _ = self.make({f"20210224_210{n}00.wav": piece for n in range(first, 3)})
            answer = self.read(folder, time_format=time_format)
            runs = ((60 * (n - first), 1, f"2021-02-25T02:0{n}:00") for n in range(first, 3))
            self.assert_runs(answer, *runs)
            self.assertEqual(answer.warnings, [])

    def test_a_zone_that_changes_from_file_to_file_is_another_number(self):
        for endings, hours in [
            (["090000-1000", "100000-1100", "110000-1200", "120000-1300"], [9, 10, 11, 12]),
            (["090000-01", "100000-02", "110000-03"], [9, 10, 11]),
            (["090000+01", "100000+02", "110000+03"], [9, 10, 11]),
            (["090000-0099", "100000-0100", "110000-0101"], [9, 10, 11]),
            (["090000+0100", "110000+0200", "130000+0300"], [8, 9, 10]),
            (["000000-0500", "010000-0500", "030000-0400"], [5, 6, 7]),
            (["000000_-0400", "010000_-0400", "010000_-0500", "020000_-0500"], [4, 5, 6, 7]),
        ]:
            with self.subTest(endings):
                answer = self.read(self.make({f"20240501_{end}.wav": 1 for end in endings})[0])
                runs = ((3600 * (n - hours[0]), 1, f"2024-05-01T{n:02}:00:00") for n in hours)
                self.assert_runs(answer, *runs)
                self.assertEqual(answer.warnings, [])
        daily, _ = self.make({f"2024050{day}_090000-1000.wav": 1 for day in (1, 2)})
        self.assertIn("taken for a zone", self.read(daily).warnings[0])

    def test_a_zones_abbreviation_follows_the_change_of_the_clocks(self):
        names = ["20241103_010000_PDT", "20241103_013000_PDT", "20241103_010000_PST"]
        folder, _ = self.make({name + ".wav": 1 for name in names})
        runs = [(60 * n, 1, f"2024-11-03T{8 + n // 60:02}:{n % 60:02}:00") for n in (0, 30, 60)]
        answer = self.read(folder)
        self.assert_runs(answer, *runs)
        self.assertRegex(answer.warnings[0], 'taken for a zone.*"%Y%m%d_%H%M%S_%z"')
        answer = self.read(folder, time_format="%Y%m%d_%H%M%S_%z")
        self.assert_runs(answer, *runs)
        self.assertEqual(answer.warnings, [])

    def test_a_counter_is_no_fraction(self):
        for ending, start in ("_{:03}", "00"), (".{}", "00"), ("_192", "00.192"):
            names = (f"20240501_1200{int(10.4 * n):02}{ending.format(n + 1)}.wav" for n in range(5))
            answer = self.read(self.make(dict.fromkeys(names, 10.4))[0])
            self.assert_runs(answer, (0, 52, "2024-05-01T12:00:" + start))

    def assert_starts(self, names, seconds, starts, **request):
        """Each file is a run, and `starts` are the seconds after noon on 1 May 2024."""
        folder, _ = self.make({name + ".wav": seconds for name in names})
        answer = self.read(folder, keep=False, **request)
        self.assertEqual((answer.error, answer.warnings), (None, []))
        found = [(run.get("utc", 0) - utc("2024-05-01T12:00:00")) / SECOND for run in answer.runs]
        self.assertEqual(found, starts)

    def test_a_fraction_that_wavers_or_drifts_is_no_counter(self):
        for point, fractions in [
            (".", [500, 501, 501, 500, 501, 500]),
            ("_", [500, 501, 501, 500, 501, 500]),
            (".", [500, 501, 502]),
            (".", [0, 1, 0, 1]),
        ]:
            with self.subTest(fractions, point=point):
                names = [f"a_20240501_120{n}00{point}{ms:03}" for n, ms in enumerate(fractions)]
                starts = [(60000 * n + ms) / 1000 for n, ms in enumerate(fractions)]
                self.assert_starts(names, 2, starts)
        for point, counts in ("_", [1, 2, 1, 2]), ("_", [500, 501, 502]), (".", [1, 2, 3]):
            with self.subTest(counts, point=point):
                names = [f"a_20240501_120{n}00{point}{ms:03}" for n, ms in enumerate(counts)]
                self.assert_starts(names, 2, [60 * n for n in range(len(counts))])

    def test_neighbours_that_share_a_fraction_keep_their_gap(self):
        for times, request in [
            (["00.100", "12.824", "24.824"], {}),
            (["00_100", "12_100", "24_824"], {}),
            (["00.000", "12.000", "24.824"], {}),
            (["00.824", "12.824"], {}),
            (["00_824", "12_824", "24_824"], {}),
            (["00.000", "12.000"], {}),
            (["00.000", "12.000"], {"time_format": "%Y%m%d_%H%M%S.%f"}),
        ]:
            with self.subTest(times):
                names = ["a_20240501_1200" + time for time in times]
                starts = [float(time.replace("_", ".")) for time in times]
                self.assert_starts(names, 11.5, starts, **request)

    def test_fractions_of_a_second_show_short_gaps(self):
        folder, _ = self.make(
            {f"20240101_00000{time}.wav": 0.5 for time in ("0_840", "1_345", "2_000")}
        )
        self.assert_runs(
            self.read(folder), (0, 1, "2024-01-01T00:00:00.840"), (1.16, 0.5, "2024-01-01T00:00:02")
        )

    def test_names_that_can_be_read_two_ways_need_a_format(self):
        for names, time_format, start in [
            (["X_240501_120000", "X_240501_120100"], "%y%m%d_%H%M%S", "2024-05-01T12:00:00"),
            (["201105011200", "201105011201"], "%Y%m%d%H%M", "2011-05-01T12:00:00"),
            (["20240501_1200", "20240501_1201"], "%Y%m%d_%H%M", "2024-05-01T12:00:00"),
        ]:
            folder, _ = self.make({name + ".wav": 1 for name in names})
            self.assertRegex(self.read(folder).error, "more than one way.* time-format")
            runs = self.read(folder, time_format=time_format).runs
            self.assertEqual([run["utc"] - utc(start) for run in runs], [0, 60 * SECOND])
            self.assert_runs(self.read(folder, time_format="none"), (0, 2, None))

        # The second can only be a SoundTrap's time, so the first is one too.
        folder, _ = self.make({"201105011200.wav": 1, "201105013000.wav": 1})
        self.assertEqual(self.read(folder).runs[0]["utc"], utc("2020-11-05T01:12:00"))

    def test_the_date_may_be_in_the_names_of_folders(self):
        for day, point in ("2024-05-0{}", "-"), ("2024050{}", ""), ("2024/05/0{}", ""):
            with self.subTest(day):
                times = (1, "12"), (1, "13"), (2, "00")
                names = [f"{day.format(n)}/{hour}{point}00{point}00" for n, hour in times]
                self.assert_starts(names, 2, [0, 3600, 43200])

    def test_the_message_names_a_format_that_reads_the_names(self):
        for names, time_format, starts in [
            (["1714564800", "1714568400"], "%s", [0, 3600]),
            (["mic2_1714564800.25", "mic2_1714564803.5"], "%s.%f", [0.25, 3.5]),
            (["1714564800123", "1714564860456"], "%s%f", [0.123, 60.456]),
            (["66322EC0", "66323000", "66323CD0"], "%X", [0, 320, 3600]),
            (["20240501_120000123", "20240501_120100456"], "%Y%m%d_%H%M%S%f", [0.123, 60.456]),
            (["01May24_120000", "01May24_130000"], "%d%b%y_%H%M%S", [0, 3600]),
            (["240501_220000+1000", "240501_230000+1000"], "%y%m%d_%H%M%S%z", [0, 3600]),
            (["240501_120000_840", "240501_130000_105"], "%y%m%d_%H%M%S_%f", [0.84, 3600.105]),
            (["240501_120000_001", "240501_130000_002"], "%y%m%d_%H%M%S", [0, 3600]),
            (["240501_130000_UTC+1", "240501_140000_UTC+1"], "%y%m%d_%H%M%S_%z", [0, 3600]),
            (
                ["01-05-2024 2.00.00 PM CEST", "01-05-2024 3.00.00 PM CEST"],
                "%d-%m-%Y %I.%M.%S%p %z",
                [0, 3600],
            ),
            (["20240501/1200", "20240501/1300"], "%Y%m%d/%H%M", [0, 3600]),
            (["20240501/HIS_120000", "20240501/HIS_130000"], "%Y%m%d/HIS_%H%M%S", [0, 3600]),
            (["01-05-2024/12-00-00", "01-05-2024/13-00-00"], "%d-%m-%Y/%H-%M-%S", [0, 3600]),
        ]:
            with self.subTest(names):
                folder, _ = self.make({name + ".wav": 2 for name in names})
                self.assertIn(f'time-format, perhaps to "{time_format}"', self.read(folder).error)
                self.assert_starts(names, 2, starts, time_format=time_format)

    def assert_told(self, style, step, seconds, first="2024-05-01T12:00:00", count=4):
        """Names the files by `style`. Returns the message, and checks the format that it offers."""
        starts = [utc(first) // SECOND + step * n for n in range(count)]
        names = [
            style.format(t=datetime.fromtimestamp(start, timezone.utc), unix=start, n=n + 1)
            for n, start in enumerate(starts)
        ]
        folder, _ = self.make({name + ".wav": seconds for name in names})
        answer = self.read(folder, keep=False)
        (message,) = [answer.error] if answer.error else answer.warnings
        self.assertIn("time-format", message)
        if offer := re.search('perhaps to "(.*?)"', message):
            runs = self.read(folder, keep=False, time_format=offer[1]).runs
            expected = starts if seconds < step else starts[:1]
            self.assertEqual([run["utc"] / SECOND for run in runs], expected)
        return answer.error, offer

    def test_a_date_and_a_time_in_any_style_are_refused_with_a_format(self):
        for style in [
            "{unix:x}",
            "{unix:X}_north",
            "{unix}000000",
            "{t:%Y%m%d}_ch1_{t:%H%M%S}",
            "{t:%Y%m%d}_{n:04}_{t:%H%M%S}",
            "{t:%Y%m%d}_{n}_{t:%H%M%S}",
            "{t:%Y-%m-%d_%a_%H-%M-%S}",
            "{t:%Y%m%d}/mic2_{t:%H%M%S}",
            "{t:%Y%m%d}/card1/S4A{n}_{t:%H-%M-%S}",
            "{t:%Y%m%d}/{n:06}_{t:%H%M%S}",
            "{t:%Y-%m/%d_%H%M%S}",
            "{t:%Y/%m%d/%H%M%S}",
            "{t:%H%M%S_%Y%m%d}",
            "{t:%H-%M-%S %d.%m.%Y}",
            "{t.year}-{t.month}-{t.day}_{t.hour}-{t.minute}-{t.second}",
            "{t:%B} {t.day}, {t:%Y %I.%M.%S %p}",
            "{t.day}{t:%b%Y_%H%M%S}",
            "{t:%Y年%m月%d日%H时%M分%S秒}",
            "{t:%Yy%mm%dd_%Hh%Mm%Ss}",
            "{t:%Y.%j.%H%M%S}",
            "{t:%Y%j_%H%M%S}",
            "{t:%Y/%j/%H%M%S}",
        ]:
            with self.subTest(style):
                error, offer = self.assert_told(style, 5 * 3600 + 7, 2)
                self.assertTrue(error and offer)

    def test_names_that_step_by_one_are_times_if_the_audio_or_a_00_says_so(self):
        for style, step, seconds in [
            ("{unix}", 1, 1),
            ("{unix:X}", 1, 1),
            ("{t:%Y%m%d/%H%M}", 60, 2),
        ]:
            with self.subTest(style):
                self.assertTrue(all(self.assert_told(style, step, seconds, "2024-05-01T12:58:00")))
        folder, _ = self.make({f"20240501/12000{n}.wav": 1 for n in range(1, 5)})
        self.assert_runs(self.read(folder), (0, 4, "2024-05-01T12:00:01"))

    def test_a_part_of_a_time_gets_a_warning(self):
        for style, step, has_format in [
            ("{t:%Y-%m-%d}", 86400, True),
            ("{t:%Y%m%d%H}", 6 * 3600, True),
            ("{t:%Y%m%d_%H}", 6 * 3600, True),
            ("{t:%Y%m%d}_ch1_{t:%H%M}", 3660, True),
            ("{t:%y%m%d}_ch1_{t:%H%M%S}", 3607, True),
            ("{t:%y%m%d_%H%M}", 3660, True),
            ("{t:%y%m%d%H%M}", 3660, True),
            ("{t:%Y%m%d_%H%M%S}/audio", 3607, True),
            ("{t:%Y%m%d}_ch1_{t:%H%M%S}000", 3607, True),
            ("{t:%Y%m%d%H%M%S}00", 3607, True),
            ("{t:%Y년 %m월 %d일 %H시 %M분}", 3660, True),
            ("{t:%H-%M-%S}", 3607, False),
            ("{t:%a %b %d %H-%M-%S %Y}", 3607, False),
            ("{t:%a %b %d %H-%M-%S %Y}", 6000, False),
            ("{t:%m%d_%H%M%S}", 3607, False),
            ("{t:%dMai%Y_%H%M%S}", 3607, False),
            ("{t:%y-%m-%d_%H%M}", 3660, True),
            ("{t:%Y%j%H%M%S}", 3607, True),
            ("{t:%b %d %H-%M}", 3600, False),
            ("{t:%b} {t.day}, {t.hour}.{t:%M}", 3660, False),
            ("{t:%d%b_%H%M}", 3660, False),
            ("{t:%d %b %H.%M}", 3660, False),
            ("{t:%m%d%H%M}", 3600, False),
            ("{t:%m%d_%H%M}", 3660, False),
            ("{t:%m%d%H%M%S}", 3607, False),
            ("{t:%Hh%M}", 3660, False),
        ]:
            with self.subTest(style):
                error, offer = self.assert_told(style, step, 2, "2024-05-01T00:00:00", 5)
                self.assertEqual((error, bool(offer)), (None, has_format))

    def test_a_stray_file_does_not_hide_the_times_of_the_others(self):
        for names in ["1714564800", "1714568400"], ["240501_120000", "240501_130000"]:
            folder, _ = self.make({name + ".wav": 1 for name in [*names, "test"]})
            self.assertIn("time-format", self.read(folder).error)

    def test_an_hour_without_its_zero_is_read_like_the_others(self):
        names = [f"2024-05-01_{hour}-00-00+0200" for hour in (9, 10, 14)]
        self.assert_starts(names, 2, [-5 * 3600, -4 * 3600, 0])
        self.assert_starts([f"2024-05-01 {hour}.30" for hour in (9, 12)], 2, [-9000, 1800])

    def test_ids_and_hashes_stay_untimed(self):
        draw = random.Random(1).randrange
        for names in [
            [f"{draw(2**32):08x}_nohash_0" for _ in range(40)],
            [f"{draw(2**32):08X}" for _ in range(40)],
            [f"{draw(1200000000, 2000000000)}" for _ in range(40)],
            ["5F3A09BC", "6B11D2E7"],
            [f"66322E{n:02X}" for n in range(40)],
            [f"{1714564800 + n}" for n in range(40)],
            [f"common_voice_en_{60123456 + 37 * n}" for n in range(40)],
            [f"2002/101210/2002-101210-{n:04}" for n in range(40)],
            [f"fold1/{101415 + 7 * n}-3-0-{n}" for n in range(40)],
            [f"2024-05-01/{draw(100000, 400000)}" for _ in range(40)],
            [f"2024-05-01/{120001 + n}" for n in range(40)],
            [f"2024-05-01/{10 * n:06}" for n in range(6)],
            [f"2024-05-01/{disc:02}-{n:02}" for disc in (1, 2) for n in range(1, 9)],
            [f"20240501_{n:09}" for n in range(40)],
            [f"20240501{n:09}" for n in range(40)],
            [f"{draw(2**32):08x}" for _ in range(40)],
            [f"20240501_{n:02}" for n in range(20)],
            [f"20240501_{n:02}" for n in (1, 3, 7, 14, 19)],
            [f"2024-05-0{day}_take{n}" for day in (1, 2, 3) for n in (1, 2)],
            [f"2024-05-0{day}_{n:02}" for day in (1, 2, 3) for n in (1, 2, 3)],
            [f"2024-05-01/card1/ZOOM{n:04}_Tr1" for n in range(1, 40, 3)],
            [f"2024-05-01_mic2_{n:06}" for n in range(1, 130)],
            [f"240501_{n:04}S12" for n in range(1, 9)],
            [f"{n:06}" for n in range(0, 400, 10)],
            [f"1-{draw(100000, 200000)}-A-{n}" for n in range(40)],
            [f"240501_{n:04}" for n in range(57, 140)],
            [f"20240501_120000/take{n}" for n in range(9)],
            [f"19-198-{n:04}" for n in range(20)],
            [f"LJ001-{n:04}" for n in range(1, 40)],
            [f"{disc:02}-{n:02}" for disc in (1, 2) for n in range(1, 13)],
            [f"2024-05-01_{disc}-{n:02}" for disc in (1, 2) for n in range(1, 13)],
            [f"{1010101 + n:08}" for n in range(40)],
            [f"BAC009S0702W{n:04}" for n in range(121, 150, 2)],
            [f"snr_{1.25 * n:05.2f}" for n in range(3)],
            [f"tone_{hertz}" for hertz in range(1000, 2000, 100)],
        ]:
            with self.subTest(names[0]):
                answer = self.read(self.make({name + ".wav": 0.5 for name in names})[0], keep=False)
                self.assert_whole(answer)
                self.assert_runs(answer, (0, len(names) / 2, None))

    def test_numbered_takes_stay_untimed(self):
        for pattern, count in ("20240501_{:04}", 159), ("240501_{:06}", 3), ("20240501{:04}", 3):
            folder, _ = self.make({pattern.format(n + 1) + ".wav": 0.001 for n in range(count)})
            answer = self.read(folder)
            self.assert_whole(answer)
            self.assert_runs(answer, (0, count / RATE, None))

    def test_names_that_count_up_faster_than_the_audio_are_takes(self):
        for pattern, seconds, warning in [
            ("interview_2024-05-01_{:06}", 10, None),
            ("20240501-{:06}", 10, None),
            ("2024-05-01_01-{:02}", 90, "more than one way"),
            ("20240501_01{:02}", 90, "more than one way"),
            ("20240501120000{:03}", 10, "more than one way"),
        ]:
            folder, _ = self.make({pattern.format(n) + ".wav": seconds for n in (1, 2, 3, 5)})
            answer = self.read(folder)
            self.assert_whole(answer, warning)
            self.assert_runs(answer, (0, 4 * seconds, None))
        for pattern, seconds in ("20240501_00000{}.wav", 1), ("2024-05-01_00-0{}.wav", 60):
            folder, _ = self.make({pattern.format(n): seconds for n in range(3)})
            self.assert_runs(self.read(folder), (0, 3 * seconds, "2024-05-01T00:00:00"))

    def test_files_from_a_clock_that_was_not_set(self):
        for year in 1970, 2000:
            unset = {f"{year}0101_000000.wav": 1, f"{year}0101_001000.wav": 1}
            answer = self.read(self.make(unset | {"20240101_000000.wav": 2})[0])
            self.assert_runs(answer, (0, 2, "2024-01-01T00:00:00"))
            self.assertRegex(answer.shortfall, f"dated {year}.* left out.* 1 more")
            answer = self.read(self.make(unset)[0])
            self.assertEqual((answer.count, answer.shortfall), (2 * RATE, None))
            self.assertEqual([f"dated {year}" in text for text in answer.warnings], [True])

    def test_two_recorders_are_refused(self):
        def read(files, **request):
            """Each file is its subfolder and prefix, its second, and its recorder's serial."""
            folder, _ = self.make(
                {
                    f"{place}20240101_0000{second:02}.wav": wav(
                        noise(10 * RATE), RATE, wamd("", serial=serial)
                    )
                    for place, second, serial in files
                }
            )
            return self.read(folder, keep=False, **request)

        long = "a long name that two recorders of one survey share "
        for request in {}, {"time_format": "%Y%m%d_%H%M%S"}:
            for files in [
                [("a/", 0, ""), ("b/", 0, "")],
                [("a/rec_", 0, ""), ("b/rec_", 3, "")],
                [("a/1/", 0, ""), ("b/1/", 20, ""), ("a/1/", 40, "")],
                [("", 0, "S1"), ("", 20, "S2"), ("", 40, "S1")],
                [("5122.", 0, ""), ("5123.", 20, ""), ("5122.", 40, "")],
                [(long + "A_", 0, ""), (long + "B_", 20, ""), (long + "A_", 40, "")],
                [("SMA_", 0, ""), ("SMB_", 3, "")],
            ]:
                self.assertIn("two recorders", read(files, **request).error)
            for files in [
                [("day1/", 0, ""), ("day1/", 10, ""), ("day2/", 18, "")],
                [("bats/PIP_", 0, "S1"), ("noise/", 20, "S1"), ("bats/PIP_", 40, "S1")],
                [("visit1/", 0, "S1"), ("visit2/", 20, "S2")],
                [("dawn/S4A_", 0, ""), ("dusk/S4A_", 20, ""), ("dawn/S4A_", 40, "")],
                [("day1/day1_", 0, ""), ("day1/day1_", 20, ""), ("day2/day2_", 40, "")],
                [("a/take1_", 0, ""), ("b/take2_", 20, ""), ("a/take3_", 40, "")],
            ]:
                self.assertIsNone(read(files, **request).error)

    def test_a_change_of_rate_or_channels_is_refused_before_any_work(self):
        for other, change in [
            (wav(noise(9), 2000), "rate from 1000 to 2000 Hz"),
            (wav(noise(9, 2), RATE), "channels from 1 to 2"),
        ]:
            folder, _ = self.make({"20240101_000000.wav": 1, "20240101_000001.wav": other})
            self.assertRegex(self.read(folder).error, f"000001.wav .*{change}, after .*000000.wav")

    def test_files_without_times_are_joined_in_name_order(self):
        floats = np.full((10, 1), 1.5, "<f4")
        folder, samples = self.make(
            {"take2.wav": 1, "take10.wav": 2, "take11.wav": wav(floats, RATE)}
        )
        answer = self.read(folder)
        self.assert_whole(answer)
        self.assert_runs(answer, (0, 3.01, None))
        self.assertEqual(answer.format, F32)
        self.assert_same(
            answer.samples, np.concatenate([*(part / 32768 for part in samples), floats])
        )

    def test_a_bad_file_without_times_starts_a_new_run(self):
        folder, _ = self.make({"a.wav": 1, "b.wav": b"", "c.wav": 2})
        self.assert_runs(self.read(folder), (0, 1, None), (1, 2, None))

    def test_the_search_can_be_interrupted(self):
        for index in range(9):
            self.write(f"notes/{index}.txt", b"")
        self.assertIn("no recording", self.read("notes").error)
        self.assertIn("interrupted", self.read("notes", interrupt_after=5).error)

    def test_refusals(self):
        folder, _ = self.make({"notes.txt": b"Notes"})
        self.assertIn("no recording", self.read(folder).error)
        folder, _ = self.make({"a.wav": 1})
        self.assertIn("no file whose name fits", self.read(folder, time_format="%Y").error)


if __name__ == "__main__":
    unittest.main()
