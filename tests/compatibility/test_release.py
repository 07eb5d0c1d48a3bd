"""Holds this version to the last release's interface, and to the files of every release.

survey.py recorded them. CHANGELOG.md has the breaks that are meant."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
    import survey
    from survey import Gst
except (ImportError, ValueError) as missing:
    raise unittest.SkipTest(missing) from None

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
BUILD = Path(os.environ["GPUSPECTROGRAM_BUILD_DIR"])
RELEASES = [HERE / "0.1.0", HERE / "0.2.0"]
RELEASE = RELEASES[-1]
RECORDED = json.loads((RELEASE / "interface.json").read_text())

# The changelog's upgrade steps, with which the recorded jobs give their numbers again.
UPGRADES = {
    "psd": "log-floor=1e-10",
    "scipy": "log-floor=1e-10",
    "octaves": "log-floor=1e-10",
    "intervals": "average-align=inside",
    "levels": "average-align=inside window-size=800 hop-size=400",
    "calibration": "average-align=inside",
}

# Each public header's folder, in the source and in the build.
HEADERS = {"gpuspectrogram.h": "gst/lib", "gpuspectrogram-analyzer.h": "api"}


def read_values(path):
    if path.suffix == ".npy":
        return np.load(path)
    header, *rows = (line.split(",")[4:] for line in path.read_text().splitlines())
    # This is the changelog's upgrade step.
    return np.array(rows, np.float32)[:, : -1 if header[-1] == "broadband" else None]


def read_description(path):
    return json.loads(Path(str(path).removesuffix(".npy") + ".json").read_text())


def write_probe(header):
    """A program that prints the constants and layouts of `header`, and needs all its functions.

    It declares them again, which compiles only if their types are the same."""
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    numbers = re.findall(r"^  (GPU_SPECTROGRAM_\w+)", text, re.M)
    for fields, name in re.findall(r"^typedef struct \{(.*?)^\} (\w+);", text, re.M | re.S):
        for field in re.findall(r"(\w+);", fields):
            numbers += [f"offsetof ({name}, {field})", f"sizeof (({name} *) 0)->{field}"]
        # Only the library allocates this one, so it may grow.
        if name != "GpuSpectrogramInfo":
            numbers.append(f"sizeof ({name})")
    functions = re.findall(r"^(GPU_SPECTROGRAM_API[^(;]*\b(\w+) \([^;]*;)", text, re.M)
    return "\n".join(
        [f"#include <{header.name}>", *(declaration for declaration, _ in functions)]
        + ["int main (void) {"]
        + [f'g_print ("{number} %ld\\n", (long) {number});' for number in numbers]
        + [f'g_print ("{name} %d\\n", g_direct_hash ({name}) != 0);' for _, name in functions]
        + ["}"]
    )


class Release(unittest.TestCase):
    def setUp(self):
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.folder = Path(temporary.name).resolve()

    def need(self, *modules):
        for name in modules:
            if not importlib.util.find_spec(name):
                self.skipTest(f"Python has no {name}")
        return importlib.import_module(modules[0])

    def output_of(self, *command, env=None):
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_holds(self, now, then, where):
        """Everything in `then` is in `now`, which may have more."""
        if isinstance(then, dict):
            for key, value in then.items():
                self.assertIn(key, now, where)
                self.assert_holds(now[key], value, f"{where}/{key}")
        elif where.endswith("/range"):
            self.assertTrue(now[0] <= then[0] and now[1] >= then[1], f"{where}: {now}")
        elif where.endswith("/fields") or "/flags/" in where:
            self.assertLessEqual(set(then), set(now), where)
        elif "/pads/" in where:
            self.assertTrue(Gst.Caps.from_string(then).is_subset(Gst.Caps.from_string(now)), where)
        elif isinstance(then, list):
            self.assertEqual(len(now), len(then), where)
            for index, value in enumerate(then):
                self.assert_holds(now[index], value, f"{where}/{index}")
        elif isinstance(then, float):
            self.assertAlmostEqual(now, then, delta=abs(then) * 1e-12, msg=where)
        else:
            self.assertEqual(now, then, where)

    def test_properties_signals_pads_and_flags(self):
        now = survey.describe_interface()
        self.assert_holds(now["flags"], RECORDED["flags"], "/flags")
        for name, then in RECORDED["elements"].items():
            with self.subTest(name):
                if name == "spectrogramview" and name not in now["elements"]:
                    self.skipTest("this build has no view plugin")
                self.assert_holds(now["elements"][name], then, name)

    def test_python_names(self):
        now = survey.describe_package(self.need("gpuspectrogram"))
        self.assert_holds(now, RECORDED["python"], "python")

    def test_headers_and_exports(self):
        flags = self.output_of("pkg-config", "--cflags", "--libs", "gstreamer-1.0").split()
        flags += os.environ.get("LDFLAGS", "").split()
        probe, program = self.folder / "probe.c", self.folder / "probe"
        for name, folder in HEADERS.items():
            with self.subTest(name):
                probe.write_text(write_probe(RELEASE / name))
                library = BUILD / folder / f"lib{name.removesuffix('.h')}.so.0"
                printed = []
                for place in RELEASE, SOURCE / folder:
                    link = [library, f"-Wl,-rpath,{library.parent}", *flags]
                    self.output_of("cc", "-I", place, probe, "-o", program, *link)
                    printed.append(self.output_of(program).splitlines())
                self.assertGreater(len(printed[0]), 70)
                self.assertEqual(printed[1], printed[0])

    def assert_like_recorded(self, name):
        paths = self.folder / name, RELEASE / name
        actual, expected = map(read_values, paths)
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        error = np.linalg.norm(actual - expected.astype(complex)) / np.linalg.norm(expected)
        self.assertLess(error, 1e-3 if actual.dtype == np.float16 else 1e-5)
        now, then = map(read_description, paths)
        del then["product_version"]
        if name == "intervals.npy":
            # The last row now counts the two samples that lie after its last window.
            then["runs"][-1]["audio_seconds"] += 2 / 16000
        self.assert_holds(now, then, name)

    def test_caps_numbers_and_files_of_the_elements(self):
        for name, caps in RECORDED["caps"].items():
            with self.subTest(name):
                now = survey.run_job(name, self.folder, UPGRADES.get(name, ""))
                self.assertTrue(
                    Gst.Caps.from_string(now).is_subset(Gst.Caps.from_string(caps)), now
                )
                self.assert_like_recorded(f"{name}.npy")

    def test_numbers_and_files_of_the_command(self):
        survey.write_inputs(self.folder)
        for line in survey.COMMANDS:
            with self.subTest(line):
                upgrade = UPGRADES.get(line.split()[0], "")
                survey.run_command(f"{line} {upgrade} backend=cpu", self.folder)
                self.assert_like_recorded(line.split()[2])

    def test_the_results_of_every_release_open_whole(self):
        gs = self.need("gpuspectrogram", "xarray")
        for release in RELEASES:
            loaded = json.loads((release / "loaded.json").read_text())
            self.assertEqual(len(loaded), len(survey.list_results(release)))
            for name, axes in loaded.items():
                with self.subTest(f"{release.name}/{name}"):
                    result, about = gs.load(release / name), read_description(release / name)
                    values = read_values(release / name)
                    self.assertEqual(result.dtype, values.dtype)
                    np.testing.assert_array_equal(result.values.ravel(), values.ravel())
                    self.assert_holds(survey.describe_loaded(result), axes, name)
                    if about["frequencies"]:
                        self.assertEqual(result.frequency.values.tolist(), about["frequencies"])
                    self.assertEqual(result.attrs["units"], about["unit"])
                    for key, value in about["settings"].items():
                        if value not in (None, ""):
                            shown = json.dumps(value) if isinstance(value, bool) else value
                            self.assertEqual(result.attrs[key.replace("-", "_")], shown, key)

    def rerun(self, name, upgrade=""):
        """Runs a batch on the release's outputs. Counts the written and the skipped files."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        survey.copy_batch(RELEASE / "batch" / name, self.folder / name, survey.PLACE, self.folder)
        line = f"batch site {name} {survey.BATCHES[name]} {upgrade}"
        said = survey.run_command(line, self.folder)
        return tuple(map(int, re.search(r"(\d+) written, (\d+) skipped", said).groups()))

    def test_a_rerun_keeps_the_outputs_that_the_release_finished(self):
        survey.write_inputs(self.folder)
        for name in survey.BATCHES:
            with self.subTest(name):
                self.assertEqual(self.rerun(name, UPGRADES.get(name, "")), (0, 2))
                for path in (RELEASE / "batch" / name).iterdir():
                    now = (self.folder / name / path.name).read_bytes()
                    now = now.replace(bytes(self.folder), survey.PLACE.encode())
                    if path.suffix == ".jsonl":
                        lines = [
                            list(map(json.loads, t.splitlines())) for t in (now, path.read_bytes())
                        ]
                        self.assert_holds(*lines, name)
                    else:
                        self.assertEqual(now, path.read_bytes())

    def test_a_rerun_redoes_them_once_their_table_has_changed(self):
        survey.write_inputs(self.folder)
        for table in self.folder.glob("*.npy"):
            np.save(table, np.load(table) + 1)
        (self.folder / "curve.csv").write_text("frequency,sensitivity\n0,-170\n8000,-160\n")
        for name in "filterbank", "calibration", "clips":
            with self.subTest(name):
                self.assertEqual(self.rerun(name, UPGRADES.get(name, "")), (2, 0))

    def test_a_rerun_redoes_the_averages_that_are_now_corrected(self):
        survey.write_inputs(self.folder)
        self.assertEqual(self.rerun("calibration"), (2, 0))

    def test_a_rerun_redoes_hifigan_only_where_it_now_has_a_floor(self):
        survey.write_inputs(self.folder)
        for added, written in ("", 2), ("power-floor=0", 0), ("output=power", 0):
            with self.subTest(added):
                line = f"batch site out preset=hifigan {added} backend=cpu"
                shutil.rmtree(self.folder / "out", ignore_errors=True)
                survey.run_command(line, self.folder)
                # The release recorded the same settings, but for these two.
                for path in (self.folder / "out").glob("*.json"):
                    text, removed = re.subn(r" power-floor(-mode)?=\S+", "", path.read_text())
                    self.assertEqual(removed, 2)
                    path.write_text(text)
                self.assertIn(f"{written} written", survey.run_command(line, self.folder))


if __name__ == "__main__":
    unittest.main()
