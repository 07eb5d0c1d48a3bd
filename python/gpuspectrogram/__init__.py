"""Spectrograms of NumPy, PyTorch, CuPy and JAX arrays, on an NVIDIA GPU or the CPU.

    import gpuspectrogram as gs

    y = gs.compute(x, 16000, preset="whisper")  # [..., samples] -> [..., frames, bins]
    y = gs.from_file("talk.mp3", preset="whisper")  # [channels, frames, bins]
    levels = gs.load("levels.npy")  # what the command wrote, as an xarray.DataArray

Settings are the properties of the GStreamer element `gpuspectrogram`, with underscores, and those
of `spectrogramclip` with `clip_` in front. `Settings` lists them.
"""

from ._analyzer import Analyzer, compute
from ._engine import VERSION
from ._inverse_stream import InverseStream
from ._load import load
from ._recordings import from_file
from ._settings import Settings
from ._stream import Stream
from ._torch_import import define_operators_with_torch as _define_operators_with_torch

__version__ = VERSION
__all__ = ["Analyzer", "InverseStream", "Settings", "Stream", "compute", "from_file", "load"]

_define_operators_with_torch()
