"""The cues that two fragments are one object, and that an object is real and well outlined.

Each cue has a prior weight, which serves until the user's own objects say otherwise.
"""

import numpy as np
from scipy.special import logit

from tagmask.boxes import box_iou
from tagmask.learn.heads.fragments import Fragments

Cues = list[tuple[float, np.ndarray]]

_CLASS_SPREAD = 0.3  # of the prior on each class's own bias
_BIAS_SPREAD = 5.0


def pair_cues(
    fragments: Fragments, large: np.ndarray, small: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(pairs, D) cues and their (D,) prior weights. `large` and `small` are `fragments.pairs`, by area.

    `sizes` is (classes, 2), the mean and the spread of each class's log area.
    """
    boxes, predicted, areas = fragments.boxes, fragments.predicted_boxes, fragments.areas
    length = fragments.borders[:, 0]
    saddle, change = fragments.borders[:, 1:].T / np.maximum(length, 1)
    low, high = np.minimum(boxes[large], boxes[small]), np.maximum(boxes[large], boxes[small])
    union, gap = np.hstack([low[:, :2], high[:, 2:]]), (high[:, :2] - low[:, 2:]).clip(0).sum(axis=1)
    fits, labels = box_iou(boxes, predicted), fragments.labels[large]
    shares = fragments.probabilities[:, 1:] / fragments.probabilities[:, 1:].sum(axis=1, keepdims=True)
    cues: Cues = [
        (3, box_iou(predicted[large], predicted[small])),
        (-1, fits[large]),
        (-1, fits[small]),
        (1, box_iou(union, predicted[large])),
        (1, box_iou(union, predicted[small])),
        (0, length > 0),
        (2, saddle),
        (1, saddle / fragments.depths[small]),
        (0, change),
        (0, np.sqrt(length / np.sqrt(areas[small]))),
        (-1, fragments.depths[large]),
        (-1, fragments.depths[small]),
        (3, np.minimum(shares[large], shares[small]).sum(axis=1) - 1),
        (0, np.log(areas[small] / areas[large]) / 4),
        (0, np.log(areas[small]) / 4),
        (-1, _size_scores(areas[large] + areas[small], sizes[labels]).clip(min=0)),
        (0, _size_scores(areas[small], sizes[labels]).clip(max=0)),
        (0, np.log1p(gap / np.sqrt(areas[large]))),
        (0, fragments.probabilities[small, 0]),
    ]
    return _design(cues, 0, labels, len(sizes))


def object_cues(objects: Fragments, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, D) cues and their (D,) prior weights."""
    labels, areas, boxes = objects.labels, objects.areas, objects.boxes
    chances, size_scores = objects.probabilities[:, 1:].max(axis=1), _size_scores(areas, sizes[labels])
    surest, largest = np.zeros((2, len(sizes)))
    np.maximum.at(surest, labels, chances)
    np.maximum.at(largest, labels, areas)
    cues: Cues = [
        (1, logit(chances.clip(0.01, 0.999)) / 3),
        (1, chances),
        (-1, 3 * objects.box_spreads.clip(max=1)),
        (1, box_iou(boxes, objects.predicted_boxes)),
        (1, objects.depths),
        (0, size_scores.clip(min=0)),
        (1, size_scores.clip(max=0)),
        (0, np.log(areas) / 4),
        (0, areas / (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)),
        (0, surest[labels]),
        (0, np.log(areas / largest[labels]) / 4),
    ]
    return _design(cues, -2, labels, len(sizes))


def _size_scores(areas: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How unusual each area is for its class, in units of two standard deviations."""
    return (np.log(areas) - sizes[:, 0]) / (2 * sizes[:, 1])


def _design(cues: Cues, bias: float, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The cues, then a bias for all classes, and one for each."""
    priors, columns = zip(*cues, strict=True)
    biases = np.full(len(labels), _BIAS_SPREAD), _CLASS_SPREAD * (labels[:, None] == np.arange(classes))
    return np.column_stack([*columns, *biases]), np.hstack([priors, bias / _BIAS_SPREAD, np.zeros(classes)])
