"""Assembling fragments into objects, by rules that are learned from the user's own objects.

Fragments are merged in rounds, by a logistic model that is fitted to the merges that it meets itself, as in
GALA (Nunez-Iglesias et al. 2013). Two more such models say how good each object is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from tagmask.boxes import box_iou
from tagmask.learn.heads.fragments import Fragments
from tagmask.learn.heads.grouping_cues import object_cues, pair_cues
from tagmask.learn.heads.logistic import fit_logistic

# The log odds that each pair is one object, from the fragments, each pair's larger and smaller one, and cues.
Judge = Callable[[Fragments, np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]], np.ndarray]

_NEARLY_BEST = (
    1.0  # log odds; a fragment takes in all its neighbours that are this close to its best, at once
)
_FAR_NEIGHBOURS = 8
_FAR_IOU = 0.1
_PAIRS_A_ROUND = 200
_QUALITY_IOUS = (0.35, 0.85)  # the IoUs whose quality is 0 and 1


@dataclass(frozen=True, eq=False)
class Assembler:
    """What one object of each class is like.

    Attributes
    ----------
    sizes : (classes, 2), the mean and the spread of the log area.
    merging : the weights of `pair_cues`.
    quality, purity : those of `object_cues`.
    """

    sizes: np.ndarray
    merging: np.ndarray
    quality: np.ndarray
    purity: np.ndarray

    def assemble(self, fragments: Fragments) -> Fragments:
        return _agglomerate(fragments, self.sizes, lambda *pairs: pairs[-1][0] @ self.merging)

    def score(self, objects: Fragments) -> tuple[np.ndarray, np.ndarray]:
        """From 0 to 1: how well each matches one true object, and the share of it in the right class."""
        cues, _ = object_cues(objects, self.sizes)
        return expit(cues @ self.quality), expit(cues @ self.purity)


@dataclass(frozen=True, eq=False)
class Truth:
    """A picture's true objects. The first stands for background.

    Attributes
    ----------
    overlaps : (fragments, objects) shared pixels. Void pixels are in no column.
    areas, labels : (objects,); the label of background is -1.
    """

    overlaps: sparse.csr_array
    areas: np.ndarray
    labels: np.ndarray


def fit_assembler(pictures: Sequence[tuple[Fragments, Truth]], classes: int) -> Assembler:
    """Fit to the fragments of at least one picture."""
    sizes = _class_sizes([truth for _, truth in pictures], classes)
    samples: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def refitted(merging: np.ndarray | None) -> np.ndarray:
        for fragments, truth in pictures:
            _agglomerate(fragments, sizes, _Recorder(truth, merging, samples))
        cues, same, weights = map(np.concatenate, zip(*samples, strict=True))
        return fit_logistic(cues, same, weights, pair_prior)

    first = pictures[0][0]
    pair_prior, object_prior = (
        pair_cues(first, first.pairs[:, 0], first.pairs[:, 1], sizes)[1],
        object_cues(first, sizes)[1],
    )
    merging = refitted(refitted(None))  # along the true merges, then along those that the first model makes

    rows = []
    for fragments, truth in pictures:
        objects = Assembler(sizes, merging, merging, merging).assemble(fragments)
        rows.append((object_cues(objects, sizes)[0], *_match(objects, truth)))
    cues, quality, purity, known = map(np.concatenate, zip(*rows, strict=True))
    return Assembler(
        sizes, merging, *(fit_logistic(cues, each, known, object_prior) for each in (quality, purity))
    )


def _agglomerate(fragments: Fragments, sizes: np.ndarray, judge: Judge) -> Fragments:
    """Merge fragments that touch, and then those that something in front may have cut apart."""
    touching = _merge_pairs(fragments, sizes, judge)
    return _merge_pairs(touching.with_pairs(_far_pairs(touching)), sizes, judge)


def _merge_pairs(fragments: Fragments, sizes: np.ndarray, judge: Judge) -> Fragments:
    while True:
        order = np.argsort(fragments.areas[fragments.pairs], axis=1, kind="stable")
        small, large = np.take_along_axis(fragments.pairs, order, axis=1).T
        odds = judge(fragments, large, small, pair_cues(fragments, large, small, sizes))
        best = np.zeros(len(fragments))
        np.maximum.at(best, fragments.pairs.ravel(), odds.repeat(2))
        chosen = (odds > 0) & (odds >= best[small]) & (odds >= best[large] - _NEARLY_BEST)
        chosen &= ~np.isin(large, small[chosen])
        if not chosen.any():
            return fragments
        into = np.arange(len(fragments))
        into[small[chosen]] = large[chosen]
        fragments = fragments.merged(into)


def _far_pairs(fragments: Fragments) -> np.ndarray:
    """Pairs that predict much the same box."""
    from scipy.spatial import KDTree

    boxes, count = fragments.predicted_boxes, min(_FAR_NEIGHBOURS, len(fragments))
    if count < 2:
        return np.zeros((0, 2), int)
    pairs = np.column_stack(
        [np.arange(len(boxes)).repeat(count), KDTree(boxes).query(boxes, count)[1].ravel()]
    )
    return pairs[box_iou(*boxes[pairs.T]) > _FAR_IOU]


@dataclass(eq=False)
class _Recorder:
    """A `Judge` that adds the cues, targets and weights of its pairs to `samples`."""

    truth: Truth
    merging: np.ndarray | None
    samples: list[tuple[np.ndarray, np.ndarray, np.ndarray]]

    def __call__(
        self,
        fragments: Fragments,
        large: np.ndarray,
        small: np.ndarray,
        design: tuple[np.ndarray, np.ndarray],
    ) -> np.ndarray:
        cues, _ = design
        shares = sparse.csr_array(fragments.total(self.truth.overlaps)[:, 1:] / fragments.areas[:, None])
        on_objects = shares.sum(axis=1)
        both = on_objects[large] * on_objects[small]
        same = (shares[large] * shares[small]).sum(axis=1) / np.maximum(both, 1e-9)
        weights = both * fragments.areas[small] ** 0.25 / 2
        rows = np.flatnonzero(weights > 0.1)[:: 1 + len(weights) // _PAIRS_A_ROUND]
        self.samples.append((cues[rows], same[rows], weights[rows]))
        return np.where(same > 0.5, 10 * cues[:, 0], -1) if self.merging is None else cues @ self.merging


def _match(objects: Fragments, truth: Truth) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each object's true quality and purity, and whether most of it is not void."""
    overlaps = objects.total(truth.overlaps).tocoo()
    known = overlaps.sum(axis=1)
    right = overlaps.data * (objects.labels[overlaps.row] == truth.labels[overlaps.col])
    ious = np.zeros(len(objects))
    np.maximum.at(ious, overlaps.row, right / (known[overlaps.row] + truth.areas[overlaps.col] - right))
    purity = np.bincount(overlaps.row, right, len(objects)) / np.maximum(known, 1)
    return np.interp(ious, _QUALITY_IOUS, (0, 1)), purity, (2 * known > objects.areas).astype(float)


def _class_sizes(truths: Sequence[Truth], classes: int) -> np.ndarray:
    """Rare classes are drawn towards the mean and the spread of all."""
    labels, areas = (np.concatenate([getattr(t, name)[1:] for t in truths]) for name in ("labels", "areas"))
    logs, counts = np.log(areas), np.bincount(labels, minlength=classes)
    means = (np.bincount(labels, logs, classes) + logs.mean()) / (counts + 1)
    squares = (logs - means[labels]) ** 2
    spreads = np.sqrt((np.bincount(labels, squares, classes) + 5 * squares.mean()) / (counts + 5))
    return np.column_stack([means, spreads + 0.2])
