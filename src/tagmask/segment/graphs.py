"""Small operations on graphs, which are given as the two ends of each edge."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from tagmask.util.jit import kernel
from tagmask.util.union_find import number_sets, unite


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(count,) int32: the connected component of each node, given the two ends of each edge."""
    edges = np.array([first, second], np.int64)
    if edges.size and not 0 <= edges.min() <= edges.max() < count:
        raise ValueError(f"an edge ends outside the {count} nodes")
    return _components(int(count), edges)


@kernel
def _components(count: int, edges: np.ndarray) -> np.ndarray:
    parents = np.arange(count).astype(np.int32)
    for edge in range(edges.shape[1]):
        unite(parents, edges[0, edge], edges[1, edge])
    number_sets(parents)
    return parents


def joined(groups: np.ndarray, pairs: ArrayLike) -> np.ndarray:
    """`groups` numbered again, after the two groups of each pair have become one."""
    return components(groups.max() + 1, *np.asarray(pairs, int).reshape(-1, 2).T)[groups]


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (P, 2) pairs of non-negative integers, and which of them each given pair is."""
    keys, index = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    return np.column_stack(np.divmod(keys, 1 << 32)), index


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    """The nodes of each group."""
    order, ends = np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups, minlength=1)).tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]
