"""PCA whitening of descriptors."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tagmask.errors import InputError


class Whitening(NamedTuple):
    """An affine map from D values to fewer: (D,) `mean` and (D, components) `axes`. Call it on features."""

    mean: np.ndarray
    axes: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) @ self.axes


def learn_whitening(batches: Iterable[np.ndarray], components: int = 100, damping: float = 0.0) -> Whitening:
    """Keep the principal components of (N, D) batches, and scale each to unit variance.

    `damping` adds that share of the greatest variance to each before scaling, so that faint components,
    which are mostly noise, stay faint. Components with no variance are dropped.
    """
    if components < 1 or damping < 0:
        raise InputError(
            f"components must be at least 1 and damping at least 0, not {components} and {damping}"
        )
    count, total, products = 0, np.zeros(()), np.zeros(())
    for batch in batches:
        rows = np.asarray(batch, np.float64)
        count, total, products = count + len(rows), total + rows.sum(axis=0), products + rows.T @ rows
    if not count:
        raise InputError("there are no features to whiten")
    mean = total / count
    variances, axes = np.linalg.eigh(products / count - np.outer(mean, mean))
    rounding = 1e-12 * (products.trace() / count or 1)
    kept = np.arange(len(mean))[::-1][: np.clip(np.count_nonzero(variances > rounding), 1, components)]
    return Whitening(
        mean, axes[:, kept] / np.sqrt(np.maximum(variances[kept] + damping * variances[-1], rounding))
    )
