"""Learning from careless tags. Setting many scenes aside would lose too much, so their tags are mended."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from tagmask.dataset import Record
from tagmask.learn.assignment import Assignment

MENDED = 0.5  # a tag with more doubt is added or removed, for training only
STILL_DOUBTED = 0.3  # after that, a scene with more teaches nothing
CARELESS = 0.05  # the share of scenes to mend above which a second pass pays


def mend_tags(records: Sequence[Record], doubts: np.ndarray, classes: Sequence[str]) -> dict[int, Record]:
    """The records that have probable mistakes, by their number, without them. Empty if they are few."""
    mistakes = doubts > MENDED
    if mistakes.any(axis=1).mean() <= CARELESS:
        return {}
    mended = {}
    for number in np.flatnonzero(mistakes.any(axis=1)).tolist():
        labels = records[number].labels
        tags = (labels.tags or frozenset()) ^ set(compress(classes, mistakes[number]))
        mended[number] = replace(records[number], labels=replace(labels, tags=tags))
    return mended


def combine_passes(first: Assignment, second: Assignment) -> Assignment:
    """The beliefs from the mended tags, with the evidence and the doubts on the tags as they were given."""
    kept = second.doubts.max(axis=1) <= STILL_DOUBTED
    beliefs = [belief * keep for belief, keep in zip(second.beliefs, kept, strict=True)]
    doubts = np.where(first.doubts > MENDED, first.doubts, second.doubts)
    return Assignment(beliefs, first.presence, doubts)
