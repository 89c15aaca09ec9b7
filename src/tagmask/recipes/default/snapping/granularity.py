"""What one object of each class is like, as far as tags can tell: how large, or whether it is stuff."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.recipes.state import as_part, part_of
from tagmask.run.cache import Arrays

_PART = "granularity"
_WIDE_SPREAD, _WIDE_WEIGHT = 1.5, 3  # of log areas: what is assumed before any object is seen, and how firmly
_HALF_TRUSTED = 5  # objects
_MOST_SPREADS = 3


@dataclass(frozen=True, eq=False)
class Granularity:
    """For each class: whether it is `stuff`; the `mean` and `spread` of its log areas; `trust` in those."""

    stuff: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    trust: np.ndarray

    @classmethod
    def of(cls, objects: np.ndarray, stuff: Sequence[bool] | np.ndarray) -> Granularity:
        """From (n, 3) `objects`: the class, the area in pixels and the weight of each."""
        labels, logs, weights = objects[:, 0].astype(int), np.log(objects[:, 1]), objects[:, 2]
        totals, counts = np.bincount(labels, weights, len(stuff)), np.bincount(labels, minlength=len(stuff))
        mean = np.bincount(labels, weights * logs, len(stuff)) / np.maximum(totals, 1e-9)
        squares = np.bincount(labels, weights * (logs - mean[labels]) ** 2, len(stuff))
        spread = np.sqrt((squares + _WIDE_WEIGHT * _WIDE_SPREAD**2) / (totals + _WIDE_WEIGHT))
        return cls(np.asarray(stuff, bool), mean, spread, counts / (counts + _HALF_TRUSTED))

    @classmethod
    def from_state(cls, state: Arrays, classes: int) -> Granularity:
        """Where the model has none, every class is a thing of any size."""
        stored = part_of(state, _PART)
        return cls(**stored) if stored else cls.of(np.zeros((0, 3)), [False] * classes)

    def to_state(self) -> Arrays:
        return as_part(_PART, vars(self))

    def oddness(self, label: int, areas: np.ndarray) -> np.ndarray:
        """From 0 to 1: how far each area is from those of the class's objects."""
        spreads = np.abs(np.log(areas) - self.mean[label]) / self.spread[label]
        return self.trust[label] * np.minimum(spreads / _MOST_SPREADS, 1)


def outline_lengths(mask: np.ndarray, classes: int) -> np.ndarray:
    """(2, classes): how much of each class's outline in a class map lies on the edge, and all of it."""
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    pairs = (mask[1:], mask[:-1]), (mask[:, 1:], mask[:, :-1])
    inner = [side[first != second] for first, second in pairs for side in (first, second)]
    return np.array([np.bincount(each, minlength=classes) for each in (edge, np.concatenate([edge, *inner]))])
