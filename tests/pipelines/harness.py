"""What the pipeline tests share: a folder of their own, commands and test signals."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
except ImportError:
    raise unittest.SkipTest(f"{sys.executable} has no NumPy") from None
from wav_files import write_wav

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["GPUSPECTROGRAM_BUILD_DIR"])
HAS_VIEW = (BUILD / "gst/view/libgstspectrogramview.so").exists()
HAS_TYPELIB = (BUILD / "gst/lib/GpuSpectrogram-1.0.typelib").exists()


def import_gst():
    """Skips the whole program without PyGObject."""
    try:
        import gi

        gi.require_version("Gst", "1.0")
    except (ImportError, ValueError):
        raise unittest.SkipTest(f"{sys.executable} has no PyGObject with GStreamer") from None
    from gi.repository import Gst

    Gst.init([])
    return Gst


def tone(frequency, rate, seconds, amplitude=0.5):
    return amplitude * np.sin(2 * np.pi * frequency * np.arange(round(rate * seconds)) / rate)


def write_wav_cut_in_its_tags(path):
    write_wav(path, 8000, tone(1000, 8000, 1))
    path.write_bytes(path.read_bytes()[:36] + b"LIST\x1a\0\0\0")


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def execute(self, *command, status=0, env=None):
        """Runs a command in the test's folder and returns all that it printed."""
        done = subprocess.run(
            ["timeout", "--signal=KILL", "90", *command],  # ends the children too
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}")
        self.assertNotIn("CRITICAL", done.stdout)
        return done.stdout
