"""Cuts a stream of log spectra where it is quietest, so that words stay whole."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float32]  # [frames][bands]

PAUSE_FRAMES = 20  # 0.2 s: longer than the silence inside a word


def cut_at_pauses(batches: Iterable[Frames], shortest: int, longest: int) -> Iterator[Frames]:
    """Yields every frame once, in pieces of `shortest` to `longest`; the last may be shorter."""
    held: Frames | None = None
    for batch in batches:
        held = batch if held is None else np.concatenate([held, batch])
        while len(held) > longest:
            loudness = held[shortest:longest].max(axis=1)
            quietest = np.convolve(loudness, np.ones(PAUSE_FRAMES), "valid").argmin()
            cut = shortest + int(quietest) + PAUSE_FRAMES // 2
            yield held[:cut]
            held = held[cut:]
    if held is not None:
        yield held
