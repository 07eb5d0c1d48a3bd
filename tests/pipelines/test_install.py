"""What `meson install` lays down works without the build folder."""

import importlib.util
import json
import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from harness import BUILD, HAS_TYPELIB, SOURCE, Case, np, tone
from wav_files import write_wav


class Install(Case):
    def setUp(self):
        super().setUp()
        root = self.folder / "root"
        self.execute("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
        (plugin,) = root.rglob("libgstgpuspectrogram.so")
        self.root = root
        self.plugins = plugin.parent
        self.real_place = Path("/", self.plugins.relative_to(root))

    def test_main_job_runs(self):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))
        pipeline = "filesrc location=a.wav ! decodebin ! gpuspectrogram ! filesink location=out.f32"
        env = {
            "GST_PLUGIN_PATH_1_0": str(self.plugins),
            "GST_REGISTRY_1_0": str(self.folder / "registry.bin"),
            "LD_LIBRARY_PATH": "",
        }
        self.execute("gst-launch-1.0", *pipeline.split(), env=env)
        spectra = np.fromfile(self.folder / "out.f32", "<f4").reshape(-1, 513)
        self.assertEqual(spectra.argmax(axis=1).tolist(), [128] * 28)

    @unittest.skipUnless(
        HAS_TYPELIB and importlib.util.find_spec("gi"), "needs PyGObject and the typelib"
    )
    def test_python_finds_the_library_by_its_typelib(self):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))
        (typelib,) = self.root.rglob("girepository-1.0/GpuSpectrogram-1.0.typelib")
        env = {
            "GST_PLUGIN_PATH_1_0": str(self.plugins),
            "GST_REGISTRY_1_0": str(self.folder / "registry.bin"),
            "GI_TYPELIB_PATH": str(typelib.parent),
            "LD_LIBRARY_PATH": str(next(self.root.rglob("libgpuspectrogram.so.0")).parent),
        }
        example = SOURCE / "pipelines/examples/spectra.py"
        self.assertIn("1000 Hz", self.execute(sys.executable, example, "a.wav", env=env))

    def test_the_ffmpeg_module_is_found(self):
        if not any(BUILD.glob("io/ffmpeg/*.so")) or not shutil.which("ffmpeg"):
            self.skipTest("needs ffmpeg, and a build with its module")
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))
        self.execute("ffmpeg", "-v", "error", "-i", "a.wav", "a.m4a")
        env = {
            "GST_PLUGIN_PATH_1_0": str(self.plugins),
            "GST_REGISTRY_1_0": str(self.folder / "registry.bin"),
        }
        pipeline = "recordingsrc location=a.m4a ! filesink location=out.f32"
        self.execute("gst-launch-1.0", *pipeline.split(), env=env)
        self.assertEqual((self.folder / "out.f32").stat().st_size, 4 * 8000)
        (command,) = self.root.rglob("bin/gpuspectrogram")
        self.assertRegex(self.execute(command, "check", env=env), r"FFmpeg +OK")

    def test_the_kernels_are_there_once_and_are_found(self):
        if not any(BUILD.glob("cuda/libgpuspectrogram-cuda-*.so")):
            self.skipTest("this build has no CUDA")
        files = [path for path in self.root.rglob("*") if path.is_file() and not path.is_symlink()]
        (kernels,) = (path for path in files if b".nv_fatbin" in path.read_bytes())
        for name in "libgstgpuspectrogram.so", "bin/gpuspectrogram", "*-analyzer.so":
            (user,) = self.root.rglob(name)
            found = self.execute("ldd", user, env={"LD_LIBRARY_PATH": ""})
            self.assertTrue(kernels.samefile(re.search(rf"{kernels.name} => (.*) \(", found)[1]))

    def test_a_program_builds_on_the_c_api_without_gstreamer(self):
        (described,) = self.root.rglob("gpuspectrogram-analyzer.pc")
        described.write_text(described.read_text().replace("prefix=/", f"prefix={self.root}/", 1))
        flags = self.execute("pkg-config", "--dont-define-prefix", "--cflags", "--libs", described)
        flags += " -lm " + os.environ.get("LDFLAGS", "")
        self.execute("cc", SOURCE / "api/example.c", *flags.split())
        env = {"LD_LIBRARY_PATH": str(described.parents[1])}
        self.assertIn("finds 1000 Hz", self.execute("./a.out", env=env))
        self.assertNotIn("libgst", self.execute("ldd", "a.out", env=env))

    def test_by_default_the_plugins_go_where_gstreamer_looks(self):
        listing = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
        options = {option["name"]: option["value"] for option in listing}
        if (options["prefix"], options["plugins_dir"]) != ("/usr/local", ""):
            self.skipTest("this build chose another place")
        scanned = self.execute("pkg-config", "--variable=pluginsdir", "gstreamer-1.0").strip()
        self.assertEqual(self.real_place.resolve(), Path(scanned).resolve())


if __name__ == "__main__":
    unittest.main()
