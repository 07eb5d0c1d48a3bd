"""Runs every Python block of the manual, as a reader who follows a page from its top would.

The blocks of a page share their names. They run in a folder that holds the files which the manual
speaks of, and what the page's earlier `features` and `levels` commands have written. A page that
needs a large library is in the class Frameworks, and every other one is in Plain."""

import ast
import contextlib
import importlib.util
import io
import re
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", SOURCE / "pipelines/README.md", *SOURCE.glob("docs/*.md")]
LARGE_LIBRARIES = r"import .*\b(torch|jax|scipy|signal|xarray)\b|\b(torch|scipy) import|gs\.load\("
OTHER_LANGUAGES = {"c", "console", "csv", "ini", "json", "sh", "text"}
SPEECH = "audiotestsrc wave=pink-noise num-buffers=32 ! audio/x-raw,rate=16000,channels=1"

# A page about pipelines starts from a sample that an appsink has given.
PULL_A_SAMPLE = f"""
import gi, numpy as np
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init([])
pipeline = Gst.parse_launch("{SPEECH} ! gpuspectrogram backend=cpu ! appsink name=sink sync=false")
pipeline.set_state(Gst.State.PLAYING)
sample = pipeline.get_by_name("sink").emit("pull-sample")
pipeline.set_state(Gst.State.NULL)
"""


def read_blocks(page):
    """Each block's language and text. Empty lines in front give the text the page's numbering."""
    whole = page.read_text("utf-8")
    for found in re.finditer(r"^( *)```(.*)\n((?s:.*?))^\1```", whole, re.M):
        text = re.sub(f"(?m)^{found[1]}", "", found[3])
        yield found[2], "\n" * whole.count("\n", 0, found.start(3)) + text


def read_program(page):
    return "".join(text for language, text in read_blocks(page) if language == "python")


def is_python(text):
    """A path or a lone word parses too, but does nothing."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError:
        return False
    return any(isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in nodes)


def run(command):
    subprocess.run(command, shell=isinstance(command, str), check=True, stdout=subprocess.DEVNULL)


class Reader(unittest.TestCase):
    def follow(self, page):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        run(f"gst-launch-1.0 {SPEECH} ! flacenc ! filesink location=speech.flac")
        run("gpuspectrogram features speech.flac speech.npy")
        np.save("run.npy", np.random.default_rng(0).normal(size=9000))
        if "make-recordings.py" in page.read_text("utf-8"):
            run([sys.executable, SOURCE / "pipelines/examples/make-recordings.py", ".", "0.004"])

        names = {}
        if "gi.repository" in read_program(page):
            # A page that also needs a large library would never run, so that one must fail.
            if isinstance(self, Plain) and not importlib.util.find_spec("gi"):
                self.skipTest("Python has no PyGObject")
            exec(PULL_A_SAMPLE, names)
        for language, text in read_blocks(page):
            if language == "sh":
                lines = text.replace("\\\n", " ")
                for command in re.findall(r"^gpuspectrogram (?:features|levels) .*", lines, re.M):
                    run(command)
            elif language == "python":
                with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
                    warnings.simplefilter("error", UserWarning)
                    exec(compile(text, page, "exec"), names)


class Plain(Reader):
    def test_no_python_hides_under_another_name(self):
        self.assertIn("import gpuspectrogram", read_program(SOURCE / "README.md"))
        for page in PAGES:
            for language, text in read_blocks(page):
                with self.subTest(page=page.name, block=text.strip()[:40]):
                    self.assertIn(language, {"python", *OTHER_LANGUAGES})
                    # A call in C is one in Python too.
                    self.assertFalse(language not in ("python", "c") and is_python(text))


class Frameworks(Reader):
    pass


for page in PAGES:
    if program := read_program(page):
        case = Frameworks if re.search(LARGE_LIBRARIES, program) else Plain
        name = "_".join(page.relative_to(SOURCE).with_suffix("").parts)
        setattr(case, f"test_{name}", lambda self, page=page: self.follow(page))

if __name__ == "__main__":
    unittest.main()
