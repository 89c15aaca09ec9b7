"""Tables 1 and 2 and Figures 2, 6 and 7 of Pantofaru, Schmid and Hebert (2008), beside the paper's numbers.

python -m benchmarks.pantofaru.figures DATA_FOLDER [msrc] [voc2007]
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import tagmask
from benchmarks.common import RESULTS, print_table
from benchmarks.pantofaru.scoring import (
    BOX_GROWTHS,
    Confusions,
    gain_with_interval,
    score_box_priors,
    score_methods,
)
from tagmask.dataset import Record
from tagmask.recipes.pantofaru2008.features import Vocabularies
from tagmask.recipes.pantofaru2008.recipe import PantofaruRecipe
from tagmask.recipes.pantofaru2008.segmentations import SEGMENTATION_NAMES
from tagmask.recipes.pantofaru2008.settings import PantofaruSettings
from tagmask.run.runner import Runner

# Class-average and pixel accuracy.
TABLE_1 = {"worst": (49.6, 63.3), "best": (59.8, 72.2), "Eq. 1": (60.3, 74.3), "Eq. 2": (59.9, 74.2)}
TABLE_2 = {
    "worst": (12.7, ""),
    "best": (18.2, ""),
    "Eq. 1": (19.1, ""),
    "Eq. 2": (19.6, 50.1),
    "random field": (19.3, ""),
    "given tags, odds 1": (58.9, ""),
    "given boxes, odds 1": (79.4, ""),
}
CLAIMS = (("Eq. 1", "best"), ("Eq. 1", "worst"), ("Eq. 2", "Eq. 1"), ("random field", "Eq. 2"))


def msrc(folder: Path, runner: Runner) -> None:
    train, test = tagmask.load(folder / "train", use="masks"), tagmask.load(folder / "test")
    recipe = PantofaruRecipe(PantofaruSettings(random_field=True), train.names)
    recipe.fit(train.records, runner)
    print("\n## Table 1: MSRC")
    print_accuracies(score_methods(recipe, test.records, runner, extensions=True), TABLE_1)


def voc2007(folder: Path, runner: Runner) -> None:
    train, val, test = (tagmask.load(folder / split) for split in ("train", "val", "test"))
    classes = ("background", *train.names)
    vocabularies = Vocabularies.learn([*train.records, *val.records], runner)

    def fitted(extra: Sequence[Record], random_field: bool = False) -> PantofaruRecipe:
        recipe = PantofaruRecipe(PantofaruSettings(random_field=random_field), classes)
        recipe.fit_classifiers([*train.only(["masks"]).records, *extra], runner, vocabularies)
        return recipe

    recipe = fitted(val.only(["masks"]).records, random_field=True)
    results = score_methods(recipe, test.records, runner, extensions=True)
    print("\n## Table 2: VOC2007")
    print_accuracies(results, TABLE_2)
    figure_2(results)

    extras = {"nothing": [], "tags": val.only(["tags"]).records, "boxes": val.only(["boxes"]).records}
    weak = {name: score_methods(fitted(extra), test.records, runner) for name, extra in extras.items()}
    figure_6(weak | {"masks": results})
    figure_7(recipe, test.records, runner)


def print_accuracies(results: dict[str, Confusions], paper: dict[str, tuple]) -> None:
    scores = {name: result.scores() for name, result in results.items() if name not in SEGMENTATION_NAMES}
    rows = []
    for name, score in scores.items():
        average, pixel = paper.get(name, ("", ""))
        title = f"{name} single ({results[name].name})" if name in ("worst", "best") else name
        rows.append((title, score.class_accuracy, average, score.pixel_accuracy, pixel, score.miou))
    print_table(["method", "class average", "paper", "pixel", "paper", "mIoU"], rows)
    accuracies = np.array([score.accuracies for score in scores.values()]).T.tolist()
    classes = results["Eq. 1"].classes
    print_table(["class", *scores], ([name, *row] for name, row in zip(classes, accuracies, strict=True)))
    rows = []
    for first, second in CLAIMS:
        published = f"{paper[first][0] - paper[second][0]:+.1f}" if first in paper else ""
        rows.append(
            (f"{first} over {second}", gain_with_interval(results[first], results[second]), published)
        )
    print_table(["claim", "gain in class average (95% interval)", "paper"], rows)


def figure_2(results: dict[str, Confusions]) -> None:
    singles = [results[name] for name in SEGMENTATION_NAMES]
    by_photo = np.array([np.trace(single.counts, axis1=1, axis2=2) for single in singles])
    by_class = np.array([single.scores().accuracies for single in singles])
    columns = {}
    for unit, accuracy in (("photos", by_photo), ("classes", by_class)):
        for rank, extreme in (("best", accuracy.max(axis=0)), ("worst", accuracy.min(axis=0))):
            winners = accuracy == extreme
            columns[f"{unit}: {rank}"] = winners[:, winners.sum(axis=0) == 1].sum(axis=1).tolist()
    print("\n## Figure 2: how often each segmentation alone is the best, or the worst")
    print("\nPaper: each is the best or worst on some photo, and most are on some class.")
    show_bars("figure2", "segmentation", SEGMENTATION_NAMES, columns)


def figure_6(runs: dict[str, dict[str, Confusions]]) -> None:
    print("\n## Figure 6: class average, from masks on train and these labels on val")
    print("\nPaper: 400 more photos with either weak label add 3 to 5 points.")
    columns = {
        method: [run[method].scores().class_accuracy for run in runs.values()]
        for method in ("best", "Eq. 1", "Eq. 2")
    }
    show_bars("figure6", "added", list(runs), columns)
    votes = {name: run["Eq. 2"] for name, run in runs.items()}
    print_table(
        ["added", "gain of Eq. 2 (95% interval)", "pixel", "mIoU"],
        (
            (
                name,
                gain_with_interval(vote, votes["nothing"]),
                vote.scores().pixel_accuracy,
                vote.scores().miou,
            )
            for name, vote in votes.items()
        ),
    )


def figure_7(recipe: PantofaruRecipe, records: Sequence[Record], runner: Runner) -> None:
    results, ratios = score_box_priors(recipe, records, runner)
    print("\n## Figure 7: in boxes grown this share of the way to the photo's edges,")
    print("## the share of other pixels removed over the share of the object removed")
    print("\nPaper: every ratio is above 1, and accuracy falls steadily from 79.4 to 58.9.")
    columns = {f"{growth:.0%}": row[1:].tolist() for growth, row in zip(BOX_GROWTHS, ratios, strict=True)}
    show_bars("figure7", "class", recipe.classes[1:], columns)
    print_table(
        ["growth", *columns], [["class average", *(result.scores().class_accuracy for result in results)]]
    )
    print(f"\n{(ratios[:, 1:] > 1).sum()} of {ratios[:, 1:].size} ratios are above 1.")


def show_bars(name: str, title: str, rows: Sequence[str], columns: dict[str, list]) -> None:
    """Print a table, and save it as a bar chart."""
    from matplotlib.figure import Figure

    print_table([title, *columns], zip(rows, *columns.values(), strict=True))
    figure = Figure(figsize=(3 + 0.5 * len(rows), 4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(columns)
    for position, (label, values) in enumerate(columns.items()):
        heights = np.where(np.isfinite(values), values, np.nan)
        axes.bar(np.arange(len(rows)) - 0.4 + (position + 0.5) * width, heights, width, label=label)
    axes.set_xticks(range(len(rows)), rows, rotation=45, ha="right")
    axes.legend()
    RESULTS.mkdir(exist_ok=True)
    figure.savefig(RESULTS / f"pantofaru_{name}.png")


if __name__ == "__main__":
    parts = {"msrc": msrc, "voc2007": voc2007}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]) / part, Runner.create())
