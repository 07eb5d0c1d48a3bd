#!/usr/bin/env python3
"""Changes fft-size on a live, playing pipeline, as an application's slider would.

A change ends the run and starts the next one under new caps, so read the shape from each buffer's.
"""

from spectra import Gst, pull

pipeline = Gst.parse_launch(
    "audiotestsrc is-live=true freq=3000 ! audio/x-raw,rate=48000 ! "
    "gpuspectrogram name=analysis fft-size=256 ! appsink name=out sync=false"
)
analysis = pipeline.get_by_name("analysis")
slider = [512, 4096, 1000, 128, 2048]

for values, caps in pull(pipeline):
    size = caps.get_value("fft-size")
    if size != analysis.get_property("fft-size"):
        continue  # made before the slider last moved
    spectrum = values[: caps.get_value("bins")]
    print(f"fft-size {size}: peak at {spectrum.argmax() * caps.get_value('rate') / size:.0f} Hz")
    if not slider:
        break
    analysis.set_property("fft-size", slider.pop(0))
