"""Section 5.2: the intersections that touch, and what it costs to give them different classes."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import logit

from tagmask.regions import Regions
from tagmask.segment.graphs import distinct_pairs

_CERTAINTY = 1e-3


def region_neighbours(regions: Regions) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """The (edges, 2) atoms that touch, the (pairs, 2) regions of one layer that do, and which part which.

    The last is (edges, pairs): 1 where the edge's atoms lie in the two regions of the pair.
    """
    edges, _ = regions.adjacency()
    table = np.column_stack([regions.partition(layer) for layer in np.unique(regions.layers)])
    first, second = table[edges[:, 0]], table[edges[:, 1]]
    parted = first != second
    pairs, pair = distinct_pairs(np.minimum(first, second)[parted], np.maximum(first, second)[parted])
    starts = np.append(0, parted.sum(axis=1).cumsum())
    partings = sparse.csr_array((np.ones(len(pair)), pair, starts), shape=(len(edges), len(pairs)))
    return edges, pairs, partings


def parting_costs(
    regions: Regions, same_class: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 4, without beta, and Eq. 5: the (edges, 2) atoms that touch, and the cost of parting each two.

    `same_class` gives the probability that each of (pairs, 2) regions has one class.
    """
    edges, pairs, partings = region_neighbours(regions)
    if not len(pairs):
        return edges, np.full(len(edges), logit(1 - _CERTAINTY))
    together = 1 - partings @ (1 - same_class(pairs)) / len(np.unique(regions.layers))
    return edges, logit(together.clip(0.5, 1 - _CERTAINTY))
