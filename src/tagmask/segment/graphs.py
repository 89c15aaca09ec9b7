"""Small operations on graphs, which are given as the two ends of each edge."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(count,) int32: the connected component of each node, given the two ends of each edge."""
    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def joined(groups: np.ndarray, pairs: ArrayLike) -> np.ndarray:
    """`groups` numbered again, after the two groups of each pair have become one."""
    return components(groups.max() + 1, *np.asarray(pairs, int).reshape(-1, 2).T)[groups]


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (P, 2) pairs of non-negative integers, and which of them each given pair is."""
    keys, index = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    return np.column_stack(np.divmod(keys, 1 << 32)), index


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    """The nodes of each group."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
