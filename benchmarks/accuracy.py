"""The default recipe's accuracy on each data set and kind of label, beside the peer script.

python -m benchmarks.accuracy DATA [--quality Q] [--backbone B] [--seeds N] [--sets S...] [--labels L...]
                                   [--validation] [--no-peer]

"few" is 5 masks a class, and tags on the rest. "main job" scores the masks that `label --use tags`
writes for the scenes that it learned from.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tagmask
from benchmarks.common import print_table
from benchmarks.protocol import SETS, Split, test_split, validation_splits
from tagmask.assess import Scores

LABELS = ("tags", "few", "boxes", "masks", "main job")


def score(split: Split, labels: str, seed: int, **settings: str) -> Scores:
    """Learn from one kind of label, and score."""
    options = {"background": split.background, "seed": seed, **settings}
    if labels != "main job":
        return tagmask.evaluate(tagmask.train(split.labelled(labels, seed), **options), split.score)
    with TemporaryDirectory() as out:
        return tagmask.evaluate(tagmask.label(split.labelled("tags"), out, **options), split.learn)


def pooled(folds: list[Scores]) -> Scores:
    """The scores of several folds, as of one set."""
    return Scores(folds[0].classes, sum(f.confusion for f in folds), sum(f.boundary for f in folds))


def rows(options: argparse.Namespace) -> Iterator[tuple[object, ...]]:
    settings = {"quality": options.quality, "backbone": options.backbone}
    for name in options.sets:
        splits = (
            list(validation_splits(options.data, name))
            if options.validation
            else [test_split(options.data, name)]
        )
        for labels in options.labels:
            if labels in ("boxes", "main job") and name != "voc2007":
                continue
            runs = [
                pooled([score(s, labels, seed, **settings) for s in splits]) for seed in range(options.seeds)
            ]
            peer: object = ""
            if options.peer and labels in ("tags", "masks"):
                from benchmarks.peer_accuracy import peer_scores

                peer = float(np.mean([peer_scores(split, labels).miou for split in splits]))
            figures = [(s.miou, s.boundary_iou, s.pixel_accuracy, s.class_accuracy) for s in runs]
            miou, *others = np.mean(figures, axis=0).tolist()
            yield name, labels, miou, float(np.ptp([s.miou for s in runs])), *others, peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quality", default="balanced")
    parser.add_argument("--backbone", default="small")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--labels", nargs="+", choices=LABELS, default=LABELS)
    parser.add_argument(
        "--validation", action="store_true", help="score validation scenes, to choose settings"
    )
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="the peer needs PyTorch")
    header = (
        "set",
        "labels",
        "mIoU",
        "range over seeds",
        "boundary IoU",
        "pixel",
        "class average",
        "peer mIoU",
    )
    print_table(header, rows(parser.parse_args()))


if __name__ == "__main__":
    main()
