"""What each part of the default recipe is worth: the change in validation mIoU without it.

python -m benchmarks.ablation DATA

The parts have no switches in the product, so this patches their constants. To stay short, it uses one
seed, every second fold, and every second scene of a large validation set.
"""

import argparse
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.accuracy import pooled, score
from benchmarks.common import print_table
from benchmarks.protocol import Split, validation_splits
from tagmask.learn.assignment import DEFAULT_WEIGHTS, assign
from tagmask.recipes.default import layout

RUNS = (("voc2007", "tags"), ("msrc", "tags"), ("osd", "tags"), ("tiles", "masks"))


def cues(**changes: float) -> AbstractContextManager:
    return patch.dict(assign.__kwdefaults__, weights=replace(DEFAULT_WEIGHTS, **changes))


# Each part, how to take it away, and the sets that it acts on.
PARTS = {
    "seeds": (cues(seed=0), "voc2007 msrc osd"),
    "contrast": (cues(contrast=0), "voc2007 msrc osd"),
    "salience": (cues(salience=0, seed_relative=0, seed_salience=0), "voc2007 msrc osd"),
    "spreading": (cues(rounds=0), "voc2007 msrc osd"),
    "middle layers and colour in the heads": (
        patch.dict(layout._LENGTHS, photo=(20, 0, 0), solid=(20, 0, 0, 8)),
        "voc2007 msrc osd tiles",
    ),
    "the hidden layer": (patch("tagmask.learn.head.HIDDEN", 0), "voc2007 msrc osd tiles"),
    "the vote": (patch("tagmask.recipes.default.photos.VOTE_WEIGHT", 0), "voc2007 msrc tiles"),
    "colour detail": (
        patch("tagmask.recipes.default.photos.colour_detail", lambda *_: 0),
        "voc2007 msrc tiles",
    ),
    "pixel gains": (patch("tagmask.recipes.default.photos.LEAST_GAIN", 1e9), "tiles"),
    "rejecting unfamiliar things": (patch("tagmask.learn.novelty.FAMILIAR", -9), "osd"),
}


def thinned(split: Split) -> Split:
    return replace(split, score=split.score.subset(range(0, len(split.score), 1 + len(split.score) // 150)))


def rows(root: Path) -> Iterator[tuple[object, ...]]:
    splits = {name: [*map(thinned, validation_splits(root, name))][::2] for name, _ in RUNS}

    def miou(name: str, labels: str, change: AbstractContextManager) -> float:
        with change:
            return pooled([score(split, labels, 0) for split in splits[name]]).miou

    whole = {name: miou(name, labels, nullcontext()) for name, labels in RUNS}
    yield "nothing (mIoU)", *whole.values()
    for part, (change, sets) in PARTS.items():
        yield part, *(f"{miou(n, labels, change) - whole[n]:+.1f}" if n in sets else "" for n, labels in RUNS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    print_table(
        ("without", *(f"`{name}`, {labels}" for name, labels in RUNS)), rows(parser.parse_args().data)
    )


if __name__ == "__main__":
    main()
