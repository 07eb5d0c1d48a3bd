"""How far our values are from a library's, and how far they may be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Metric:
    name: str
    limit: float
    measure: Callable[[np.ndarray, np.ndarray], float]


def relative_l2(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.linalg.norm(ours - theirs) / max(np.linalg.norm(theirs), 1e-300))


def largest_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.abs(ours - theirs).max())


def median_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Floors and padding would flatter the median, so the commonest value is judged apart."""
    values, counts = np.unique(theirs, return_counts=True)
    common = theirs == values[counts.argmax()]
    errors = np.abs(ours - theirs)
    parts = [errors[common], errors[~common]] if counts.max() > theirs.size / 100 else [errors]
    return float(np.max([np.median(part) for part in parts if part.size]))


def median_error_near_peak(ours: np.ndarray, theirs: np.ndarray) -> float:
    """In dB, of the values within 30 dB of the loudest."""
    return float(np.median(np.abs(ours - theirs)[theirs >= theirs.max() - 30]))


LINEAR = Metric("relative L2", 1e-5, relative_l2)
TENSOR = Metric("largest", 1e-4, largest_error)
LOG = Metric("median", 1e-4, median_error)
# For models whose floor is so low that a pure sweep leaves most bands near float32's own noise.
WIDE_LOG = Metric("median", 1e-3, median_error)
# For single bins in dB, and for cepstra, which add up the errors of all bands. In a pure tone's
# spectrum most bins lie 100 dB down, where float32 has three digits left.
DEEP_LOG = Metric("median", 1e-2, median_error)
# For a peer that rounds its samples to 16 bits, which shows in quiet bands.
ROUNDED = Metric("median", 1e-2, median_error)
# For a peer whose window, and so whose leakage, is not quite the same.
NEAR = Metric("median near the peak", 0.1, median_error_near_peak)
