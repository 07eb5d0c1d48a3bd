#!/usr/bin/env python3
"""Spectra as NumPy arrays, a batch at a time. Usage: spectra.py FILE"""

import sys
from collections.abc import Iterator

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst

__all__ = ["Gst", "pull", "spectra"]

Gst.init([])


def pull(pipeline: Gst.Pipeline) -> Iterator[tuple[NDArray[np.float32], Gst.Structure]]:
    """Plays a pipeline that ends in `appsink name=out`, and yields each buffer with its caps."""
    sink = pipeline.get_by_name("out")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
                buffer, caps = sample.get_buffer(), sample.get_caps()
                values = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.float32)
                yield values, caps.get_structure(0)
            elif message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
                raise RuntimeError(message.parse_error()[0].message)
            elif sink.props.eos:
                return
    finally:
        pipeline.set_state(Gst.State.NULL)


def spectra(path: str) -> Iterator[NDArray[np.float32]]:
    """Yields arrays of [frames][channels][bins]."""
    pipeline = Gst.parse_launch(
        "recordingsrc name=in ! gpuspectrogram ! appsink name=out sync=false max-buffers=4"
    )
    pipeline.get_by_name("in").props.location = path
    for values, caps in pull(pipeline):
        yield values.reshape(-1, caps.get_value("channels"), caps.get_value("bins"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for batch in spectra(sys.argv[1]):
        print(f"{batch.shape}: loudest in bin {batch.sum(axis=(0, 1)).argmax()}")
