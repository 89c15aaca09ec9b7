"""Greedy merging of a graph's nodes by the signed weights on its edges."""

import heapq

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


def agglomerate(count: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(count,) int32 groups, from merging the pair with the greatest total weight while that is positive.

    Weights add up as groups grow, so a short false link cannot outweigh a long true border.
    """
    edges: list[dict[int, float]] = [{} for _ in range(count)]
    for a, b, weight in zip(first.tolist(), second.tolist(), weights.tolist(), strict=True):
        if a != b:
            edges[a][b] = edges[b][a] = edges[a].get(b, 0) + weight
    heap = [(-w, a, b) for a in range(count) for b, w in edges[a].items() if a < b and w > 0]
    heapq.heapify(heap)
    members = [[node] for node in range(count)]
    while heap:
        weight, a, b = heapq.heappop(heap)
        if edges[a].get(b) != -weight:
            continue
        if len(edges[a]) < len(edges[b]):
            a, b = b, a
        del edges[a][b], edges[b][a]
        for other, weight in edges[b].items():
            del edges[other][b]
            total = edges[a][other] = edges[other][a] = edges[a].get(other, 0) + weight
            if total > 0:
                heapq.heappush(heap, (-total, a, other))
        members[a] += members[b]
        edges[b], members[b] = {}, []
    groups = np.empty(count, np.int32)
    for group, nodes in enumerate(filter(None, members)):
        groups[nodes] = group
    return groups
