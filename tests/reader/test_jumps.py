"""Far seeks in what FFmpeg decodes: they must jump, and give the samples of a whole read."""

import os
import random
import re
import struct
import unittest
from dataclasses import dataclass

from effort import THOROUGH
from recordings import Case, needs_ffmpeg, np

ONLY = os.environ.get("GPUSPECTROGRAM_TEST_KINDS", "")  # a pattern for the files' names

SECONDS = 40 if THOROUGH else 15
NOISE = f"anoisesrc=d={SECONDS}:r=8000:a=0.3:seed=1"
INPUTS = [
    NOISE,
    f"color=s=16x16:d={SECONDS}:r=5",
    # In digital silence all packets are alike, so their bytes cannot show a wrong landing.
    f"{NOISE},volume=0:enable=lt(t\\,{SECONDS - 2})",
    f"{NOISE},asetpts=PTS+floor(T/3)*0.0273/TB",
    # Each sudden start makes Vorbis change to short blocks.
    f"{NOISE},volume=0:enable=lt(mod(t\\,0.7)\\,0.2),aresample=44100",
]
PLAIN, VIDEO, SILENT, UNEVEN = "-map 0", "-map 1 -c:v mpeg4 -bf 2 -map 0", "-map 2", "-map 3"
BURSTS = "-map 4"
AAC = "-c:a aac -aac_pns 0 -aac_coder fast"
OPUS = "-c:a libopus -compression_level 0"
FRAGMENTS = "-frag_duration 700000 -movflags"
CLUSTERS = "-cluster_time_limit 700"
# Opus's filters only converge, and AC-3's decoders add noise from a generator that runs on. Noise
# that is one sample out of place differs by 0.5.
CONVERGES, DITHERS = 1e-4, 0.02


@dataclass(frozen=True)
class Kind:
    name: str
    options: str
    tolerance: float = 0


USUAL = [
    Kind("video.mp4", f"{VIDEO} {AAC}"),
    Kind("uneven.m4a", f"{UNEVEN} {AAC}"),
    Kind("fragments.mp4", f"{VIDEO} {AAC} {FRAGMENTS} frag_keyframe"),
    Kind("alac.m4a", f"{PLAIN} -c:a alac"),
    Kind("a.aac", f"{PLAIN} {AAC}"),
    Kind("silent.ts", f"-map 1 {SILENT} {AAC}"),
    Kind("silent.mkv", f"-map 1 -c:v mpeg4 -bf 2 {SILENT} {AAC} {CLUSTERS}"),
    Kind("opus.webm", f"{PLAIN} {OPUS} {CLUSTERS}", CONVERGES),
    Kind("vorbis.webm", f"{BURSTS} -c:a libvorbis {CLUSTERS}"),
    Kind("flac.mka", f"{PLAIN} -c:a flac {CLUSTERS}"),
    Kind("a.ac3", f"{PLAIN} -ar 32000 -b:a 192k", DITHERS),
    Kind("a.wv", f"{PLAIN} -frame_size 4000"),
]
OTHERS = [
    *(
        Kind(f"{label}-{codec}.{ending}", f"{streams} {options}", tolerance)
        for label, streams in [("video", VIDEO), ("silent", SILENT), ("uneven", UNEVEN)]
        for codec, options, tolerance, endings in [
            ("aac", f"{AAC} -ar 44100 -ac 2", 0, "mp4 mov mkv ts"),
            ("mp3", "-c:a libmp3lame -q:a 4 -ar 44100", 1e-6, "mp4 mkv ts"),
            ("mp2", "-c:a mp2 -ar 48000", 1e-6, "mkv ts"),
            ("ac3", "-c:a ac3 -ar 44100 -ac 6", DITHERS, "mp4 mkv ts m2ts"),
            ("eac3", "-c:a eac3 -ar 48000", DITHERS, "mp4 mkv ts"),
            ("opus", f"{OPUS} -ar 48000 -frame_duration 2.5", CONVERGES, "mp4 mkv"),
            ("flac", "-c:a flac -strict -2 -frame_size 1000", 0, "mp4 mkv"),
            ("alac", "-c:a alac -ac 2", 0, "mov"),
            ("pcm", "-c:a pcm_s24le", 0, "mkv"),
        ]
        for ending in endings.split()
    ),
    Kind("faststart.m4a", f"{PLAIN} {AAC} -movflags faststart"),
    Kind("dash.mp4", f"{PLAIN} {AAC} {FRAGMENTS} dash+global_sidx"),
    Kind("live.mp4", f"{VIDEO} {OPUS} {FRAGMENTS} empty_moov+default_base_moof", CONVERGES),
    Kind("live.webm", f"{PLAIN} {OPUS} -live 1", CONVERGES),
    Kind("two.mkv", f"{PLAIN} {SILENT} {AAC}"),
    Kind("two.ts", f"{PLAIN} {SILENT} {AAC}"),
    Kind("tagged.aac", f"{PLAIN} {AAC} -write_id3v2 1"),
    Kind("a.eac3", f"{PLAIN} -ar 48000", DITHERS),
    Kind("surround.wv", f"{PLAIN} -ac 6 -ar 44100"),
]
KINDS = USUAL + OTHERS * THOROUGH


@needs_ffmpeg
class Jumps(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.kinds = [kind for kind in KINDS if re.search(ONLY, kind.name) or kind in USUAL]
        cls.ffmpeg(
            *(f"-f lavfi -i {source}" for source in INPUTS),
            *(f"{kind.options} {kind.name}" for kind in cls.kinds),
            f"{PLAIN} -t 1.03 {OPUS} short.webm {PLAIN} -t 1.03 -c:a alac short.m4a",
            f"{PLAIN} -t 1 {AAC} -ac 2 stereo.aac",
        )

    def assert_seeks(self, name, seconds=(), tolerance=0):
        """Seeks to the last samples and to each of `seconds`, and each seek must jump."""
        whole = self.read(name)
        starts = [whole.count - 700, *(int(second * whole.rate) for second in seconds)]
        answer = self.read(name, spans=[[start, 3000] for start in starts])
        self.assertIsNone(answer.error)
        self.assertLessEqual(set(answer.warnings), set(whole.warnings))
        self.assertEqual([run["position"] for run in answer.runs], starts)
        expected = np.concatenate([whole.samples[start : start + 3000] for start in starts])
        self.assert_same(answer.samples, expected, tolerance)
        self.assertGreaterEqual(answer.jumps, len(starts))
        return answer

    def test_far_seeks_jump_to_the_sample(self):
        for kind in self.kinds:
            draw = random.Random(kind.name)
            # Each seek goes back, or it would only decode on.
            seconds = sorted(draw.uniform(12, SECONDS - 1) for _ in range(12 if THOROUGH else 1))
            with self.subTest(kind.name):
                self.assert_seeks(kind.name, seconds[::-1], kind.tolerance)

    def test_short_and_padded_packets_in_the_middle_are_counted(self):
        self.ffmpeg(
            "-stream_loop 14 -i short.webm -stream_loop 14 -i short.m4a",
            f"-map 0 -c copy {CLUSTERS} loop.webm -map 1 -c copy loop.m4a",
        )
        self.assert_seeks("loop.webm", tolerance=CONVERGES)
        self.assert_seeks("loop.m4a")

    def test_a_jump_stops_before_damage_and_the_rest_is_decoded(self):
        for name in ("a.aac", "silent.ts", "flac.mka"):
            with self.subTest(name):
                data = self.bytes_of(name)
                at = len(data) * 9 // 10
                damaged = self.write("damaged-" + name, data[:at] + data[at + 1500 :])
                self.assertIn("damaged", self.assert_seeks(damaged).shortfall)

    def test_a_jump_does_not_pass_a_change_of_format(self):
        data = self.bytes_of("a.aac")
        whole = self.read(self.write("changes.aac", data + self.bytes_of("stereo.aac") + data))
        answer = self.read("changes.aac", spans=[[2 * whole.count, 10]])
        self.assertEqual((answer.count, answer.shortfall), (0, whole.shortfall))
        self.assertIn("changes after", whole.shortfall)

    def test_a_cut_is_told_after_a_jump(self):
        for name in ("a.wv", "fragments.mp4", "flac.mka"):
            with self.subTest(name):
                data = self.bytes_of(name)
                cut = self.write("cut-" + name, data[: len(data) * 9 // 10])
                self.assertIn("cut short", self.assert_seeks(cut).shortfall)

    def test_an_edit_list_that_the_demuxer_plays_is_counted(self):
        data = bytearray(self.bytes_of("uneven.m4a"))
        at = data.rindex(b"elst") - 4
        # A second edit goes in, which each box round it must count.
        for box in (b"moov", b"trak", b"edts", b"elst"):
            start = data.rindex(box) - 4
            struct.pack_into(">I", data, start, struct.unpack_from(">I", data, start)[0] + 12)
        data[at + 12 : at + 28] = struct.pack(">7I", 2, 2000, 0, 1 << 16, 9000, 32768, 1 << 16)
        self.assert_seeks(self.write("edited.m4a", data))

    def test_laced_matroska_blocks_are_counted(self):
        data, packets = self.bytes_of("a.aac"), []
        while data:
            size = int.from_bytes(data[3:6], "big") >> 5 & 0x1FFF
            packets.append(data[7:size])
            data = data[size:]
        self.assert_seeks(self.write("laced.mka", make_laced_matroska(packets)))


def element(hex_id, contents):
    return bytes.fromhex(hex_id) + (1 << 56 | len(contents)).to_bytes(8, "big") + contents


def lace(packets, style):
    """Lacing 1 is Xiph's, 2 is for packets of one size, and 3 is EBML's."""
    sizes = [len(packet) for packet in packets[:-1]]
    if style == 1:
        stated = b"".join(b"\xff" * (size // 255) + bytes([size % 255]) for size in sizes)
    elif style == 2:
        stated, packets = b"", [packet.ljust(1500, b"\0") for packet in packets]
    else:
        steps = sizes[:1] + [b - a + 0x1FFF for a, b in zip(sizes, sizes[1:], strict=False)]
        stated = b"".join(struct.pack(">H", 0x4000 | step) for step in steps)
    return bytes([0x80 | style << 1, len(packets) - 1]) + stated + b"".join(packets)


def make_laced_matroska(packets):
    """Mono AAC at 8 kHz as mkvmerge writes it, with several packets in a block. FFmpeg does not."""
    audio = element("e1", element("b5", struct.pack(">f", 8000)) + element("9f", b"\1"))
    track = element("d7", b"\1") + element("83", b"\2") + element("86", b"A_AAC")
    track += element("63a2", b"\x15\x88") + element("23e383", struct.pack(">I", 128000000)) + audio
    segment = element("1549a966", b"") + element("1654ae6b", element("ae", track))
    for index, first in enumerate(range(0, len(packets), 4)):
        block = element("a3", b"\x81\0\0" + lace(packets[first : first + 4], 1 + index % 3))
        segment += element("1f43b675", element("e7", struct.pack(">I", first * 128)) + block)
    return element("1a45dfa3", element("4282", b"matroska")) + element("18538067", segment)


if __name__ == "__main__":
    unittest.main()
