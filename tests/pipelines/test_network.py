"""The manual's recipes for RTP, RTSP and spectra to another process, over loopback.

The sender's tone steps up each half second. Each recipe runs as it stands, and must give one run
with all the steps. Its jitter buffer takes a busy machine's delays for drift, so a twin that goes
by RTP's timestamps alone shows that each step lies at its own time. The thorough run sends
for 30 s."""

import itertools
import json
import os
import re
import shlex
import threading
import time
import unittest

import effort
from harness import SOURCE, Case, import_gst, np, tone
from wav_files import write_wav

Gst = import_gst()
import gi
from gi.repository import GLib

RATE = 48000
STEPS = 60 if effort.THOROUGH else 3
PACKET = 10 * Gst.MSECOND
PCM = f"audioconvert ! rtpL16pay name=pay0 min-ptime={PACKET} max-ptime={PACKET}"
OPUS = "opusenc frame-size=10 ! rtpopuspay name=pay0"
TWIN_FILE = "live.npy", "twin.npy"


def recipe(title, *changes):
    """The launch line under a comment in the manual. Each change is a text and its stand-in."""
    manual = (SOURCE / "docs/applications.md").read_text("utf-8").replace("\\\n", "")
    line = re.search(rf"^# {title}.*\ngst-launch-1.0 (?:-e )?(.*)", manual, re.M)[1]
    for text, stand_in in changes:
        assert text in line, line
        line = line.replace(text, stand_in)
    return line


def lose_packets(pad):
    """Drops one in fifty."""
    numbers = itertools.count()
    verdicts = Gst.PadProbeReturn.OK, Gst.PadProbeReturn.DROP
    kinds = Gst.PadProbeType.BUFFER | Gst.PadProbeType.BUFFER_LIST
    pad.add_probe(kinds, lambda *_: verdicts[next(numbers) % 50 == 20])


class Network(Case):
    def start(self, description):
        for name in re.findall(r"(?:^|! +)(\w+)(?= |$)", description):
            if not Gst.ElementFactory.find(name):
                self.skipTest(f"needs {name}")
        pipeline = Gst.parse_launch(re.sub(r"=(?=\w+\.npy)", f"={self.folder}/", description))
        self.addCleanup(pipeline.set_state, Gst.State.NULL)
        pipeline.set_state(Gst.State.PLAYING)
        return pipeline

    def wait_for_end(self, pipeline):
        kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR
        message = pipeline.get_bus().timed_pop_filtered(90 * Gst.SECOND, kinds)
        self.assertEqual(message.type, Gst.MessageType.EOS, message.get_structure())
        pipeline.set_state(Gst.State.NULL)

    def load(self, name="live"):
        description = json.loads((self.folder / f"{name}.json").read_text("utf-8"))
        return np.load(self.folder / f"{name}.npy"), description


class Losses(Network):
    def setUp(self):
        super().setUp()
        steps = [tone(750 + 187.5 * step, RATE, 0.5) for step in range(STEPS)]
        write_wav(self.folder / "steps.wav", RATE, np.concatenate(steps))
        self.source = f"filesrc location={self.folder}/steps.wav ! wavparse"
        self.began = time.time()

    def receive_rtp(self, title, payloader, *changes):
        changes += (("port=5004", "name=in address=127.0.0.1 port=0"),)
        twin = ("rtpjitterbuffer", "rtpjitterbuffer mode=none"), TWIN_FILE
        receivers = [self.start(recipe(title, *changes, *more)) for more in ((), twin)]
        clients = ",".join(f"127.0.0.1:{each.get_by_name('in').props.port}" for each in receivers)
        sender = self.start(
            f"{self.source} ! {payloader} ! valve name=out ! multiudpsink clients={clients}"
        )
        lose_packets(sender.get_by_name("out").srcpads[0])
        self.wait_for_end(sender)
        for receiver in receivers:
            receiver.send_event(Gst.Event.new_eos())
            self.wait_for_end(receiver)

    def hear_one_run(self, name):
        """Returns the step of each frame."""
        spectra, description = self.load(name)
        (run,) = description["runs"]
        self.assertLess(self.began - 0.1, run["start_utc_ns"] / 1e9)
        self.assertLess(run["start_utc_ns"] / 1e9, time.time() - STEPS / 2 + 0.1)
        heard = (spectra[:, 0].argmax(axis=1) - 16) / 4
        self.assertLessEqual(set(range(STEPS)), set(heard))
        return heard

    def check_one_run(self):
        self.hear_one_run("live")
        heard = self.hear_one_run("twin")
        centres = (np.arange(len(heard)) * 256 + 512) / RATE
        for step in range(1, STEPS):
            self.assertAlmostEqual(centres[heard == step - 1][-1], step / 2, delta=0.015)

    def test_opus(self):
        self.receive_rtp("Opus over RTP", OPUS)
        self.check_one_run()

    def test_pcm(self):
        self.receive_rtp("PCM over RTP", PCM)
        self.check_one_run()

    def test_holes_that_stay_end_runs(self):
        self.receive_rtp("PCM over RTP", PCM, ("! audiorate tolerance=2000000", ""))
        self.assertGreater(len(self.load()[1]["runs"]), STEPS - 1)

    def serve(self, payloader):
        """Returns the address."""
        try:
            gi.require_version("GstRtspServer", "1.0")
        except ValueError:
            self.skipTest("needs the typelib of GStreamer's RTSP server")
        from gi.repository import GstRtspServer

        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(f"( {self.source} ! {payloader} )")
        factory.connect(
            "media-configure",
            lambda _, media: lose_packets(media.get_element().get_by_name("pay0").srcpads[0]),
        )
        server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
        server.get_mount_points().add_factory("/stream", factory)
        loop = GLib.MainLoop()
        self.addCleanup(GLib.source_remove, server.attach())
        self.addCleanup(loop.quit)
        threading.Thread(target=loop.run, daemon=True).start()
        return f"127.0.0.1:{server.get_bound_port()}"

    def test_rtsp(self):
        camera = "camera.example", self.serve(PCM)
        twin = ("rtspsrc", "rtspsrc buffer-mode=none"), TWIN_FILE
        for receiver in [self.start(recipe("A camera", camera, *more)) for more in ((), twin)]:
            self.wait_for_end(receiver)
        self.check_one_run()


class AnotherProcess(Network):
    def test_the_result_is_that_of_one_pipeline(self):
        (self.folder / "in").mkdir()
        for name in "20240501T120000Z", "20240501T120010Z":
            write_wav(self.folder / f"in/{name}.wav", 8000, tone(1000, 8000, 2.5))
        for analysis in "", "average-time=1000000000", "! spectrogramclip frames=50":
            with self.subTest(analysis):
                receiver = self.start(recipe("The receiver", ("port=5005", "name=in port=0")))
                port = receiver.get_by_name("in").props.current_port
                both = (
                    f"{analysis} ! tee name=t ! queue ! spectrogramsink location=own.npy t. ! queue"
                )
                sender = recipe(
                    "The sender",
                    ("autoaudiosrc", "recordingsrc location=in"),
                    ("gpuspectrogram", f"gpuspectrogram {both}"),
                    ("5005", str(port)),
                )
                self.execute("gst-launch-1.0", *shlex.split(sender))
                self.wait_for_end(receiver)
                (values, description), (own_values, own) = self.load(), self.load("own")
                np.testing.assert_array_equal(values, own_values)
                self.assertEqual(description, own)
                self.assertEqual(own["runs"][-1]["start_utc_ns"] // 10**9 % 60 // 10, 1)

    def test_a_link_that_breaks_leaves_an_incomplete_result(self):
        write_wav(self.folder / "a.wav", 8000, tone(1000, 8000, 2))
        analysis = f"recordingsrc location={self.folder}/a.wav ! gpuspectrogram batch-frames=1"
        link = self.folder / "link"
        self.wait_for_end(
            self.start(f"{analysis} ! spectrogramtimes ! gdppay ! filesink location={link}")
        )
        os.truncate(link, link.stat().st_size // 2)
        source = "tcpserversrc host=127.0.0.1 port=5005", f"filesrc location={link}"
        self.wait_for_end(self.start(recipe("The receiver", source)))
        values, description = self.load()
        self.assertTrue(len(values) and not description["complete"])
        self.assertIn("link broke", description["incomplete_reason"])


if __name__ == "__main__":
    unittest.main()
