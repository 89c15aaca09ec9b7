"""How well found objects match true ones: mask AP, object F1 and count error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagmask.assess.percent import defined_mean, json_figure, percent
from tagmask.errors import InputError
from tagmask.labels import VOID, background_index
from tagmask.prediction import Object
from tagmask.util.arrays import equal_runs

# COCO's own grids, so that values on a grid point round to the same side as in pycocotools.
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Matches:
    """The true and found objects of one scene. Classes are indices.

    Attributes
    ----------
    true_ious : for each true object, its best IoU with a found object of its class.
    found_ious : for each found object, its IoU with the true object that it matches, or 0.
    pairs : the number of the true object that each matched `id` stands for.
    """

    true_classes: np.ndarray
    true_ious: np.ndarray
    found_classes: np.ndarray
    found_scores: np.ndarray
    found_ious: np.ndarray
    pairs: dict[int, int]


def match_objects(
    truth: np.ndarray,
    true_instances: np.ndarray,
    instances: np.ndarray,
    objects: Sequence[Object],
    classes: Sequence[str],
) -> Matches:
    """Pair objects of one class that overlap by an IoU of 0.5 or more, the best-scored first.

    The three maps have one shape. `truth` holds indices into `classes`, and a true object takes the
    class of most of its sites; background is no object. `instances` holds the `id`s of `objects`.
    Void sites are left out, and so are the sites of a class that belong to no true object, such as
    sky or a crowd. A found object that lies wholly in those does not count.
    """
    if not truth.shape == true_instances.shape == instances.shape:
        raise InputError(
            f"the true mask has the shape {truth.shape}, its instance map {true_instances.shape}, "
            f"and the result {instances.shape}"
        )
    background = background_index(classes)
    labels, true_ids, found_ids, sizes = equal_runs(truth, true_instances, instances)
    kept = (labels != VOID) & ((true_ids > 0) | (labels == background))
    labels, true_ids, found_ids, sizes = labels[kept], true_ids[kept], found_ids[kept], sizes[kept]

    true_numbers, rows = np.unique(true_ids, return_inverse=True)
    votes = np.bincount(rows * len(classes) + labels, sizes, len(true_numbers) * len(classes))
    votes = votes.reshape(-1, len(classes))
    true_classes, true_areas = votes.argmax(axis=1), votes.sum(axis=1)
    real = (true_numbers > 0) & (true_classes != background)

    found_numbers, columns = np.unique(found_ids, return_inverse=True)
    column_of = {number: column for column, number in enumerate(found_numbers.tolist())}
    index_of = {name: index for index, name in enumerate(classes)}
    found = sorted((item for item in objects if item.id in column_of), key=lambda item: -item.score)
    ranked = np.array([column_of[item.id] for item in found], np.intp)
    found_classes = np.full(len(found_numbers), -1)
    found_classes[ranked] = [index_of[item.name] for item in found]
    found_areas = np.bincount(columns, sizes)

    # The contingency table is kept as its filled cells, because a picture may hold thousands of objects.
    alike = real[rows] & (true_classes[rows] == found_classes[columns])
    cells, cell_of_run = np.unique((rows * len(found_numbers) + columns)[alike], return_inverse=True)
    rows, columns = np.divmod(cells, max(len(found_numbers), 1))
    shared = np.bincount(cell_of_run, sizes[alike])
    ious = shared / (true_areas[rows] + found_areas[columns] - shared)
    true_ious, found_ious = np.zeros(len(real)), np.zeros(len(found_numbers))
    np.maximum.at(true_ious, rows, ious)

    # Objects in one map do not overlap, so only exact halves compete for a partner.
    close = ious >= IOU_THRESHOLDS[0]
    partners = np.zeros(len(found_numbers), np.int64)
    found_ious[columns[close]], partners[columns[close]] = ious[close], true_numbers[rows[close]]
    matched = ranked[found_ious[ranked] > 0]
    found_ious[np.delete(matched, np.unique(partners[matched], return_index=True)[1])] = 0
    pairs = dict(zip(found_numbers[found_ious > 0].tolist(), partners[found_ious > 0].tolist(), strict=True))
    scores = np.array([item.score for item in found], float)
    return Matches(
        true_classes[real], true_ious[real], found_classes[ranked], scores, found_ious[ranked], pairs
    )


class ObjectScores:
    """Figures in percent, over the matches of several scenes. One that is undefined is NaN.

    Attributes
    ----------
    true_counts, found_counts : (scenes, classes) how many objects there are, and how many were found.
    hits : (classes,) the found objects that match a true one at an IoU of 0.5.
    precisions : (classes, 10) COCO's average precision at each IoU from 0.5 to 0.95.
    """

    def __init__(self, classes: Sequence[str], scenes: Sequence[Matches]) -> None:
        self.classes, self.scenes = classes, scenes
        count = len(classes)
        self.true_counts = np.array([np.bincount(s.true_classes, minlength=count) for s in scenes])
        self.found_counts = np.array([np.bincount(s.found_classes, minlength=count) for s in scenes])
        order = np.argsort(-np.concatenate([s.found_scores for s in scenes]), kind="stable")
        labels = np.concatenate([s.found_classes for s in scenes])[order]
        ious = np.concatenate([s.found_ious for s in scenes])[order]
        self.hits = np.bincount(labels[ious > 0], minlength=count)
        totals = enumerate(self.true_counts.sum(axis=0))
        self.precisions = np.array([_average_precisions(ious[labels == n], total) for n, total in totals])

    def __repr__(self) -> str:
        return f"ObjectScores(ap={self.ap:.1f}, f1={self.f1:.1f}, count_error={self.count_error:.1f})"

    @property
    def aps(self) -> np.ndarray:
        """(classes,) mask AP, over IoU 0.5 to 0.95."""
        return self.precisions.mean(axis=1)

    @property
    def f1s(self) -> np.ndarray:
        """(classes,) F1 at IoU 0.5."""
        return percent(2 * self.hits, (self.true_counts + self.found_counts).sum(axis=0))

    @property
    def ap(self) -> float:
        """The mean mask AP of the classes that have true objects."""
        return defined_mean(self.aps)

    @property
    def ap50(self) -> float:
        return defined_mean(self.precisions[:, 0])

    @property
    def f1(self) -> float:
        """F1 at IoU 0.5, over the objects of all classes."""
        return float(percent(2 * self.hits.sum(), (self.true_counts + self.found_counts).sum()))

    @property
    def count_error(self) -> float:
        """How far each scene's count of each class is out, summed, as a share of the true objects."""
        return float(percent(np.abs(self.found_counts - self.true_counts).sum(), self.true_counts.sum()))

    @property
    def iou(self) -> float:
        """The mean, over true objects, of the best IoU with a found object of the same class."""
        return defined_mean(100 * np.concatenate([scene.true_ious for scene in self.scenes]))

    def to_json(self) -> dict[str, Any]:
        """Undefined figures are `None`."""
        totals = {
            name: json_figure(getattr(self, name)) for name in ("ap", "ap50", "f1", "count_error", "iou")
        }
        counts = (self.true_counts.sum(axis=0).tolist(), self.found_counts.sum(axis=0).tolist())
        rows = zip(self.classes, self.aps, self.precisions[:, 0], self.f1s, *counts, strict=True)
        classes = {
            name: {"ap": json_figure(ap), "ap50": json_figure(ap50), "f1": json_figure(f1)}
            | {"true": true, "found": found}
            for name, ap, ap50, f1, true, found in rows
            if true or found
        }
        return totals | {"classes": classes}


def _average_precisions(ious: np.ndarray, true_count: int) -> np.ndarray:
    """At each threshold, from the IoUs of one class's found objects, the best-scored first."""
    if not true_count:
        return np.full(len(IOU_THRESHOLDS), np.nan)
    averages = []
    for threshold in IOU_THRESHOLDS:
        hits = np.cumsum(ious >= threshold)
        precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        averages.append(100 * envelope[np.searchsorted(hits / true_count, _RECALLS)].mean())
    return np.array(averages)
