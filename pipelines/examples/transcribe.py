#!/usr/bin/env python3
"""Speech to text: a file, or the microphone until Ctrl-C, through preset=whisper into Whisper.

Needs PyGObject, torch and transformers. The model is downloaded on first use.
"""

import argparse
import os
import signal
import sys

import numpy as np
import torch
from pauses import Frames, cut_at_pauses
from spectra import Gst, pull
from transformers import AutoTokenizer, WhisperForConditionalGeneration

MODEL_FRAMES = 3000  # 30 s
FILE_PIECE = 2000, MODEL_FRAMES
LIVE_PIECE = 300, 700
SILENCE = -10  # log10 of the floor


def features(path: str | None, bands: int) -> Gst.Pipeline:
    """A pipeline of log-mel frames. Like Whisper's own code, it pads the audio with silence."""
    microphone = os.environ.get("GPUSPECTROGRAM_SOURCE", "autoaudiosrc")
    pipeline = Gst.parse_launch(
        f"{'recordingsrc name=in' if path else microphone} ! "
        f"gpuspectrogram preset=whisper mel-bands={bands} pad-to-multiple=480000 ! "
        f"appsink name=out sync=false max-buffers={4 if path else MODEL_FRAMES}"
    )
    if path:
        pipeline.get_by_name("in").props.location = path
    else:
        signal.signal(signal.SIGINT, lambda *_: pipeline.send_event(Gst.Event.new_eos()))
    return pipeline


def to_clip(piece: Frames) -> Frames:
    """What `spectrogramclip normalize=whisper layout=bins-frames` does to clips of fixed length."""
    clip = np.pad(piece, [(0, MODEL_FRAMES - len(piece)), (0, 0)], constant_values=SILENCE)
    normalized: Frames = (np.maximum(clip, clip.max() - 8) + 4) / 4
    return normalized.T[np.newaxis]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="default: the microphone")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a name or a folder")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = WhisperForConditionalGeneration.from_pretrained(options.model).to(device)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    bands = model.config.num_mel_bins

    batches = (values.reshape(-1, bands) for values, _ in pull(features(options.file, bands)))
    for piece in cut_at_pauses(batches, *(FILE_PIECE if options.file else LIVE_PIECE)):
        if piece.max() < SILENCE + 1:
            continue  # Whisper would make words up
        tokens = model.generate(torch.from_numpy(to_clip(piece)).to(device, model.dtype))
        print(tokenizer.decode(tokens[0], skip_special_tokens=True).strip(), flush=True)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
