"""I/Q from SigMF recordings, bare files, pipes and the WAV files of radio programs."""

import io
import json
import struct
import tarfile
import unittest

from recordings import Case, noise, np
from wav_files import chunk, wav

IQ = noise(500, 2) & ~0xFF  # 8 bits hold these exactly
STORED = {
    "cu8": ((IQ >> 8) + 128).astype("u1"),
    "cs8": (IQ >> 8).astype("i1"),
    "cs16": IQ,
    "cf32": (IQ / 32768).astype("<f4"),
}
SIGMF = {
    "cu8": STORED["cu8"],
    "ci8": STORED["cs8"],
    "ci16_le": IQ,
    "ci16_be": IQ.astype(">i2"),
    "cu16_be": (IQ.astype("i4") + 32768).astype(">u2"),
    "ci32_le": IQ.astype("<i4") << 16,
    "cu32_le": ((IQ.astype("i8") + 32768) << 16).astype("<u4"),
    "cf32_le": STORED["cf32"],
    "cf64_be": (IQ / 32768).astype(">f8"),
}
CAPTURE = {
    "core:sample_start": 0,
    "core:frequency": 2.4e9,
    "core:datetime": "2021-06-18T23:17:51.5Z",
}


def describe(datatype="ci16_le", captures=(CAPTURE,), **fields):
    fields = {"datatype": datatype, "sample_rate": 2e6, "version": "1.0.0"} | fields
    members = {f"core:{name}": value for name, value in fields.items() if value is not None}
    return json.dumps({"global": members, "captures": captures, "annotations": []})


class Radio(Case):
    def write_sigmf(self, description, data, encoding="utf-8"):
        self.write("a.sigmf-data", data)
        return self.write("a.sigmf-meta", description.encode(encoding))

    def assert_iq(self, answer, frequency):
        self.assert_whole(answer)
        self.assertEqual(
            (answer.is_iq, answer.rate, answer.center_frequency), (True, 2e6, frequency)
        )
        self.assert_same(answer.samples, IQ)

    def test_bare_files_and_pipes(self):
        for ending, stored in STORED.items():
            with self.subTest(ending):
                data = stored.tobytes()
                self.assert_iq(self.read(self.write("a." + ending, data), sample_rate=2000000), 0)
                self.assert_iq(self.read_pipe(data, raw_format=ending, sample_rate=2000000), 0)
                cut = self.read(self.write("a." + ending, data[:-1]), sample_rate=2000000)
                self.assertIn("cut short", cut.shortfall)
        self.assertIn("set sample-rate", self.read("a.cu8").error)
        self.assertIn("must be cu8", self.read("a.cu8", raw_format="cu9").error)

    def test_sigmf_datatypes(self):
        for datatype, stored in SIGMF.items():
            with self.subTest(datatype):
                answer = self.read(self.write_sigmf(describe(datatype), stored.tobytes()))
                self.assert_iq(answer, 2.4e9)
                self.assertEqual(answer.runs[0]["utc"], 1624058271500000000)

    def test_sigmf_by_either_file_or_an_archive_and_in_any_encoding(self):
        for encoding in ("utf-8-sig", "utf-16", "utf-8"):
            self.write_sigmf(describe(), IQ.tobytes(), encoding)
            self.assert_iq(self.read("a.sigmf-data"), 2.4e9)
        for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            for stem in ("a/a", "long" * 40):
                with tarfile.open(self.folder / "b.sigmf", "w", format=form) as archive:
                    for ending in (".sigmf-data", ".sigmf-meta"):
                        archive.add(self.folder / ("a" + ending), stem + ending)
                self.assert_iq(self.read("b.sigmf"), 2.4e9)
        for callback in ("file", "pipe"):
            self.assert_iq(self.read("b.sigmf", callback=callback), 2.4e9)
            self.assertIn("give its path", self.read("a.sigmf-meta", callback=callback).error)

    def test_sigmf_with_a_header_and_trailer_in_another_file(self):
        self.write("other.bin", b"head" + IQ.tobytes() + b"trailer!")
        capture = CAPTURE | {"core:header_bytes": 4}
        description = describe(captures=[capture], dataset="other.bin", trailing_bytes=8)
        self.assert_iq(self.read(self.write_sigmf(description, b"")), 2.4e9)

    def test_sigmf_channels(self):
        for datatype, channels, expected in [("ri16_le", 2, (False, 2)), ("ci16_le", 2, (True, 4))]:
            answer = self.read(
                self.write_sigmf(describe(datatype, num_channels=channels), IQ.tobytes())
            )
            self.assertEqual((answer.is_iq, answer.channels), expected)

    def test_sigmf_keeps_any_rate(self):
        for rate in 1000.5, 1 / 3, 1e-5, 1e10:
            answer = self.read(self.write_sigmf(describe(sample_rate=rate), IQ.tobytes()))
            self.assert_whole(answer)
            self.assertEqual(answer.rate, rate)

    def test_what_sigmf_says_and_we_cannot_follow_is_told(self):
        undated = describe(captures=[CAPTURE | {"core:datetime": "noon"}])
        self.assert_whole(self.read(self.write_sigmf(undated, IQ.tobytes())), "core:datetime")
        for description, cause in [
            (describe("cf16_le"), "no valid core:datatype"),
            (describe(sample_rate=None), "set sample-rate"),
            (describe(sample_rate="2 MHz"), "core:sample_rate that is not"),
            (describe(num_channels="two"), "core:num_channels that is not"),
            (describe(captures=[{"core:header_bytes": True}]), "core:header_bytes that is not"),
            (describe(captures=[{"core:sample_start": n} for n in (9, 0)]), "not in the order"),
            (describe(sample_rate=1e16), "rate of 1e+16 Hz"),
            (describe(sample_rate=-5), "rate of -5 Hz"),
            ("[" * 100000, "not a SigMF description"),
            (describe()[:-9], "not a SigMF description"),
        ]:
            self.assertIn(cause, self.read(self.write_sigmf(description, IQ.tobytes())).error)

    def test_a_sigmf_frequency_that_is_no_number_is_told(self):
        def read(frequency):
            description = describe(captures=[{"core:frequency": frequency}])
            return self.read(self.write_sigmf(description, IQ.tobytes()))

        self.assert_iq(read(" 2.4e9 "), 2.4e9)
        for frequency in float("nan"), None, "unknown", "433.92 MHz", True, [1]:
            answer = read(frequency)
            self.assert_whole(answer, "no number of Hz")
            self.assertEqual(answer.center_frequency, 0)

    def test_a_radios_wav_file_tells_its_frequency(self):
        fields = struct.pack("<8H16xI128x", 2021, 6, 5, 18, 23, 17, 51, 500, 7100000)
        answer = self.read(self.write("a.wav", wav(IQ, 2000000, chunk(b"auxi", fields))))
        self.assert_iq(answer, 7.1e6)
        self.assertEqual(answer.runs[0]["utc"], 1624058271500000000)
        self.assertFalse(self.read(self.write("a.wav", wav(IQ))).is_iq)


class Captures(Case):
    """The rate is 100 Hz, so IQ lasts 5 s. Times are in seconds after noon."""

    NOON = 1714564800

    def record(self, *captures, data=None, name="a", rate=100, **fields):
        def spell(capture):
            if "time" in capture:
                capture = capture | {"datetime": f"2024-05-01T12:{capture['time']}Z"}
            return {f"core:{key}": value for key, value in capture.items() if key != "time"}

        self.write(f"{name}.sigmf-data", IQ.tobytes() if data is None else data)
        description = describe(captures=[spell(c) for c in captures], sample_rate=rate, **fields)
        return self.write(f"{name}.sigmf-meta", description.encode())

    def runs_of(self, answer):
        """Each run's position, count, time and frequency."""
        self.assertEqual((answer.error, answer.warnings), (None, []))
        self.assertTrue(all(run["starts_run"] for run in answer.runs))
        return [
            (
                run["position"],
                run["count"],
                (run["utc"] - self.NOON * 10**9) / 1e9 if "utc" in run else None,
                run["center_frequency"],
            )
            for run in answer.runs
        ]

    def test_a_capture_starts_a_run_if_it_changes_the_time_or_the_frequency(self):
        first = {"sample_start": 0, "time": "00:00", "frequency": 1e6}
        whole, head = (0, 500, 0, 1e6), (0, 200, 0, 1e6)
        for later, expected in [
            ({}, [whole]),
            ({"time": "00:02.000", "frequency": 1e6, "global_index": 200}, [whole]),
            ({"time": "00:02.3", "global_index": 200}, [whole]),
            ({"frequency": 2e6}, [head, (200, 300, 2, 2e6)]),
            ({"global_index": 201}, [head, (201, 300, 2.01, 1e6)]),
            ({"global_index": 0}, [head, (200, 300, 2, 1e6)]),
            ({"time": "00:02.25"}, [head, (225, 300, 2.25, 1e6)]),
            ({"time": "01:00"}, [head, (6000, 300, 60, 1e6)]),
            ({"time": "00:01"}, [head, (200, 300, 1, 1e6)]),
            ({"time": "00:10.25", "global_index": 1000}, [head, (1000, 300, 10.25, 1e6)]),
        ]:
            with self.subTest(later):
                name = self.record(first, later | {"sample_start": 200})
                answer = self.read(name, measure=True, step=70)
                self.assertEqual(self.runs_of(answer), expected)
                self.assertEqual(answer.length, sum(expected[-1][:2]))
                self.assert_same(answer.samples, IQ)

    def test_times_that_waver_or_drift_are_no_gaps_until_they_add_up(self):
        def read(errors):
            """The captures last 0.1 s, and their times are late by `errors`."""
            captures = [
                {"sample_start": 10000 * n, "time": f"00:{1 + n / 10 + late:09.6f}"}
                for n, late in enumerate(errors)
            ]
            name = self.record(*captures, data=bytes(40000 * len(captures)), rate=100000)
            return self.runs_of(self.read(name, keep=False))

        waver = np.random.default_rng(0).uniform(0, 1, 40)
        for errors in [0, 2e-4], 2e-4 * waver, 5e-3 * waver, 1e-5 * np.arange(100):
            self.assertEqual(len(read(errors)), 1)
        lost = 2e-4 * waver + 0.005 * (np.arange(40) >= 30)
        self.assertEqual([run[1] for run in read(lost)], [300000, 100000])

        late, first = 2e-4 * np.arange(100), 0
        for _, count, time, _ in read(late):
            last = first + count // 10000 - 1
            self.assertAlmostEqual(time, 1 + first / 10 + late[last], delta=2e-3)
            first = last + 1
        self.assertEqual(first, 100)

    def test_a_time_belongs_to_its_captures_first_sample(self):
        noon = {"time": "00:00"}
        for captures, offset, start in [
            ([noon | {"sample_start": 200}], None, -2),
            ([{"sample_start": 0}, noon | {"sample_start": 200}], None, -2),
            ([noon | {"sample_start": 9000}], 9000, 0),
            ([noon | {"sample_start": 0}], 9000, 0),
        ]:
            answer = self.read(self.record(*captures, offset=offset))
            self.assertEqual(self.runs_of(answer), [(0, 500, start, 0)])

    def test_setting_the_clock_leaves_no_gap_of_years(self):
        unset = {"sample_start": 0, "datetime": "1970-01-01T00:00:09Z"}
        answer = self.read(self.record(unset, {"sample_start": 200, "time": "00:00"}))
        self.assertEqual(
            [(run["position"], run["utc"] / 1e9) for run in answer.runs], [(0, 9), (200, self.NOON)]
        )
        self.assertIn("dated 1970", answer.warnings[0])

    def test_a_large_count_of_samples_is_exact(self):
        captures = [{"sample_start": n, "global_index": 2**60 + n + n // 200} for n in (0, 200)]
        self.assertEqual(
            [run[0] for run in self.runs_of(self.read(self.record(*captures)))], [0, 201]
        )

    def test_headers_seeks_and_cuts(self):
        captures = [
            {"sample_start": 0, "header_bytes": 3, "frequency": 1e6},
            {"sample_start": 100, "header_bytes": 5},
            {"sample_start": 300, "header_bytes": 1, "global_index": 1000, "frequency": 2e6},
        ]
        data = b"".join([b"one", IQ[:100], b"two..", IQ[100:300], b"3", IQ[300:]])
        name = self.record(*captures, data=data + b"end", trailing_bytes=3)
        answer = self.read(name, measure=True)
        self.assertEqual(self.runs_of(answer), [(0, 300, None, 1e6), (1000, 200, None, 2e6)])
        self.assertEqual((answer.length, answer.center_frequency), (1200, 1e6))
        self.assert_same(answer.samples, IQ)

        answer = self.read(name, spans=[[1100, 9], [500, 9], [95, 9], [299, 2], [1200, 9]])
        self.assertEqual(
            [(position, count, hz) for position, count, _, hz in self.runs_of(answer)],
            [(1100, 9, 2e6), (1000, 9, 2e6), (95, 9, 1e6), (299, 1, 1e6), (1000, 1, 2e6)],
        )
        self.assert_same(answer.samples, IQ[np.r_[400:409, 300:309, 95:104, 299:301]])

        answer = self.read(self.record(*captures, data=data[:808]), measure=True)
        self.assertIn("cut short", answer.shortfall)
        self.assertEqual(answer.length, 200)
        self.assert_same(answer.samples, IQ[:200])

    def test_a_folder_keeps_its_files_runs(self):
        for name, start, later in [("a", "00:00", "00:10.005"), ("b", "00:13", "00:15")]:
            self.record(
                {"sample_start": 0, "time": start, "frequency": 1e6},
                {"sample_start": 200, "time": later, "frequency": 2e6, "global_index": 200},
                name=f"site/{name}",
            )
        expected = [(0, 200, 0, 1e6), (1001, 300, 10.005, 2e6)]
        expected += [(1301, 200, 13.01, 1e6), (1501, 300, 15.01, 2e6)]
        self.assertEqual(self.runs_of(self.read("site")), expected)
        self.assertEqual(self.runs_of(self.read("site", spans=[[600, 999]])), expected[1:])

    def test_an_archives_members_pair_by_name(self):
        def read(members, form=tarfile.PAX_FORMAT):
            with tarfile.open(self.folder / "x.sigmf", "w", format=form) as archive:
                for path, contents in members.items():
                    member = tarfile.TarInfo(path)
                    member.size = len(contents)
                    archive.addfile(member, io.BytesIO(contents))
            return self.read("x.sigmf")

        ours, other = (describe(captures=[{"core:frequency": hz}]).encode() for hz in (1, 2))
        for form in tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT:
            a, b = (letter * 120 + "/x" for letter in "ab")
            members = {f"{b}.sigmf-meta": other, f"{a}.sigmf-data": IQ.tobytes()}
            answer = read(members | {f"{a}.sigmf-meta": ours, f"{b}.sigmf-data": bytes(40)}, form)
            self.assertEqual(answer.center_frequency, 1)
            self.assert_same(answer.samples, IQ)
            self.assertRegex(answer.shortfall, f"Only {a}.* {b}.* left out")

        from_a_mac = {"a/._a.sigmf-meta": b"\0\5\x16\7", "a/._a.sigmf-data": b"\0\5\x16\7"}
        answer = read(from_a_mac | {"a/a.sigmf-meta": ours, "a/a.sigmf-data": IQ.tobytes()})
        self.assert_whole(answer)
        self.assert_same(answer.samples, IQ)
        answer = read({"a.sigmf-meta": ours, "b.sigmf-data": IQ.tobytes()})
        self.assertIn("not its samples, a.sigmf-data", answer.error)


if __name__ == "__main__":
    unittest.main()
