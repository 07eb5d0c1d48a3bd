"""The WAV files of all tests. They have no channel mask, as recorders write them."""

import struct
from pathlib import Path

import numpy as np


def chunk(name, contents):
    return name + struct.pack("<I", len(contents)) + contents + b"\0" * (len(contents) % 2)


def wav_header(size, rate=8000, channels=1, bits=16, tag=1, before=b""):
    """All that precedes `size` bytes of samples, with the chunks `before` ahead of those."""
    block = channels * bits // 8
    fields = struct.pack("<HHIIHH", tag, channels, rate, rate * block, block, bits)
    rest = b"WAVE" + chunk(b"fmt ", fields) + before + b"data" + struct.pack("<I", size % 2**32)
    return b"RIFF" + struct.pack("<I", (len(rest) + size) % 2**32) + rest


def wav(samples, rate=8000, before=b"", after=b""):
    """A file's bytes, for an array of [samples, channels] in the type that the file shall hold."""
    tag = 3 if samples.dtype.kind == "f" else 1
    header = wav_header(samples.nbytes, rate, samples.shape[1], 8 * samples.itemsize, tag, before)
    return header + samples.tobytes() + after


def write_wav(path, rate, *channels):
    """Stores integers as they are, and floats from -1 to 1 in 16 bits."""
    samples = np.stack(channels, axis=1)
    if samples.dtype.kind == "f":
        samples = np.round(samples * 32768).astype("<i2")
    Path(path).write_bytes(wav(samples, rate))
