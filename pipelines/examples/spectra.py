#!/usr/bin/env python3
"""Spectra as NumPy arrays, a batch at a time. Usage: spectra.py FILE"""

import sys
from collections.abc import Iterator
from datetime import datetime, timezone

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_versions({"Gst": "1.0", "GpuSpectrogram": "1.0"})
from gi.repository import GpuSpectrogram, Gst

__all__ = ["GpuSpectrogram", "Gst", "pull", "read"]

Gst.init([])


def pull(pipeline: Gst.Pipeline) -> Iterator[Gst.Sample]:
    """Plays a pipeline that ends in `appsink name=out`, and yields each buffer with its caps."""
    sink = pipeline.get_by_name("out")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
                yield sample
            elif message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
                raise RuntimeError(message.parse_error()[0].message)
            elif sink.props.eos:
                return
    finally:
        pipeline.set_state(Gst.State.NULL)


def read(sample: Gst.Sample) -> tuple[NDArray[np.float32], GpuSpectrogram.Info]:
    """A sample's float32 values as [frames][channels][bins], and what its caps say of them."""
    buffer, info = sample.get_buffer(), GpuSpectrogram.Info.new_from_caps(sample.get_caps())
    values = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.float32)
    return values.reshape(-1, info.channels, info.bins), info


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pipeline = Gst.parse_launch(
        "recordingsrc name=in ! gpuspectrogram ! appsink name=out sync=false max-buffers=4"
    )
    pipeline.get_by_name("in").props.location = sys.argv[1]
    for sample in pull(pipeline):
        batch, info = read(sample)
        utc = GpuSpectrogram.buffer_get_utc(sample.get_buffer())
        is_dated = utc != Gst.CLOCK_TIME_NONE
        date = datetime.fromtimestamp(utc / 1e9, timezone.utc) if is_dated else "no date"
        loudest = info.get_frequency(batch.sum(axis=(0, 1)).argmax())
        print(f"{batch.shape}: loudest at {loudest:.0f} Hz, {date}")
