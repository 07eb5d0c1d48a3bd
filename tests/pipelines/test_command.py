"""The gpuspectrogram command: its help, its errors, and what it leaves behind."""

import json
import os
import pty
import re
import signal
import subprocess
import time
import unittest

from harness import BUILD, SOURCE, Case, np, tone
from wav_files import write_wav

COMMAND = BUILD / "cli/gpuspectrogram"
SUBCOMMANDS = ["features", "picture", "levels", "live", "batch", "check"]


class Command(Case):
    def setUp(self):
        super().setUp()
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 1))

    def command(self, line, status=0):
        return self.execute(COMMAND, *line.split(), status=status)

    def about(self, name):
        return json.loads((self.folder / name).read_text("utf-8"))

    def start_on_a_pipe(self, *arguments, **streams):
        """Starts `features` on a pipe that stays open, and returns once rows have been written."""
        raw = "--raw-format=ri16_le", "--sample-rate=8000"
        process = subprocess.Popen(
            [COMMAND, "features", *raw, "-", "x.npy", *arguments],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            **streams,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        process.stdin.write(bytes(160000))
        process.stdin.flush()
        array = self.folder / "x.npy"
        while process.poll() is None and not (array.exists() and array.stat().st_size > 128):
            time.sleep(0.02)
        return process


class Help(Command):
    def test_every_subcommand_has_help_an_example_and_a_place_in_the_manuals(self):
        overview = self.command("--help")
        man_page = (BUILD / "cli/gpuspectrogram.1").read_text().replace("\\-", "-")
        manual = "".join(page.read_text("utf-8") for page in SOURCE.glob("docs/*.md"))
        for name in SUBCOMMANDS:
            self.assertIn(f"\n  {name} ", overview)
            text = self.command(f"{name} --help")
            self.assertRegex(text, rf"Examples?:\n  gpuspectrogram {name}")
            for option in set(re.findall(r"--[a-z-]+", text)) - {"--help"}:
                self.assertIn(option, man_page)
                self.assertTrue(option in manual, f"docs/ never mention {option}")

    def test_the_version_is_the_one_in_the_files(self):
        self.command("features a.wav a.npy")
        version = self.about("a.json")["product_version"]
        self.assertEqual(self.command("--version"), f"gpuspectrogram {version}\n")

    def test_completion(self):
        script = SOURCE / "cli/gpuspectrogram.bash"
        complete = """. "$0"; COMP_LINE="$1 $2" COMP_POINT=999; read -ra COMP_WORDS <<<"$COMP_LINE"
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _gpuspectrogram "$1"; echo "${COMPREPLY[*]}" """
        for line, expected in {
            "l": "levels live",
            "batch --sh": "--share",
            "features a.wav a.npy fft": "fft-size=",
            "features a.wav a.npy preset=whi": "whisper",
            "features a.wav a.npy clip.lay": "clip.layout=",
            "features a": "",
        }.items():
            said = self.execute("bash", "-c", complete, script, COMMAND, line)
            self.assertEqual(said.strip(), expected)
        self.assertEqual(self.command("--complete features view.colormap="), "")


class Mistakes(Command):
    def test_each_gets_one_line_and_leaves_no_file(self):
        for line, status, words in [
            ("feature a.wav x.npy", 2, "Did you mean features?"),
            ("features a.wav", 2, "Usage: gpuspectrogram features INPUT"),
            ("features --strat=1 a.wav x.npy", 2, "Did you mean --start?"),
            ("features --start 1:75 a.wav x.npy", 2, "--start takes a time"),
            ("features --start 2 --end 1 a.wav x.npy", 2, "--end must lie after"),
            ("levels --interval 2 a.wav x.npy average=5", 2, "--interval and average both"),
            ("levels --interval 2 a.wav x.npy average-time=3e9", 2, "--interval and average-time"),
            ("levels a.wav x.npy clip.frames=3", 1, "has no use here"),
            ("features a.wav x.csv", 1, "must end in .npy"),
            ("features absent.wav x.npy", 1, "absent.wav"),
            ("features a.wav x.npy fftsize=8", 1, "Did you mean fft-size?"),
            ("features a.wav x.npy hop=8", 1, "Did you mean hop-size?"),
            ("features a.wav x.npy frames=8", 1, "Did you mean clip.frames?"),
            ("features a.wav x.npy preset=wisper", 1, "Did you mean whisper?"),
            ("features a.wav x.npy view.title=x", 1, "view.title has no use"),
            ("features a.wav x.npy loud", 1, "Write NAME=VALUE"),
            ("features a.wav x.npy window-size=5000", 1, "window-size=5000"),
            ("features a.wav x.npy max-frequency=5000", 1, "max-frequency"),
            ("features a.wav x.npy mel-bands=2000", 1, "from 0 to 1024"),
            ("features a.wav x.npy input-gain=1e13", 1, "input-gain=1e+13 is too large"),
            ("features a.wav x.npy input-gain=nan", 1, "input-gain=nan is not valid"),
            ("features a.wav x.npy hop-size=4294967552", 1, "hop-size=4294967552 is not valid"),
            ("features a.wav x.npy hop-size=1.5", 1, "hop-size=1.5 is not valid"),
            ("features a.wav x.npy batch-frames=-1", 1, "batch-frames=-1 is not valid"),
            ("features a.wav x.npy remove-dc=maybe", 1, "Use false or true"),
        ]:
            with self.subTest(line):
                said = self.command(line, status)
                self.assertIn(words, said)
                self.assertEqual(len(said.splitlines()), 1, said)
                self.assertEqual(os.listdir(self.folder), ["a.wav"])

    def test_a_failure_keeps_the_earlier_result(self):
        self.command("features a.wav x.npy")
        for failing in "a.wav x.npy window-size=5000", "a.wav x.npy max-frequency=5000", "b x.npy":
            self.command(f"features {failing}", status=1)
            self.assertEqual(np.load(self.folder / "x.npy").shape, (28, 1, 513))
            self.assertTrue(self.about("x.json")["complete"])

    def test_foreign_files_are_kept(self):
        for output, foreign in ("x.npy", "x.npy"), ("y.npy", "y.json"), ("z.csv", "z.csv"):
            (self.folder / foreign).write_text('{"mine": 1}')
            self.assertIn("is kept", self.command(f"levels a.wav {output}", status=1))
            self.assertEqual((self.folder / foreign).read_text(), '{"mine": 1}')

    def test_a_name_cannot_command_the_terminal(self):
        said = self.execute(COMMAND, "features", "\x1b[2J\n.wav", "x.npy", status=1)
        self.assertNotRegex(said.rstrip("\n"), "[\x1b\n]")


class Features(Command):
    def test_a_part_of_the_input(self):
        write_wav(self.folder / "b.wav", 8000, np.random.default_rng(1).uniform(-0.5, 0.5, 24000))
        self.command("features b.wav whole.npy fft-size=400 hop-size=400")
        self.command("features --start 0:01 --end 2.5 b.wav part.npy fft-size=400 hop-size=400")
        whole, part = (np.load(self.folder / f"{name}.npy") for name in ("whole", "part"))
        np.testing.assert_array_equal(part, whole[20:50])
        about = self.about("part.json")
        self.assertEqual((about["runs"][0]["start_time"], about["complete"]), (1, True))

    def test_channels_that_cancel_get_a_warning(self):
        left = tone(1000, 8000, 1)
        for name, right, mode, warns in [
            ("opposed", -left, "mix", True),
            ("nearly", -0.95 * left, "mix", True),
            ("opposed", -left, "separate", False),
            ("unrelated", tone(700, 8000, 1), "mix", False),
            ("one-sided", 0 * left, "mix", False),
        ]:
            write_wav(self.folder / f"{name}.wav", 8000, left, right)
            said = self.command(f"features {name}.wav {name}-{mode}.npy channel-mode={mode}")
            self.assertEqual("WARNING: The channels cancel" in said, warns, (name, mode))
        self.assertEqual(np.load(self.folder / "opposed-mix.npy").max(), 0)

    def test_a_click_that_cancels_by_chance_gets_no_warning(self):
        click = np.eye(1, 8000)[0] / 2
        write_wav(self.folder / "b.wav", 8000, click, -click)
        self.assertNotIn("WARNING", self.command("features b.wav b.npy channel-mode=mix"))

    def test_a_cut_file_gives_what_is_there_and_says_so(self):
        os.truncate(self.folder / "a.wav", 8044)
        self.assertIn("WARNING", self.command("features a.wav x.npy"))
        self.assertEqual(len(np.load(self.folder / "x.npy")), 1 + (4000 - 1024) // 256)
        self.assertFalse(self.about("x.json")["complete"])
        self.assertIn("a.wav", self.about("x.json")["incomplete_reason"])

    def test_a_signal_fails_and_leaves_the_result_incomplete(self):
        for number in signal.SIGINT, signal.SIGTERM:
            (self.folder / "x.npy").unlink(missing_ok=True)
            process = self.start_on_a_pipe(stderr=subprocess.DEVNULL)
            process.send_signal(number)
            self.assertEqual(process.wait(60), -number)
            self.assertFalse(self.about("x.json")["complete"])
            self.assertIn("stopped", self.about("x.json")["incomplete_reason"])
            self.assertGreater(len(np.load(self.folder / "x.npy")), 0)

    def test_a_terminal_shows_progress(self):
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        process = self.start_on_a_pipe(stdout=terminal, stderr=terminal)
        os.close(terminal)
        self.assertRegex(os.read(reader, 999).decode(), r"analysed 0:00:\d\d")
        process.stdin.close()
        self.assertEqual(process.wait(60), 0)


if __name__ == "__main__":
    unittest.main()
