"""A recorder is left running for days of stream time, sped up, with hourly files. Its clock drifts,
its input drops out, its disk fills, and it is killed. Every frame must be in exactly one file, and
the memory must stay flat. The thorough run makes each case a week long."""

import json
import os
import resource
import subprocess
import sys
import time
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "pipelines"))
import effort
from harness import BUILD, Case, np

RECORDER = BUILD / "tests/sink/recorder"
HOURS = 7 * 24 if effort.THOROUGH else 10
HOUR = 3600 * 10**9
FRAME = 80 * 10**6
BUFFER_FRAMES = 12
FRAME_SAMPLES = 64
BASE = 1024

# The allocators' caches would count as heap in use, and they take days to fill.
NO_CACHES = {"G_SLICE": "always-malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


class Soak(Case):
    def setUp(self):
        """Plans the buffers that arrive: the number of each one's first frame, and its UTC."""
        super().setUp()
        self.random = np.random.default_rng(effort.first_seed(0))
        first = np.arange(0, HOURS * HOUR // FRAME, BUFFER_FRAMES)
        drift = 200e-6 * np.sin(2 * np.pi * first * FRAME / (9 * HOUR))
        durations = np.round(BUFFER_FRAMES * FRAME * (1 + drift)).astype(np.int64)
        utc = 1714565432_123456789 + np.cumsum(durations)
        arrives = np.ones(len(first), bool)
        for start in self.random.integers(0, len(first), 3 * HOURS):
            arrives[start : start + self.random.integers(1, 100)] = False
        arrives[len(first) // 2 :][:5000] = False  # for over an hour
        self.plan = np.stack([first, utc], axis=1)[arrives]
        (self.folder / "out").mkdir()

    def record(self, buffers, room=None, is_killed=False):
        """Returns the exit status, the lines of states, and the errors. A limit on a file's size
        fails writes as a full disk does."""
        limit = (room, room) if room else resource.getrlimit(resource.RLIMIT_FSIZE)
        with subprocess.Popen(
            RECORDER,
            cwd=self.folder / "out",
            env=os.environ | NO_CACHES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),  # noqa: PLW1509
        ) as process:
            if is_killed:
                process.stdin.write(buffers.tobytes())  # until the last 4096 are in the pipe
                process.stdin.flush()
                time.sleep(self.random.uniform(0, 0.02))
                process.kill()
            output, errors = process.communicate(None if is_killed else buffers.tobytes())
        return process.returncode, output.decode().splitlines(), errors.decode()

    def files(self):
        return sorted((self.folder / "out").glob("*.npy"))

    def read_numbers(self, path):
        digits = np.round(np.load(path) / FRAME_SAMPLES).astype(np.int64)
        return digits[:, 0, 0] * BASE + digits[:, 1, 0] if len(digits) else np.zeros(0, np.int64)

    def check_files(self, expected):
        """The files hold these frames, each once, in order, and at its time, and the folder reads
        back as one result. Returns how many of the files are not complete."""
        found, incomplete = [], 0
        for path in self.files():
            numbers = self.read_numbers(path)
            about = json.loads(path.with_suffix(".json").read_bytes())
            incomplete += not about["complete"]
            utc = np.zeros(len(numbers), np.int64)
            for run in about["runs"]:
                rest = utc[run["first_frame"] :]
                rest[:] = run["start_utc_ns"] + FRAME * np.arange(len(rest))
            first, start = self.plan[np.searchsorted(self.plan[:, 0], numbers, "right") - 1].T
            self.assertLess(abs(start + (numbers - first) * FRAME - utc).max(initial=0), 45e6, path)
            self.assertLessEqual(len(set(utc // HOUR)), 1, path)
            for name in [time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(t // 10**9)) for t in utc[:1]]:
                self.assertTrue(path.name.startswith(name), path)
            found.append(numbers)
        np.testing.assert_array_equal(np.concatenate(found), expected)
        self.execute(RECORDER, "spectrogramsrc location=out ! spectrogramsink location=all.npy")
        np.testing.assert_array_equal(self.read_numbers(self.folder / "all.npy"), expected)
        return incomplete

    def list_frames(self, buffer=0):
        return (self.plan[buffer:, :1] + np.arange(BUFFER_FRAMES)).ravel()

    def test_memory_stays_flat(self):
        status, told, errors = self.record(self.plan)
        self.assertEqual((status, errors), (0, ""))
        self.assertEqual(self.check_files(self.list_frames()), 0)
        self.assertEqual(len(self.files()), len(np.unique(self.plan[:, 1] // HOUR)))

        _, heap, resident, files = np.loadtxt(told[2:], np.int64).T
        print(f"{len(self.list_frames())} frames in {len(self.files())} files; ", end="")
        print(f"heap {heap[0]} to {heap[-1]} bytes, ", end="")
        print(f"resident {resident[0]} to {resident[-1]}")
        self.assertLessEqual(files[-1], files[0])
        # Buffers on their way add to a moment's figures, so the least ones count.
        third = len(heap) // 3
        if heap[0] == 0:
            self.skipTest("a sanitizer hides the memory; the files were checked")
        self.assertLess(heap[-third:].min() - heap[:third].min(), 8 << 10)
        self.assertLess(resident[-third:].min() - resident[:third].min(), 1 << 20)

    def test_kills_and_a_full_disk_cost_no_frame_that_was_written(self):
        """Each start goes on with the buffer after the last frame on the disk."""
        buffer, starts, expected, earlier = 0, 0, [], {}
        while buffer < len(self.plan):
            room = {1: 100000, 2: 100}.get(starts % 6)
            end = buffer + self.random.integers(5000, 9000)
            is_killed = not room and end < len(self.plan)
            status, told, errors = self.record(self.plan[buffer:end], room, is_killed)
            self.assertRegex(errors, r"^$" if status != 1 else r"write .*too large")
            starts += 1

            stamps = {path: path.stat().st_mtime_ns for path in self.files()}
            self.assertLessEqual(earlier.items(), stamps.items(), "a file was touched")
            new = [self.read_numbers(path) for path in stamps if path not in earlier]
            earlier = stamps
            if room == 100:
                self.assertEqual((status, new), (1, []))
            last = max((numbers[-1] for numbers in new if len(numbers)), default=-1)
            for line in told:
                self.assertGreaterEqual(last, int(line.split()[0]))
            frames = self.list_frames(buffer)
            expected.append(frames[frames <= last])
            buffer = max(buffer, np.searchsorted(self.plan[:, 0], last, "right"))

        incomplete = self.check_files(np.concatenate(expected))
        print(f"{len(self.files())} files from {starts} starts; {incomplete} are not complete")
        self.assertGreater(starts, 3)
        self.assertLessEqual(incomplete, 2 * starts)


if __name__ == "__main__":
    unittest.main()
