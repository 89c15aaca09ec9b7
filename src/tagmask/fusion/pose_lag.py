"""Poses that come late or early, as when a camera and a tracker keep different clocks."""

from collections.abc import Mapping, Sequence

import numpy as np

from tagmask.fusion.conventions import Step
from tagmask.fusion.rigid import inverse, view_distance

_LAGS = sorted(range(-8, 9), key=abs)[1:]  # frames
_LEAST_STEPS = 3
_EXACT = 0.003  # a view distance that the frames cannot measure
_LEFT = 0.4  # the most of the error that a true lag leaves
_BETTER = 0.8  # of a shorter lag's error, which a longer one must be under


def find_lag(steps: Sequence[Step], poses: Mapping[int, np.ndarray]) -> int:
    """By how many frames the poses are late: frame N was taken at `poses[N + lag]`."""

    def errors(lag: int) -> np.ndarray:
        found = np.full(len(steps), np.nan)
        for row, (first, second, motion, distance) in enumerate(steps):
            one, other = poses.get(first + lag), poses.get(second + lag)
            if one is not None and other is not None:
                found[row] = view_distance(motion, inverse(other) @ one, distance)
        return found

    given, best, least = errors(0), 0, _LEFT
    if len(steps) < _LEAST_STEPS or np.median(given) < _EXACT:
        return 0
    for lag in _LAGS:
        known = np.isfinite(shifted := errors(lag))
        if known.sum() >= max(_LEAST_STEPS, len(steps) / 2):
            left = np.median(shifted[known]) / max(np.median(given[known]), _EXACT)
            if left < least:
                best, least = lag, _BETTER * left
    return best
