"""What multiple-instance learners share: bags as one array, and the estimator's interface."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from tagmask.errors import InputError
from tagmask.util.arrays import chunks

logger = logging.getLogger("tagmask")

_ROUNDING = 8  # a feature that varies by no more than this many epsilons of its type is constant


@dataclass(frozen=True, eq=False)
class Bags:
    """The (instances, D) float32 rows of all bags, less `mean` and divided by `spread`, which are (D,).

    Bag b has rows `bounds[b]` to `bounds[b + 1]`.
    """

    instances: np.ndarray
    bounds: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def stack(cls, bags: Sequence[np.ndarray], scale: bool) -> Bags:
        """One centred copy, perhaps scaled to unit variance. Rounding to float32 comes last."""
        bounds = np.cumsum([0, *map(len, bags)])
        mean = sum(bag.sum(axis=0, dtype=np.float64) for bag in bags) / bounds[-1]
        spread = np.ones_like(mean)
        if scale:
            spread = np.sqrt(sum(((bag - mean) ** 2).sum(axis=0) for bag in bags) / bounds[-1])
            epsilon = np.finfo(np.result_type(bags[0], np.float32)).eps
            spread[spread <= max(_ROUNDING * epsilon, 1e-12) * np.abs(mean)] = 1
        instances = np.empty((bounds[-1], len(mean)), np.float32)
        for start, bag in zip(bounds, bags, strict=False):
            instances[start : start + len(bag)] = (bag - mean) / spread
        return cls(instances, bounds, mean, spread)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    def argmax(self, scores: np.ndarray) -> np.ndarray:
        """The row of each bag's best instance, given (instances,) scores."""
        best = np.flatnonzero(scores == np.maximum.reduceat(scores, self.bounds[:-1]).repeat(self.sizes))
        return best[np.searchsorted(best, self.bounds[:-1])]


class BagClassifier(ClassifierMixin, BaseEstimator):
    """A bag is positive if one of its instances is. Its label is `pos_label`, or else the greater of two."""

    pos_label: Any

    def score_instances(self, instances: ArrayLike) -> np.ndarray:
        """(instances,) scores for the (instances, D) rows of any bags. Above 0 means positive."""
        check_is_fitted(self)
        rows = _checked_rows(instances, "instances")
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"instances must have the shape (N, {self.n_features_in_}), not {rows.shape}")
        return np.concatenate([np.empty(0), *(self._score(rows[part]) for part in chunks(len(rows)))])

    def decision_function(self, bags: Sequence[ArrayLike]) -> np.ndarray:
        """(bags,) the score of each bag's best instance.

        Above 0 means `classes_[1]`, as scikit-learn's scorers expect, so it is negated if `pos_label` is
        the lesser label.
        """
        return self._score_bags(bags) * (1 if self._positive_index else -1)

    def predict(self, bags: Sequence[ArrayLike]) -> np.ndarray:
        """(bags,) labels, of the kind that `fit` was given."""
        positive = self._score_bags(bags) > 0
        return self.classes_[np.where(positive, self._positive_index, 1 - self._positive_index)]

    @property
    def _positive_index(self) -> int:
        return 1 if self.pos_label is None else self.classes_.tolist().index(self.pos_label)

    def _score(self, instances: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _score_bags(self, bags: Sequence[ArrayLike]) -> np.ndarray:
        arrays = _checked_bags(bags)
        starts = np.cumsum([0, *map(len, arrays[:-1])])
        return np.maximum.reduceat(self.score_instances(np.concatenate(arrays)), starts)

    def _training_set(self, bags: Sequence[ArrayLike], y: ArrayLike, scale: bool) -> tuple[Bags, np.ndarray]:
        """The stacked bags, and which of them are positive."""
        arrays, labels = _checked_bags(bags), np.asarray(y)
        if labels.shape not in ((len(arrays),), (len(arrays), 1)):
            raise InputError(f"there are {len(arrays)} bags, but y has the shape {labels.shape}")
        if any(label is None or label != label for label in labels.flat):
            raise InputError("y holds NaN or None; leave out the bags that have no label")
        if len(classes := np.unique(labels)) != 2:
            raise InputError(f"y must hold two labels, for negative and positive bags, not {len(classes)}")
        names = classes.tolist()
        self._require("pos_label", self.pos_label in (None, *names), f"one of the labels {names}")
        if self.pos_label is None and isinstance(names[1], str):
            logger.warning("Taking %r as the positive label; set pos_label to choose.", names[1])
        self.classes_, self.n_features_in_ = classes, arrays[0].shape[1]
        return Bags.stack(arrays, scale), labels.ravel() == classes[self._positive_index]

    def _require(self, name: str, satisfied: Any, wanted: str) -> None:
        if not satisfied:
            raise InputError(f"{name} must be {wanted}, not {getattr(self, name)!r}")


def one_blas_thread() -> AbstractContextManager:
    """For loops of small NumPy and SciPy calls. Each has a BLAS, whose idle threads slow the other's."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _checked_rows(values: ArrayLike, name: str) -> np.ndarray:
    try:
        rows = np.asarray(values)
        rows = rows if rows.dtype.kind in "biuf" else rows.astype(np.float64)
    except TypeError, ValueError:
        raise InputError(f"{name} must be an (instances, features) array of numbers") from None
    if rows.ndim != 2:
        raise InputError(f"{name} has the shape {rows.shape}, but must be an (instances, features) array")
    if not np.isfinite(rows).all():
        raise InputError(f"{name} holds NaN or infinity")
    return rows


def _checked_bags(bags: Sequence[ArrayLike]) -> list[np.ndarray]:
    arrays = [_checked_rows(bag, f"bag {number}") for number, bag in enumerate(bags)]
    if not arrays:
        raise InputError("there are no bags")
    for number, bag in enumerate(arrays):
        if not bag.size or bag.shape[1] != arrays[0].shape[1]:
            raise InputError(
                f"bag {number} has the shape {bag.shape}; each must have at least one instance, "
                "and all must have the same features"
            )
    return arrays
