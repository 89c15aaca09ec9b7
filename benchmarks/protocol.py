"""Which scenes of each data set are learned from, and which are scored."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import tagmask
from tagmask import Dataset

SETS = ("msrc", "voc2007", "osd", "tiles")
FOLDS = 4
FEW_MASKS = 5


@dataclass(frozen=True)
class Split:
    """`learn` and `score` hold every kind of label; `labelled` picks what a run may see."""

    name: str
    learn: Dataset
    score: Dataset

    @property
    def background(self) -> bool:
        return self.name != "msrc"

    def labelled(self, labels: str, seed: int = 0) -> Dataset:
        """The scenes to learn from, with "tags", "boxes", "masks", or "few" masks and tags on the rest."""
        if labels != "few":
            return self.learn.only([labels])
        records = list(self.learn.only(["tags"]).records)
        drawn: Counter[str] = Counter()
        for number in np.random.default_rng(seed).permutation(len(records)):
            tags = records[number].labels.tags
            if any(drawn[tag] < FEW_MASKS for tag in tags):
                drawn.update(tags)
                labels_given = self.learn.records[number].labels.only(["tags", "masks"])
                records[number] = replace(records[number], labels=labels_given)
        return replace(self.learn, records=records)


def test_split(root: Path, name: str) -> Split:
    """For reporting."""
    folders = ["train", "val"] if name == "voc2007" else ["train"]
    return Split(name, tagmask.load(*(root / name / f for f in folders)), tagmask.load(root / name / "test"))


def validation_splits(root: Path, name: str) -> Iterator[Split]:
    """For choosing settings: the set's own `val`, or folds of `train` that keep neighbours together."""
    train = tagmask.load(root / name / "train")
    if (root / name / "val").is_dir():
        yield Split(name, train, tagmask.load(root / name / "val"))
        return
    numbers = [(len(record.id), record.id) for record in train.records]
    order = np.array(sorted(range(len(train)), key=numbers.__getitem__))
    folds = np.arange(len(train)) * 5 * FOLDS // len(train) % FOLDS
    for fold in range(FOLDS):
        yield Split(name, train.subset(order[folds != fold]), train.subset(order[folds == fold]))
