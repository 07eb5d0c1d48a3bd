#!/usr/bin/env python3
"""Speech to text: a file, or the microphone until Ctrl-C, through preset=whisper into Whisper.

Needs the Python package, torch and transformers. The model is downloaded on first use.
"""

import argparse
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator

import gpuspectrogram as gs
import numpy as np
import torch
from pauses import Frames, cut_at_pauses
from transformers import AutoTokenizer, WhisperForConditionalGeneration

RATE = 16000
MODEL_FRAMES = 3000  # 30 s
FILE_PIECE = 2000, MODEL_FRAMES
LIVE_PIECE = 300, 700
SILENCE = -10  # log10 of the floor


def listen(microphone: str, settings: gs.Settings) -> Iterator[Frames]:
    """The microphone's frames. Ctrl-C ends the recorder, and what it has heard is still used."""
    command = f"""gst-launch-1.0 -q {microphone} ! audioconvert ! audioresample
        ! audio/x-raw,format=F32LE,rate={RATE},channels=1
        ! queue max-size-time=0 max-size-buffers=0 ! fdsink"""
    stream = gs.Analyzer(RATE, **settings).stream()
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(shlex.split(command), stdout=subprocess.PIPE) as recorder:
        while recorder.stdout and (chunk := recorder.stdout.read(RATE)):
            yield stream.push(np.frombuffer(chunk, "<f4", len(chunk) // 4))
    yield stream.finish()


def to_clip(piece: Frames) -> Frames:
    """What `clip_normalize="whisper"` and `clip_layout="bins-frames"` do to a clip."""
    clip = np.pad(piece, [(0, MODEL_FRAMES - len(piece)), (0, 0)], constant_values=SILENCE)
    normalized: Frames = (np.maximum(clip, clip.max() - 8) + 4) / 4
    return normalized.T[np.newaxis]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="default: the microphone")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a name or a folder")
    parser.add_argument("--source", default="autoaudiosrc", help="the microphone, to GStreamer")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = WhisperForConditionalGeneration.from_pretrained(options.model).to(device)
    tokenizer = AutoTokenizer.from_pretrained(options.model)

    # Like transformers' extractor, this pads the audio with silence.
    bands = model.config.num_mel_bins
    settings = gs.Settings(preset="whisper", mel_bands=bands, pad_to_multiple=30 * RATE)
    batches: Iterable[Frames] = (
        gs.from_file(options.file, **settings) if options.file else listen(options.source, settings)
    )
    for piece in cut_at_pauses(batches, *(FILE_PIECE if options.file else LIVE_PIECE)):
        if piece.max() < SILENCE + 1:
            continue  # Whisper would make words up
        tokens = model.generate(torch.from_numpy(to_clip(piece)).to(device, model.dtype))
        print(tokenizer.decode(tokens[0], skip_special_tokens=True).strip(), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(str(error))
