"""How well a set of nameless segments matches the true objects."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Overlap:
    """Scores of one scene, each from 0 to 1, and the (objects,) best IoU of each true object."""

    precision: float
    recall: float
    ious: np.ndarray

    @property
    def f(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    @property
    def matched(self) -> int:
        """The true objects that one segment matches at an IoU above 0.5."""
        return int((self.ious > 0.5).sum())


def overlap(truth: np.ndarray, segments: np.ndarray) -> Overlap:
    """Overlap precision, recall and F of two integer maps of one shape, where negative means no object.

    Objects and segments are paired one to one so that the sum of their F measures is greatest. Precision is
    the share of the segments' sites that lie in their partners, and recall is that share of the objects'
    sites, so a segment with no partner costs precision. Leave void sites out of both maps.
    """
    from scipy.optimize import linear_sum_assignment

    (objects, rows), (found, columns) = (
        np.unique(np.append(np.maximum(labels, -1), -1), return_inverse=True) for labels in (truth, segments)
    )
    counts = np.bincount((rows * len(found) + columns)[:-1], minlength=len(objects) * len(found))
    table = counts.reshape(len(objects), len(found))
    shared, true_sizes, found_sizes = table[1:, 1:], table[1:].sum(axis=1), table[:, 1:].sum(axis=0)
    sizes = true_sizes[:, None] + found_sizes
    hits = shared[linear_sum_assignment(shared / sizes, maximize=True)].sum()
    return Overlap(
        float(hits / found_sizes.sum()) if len(found_sizes) else 1.0,
        float(hits / true_sizes.sum()) if len(true_sizes) else 1.0,
        (shared / (sizes - shared)).max(axis=1, initial=0),
    )
