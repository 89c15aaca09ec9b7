"""Greedy merging of a graph's nodes by the signed weights on its edges."""

import heapq

import numpy as np


def agglomerate(count: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(count,) int32 groups, from merging the pair with the greatest total weight while that is positive.

    Weights add up as groups grow, so a short false link cannot outweigh a long true border.
    """
    edges: list[dict[int, float]] = [{} for _ in range(count)]
    for one, other, weight in zip(first.tolist(), second.tolist(), weights.tolist(), strict=True):
        if one != other:
            edges[one][other] = edges[other][one] = edges[one].get(other, 0) + weight
    heap = [
        (-total, one, other)
        for one in range(count)
        for other, total in edges[one].items()
        if one < other and total > 0
    ]
    heapq.heapify(heap)
    members = [[node] for node in range(count)]
    while heap:
        weight, one, other = heapq.heappop(heap)
        if edges[one].get(other) != -weight:
            continue
        if len(edges[one]) < len(edges[other]):
            one, other = other, one
        del edges[one][other], edges[other][one]
        for third, weight in edges[other].items():
            del edges[third][other]
            total = edges[one][third] = edges[third][one] = edges[one].get(third, 0) + weight
            if total > 0:
                heapq.heappush(heap, (-total, one, third))
        members[one] += members[other]
        edges[other], members[other] = {}, []
    groups = np.empty(count, np.int32)
    for group, nodes in enumerate(filter(None, members)):
        groups[nodes] = group
    return groups
