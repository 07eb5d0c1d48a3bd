"""Containers, codecs, sample formats, channel counts and rates, against ffmpeg's decoding: whole,
by seeks, through a pipe, cut, and damaged."""

import os
import random
import re
import unittest
from dataclasses import dataclass

from effort import THOROUGH
from recordings import Case, needs_ffmpeg, np
from wav_files import wav

ONLY = os.environ.get("GPUSPECTROGRAM_TEST_KINDS", "")  # a pattern for "codec.ending"
LOSSY = 2e-4  # two decoders of one codec round differently


@dataclass(frozen=True)
class Kind:
    ending: str
    codec: str
    options: str = ""
    tolerance: float = 0
    most_channels: int = 8
    rates: tuple = (8000, 44100, 96000)
    # The file holds whole packets and does not say which samples are padding.
    padded: bool = False
    # Nothing in the file tells where it should end.
    endless: bool = False
    # The file states no delay, and ffmpeg drops this many by a rule of its own.
    dropped_samples: int = 0


def lossy(ending, codec, options="", **fields):
    return Kind(ending, codec, options, **{"tolerance": LOSSY, "rates": (16000, 44100)} | fields)


def telephone(ending, codec, **fields):
    return Kind(ending, codec, most_channels=1, rates=(8000,), padded=True, **fields)


OPUS = {"rates": (48000,)}
AC3 = {"rates": (48000,), "most_channels": 6, "padded": True}
USUAL = [
    Kind("wav", "pcm_s24le"),
    Kind("wav", "pcm_mulaw"),
    Kind("wav", "pcm_s16le", "-rf64 always"),
    Kind("w64", "pcm_f32le"),
    Kind("aiff", "pcm_s16be"),
    Kind("caf", "pcm_f64be"),
    Kind("au", "pcm_alaw"),
    Kind("wav", "adpcm_ms", most_channels=2, padded=True),
    Kind("flac", "flac", "-sample_fmt s16"),
    lossy("mp3", "libmp3lame", most_channels=2),
    lossy("ogg", "libvorbis"),
    lossy("opus", "libopus", **OPUS),
    lossy("webm", "libopus", **OPUS),
    lossy("m4a", "aac", most_channels=6),
    Kind("m4a", "alac", most_channels=6),
    Kind("mka", "flac"),
    Kind("mov", "pcm_s24le", rates=(96000,)),
    lossy("ts", "mp2", most_channels=2, padded=True, endless=True),
]
LITTLE = ["pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le"]
BIG = ["pcm_s16be", "pcm_s24be", "pcm_s32be", "pcm_f32be", "pcm_f64be"]
G711 = ["pcm_mulaw", "pcm_alaw"]
OTHERS = [
    *(Kind(ending, codec) for ending in ("wav", "w64") for codec in ["pcm_u8", *LITTLE, *G711]),
    *(Kind(end, codec) for end in ("aiff", "au", "caf") for codec in ["pcm_s8", *BIG, *G711]),
    *(Kind("caf", codec) for codec in LITTLE),
    *(Kind("mka", codec) for codec in ("pcm_s16be", "pcm_s24le")),
    *(Kind("mov", codec) for codec in ["pcm_s8", "pcm_u8", *LITTLE, *BIG]),
    Kind("aiff", "pcm_s16le"),
    Kind("aiff", "pcm_u8"),
    *(Kind("sf", codec, endless=True) for codec in ["pcm_s8", *LITTLE, *G711]),
    Kind("avi", "pcm_s16le", most_channels=2),
    Kind("mka", "pcm_f32le"),
    Kind("voc", "pcm_s16le", most_channels=2, endless=True),
    Kind("flac", "flac", "-sample_fmt s32"),
    Kind("oga", "flac"),
    Kind("caf", "alac", most_channels=6),
    Kind("wv", "wavpack", most_channels=2),
    Kind("wav", "adpcm_ima_wav", most_channels=2, padded=True, tolerance=0.01),
    Kind("aiff", "adpcm_ima_qt", most_channels=2, padded=True, tolerance=0.01),
    Kind("wav", "g722", most_channels=1, rates=(16000,)),
    telephone("wav", "libgsm_ms"),
    telephone("gsm", "libgsm", endless=True),
    lossy("mp3", "libmp3lame", "-q:a 4", most_channels=2, rates=(8000, 22050, 48000)),
    lossy("mp3", "libmp3lame", "-write_xing 0", most_channels=2, padded=True, endless=True),
    lossy("wav", "libmp3lame", most_channels=2, padded=True),
    lossy("mp2", "mp2", most_channels=2, padded=True, endless=True),
    lossy("mp4", "libmp3lame", most_channels=2, padded=True),
    lossy("mka", "libmp3lame", most_channels=2, padded=True),
    lossy("mp4", "libopus", **OPUS),
    lossy("webm", "libvorbis", padded=True),
    lossy("m4a", "aac", "-movflags +faststart", most_channels=6),
    lossy("mp4", "aac", "-movflags frag_keyframe+empty_moov", most_channels=2, padded=True),
    lossy("aac", "aac", most_channels=6, padded=True, endless=True),
    lossy("ts", "aac", most_channels=2, padded=True, endless=True),
    lossy("mka", "aac", most_channels=2, padded=True),
    lossy("flv", "aac", most_channels=2, padded=True, endless=True),
    lossy("mpg", "mp2", most_channels=2, padded=True, endless=True),
    lossy("ac3", "ac3", endless=True, tolerance=0.01, **AC3),
    lossy("mka", "eac3", **AC3),
    lossy("wma", "wmav2", most_channels=2, rates=(16000,), dropped_samples=1024, padded=True),
]


def list_files():
    """By default each usual kind has one shape, and the shapes take turns."""
    for index, kind in enumerate(dict.fromkeys(USUAL + OTHERS) if THOROUGH else USUAL):
        if not re.search(ONLY, f"{kind.codec}.{kind.ending}"):
            continue
        counts = [count for count in (1, 2, 6, 8) if count <= kind.most_channels]
        shapes = [(count, rate) for count in counts for rate in kind.rates]
        turn = (counts[-1 - index % 2 * (len(counts) > 1)], kind.rates[0])
        for channels, rate in shapes if THOROUGH else [turn]:
            yield f"{index}-{kind.codec}-{channels}-{rate}.{kind.ending}", kind, channels, rate


def make_signal(channels, rate):
    """A sweep of its own in each channel, low enough for a codec's LFE channel."""
    time = np.arange(round(1.37 * rate))[:, None] / rate
    return (0.4 * np.sin(2 * np.pi * (30 + 9 * np.arange(channels) + 20 * time) * time)).astype(
        "f4"
    )


@needs_ffmpeg
class Matrix(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.files = list(list_files())
        # ffmpeg takes long to start, so each run makes many files.
        for first in range(0, len(cls.files), 40):
            inputs, outputs, encoded, decoded = [], [], [], []
            for index, (name, kind, channels, rate) in enumerate(cls.files[first : first + 40]):
                source = cls.folder / f"{channels}-{rate}.source"
                source.write_bytes(wav(make_signal(channels, rate), rate))
                inputs.append(f"-i {source.name}")
                outputs.append(f"-map {index} -c:a {kind.codec} {kind.options} {name}")
                # ffmpeg's own Opus decoder is not the reference one.
                opus = "-request_sample_fmt flt -c:a libopus" if kind.codec == "libopus" else ""
                encoded.append(f"{opus} -i {name}")
                decoded.append(f"-map {index} -f f64le {name}.f64")
            cls.ffmpeg(*inputs, *outputs)
            cls.ffmpeg(*encoded, *decoded)

    def test_samples_are_ffmpegs(self):
        for name, kind, channels, rate in self.files:
            with self.subTest(name):
                answer = self.read(name, measure=True, step=1001)
                self.assert_whole(answer)
                self.assertEqual((answer.rate, answer.channels), (rate, channels))
                expected = np.frombuffer(self.bytes_of(name + ".f64")).reshape(-1, channels)
                # ffmpeg leaves the padding at the end of some files that do state it.
                count, original = answer.count, len(make_signal(1, rate))
                if kind.padded:
                    self.assertIn(count, range(min(original, len(expected)), len(expected) + 1153))
                else:
                    self.assertIn(count, (original, len(expected)))
                common = min(count - kind.dropped_samples, len(expected))
                found = answer.samples[kind.dropped_samples :]
                self.assert_same(found[:common], expected[:common], kind.tolerance)
                if answer.encoding != "FFmpeg":
                    self.assertEqual(answer.length, count)

    def test_seeks_reach_the_sample(self):
        for name, kind, _, _ in self.files:
            with self.subTest(name):
                whole = self.read(name).samples
                starts = [len(whole) - 70, 1, len(whole) + 5, 0, len(whole) // 3]
                answer = self.read(name, spans=[[start, 500] for start in starts])
                self.assertEqual((answer.error, answer.warnings), (None, []))
                self.assertEqual([run["position"] for run in answer.runs], starts[:2] + starts[3:])
                expected = np.concatenate([whole[start : start + 500] for start in starts])
                self.assert_same(answer.samples, expected, kind.tolerance)

    def test_a_pipe_gives_the_same(self):
        for name, kind, _, _ in self.files:
            if kind.ending == "gsm":  # only its name tells what it is
                continue
            with self.subTest(name):
                answer = self.read_pipe(self.bytes_of(name))
                self.assert_whole(answer)
                self.assert_same(answer.samples, self.read(name).samples)

    def test_a_callers_function_gives_the_same(self):
        for name, _, _, _ in self.files:
            whole = self.read(name)
            for callback in ("file", "pipe"):
                with self.subTest(name, callback=callback):
                    answer = self.read(name, callback=callback)
                    self.assert_whole(answer)
                    self.assert_same(answer.samples, whole.samples)

    def test_an_interrupted_reader_can_seek_and_read_again(self):
        for name, kind, _, _ in self.files:
            whole = self.read(name).samples
            start, interrupted = len(whole) // 2, 0
            for polls in (0, 2, 5, 11, 23, 47, 95):
                with self.subTest(name, polls=polls):
                    answer = self.read(
                        name, interrupt_after=polls, spans=[[start, 10**6]], measure=True, step=50
                    )
                    if answer.error:
                        self.assertIn("interrupted", answer.error)
                        self.assertFalse(hasattr(answer, "runs"))
                        continue
                    interrupted += answer.was_interrupted
                    self.assert_whole(answer)
                    self.assert_same(answer.samples, whole[start:], kind.tolerance)
            self.assertGreater(interrupted, 0, name)

    def test_a_cut_file_gives_what_is_there_and_says_so(self):
        for name, kind, _, _ in self.files:
            whole = self.read(name).samples
            data = self.bytes_of(name)
            draw = random.Random(name)
            for size in [len(data) // 2, draw.randrange(80), draw.randrange(len(data))][
                : 2 + THOROUGH
            ]:
                with self.subTest(name, size=size):
                    answer = self.read(self.write("cut." + kind.ending, data[:size]), quiet=False)
                    if answer.error:
                        self.assertIn("cut." + kind.ending, answer.error)
                        continue
                    if answer.count < len(whole) and not kind.endless:
                        self.assertIsNotNone(answer.shortfall)
                    # A codec may fill up the packet that was cut.
                    good = max(answer.count - 4096 * kind.padded, 0)
                    self.assert_same(answer.samples[:good], whole[:good], kind.tolerance)

    def test_a_joined_file_is_read_or_told(self):
        for name, kind, _, _ in self.files:
            with self.subTest(name):
                whole = self.read(name).samples
                data = self.bytes_of(name) * 2
                answer = self.read(self.write("joined." + kind.ending, data), quiet=False)
                if answer.shortfall:
                    self.assertNotIn(answer.encoding, ("WAV", "AIFF", "CAF", "AU", "FLAC"))
                elif kind.tolerance or kind.padded:
                    self.assertAlmostEqual(answer.count, 2 * len(whole), delta=2304)
                else:
                    self.assert_same(answer.samples, np.tile(whole, (2, 1)))

    def test_damage_never_changes_the_length_in_silence(self):
        """Most codecs have no checksum, so other samples of the same length cannot be told."""
        for name, kind, _, _ in self.files:
            whole = self.read(name)
            draw = random.Random(name)
            for _ in range(3 if THOROUGH else 1):
                data = bytearray(self.bytes_of(name))
                start = draw.randrange(len(data) // 4, len(data) * 3 // 4)
                size = min(draw.choice([1, 30, 700]), len(data) // 8)
                data[start : start + size] = draw.choice([bytes(size), draw.randbytes(size)])
                with self.subTest(name, start=start, size=size):
                    answer = self.read(self.write("damaged." + kind.ending, data), quiet=False)
                    if answer.error or answer.warnings:
                        continue
                    # An Opus packet's first bytes say how long it is, up to 120 ms.
                    is_bare_opus = kind.codec == "libopus" and kind.ending != "opus"
                    self.assertAlmostEqual(answer.count, whole.count, delta=5760 * is_bare_opus)
                    if kind.ending in ("flac", "ogg", "opus"):
                        self.assert_same(answer.samples, whole.samples)


if __name__ == "__main__":
    unittest.main()
