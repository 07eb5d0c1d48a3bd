"""What each writer may replace, and what becomes of the earlier file and of a second writer."""

import contextlib
import itertools
import json
import os
import shutil
import stat
import subprocess
import time
import unittest

import numpy as np
from harness import BUILD, HAS_VIEW, Case, tone
from wav_files import write_wav

COMMAND = BUILD / "cli/gpuspectrogram"
ARRAY, ABOUT = "out/a.wav.npy", "out/a.wav.json"


def sink(source, *settings):
    reading = "gst-launch-1.0", "-q", "recordingsrc", f"location={source}/a.wav"
    return *reading, "!", "gpuspectrogram", *settings, "!", "spectrogramsink", f"location={ARRAY}"


def features(source, *settings):
    return COMMAND, "features", "-q", f"{source}/a.wav", ARRAY, *settings


def batch(source, *settings):
    return COMMAND, "batch", "-q", "--force", source, "out", *settings


WRITERS = sink, features, batch


class Replacing(Case):
    def setUp(self):
        super().setUp()
        for name in "short", "endless", "out":
            (self.folder / name).mkdir()
        for name in "short", "endless":
            write_wav(self.folder / name / "a.wav", 16000, tone(1000, 16000, 1))
        os.truncate(self.folder / "endless/a.wav", 1 << 40)  # silence for a year, in no space
        self.array = self.folder / ARRAY

    def empty_output_folder(self):
        shutil.rmtree(self.folder / "out")
        (self.folder / "out").mkdir()

    def listing(self):
        return sorted(set(os.listdir(self.folder / "out")) - {"manifest.jsonl"})

    def attempt(self, *command):
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=90, check=False
        )

    def assert_fails(self, command, cause):
        done = self.attempt(*command)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(cause, done.stdout + done.stderr)

    def start_endless(self, writer):
        """Returns once the writer has its output, of which it never finishes a row."""
        process = subprocess.Popen(writer("endless", "average=0"), cwd=self.folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        deadline = time.monotonic() + 90
        while not self.holds_lock(process):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)
        return process

    def holds_lock(self, process):
        for number in os.listdir(f"/proc/{process.pid}/fdinfo"):
            path = f"/proc/{process.pid}/fdinfo/{number}"
            with contextlib.suppress(FileNotFoundError), open(path) as info:
                if "lock:" in info.read():
                    return True
        return False

    def test_a_second_writer_is_refused_until_the_first_is_gone(self):
        for first, has_earlier in itertools.product(WRITERS, (False, True)):
            with self.subTest(first=first.__name__, has_earlier=has_earlier):
                self.empty_output_folder()
                if has_earlier:
                    self.execute(*features("short", "fft-size=64"))
                process = self.start_endless(first)
                for second in WRITERS:
                    self.assert_fails(second("short"), "another command or pipeline is writing")
                self.assertIsNone(process.poll())
                process.kill()
                process.wait()
                if has_earlier:
                    self.assertEqual(np.load(self.array).shape, (997, 1, 33))

                self.execute(*first("short"))
                self.assertEqual(np.load(self.array).shape, (59, 1, 513))
                self.assertEqual(self.listing(), ["a.wav.json", "a.wav.npy"])

    def test_a_hard_link_and_a_memory_map_keep_the_earlier_result(self):
        for writer in WRITERS:
            self.execute(*writer("short"))
            links = [self.folder / f"{writer.__name__}.{ending}" for ending in ("npy", "json")]
            for name, link in zip((ARRAY, ABOUT), links, strict=True):
                os.link(self.folder / name, link)
            before = [link.read_bytes() for link in links]
            mapped, values = np.load(self.array, mmap_mode="r"), np.load(self.array)
            self.execute(*writer("short", "average=0", "log=db"))
            self.assertEqual(np.load(self.array).shape, (1, 1, 513))
            self.assertEqual([link.read_bytes() for link in links], before)
            np.testing.assert_array_equal(mapped, values)

    def test_permissions_stay(self):
        for writer, mode in zip(WRITERS, (0o600, 0o664, 0o640), strict=True):
            self.execute(*writer("short"))
            paths = list((self.folder / "out").iterdir())
            for path in paths:
                path.chmod(mode)
            self.execute(*writer("short", "log=db"))
            self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in paths}, {mode})

    def test_what_is_read_only_is_kept(self):
        as_user = []
        if os.geteuid() == 0:
            as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"]
            if not shutil.which("setpriv") or self.attempt(*as_user, "true").returncode:
                self.skipTest("root may write anything")
        self.execute(*features("short"))
        before = self.array.read_bytes()
        for path, writer in itertools.product((self.array, self.folder / "out"), WRITERS):
            path.chmod(0o555)
            self.assert_fails([*as_user, *writer("short", "log=db")], "Permission denied")
            path.chmod(0o755)
            self.assertEqual(self.array.read_bytes(), before)
            self.assertEqual(self.listing(), ["a.wav.json", "a.wav.npy"])

    def test_a_link_is_followed_where_the_user_named_it(self):
        (self.folder / "store").mkdir()
        self.array.symlink_to("../store/x.npy")
        (self.folder / ABOUT).symlink_to(self.folder / "store/x.json")
        for writer, bins in (sink, 33), (features, 65), (batch, 65):
            self.execute(*writer("short", f"fft-size={512 if writer is batch else 2 * bins - 2}"))
            self.assertEqual(self.array.is_symlink(), writer is not batch)
            self.assertEqual(sorted(os.listdir(self.folder / "store")), ["x.json", "x.npy"])
            about = json.loads((self.folder / "store/x.json").read_text())
            self.assertEqual(np.load(self.folder / "store/x.npy").shape[2], bins)
            self.assertEqual(about["settings"]["bins"], bins)
        self.assertEqual(np.load(self.array).shape[2], 257)

    def trace(self, *options):
        """The start of a command that runs another with faults in its system calls."""
        command = "strace", "-f", "-o", "/dev/null", "-E", "ASAN_OPTIONS=detect_leaks=0", *options
        if not shutil.which("strace") or self.attempt(*command, "true").returncode:
            self.skipTest("strace is not installed, or may not run")
        return command

    def test_a_batch_that_is_killed_as_it_names_either_file_can_be_rerun(self):
        for has_earlier, call, number in [
            (False, "linkat", 1),
            (False, "/^rename", 1),
            (True, "/^rename", 1),
            (True, "/^rename", 2),
        ]:
            self.empty_output_folder()
            if has_earlier:
                self.execute(*batch("short", "fft-size=64"))
            killer = self.trace(f"--inject={call}:signal=KILL:when={number}")
            for _ in range(2):
                self.assertEqual(self.attempt(*killer, *batch("short")).returncode, -9)
                self.assertFalse(self.array.exists())
            self.assertIn("1 written", self.execute(COMMAND, "batch", "short", "out"))
            self.assertEqual(self.listing(), ["a.wav.json", "a.wav.npy"])

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_a_picture_follows_the_same_rules(self):
        picture = COMMAND, "picture", "-q", "short/a.wav", "out/a.svg"
        (self.folder / "out/a.svg").symlink_to("../a.svg")
        self.execute(*picture)
        os.link(self.folder / "a.svg", self.folder / "kept.svg")
        before = (self.folder / "kept.svg").read_bytes()
        (self.folder / "a.svg").chmod(0o600)
        self.execute(*picture, "max-frequency=2000")
        self.assertEqual((self.folder / "kept.svg").read_bytes(), before)
        self.assertNotEqual((self.folder / "a.svg").read_bytes(), before)
        self.assertEqual(stat.S_IMODE((self.folder / "a.svg").stat().st_mode), 0o600)

        self.start_endless(lambda *_: (COMMAND, "picture", "-q", "endless/a.wav", "a.svg"))
        self.assert_fails(picture, "another command or pipeline is writing")


if __name__ == "__main__":
    unittest.main()
