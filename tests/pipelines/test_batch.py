"""gpuspectrogram batch: archives to .npy files."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import unicodedata
import unittest

import numpy as np
from harness import SOURCE, Case, tone, write_wav_cut_in_its_tags
from wav_files import write_wav

BATCH = SOURCE / "pipelines/batch"
FIRST_RELEASES_WHISPER = (
    "preset=whisper rate=16000 input-gain=1 channel-mode=mix fft-size=400 window-size=400 "
    "hop-size=160 window-align=center padding=reflect pad-to-multiple=0 drop-last-frame=true "
    "remove-dc=false preemphasis=0 preemphasis-mode=frame window=hann window-parameter=0 "
    "window-symmetric=false output=power scaling=none min-frequency=0 max-frequency=0 "
    "mel-bands=80 mel-scale=slaney mel-normalize=true average=1 average-mode=mean log=log10 "
    "log-floor=1e-10 log-floor-mode=clamp mfcc=0"
)


class Batch(Case):
    def add(self, *names, frequency=1000):
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_wav(self.folder / name, 16000, tone(frequency, 16000, 0.2))

    def batch(self, *arguments, status=0):
        """Returns the counts of files written, skipped and failed."""
        self.said = self.execute(BATCH, *arguments, status=status)
        counts = re.search(r"(\d+) written, (\d+) skipped, (\d+) failed", self.said)
        return counts and tuple(map(int, counts.groups()))

    def outputs(self):
        out = self.folder / "out"
        names = {str(path.relative_to(out)) for path in out.rglob("*") if path.is_file()}
        return sorted(names - {"manifest.jsonl"})

    def manifest(self, name="manifest.jsonl"):
        lines = (self.folder / "out" / name).read_text("utf-8").splitlines()
        return [json.loads(line) for line in lines]

    def peak(self, name):
        about = json.loads((self.folder / f"out/{name}.json").read_text("utf-8"))
        return about["frequencies"][np.load(self.folder / f"out/{name}.npy")[3, 0].argmax()]

    def test_every_name_gets_its_own_output(self):
        names = ["a b.wav", "a b.WAV", "d/a b.wav", 'it\'s "x" ! 5%d é.wav', "-x\n.wav"]
        names.append(os.fsdecode(b"latin-\xe9 \\udce9.wav"))
        for number, name in enumerate(names, 1):
            self.add(f"in/{name}", frequency=500 * number)
        self.add("in/" + "é" * 125 + "1.wav", "in/" + "é" * 125 + "2.wav", "in/.hidden.wav")
        (self.folder / "in/d/loop").symlink_to("..")
        self.assertEqual(self.batch("in", "out"), (8, 0, 0))
        self.assertEqual([self.peak(name) for name in names], list(range(500, 3001, 500)))
        self.assertEqual(len(self.outputs()), 16)
        self.batch("in", "out", "--share=1/8")
        self.assertEqual(len(self.manifest()), 8)
        for line in self.manifest():
            self.assertTrue(os.path.exists(line["source"]), line)
            self.assertTrue((self.folder / "out" / line["output"]).exists(), line)

    def test_folders_that_link_to_each_other_are_read_once(self):
        self.add(*(f"in/{number}/a.wav" for number in range(9)), "elsewhere/a.wav")
        for here, there in itertools.permutations(range(9), 2):
            (self.folder / f"in/{here}/to-{there}").symlink_to(f"../{there}")
        (self.folder / "in/outside").symlink_to("../elsewhere")
        self.assertEqual(self.batch("-j2", "in", "out"), (10, 0, 0))
        expected = [f"{name}/a.wav.npy" for name in [*range(9), "outside"]]
        self.assertEqual([line["output"] for line in self.manifest()], expected)

    def test_features_and_batch_find_the_same_recordings(self):
        ours = ["$5 microphone.wav", "a/1.wav", "b.wav", "recycled/1.wav"]
        folders = ["$RECYCLE.BIN/S-1-5", "$Recycle.Bin", "System Volume Information", "a/@eaDir"]
        folders += ["__MACOSX", "lost+found", "LOST.DIR", "#recycle", "#snapshot", "@Recycle"]
        folders += ["@Recently-Snapshot", ".Trashes"]
        theirs = [f"{folder}/1.wav" for folder in folders] + [".b.wav", "a/._1.wav"]
        self.add(*(f"in/{name}" for name in ours))
        self.add(*(f"in/{name}" for name in theirs), frequency=3000)
        (self.folder / "in/a/loop").symlink_to("..")
        (self.folder / "in/0-link").symlink_to("recycled")

        self.assertEqual(self.batch("in", "out"), (4, 0, 0))
        self.assertEqual([line["output"] for line in self.manifest()], [f"{n}.npy" for n in ours])
        said = self.execute(
            "gpuspectrogram", "features", "in", "x.npy", "fft-size=320", "hop-size=320"
        )
        self.assertNotIn("WARNING", said)
        self.assertEqual(np.load(self.folder / "x.npy").argmax(axis=2).tolist(), [[20]] * 40)

    def test_shares_take_turns_depth_first_with_links_last(self):
        self.add("in/10.wav", "in/2.wav", "in/B.wav", "in/a/z.wav", "in/a.wav", "elsewhere/a.wav")
        (self.folder / "in/0").symlink_to("../elsewhere")
        for share, name in enumerate(["10", "2", "B", "a/z", "a", "0/a"], 1):
            self.assertEqual(self.batch(f"--share={share}/6", "in", "out"), (1, 0, 0))
            self.assertIn(f"{name}.wav.npy", self.outputs())

    def test_the_manifest_holds_across_shares_and_reruns(self):
        self.add(*(f"in/{number}.wav" for number in range(8)))
        os.truncate(self.folder / "in/7.wav", 44 + 3200)
        shares = 'for k in 1 2 3 4; do "$0" -q --share $k/4 in out preset=whisper & done; wait'
        self.execute("sh", "-c", shares, BATCH)
        first = self.manifest()
        described = [(line["frames"], line["seconds"], line["complete"]) for line in first]
        self.assertEqual(described, [(20, 0.2, True)] * 7 + [(10, 0.1, False)])
        self.assertEqual([len(line["warnings"]) for line in first], [0] * 7 + [1])

        (self.folder / "out/manifest.jsonl").unlink()
        self.assertEqual(self.batch("in", "out", "preset=whisper", "max-frequency=8000"), (0, 8, 0))
        self.assertEqual(self.manifest(), first)
        for path in self.folder.glob("*/3.wav*"):
            path.unlink()
        self.batch("--share=1/7", "in", "out", "preset=whisper", "hop-size=320")
        redone, *kept = self.manifest()
        self.assertNotEqual(redone["settings_hash"], first[0]["settings_hash"])
        self.assertEqual(
            redone, first[0] | {"frames": 10, "settings_hash": redone["settings_hash"]}
        )
        self.assertEqual(kept, [*first[1:3], *first[4:]])

    def test_a_file_that_fails_in_a_rerun_loses_its_line_but_not_its_output(self):
        self.add("in/a.wav")
        write_wav(self.folder / "in/b.wav", 8000, tone(1000, 8000, 0.2))
        self.batch("in", "out")
        before, earlier = self.manifest(), (self.folder / "out/b.wav.npy").read_bytes()
        self.assertEqual(self.batch("in", "out", "max-frequency=6000", status=1), (1, 0, 1))
        self.assertEqual([line["output"] for line in self.manifest()], ["a.wav.npy"])
        self.assertEqual((self.folder / "out/b.wav.npy").read_bytes(), earlier)
        self.assertEqual(self.batch("in", "out"), (1, 1, 0))
        self.assertEqual(self.manifest(), before)

    def test_foreign_files_are_kept(self):
        self.add("in/a.wav", "in/b.wav", "in/c.wav", "out/b.wav.npy")
        foreign = self.folder / "out/a.wav.json", self.folder / "out/manifest.jsonl"
        for path in foreign:
            path.write_text('{"text": "mine"}')
        self.assertEqual(self.batch("--force", "in", "out", status=1), (1, 0, 2))
        self.assertEqual([path.read_text() for path in foreign], ['{"text": "mine"}'] * 2)
        self.assertEqual((self.folder / "out/b.wav.npy").read_bytes()[:4], b"RIFF")
        self.assertEqual(len(self.manifest("gpuspectrogram-manifest.jsonl")), 1)

    def test_a_json_file_of_the_users_own_is_kept(self):
        self.add("in/x.wav")
        (self.folder / "out").mkdir()
        (self.folder / "out/x.wav.json").write_text('{"label": "owl"}')
        self.assertEqual(self.batch("in", "out", status=1), (0, 0, 1))
        self.assertIn("so it is kept", self.said)
        self.assertEqual(os.listdir(self.folder / "out"), ["x.wav.json"])
        self.assertEqual((self.folder / "out/x.wav.json").read_text(), '{"label": "owl"}')

    def test_an_array_of_the_users_own_is_kept(self):
        self.add("in/a.wav")
        (self.folder / "out").mkdir()
        mine = np.ones((3, 1, 513), "float32")
        np.save(self.folder / "out/a.wav.npy", mine)
        for force in [], ["--force"]:
            self.assertEqual(self.batch(*force, "in", "out", status=1), (0, 0, 1))
            self.assertIn("so it is kept", self.said)
            np.testing.assert_array_equal(np.load(self.folder / "out/a.wav.npy"), mine)

    def test_channels_that_cancel_get_a_warning(self):
        write_wav(self.folder / "a.wav", 16000, tone(900, 16000, 1), -tone(900, 16000, 1))
        self.batch(".", "out", "preset=whisper")
        self.assertIn("warning for a.wav: The channels cancel", self.said)

    def test_a_signal_leaves_no_draft(self):
        self.add("in/a.wav", "in/b.wav")
        os.truncate(self.folder / "in/b.wav", 1 << 40)  # silence for a year, in no space
        command = BATCH, "-j1", "in", "out", "average=0"
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE) as process:
            self.addCleanup(process.kill)
            self.assertIn(b"analysed a.wav", process.stderr.readline())
            process.terminate()
            self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual(self.outputs(), ["a.wav.json", "a.wav.npy"])
        self.assertEqual(len(self.manifest()), 1)

    def test_the_first_releases_outputs_are_redone(self):
        self.add("in/a.wav")
        self.batch("in", "out", "preset=whisper")
        path = self.folder / "out/a.wav.json"
        about = json.loads(path.read_text())
        for name in "frames", "seconds", "warnings":
            del about["batch"][name]
        path.write_text(json.dumps(about))
        self.assertEqual(self.batch("in", "out", "preset=whisper"), (1, 0, 0))

    def test_a_rerun_redoes_only_what_is_not_finished(self):
        self.add(*(f"in/{name}.wav" for name in "abcdef"))
        self.batch("in", "out")
        self.assertEqual(self.batch("in", "out", "backend=cpu", "hop-size=256"), (0, 6, 0))

        os.truncate(self.folder / "out/a.wav.npy", 500)
        os.truncate(self.folder / "out/b.wav.json", 500)
        (self.folder / "out/c.wav.npy").unlink()
        about = self.folder / "out/d.wav.json"
        about.write_text(json.dumps(json.loads(about.read_text()) | {"complete": False}))
        self.add("in/e.wav", frequency=2000)
        os.utime(self.folder / "in/e.wav", (5, 5))
        self.assertEqual(self.batch("in", "out"), (5, 1, 0))
        self.assertEqual([self.peak(f"{name}.wav") for name in "abcde"], [1000] * 4 + [2000])

        self.assertEqual(self.batch("in", "out", "log=db"), (6, 0, 0))
        self.assertEqual(self.batch("in", "out", "log=db", "clip.frames=5"), (6, 0, 0))
        self.assertEqual(self.batch("in", "out", "log=db", "clip.frames=5", "--force"), (6, 0, 0))

    def test_only_effective_settings_count(self):
        self.add("in/a.wav")
        self.batch("in", "out", "preset=whisper", "clip.frames=5")
        spelled = FIRST_RELEASES_WHISPER.split()[1:]
        spelled += ["max-frequency=8000", "clip.frames=5", "clip.step=5"]
        self.assertEqual(self.batch("in", "out", *spelled), (0, 1, 0))
        self.assertEqual(self.batch("in", "out", *spelled[:-2]), (1, 0, 0))

    def record_settings(self, text):
        path = self.folder / "out/a.wav.json"
        about = json.loads(path.read_text())
        about["batch"]["settings"] = text
        path.write_text(json.dumps(about))

    def test_a_setting_that_an_output_does_not_record_had_its_default(self):
        self.add("in/a.wav")
        self.batch("in", "out", "preset=whisper")
        for recorded in FIRST_RELEASES_WHISPER, FIRST_RELEASES_WHISPER.replace(" mfcc=0", ""):
            self.record_settings(recorded)
            self.assertEqual(self.batch("in", "out", "preset=whisper"), (0, 1, 0))
        self.assertEqual(self.batch("in", "out", "preset=whisper", "mfcc=13"), (1, 0, 0))
        self.record_settings(FIRST_RELEASES_WHISPER + " from-a-later-release=1")
        self.assertEqual(self.batch("in", "out", "preset=whisper"), (1, 0, 0))

    def test_bad_files_are_named_and_leave_nothing(self):
        self.add("in/good.wav")
        (self.folder / "in/empty.wav").touch()
        (self.folder / "in/text.wav").write_text("This is not audio at all.\n" * 9)
        (self.folder / "in/cut.wav").write_bytes((self.folder / "in/good.wav").read_bytes()[:30])
        (self.folder / "in/gone.wav").symlink_to("nowhere")
        os.mkfifo(self.folder / "in/pipe.wav")
        write_wav_cut_in_its_tags(self.folder / "in/tags.wav")
        self.assertEqual(self.batch("in", "out", status=1), (1, 0, 6))
        for name in "empty", "text", "cut", "tags", "gone", "pipe":
            self.assertIn(f"FAILED {name}.wav: ", self.said)
        self.assertEqual(self.outputs(), ["good.wav.json", "good.wav.npy"])

    def test_a_file_cut_short_gets_a_warning(self):
        write_wav(self.folder / "x.wav", 16000, np.random.default_rng(1).uniform(-0.5, 0.5, 80000))
        encode = "filesrc location=x.wav ! wavparse ! flacenc ! filesink location=x.flac"
        self.execute("gst-launch-1.0", *encode.split())
        os.truncate(self.folder / "x.flac", 50000)
        self.assertEqual(self.batch(".", "out"), (2, 0, 0))
        self.assertRegex(self.said, r"warning for x.flac: .* 1\.\d+ s")
        self.assertNotIn("warning for x.wav", self.said)

    def test_a_preset_resamples_channels_without_a_mask(self):
        write_wav(self.folder / "array.wav", 48000, *[tone(1000, 48000, 0.5)] * 5)
        self.batch(".", "out", "preset=whisper")
        self.assertEqual(np.load(self.folder / "out/array.wav.npy").shape, (50, 1, 80))
        self.assertAlmostEqual(self.peak("array.wav"), 1000, delta=30)

    def test_a_preset_resamples_many_channels(self):
        write_wav(self.folder / "a.wav", 8000, *[tone(1000, 8000, 0.1)] * 256)
        self.batch(".", "out", "preset=whisper")
        self.assertAlmostEqual(self.peak("a.wav"), 1000, delta=30)

    def test_whisper_features_equal_the_scripts(self):
        write_wav(self.folder / "a.wav", 44100, np.random.default_rng(1).uniform(-0.5, 0.5, 9000))
        self.execute(SOURCE / "pipelines/whisper-features", "a.wav", "a.npy")
        clip = "clip.frames=3000", "clip.normalize=whisper", "clip.layout=bins-frames"
        self.batch(".", "out", "preset=whisper", "pad-to-multiple=480000", *clip)
        ours, scripts = (np.load(self.folder / name) for name in ("out/a.wav.npy", "a.npy"))
        np.testing.assert_allclose(ours, scripts, atol=1e-5)

    def test_two_inputs_never_share_an_output(self):
        self.add("one/x.wav")
        self.add("two/x.wav", frequency=2000)
        self.batch("one", "out")
        self.assertEqual(self.batch("two", "out", status=1), (0, 0, 1))
        self.assertEqual(self.peak("x.wav"), 1000)
        self.assertEqual(len(self.manifest()), 1)
        (self.folder / "one").rename(self.folder / "moved")
        self.assertEqual(self.batch("moved", "out"), (0, 1, 0))

        outside = self.folder.resolve() / "two/x.wav"
        self.add(f"root{outside}")
        (self.folder / "list").write_text(f"../two/x.wav\n{outside}\n.{outside}\n")
        self.assertEqual(self.batch("list", "out", "--root=root", status=1), (1, 0, 1))
        self.assertIn("line 1", self.said)
        self.assertEqual(self.peak(outside.relative_to("/")), 2000)

    def test_lists_as_people_save_them(self):
        names = ["d/é 1.wav", "#2.wav", " 3.wav"]
        self.add(*names)
        text = "\n".join(names)
        uris = [(self.folder.resolve() / name).as_uri() for name in names]
        lists = [text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")]
        lists.append(f"\ufeff{text}".encode("utf-16-be"))
        lists += [text.replace("\n", end).encode() for end in ("\r\n", "\r", "\0", "\n \n\n# x\n")]
        lists.append("".join(f'\t"{name}" \n' for name in names).encode())
        lists.append(unicodedata.normalize("NFD", text).replace("/", "\\").encode())
        lists.append("\n".join(["#EXTM3U", *uris, *names]).encode())
        (self.folder / "list").write_text(text, "utf-8")
        self.assertEqual(self.batch("list", "out"), (3, 0, 0))
        for saved in lists:
            (self.folder / "list").write_bytes(saved)
            self.assertEqual(self.batch("list", "out"), (0, 3, 0), saved)

        self.assertIn("3 skipped", self.execute("sh", "-c", 'cat list | "$0" - out', BATCH))
        (self.folder / "list").write_text("\nabsent.wav\n")
        self.batch("list", "out", status=1)
        self.assertIn("absent.wav (line 2)", self.said)

    def test_a_table_from_a_pipe_counts_with_its_numbers(self):
        self.add("in/x.wav")
        for level, words in (-170, "1 written"), (-170, "1 skipped"), (-160, "1 written"):
            line = f'echo 1000,{level} | "$0" in out calibration=/dev/stdin'
            self.assertIn(words, self.execute("sh", "-c", line, BATCH))

    def test_a_list_whose_encoding_is_unclear_is_told(self):
        self.add("José.wav", os.fsdecode(b"\xf1.wav"))
        for saved, status, words in [
            ("José.wav\n".encode(), 0, "1 written"),
            (b"\xf1.wav\0" + "José.wav\0".encode(), 0, "1 skipped"),
            ("José.wav\n".encode("utf-16-le"), 2, "byte order mark"),
            ("José.wav\n".encode("utf-16-be"), 2, "byte order mark"),
            ("ñandú.wav\n".encode("cp1252"), 1, "not in UTF-8"),
            ((self.folder / "José.wav").read_bytes(), 2, "nor a text file"),
        ]:
            (self.folder / "list").write_bytes(saved)
            self.batch("list", "out", status=status)
            self.assertIn(words, self.said)

    def test_mistakes_stop_it_before_it_starts(self):
        self.add("in/x.wav")
        mistakes = {
            "fft=5": "Did you mean fft-size?",
            "preset=wisper": "wisper",
            "fft-size=1": "fft-size",
            "window-size=2000": "window-size",
            "clip.frames=x": "frames",
            "clip.step=3": "step=3",
            "--share=0/4": "--share",
            "--raw-format=s16le": "--raw-format",
            "--jobs=0": "--jobs",
            "-j010": "--jobs=010 could be 10 or, as an octal number, 8",
        }
        for argument, named in mistakes.items():
            self.assertIsNone(self.batch("in", "out", *argument.split(), status=2))
            self.assertIn(named, self.said)
        self.batch("in/x.wav", "out", status=2)
        self.assertIn("neither a folder nor a text file", self.said)
        self.batch("in", "preset=whisper", status=2)
        self.assertEqual(os.listdir(self.folder), ["in"])

    @unittest.skipUnless(shutil.which("parallel"), "GNU parallel is not installed")
    def test_the_manuals_gnu_parallel_recipe(self):
        self.add(*(f"archive/{number}.wav" for number in range(10)))
        recipe = re.search(r"^parallel .*", (SOURCE / "docs/models.md").read_text("utf-8"), re.M)[0]
        said = self.execute("bash", "-c", recipe, env={"PARALLEL_HOME": str(self.folder)})
        self.assertEqual(sorted(re.findall(r"(\d+) written, 0 skipped", said)), list("2233"))
        self.assertEqual(self.batch("archive", "features", "preset=whisper"), (0, 10, 0))


if __name__ == "__main__":
    unittest.main()
