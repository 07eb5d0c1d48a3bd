"""Cuts, joins and damage that FFmpeg's demuxers and decoders pass over without a word."""

import unittest

from recordings import Case, needs_ffmpeg, np

TS_PACKET_BYTES = 188
ID3V1 = b"TAG" + bytes(125)
ID3V2 = b"ID3\4\0\0\0\0\0\x40" + bytes(0x40)
STREAMS = {
    "a.aac": "-aac_coder fast",
    "a.ac3": "-ar 32000",
    "a.ts": "-c:a mp2 -ar 16000",
    "a.m2ts": "-c:a ac3 -ar 32000",
    "a.mpg": "-c:a mp2 -ar 16000",
    "a.vob": "-c:a ac3 -ar 32000",
    "a.flv": "-c:a aac -aac_coder fast",
    "a.mka": "-c:a flac",
    "live.mka": "-c:a flac -live 1",
    "live.mp4": "-c:a alac -movflags empty_moov -frag_duration 500000",
    "a.oga": "-page_duration 300000",
}
WAVPACK = {
    "mono.wv": "-sample_fmt s16p",
    "surround.wv": "-sample_fmt s32p -ac 6",
    "float.wv": "-sample_fmt fltp -ac 2",
}


@needs_ffmpeg
class Losses(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.ffmpeg(
            "-f lavfi -i anoisesrc=d=2:r=8000:a=0.3:seed=1",
            *(f"{options} {name}" for name, options in STREAMS.items()),
            *(
                rf"-af volume=0:enable=lt(t\,0.6) -frame_size 4000 {options} {name}"
                for name, options in WAVPACK.items()
            ),
            "a.sf -ar 16000 other.sf -ar 16000 a.wma",
            "-c:a alac alac.caf -c:a alac alac.mka -af aloop=1:16000 -sample_fmt s16 a.tta",
            "-ar 16000 -c:a libopus 16000.webm -ar 24000 -c:a libopus 24000.webm",
        )

    def read_both_ways(self, data):
        return self.read(self.write("changed", data), quiet=False), self.read_pipe(
            data, quiet=False
        )

    def test_a_cut_stream_is_told_in_a_file_and_in_a_pipe(self):
        for name in STREAMS:
            with self.subTest(name):
                data = self.bytes_of(name)
                for answer in self.read_both_ways(data):
                    self.assert_whole(answer)
                for answer in self.read_both_ways(data[: len(data) * 3 // 4 + 1]):
                    self.assertIn("cut short", " ".join(answer.warnings))
                    self.assertIsNotNone(answer.shortfall)

    def test_a_transport_stream_that_is_cut_between_packets_is_told(self):
        for answer in self.read_both_ways(self.bytes_of("a.ts")[:-TS_PACKET_BYTES]):
            self.assertIn("cut short", " ".join(answer.warnings))

    def test_a_packet_that_is_missing_from_wma_is_told(self):
        whole, data, losses = self.read("a.wma"), self.bytes_of("a.wma"), 0
        self.assert_whole(whole)
        for at in range(len(data) // 4, len(data) * 3 // 4, 293):
            answer = self.read(self.write("changed", data[:at] + bytes(60) + data[at + 60 :]))
            if answer.count != whole.count:
                losses += 1
                self.assertIn("is damaged", answer.shortfall)
        self.assertGreater(losses, 3)

    def test_a_tag_after_the_last_frame_is_no_fault(self):
        for answer in self.read_both_ways(self.bytes_of("a.aac") + ID3V1):
            self.assert_whole(answer)

    def test_tags_between_joined_files_are_no_fault(self):
        for name in ("a.aac", "a.ac3"):
            with self.subTest(name):
                data = self.bytes_of(name)
                plain = self.read(self.write("plain", data * 3))
                joined = ID3V2 + data + ID3V2 + data + ID3V1 + ID3V2 + data
                for answer in self.read_both_ways(joined):
                    self.assert_whole(answer)
                    self.assert_same(answer.samples, plain.samples)

    def test_among_tags_a_loss_is_told_and_a_lone_frame_is_read(self):
        data = self.bytes_of("a.aac")
        one_frame = data[: int.from_bytes(data[3:6], "big") >> 5 & 0x1FFF]
        for answer in self.read_both_ways(data + ID3V2 + data[:-900] + data):
            self.assertIn("is damaged near", answer.shortfall)
        for answer in self.read_both_ways(data + ID3V2 + one_frame + ID3V2 + data):
            self.assert_whole(answer)
            self.assertEqual(answer.count, 2 * self.read("a.aac").count + 1024)

    def test_zeros_that_fill_the_last_sector_are_no_fault_but_more_are(self):
        for name in ("a.aac", "a.ac3", "a.ts", "live.mka"):
            with self.subTest(name):
                data = self.bytes_of(name)
                for answer in self.read_both_ways(data + bytes(500)):
                    self.assert_whole(answer)
                answer = self.read(self.write("changed", data + bytes(4096)))
                self.assertIn("is damaged", answer.shortfall)

    def test_joined_matroska_streams_are_told(self):
        for name in ("a.mka", "live.mka"):
            for answer in self.read_both_ways(self.bytes_of(name) * 2):
                self.assertIn("second file joined", " ".join(answer.warnings))

    def test_wavpack_blocks_that_are_muted_or_missing_are_told_but_silent_ones_are_not(self):
        for name in WAVPACK:
            with self.subTest(name):
                whole = self.read(name)
                self.assert_whole(whole)
                self.assertFalse(whole.samples[:4000].any())
                data = bytearray(self.bytes_of(name))
                data[len(data) // 2] ^= 0x10
                self.assertIn("is damaged", self.read(self.write("a.wv", data)).shortfall)
        data = self.bytes_of("mono.wv")
        self.assert_whole(self.read(self.write("a.wv", data + bytes(500))))
        answer = self.read(self.write("a.wv", data[: data.rindex(b"wvpk")]))
        self.assertIn("cut short", answer.shortfall)

    def test_audio_after_a_damaged_lossless_packet_keeps_its_time(self):
        for name in ("mono.wv", "a.tta", "alac.caf"):
            with self.subTest(name):
                whole, data = self.read(name), self.bytes_of(name)
                at = len(data) * 4 // 10
                answer = self.read(
                    self.write("x" + name, data[:at] + bytes(900) + data[at + 900 :])
                )
                self.assertIn("is damaged", answer.shortfall)
                self.assertEqual(answer.count, whole.count)
                self.assert_same(answer.samples[-1000:], whole.samples[-1000:])

    def test_opus_in_matroska_loses_its_padding_at_any_rate(self):
        for rate in 16000, 24000:
            self.assertEqual(self.read(f"{rate}.webm").count, 2 * rate)

    def test_cut_fragments_state_no_length(self):
        data = self.bytes_of("live.mp4")
        self.assertIn("breaks off", self.read(self.write("x", data[: len(data) // 2])).shortfall)

    def test_alac_that_cannot_be_read_is_refused_with_the_cause(self):
        data = self.bytes_of("alac.caf")
        for size in (len(data) // 2, data.rindex(b"pakt")):
            for answer in self.read_both_ways(data[:size]):
                self.assertRegex(answer.error, "is cut.* ALAC packets cannot be found")

    def test_alac_in_matroska_is_read(self):
        answer = self.read("alac.mka")
        self.assert_whole(answer)
        self.assert_same(answer.samples, self.read("alac.caf").samples)

    def test_joined_ircam_files_are_read_without_their_headers(self):
        whole = self.read("a.sf").samples
        little = self.bytes_of("a.sf")
        big = np.frombuffer(little[:1024], "u4").byteswap().tobytes()
        big += np.frombuffer(little[1024:], "u2").byteswap().tobytes()
        data = little + big + little
        for answer in self.read_both_ways(data):
            self.assert_whole(answer)
            self.assert_same(answer.samples, np.tile(whole, (3, 1)))
        for answer in self.read_both_ways(self.bytes_of("a.sf") + self.bytes_of("other.sf")):
            self.assertIn("second file joined", answer.shortfall)
            self.assert_same(answer.samples, whole)


if __name__ == "__main__":
    unittest.main()
