"""Runs every gst-launch-1.0 and gpuspectrogram line in the `sh` blocks of the manual.

Test elements stand in for microphones and screens. The manual's links and generated tables are
checked too."""

import importlib.util
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from harness import HAS_VIEW, SOURCE, Case, np, tone
from wav_files import write_wav

PAGES = [SOURCE / "README.md", SOURCE / "pipelines/README.md", *SOURCE.glob("docs/*.md")]
LIVE_SOURCE = "audiotestsrc is-live=true num-buffers=12"
PROPERTIES = r"""( +[\w-]+=("[^"]*"|'[^']*'|\S+))*"""
STAND_INS = {
    rf"\b(autoaudio|pulse|alsa|pipewire|jackaudio)src\b{PROPERTIES}": LIVE_SOURCE,
    rf"\b(autovideo|ximage|xvimage|glimage|wayland|autoaudio|pulse)sink\b{PROPERTIES}": "fakesink",
    r"\bgpuspectrogram live\b": f'gpuspectrogram live --source "{LIVE_SOURCE}" --screen fakesink',
    r"\bbackend=(gpu|fused|cufft)\b( +device=\d+)?": "backend=auto",
}


def shown_commands(page):
    starts = "gst-launch-1.0|gpuspectrogram (features|picture|levels|live) "
    for block in re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S):
        for line in re.sub(r" *\\\n *", " ", block).splitlines():
            if re.match(rf" *(\w+=\S+ +)*({starts})", line):
                yield line.strip()


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Pages(Case):
    def test_links_lead_somewhere(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
                target = page.parent / name if name else page
                with self.subTest(page=page.name, link=f"{name}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertEqual(anchors(target).count(anchor), 1)

    @unittest.skipUnless(importlib.util.find_spec("gi"), "Python has no PyGObject")
    def test_the_generated_tables_are_up_to_date(self):
        self.execute(sys.executable, SOURCE / "tools/write-manual-tables", "--check")


class Service(Case):
    def setUp(self):
        super().setUp()
        page = (SOURCE / "docs/applications.md").read_text("utf-8")
        unit = re.search(r"^```ini\n(.*?)^```", page, re.M | re.S)[1]
        self.unit = unit.replace("=gpuspectrogram ", f'="{shutil.which("gpuspectrogram")}" ')

    @unittest.skipUnless(shutil.which("systemd-analyze"), "needs systemd-analyze")
    def test_systemd_takes_the_unit(self):
        (self.folder / "sound-levels.service").write_text(self.unit, "utf-8")
        said = self.execute("systemd-analyze", "verify", "./sound-levels.service")
        self.assertNotIn("sound-levels", said)

    def test_a_stop_finishes_the_file(self):
        line = re.search(r"^ExecStart=(.*)", self.unit.replace("\\\n", ""), re.M)[1]
        line = re.sub(r'alsasrc [^"]*', "audiotestsrc is-live=true freq=1000 volume=0.5", line)
        command = shlex.split(line.replace("${STATE_DIRECTORY}", "."))
        with subprocess.Popen(command, cwd=self.folder) as process:
            while process.poll() is None and not list(self.folder.glob("*.npy")):
                time.sleep(0.05)
            process.terminate()
        self.assertEqual(process.returncode, 0)
        path = min(self.folder.glob("*.npy"))
        about = json.loads(path.with_suffix(".json").read_bytes())
        self.assertTrue(about["complete"])
        self.assertAlmostEqual(np.load(path)[0, 0, about["frequencies"].index(1000)], -9.03, 1)


class Docs(Case):
    @classmethod
    def setUpClass(cls):
        cls.inputs = inputs = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, inputs)
        write_wav(inputs / "speech.wav", 16000, tone(440, 16000, 2))
        write_wav(inputs / "array.wav", 48000, *(tone(500 * n, 48000, 2) for n in range(1, 5)))
        encode = "filesrc location=speech.wav ! wavparse ! flacenc ! filesink location=speech.flac"
        make = SOURCE / "pipelines/examples/make-recordings.py"
        for command in (
            ["gst-launch-1.0", "-q", *encode.split()],
            [sys.executable, make, ".", "0.004"],
        ):
            subprocess.run(command, cwd=inputs, check=True)

    def setUp(self):
        super().setUp()
        shutil.copytree(self.inputs, self.folder, dirs_exist_ok=True)

    def check(self, command):
        if re.search("spectrogramview| picture | live ", command) and not HAS_VIEW:
            self.skipTest("spectrogramview was not built")
        for shown, stand_in in STAND_INS.items():
            command = re.sub(shown, stand_in, command)
        self.assertNotIn("WARNING", self.execute("bash", "-o", "pipefail", "-c", command))
        for name in re.findall(r"sink [^!]*?location=([\w.%{}-]+)", command):
            written = list(self.folder.glob(re.sub(r"%\d*d|{utc}", "*", name)))
            self.assertTrue(written and written[0].stat().st_size, f"{command}\nwrote no {name}")

    def test_the_readme_shows_pipelines(self):
        self.assertGreater(len(list(shown_commands(SOURCE / "README.md"))), 2)


for page in PAGES:
    for number, command in enumerate(shown_commands(page), 1):
        name = "_".join(page.relative_to(SOURCE).with_suffix("").parts)
        setattr(Docs, f"test_{name}_{number}", lambda self, shown=command: self.check(shown))

if __name__ == "__main__":
    unittest.main()
