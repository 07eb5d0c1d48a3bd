"""gpuspectrogram levels --split: a file for each period, in shares and after a kill."""

import datetime
import json
import shutil
import signal
import subprocess
import unittest

import effort
from harness import BUILD, Case, np
from wav_files import write_wav

COMMAND = BUILD / "cli/gpuspectrogram"
NOON = datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.timezone.utc)


def read_rows(paths):
    """Each row's clock time in nanoseconds, its seconds of audio, and its values."""
    times, seconds, values = [], [], []
    for path in paths:
        array, about = np.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
        runs, period = about["runs"], about["settings"]["average-time"]
        ends = [run["first_frame"] for run in runs[1:]] + [len(array)]
        for run, end in zip(runs, ends, strict=True):
            count = end - run["first_frame"]
            start = run.get("start_utc_ns", run["start_time_ns"])
            times += [start + period * i for i in range(count)]
            seconds += [run["audio_seconds"]] * count
        values.append(array)
    return np.array(times), np.array(seconds), np.concatenate(values)


class Archive(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)
        (self.folder / "site").mkdir()

    def levels(self, line, status=0):
        return self.execute(COMMAND, "levels", *line.split(), status=status)

    def record(self, start, seconds, rate=1000):
        time = NOON + datetime.timedelta(seconds=int(start))
        path = self.folder / f"site/{time:%Y%m%d_%H%M%S}.wav"
        write_wav(path, rate, self.random.uniform(-0.3, 0.3, round(seconds * rate)))
        return path

    def files(self):
        return sorted((self.folder / "out").glob("*.npy"))

    def stamps(self):
        return {path.name: path.stat().st_ino for path in self.files()}

    def check(self, split, arguments):
        """The files hold the rows of one run to the bit, each in its own period's file."""
        self.levels(f"{arguments} whole.npy" if "=" not in arguments else arguments)
        times, seconds, values = read_rows([self.folder / "whole.npy"])
        found = read_rows(self.files())
        np.testing.assert_array_equal(found[0], times)
        np.testing.assert_allclose(found[1], seconds, atol=0.0021)
        np.testing.assert_array_equal(found[2], values)
        periods = [set(read_rows([path])[0] // (split * 10**9)) for path in self.files()]
        self.assertEqual(periods, [{each} for each in np.unique(times // (split * 10**9))])

    def test_shares_give_the_rows_of_one_run(self):
        """On random rates, gaps and drift. The seed is the subtest's name."""
        first = effort.first_seed(0)
        for seed in range(first, first + effort.rounds(4)):
            self.random = random = np.random.default_rng(seed)
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            for path in (self.folder / "site").iterdir():
                path.unlink()
            rate = int(random.choice([8000, 11025, 16000]))
            start, drift = random.uniform(0, 60), random.choice([0, 0.006, -0.006])
            for _ in range(random.choice([1, 8, 8, 8])):
                seconds = random.uniform(40, 70)
                self.record(start, seconds, rate)
                start += seconds * (1 + drift) + (random.random() < 0.2) * random.uniform(3, 200)
            split = int(random.choice([45, 60, 120]))
            options = f"--interval {random.choice([0.7, 1, 10, 60])} "
            options += random.choice(["", "", "--start 33.3 --end 300"])
            settings = "max-frequency=300 " + random.choice(
                ["hop-size=777", "rate=3000", "padding=reflect", "average-mode=max", ""]
            )
            with self.subTest(seed):
                for share in (3, 1, 2):
                    self.levels(f"{options} --split {split} --share {share}/3 site out {settings}")
                self.check(split, f"{options} site whole.npy {settings}")

    def test_files_that_share_a_frame_give_the_rows_of_one_run(self):
        for interval, rate in (0.125, 44100), (0.1, 11025), (1, 1009):
            with self.subTest(interval=interval, rate=rate):
                shutil.rmtree(self.folder / "out", ignore_errors=True)
                for start in 3, 38, 73:
                    self.record(start, 35.2, rate)
                options, settings = f"--interval {interval}", "max-frequency=30 fft-size=3000"
                for share in (2, 1):
                    self.levels(f"{options} --split 25 --share {share}/2 site out {settings}")
                self.check(25, f"{options} site whole.npy {settings}")
                about = json.loads((self.folder / "whole.json").read_text("utf-8"))
                self.assertEqual(about["settings"]["average-align"], "share")

    def test_a_rerun_does_only_what_has_changed(self):
        self.record(50, 550)
        self.record(3000, 400)
        self.levels("--split 5:00 --share 2/2 site out")
        self.assertEqual(list(self.stamps()), ["20240501T120500Z.npy", "20240501T125500Z.npy"])
        self.assertIn("2 written, 2 finished before", self.levels("--split 5:00 site out"))
        self.check(300, "site")
        self.assertIn("0 written, 4 finished", self.levels("--split 5:00 site out"))

        # The last period fills up.
        self.record(3400, 100)
        self.assertIn("2 finished", self.levels("--split 5:00 site out"))
        self.check(300, "site")
        self.files()[1].write_bytes(self.files()[1].read_bytes()[:-4])
        self.assertIn("1 written", self.levels("--split 5:00 site out"))
        self.check(300, "site")
        self.assertIn("4 written", self.levels("--split 5:00 site out fft-size=256"))
        self.check(300, "site whole.npy fft-size=256")

    def test_a_period_that_starts_earlier_is_not_there_twice(self):
        self.record(130, 60)
        self.levels("--split 1:00:00 site out")
        self.record(0, 60)
        self.levels("--split 1:00:00 site out")
        names = sorted(path.name for path in (self.folder / "out").iterdir())
        self.assertEqual(names, ["20240501T120000Z.json", "20240501T120000Z.npy"])

    def test_it_resumes_after_kills(self):
        self.record(0, 1800)
        line = [COMMAND, "levels", "--split", "1:00", "site", "out"]
        for ending in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
            before = self.stamps()
            with subprocess.Popen(line, cwd=self.folder, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                process.send_signal(ending)
            self.assertLessEqual(before.items(), self.stamps().items())
        self.levels("--split 1:00 site out")
        self.check(60, "site")
        self.assertEqual(len(list((self.folder / "out").iterdir())), 60)

    def test_other_results_are_kept(self):
        self.record(0, 130)
        shutil.copytree(self.folder / "site", self.folder / "other")
        self.levels("--split 1:00 site out")
        before = self.stamps()
        self.assertIn("another --split", self.levels("--split 2:00 site out", status=1))
        self.assertIn("another input", self.levels("--split 1:00 other out", status=1))
        self.assertEqual(self.stamps(), before)
        self.levels("site out/20240501T120100Z.npy")
        self.assertIn("not written by levels --split", self.levels("--split 60 site out", status=1))

    def test_a_cut_file_marks_only_the_files_near_it(self):
        path = self.record(0, 300)
        path.write_bytes(path.read_bytes()[:-100000])
        self.record(7200, 300)
        self.assertEqual(self.levels("--split 1:00:00 site out").count("cut short"), 1)
        about = [json.loads(path.with_suffix(".json").read_bytes()) for path in self.files()]
        self.assertEqual([each["complete"] for each in about], [False, True])
        self.assertEqual(["warnings" in each for each in about], [True, False])
        self.assertIn("0 written", self.levels("--split 1:00:00 site out"))

    def test_input_without_a_time_gets_numbers_also_from_a_pipe(self):
        self.record(0, 150).rename(self.folder / "x.wav")
        self.levels("--split 1:00 --interval 10 x.wav out/5%.npy")
        self.assertEqual(list(self.stamps()), [f"5%-0000{i}.npy" for i in range(3)])
        self.check(60, "--interval 10 x.wav")
        self.assertIn("0 written", self.levels("--split 1:00 --interval 10 x.wav out/5%.npy"))
        self.assertIn("%d", self.levels("--split 1:00 x.wav {utc}.npy", status=1))

        self.execute("sh", "-c", f"cat x.wav | '{COMMAND}' levels --split 60 --interval 10 - piped")
        piped = sorted((self.folder / "piped").glob("*.npy"))
        self.assertEqual([len(np.load(path)) for path in piped], [6, 6, 3])
        np.testing.assert_allclose(read_rows(piped)[2], read_rows(self.files())[2], atol=1e-4)

    def test_csv(self):
        self.record(30, 120)
        self.levels("site whole.csv bands=octave")
        self.levels("--split 2:00 site {utc}/x.csv bands=octave")
        header, *rows = (self.folder / "whole.csv").read_text().splitlines()
        found = [path.read_text().splitlines() for path in sorted(self.folder.glob("2024*/x.csv"))]
        self.assertEqual(found, [[header, *rows[:2]], [header, *rows[2:]]])

    def test_what_makes_no_sense_is_refused(self):
        self.record(0, 10)
        for line, words, status in [
            ("--share 1/2 site x.npy", "--split", 2),
            ("--split 0.5 site x.npy", "whole seconds", 2),
            ("--split 60 site x.npy average=4", "--interval", 2),
            ("--split 60 site x.wav", "for a folder", 1),
            ("--split 60 site bands=octave", "for a folder", 1),
            ("--split 60 site %d-%s.npy", "percent sign", 1),
            ("--split 60 absent out", "absent", 1),
        ]:
            self.assertIn(words, self.levels(line, status))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["site"])


if __name__ == "__main__":
    unittest.main()
