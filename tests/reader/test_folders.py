"""Start times, and folders as deployments."""

import struct
import unittest
from datetime import datetime

from recordings import F32, Case, chunk, noise, np, wav

SECOND = 10**9
RATE = 1000


def utc(text):
    return round(datetime.fromisoformat(text + "+00:00").timestamp() * 1000) * 10**6


def guano(time):
    return chunk(b"guan", f"GUANO|Version: 1.0\r\nMake: Any\r\nTimestamp: {time}\r\n".encode())


def audiomoth(zone):
    text = f"Recorded at 21:00:00 24/02/2021 ({zone}) by AudioMoth 24A04F085FDF2793 at medium gain."
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", text.encode() + bytes(9)))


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
            ("x1662163140.wav", "%s", "2022-09-02T23:59:00"),
            ("20220902/2359+0130.wav", "%Y%m%d/%H%M%z", "2022-09-02T22:29:00"),
        ]:
            with self.subTest(name):
                self.assertEqual(
                    self.start_of(name, time_format=time_format), expected and utc(expected)
                )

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
