"""What multiple-instance learners share: bags as one array, and the estimator's interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tagmask.errors import InputError

_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Bags:
    """The (instances, D) float32 rows of all bags. Bag b has rows `bounds[b]` to `bounds[b + 1]`."""

    instances: np.ndarray
    bounds: np.ndarray

    @classmethod
    def stack(cls, bags: Sequence[ArrayLike]) -> "Bags":
        """Check the bags and copy them, once."""
        arrays = [np.asarray(bag) for bag in bags]
        if not arrays:
            raise InputError("there are no bags")
        for number, bag in enumerate(arrays):
            if bag.ndim != 2 or not bag.size or bag.shape[1] != arrays[0].shape[1]:
                raise InputError(
                    f"bag {number} has the shape {bag.shape}; each must be an (instances, features) "
                    "array with at least one instance, and all must have the same features"
                )
            if not np.isfinite(bag).all():
                raise InputError(f"bag {number} holds NaN or infinity")
        return cls(np.concatenate(arrays, dtype=np.float32), np.cumsum([0, *map(len, arrays)]))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    def argmax(self, scores: np.ndarray) -> np.ndarray:
        """The row of each bag's best instance, given (instances,) scores."""
        best = np.flatnonzero(scores == np.maximum.reduceat(scores, self.bounds[:-1]).repeat(self.sizes))
        return best[np.searchsorted(best, self.bounds[:-1])]

    def standardize(self, scale: bool) -> tuple[np.ndarray, np.ndarray]:
        """Centre the features in place, and perhaps scale them to unit variance. Gives mean and divisor."""
        rows = self.instances
        mean, spread = rows.mean(axis=0, dtype=np.float64), np.ones(rows.shape[1])
        rows -= mean
        if scale:
            spread = np.sqrt(np.einsum("ij,ij->j", rows, rows, dtype=np.float64) / len(rows))
            # What varies only by rounding is constant.
            spread[spread <= 1e-6 * np.abs(mean)] = 1
            rows /= spread
        return mean, spread


def chunks(count: int, size: int = _CHUNK) -> Iterator[slice]:
    """Slices that cover `count` rows, so that temporary arrays stay small."""
    return (slice(start, start + size) for start in range(0, count, size))


class BagClassifier(ClassifierMixin, BaseEstimator):
    """A bag is positive if one of its instances is. The greater of the two labels is the positive one."""

    def score_instances(self, instances: ArrayLike) -> np.ndarray:
        """(instances,) scores for the (instances, D) rows of any bags. Above 0 means positive."""
        check_is_fitted(self)
        rows = np.asarray(instances)
        if rows.ndim != 2 or rows.shape[1] != self.n_features_in_:
            raise InputError(f"instances must have the shape (N, {self.n_features_in_}), not {rows.shape}")
        return np.concatenate([np.empty(0), *(self._score(rows[part]) for part in chunks(len(rows)))])

    def decision_function(self, bags: Sequence[ArrayLike]) -> np.ndarray:
        """(bags,) the score of each bag's best instance."""
        stacked = Bags.stack(bags)
        return np.maximum.reduceat(self.score_instances(stacked.instances), stacked.bounds[:-1])

    def predict(self, bags: Sequence[ArrayLike]) -> np.ndarray:
        """(bags,) labels, of the kind that `fit` was given."""
        positive = self.decision_function(bags) > 0
        return self.classes_[positive.astype(int)]

    def _score(self, instances: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _training_set(self, bags: Sequence[ArrayLike], y: ArrayLike) -> tuple[Bags, np.ndarray]:
        """The stacked bags, and which of them are positive."""
        stacked, labels = Bags.stack(bags), np.asarray(y)
        if labels.shape != stacked.sizes.shape:
            raise InputError(f"there are {len(stacked.sizes)} bags, but y has the shape {labels.shape}")
        if len(classes := np.unique(labels)) != 2:
            raise InputError(f"y must hold two labels, for negative and positive bags, not {len(classes)}")
        self.classes_, self.n_features_in_ = classes, stacked.instances.shape[1]
        return stacked, labels == classes[1]

    def _require(self, name: str, satisfied: Any, wanted: str) -> None:
        if not satisfied:
            raise InputError(f"{name} must be {wanted}, not {getattr(self, name)!r}")
