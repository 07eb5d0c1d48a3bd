"""The reader of recordings."""

from typing import NewType

Handle = NewType("Handle", object)

def open(
    path: bytes, raw_format: str | None, sample_rate: int, /
) -> tuple[Handle, str, int, int, int, bool, float]:
    """Also returns the type of the samples, their rate and channels, the expected length or
    -1, whether they are I/Q, and the centre frequency."""

def read(reader: Handle, room: object, /) -> tuple[int, bool]:
    """Returns the number of samples, which is 0 at the end, and whether they start a run."""

def take_warning(reader: Handle, /) -> str:
    """Returns the next warning, or an empty text."""
