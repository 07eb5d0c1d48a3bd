"""What field recorders write: comments that outlive a conversion, time expansion and triggers."""

import struct
import unittest

from recordings import Case, needs_ffmpeg, noise, np
from test_folders import SECOND, audiomoth, utc, wamd
from wav_files import chunk, wav

TRIGGERED = audiomoth("UTC", " Amplitude threshold was 5% with 0s minimum trigger duration.")
START = utc("2021-02-24T21:00:00")


def fields(text):
    return chunk(b"guan", f"GUANO|Version:1.0\n{text}".encode())


def zeros(count):
    return np.zeros((count, 1), "<i2")


def marker(blocks):
    """Stands for `blocks` times 256 samples."""
    samples = zeros(256)
    samples[:32, 0] = [1 if blocks >> bit & 1 else -1 for bit in range(32)]
    return samples


@needs_ffmpeg
class Conversions(Case):
    def test_a_comment_tells_the_start_in_any_format(self):
        self.write("a.wav", wav(noise(4000), 8000, audiomoth("UTC-5")))
        endings = ["flac", "mp3", "ogg", "opus", "m4a", "mka", "wv", "aiff", "caf"]
        names = [f"20210224_210000.{ending}" for ending in endings]
        self.ffmpeg("-i a.wav", *names)
        for name in names:
            for callback in None, "pipe":
                with self.subTest(name, callback=callback):
                    answer = self.read(name, callback=callback)
                    self.assertEqual(answer.runs[0]["utc"], utc("2021-02-25T02:00:00"))

    def test_flac_may_keep_a_wav_files_chunks(self):
        self.write("a.wav", wav(noise(4000), 8000))
        self.ffmpeg("-i a.wav a.flac")
        flac, block = self.bytes_of("a.flac"), b"riff" + wamd("2016-05-06 17:53:04+10:00", 10)
        kept = flac[:42] + struct.pack(">I", 2 << 24 | len(block)) + block + flac[42:]
        answer = self.read(self.write("b.flac", kept))
        self.assert_whole(answer)
        self.assertEqual((answer.rate, answer.runs[0]["utc"]), (80000, utc("2016-05-06T07:53:04")))

    def test_the_users_rate_holds_for_every_decoder(self):
        names = ["r.flac", "r.mp3", "r.ogg", "r.opus", "r.m4a", "r.voc"]
        self.ffmpeg("-f lavfi -i sine=d=1:r=8000", *names)
        for name in names:
            with self.subTest(name):
                answer = self.read(name, sample_rate=80000, spans=[[0, 9999]])
                self.assert_whole(answer, "8000 Hz, but sample-rate makes it 80000 Hz")
                self.assertEqual(answer.rate, 80000)
                self.assert_same(answer.samples, self.read(name).samples)

    def test_a_triggered_recording_as_flac(self):
        self.write("t.wav", wav(np.concatenate([noise(99), marker(7), noise(99)]), 8000, TRIGGERED))
        self.ffmpeg("-i t.wav t.flac")
        runs = self.read("t.flac").runs
        self.assertEqual([(run["position"], run["count"]) for run in runs], [(0, 99), (1891, 99)])


class Rates(Case):
    def test_time_expansion(self):
        for metadata, given, rate, warning in [
            (fields("TE:10\nSamplerate:384000"), 0, 384000, None),
            (fields("TE: 10"), 0, 384000, None),
            (fields("TE:7.8125\nSamplerate:300000.5"), 0, 300000.5, None),
            (fields("TE:2.0009765625"), 0, 76837.5, None),
            (fields("TE:10\nSamplerate:384005"), 0, 384005, None),
            (fields("TE:1\nSamplerate:384000"), 0, 38400, None),
            (fields("TE:10\nSamplerate:38400"), 0, 38400, "expansion of 10"),
            (wamd("", 8), 0, 307200, None),
            (fields("TE:10"), 384000, 384000, None),
            (fields("TE:10"), 38400, 38400, "states a rate of 384000 Hz"),
            (b"", 384000, 384000, "states a rate of 38400 Hz"),
        ]:
            with self.subTest(metadata, given=given):
                name = self.write("a.wav", wav(noise(99), 38400, after=metadata))
                answer = self.read(name, sample_rate=given)
                self.assert_whole(answer, warning)
                self.assertEqual((answer.rate, answer.count), (rate, 99))

    def test_a_folder_counts_true_seconds_and_warns_once(self):
        for second in range(3):
            data = wav(noise(1000), 100, fields("TE:10"))
            self.write(f"site/20240101_00000{second}.wav", data)
        for given, warning in (0, None), (999, "states a rate of 1000 Hz"):
            answer = self.read("site", sample_rate=given)
            self.assert_whole(answer, warning)
            self.assertEqual(answer.count, 3000)


class Triggers(Case):
    """At 256 Hz, a block is a second."""

    FIRST, SECOND = noise(512, seed=1), noise(256, seed=2)
    STORED = np.concatenate(
        [zeros(512), marker(8), FIRST, marker(30), SECOND, marker(16), zeros(256)]
    )

    def assert_runs(self, answer, *runs):
        """Each run is its position and its length, in seconds."""
        self.assertEqual((answer.error, answer.warnings), (None, []))
        self.assertEqual(
            [(run["position"], run["count"], run["utc"], run["starts_run"]) for run in answer.runs],
            [(256 * at, 256 * length, START + at * SECOND, True) for at, length in runs],
        )

    def test_silences_are_gaps(self):
        for name, metadata in ("a.wav", TRIGGERED), ("20210224_210000T.WAV", b""):
            self.write(name, wav(self.STORED, 256, metadata))
            for callback in None, "pipe":
                with self.subTest(name, callback=callback):
                    answer = self.read(name, callback=callback, measure=True, step=100)
                    self.assert_runs(answer, (10, 2), (42, 1))
                    self.assertEqual(answer.length, 60 * 256)
                    self.assert_same(answer.samples, np.concatenate([self.FIRST, self.SECOND]))

    def test_seeks(self):
        name = self.write("a.wav", wav(self.STORED, 256, TRIGGERED))
        answer = self.read(name, spans=[[second * 256, 256] for second in (20, 11, 0, 12, 43, 99)])
        self.assert_runs(answer, (42, 1), (11, 1), (10, 1), (42, 1))
        parts = [self.SECOND, self.FIRST[256:], self.FIRST[:256], self.SECOND]
        self.assert_same(answer.samples, np.concatenate(parts))

    def test_a_folder(self):
        for minute, stored in enumerate([self.STORED, zeros(512), self.STORED]):
            self.write(f"site/20210224_210{minute}00T.WAV", wav(stored, 256))
        self.assert_runs(self.read("site"), (10, 2), (42, 1), (130, 2), (162, 1))
        self.assert_runs(self.read("site", spans=[[50 * 256, 9999]]), (130, 2), (162, 1))

    def test_a_marker_is_found_wherever_it_lies(self):
        lengths = range(1, 600)
        stored = np.concatenate([part for n in lengths for part in (noise(n) | 2, marker(2))])
        runs = self.read(self.write("a.wav", wav(stored, 256, TRIGGERED))).runs
        self.assertEqual([run["count"] for run in runs], list(lengths))

    def test_the_search_ends_at_a_silence_that_only_an_expanded_file_holds(self):
        samples = np.concatenate([self.FIRST, zeros(40000), noise(4_000_000)])
        name = self.write("a.wav", wav(samples, 256, TRIGGERED))
        answer = self.read(name, spans=[[0, 512]], interrupt_after=20)
        self.assert_whole(answer)
        self.assert_same(answer.samples, self.FIRST)

    def test_other_files_keep_all_their_samples(self):
        expanded = np.concatenate([zeros(512), self.FIRST, zeros(512)])
        for samples, metadata in (expanded, TRIGGERED), (self.STORED, audiomoth("UTC")):
            answer = self.read(self.write("a.wav", wav(samples, 256, metadata)))
            self.assert_whole(answer)
            self.assert_same(answer.samples, samples)


if __name__ == "__main__":
    unittest.main()
