"""I/Q from SigMF recordings, bare files, pipes and the WAV files of radio programs."""

import json
import struct
import tarfile
import unittest

from recordings import Case, chunk, noise, wav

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

    def test_what_sigmf_says_and_we_cannot_follow_is_told(self):
        later = {"core:sample_start": 250}
        for fields, warning in [
            ({"captures": [CAPTURE, later | {"core:frequency": 1e9}]}, "retuned"),
            ({"captures": [CAPTURE, later | {"core:datetime": "2022-01-01T00:00:00Z"}]}, "jump"),
            ({"sample_rate": 1000.5}, "rounded to 1001 Hz"),
            ({"captures": [CAPTURE | {"core:datetime": "noon"}]}, "core:datetime"),
        ]:
            self.assert_whole(
                self.read(self.write_sigmf(describe(**fields), IQ.tobytes())), warning
            )
        for description, cause in [
            (describe("cf16_le"), "no valid core:datatype"),
            (describe(sample_rate=None), "set sample-rate"),
            (describe(sample_rate="2 MHz"), "core:sample_rate that is not"),
            (describe(num_channels="two"), "core:num_channels that is not"),
            (describe(captures=[{"core:header_bytes": True}]), "core:header_bytes that is not"),
            (describe(sample_rate=1e10), "rate of 10000000000 Hz"),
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


if __name__ == "__main__":
    unittest.main()
