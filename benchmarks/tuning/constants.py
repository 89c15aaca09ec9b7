"""Trying other values for the constants that turn pseudo-labels into masks, one constant at a time."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np

import tagmask
from benchmarks.ablation import thinned
from benchmarks.protocol import Split, validation_splits
from tagmask.labels import BACKGROUND
from tagmask.recipes.default import DefaultRecipe
from tagmask.recipes.default.params import Params
from tagmask.recipes.default.train.identifying import with_names
from tagmask.recipes.default.train.pipeline import Trainer
from tagmask.run.runner import Runner

SETS = ("voc2007", "coco", "vhr10", "tiles", "msrc")
ALTERNATIVES = {
    "targets.least_peak": (0.15, 1),
    "targets.sharpness": (1.5, 3.5),
    "targets.bias": (-1, 0.4),
    "infer.vote": (0.5, 1),
}


def gains(split: Split, runner: Runner) -> np.ndarray:
    """(constants, 3): the change in mIoU with the shipped value, which is 0, and with each alternative."""
    data = split.labelled("tags")
    recipe = DefaultRecipe(DefaultRecipe.Settings(), (BACKGROUND,) * split.background + data.names)
    trainer = with_names(Trainer(recipe.encoder, recipe.classes, (), Params(), 0, runner), data.records, {})[
        0
    ]
    labelled = trainer.pseudo_label(data.records, trainer.describe(data.records, len(data)))

    def miou(changes: dict[str, float]) -> float:
        recipe.state = replace(trainer, params=Params().changed(changes)).fit(*labelled)
        return tagmask.evaluate(tagmask.Model("default", recipe), split.score, jobs=runner.jobs).miou

    shipped = miou({})
    return np.array(
        [[0, *(miou({name: v}) - shipped for v in values)] for name, values in ALTERNATIVES.items()]
    )


def constant_rows(root: Path, runner: Runner) -> Iterator[tuple[object, ...]]:
    """Each constant's best value over all sets, and what each set gains from the other sets' choice."""
    table = np.stack([gains(thinned(next(validation_splits(root, name))), runner) for name in SETS], axis=1)
    for (name, alternatives), by_set in zip(ALTERNATIVES.items(), table, strict=True):
        values, total = (attrgetter(name)(Params()), *alternatives), by_set.sum(axis=0)
        left_out = (f"{own[(total - own).argmax()]:+.1f}" for own in by_set)
        yield f"`{name}`", str(values[0]), str(values[total.argmax()]), *left_out
