"""What the labels cannot teach, worked out from the labels alone, with the cheapest cure for each gap."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tagmask.dataset import Dataset
from tagmask.errors import InputError
from tagmask.labels import MIN_SCORE, Labels
from tagmask.util.wording import counted, listing

FEW_SCENES = 4  # a class on fewer has little to be checked against
ENOUGH_SCENES = 5  # with a class, without it, or apart from another: what a cure asks for
COMMON = 0.9  # of the scenes
EVERYWHERE = 0.95  # of the scenes, if fewer than `ENOUGH_SCENES` lack the class
ENTANGLED = 0.9  # of the scenes with either class, those with both


@dataclass(frozen=True)
class Gap:
    """Something that the labels cannot teach, or teach badly.

    Attributes
    ----------
    kind : "together" classes are on the very same scenes, and "unseen" ones on none: nothing identifies
        them. A class that is "everywhere" can only be learned as the subject of the scenes. Classes that
        are "entangled", "common" or "rare" can be learned, but from little. Of those that `--classes` adds,
        the "untagged" are found by their names, and the others are "not found".
    names : the classes.
    finding, cure : a sentence each.
    """

    kind: Literal["together", "unseen", "everywhere", "entangled", "common", "rare", "untagged", "not found"]
    names: tuple[str, ...]
    finding: str
    cure: str

    def __str__(self) -> str:
        return f"{self.finding} {self.cure}"


def find_gaps(data: Dataset, masked: Collection[str], background: bool = True) -> tuple[Gap, ...]:
    """The gaps in the labels, the gravest first. `masked` names the classes that some mask shows.

    A class with a box, a mask or a click anywhere has no gap: that much says which thing is meant.
    """
    labels = [record.labels for record in data.records]
    boxed = {box.name for given in labels for box in given.boxes or () if box.score >= MIN_SCORE}
    names = [name for name in data.names if name not in boxed and name not in masked]
    for given in labels:
        if given.corrections is not None and set(names) & set(given.corrections.names):
            with suppress(InputError):  # training reports it, with the scene's name
                sites = np.bincount(given.corrections.indices(names).ravel(), minlength=len(names))
                names = [name for name, count in zip(names, sites, strict=False) if not count]
    return tuple(_gaps(names, *_count_together(labels, names), background, len(names) < len(data.names)))


def _count_together(labels: Sequence[Labels], names: Sequence[str]) -> tuple[np.ndarray, int]:
    """How many scenes have each pair of tags, and how many scenes could show that a class is absent."""
    position = {name: number for number, name in enumerate(names)}
    tagged = np.zeros((len(labels), len(names)), bool)
    for row, given in zip(tagged, labels, strict=True):
        for tag in given.tags or ():
            if tag in position:
                row[position[tag]] = True
    together = np.array([tagged[scenes].sum(axis=0) for scenes in tagged.T], int).reshape(2 * [len(names)])
    return together, sum(bool(given.kinds) for given in labels)


def _gaps(
    names: Sequence[str], together: np.ndarray, scenes: int, background: bool, any_drawn: bool
) -> Iterator[Gap]:
    counts = together.diagonal()
    overlap = together / np.maximum(counts[:, None] + counts - together, 1)
    groups = dict.fromkeys(tuple(np.flatnonzero(row == 1).tolist()) for row in overlap[counts > 0])
    open_classes = [group[0] for group in groups if len(group) == 1]
    for twins in (group for group in groups if len(group) > 1):
        everywhere = counts[twins[0]] == scenes and background
        yield _together([names[twin] for twin in twins], everywhere, any_drawn or bool(open_classes))
    if unseen := [name for name, count in zip(names, counts, strict=True) if not count]:
        finding = f"No scene is labelled with {listing(unseen, 'or')}."
        yield Gap("unseen", tuple(unseen), finding, f"Tag {ENOUGH_SCENES} scenes with each.")

    rare = []
    for number in open_classes:
        if counts[number] >= COMMON * scenes:
            yield _common(names[number], counts[number], scenes, background)
        elif counts[number] < FEW_SCENES:
            rare.append(number)
    for first, second in np.argwhere(np.triu((overlap >= ENTANGLED) & (overlap < 1))):
        apart = counts[first] + counts[second] - 2 * together[first, second]
        if apart < ENOUGH_SCENES and max(counts[first], counts[second]) < COMMON * scenes:
            pair = (names[first], names[second])
            finding = f"{listing(pair)} are apart on only {counted(apart, 'scene')}, so they may be mixed up."
            yield Gap("entangled", pair, finding, _part(*pair))
    if rare:
        shown = listing(
            [f"{names[number]!r} ({counted(counts[number], 'scene')})" for number in rare], quoted=False
        )
        cure = f"Tag {ENOUGH_SCENES} or more scenes with each, or click each once."
        yield Gap("rare", tuple(names[n] for n in rare), f"There is little to learn from for {shown}.", cure)


def _together(twins: Sequence[str], everywhere: bool, reviewable: bool) -> Gap:
    """`reviewable` is whether any class can be learned, so that there will be results to click on."""
    finding = f"{listing(twins)} always come together, so the tags cannot tell which is which."
    if len(twins) == 2 and not everywhere:
        cure = _part(twins[0], twins[1], "click" if reviewable else "draw a box around")
    else:
        marking = "click or box" if reviewable else "draw a box around"
        cure = f"Add {ENOUGH_SCENES} scenes of each without the rest, or {marking} each once."
    return Gap("together", tuple(twins), finding, cure)


def _part(first: str, second: str, marking: str = "click") -> str:
    return f"Add {ENOUGH_SCENES} scenes with {first!r} and without {second!r}, or {marking} {first!r} once."


def _common(name: str, count: int, scenes: int, background: bool) -> Gap:
    """Without a background class, the class that is everywhere is whatever no other class explains."""
    share = "every scene" if count == scenes else f"{count:,} of the {scenes:,} scenes"
    cure = f"Add {ENOUGH_SCENES} scenes without it, or draw a box around it once."
    if background and count >= EVERYWHERE * scenes and scenes - count < ENOUGH_SCENES:
        finding = f"{name!r} is on {share}, so tags can only teach it if it is plainly their subject."
        return Gap("everywhere", (name,), finding, cure)
    return Gap("common", (name,), f"{name!r} is on {share}, so its tag teaches little.", cure)
