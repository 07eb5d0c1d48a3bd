"""Seeks of every kind, while each pad of our elements is held to GStreamer's rules for segments
and events. The seeks and the rules follow gst-validate's, which Debian does not package."""

import itertools
import threading
import unittest

from harness import HAS_VIEW, Case, import_gst, tone
from wav_files import write_wav

Gst = import_gst()
SECOND, NONE = Gst.SECOND, Gst.CLOCK_TIME_NONE
Event, Flags = Gst.EventType, Gst.SeekFlags
FLUSH = Flags.FLUSH | Flags.ACCURATE
LENGTH = 4
OURS = "gpuspectrogram", "spectrogramview"


def describe(segment, *more):
    return [getattr(segment, name) for name in ("rate", "applied_rate", "start", "time", *more)]


class Watch:
    """Checks what leaves an element against what has entered it."""

    def __init__(self, element, faults):
        self.name, self.faults, self.lock = element.name, faults, threading.Lock()
        self.has_input = bool(element.sinkpads)
        self.undoes_padding = element.get_factory().get_name() == "gpuistft"
        self.started, self.caps, self.flushing = False, None, False
        self.start_afresh(None)
        kinds = Gst.PadProbeType
        events = kinds.EVENT_DOWNSTREAM | kinds.EVENT_FLUSH
        for pad in element.sinkpads:
            pad.add_probe(events, self.locked, self.note_input)
        element.srcpads[0].add_probe(events, self.locked, self.check_event)
        element.srcpads[0].add_probe(kinds.BUFFER, self.locked, self.check_buffer)

    def start_afresh(self, seqnum):
        self.seqnum, self.segment, self.ended, self.owes_discont = seqnum, None, False, True
        self.waiting = []

    def locked(self, pad, info, check):
        with self.lock:
            check(info.get_buffer() if info.type & Gst.PadProbeType.BUFFER else info.get_event())
        return Gst.PadProbeReturn.OK

    def expect(self, condition, fault):
        if not condition and not self.flushing:
            self.faults.append(f"{self.name}: {fault}")

    def note_input(self, event):
        if event.type == Event.SEGMENT:
            # Audio needs no update that makes room for the frames of the padding.
            if self.undoes_padding and self.segment and event.get_seqnum() == self.seqnum:
                return
            self.waiting.append((event.type, describe(event.parse_segment(), "stop", "position")))
        elif event.type in (Event.SEGMENT_DONE, Event.EOS):
            self.waiting.append((event.type, event.get_seqnum()))

    def check_event(self, event):
        if event.type == Event.FLUSH_START:
            self.flushing = True
        elif event.type == Event.FLUSH_STOP:
            self.flushing = False
            self.start_afresh(event.get_seqnum())
        elif event.type == Event.STREAM_START:
            self.started = True
        elif event.type == Event.CAPS:
            self.expect(self.started, "caps before stream-start")
            self.caps = event.parse_caps().to_string()
        elif event.type == Event.SEGMENT:
            self.check_segment(event, event.parse_segment().copy())
        elif event.type in (Event.GAP, Event.SEGMENT_DONE, Event.EOS):
            self.expect(self.segment, f"{event.type.value_nick} before a segment")
            if event.type != Event.GAP:
                seqnum = event.get_seqnum()
                self.expect(self.has_input or seqnum == self.seqnum, "the end has another seqnum")
                self.expect(self.take((event.type, seqnum)), "the end is out of order")
            self.ended = event.type == Event.EOS

    def take(self, expected):
        return not self.has_input or (self.waiting and self.waiting.pop(0) == expected)

    def check_segment(self, event, segment):
        self.expect(self.caps, "a segment before caps")
        is_update = self.segment and describe(segment) == describe(self.segment)
        self.expect(self.segment or self.seqnum in (None, event.get_seqnum()), "a wrong seqnum")
        came = Event.SEGMENT, describe(segment, "stop", "position")
        # An element may update a segment of its own accord.
        if came in self.waiting or not is_update or event.get_seqnum() != self.seqnum:
            self.expect(self.take(came), f"the segment has become {came[1]}")
        self.owes_discont |= not is_update
        self.segment, self.seqnum = segment, event.get_seqnum()

    def check_buffer(self, buffer):
        self.expect(self.segment and not self.ended, "a buffer before its segment, or after EOS")
        self.expect(
            buffer.has_flags(Gst.BufferFlags.DISCONT) or not self.owes_discont, "no DISCONT"
        )
        self.owes_discont = False
        if self.segment:
            inside = self.segment.start <= buffer.pts < self.segment.stop
            self.expect(inside, f"a buffer at {buffer.pts} lies outside its segment")


class Player:
    def __init__(self, description):
        self.pipeline = Gst.parse_launch(f"{description} ! fakesink name=out")
        self.faults, self.ends = [], []
        for element in self.pipeline.children:
            if element.get_factory().get_plugin_name() in OURS:
                Watch(element, self.faults)
        self.pad = self.pipeline.get_by_name("out").sinkpads[0]
        self.pad.add_probe(Gst.PadProbeType.BUFFER, self.note_buffer)

    def note_buffer(self, pad, info):
        self.ends.append(info.get_buffer().pts + info.get_buffer().duration)
        return Gst.PadProbeReturn.OK

    def go(self, state):
        self.pipeline.set_state(state)
        self.settle()

    def settle(self):
        assert self.pipeline.get_state(60 * SECOND)[0] == Gst.StateChangeReturn.SUCCESS

    def seek(self, start, stop=None, rate=1.0, flags=FLUSH):
        ends = [
            (Gst.SeekType.NONE, -1) if time is None else (Gst.SeekType.SET, int(time * SECOND))
            for time in (start, stop)
        ]
        assert self.pipeline.seek(rate, Gst.Format.TIME, flags, *ends[0], *ends[1])
        self.settle()

    def play_until(self, ending):
        self.pipeline.set_state(Gst.State.PLAYING)
        kinds = ending | Gst.MessageType.ERROR
        message = self.pipeline.get_bus().timed_pop_filtered(60 * SECOND, kinds)
        assert message and message.type == ending, message and message.parse_error()

    def play_to(self, seconds):
        self.play_until(Gst.MessageType.EOS)
        assert abs(self.ends[-1] / SECOND - seconds) < 0.3, f"it ended at {self.ends[-1]}"


def play_through(player):
    player.play_to(LENGTH)


def seek_both_ways(player):
    for start in 2, 0.5, 3:
        player.seek(start)
        player.play_to(LENGTH)


def scrub(player):
    for step in range(12):
        player.seek(step * 0.27)
    player.play_to(LENGTH)


def seek_with_stop(player):
    player.seek(1, 2.5)
    player.play_to(2.5)


def update_start_and_stop(player):
    player.seek(None, 3)
    player.seek(1.5)
    player.play_to(3)


def seek_to_the_end(player):
    player.seek(LENGTH)
    player.play_until(Gst.MessageType.EOS)


def change_rate(player):
    for rate in 2, 0.5, 8:
        player.seek(1, rate=rate)
        player.play_to(LENGTH)


def loop_segments(player):
    player.seek(0.5, 1.5, flags=FLUSH | Flags.SEGMENT)
    player.play_until(Gst.MessageType.SEGMENT_DONE)
    player.seek(1.5, 2.5, flags=Flags.ACCURATE | Flags.SEGMENT)
    player.play_until(Gst.MessageType.SEGMENT_DONE)
    player.seek(0, 1, flags=Flags.ACCURATE)
    player.play_to(1)


SCENARIOS = [
    *[play_through, seek_both_ways, scrub, seek_with_stop, update_start_and_stop, change_rate],
    *[seek_to_the_end, loop_segments],
]
SMALL = "video/x-raw,width=16,height=16,framerate=5/1"
ANALYSES = [
    "gpuspectrogram fft-size=256",
    "gpuspectrogram fft-size=256 padding=reflect pad-to-multiple=2000 batch-frames=3",
    "gpuspectrogram fft-size=256 average-time=200000000 pad-to-multiple=400",
    "gpuspectrogram fft-size=256 padding=zero ! spectrogramclip frames=20",
    "gpuspectrogram fft-size=256 padding=reflect output=complex ! gpuistft",
    *[f"gpuspectrogram fft-size=256 padding=zero ! spectrogramview ! {SMALL}"] * HAS_VIEW,
    "gpuspectrogram fft-size=256 padding=zero ! spectrogramtimes ! spectrogramtimes",
    "gpuspectrogram fft-size=256 hop-size=64 padding=zero output=complex ! gpuistft",
]


class Seeking(Case):
    def setUp(self):
        super().setUp()
        self.audio = self.folder / "a.wav"
        write_wav(self.audio, 8000, tone(1000, 8000, LENGTH))

    def check(self, descriptions):
        for description, scenario in itertools.product(descriptions, SCENARIOS):
            with self.subTest(description, scenario=scenario.__name__):
                player = Player(description)
                try:
                    player.go(Gst.State.PAUSED)
                    scenario(player)
                finally:
                    player.pipeline.set_state(Gst.State.NULL)
                self.assertFalse(player.faults)

    def test_recordingsrc(self):
        self.check(f"recordingsrc location={self.audio} ! {each}" for each in ANALYSES)

    def test_spectrogramsrc(self):
        result = self.folder / "a.npy"
        pipeline = f"recordingsrc location=a.wav ! {ANALYSES[0]} ! spectrogramsink location=a.npy"
        self.execute("gst-launch-1.0", *pipeline.split())
        rests = ["", "! spectrogramclip frames=20", *[f"! spectrogramview ! {SMALL}"] * HAS_VIEW]
        self.check(f"spectrogramsrc location={result} {rest}" for rest in rests)

    def test_wavparse_whose_segments_always_have_a_stop(self):
        self.check(f"filesrc location={self.audio} ! wavparse ! {each}" for each in ANALYSES[1:])


if __name__ == "__main__":
    unittest.main()
