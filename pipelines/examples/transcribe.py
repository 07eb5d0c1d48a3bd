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
from spectra import Gst, pull
from transformers import AutoTokenizer, WhisperForConditionalGeneration

MODEL_FRAMES = 3000  # 30 s
LIVE_FRAMES = 500


def features(path: str | None, bands: int) -> Gst.Pipeline:
    """A pipeline of [bands][frames] clips: whole ones from a file, short ones live."""
    frames = MODEL_FRAMES if path else LIVE_FRAMES
    microphone = os.environ.get("GPUSPECTROGRAM_SOURCE", "autoaudiosrc")
    pipeline = Gst.parse_launch(
        f"{'filesrc name=in ! decodebin' if path else microphone} ! "
        "capssetter caps=audio/x-raw,channel-mask=(bitmask)0 ! "
        "audioconvert ! audio/x-raw,format=F32LE ! audioresample quality=10 ! "
        f"gpuspectrogram preset=whisper mel-bands={bands} pad-to-multiple={frames * 160} ! "
        f"spectrogramclip frames={frames} normalize=whisper layout=bins-frames ! "
        "appsink name=out sync=false max-buffers=16"
    )
    if path:
        pipeline.get_by_name("in").props.location = path
    else:
        signal.signal(signal.SIGINT, lambda *_: pipeline.send_event(Gst.Event.new_eos()))
    return pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="default: the microphone")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a name or a folder")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = WhisperForConditionalGeneration.from_pretrained(options.model).to(device)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    bands = model.config.num_mel_bins

    for values, _ in pull(features(options.file, bands)):
        # A short clip is filled up with what silence becomes in Whisper's normalisation.
        clip = np.full((1, bands, MODEL_FRAMES), max(values.max() - 2, -1.5), np.float32)
        clip[0, :, : values.size // bands] = values.reshape(bands, -1)
        tokens = model.generate(torch.from_numpy(clip).to(device, model.dtype))
        print(tokenizer.decode(tokens[0], skip_special_tokens=True).strip(), flush=True)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
