"""Otsu's threshold: the level that best parts a histogram in two."""

import numpy as np
from numpy.typing import ArrayLike


def otsu_thresholds(histograms: ArrayLike) -> np.ndarray:
    """For each of (channels, levels) histograms, the last level of the darker class (Otsu, 1979)."""
    counts = np.asarray(histograms, np.float64)
    below = counts.cumsum(axis=-1)
    mass = (counts * np.arange(counts.shape[-1])).cumsum(axis=-1)
    total, total_mass = below[..., -1:], mass[..., -1:]
    between = (total_mass * below - mass * total) ** 2 / np.maximum(below * (total - below), 1)
    return between.argmax(axis=-1)
