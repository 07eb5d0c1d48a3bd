#!/usr/bin/env python3
"""Plays a file, and draws its spectrum in the terminal in time with the sound.

Usage: visualiser.py FILE [AUDIO-SINK]

A file is read faster than it plays, so gpuspectrogram would fill batches of up to a second.
batch-frames=1 makes each frame a buffer, which a sink with sync=true hands over when it is heard.
"""

import sys

import numpy as np
from spectra import Gst, pull, read

BARS = " ▁▂▃▄▅▆▇█"
LOWEST_DB = -80

if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
speaker = sys.argv[2] if len(sys.argv) == 3 else "autoaudiosink"
pipeline = Gst.parse_launch(
    "recordingsrc name=in ! audioconvert ! audioresample ! audio/x-raw,rate=48000 ! tee name=t "
    f"t. ! queue ! {speaker} "
    "t. ! queue ! gpuspectrogram batch-frames=1 fft-size=2048 hop-size=1600 padding=zero "
    "channel-mode=mix scaling=full-scale mel-bands=64 mel-normalize=false log=db ! "
    "appsink name=out sync=true"
)
pipeline.get_by_name("in").props.location = sys.argv[1]

for frames, _ in map(read, pull(pipeline)):  # 30 times a second
    heights = np.interp(frames[0, 0], [LOWEST_DB, 0], [0, len(BARS) - 1]).round().astype(int)
    print("".join(BARS[height] for height in heights), end="\r", flush=True)
print()
