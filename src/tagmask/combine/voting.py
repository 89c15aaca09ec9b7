"""The vote: each atom averages the opinions of the regions that hold it."""

import numpy as np

from tagmask.regions import Regions


def vote(regions: Regions, probabilities: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Eq. 1 of Pantofaru, Schmid and Hebert (2008) or, with `weights`, their Eq. 2.

    Parameters
    ----------
    probabilities : (regions, classes)
    weights : (regions,), how far each region is trusted.

    Returns
    -------
    (atoms, classes) float32 rows that sum to 1, or to 0 for an atom that no region speaks for.
    """
    opinions = probabilities if weights is None else probabilities * weights[:, None]
    votes = regions.members.T @ opinions.astype(np.float32, copy=False)
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
