"""What the shared objects need and offer. A build host has CUDA, and so hides a link to it."""

import re
import sys
import unittest

from harness import BUILD, HAS_VIEW, SOURCE, Case

CORE = BUILD / "gst/elements/libgstgpuspectrogram.so"
VIEW = BUILD / "gst/view/libgstspectrogramview.so"
LIBRARY = BUILD / "gst/lib/libgpuspectrogram.so"

SYSTEM = r"ld-linux.*|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+)"
GSTREAMER = r"lib(glib|gobject|gio|gmodule)-2\.0|libgst(reamer|base|audio)-1\.0"
READING = r"lib(sndfile|FLAC|mpg123|ogg|opus|vorbis)"
OURS = r"libgpuspectrogram-cuda-[\d.]+"
KERNELS = next(BUILD.glob("cuda/libgpuspectrogram-cuda-*.so"), None)


class SharedObjects(Case):
    def assert_needs_only(self, path, *allowed):
        dynamic = self.execute("readelf", "--dynamic", path, env={"LC_ALL": "C"})
        needed = re.findall(r"\(NEEDED\).*\[(.*)\.so", dynamic)
        self.assertIn("libglib-2.0", needed)
        self.assertEqual([name for name in needed if not re.fullmatch("|".join(allowed), name)], [])

    def exports(self, path):
        return set(self.execute("nm", "--dynamic", "--defined-only", "-j", path).split())

    def assert_exports_only_entry_points(self, plugin):
        name = plugin.stem.removeprefix("libgst")
        expected = {f"gst_plugin_{name}_get_desc", f"gst_plugin_{name}_register"}
        self.assertEqual(self.exports(plugin), expected)

    def test_core_plugin_needs_neither_cuda_nor_cairo(self):
        self.assert_needs_only(CORE, SYSTEM, GSTREAMER, READING, r"libjson-c|libuchardet", OURS)

    def test_core_plugin_exports_only_its_entry_points(self):
        self.assert_exports_only_entry_points(CORE)

    @unittest.skipUnless(KERNELS, "this build has no CUDA")
    def test_kernels_need_no_driver_and_hide_their_runtime(self):
        self.assert_needs_only(KERNELS, SYSTEM, r"libglib-2\.0")
        table = f"spec_cuda_native@@{KERNELS.name}"
        self.assertEqual(self.exports(KERNELS) - {KERNELS.name}, {table})

        # The loader tells of each library that is looked for, whether it is there or not.
        load = f"import ctypes; ctypes.CDLL({str(CORE)!r})"
        looked_for = self.execute(sys.executable, "-c", load, env={"LD_DEBUG": "libs"})
        self.assertIn(KERNELS.name, looked_for)
        self.assertNotRegex(looked_for, "libcuda|libcufft")

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_view_plugin(self):
        self.assert_needs_only(VIEW, SYSTEM, GSTREAMER, r"libgstvideo-1\.0|lib(cairo|pango).*")
        self.assert_exports_only_entry_points(VIEW)

    def test_library_exports_what_its_headers_declare(self):
        self.assert_needs_only(LIBRARY, SYSTEM, GSTREAMER)
        headers = "".join(path.read_text() for path in SOURCE.glob("gst/lib/gpuspectrogram*.h"))
        declared = re.findall(r"^GPU_SPECTROGRAM_API[^(]*\b(\w+) \(", headers, re.M)
        self.assertEqual(self.exports(LIBRARY), set(declared))

    def test_analyzer_exports_what_its_header_declares(self):
        header = (SOURCE / "api/gpuspectrogram-analyzer.h").read_text()
        declared = re.findall(r"^GPU_SPECTROGRAM_API[^(]*\b(\w+) \(", header, re.M)
        self.assertEqual(self.exports(BUILD / "api/libgpuspectrogram-analyzer.so"), set(declared))


if __name__ == "__main__":
    unittest.main()
