"""Cross-spectra and coherence through the command, and through the elements behind the analysis."""

import json
import re
import sys
import unittest
import xml.etree.ElementTree as ET

from harness import HAS_VIEW, SOURCE, Case, np
from wav_files import write_wav

RATE = 1000
NAME = "20240501_120000.wav"
BARE = "view.axes=false view.title="
CROSS_PAIRS = [[0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2]]


def welch(x, size=RATE):
    """The cross-spectral densities of all pairs, from Hann windows that overlap by half."""
    window = np.hanning(size + 1)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(x, size, -1)[:, :: size // 2]
    z = np.fft.rfft((frames - frames.mean(-1, keepdims=True)) * window)
    first, second = np.transpose(CROSS_PAIRS)
    density = np.mean(z[first].conj() * z[second], 1) / (RATE * np.sum(window**2))
    density[:, 1:-1] *= 2
    return density


def cohere(cross):
    return abs(cross[[1, 2, 4]]) ** 2 / (cross[[0, 0, 3]] * cross[[3, 5, 5]]).real


class Pairs(Case):
    def setUp(self):
        """The second channel hears the first 2 ms later, with a coherence of 0.5."""
        super().setUp()
        noise = np.random.default_rng(1).integers(-9000, 9000, (3, 120 * RATE)) / 32768
        noise[1] += np.roll(noise[0], 2)
        self.x = noise
        write_wav(self.folder / NAME, RATE, *noise)

    def command(self, line, status=0):
        return self.execute("gpuspectrogram", *line.split(), status=status)

    def load(self, stem):
        about = json.loads((self.folder / f"{stem}.json").read_text("utf-8"))
        return np.load(self.folder / f"{stem}.npy"), about

    def test_levels_are_welch_s_for_each_minute(self):
        minutes = [welch(half) for half in np.split(self.x, 2, 1)]
        self.command(f"levels {NAME} cross.npy output=cross average-align=inside")
        values, about = self.load("cross")
        self.assertEqual((about["unit"], about["pairs"]), ("power/Hz", CROSS_PAIRS))
        np.testing.assert_allclose(values, minutes, atol=1e-5 * np.abs(minutes).max())

        self.command(f"levels --split 60 {NAME} split/ output=coherence average-align=inside")
        for minute, expected in enumerate(minutes):
            values, about = self.load(f"split/20240501T120{minute}00Z")
            self.assertEqual(about["unit"], "coherence")
            self.assertEqual(about["pairs"], [[0, 1], [0, 2], [1, 2]])
            np.testing.assert_allclose(values[0], cohere(expected), atol=1e-5)

    def test_short_rows_of_coherence_hold_enough_windows(self):
        self.command(f"levels --interval 1 {NAME} out.npy output=coherence")
        related, unrelated, _ = self.load("out")[0].mean((0, 2))
        self.assertAlmostEqual(related, 0.5, delta=0.02)
        self.assertLess(unrelated, 0.04)

    def test_a_table_of_bands_reads_back_with_its_silence(self):
        self.x[2, 59 * RATE :] = 0
        write_wav(self.folder / NAME, RATE, *self.x)
        settings = "output=coherence reference-channel=0 bands=octave max-frequency=40"
        self.command(f"levels {NAME} out.csv {settings}")
        lines = [line.split(",") for line in (self.folder / "out.csv").read_text().splitlines()[1:]]
        self.assertEqual([line[3] for line in lines], list("012012"))
        self.assertEqual(lines[5][4:], ["nan", "nan"])
        table = np.array([line[4:] for line in lines], np.float32).reshape(2, 3, 2)
        np.testing.assert_allclose(table[0], [[1, 1], [0.5, 0.5], [0, 0]], atol=0.04)

        copy = "spectrogramsrc location=out.csv ! spectrogramsink location=again.npy"
        self.execute("gst-launch-1.0", *copy.split())
        values, about = self.load("again")
        np.testing.assert_array_equal(values, table)
        self.assertEqual(about["pairs"], [[0, 0], [0, 1], [0, 2]])

    def test_the_warning_of_a_silent_channel_names_that_cause(self):
        self.x[2, 59 * RATE :] = 0
        write_wav(self.folder / NAME, RATE, *self.x)
        np.save(self.folder / "floats.npy", self.x)
        for source in NAME, f"--sample-rate {RATE} floats.npy":
            said = self.command(f"levels {source} out.npy output=coherence")
            self.assertRegex(said, "Coherence is NaN where a channel is silent.* 60000 ms in")
            self.assertNotIn("Some samples", said)

    def test_stored_cross_spectra_cross_a_link_and_become_clips(self):
        self.command(f"features {NAME} cross.npy output=cross preset=welch average=100")
        link = "spectrogramtimes ! gdppay ! gdpdepay ! spectrogramtimes"
        clips = "spectrogramclip frames=5 layout=bins-frames ! spectrogramsink location=clips.npy"
        self.execute(
            "gst-launch-1.0", *f"spectrogramsrc location=cross.npy ! {link} ! {clips}".split()
        )
        rows, (values, about) = self.load("cross")[0], self.load("clips")
        np.testing.assert_allclose(rows[0], welch(self.x[:, : 101 * 128], 256), atol=1e-9)
        np.testing.assert_array_equal(values, rows.reshape(2, 5, 6, 129).transpose(0, 2, 3, 1))
        self.assertEqual(about["pairs"], CROSS_PAIRS)
        self.assertEqual(about["runs"][0]["start_utc"], "2024-05-01T12:00:00Z")

    def test_the_inverse_is_refused_by_name(self):
        for output in "output=cross reference-channel=2", "output=coherence average=9":
            line = f"recordingsrc location={NAME} ! gpuspectrogram {output} ! gpuistft ! fakesink"
            said = self.execute("gst-launch-1.0", *line.split(), status=1)
            self.assertIn(f"{output.split()[0]} has no inverse", said)

    def test_live_rows_of_coherence(self):
        source = "audiotestsrc is-live=true wave=white-noise num-buffers=12"
        live = "gpuspectrogram", "live", "--source", f"{source} ! audio/x-raw,channels=2"
        self.execute(*live, "--interval", "0.2", "out.npy", "output=coherence")
        values, about = self.load("out")
        self.assertEqual(about["pairs"], [[0, 1]])
        # The noises are unrelated. A row at either end may be too short to tell that.
        self.assertLess(values.mean(2).min(), 0.15)
        if HAS_VIEW:
            self.execute(*live, "--screen", "fakesink", "output=coherence")

    def draw_lines(self, line):
        """The mean coherence on each panel's topmost line, which is the mean."""
        self.command(f"picture --size 640x600 {line} view.mode=spectrum {BARE}")
        root = ET.parse(self.folder / "out.svg").getroot()
        lines = [each.get("points") for each in root.iter() if each.get("points")]
        heights = [np.array(re.split("[, ]", each.strip()), float)[1::2].mean() for each in lines]
        return [pair + 1 - height / 200 for pair, height in enumerate(heights[-3:])]

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_pictures_show_what_is_related(self):
        self.command(f"levels {NAME} minutes.npy output=coherence")
        self.command(f"picture {NAME} out.svg output=cross")
        self.assertIn("Cross-spectrum (dBFS)", (self.folder / "out.svg").read_text("utf-8"))
        for line in f"{NAME} out.svg output=coherence", "minutes.npy out.svg":
            np.testing.assert_allclose(self.draw_lines(line), [0.5, 0, 0], atol=0.02)

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_an_overview_averages_enough_windows(self):
        """Neither low panels nor a short recording may spoil it."""
        for part in "", "--end 10":
            settings = f"output=coherence view.colormap=gray {BARE}"
            self.command(f"picture {part} --size 64x48 {NAME} out.png {settings}")
            decode = "filesrc location=out.png ! pngdec ! videoconvert ! video/x-raw,format=RGB"
            self.execute("gst-launch-1.0", *f"{decode} ! filesink location=out.rgb".split())
            pixels = np.fromfile(self.folder / "out.rgb", np.uint8).reshape(48, 64, 3)
            panels = pixels[:, :60, 0].reshape(3, -1) / 255
            np.testing.assert_allclose(panels.mean(1), [0.5, 0.02, 0.02], atol=0.03)

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_a_picture_of_too_many_pairs_names_the_remedy(self):
        write_wav(self.folder / "array.wav", RATE, *self.x[0].reshape(40, -1))
        said = self.command("picture array.wav out.png output=coherence", status=1)
        self.assertIn("780 pairs of channels. Set reference-channel", said)
        self.command("picture array.wav out.png output=coherence reference-channel=0")

    def test_the_guide_finds_the_delay_between_two_microphones(self):
        guide = (SOURCE / "docs/measuring.md").read_text("utf-8")
        section = guide.split("## Two microphones")[1].split("\n## ")[0]
        command = re.search(r"^gpuspectrogram (features .*)", section, re.M)[1]
        program = re.search(r"^```python\n(.*?)^```", section, re.M | re.S)[1]
        self.execute(sys.executable, SOURCE / "pipelines/examples/make-recordings.py", ".", "0.004")
        self.command(command)
        self.assertEqual(self.execute(sys.executable, "-c", program), "1.50 ms\n")


if __name__ == "__main__":
    unittest.main()
