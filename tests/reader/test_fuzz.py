"""Runs fuzz-headers on a small file for each header parser."""

import os
import struct
import tarfile
import unittest

import effort
from recordings import Case, needs_ffmpeg, noise
from test_folders import audiomoth, bext, guano, wamd
from test_radio import CAPTURE, describe
from test_recorders import TRIGGERED, marker
from wav_files import chunk, wav

ROUNDS = effort.rounds(40, thorough=5000)
SPHERE = b"""NIST_1A
    256
sample_count -i 50
sample_n_bytes -i 2
channel_count -i 1
sample_byte_format -s2 01
sample_rate -i 8000
sample_coding -s3 pcm
end_head
"""
PLAIN = "a.w64 a.aiff a.caf a.au a.flac a.mp3 a.ogg a.opus a.m4a a.webm a.wma a.ts a.wv a.voc a.sf"
ENCODED = {
    "rf64.wav": "-rf64 always -c:a pcm_s24le",
    "adpcm.wav": "-c:a adpcm_ms",
    "gsm.wav": "-c:a libgsm_ms",
    "mp3.wav": "-c:a libmp3lame",
    "alac.caf": "-c:a alac",
    "float.aiff": "-c:a pcm_f32be",
    "surround.opus": "-ac 6",
    "live.mp4": "-movflags empty_moov",
    "pcm.mov": "-c:a pcm_s24le -ar 96000",
    "a.flv": "-c:a aac",
    "a.avi": "-c:a pcm_s16le",
    "a.tta": "",
    "a.ac3": "-ar 32000",
    "a.aac": "",
} | dict.fromkeys(PLAIN.split(), "")


@needs_ffmpeg
class Fuzz(Case):
    def test_changed_headers_never_crash_hang_or_lose_audio_in_silence(self):
        outputs = (f"{options} {name}" for name, options in ENCODED.items())
        self.ffmpeg("-f lavfi -i sine=d=0.1:r=8000", *outputs)
        radio = chunk(b"auxi", struct.pack("<8H16xI", 2021, 6, 5, 18, 23, 17, 51, 500, 7100000))
        before = bext(b"2020-05-0607:08:09", 99) + audiomoth("UTC+1") + radio
        before += wamd("2016-05-06 17:53:04+10:00", 10)
        later = {"core:sample_start": 9, "core:global_index": 99, "core:header_bytes": 4}
        names = [
            *ENCODED,
            self.write(
                "a.wav", wav(noise(20, 2), 8000, before, guano("2012-03-29T03:58:01+04:00"))
            ),
            self.write("a.sph", SPHERE.ljust(256) + noise(50).tobytes()),
            self.write("chain.ogg", self.bytes_of("a.opus") + self.bytes_of("a.ogg")),
            self.write("joined.flac", self.bytes_of("a.flac") * 2),
            self.write("joined.aiff", self.bytes_of("a.aiff") * 2),
            self.write("a.sigmf-meta", describe(captures=[CAPTURE, CAPTURE | later]).encode()),
            self.write("triggered.wav", wav(marker(9), 8000, TRIGGERED)),
            "a.sigmf",
        ]
        self.write("fuzzed.sigmf-data", noise(50).tobytes())
        with tarfile.open(self.folder / "a.sigmf", "w") as archive:
            archive.add(self.folder / "a.sigmf-meta", "a.sigmf-meta")
            archive.add(self.folder / "fuzzed.sigmf-data", "a.sigmf-data")
        seed = effort.first_seed(1)
        printed = self.run_tool(os.environ["FUZZ_HEADERS"], ROUNDS, seed, *names)
        # Many changed files must still open, or only the refusals were tested.
        self.assertGreater(int(printed.split()[-1]), ROUNDS * len(names) // 4)


if __name__ == "__main__":
    unittest.main()
