"""Files on which FFmpeg or libsndfile alone lose, shift or refuse audio."""

import struct
import unittest

from effort import THOROUGH
from recordings import S24_32, Case, needs_ffmpeg, needs_sox, noise, np
from wav_files import chunk, wav, wav_header

GIB = 2**30
TAGS = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"A title\0"))
BLOCK_CODINGS = {"ms.wav": "adpcm_ms", "ima.wav": "adpcm_ima_wav", "alac.caf": "alac"}


def rf64_header(size):
    sizes = chunk(b"ds64", struct.pack("<QQQI", size + 72, size, size // 2, 0))
    plain = wav_header(0xFFFFFFFF)
    return b"RF64\xff\xff\xff\xffWAVE" + sizes + plain[12:]


class Headers(Case):
    def write_sparse(self, name, header, size, last):
        with open(self.folder / name, "wb") as file:
            file.write(header)
            file.seek(len(header) + size - last.nbytes)
            file.write(last.tobytes() + TAGS)
        return name

    def test_files_past_2_and_4_gib_are_read_to_the_end(self):
        last = noise(100)
        for header, size, warning in [
            (wav_header(3 * GIB), 3 * GIB, None),
            (rf64_header(5 * GIB), 5 * GIB, None),
            (wav_header(0xFFFFFFFF), 5 * GIB, None),
            (wav_header(9 * GIB), 9 * GIB, "more audio than its header says"),
        ]:
            with self.subTest(size=size, warning=warning):
                name = self.write_sparse("big.wav", header, size, last)
                answer = self.read(name, measure=True, spans=[[size // 2 - 100, 1000]])
                self.assert_whole(answer, warning)
                self.assertEqual(answer.length, size // 2)
                self.assert_same(answer.samples, last)

    @unittest.skipUnless(THOROUGH, "takes long; only in the thorough run")
    def test_pipes_past_2_and_4_gib_are_read_to_the_end(self):
        for stated, warning in [(0x7FFFF000, None), (5 * GIB, "more audio")]:
            blocks = [wav_header(stated), *[b"\1" * 2**20] * (5 * 1024)]
            answer = self.read_pipe(blocks, keep=False, step=2**19)
            self.assert_whole(answer, warning)
            self.assertEqual(answer.count, 5 * GIB // 2)

    def test_audio_past_the_stated_size_is_read_but_not_the_chunks_after_it(self):
        for samples in (noise(20000), np.zeros((20000, 1), "<i2")):
            for stated in (10000, 0):
                for after in (b"", TAGS, TAGS + chunk(b"id3 ", b"odd")):
                    with self.subTest(stated=stated, after=after):
                        data = wav_header(stated) + samples.tobytes() + after
                        answer = self.read(self.write("a.wav", data))
                        self.assert_whole(answer, "more audio than its header says")
                        self.assert_same(answer.samples, samples)
                        self.assert_same(self.read_pipe(data).samples, samples)

    def test_what_follows_a_right_size_is_not_audio(self):
        samples = noise(1001)
        odd = (samples >> 8).astype("i1")
        for after in [
            TAGS,
            chunk(b"Qx 7", b"private") + TAGS,
            b"LIST\x40\0\0\0cut",
            b"TAG" + bytes(125),
            bytes(300),
        ]:
            for read in (self.read_pipe, lambda data: self.read(self.write("a.wav", data))):
                with self.subTest(after=after[:4]):
                    answer = read(wav(samples, after=after))
                    self.assert_whole(answer)
                    self.assert_same(answer.samples, samples)
                    for padding in (b"", b"\0"):
                        data = wav_header(1001, bits=8) + (odd.view("u1") ^ 128).tobytes()
                        self.assert_same(read(data + padding + after).samples, odd)

    def test_a_piped_wav_of_unknown_length_is_whole(self):
        samples = noise(5000)
        for size in (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x7FFF0000, 0x80000000):
            data = wav_header(size) + samples.tobytes() + TAGS
            for answer in (self.read_pipe(data), self.read(self.write("a.wav", data))):
                self.assert_whole(answer)
                self.assert_same(answer.samples, samples)

    def test_a_cut_pipe_is_told(self):
        answer = self.read_pipe(wav(noise(16000))[: 44 + 16001])
        self.assertEqual(answer.count, 8000)
        self.assertIn(
            "ends after 1.000 s, but the file says that it lasts 2.000 s", answer.shortfall
        )

    def test_joined_wav_files_are_read_while_their_format_stays(self):
        parts = [noise(100), noise(0), noise(301, seed=1), noise(50, seed=2)]
        for after in (b"", TAGS, b"TAG" + bytes(125)):
            data = b"".join(wav(part, after=after) for part in parts)
            for answer in (self.read(self.write("a.wav", data)), self.read_pipe(data)):
                self.assert_whole(answer)
                self.assert_same(answer.samples, np.concatenate(parts))
            answer = self.read("a.wav", measure=True, spans=[[411, 5], [7, 5]])
            self.assertEqual(answer.length, 451)
            self.assert_same(answer.samples, np.concatenate([parts[3][10:15], parts[0][7:12]]))
            data += wav(noise(100), rate=16000)
            for answer in (self.read(self.write("a.wav", data)), self.read_pipe(data)):
                self.assertIn("second file", answer.shortfall)
                self.assertEqual(answer.count, 451)

    def test_extensible_ambisonic_and_many_channels(self):
        plain = bytes.fromhex("000000001000800000aa00389b71")
        ambisonic = bytes.fromhex("00002107d3118644c8c1ca000000")
        for guid, tag, channels in [(ambisonic, 1, 4), (plain, 1, 2000), (plain, 7, 2)]:
            samples = noise(50, channels)
            data, bits = samples.tobytes(), 16
            if tag == 7:
                data, bits = b"\x80\x00" * 50, 8
                samples[:] = 32124, -32124
            block = channels * bits // 8
            fields = (0xFFFE, channels, 8000, 8000 * block, block, bits, 22, bits, 0, tag)
            form = b"WAVE" + chunk(b"fmt ", struct.pack("<HHIIHHHHIH", *fields) + guid)
            answer = self.read(self.write("a.wav", chunk(b"RIFF", form + chunk(b"data", data))))
            self.assert_whole(answer)
            self.assert_same(answer.samples, samples)

    def test_24_bits_in_four_bytes_either_way(self):
        values = noise(100).astype("<i4") * 255
        for stored in (values, values << 8):
            data = bytearray(wav(stored))
            data[34] = 24
            answer = self.read(self.write("a.wav", data))
            self.assertEqual(answer.format == S24_32, stored is values)
            self.assert_same(answer.samples, values << 8)

    def test_a_header_that_contradicts_itself_gives_a_warning(self):
        data = bytearray(wav(noise(100)))
        data[22] = 5
        self.assert_whole(self.read(self.write("a.wav", data)), "read as 5 channels of 16 bits")

    def test_refusals_name_the_file_and_the_cause(self):
        whole = wav(noise(100))
        for name, data, cause in [
            ("empty.wav", b"", "is empty"),
            ("header.wav", whole[:30], "header that is cut or damaged"),
            ("rate.wav", wav_header(0, rate=0), "rate of 0 Hz"),
            ("one-bit.dff", b"FRM8" + bytes(8) + b"DSD " + bytes(999), "DSD"),
            ("notes.wav", b"Some notes, and no audio.\n" * 9, "is not audio"),
        ]:
            error = self.read(self.write(name, data)).error
            self.assertRegex(error, f"^{name} .*{cause}")
        self.assertIn("Cannot open absent.wav", self.read("absent.wav").error)

    @needs_sox
    def test_what_sox_writes(self):
        samples = noise(4000)
        self.write("source.wav", wav(samples))
        for name, options in [
            ("a.aiff", ""),
            ("a.w64", "-b 24"),
            ("float.w64", "-e float"),
            ("a.sph", ""),
            ("big.sph", "-B"),
            ("rifx.wav", "-B"),
            ("rifx24.wav", "-B -b 24"),
            ("a.caf", ""),
            ("a.paf", ""),
        ]:
            with self.subTest(name):
                self.run_tool("sox", "source.wav", *options.split(), name)
                answer = self.read(name)
                self.assert_whole(answer)
                self.assert_same(answer.samples, samples)
        for name, options in [("a.gsm", ""), ("ms.wav", "-e ms-adpcm"), ("u.sph", "-e mu-law")]:
            with self.subTest(name):
                self.run_tool("sox", "source.wav", *options.split(), name)
                decoded = np.frombuffer(self.run_tool("sox", name, "-t", "s16", "-"), "i2")
                answer = self.read(name)
                self.assert_whole(answer)
                self.assert_same(answer.samples, decoded[:, None])

    def test_g721(self):
        fields = struct.pack("<HHIIHHHH", 0x40, 1, 8000, 4000, 64, 4, 2, 0)
        form = chunk(b"fmt ", fields) + chunk(b"fact", struct.pack("<I", 2400))
        data = chunk(b"RIFF", b"WAVE" + form + chunk(b"data", noise(600).tobytes()))
        answer = self.read(self.write("a.wav", data))
        self.assert_whole(answer)
        self.assertEqual(answer.count, 2400)
        self.assertGreater(answer.samples.std(), 0.001)


@needs_ffmpeg
class Codecs(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.ffmpeg(
            r"-f lavfi -i aevalsrc=eq(n\,8000):s=16000:d=1",
            r"-f lavfi -i aevalsrc=if(lt(mod(220*t\,1)\,0.5)\,0.99\,-0.99):s=48000:d=0.3",
            "-f lavfi -i sine=d=1:r=48000,asetpts=PTS+floor(T/0.3)*0.1/TB",
            "-f lavfi -i color=s=16x16:d=9:r=2",
            "-itsoffset 2 -f lavfi -i sine=d=1:r=16000",
            "-f lavfi -i anoisesrc=d=16:r=8000:a=0.3:seed=1",
            *(f"-map 0 click.{ending}" for ending in ("mp3", "m4a", "ogg", "opus", "flac", "oga")),
            "-map 0 -c:a mp2 first.ts -map 0 -c:a mp2 -mpegts_start_pid 300",
            "-mpegts_service_id 2 -mpegts_pmt_start_pid 99 next.ts",
            "-map 0 -serial_offset 9 next.oga",
            "-map 0 -write_xing 0 -q:a 5 bare.mp3",
            *(f"-map 1 square.{ending}" for ending in ("mp3", "opus", "webm", "ogg", "flac")),
            "-map 1 -c:a libmp3lame square.mka",
            "-map 2 holes.webm -map 2 holes.opus",
            "-map 3 -map 0 -c:v mpeg4 video.mp4 -map 3 -map 4 -c:v mpeg4 late.mp4",
            "-map 3 -map 0 -c:v mpeg4 -c:a flac video.mkv -map 3 -c:v mpeg4 silent.mp4",
            "-map 3 -map 0 -c:v libtheora -c:a libvorbis video.ogv",
            *(f"-map 0 -map 1 two.{ending}" for ending in ("ogg", "mka", "mp4")),
            "-map 5 long.wma -map 5 long.tta -map 5 -c:a mp2 -ar 16000 long.avi",
            "-map 5 -c:a g722 -ar 16000 g722.wav -map 3 -map 5 video.wmv",
            *(f"-map 5 -oggpagesize 900 spanning.{ending}" for ending in ("ogg", "opus")),
            "-map 3 -map 5 -c:v mjpeg -c:a pcm_s16le pcm.mov",
            *(f"-map 5 -c:a {codec} {name}" for name, codec in BLOCK_CODINGS.items()),
            *(f"-map 5 long.{ending}" for ending in ("mp3", "ogg", "opus", "flac")),
        )

    def assert_clicks(self, answer, clicks, count):
        loudness = np.abs(answer.samples[:, 0])
        self.assertEqual(len(loudness), count)
        for click in clicks:
            self.assertEqual(loudness[click - 4000 : click + 4000].argmax(), 4000)

    def test_the_encoders_delay_and_padding_are_dropped(self):
        for name in ("click.mp3", "click.m4a", "click.ogg", "click.opus"):
            with self.subTest(name):
                answer = self.read(name, measure=True)
                self.assert_whole(answer)
                self.assert_clicks(answer, [8000], 16000)
                self.assertEqual(answer.length, 16000)

    def test_apples_tag_gives_the_delay_of_an_m4a_without_an_edit_list(self):
        data = self.bytes_of("click.m4a").replace(b"edts", b"free").replace(b"udta", b"free")
        text = b" 00000000 00000400 00000000 0000000000003E80"
        tag = b"udta" + b"iTunSMPB" + struct.pack(">I4s8x", 16 + len(text), b"data") + text
        movie = data.rindex(b"moov") - 4
        data += struct.pack(">I", 4 + len(tag)) + tag
        data = data[:movie] + struct.pack(">I", len(data) - movie) + data[movie + 4 :]
        self.assert_clicks(self.read(self.write("apple.m4a", data)), [8000], 16000)

    def test_an_m4a_whose_duration_leaves_out_the_delay_is_read_to_its_end(self):
        data = bytearray(self.bytes_of("click.m4a"))
        struct.pack_into(">I", data, data.rindex(b"mdhd") + 20, 16000)
        answer = self.read(self.write("primed.m4a", data), measure=True)
        self.assert_whole(answer)
        self.assertEqual(answer.length, 16000)
        self.assert_same(answer.samples, self.read("click.m4a").samples)

    def test_deep_alac_that_could_not_be_compressed_is_exact(self):
        deep = np.random.default_rng(0).integers(-(2**31), 2**31, (4096, 2)).astype("<i4")
        self.write("deep.wav", wav(deep & ~0xFF))
        self.ffmpeg("-i deep.wav -c:a alac 24.caf -ac 1 -c:a alac mono.caf")
        answer = self.read("24.caf")
        self.assert_whole(answer)
        self.assert_same(answer.samples, deep & ~0xFF)

        # FFmpeg cannot encode 32 bits. Such a packet is a header, the samples and an end mark.
        bits = "0" * 22 + "1" + "".join(f"{value:032b}" for value in deep[:, 0].view("u4")) + "111"
        packet = int(bits + "0" * 6, 2).to_bytes((len(bits) + 6) // 8, "big")
        table = struct.pack(">qqii", 1, 4096, 0, 0) + bytes([0x81, 0x80, len(packet) - 2**14])
        data = bytearray(self.bytes_of("mono.caf"))
        data[data.rindex(b"alac", 0, data.index(b"data")) + 13] = 32
        data = data[: data.index(b"data")]
        for name, contents in [(b"data", bytes(4) + packet), (b"pakt", table)]:
            data += name + struct.pack(">q", len(contents)) + contents
        # The description states the size of a packet if all have one size.
        struct.pack_into(">I", data, data.index(b"desc") + 28, 0)
        answer = self.read(self.write("32.caf", data))
        self.assert_whole(answer)
        self.assert_same(answer.samples, deep[:, :1])

    def test_flac_is_read_past_a_block_that_states_a_wrong_size(self):
        data = bytearray(self.bytes_of("click.flac"))
        data[45] -= 20
        answer = self.read(self.write("a.flac", data))
        self.assert_whole(answer)
        self.assert_same(answer.samples, self.read("click.flac").samples)

    def test_joined_files_are_one_run(self):
        for ending, between in [
            ("mp3", b""),
            ("mp3", b"TAG" + bytes(125)),
            ("ogg", b""),
            ("opus", b""),
            ("flac", b""),
            ("flac", b"TAG" + bytes(125)),
            ("flac", b"ID3\3\0\0\0\0\0\2ab"),
        ]:
            data = (self.bytes_of("click." + ending) + between) * 3
            name = self.write("joined." + ending, data)
            for answer in (self.read(name, measure=True), self.read_pipe(data)):
                with self.subTest(ending):
                    self.assert_whole(answer)
                    self.assert_clicks(answer, [8000, 24000, 40000], 48000)

    def test_links_that_ffmpeg_decodes_are_all_read(self):
        for first, second in [("click.oga", "next.oga"), ("first.ts", "next.ts")]:
            with self.subTest(first):
                answer = self.read(
                    self.write("joined", self.bytes_of(first) + self.bytes_of(second))
                )
                self.assert_same(answer.samples, np.tile(self.read(first).samples, (2, 1)), 1e-3)

    def test_a_joined_file_that_the_demuxer_leaves_is_told(self):
        for name in ("click.m4a", "long.avi", "long.tta", "g722.wav", "two.mka", "video.wmv"):
            with self.subTest(name):
                self.assert_whole(self.read(name))
                answer = self.read(self.write("joined", self.bytes_of(name) * 2))
                self.assertIn("second file joined", " ".join(answer.warnings))
                self.assertIsNotNone(answer.shortfall)

    def test_zeroed_bytes_that_lose_audio_are_damage(self):
        for name, from_end in [("long.wma", 90000), ("long.wma", 6000), ("long.avi", 6000)]:
            with self.subTest(name, from_end=from_end):
                self.assert_whole(self.read(name))
                data = bytearray(self.bytes_of(name))
                data[-from_end : 4096 - from_end] = bytes(4096)
                answer = self.read(self.write("damaged", data), quiet=False)
                self.assertIn("is damaged", answer.shortfall)

    def test_a_change_of_rate_ends_the_audio_with_a_reason(self):
        for ending in ("mp3", "ogg", "flac"):
            data = self.bytes_of("click." + ending) + self.bytes_of("square." + ending)
            answer = self.read(self.write("joined." + ending, data))
            self.assertEqual(answer.count, 16000)
            self.assertRegex(answer.shortfall, "from 16000 Hz .* to 48000 Hz")

    def test_an_mp3_without_a_header_is_measured_and_found_after_junk(self):
        whole = self.read("bare.mp3", measure=True)
        self.assertEqual(whole.length, whole.count)
        self.assertGreater(whole.count, 16000)
        answer = self.read(
            self.write("junk.mp3", b"\xff\xfbjunk" * 50 + self.bytes_of("bare.mp3")[45:])
        )
        self.assert_whole(answer)
        self.assert_same(answer.samples, whole.samples)

    def test_holes_give_one_warning_and_one_run(self):
        for name in ("holes.webm", "holes.opus"):
            answer = self.read(name)
            self.assert_whole(answer, "holes in its timestamps")
            self.assertIn(answer.count, range(48000, 48960))  # the last packet may be padded

    def test_lossy_audio_is_not_clipped_or_rounded(self):
        for name in ("square.mp3", "square.opus", "square.webm", "square.mka"):
            with self.subTest(name):
                self.assertGreater(np.abs(self.read(name).samples).max(), 1.02)

    def test_the_first_audio_track_is_read_beside_others(self):
        for name in ("two.ogg", "two.mka", "two.mp4", "video.mp4", "video.mkv", "video.ogv"):
            with self.subTest(name):
                answer = self.read(name)
                self.assert_whole(answer)
                self.assertEqual(answer.rate, 16000)
                self.assertAlmostEqual(answer.count, 16000, delta=512)
                self.assertEqual(np.abs(answer.samples).argmax(), 8000)

    def test_audio_that_starts_late_is_whole(self):
        answer = self.read("late.mp4")
        self.assert_whole(answer)
        self.assertGreaterEqual(answer.count, 16000)

    def test_an_mp4_track_that_ends_before_its_duration_is_not_called_whole(self):
        data = bytearray(self.bytes_of("click.m4a").replace(b"edts", b"free"))
        struct.pack_into(">I", data, data.rindex(b"mdhd") + 20, 32000)
        self.assertIn("lasts 2.000 s", self.read(self.write("short.m4a", data)).shortfall)

    def test_pcm_in_a_movie_is_read_by_its_chunks_and_its_edit_list(self):
        whole = self.read("long.flac").samples
        self.ffmpeg("-ss 1.3 -i pcm.mov -c copy trimmed.mov")
        # The same track as ISO describes it: little-endian, 16 bits.
        data = self.bytes_of("pcm.mov").replace(b"sowt", b"ipcm")
        at = data.rindex(b"chan")
        self.write("iso.mp4", data[:at] + b"pcmC\0\0\0\0\1\x10" + data[at + 10 :])
        for name, first in [("pcm.mov", 0), ("iso.mp4", 0), ("trimmed.mov", 10400)]:
            with self.subTest(name):
                self.assert_same(self.read(name, step=777).samples, whole[first:], 2**-15)
                answer = self.read(name, measure=True, spans=[[100001, 9000]])
                self.assertEqual((answer.length, answer.warnings), (len(whole) - first, []))
                self.assert_same(answer.samples, whole[first + 100001 :][:9000], 2**-15)

    def test_a_video_without_audio_is_refused(self):
        self.assertEqual(self.read("silent.mp4").error, "silent.mp4 has no audio track.")

    def test_far_seeks_reach_the_sample(self):
        for name in ("long.mp3", "long.ogg", "long.opus", "long.flac", *BLOCK_CODINGS):
            with self.subTest(name):
                whole = self.read(name).samples
                starts = [120001, 60003, 127900, 7, 99999]
                answer = self.read(name, measure=True, spans=[[start, 300] for start in starts])
                self.assertEqual((answer.length, answer.warnings), (len(whole), []))
                expected = np.concatenate([whole[start : start + 300] for start in starts])
                self.assert_same(answer.samples, expected, 1e-5)

    def test_seeks_after_measuring_reach_every_link_of_a_chain(self):
        for ending in ("ogg", "opus"):
            with self.subTest(ending):
                links = self.bytes_of("long." + ending), self.bytes_of("spanning." + ending)
                name = self.write("chain." + ending, b"".join(links * 2))
                whole = self.read(name).samples
                starts = [len(whole) - 300, 150000, 400000, 260000, 330000]
                answer = self.read(name, measure=True, spans=[[start, 300] for start in starts])
                self.assertEqual((answer.length, answer.warnings), (len(whole), []))
                expected = np.concatenate([whole[start : start + 300] for start in starts])
                self.assert_same(answer.samples, expected, 1e-5)

    def test_flac_is_read_whatever_length_it_states(self):
        whole = self.read("click.flac").samples
        for stated, warning in [(0, None), (5000, "more audio"), (16000, None)]:
            data = bytearray(self.bytes_of("click.flac"))
            data[22:26] = struct.pack(">I", stated)
            tagged = b"ID3\3\0\0\0\0\0\2ab" + data + (b"TAG" + bytes(125)) * (stated > 0)
            for answer in (self.read(self.write("a.flac", tagged)), self.read_pipe(tagged)):
                self.assert_whole(answer, warning)
                self.assert_same(answer.samples, whole)

    def test_joined_flac_files_are_measured_and_sought(self):
        data, whole = self.bytes_of("long.flac"), self.read("long.flac").samples
        name = self.write("joined.flac", data * 2)
        answer = self.read(name, measure=True, spans=[[200000, 300], [100000, 300]])
        self.assertEqual((answer.length, answer.warnings), (2 * len(whole), []))
        self.assert_same(
            answer.samples, np.tile(whole, (2, 1))[np.r_[200000:200300, 100000:100300]]
        )
        answer = self.read(self.write("joined.flac", data[: len(data) // 2] + data))
        self.assertIn("damaged", answer.shortfall)
        self.assert_same(answer.samples[-len(whole) :], whole)

    def test_a_small_flac_file_before_a_large_one_of_its_length_is_seen(self):
        self.write("loud.wav", wav(noise(400000)))
        self.ffmpeg("-i loud.wav loud.flac -af volume=0 silent.flac")
        loud, whole = self.bytes_of("loud.flac"), self.read("loud.flac").samples
        name = self.write("joined.flac", self.bytes_of("silent.flac") + loud)
        answer = self.read(name, measure=True, spans=[[300000, 300], [700000, 300]])
        self.assertEqual(answer.length, 2 * len(whole))
        self.assert_same(answer.samples, np.concatenate([0 * whole[:300], whole[300000:300300]]))

    def test_damaged_flac_frames_become_silence_and_the_rest_keeps_its_time(self):
        data, whole = self.bytes_of("long.flac"), self.read("long.flac").samples
        first_frame = data.index(b"\xff\xf8", 42)
        for start, size, new in [
            (first_frame, 1, b"\0"),
            (100000, 1, bytes([data[100000] ^ 4])),
            (100000, 120000, bytes(120000)),
            (100000, 9000, b""),
            (len(data) - 4000, 200, bytes(200)),
            (len(data) - 1, 1, bytes([data[-1] ^ 4])),
        ]:
            damaged = data[:start] + new + data[start + size :]
            for answer in (self.read_pipe(damaged), self.read(self.write("a.flac", damaged))):
                with self.subTest(start=start, size=size):
                    self.assertIn("is damaged near", answer.shortfall)
                    self.assertEqual(answer.count, len(whole))
                    wrong = answer.samples != whole
                    self.assertFalse(answer.samples[wrong].any())
                    self.assertLess(wrong.mean(), size / len(data) + 0.02)
            late = self.read("a.flac", spans=[[110000, 300]])
            self.assert_same(late.samples, whole[110000:110300])

    def test_a_fault_after_the_part_that_is_read_does_not_count(self):
        for ending in ("mp3", "ogg", "flac"):
            data = self.bytes_of("long." + ending)
            name = self.write("half." + ending, data[: len(data) // 2])
            self.assert_whole(self.read(name, measure=True, spans=[[0, 8000]]))
            self.assertIn("cut short", self.read(name, spans=[[100000, 1]]).shortfall)


if __name__ == "__main__":
    unittest.main()
