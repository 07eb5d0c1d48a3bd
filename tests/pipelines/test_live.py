"""A microphone behind a real PulseAudio server. The server is the test's own, and a null sink's
monitor is the microphone.

A busy machine may lose audio of its own accord. So the microphone hears a sweep whose frequency
tells the time, and each frame's time is held to that, however many runs there are."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from collections import Counter

from harness import HAS_VIEW, SOURCE, Case, np, tone
from wav_files import write_wav

RATE = 16000
SWEEP_START = 200  # Hz
SWEEP_SPEED = 100  # Hz each second
SWEEP_SECONDS = 70
FRAMES = "fft-size=4096", "window-size=512", "hop-size=512", "channel-mode=mix"
CENTRE = 2048 / RATE  # of a frame's window


def sweep():
    seconds = np.arange(RATE * SWEEP_SECONDS) / RATE
    return 0.5 * np.sin(2 * np.pi * (SWEEP_START + SWEEP_SPEED * seconds / 2) * seconds)


def find_peaks(power):
    """The bin of each row's peak, with its fraction."""
    top = power[:, 1:-1].argmax(axis=1) + 1
    left, middle, right = (np.log(power[np.arange(len(top)), top + i]) for i in (-1, 0, 1))
    return top + (left - right) / (left - 2 * middle + right) / 2


@unittest.skipUnless(shutil.which("pulseaudio") and shutil.which("pactl"), "needs PulseAudio")
class Microphone(Case):
    def start(self, *command):
        with open(self.folder / "log", "a", encoding="utf-8") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def said(self):
        return (self.folder / "log").read_text("utf-8")

    def wait_until(self, condition, process):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertIsNone(process.poll(), self.said())
            self.assertLess(time.monotonic(), deadline, self.said())
            time.sleep(0.05)

    def start_server(self, device, *modules):
        socket = self.folder / "socket"
        self.env = {
            "PULSE_SERVER": f"unix:{socket}",
            "PULSE_SOURCE": "@DEFAULT_SOURCE@",
            "PULSE_SINK": "room",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
        } | dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], str(self.folder))
        self.server = self.start(
            *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
            *["--realtime=no", "--high-priority=no", "--disable-shm"],
            f"--load=module-null-sink sink_name=room norewinds=1 {device}",
            *(f"--load={module}" for module in modules),
            f"--load=module-native-protocol-unix socket={socket} auth-anonymous=1",
        )
        self.wait_until(socket.exists, self.server)

    def play(self, rate, *channels, channel_map=None):
        """The server plays from its own memory, so no player can fall behind."""
        if channel_map:
            np.round(np.stack(channels, axis=1) * 32768).astype("<i2").tofile(self.folder / "raw")
            layout = f"--rate={rate} --channels={len(channels)} --channel-map={channel_map}"
            self.start("pacat", "--raw", "--format=s16le", *layout.split(), "raw")
            return
        write_wav(self.folder / "sound.wav", rate, *channels)
        self.execute("pactl", "upload-sample", "sound.wav", "sound", env=self.env)
        before = time.time()
        self.execute("pactl", "play-sample", "sound", "room", env=self.env)
        self.played_between = before, time.time()

    def load(self):
        try:
            return np.load(self.folder / "live.npy")
        except (OSError, ValueError, EOFError):
            return np.zeros((0, 0, 0))

    def describe(self):
        return json.loads((self.folder / "live.json").read_text("utf-8"))

    def record_more(self, process, rows):
        goal = len(self.load()) + rows
        self.wait_until(lambda: len(self.load()) >= goal, process)

    def finish(self, process, ending=signal.SIGINT):
        process.send_signal(ending)
        self.assertEqual(process.wait(60), 0, self.said())
        self.assertNotIn("CRITICAL", self.said())
        self.assertTrue(self.describe()["complete"])


def stall(process, seconds):
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


class Losses(Microphone):
    def setUp(self):
        super().setUp()
        self.start_server(f"rate={RATE} channels=1")
        self.play(RATE, sweep())

    def check_times(self, tolerance=0.1):
        """Returns the times of the rows, and how many runs there are."""
        described, power = self.describe(), self.load()[:, 0]
        runs = described["runs"]
        times, dates = np.zeros((2, len(power)))
        for run in runs:
            rest = times[run["first_frame"] :]
            self.assertNotIn("running_time", run, "Python's load would go by it")
            rest[:] = run["start_time"] + np.arange(len(rest)) * described["frame_period"]
            dates[run["first_frame"] :] = rest - rest[0] + run["start_utc_ns"] / 1e9
        heard = find_peaks(power) * described["frequencies"][1] / SWEEP_SPEED
        self.assertLess(np.ptp(heard - times), tolerance, runs)
        played = dates + CENTRE - heard + SWEEP_START / SWEEP_SPEED
        self.assertGreater(played.min(), self.played_between[0] - 0.1, runs)
        self.assertLess(np.median(played), self.played_between[1] + 0.1, runs)
        return times, sum(not run.get("continued") for run in runs)

    def record_across_a_stall(self, *command):
        process = self.start(*command)
        self.record_more(process, 10)
        stall(process, 1.5)
        self.record_more(process, 30)
        self.finish(process)
        times, runs = self.check_times()
        self.assertGreaterEqual(runs, 2)
        self.assertGreater(np.diff(times).max(), 1)
        told = sum(map(float, re.findall(r"has a gap of about ([0-9.]+) s, so", self.said())))
        self.assertGreater(told, 1, self.said())

    def test_the_script(self):
        self.record_across_a_stall(SOURCE / "pipelines/microphone", "live.npy", *FRAMES)

    def test_autoaudiosrc_in_a_pipeline(self):
        analysis = f"gpuspectrogram rate={RATE} {' '.join(FRAMES)}"
        pipeline = f"autoaudiosrc ! queue ! {analysis} ! spectrogramsink location=live.npy"
        self.record_across_a_stall("gst-launch-1.0", "-e", *pipeline.split())

    def test_a_source_that_follows_another_clock(self):
        source = "--source=pulsesrc provide-clock=false"
        self.record_across_a_stall("gpuspectrogram", "live", source, "live.npy", *FRAMES)

    def test_rows_of_the_clock_stay_on_it(self):
        process = self.start("gpuspectrogram", "live", "live.npy", "average-time=250000000")
        self.record_more(process, 2)
        stall(process, 1.5)
        self.record_more(process, 3)
        self.finish(process)
        runs = self.describe()["runs"]
        starts = [run["start_utc_ns"] // 250000000 for run in runs]
        self.assertEqual([run["start_utc_ns"] % 250000000 for run in runs], [0] * len(runs))
        self.assertGreaterEqual(starts[-1] - starts[0] - runs[-1]["first_frame"], 4, runs)

    def test_an_end_just_after_a_stall(self):
        process = self.start("gpuspectrogram", "live", "live.npy", *FRAMES)
        self.record_more(process, 10)
        stall(process, 1.5)
        time.sleep(0.1)
        self.finish(process)
        self.check_times()
        self.assertIn("has a gap", " ".join(self.describe()["warnings"]))

    def test_a_stall_that_loses_nothing_keeps_the_run(self):
        source = "--source=pulsesrc buffer-time=30000000"
        process = self.start("gpuspectrogram", "live", source, "live.npy", *FRAMES)
        self.record_more(process, 10)
        stall(self.server, 0.5)  # the null sink then makes up for the time
        self.record_more(process, 60)
        self.finish(process)
        self.assertEqual(self.check_times(tolerance=0.01)[1], 1)

    def start_waterfall(self):
        """Returns the process, and a function that waits for so many more pictures."""
        screen = self.folder / "screen"
        screen.touch()
        sink = "filesink location=screen buffer-mode=unbuffered sync=true max-lateness=500000000"
        small = "video/x-raw,format=GRAY8,width=16,height=16"
        process = self.start("gpuspectrogram", "live", f"--screen={small} ! {sink}")

        def watch(pictures):
            goal = screen.stat().st_size + pictures * 256
            self.wait_until(lambda: screen.stat().st_size > goal, process)

        watch(5)
        return process, watch

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_the_waterfall_goes_on(self):
        """A screen drops the pictures that the pipeline's clock has passed."""
        process, watch = self.start_waterfall()
        stall(process, 1.5)
        self.wait_until(lambda: "has a gap" in self.said(), process)
        watch(70)  # of late pictures, it shows one each second

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_the_waterfall_scrolls_while_the_card_and_its_clock_stand_still(self):
        _, watch = self.start_waterfall()
        self.execute("pactl", "suspend-sink", "room", "1", env=self.env)
        watch(20)

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_rows_and_pictures_come_while_the_server_stands_still(self):
        screen = self.folder / "screen"
        line = """gst-launch-1.0 -e pulsesrc ! tee name=t
            t. ! queue ! gpuspectrogram average-time=1000000000 ! spectrogramsink location=live.npy
            t. ! queue ! gpuspectrogram ! spectrogramview ! video/x-raw,width=16,height=16
            ! filesink location=screen buffer-mode=unbuffered sync=true"""
        process = self.start(*line.split())
        self.record_more(process, 1)
        rows = len(self.load())
        time.sleep(0.3)
        self.server.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: len(self.load()) > rows, process)
        goal = screen.stat().st_size + 20 * 1024
        self.wait_until(lambda: screen.stat().st_size > goal, process)
        self.server.send_signal(signal.SIGCONT)
        self.record_more(process, 1)
        self.finish(process)
        runs = self.describe()["runs"]
        ends = [run["first_frame"] for run in runs[1:]] + [len(self.load())]
        audio = Counter()
        for run, end in zip(runs, ends, strict=True):
            for row in range(end - run["first_frame"]):
                audio[run["start_utc_ns"] // 10**9 + row] += run["audio_seconds"]
        self.assertLessEqual(max(audio.values()), 1.26, "drift adds a quarter at most")


class Formats(Microphone):
    def hear(self, rate, channel_map, frequencies, *options):
        self.start_server(f"rate={rate} channels={len(frequencies)} channel_map={channel_map}")
        tones = [np.tile(tone(frequency, rate, 1), 20) for frequency in frequencies]
        self.play(rate, *tones, channel_map=channel_map)
        process = self.start("gpuspectrogram", "live", *options, "live.npy", "average=20")
        self.wait_until(lambda: self.load()[1:].sum() > 0, process)
        self.record_more(process, 2)
        self.finish(process)
        power = self.load().sum(axis=0)
        hertz = np.array(self.describe()["frequencies"])
        peaks = hertz[power.argmax(axis=1)]
        for channel, peak in zip(power, peaks, strict=True):
            others = np.isin(hertz, frequencies) & (hertz != peak)
            self.assertLess(channel[others].max(initial=0), channel.max() / 1000, "it was mixed")
        return peaks.tolist()

    def test_ultrasound_on_four_channels_in_the_devices_order(self):
        tones = [12000, 30000, 60000, 90000]
        self.assertEqual(self.hear(192000, "front-left,lfe,front-right,rear-left", tones), tones)
        self.assertIn("4 channels at 192000 Hz", self.said())

    def test_the_users_caps_win(self):
        source = "--source=pulsesrc ! audio/x-raw,rate=16000"
        self.assertEqual(self.hear(48000, "mono", [3000], source), [3000])
        self.assertIn("1 channel at 16000 Hz", self.said())

    def test_channels_that_cannot_be_had_are_told(self):
        self.assertEqual(
            self.hear(16000, "front-left,front-right,aux0", [1000, 2000, 3000]), [1000, 2000]
        )
        self.assertIn("1 of the device's 3 channels", self.said())
        self.assertIn("1 of the device's 3 channels", " ".join(self.describe()["warnings"]))

    def test_a_device_of_auxiliary_channels_alone_is_not_silent(self):
        self.assertEqual(self.hear(16000, "aux0,aux1,aux2", [2000, 2000, 2000]), [2000])
        self.assertIn("except as a mix", " ".join(self.describe()["warnings"]))


class Recorder(Microphone):
    def files(self, ending="npy"):
        return sorted((self.folder / "room").glob(f"*.{ending}"))

    def test_split_files_hold_each_frame_once_also_after_a_kill(self):
        self.start_server(f"rate={RATE} channels=1")
        self.play(RATE, sweep())
        command = "gpuspectrogram", "live", "--split", "1", "room", *FRAMES
        began = time.time()
        process = self.start(*command)
        self.wait_until(lambda: len(self.files()) >= 3, process)
        process.kill()
        process.wait()
        before = {path: path.read_bytes() for path in self.files()}
        process = self.start(*command)
        self.wait_until(lambda: len(self.files()) >= len(before) + 2, process)
        process.terminate()
        self.assertEqual(process.wait(60), 0, self.said())
        self.assertEqual({path: path.read_bytes() for path in before}, before)

        times, heard, continued = [], [], []
        for path in self.files():
            power, about = np.load(path), json.loads(path.with_suffix(".json").read_bytes())
            self.assertTrue(about["complete"] or path in before)
            if len(power) == 0:
                continue
            utc = np.zeros(len(power), int)
            unbroken = np.ones(len(power), bool)
            for run in about["runs"]:
                rest = utc[run["first_frame"] :]
                rest[:] = run["start_utc_ns"] + np.arange(len(rest)) * 32000000
                unbroken[run["first_frame"] :][:1] = run.get("continued", False)
            self.assertEqual(len(set(utc // 10**9)), 1, path)
            named = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(utc[0] // 10**9))
            self.assertIn(path.stem, [named, f"{named}_1"])
            times += list(utc / 1e9)
            heard += list(find_peaks(power[:, 0]) * about["frequencies"][1] / SWEEP_SPEED)
            continued += list(unbroken)
        self.assertTrue(began - 1 < times[0] < times[-1] < time.time())
        np.testing.assert_allclose(np.diff(heard)[continued[1:]], 0.032, atol=0.008)
        self.assertGreater(np.diff(heard).min(), 0.024)
        self.assertGreater(np.mean(continued), 0.8)
        self.assertIn(f"wrote room/{self.files()[-1].name}: shape", self.said())

    def test_a_stop_does_not_wait_for_a_card_that_stands_still(self):
        self.start_server(f"rate={RATE} channels=1")
        process = self.start("gpuspectrogram", "live", "live.npy")
        self.record_more(process, 1)
        self.execute("pactl", "suspend-sink", "room", "1", env=self.env)
        time.sleep(0.1)
        self.finish(process, signal.SIGTERM)

    def test_no_other_input_stands_in_for_a_chosen_one(self):
        self.start_server(f"rate={RATE} channels=1", "module-sine sink=room")
        usb = "module-null-sink", "sink_name=usb", "norewinds=1"
        module = self.execute("pactl", "load-module", *usb, env=self.env).strip()
        process = self.start("gpuspectrogram", "live", "--device=usb", "live.npy")
        self.record_more(process, 1)
        self.execute("pactl", "unload-module", module, env=self.env)
        self.assertEqual(process.wait(60), 1)
        self.assertIn("usb.monitor is lost", self.describe()["incomplete_reason"])
        self.assertLess(self.load().any(axis=(1, 2)).sum() * self.describe()["frame_period"], 0.1)

    def test_a_source_that_fails_leaves_its_last_row(self):
        source = "--source=audiotestsrc is-live=true samplesperbuffer=4410 ! identity error-after=8"
        line = "gpuspectrogram", "live", source, "--interval=24:00:00", "live.npy", "fft-size=512"
        self.assertIn("Failed after iterations", self.execute(*line, status=1))
        self.assertFalse(self.describe()["complete"])
        self.assertAlmostEqual(sum(run["audio_seconds"] for run in self.describe()["runs"]), 0.7)

    def test_a_chosen_device_gives_the_rows_of_levels_as_csv(self):
        hall = "module-null-sink sink_name=hall sink_properties=device.description=Stairs rate=8000"
        self.start_server(f"rate={RATE} channels=1", hall)
        listed = self.execute("gpuspectrogram", "live", "--list-devices", env=self.env)
        self.assertRegex(listed, r"(?m)^\d  Monitor of Stairs  \[hall.monitor\]$")
        self.assertRegex(listed, r"(?m)^\d  .*  \[room.monitor\]  default$")
        for choice, words in [("monitor", "more than one"), ("cellar", "no audio"), ("3", "no a")]:
            line = "gpuspectrogram", "live", "--device", choice, "x.npy"
            self.assertIn(words, self.execute(*line, env=self.env, status=1))

        write_wav(self.folder / "tone.wav", 8000, *[tone(1000, 8000, 60)] * 2)
        self.execute("pactl", "upload-sample", "tone.wav", "tone", env=self.env)
        self.execute("pactl", "play-sample", "tone", "hall", env=self.env)
        settings = "bands=octave", "scaling=band"
        options = "--device=stairs", "--interval=0.5", "--split=24:00:00", "room/x.csv"
        process = self.start("gpuspectrogram", "live", *options, *settings)

        def read_rows():
            lines = [path.read_text().splitlines()[1:] for path in self.files("csv")]
            return [line.split(",") for each in lines for line in each]

        self.wait_until(lambda: len(read_rows()) >= 6, process)
        process.terminate()
        self.assertEqual(process.wait(60), 0, self.said())
        self.assertIn("2 channels at 8000 Hz", self.said())
        for row in read_rows():
            self.assertRegex(row[0], r":\d\d(\.500000)?Z$")
        self.assertAlmostEqual(
            np.median([max(map(float, row[4:])) for row in read_rows()]), -9.03, 1
        )
        self.execute("gpuspectrogram", "levels", "--interval=0.5", "tone.wav", "y.csv", *settings)
        live, file = (
            json.loads(path.read_bytes())["settings"]
            for path in (self.files("json")[0], self.folder / "y.csv.json")
        )
        self.assertEqual(live, file)

    @unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
    def test_the_waterfall_is_in_dbfs_unless_the_user_chooses(self):
        line = "gpuspectrogram", "live", "--source=audiotestsrc num-buffers=9", "--screen=fakesink"
        for settings, scaling in [((), "full-scale"), (("scaling=density",), "density")]:
            said = self.execute(*line, *settings, env={"GST_DEBUG": "GST_EVENT:4"})
            self.assertEqual(set(re.findall(r"scaling=\(string\)([a-z-]+)", said)), {scaling})


class SecondStart(Case):
    def record(self, buffers, status=0, name="live.npy"):
        source = f"--source=audiotestsrc num-buffers={buffers} samplesperbuffer=1000"
        return self.execute("gpuspectrogram", "live", source, name, status=status)

    def read(self):
        return [(self.folder / name).read_bytes() for name in ("live.npy", "live.json")]

    def test_only_a_capture_without_rows_is_replaced(self):
        self.record(1)
        self.assertEqual(len(np.load(self.folder / "live.npy")), 0)
        self.record(5)
        self.assertEqual(len(np.load(self.folder / "live.npy")), 16)
        first = self.read()
        self.assertIn("Choose another name", self.record(9, status=1))
        self.assertEqual(self.read(), first)

    def test_the_same_holds_for_csv(self):
        self.record(1, name="live.csv")
        self.record(5, name="live.csv")
        self.assertIn("Choose another name", self.record(9, status=1, name="live.csv"))
        self.assertEqual(len((self.folder / "live.csv").read_text().splitlines()), 1 + 16)


if __name__ == "__main__":
    unittest.main()
