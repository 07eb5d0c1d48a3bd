"""FFmpeg's module: what it exports, what it may open, and what users hear when it is missing."""

import json
import os
import re
import shutil
import subprocess
import unittest

from recordings import Case, needs_ffmpeg, noise
from wav_files import wav

MODULE = os.environ["FFMPEG_MODULE"]


@needs_ffmpeg
class Module(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / "a.wav").write_bytes(wav(noise(8000)))
        cls.ffmpeg("-i a.wav a.m4a a.ts")
        cls.needed = re.findall(r"\[(lib.*)\]", cls.run_tool("readelf", "-d", MODULE).decode())

    def read_both(self, program, **environment):
        """Returns the errors for a.wav and a.m4a."""
        lines = subprocess.check_output(
            [program],
            input=b'{"path": "a.wav"}\n{"path": "a.m4a"}\n',
            cwd=self.folder,
            env=os.environ | environment,
        ).splitlines()
        return [json.loads(line).get("error") for line in lines]

    def test_it_exports_one_symbol_and_needs_no_gstreamer_or_cuda(self):
        exported = self.run_tool("nm", "--dynamic", "--defined-only", "-j", MODULE).split()
        self.assertEqual(exported, [b"spec_ffmpeg_module_start"])
        self.assertIn("libavformat", " ".join(self.needed))
        self.assertNotRegex(" ".join(self.needed), "gst|cuda")

    def test_without_the_module_a_file_that_needs_it_says_what_to_install(self):
        (self.folder / "far/away/bin").mkdir(parents=True)
        program = shutil.copy(os.environ["READ_RECORDINGS"], self.folder / "far/away/bin")
        plain, aac = self.read_both(program)
        if aac is None and os.path.exists(os.environ["INSTALLED_FFMPEG_MODULE"]):
            self.skipTest("an installed module was found")
        self.assertIsNone(plain)
        self.assertRegex(aac, "^a.m4a .* module is missing. Install libavformat-dev")

    def test_without_the_libraries_a_file_that_needs_them_says_what_to_install(self):
        (library,) = (name for name in self.needed if name.startswith("libavformat"))
        self.write("broken/" + library, b"")
        path = f"{self.folder}/broken:{os.environ.get('LD_LIBRARY_PATH', '')}"
        plain, aac = self.read_both(os.environ["READ_RECORDINGS"], LD_LIBRARY_PATH=path)
        self.assertIsNone(plain)
        self.assertRegex(aac, f"^a.m4a .* cannot be loaded .*{library}.* the package ffmpeg")

    def test_a_playlist_is_not_followed(self):
        for name, text in [
            ("a.ffconcat", "ffconcat version 1.0\nfile a.ts\n"),
            ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
        ]:
            self.assertIn("is not audio", self.read(self.write(name, text.encode())).error)


if __name__ == "__main__":
    unittest.main()
