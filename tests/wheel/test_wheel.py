"""An installed wheel of tools/build-wheel, which runs this. soundfile writes the recordings."""

import ctypes.util
import io
import re
import subprocess
import sys
import unittest
from importlib import metadata
from pathlib import Path

import gpuspectrogram as gs
import numpy as np
import soundfile

RATE = 48000
SITE = Path(gs.__file__).resolve().parents[1]
SYSTEM = r"(ld-linux.*|lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+))(-[\d.]+)?\.so"


class Wheel(unittest.TestCase):
    def test_it_decodes_as_soundfile_does(self):
        x = np.random.default_rng(0).uniform(-0.3, 0.3, RATE)
        for kind in ["WAV/PCM_16", "WAV/IMA_ADPCM", "FLAC/PCM_24", "MP3/MPEG_LAYER_III",
                     "OGG/VORBIS", "OGG/OPUS"]:  # fmt: skip
            with self.subTest(kind):
                file = io.BytesIO()
                container, codec = kind.split("/")
                soundfile.write(file, x, RATE, codec, format=container)
                decoded, _ = soundfile.read(io.BytesIO(file.getvalue()))
                expected = gs.compute(decoded[:RATE], RATE, fft_size=512)
                (found,) = gs.from_file(file.getvalue(), fft_size=512)
                np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-3, rtol=1e-3)

    def test_a_format_that_needs_ffmpeg_says_what_to_do(self):
        with self.assertRaisesRegex(ValueError, "without FFmpeg.*from source, or convert"):
            gs.from_file(b"\0\0\0\x18ftypM4A \0\0\0\0M4A isom" + bytes(4096))

    def test_it_takes_only_the_c_and_cpp_libraries_from_the_system(self):
        listing = subprocess.check_output(["ldd", gs._engine.__file__], text=True)
        paths = [Path(path).resolve() for path in re.findall(r"=> (.*) \(0x", listing)]
        self.assertIn("libglib", " ".join(path.name for path in paths))
        for path in paths:
            if not path.is_relative_to(SITE):
                self.assertRegex(path.name, "^" + SYSTEM)

    def test_it_uses_nothing_of_a_glib_that_the_process_has_loaded(self):
        glib = ctypes.util.find_library("gobject-2.0")
        if not glib:
            self.skipTest("this system has no GLib")
        code = (
            "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_GLOBAL);"
            "import gpuspectrogram as gs; gs.compute([0.0] * 999, 16000, preset='whisper')"
        )
        command = ["env", "LD_DEBUG=bindings", sys.executable, "-c", code, glib]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        bindings = re.findall(r"binding file (.*) \[0\] to (.*) \[0\]", done.stderr)
        used = {Path(to).name for file, to in bindings if "/gpuspectrogram" in file}
        self.assertTrue(any(name.startswith("libglib-2-") for name in used))
        self.assertEqual([name for name in used if "-2.0.so" in name], [])

    def test_it_names_no_folder_of_the_toolkit_that_built_it(self):
        self.assertNotIn(b"targets/x86_64-linux/lib", Path(gs._engine.__file__).read_bytes())

    def test_the_notice_says_where_the_source_of_each_lgpl_library_is(self):
        notice = metadata.distribution("gpuspectrogram").read_text("licenses/NOTICE")
        for name in ["libglib", "libiconv", "libsndfile", "mpg123", "lame"]:
            self.assertRegex(notice, rf"\n{name} \S+: LGPL.*\n  source: http")


if __name__ == "__main__":
    unittest.main()
