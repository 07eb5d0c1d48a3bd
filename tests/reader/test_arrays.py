"""NumPy files of samples, bare samples of several channels, and folders of both."""

import io
import itertools
import shutil
import unittest

from recordings import Case, noise, np
from wav_files import wav

RATE = {"sample_rate": 8000}
TYPES = "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def draw(kind, count, channels):
    """Returns [samples, channels] of that type, and the numbers that they stand for."""
    dice, dtype = np.random.default_rng(1), np.dtype(kind)
    if dtype.kind in "iu":
        limits, half = np.iinfo(dtype), 2.0 ** (8 * dtype.itemsize - 1)
        x = dice.integers(limits.min, limits.max, (count, channels), dtype, endpoint=True)
        return x, x.astype("f8") if dtype.itemsize == 8 else x / half - (dtype.kind == "u")
    if dtype.kind == "f":
        x = dice.normal(size=(count, channels)).astype(dtype)
        return x, x.astype("f8")
    x = dice.normal(size=(count, 2 * channels)).view("c16").astype(dtype)
    return x, x.astype("c16").view("f8")


class Arrays(Case):
    def read_array(self, array, **request):
        return self.read(self.write("a.npy", saved(array)), **RATE, **request)

    def assert_gives(self, answer, expected, warning=None):
        self.assert_whole(answer, warning)
        self.assert_same(answer.samples, expected)

    def test_every_type_and_layout(self):
        for kind, order, channels in itertools.product(TYPES, "<>", (2, 3)):
            x, expected = draw(kind, 1100, channels)
            x = x.astype(order + kind)
            layouts = x, np.asfortranarray(x), x.T, np.ascontiguousarray(x.T)
            for index, array in enumerate(layouts):
                with self.subTest(type=order + kind, channels=channels, layout=index):
                    answer = self.read_array(array)
                    self.assert_gives(answer, expected)
                    self.assertEqual((answer.rate, answer.is_iq), (8000, kind[0] == "c"))

    def test_one_channel_in_every_version_and_under_any_name(self):
        x = noise(9)
        for version, array in zip((1, 2, 3), (x[:, 0], x, x.T), strict=True):
            self.assert_gives(self.read(self.write("a.cu8", saved(array, (version, 0))), **RATE), x)
        self.assertEqual(self.read_array(x[:0, 0]).count, 0)
        self.assertEqual(self.read_array(noise(0, 2)).channels, 2)

    def test_long_arrays_through_pipes_callbacks_and_seeks(self):
        x = noise(100_001, 3)
        for array in x, np.asfortranarray(x):
            self.assert_gives(self.read_pipe(saved(array), **RATE), x)
            for callback in "file", "pipe":
                self.assert_gives(self.read_array(array, callback=callback), x)
            self.assert_gives(self.read_array(array, spans=[[70_001, 10**6]]), x[70_001:])

    def test_offsets_past_4_gib(self):
        count, tail = 2**31 + 5, noise(5, 2)
        for shape in (count, 2), (2, count):
            array = np.lib.format.open_memmap(self.folder / "big.npy", "w+", "<i2", shape)
            (array if shape[1] == 2 else array.T)[-5:] = tail
            del array
            self.assert_gives(self.read("big.npy", spans=[[2**31, 99]], **RATE), tail)

    def test_the_channels_are_asked_for_where_the_shape_leaves_doubt(self):
        x = noise(100, 40)
        self.assertRegex(self.read_array(x).error, r"\(100, 40\), which may be .* Set channels")
        self.assert_gives(self.read_array(x, channels=40), x)
        self.assert_gives(self.read_array(x, channels=100), x.T)
        self.assertIn("but channels is 3", self.read_array(x, channels=3).error)
        self.assertIn("nothing tells its channels", self.read_array(x[:40], channels=40).error)

    def test_cut_and_joined_files(self):
        x = noise(1000, 2)
        for data, kept in (saved(x)[:-403], 899), (saved(np.asfortranarray(x))[:-403], 798):
            for answer in (
                self.read(self.write("a.npy", data), **RATE),
                self.read_pipe(data, **RATE),
            ):
                self.assertIsNone(answer.error)
                self.assertIn("is cut short", answer.shortfall)
                self.assert_same(answer.samples, x[:kept])
        for data, words in (
            (saved(np.asfortranarray(x))[:-2100], "the last is missing"),
            (saved(x)[:50], "header that is cut"),
            (
                saved(x).replace(b"(1000, 2), }" + b" " * 16, b"(99999999999999999999, 2), }"),
                "many",
            ),
        ):
            self.assertIn(words, self.read(self.write("a.npy", data), **RATE).error)
        for rest, words in (saved(x), "second file"), (b"1234", "more than its header says"):
            answer = self.read(self.write("a.npy", saved(x) + rest), **RATE)
            self.assertIn(words, answer.shortfall)
            self.assert_same(answer.samples, x)

    def test_refusals_name_their_cause(self):
        for array, words in (
            (np.zeros((9, 1, 513), "f4"), "result of gpuspectrogram"),
            (np.zeros((2, 2, 99), "i2"), "one axis, or two"),
            (np.array(1.0), "one axis, or two"),
            (np.array([{}, 1], object), "Python objects"),
            (np.zeros(99, [("shape", "f4"), ("descr", "i2")]), "records"),
            (np.array(["a"]), "not integers, floats"),
            (np.zeros(99, bool), "not integers, floats"),
        ):
            self.assertIn(words, self.read_array(array).error)
        self.assertIn("set sample-rate", self.read(self.write("a.npy", saved(noise(9)))).error)
        for save, request in (np.savez, {}), (np.savez_compressed, {"raw_format": "cu8"}):
            save(self.folder / "a.npz", noise(99))
            self.assertIn(".npz archive", self.read("a.npz", **RATE, **request).error)

    def test_raw_format_does_not_make_samples_of_the_header(self):
        x = noise(99)
        self.assert_gives(self.read_array(x, raw_format="rf32_le"), x, "raw-format is not used")

    def test_bare_samples(self):
        x = noise(99, 6)
        self.write("a.raw", x.tobytes())
        for datatype, channels in ("ri16_le", 6), ("cs16", 3):
            answer = self.read("a.raw", raw_format=datatype, channels=channels, **RATE)
            self.assert_gives(answer, x)
            self.assertEqual(answer.is_iq, channels == 3)
        self.assertFalse(self.read("a.raw", raw_format="ri16_le", channels=2, **RATE).is_iq)
        z, expected = draw("c8", 99, 1)
        for name in "a.cfile", "a.FC32":
            answer = self.read(self.write(name, z.tobytes()), **RATE)
            self.assert_gives(answer, expected)
            self.assertTrue(answer.is_iq)
        self.assertIn("has 6 channels", self.read(self.write("a.wav", wav(x)), channels=1).error)

    def test_which_files_of_a_folder_are_read(self):
        x, other = noise(200, 2), noise(70, 2, seed=1)
        bare = RATE | {"raw_format": "ri16_le", "channels": 2}
        result = {"r.npy": saved(np.zeros((9, 1, 5), "f4")), "r.json": b"{}", "log.txt": b"1234"}

        def read(ending, encode, others, **request):
            shutil.rmtree(self.folder / "site", ignore_errors=True)
            takes = {f"take2.{ending}": encode(x[:99]), f"take10.{ending}": encode(x[99:])}
            for name, data in (takes | result | others).items():
                self.write(f"site/{name}", data)
            return self.read("site", **request)

        self.assert_gives(read("npy", saved, {"take2.json": b"{}"}, **RATE), x)
        self.assertIn("set sample-rate", read("npy", saved, {}).error)
        self.assert_gives(read("wav", wav, {"labels.npy": saved(other), "a.raw": b"1234"}), x)
        self.assert_gives(read("bin", np.ndarray.tobytes, {}, **bare), x)
        strays = {"CONFIG.DAT": b"1234", "preview.wav": wav(other)}
        self.assert_gives(read("RAW", np.ndarray.tobytes, strays, **bare), x, "the other 2")
        self.assertIn("set raw-format", read("raw", np.ndarray.tobytes, {}, **RATE).error)
        mixed = {"z.npy": saved(np.zeros(99, "c8"))}
        self.assertIn("real and complex", read("npy", saved, mixed, **RATE).error)


if __name__ == "__main__":
    unittest.main()
