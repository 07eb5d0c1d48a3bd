"""How the build chooses its CUDA toolkit, in a project that has only cuda/toolkit."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
PROJECT = """project('trial', 'c')
cc = meson.get_compiler('c')
threads_dep = dependency('threads')
subdir('toolkit')
message(have_cuda ? ' '.join(nvcc_targets) : 'no targets')
"""


def configure(nvcc_script, *options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "meson.build").write_text(PROJECT)
        shutil.copy(ROOT / "meson_options.txt", folder)
        shutil.copytree(ROOT / "cuda/toolkit", folder / "toolkit")
        (folder / "nvcc").write_text(f"#!/bin/sh\n{nvcc_script}\n")
        (folder / "nvcc").chmod(0o755)
        return subprocess.run(
            ["meson", "setup", "build", *options],
            cwd=folder,
            env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )


class Toolkit(unittest.TestCase):
    def test_an_old_nvcc_gives_a_cpu_build_and_a_message(self):
        done = configure("echo 'Cuda compilation tools, release 11.5, V11.5.119'")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"CPU back end only: .* CUDA 11\.5, and 12\.0 or later")

    @unittest.skipUnless(NVCC, "nvcc is not installed")
    def test_files_of_another_release_are_refused(self):
        script = f'[ "$1" = --version ] && echo "release 12.99, V12.99.0" || exec {NVCC} "$@"'
        done = configure(script, "-Dcuda=enabled")
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"from CUDA 12\.99, but the headers are from \d+\.\d")

    @unittest.skipUnless(NVCC, "nvcc is not installed")
    def test_a_wrapper_leads_to_its_toolkit_and_each_generation_gets_ptx(self):
        done = configure(f'exec {NVCC} "$@"', "-Dcuda=enabled", "-Dgpu_archs=90,75,87")
        self.assertEqual(done.returncode, 0, done.stdout)
        for code in ("sm_75", "sm_87", "compute_75"):
            self.assertIn(f"arch=compute_75,code={code}", done.stdout)
        for code in ("sm_90", "compute_90"):
            self.assertIn(f"arch=compute_90,code={code}", done.stdout)

    @unittest.skipUnless(NVCC, "nvcc is not installed")
    def test_a_later_card_alone_gets_the_code_of_a_build_for_all(self):
        done = configure(f'exec {NVCC} "$@"', "-Dcuda=enabled", "-Dgpu_archs=75,120")
        if "120: left out" in done.stdout:
            self.skipTest("this nvcc does not know compute capability 12.0")
        self.assertIn("arch=compute_90,code=sm_120", done.stdout)


if __name__ == "__main__":
    unittest.main()
