"""A value given as text means the same in every interface, and each is answered in its spelling."""

import ctypes
import json
import sys
import unittest
from pathlib import Path

import gpuspectrogram as gs

sys.path.append(str(Path(__file__).parents[1] / "pipelines"))
from harness import BUILD, Case, tone
from wav_files import write_wav

COMMAND = BUILD / "cli/gpuspectrogram"
RATE = 8000
SOURCE = "--source=audiotestsrc num-buffers=2"

# Each is a name, a text, and what it means.
TAKEN = [
    [("fft-size", "1e3", 1000), ("remove-dc", "yes", True), ("window", "Hamming", "hamming")],
    [("fft-size", "0x100", 256), ("remove-dc", "F", False), ("window", "5", "kaiser")],
    [("fft_size", "+512.0", 512), ("input-gain", "010", 10), ("hop-size", "007", 7)],
    [("fft-size", "0480", 480), ("mel-normalize", "No", False), ("average", "max", 2**31 - 1)],
]
REFUSED = [
    ("fft-size", "010", "could be 10 or, as an octal number, 8"),
    ("preset", "010", "octal"),
    ("fft-size", "1e-3", "is not valid"),
    ("fft-size", "", "is not valid"),
    ("input-gain", "1,5", "is not valid"),
    ("remove-dc", "2", "Use false or true"),
    ("memory-limit", "-1", "from 0 to 18446744073709551615"),
    ("memory-limit", "18446744073709551616", "is not valid"),
]


class Error(ctypes.Structure):
    _fields_ = ("domain", ctypes.c_uint32), ("code", ctypes.c_int), ("message", ctypes.c_char_p)


def ask_c(pairs):
    """Returns what an analyzer of the C library makes of each setting, or its error's message."""
    library = ctypes.CDLL(str(BUILD / "api/libgpuspectrogram-analyzer.so"))
    library.gpu_spectrogram_settings_new.restype = ctypes.c_void_p
    library.gpu_spectrogram_analyzer_new.restype = ctypes.c_void_p
    library.gpu_spectrogram_analyzer_get_setting.restype = ctypes.c_char_p
    error = ctypes.pointer(ctypes.POINTER(Error)())
    settings = ctypes.c_void_p(library.gpu_spectrogram_settings_new())
    for name, text in pairs:
        if not library.gpu_spectrogram_settings_set(settings, name.encode(), text.encode(), error):
            return error[0][0].message.decode()
    analyzer = ctypes.c_void_p(library.gpu_spectrogram_analyzer_new(settings, RATE, error))
    if not analyzer:
        return error[0][0].message.decode()
    get = library.gpu_spectrogram_analyzer_get_setting
    return [get(analyzer, name.encode()).decode() for name, _ in pairs]


def ask_python(pairs):
    return gs.Analyzer(RATE, **{name.replace("-", "_"): text for name, text in pairs})


class Values(Case):
    def setUp(self):
        super().setUp()
        write_wav(self.folder / "a.wav", RATE, tone(1000, RATE, 1))
        (self.folder / "list").write_text("a.wav\n")

    def command(self, *words, status=0):
        return self.execute(COMMAND, *words, status=status)

    def recorded(self, name):
        return json.loads((self.folder / name).read_text("utf-8"))["settings"]

    def test_each_interface_takes_the_same(self):
        for row in TAKEN:
            pairs = [(name, text) for name, text, _ in row]
            words = ["=".join(pair) for pair in pairs]
            meant = {name.replace("_", "-"): value for name, _, value in row}
            with self.subTest(words):
                self.command("features", "a.wav", "f.npy", *words)
                self.command("levels", "a.wav", "l.npy", *words)
                self.command("batch", "list", "out", *words)
                (self.folder / "v.npy").unlink(missing_ok=True)
                self.command("live", SOURCE, "v.npy", *words)
                for name in "f.json", "l.json", "out/a.wav.json", "v.json":
                    self.assertLessEqual(meant.items(), self.recorded(name).items(), name)
                self.assertEqual(ask_c(pairs), [str(value).lower() for value in meant.values()])
                in_python = ask_python(pairs).settings
                self.assertEqual({n: in_python[n.replace("-", "_")] for n in meant}, meant)

    def test_each_interface_refuses_the_same(self):
        for name, text, words in REFUSED:
            with self.subTest(name=name, text=text):
                message = ask_c([(name, text)])
                self.assertIn(f"{name}={text} ", message)
                self.assertIn(words, message)
                for start, status in [
                    (("features", "a.wav", "f.npy"), 1),
                    (("levels", "a.wav", "l.npy"), 1),
                    (("batch", "list", "out"), 2),
                    (("live", SOURCE, "v.npy"), 1),
                ]:
                    self.assertIn(message, self.command(*start, f"{name}={text}", status=status))
                with self.assertRaises(ValueError) as caught:
                    ask_python([(name, text)])
                keyword = name.replace("-", "_")
                self.assertEqual(str(caught.exception), message.replace(name, keyword))

    def test_picture_and_its_view_take_the_same(self):
        if not list((BUILD / "gst/view").glob("*.so")):
            self.skipTest("spectrogramview was not built")
        draw = "picture", "a.wav", "a.png"
        said = self.command(*draw, "fft-size=1e3", "view.duration=1e9", "view.colormap=Grey")
        self.assertIn("fft-size=1000 ", said)
        self.assertIn("octal", self.command(*draw, "fft-size=010", status=1))
        self.assertIn("view.duration=010 could", self.command(*draw, "view.duration=010", status=1))
        self.assertIn("Did you mean view.theme?", self.command(*draw, "theme=light", status=1))

    def test_options_for_reading_take_the_same(self):
        (self.folder / "raw").write_bytes(bytes(8192))
        read = "features", "--raw-format=cs16", "raw", "f.npy"
        self.command(*read, "--sample-rate", "2.4e6")
        self.assertEqual(self.recorded("f.json")["rate"], 2400000)
        self.assertEqual(ask_c([("sample-rate", "2.4e6")]), ["2400000"])
        self.assertIn("--sample-rate=010 could", self.command(*read, "--sample-rate=010", status=2))
        self.assertIn("set --sample-rate.", self.command(*read, status=1))

    def test_messages_spell_settings_as_the_caller_does(self):
        launch = "gst-launch-1.0", "fakesrc", "!", "spectrogramclip", "step=2", "!", "fakesink"
        said = self.execute(*launch, status=255)
        self.assertIn(": step=2 needs clips of a fixed length: set frames,", said)
        said = self.command("features", "a.wav", "f.npy", "clip.step=2", status=1)
        self.assertIn("clip.step=2 needs clips of a fixed length: set clip.frames,", said)
        self.assertRegex(ask_c([("clip-step", "2")]), "^clip-step=2 .* set clip-frames,")
        with self.assertRaisesRegex(ValueError, "^clip_step=2 .* set clip_frames,"):
            gs.Analyzer(RATE, clip_step=2)
        with self.assertWarnsRegex(UserWarning, "mel_bands=200 and fft_size=64 .* raise fft_size"):
            gs.Analyzer(RATE, fft_size=64, mel_bands=200)

    def test_a_users_own_text_is_not_respelled(self):
        name = "my fft-size=3 {hop-size} step=1 %s.npy"
        with self.assertRaises(ValueError) as caught:
            gs.Analyzer(RATE, clip_normalize="mean-std", clip_mean=name)
        self.assertIn(f"clip_mean={name} is neither", str(caught.exception))
        pairs = [("clip-normalize", "mean-std"), ("clip-mean", name)]
        self.assertIn(f"clip-mean={name} is neither", ask_c(pairs))


if __name__ == "__main__":
    unittest.main()
