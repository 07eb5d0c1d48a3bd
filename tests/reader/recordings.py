"""What the reader's tests share: making recordings, and reading them with read-recordings."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from types import SimpleNamespace

try:
    import numpy as np
except ImportError:
    raise unittest.SkipTest(f"{sys.executable} has no NumPy") from None

U8, S8, S16, S24, S24_32, S32, F32, F64 = range(8)

needs_ffmpeg = unittest.skipUnless(
    shutil.which("ffmpeg") and os.environ["FFMPEG_MODULE"],
    "ffmpeg is not installed, or this build has no FFmpeg module",
)
needs_sox = unittest.skipUnless(shutil.which("sox"), "sox is not installed")


def to_floats(data, sample_format):
    if sample_format == S24:
        triples = np.frombuffer(data, "u1").reshape(-1, 3)
        return to_floats(np.pad(triples, ((0, 0), (1, 0))).tobytes(), S32)
    if sample_format == S24_32:
        return (np.frombuffer(data, "i4") << 8) / 2**31
    if sample_format == U8:
        return np.frombuffer(data, "u1") / 128 - 1
    kind = {S8: "i1", S16: "i2", S32: "i4", F32: "f4", F64: "f8"}[sample_format]
    values = np.frombuffer(data, kind)
    with np.errstate(invalid="ignore"):
        return values.astype("f8") / (1 if kind[0] == "f" else 2 ** (8 * values.itemsize - 1))


def noise(count, channels=1, seed=0):
    """16-bit samples that differ everywhere, so that a shift or a swap shows."""
    return np.random.default_rng(seed).integers(-20000, 20000, (count, channels)).astype("<i2")


class Case(unittest.TestCase):
    """The tests of a class share a folder and one reading process, which must print nothing."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.printed = cls.folder / ".printed"
        cls.process = None

    @classmethod
    def tearDownClass(cls):
        if cls.process:
            cls.process.communicate(timeout=60)
            assert cls.process.returncode == 0, cls.printed.read_text()

    @classmethod
    def run_tool(cls, *command):
        done = subprocess.run(
            [str(word) for word in command], cwd=cls.folder, capture_output=True, check=False
        )
        assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
        return done.stdout

    @classmethod
    def ffmpeg(cls, *parts):
        """Each part is split at its spaces."""
        words = " ".join(parts).split()
        return cls.run_tool("ffmpeg", "-nostdin", "-v", "error", "-y", *words)

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return name

    def bytes_of(self, name):
        return (self.folder / name).read_bytes()

    def read(self, name, keep=True, quiet=True, **request):
        """Returns read-recordings' answer, with the samples as floats: [samples, channels]."""
        cls = type(self)
        if not cls.process:
            with cls.printed.open("a") as printed:
                cls.process = subprocess.Popen(
                    [os.environ["READ_RECORDINGS"]],
                    cwd=cls.folder,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=printed,
                    text=True,
                )
        request |= {"path": name} | ({"output": ".samples"} if keep else {})
        watchdog = threading.Timer(120, cls.process.kill)
        watchdog.start()
        print(json.dumps(request), file=cls.process.stdin, flush=True)
        line = cls.process.stdout.readline()
        watchdog.cancel()
        printed = cls.printed.read_text(errors="replace")
        cls.printed.write_text("")
        if not line:
            cls.process.communicate()
            cls.process = None
            self.fail(f"reading {name} crashed or hung\n{printed}")
        if quiet:
            self.assertEqual(printed, "", name)

        answer = SimpleNamespace(**{"error": None, "shortfall": None} | json.loads(line))
        if hasattr(answer, "runs"):
            answer.count = sum(run["count"] for run in answer.runs)
            if keep:
                values = to_floats(self.bytes_of(".samples"), answer.format)
                answer.samples = values.reshape(-1, answer.channels)
        return answer

    def read_pipe(self, blocks, **request):
        """Reads bytes, or an iterable of them, through a named pipe."""
        path = self.folder / "pipe"
        path.unlink(missing_ok=True)
        os.mkfifo(path)

        def feed():
            try:
                with path.open("wb") as pipe:
                    pipe.writelines([blocks] if isinstance(blocks, bytes) else blocks)
            except BrokenPipeError:
                pass

        writer = threading.Thread(target=feed, daemon=True)
        writer.start()
        answer = self.read("pipe", **request)
        writer.join()
        return answer

    def assert_whole(self, answer, warning=None):
        """The answer is one run, with no fault, and with no warning but the one named."""
        self.assertEqual((answer.error, answer.shortfall), (None, None))
        self.assertEqual(len(answer.runs), 1)
        self.assertEqual(len(answer.warnings), 1 if warning else 0, answer.warnings)
        if warning:
            self.assertIn(warning, answer.warnings[0])

    def assert_same(self, found, expected, tolerance=0.0):
        if expected.dtype.kind == "i":
            expected = expected / 2 ** (8 * expected.itemsize - 1)
        self.assertEqual(found.shape, expected.shape)
        self.assertLessEqual(np.abs(found - expected).max(initial=0), tolerance)
