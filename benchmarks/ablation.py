"""What each part of the default recipe is worth: the change in validation mIoU without it.

python -m benchmarks.ablation DATA

To stay short, it uses one seed, every second fold, and every second scene of a large validation set.
"""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tagmask
from benchmarks.accuracy import pooled
from benchmarks.common import print_table
from benchmarks.protocol import Split, validation_splits
from tagmask.assess import Scores
from tagmask.labels import BACKGROUND
from tagmask.recipes.default import DefaultRecipe
from tagmask.recipes.default.params import Params
from tagmask.run.runner import Runner

RUNS = ("voc2007 tags", "msrc tags", "osd tags", "tiles tags", "tiles masks")
PHOTO_TAGS = ("voc2007 tags", "msrc tags", "tiles tags")
TAGS = (*PHOTO_TAGS, "osd tags")

# Each part, the changes to the parameters that take it away, and the runs that it acts on.
PARTS = {
    "all rounds but the first": ({"pseudo_labels.cue_models": Params().pseudo_labels.cue_models[:1]}, TAGS),
    "the peak and the sharpening in the targets": (
        {"targets.least_peak": 1, "targets.sharpness": 1},
        PHOTO_TAGS,
    ),
    "middle layers and colour in the heads": (
        {f"{kind}.lengths.{block}": 0 for kind in ("photo", "solid") for block in ("middle", "colour")},
        RUNS,
    ),
    "the vote in predicting": ({"infer.vote": 0}, PHOTO_TAGS),
    "colour detail": ({"infer.colour_detail": False}, PHOTO_TAGS),
    "the decoder": ({"decoder.least_objects": 10**9}, ["tiles masks"]),
    "rejecting unfamiliar things": ({"infer.reject_unfamiliar": False}, ["osd tags"]),
}


def score_with(params: Params, split: Split, labels: str = "tags") -> Scores:
    """Learn with these parameters, and score."""
    data = split.labelled(labels)
    recipe = DefaultRecipe(DefaultRecipe.Settings(), (BACKGROUND,) * split.background + data.names)
    recipe.params = params
    recipe.state = recipe.fit(data.records, Runner.create()).state
    return tagmask.evaluate(tagmask.Model("default", recipe), split.score)


def thinned(split: Split) -> Split:
    return replace(split, score=split.score.subset(range(0, len(split.score), 1 + len(split.score) // 150)))


def rows(root: Path) -> Iterator[tuple[object, ...]]:
    def miou(run: str, changes: dict[str, object]) -> float:
        name, labels = run.split()
        splits = [*map(thinned, validation_splits(root, name))][::2]
        return pooled([score_with(Params().changed(changes), split, labels) for split in splits]).miou

    whole = {run: miou(run, {}) for run in RUNS}
    yield "nothing (mIoU)", *whole.values()
    for part, (changes, runs) in PARTS.items():
        yield part, *(f"{miou(run, changes) - whole[run]:+.1f}" if run in runs else "" for run in RUNS)


def main() -> None:
    logging.getLogger("tagmask").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    print_table(("without", *RUNS), rows(parser.parse_args().data))


if __name__ == "__main__":
    main()
