#!/usr/bin/env python3
"""Changes fft-size on a live, playing pipeline, as an application's slider would.

A change ends the run and starts the next one under new caps, so read the shape from each buffer's.
"""

from spectra import Gst, pull, read

pipeline = Gst.parse_launch(
    "audiotestsrc is-live=true freq=3000 ! audio/x-raw,rate=48000 ! "
    "gpuspectrogram name=analysis fft-size=256 ! appsink name=out sync=false"
)
analysis = pipeline.get_by_name("analysis")
slider = [512, 4096, 1000, 128, 2048]

for frames, info in map(read, pull(pipeline)):
    if info.fft_size != analysis.get_property("fft-size"):
        continue  # made before the slider last moved
    print(f"fft-size {info.fft_size}: peak at {info.get_frequency(frames[0, 0].argmax()):.0f} Hz")
    if not slider:
        break
    analysis.set_property("fft-size", slider.pop(0))
